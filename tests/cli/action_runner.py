"""As much of GitHub as the action meets: a runner for action.yml, and a server of comments and releases."""

import json
import re
import subprocess
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import yaml


class GitHub(BaseHTTPRequestHandler):
    """Serves `server.files` by their paths, and `server.comments` as those of pull request 7 of team/app."""

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def comment(self, number):
        """The job's token wrote it, unless `server.authors` says otherwise."""
        kind, association = self.server.authors.get(number, ("Bot", "NONE"))
        body = self.server.comments[number]
        return {"id": number, "body": body, "user": {"type": kind}, "author_association": association}

    def respond(self):
        comments = self.server.comments
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        call = f"{self.command} {self.path.removeprefix('/repos/team/app/issues/')}"
        if not self.path.startswith("/repos/"):
            self.answer(200 if self.path in self.server.files else 404, self.server.files.get(self.path))
        elif self.headers["Authorization"] == "Bearer behind-a-proxy":
            self.answer(200, b"<html>")
        elif self.headers["Authorization"] != "Bearer may-write":
            self.answer(403, {})
        elif page := re.fullmatch(r"GET 7/comments\?per_page=100&page=(\d+)", call):
            self.answer(200, [self.comment(i) for i in range(len(comments))][(int(page[1]) - 1) * 100 :][:100])
        elif call == "POST 7/comments":
            comments.append(sent["body"])
            self.answer(201, {})
        elif number := re.fullmatch(r"PATCH comments/(\d+)", call):
            comments[int(number[1])] = sent["body"]
            self.answer(200, {})
        else:
            self.answer(404, {})

    do_GET = do_POST = do_PATCH = respond


def evaluate(expression, context):
    """`context` is flat, with keys such as "inputs.args". What it lacks is empty, as on GitHub."""
    python = re.sub(r"\b(matrix|[a-z]+(\.[\w-]+)+)", lambda name: repr(context.get(name[0], "")), expression)
    return eval(python.replace("&&", "and").replace("||", "or"), {"toJSON": json.dumps})


def expand(text, context):
    return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: str(evaluate(found[1], context)), text)


def use_cache(step, context, cache):
    """`cache` is the set of the keys that were saved."""
    key = expand(step["with"]["key"], context)
    if step["uses"].startswith("actions/cache/save@"):
        assert key not in cache and any(Path(expand(step["with"]["path"], context)).iterdir())
        cache.add(key)
        return {}
    assert step["uses"].startswith("actions/cache/restore@")
    return {"cache-primary-key": key, "cache-hit": "true" if key in cache else ""}


def run_steps(folder, inputs, context, environment, cache):
    """Runs the action in `folder` up to the first step that fails. Returns the exit status, log and outputs."""
    action = yaml.safe_load((folder / "action.yml").read_text())
    inputs = {name: spec["default"] for name, spec in action["inputs"].items()} | inputs
    context = context | {f"inputs.{name}": str(value) for name, value in inputs.items()}
    output_file = environment["RUNNER_TEMP"] / "output"
    environment = environment | {"GITHUB_ACTION_PATH": folder, "GITHUB_OUTPUT": output_file}
    code, log = 0, ""
    for step in action["runs"]["steps"]:
        if code != 0 or not evaluate(step.get("if", "True"), context):
            continue
        if "uses" in step:
            outputs = use_cache(step, context, cache)
        else:
            output_file.write_text("")
            done = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", step["run"]],
                cwd=environment["GITHUB_WORKSPACE"],
                env=environment | {name: expand(value, context) for name, value in step["env"].items()},
                capture_output=True,
                text=True,
            )
            assert "Traceback" not in done.stderr, done.stderr
            code, log = done.returncode, log + done.stdout
            outputs = dict(line.split("=", 1) for line in output_file.read_text().splitlines())
        context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()}
    return code, log, {name: expand(spec["value"], context) for name, spec in action["outputs"].items()}
