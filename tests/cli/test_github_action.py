"""The action and the release workflow: their metadata by actionlint, and their steps against a local server."""

import json
import os
import re
import runpy
import shutil
import subprocess
import threading
from http.server import HTTPServer
from types import SimpleNamespace

import pytest
import yaml
from action_runner import GitHub, run_steps
from gate_support import BROKEN, HEALTHY
from paths import BUILD, ROOT

RELEASE_WORKFLOW = ROOT / ".github/workflows/release.yml"


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        server.comments, server.authors, server.files, server.cache = [], {}, {}, set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def action(tmp_path):
    """The action as a runner checks it out, with one source file and a build that takes no time."""
    folder = tmp_path / "action"
    shutil.copytree(ROOT / "tools", folder / "tools")
    (folder / "src").mkdir()
    for name in ("action.yml", "CMakeLists.txt", "src/cli/main.cc"):
        shutil.copy(ROOT / name, folder / name.replace("cli/", ""))
    write_script(folder / "dev", f'echo compiling; mkdir -p "$CCACHE_DIR/0"; ln -sfn "{BUILD}" "{folder}/build"')
    return folder


@pytest.fixture
def run_action(github, action, tmp_path):
    """Runs action.yml on a checkout with a healthy and a broken model."""
    (tmp_path / "models").mkdir()
    shutil.copy(HEALTHY, tmp_path / "models/good one.tflite")
    shutil.copy(BROKEN, tmp_path / "models/bad.tflite")

    def run(event=None, matrix=None, variables=None, repository="team/tqlint", **inputs):
        summary, event_file = tmp_path / "summary", tmp_path / "event"
        summary.write_text("")
        event_file.write_text(json.dumps(event or {"pull_request": {"number": 7}}))
        url = f"http://127.0.0.1:{github.server_port}"
        environment = {"PATH": os.environ["PATH"], "RUNNER_TEMP": tmp_path, "GITHUB_WORKSPACE": tmp_path}
        environment |= {"GITHUB_STEP_SUMMARY": summary, "GITHUB_EVENT_PATH": event_file}
        environment |= {"GITHUB_API_URL": url, "GITHUB_SERVER_URL": url, "GITHUB_REPOSITORY": "team/app"}
        environment |= {"GITHUB_WORKFLOW": "ci", "GITHUB_JOB": "models", "GITHUB_ACTION": "tqlint"} | (variables or {})
        context = {"matrix": matrix, "runner.temp": str(tmp_path), "github.action_repository": repository}
        inputs = {"executable": BUILD / "tqlint", "token": "may-write"} | inputs
        code, log, outputs = run_steps(action, inputs, context, environment, github.cache)
        return SimpleNamespace(code=code, log=log, summary=summary.read_text(), **outputs)

    return run


@pytest.fixture
def publish(github, action, tmp_path):
    """Serves a release of the action's sources, with the hashes that the workflow's step writes."""

    def make(program=f'exec "{BUILD}/tqlint" "$@"'):
        release = SimpleNamespace(**runpy.run_path(str(action / "tools/release.py")))
        name, dist = release.archive_name(), tmp_path / "dist"
        write_script(tmp_path / name / "bin/tqlint", program)
        (tmp_path / name / release.SOURCES).write_text(release.sources_hash())
        shutil.make_archive(dist / name, "gztar", tmp_path, name)
        steps = yaml.safe_load(RELEASE_WORKFLOW.read_text())["jobs"]["publish"]["steps"]
        subprocess.run(steps[-2]["run"], shell=True, cwd=dist, check=True)
        folder = f"/team/tqlint/releases/download/v{release.version()}"
        github.files |= {f"{folder}/{file.name}": file.read_bytes() for file in dist.iterdir()}
        return f"{folder}/{name}.tar.gz"

    return make


def test_a_release_is_downloaded_and_nothing_is_built(publish, run_action, action, github):
    publish()
    (action / "README.md").write_text("A later commit that changes no source.")
    step = run_action(models="models/bad.tflite", executable="")
    assert step.status == "failed" and "compiling" not in step.log and not github.cache


