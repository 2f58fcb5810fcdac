"""The action: its metadata and the manual's workflow by actionlint, and its script against a local comment API."""

import json
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import yaml
from gate_support import BROKEN, HEALTHY
from paths import BUILD, ROOT


class Comments(BaseHTTPRequestHandler):
    """The three calls of GitHub's that the action makes, for pull request 7 of team/app."""

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def respond(self):
        comments = self.server.comments
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        call = f"{self.command} {self.path.removeprefix('/repos/team/app/issues/')}"
        if self.headers["Authorization"] != "Bearer may-write":
            self.answer(403, {})
        elif page := re.fullmatch(r"GET 7/comments\?per_page=100&page=(\d+)", call):
            self.answer(
                200, [{"id": i, "body": body} for i, body in enumerate(comments)][(int(page[1]) - 1) * 100 :][:100]
            )
        elif call == "POST 7/comments":
            comments.append(sent["body"])
            self.answer(201, {})
        elif number := re.fullmatch(r"PATCH comments/(\d+)", call):
            comments[int(number[1])] = sent["body"]
            self.answer(200, {})
        else:
            self.answer(404, {})

    do_GET = do_POST = do_PATCH = respond


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), Comments) as server:
        server.comments = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_action(github, tmp_path):
    """Runs the last step of action.yml as a runner would, on a checkout with a healthy and a broken model."""
    (tmp_path / "models").mkdir()
    shutil.copy(HEALTHY, tmp_path / "models/good one.tflite")
    shutil.copy(BROKEN, tmp_path / "models/bad.tflite")
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    step = action["runs"]["steps"][-1]

    def run(event=None, **given):
        inputs = {name: spec["default"] for name, spec in action["inputs"].items()}
        inputs |= {"executable": BUILD / "tqlint", "token": "may-write"} | given
        files = {name: tmp_path / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_EVENT_PATH")}
        for path, text in zip(
            files.values(), ["", "", json.dumps(event or {"pull_request": {"number": 7}})], strict=True
        ):
            path.write_text(text)
        environment = {name: inputs[re.search(r"inputs\.(\w+)", value)[1]] for name, value in step["env"].items()}
        environment |= files | {"PATH": os.environ["PATH"], "RUNNER_TEMP": tmp_path, "GITHUB_ACTION_PATH": ROOT}
        environment |= {"GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}"}
        environment |= {"GITHUB_REPOSITORY": "team/app", "GITHUB_JOB": "models"}
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", step["run"]],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        assert outputs.keys() == action["outputs"].keys(), done.stderr
        summary = files["GITHUB_STEP_SUMMARY"].read_text()
        return SimpleNamespace(code=done.returncode, log=done.stdout, summary=summary, **outputs)

    return run


def test_a_broken_model_fails_with_a_comment_that_says_why(run_action, github):
    step = run_action(models="models/*.tflite")
    assert (step.code, step.status) == (1, "failed")
    assert "::error file=models/bad.tflite,line=1,title=tqlint invalid-shape::" in step.log
    (comment,) = github.comments
    assert "invalid-shape" in comment and "good one.tflite" in comment and comment.endswith(step.summary)
    assert run_action(models="models/*.tflite", args=f"--baseline '{step.json}'").status == "passed"


def test_one_comment_is_kept_up_to_date_among_many(run_action, github):
    others = ["Looks good."] * 150
    github.comments += others
    assert run_action(models="models/good one.tflite").code == 0 and github.comments == others
    run_action(models="models/bad.tflite")
    run_action(models="models/bad.tflite", args="--ignore 'invalid-*'")
    assert github.comments[:-1] == others and "tqlint: passed" in github.comments[-1]


def test_the_verdict_stands_without_a_comment(run_action, github):
    from_fork = run_action(models="models/bad.tflite", token="read-only")
    assert from_fork.code == 1 and "::warning title=tqlint::Could not comment" in from_fork.log
    assert run_action(models="models/bad.tflite", comment="false").code == 1
    assert run_action({"ref": "refs/heads/main"}, models="models/bad.tflite").code == 1
    assert github.comments == []


@pytest.mark.parametrize("inputs", [{"models": "none/*.tflite"}, {"args": "--fail-om x"}, {"args": "'open"}, {}])
def test_a_run_that_checks_nothing_does_not_pass(inputs, run_action):
    step = run_action(**inputs)
    assert (step.code, step.status) == (2, "error") and "::error " in step.log and "tqlint: error" in step.summary


def test_the_configuration_can_name_the_models(run_action, tmp_path):
    (tmp_path / "tqlint.toml").write_text('[[model]]\npath = "models/bad.tflite"\n')
    assert run_action().status == "failed"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH; conda-forge has it")
def test_actionlint_accepts_the_manuals_workflow(tmp_path):
    def lint(text):
        (tmp_path / ".github/workflows/models.yml").write_text(text)
        return subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)

    for folder in (".git", ".github/workflows"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    (workflow,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/gate.md").read_text(), re.DOTALL)
    workflow = workflow.replace("OWNER/tqlint@main", "./")
    assert lint(workflow).stdout == "" and lint(workflow).returncode == 0
    assert "modles" in lint(workflow.replace("  models: ", "  modles: ")).stdout
