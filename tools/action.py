"""The GitHub Action's last step: runs tqlint, then fills in the job summary, the outputs and the comment."""

import glob
import hashlib
import html
import itertools
import json
import os
import shlex
import subprocess
import sys
import tempfile
import urllib.request
from http.client import HTTPException
from pathlib import Path
from typing import Any

COMMENTS_PER_PAGE = 100
LONGEST_NAME = 200  # The report leaves little of a comment's 65,536 characters.
NO_REPORT = "## tqlint: error\n\ntqlint could not do its job. The log of this job says why.\n"


def model_paths(lines: str) -> list[str]:
    """A pattern that matches nothing stays, for tqlint to report as missing."""
    paths = []
    for pattern in filter(None, map(str.strip, lines.splitlines())):
        matches = [] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
        paths += [os.path.join(".", path) for path in matches or [pattern]]  # So that none reads as an option.
    return paths


def run_tqlint(reports: list[Path]) -> int:
    command = [os.environ["TQLINT_EXECUTABLE"], *shlex.split(os.environ["TQLINT_ARGS"]), "--format", "github"]
    command += [f"--report={path}" for path in reports]
    command += model_paths(os.environ["TQLINT_MODELS"])
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace", check=False)
    sys.stderr.write(done.stderr.replace("##[", "## ["))  # The runner would obey it, even inside a name.
    return done.returncode


def call_github(method: str, path: str, body: dict[str, str] | None = None) -> Any:
    request = urllib.request.Request(
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}",
        method=method,
        data=json.dumps(body).encode() if body else None,
        headers={
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {os.environ['TQLINT_TOKEN']}",
            "Content-Type": "application/json",
        },
    )
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)


def is_trusted(earlier: dict[str, Any]) -> bool:
    """Anyone can post the marker, and could then edit the report. A job's token cannot ask for its own name."""
    is_bot = (earlier["user"] or {}).get("type") == "Bot"
    return is_bot or earlier["author_association"] in ("OWNER", "MEMBER", "COLLABORATOR")


def find_comment(pull_request: int, marker: str) -> int | None:
    for page in itertools.count(1):
        comments = call_github("GET", f"issues/{pull_request}/comments?per_page={COMMENTS_PER_PAGE}&page={page}")
        for earlier in comments:
            if earlier["body"].startswith(marker) and is_trusted(earlier):
                return int(earlier["id"])
        if len(comments) < COMMENTS_PER_PAGE:
            break
    return None


def heading() -> tuple[str, str]:
    """The marker by which this step finds its comment again, and a line that tells the reader whose it is.

    The legs of a matrix share GITHUB_JOB, and two workflows may. GITHUB_ACTION tells a job's steps apart.
    """
    workflow, job, step = (os.environ[f"GITHUB_{name}"] for name in ("WORKFLOW", "JOB", "ACTION"))
    matrix = json.loads(os.environ["TQLINT_MATRIX"])
    key = hashlib.sha256(json.dumps([workflow, job, step, matrix], sort_keys=True).encode()).hexdigest()
    leg = f" ({', '.join(map(str, matrix.values()))})" if matrix else ""
    name = html.escape(" ".join(f"{workflow} / {job}{leg}".split())[:LONGEST_NAME])
    return f"<!-- tqlint: {key[:16]} -->", f"<p><code>{name}</code></p>"


def comment(summary: str, has_passed: bool) -> None:
    """Keeps one comment for each step up to date. A pull request that has never failed gets none."""
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_text(encoding="utf-8"))
    if "pull_request" not in event:
        return
    number = event["pull_request"]["number"]
    marker, name = heading()
    body = {"body": f"{marker}\n{name}\n\n{summary}"}
    try:
        if (earlier := find_comment(number, marker)) is not None:
            call_github("PATCH", f"issues/comments/{earlier}", body)
        elif not has_passed:
            call_github("POST", f"issues/{number}/comments", body)
    except (OSError, HTTPException, ValueError) as error:
        print(
            f"::warning title=tqlint::Could not comment ({error}). That needs the permission pull-requests: write, "
            "which a pull request from a fork lacks. The job summary has the report."
        )


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


def main() -> int:
    folder = Path(tempfile.mkdtemp(prefix="tqlint-", dir=os.environ["RUNNER_TEMP"]))
    reports = {kind: folder / f"tqlint.{kind}" for kind in ("json", "sarif", "md")}
    try:
        status = {0: "passed", 1: "failed"}.get(run_tqlint(list(reports.values())), "error")
    except (OSError, ValueError) as error:
        print(f"::error title=tqlint::Could not start tqlint; check the inputs executable and args: {error}")
        status = "error"

    summary = reports["md"].read_text(encoding="utf-8") if reports["md"].exists() else NO_REPORT
    append("GITHUB_STEP_SUMMARY", summary)
    append("GITHUB_OUTPUT", f"status={status}\n")
    for kind in ("json", "sarif"):
        append("GITHUB_OUTPUT", f"{kind}={reports[kind] if reports[kind].exists() else ''}\n")
    if os.environ["TQLINT_COMMENT"] == "true":
        comment(summary, status == "passed")
    return ["passed", "failed", "error"].index(status)


if __name__ == "__main__":
    sys.exit(main())