def test_an_archive_with_another_hash_is_not_run(publish, run_action, github):
    github.files[publish("echo started")] += b"\0"
    step = run_action(models="models/good one.tflite", executable="")
    assert (step.code, step.status) == (2, "") and "does not have the hash" in step.log
    assert "started" not in step.log and "compiling" not in step.log


@pytest.mark.parametrize("reason", ["SHA256SUMS cannot", ".tar.gz cannot", "have changed", "not start", "a folder"])
def test_it_builds_where_no_release_serves(reason, publish, run_action, action, github):
    archive = publish("exit 127") if reason == "not start" else publish()
    if reason == "SHA256SUMS cannot":
        github.files.clear()
    elif reason == ".tar.gz cannot":
        del github.files[archive]
    elif reason == "have changed":
        (action / "src/main.cc").write_text("")
    repository = "" if reason == "a folder" else "team/tqlint"
    step = run_action(models="models/good one.tflite", executable="", repository=repository)
    assert step.status == "passed" and reason in step.log and "compiling" in step.log


def test_the_cache_is_saved_once_for_each_build_though_the_gate_fails(run_action, action, github):
    for _ in range(2):
        assert run_action(models="models/bad.tflite", executable="").code == 1 and len(github.cache) == 1
    (action / "src/main.cc").write_text("")
    assert run_action(models="models/bad.tflite", executable="").code == 1 and len(github.cache) == 2


def test_a_tag_must_be_the_version():
    version = subprocess.check_output([BUILD / "tqlint", "--version"], text=True).split()[-1]
    command = yaml.safe_load(RELEASE_WORKFLOW.read_text())["jobs"]["package"]["steps"][1]["run"]
    for tag, status in ((f"v{version}", 0), (f"v{version}0", 1), (f"v{version[:-2]}", 1)):
        assert subprocess.call(command, shell=True, cwd=ROOT, env=os.environ | {"GITHUB_REF_NAME": tag}) == status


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


def test_each_leg_step_and_workflow_has_a_comment_of_its_own(run_action, github):
    places = [{"matrix": {"target": "micro", "bits": 8}}, {"matrix": {"target": "<b>-->", "bits": 8}}, {}]
    places += [{"variables": {name: "other"}} for name in ("GITHUB_WORKFLOW", "GITHUB_JOB", "GITHUB_ACTION")]
    for place in places:
        run_action(models="models/bad.tflite", **place)
    run_action(models="models/good one.tflite", **places[1])
    assert ["tqlint: passed" in comment for comment in github.comments] == [False, True, False, False, False, False]
    assert "ci / models (micro, 8)" in github.comments[0] and "(&lt;b&gt;--&gt;, 8)" in github.comments[1]


@pytest.mark.parametrize(("association", "comments"), [("MEMBER", 1), ("CONTRIBUTOR", 2), ("NONE", 2)])
def test_the_report_goes_in_no_comment_that_a_stranger_can_edit(association, comments, run_action, github):
    run_action(models="models/bad.tflite")
    github.authors[0] = ("User", association)
    run_action(models="models/bad.tflite")
    assert len(github.comments) == comments


def test_the_verdict_stands_without_a_comment(run_action, github):
    from_fork = run_action(models="models/bad.tflite", token="read-only")
    assert from_fork.code == 1 and "::warning title=tqlint::Could not comment" in from_fork.log
    assert run_action(models="models/good one.tflite", token="behind-a-proxy").code == 0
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
def test_actionlint_accepts_the_workflows(tmp_path):
    def lint(text):
        (tmp_path / ".github/workflows/models.yml").write_text(text)
        return subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)

    for folder in (".git", ".github/workflows"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    shutil.copy(RELEASE_WORKFLOW, tmp_path / ".github/workflows")
    (workflow,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/gate.md").read_text(), re.DOTALL)
    workflow = workflow.replace("OWNER/tqlint@main", "./")
    assert lint(workflow).stdout == "" and lint(workflow).returncode == 0
    assert "modles" in lint(workflow.replace("  models: ", "  modles: ")).stdout
