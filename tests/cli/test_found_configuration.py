"""A tqlint.toml that was only found reads and writes nothing outside its repository."""

import shutil

import numpy as np
import pytest
from command import execute, tqlint
from gate_support import LOOP
from graphs import with_external_weights
from paths import FIXTURES

MODEL = FIXTURES / "batch/conv_static_tf219.tflite"
DATA = FIXTURES / "batch/samples.npy"


@pytest.fixture
def repo(tmp_path):
    """A repository with a model, data and links, beside a folder that is none of its business."""
    repo, outside = tmp_path / "repo", tmp_path / "outside"
    for folder in (repo / ".git", repo / "sub", outside):
        folder.mkdir(parents=True)
        shutil.copy(MODEL, folder / "secret.tflite")
    shutil.copy(MODEL, repo / "m.tflite")
    for folder in (repo, outside):
        shutil.copy(DATA, folder / "x.npy")
    links = {"out": outside, "dangling.json": outside / "new.json", "git": ".git", "in": "sub", "loop": "loop"}
    for name, target in links.items():
        (repo / name).symlink_to(target)
    return repo


def run(repo, text, *arguments, cwd="."):
    (repo / "tqlint.toml").write_text(text + "\n")
    return tqlint(*arguments, cwd=repo / cwd)


def refusal(repo, text, *arguments, **options):
    def files():
        return {path: path.read_bytes() for path in [*repo.glob("../outside/*"), *repo.glob(".git/*")]}

    before = files()
    done = run(repo, text, *arguments, **options)
    error = done.report.get("error", "")
    assert done.status == 2 and "only found" in error and "--config" in error, done.report
    assert files() == before
    return error


@pytest.mark.parametrize(
    "path",
    ["../outside/new", "out/new", "dangling.json", "missing/../out/new", ".git/new", "git/new", "sub/.GIT/a", "loop"],
)
def test_each_way_out(path, repo):
    error = refusal(repo, f'data = "x.npy"\noutput = "{path}"', "m.tflite")
    assert error.startswith(f"tqlint.toml:2: output '{path}' leads") and str(repo.parent) not in error


@pytest.mark.parametrize("key", ["output", "data"])
def test_absolute_paths_and_devices(key, repo):
    refusal(repo, f'{key} = "{repo.parent}/outside/x.npy"', "m.tflite")
    refusal(repo, f'{key} = "/dev/null"', "m.tflite")
    refusal(repo, f'{key} = "out\\u0000/../x.npy"', "m.tflite")


def test_every_option_that_takes_a_path(repo):
    rows = [line.replace("-o, ", "").split() for line in execute("--help").stdout.splitlines()]
    keys = {row[0][2:] for row in rows if row[1:2] in (["FILE"], ["FOLDER"], ["[NAME=]PATH"]) and row[0][:2] == "--"}
    assert {"output", "data", "report", "save-samples", "captured-input"} < keys
    for key in keys - {"config"}:
        assert f"{key} 'out/a.json'" in refusal(repo, f'{key} = "out/a.json"', "m.tflite")


@pytest.mark.parametrize(
    "text",
    [
        'data = { x = "out/N" }',
        'range = "t=out/N"',
        'range = "t=out/N:a,b"',
        'range = "t=out/a=b/N"',
        'classes = "out/N"',
    ],
)
def test_the_error_does_not_tell_what_exists(text, repo):
    errors = {refusal(repo, text.replace("N", name), "m.tflite").replace(name, "") for name in ("x.npy", "y.npy")}
    assert len(errors) == 1


@pytest.mark.parametrize("pattern", ["../outside/*.tflite", "o*/s*.tflite", "out/none*", ".git/secret.tflite"])
def test_models(pattern, repo):
    error = refusal(repo, f'[[model]]\npath = "{pattern}"')
    assert error.startswith(f"tqlint.toml:2: path '{pattern}' leads") and ("secret" in pattern or "secret" not in error)
    assert tqlint("m.tflite", cwd=repo).status == 0


def test_external_weights(repo):
    (repo / "w.tflite").write_bytes(with_external_weights([".git/secret.tflite"]).build())
    assert "weights" in refusal(repo, '[[model]]\npath = "w.tflite"')


@pytest.mark.parametrize("path", ["exported", "exported/saved_model.pb"])
def test_a_saved_model(path, repo):
    (repo / "exported").mkdir()
    shutil.copy(FIXTURES / "source/gelu/saved_model.pb", repo / "exported")
    (repo / "exported/variables").symlink_to("../out")
    assert "variables" in refusal(repo, f'[[model]]\npath = "{path}"')


def test_what_a_data_folder_holds(repo):
    (repo / "samples/a").mkdir(parents=True)
    np.save(repo / "samples/a/0.npy", np.load(DATA))
    (repo / "samples/a/again").symlink_to("..")
    (repo / "samples/.venv").symlink_to("../out")
    assert run(repo, 'data = "samples"', "m.tflite").status == 0
    (repo / "samples/a/1.npy").symlink_to("../../out/x.npy")
    assert "samples/a/1.npy" in refusal(repo, 'data = "samples"', "m.tflite")


def test_what_the_folder_for_saved_samples_holds(repo):
    text = 'data = "x.npy"\nsave-samples = "seen"'
    assert [run(repo, text, "m.tflite").status for _ in range(2)] == [0, 0]
    saved = next((repo / "seen").glob("*.npy"))
    saved.unlink()
    saved.symlink_to("../out/new.npy")
    refusal(repo, text, "m.tflite")


@pytest.mark.parametrize("exists", [True, False])
def test_a_file_that_is_a_link(exists, repo):
    if exists:
        (repo / "out/token").write_text("hunter2 = 1")
    (repo / "tqlint.toml").symlink_to("out/token")
    done = tqlint("m.tflite", cwd=repo)
    assert done.status == 2 and "it is a link" in done.report["error"] and "hunter2" not in done.report["error"]


def test_what_stays_inside_works_from_any_folder(repo):
    text = f'data = "{repo}/x.npy"\noutput = "in/../in/q.tflite"\n[[model]]\npath = "m*.tflite"'
    assert run(repo, text, cwd="sub").status == 0 and (repo / "sub/q.tflite").exists()
    (repo / "sub/tqlint.toml").write_text('data = "../x.npy"')
    assert tqlint("secret.tflite", cwd=repo / "sub").status == 0


def test_outside_a_repository_the_folder_is_the_bound(repo):
    shutil.rmtree(repo / ".git")
    assert "folder" in refusal(repo / "sub", 'data = "../x.npy"', "secret.tflite")


def test_flags_and_a_named_file_are_trusted(repo):
    text = 'data = "out/x.npy"\nbaseline = "out/old.json"'
    assert run(repo, text, "m.tflite", "--data", "out/x.npy", "--no-baseline", "-o", "out/q.tflite").status == 0
    assert run(repo, 'data = "out/x.npy"', "m.tflite", "--config", "tqlint.toml").status == 0
    assert run(repo, '[[model]]\npath = "sub/secret.tflite"\ndata = "out/x.npy"', "m.tflite").status == 0


@pytest.mark.parametrize("make", ["mkdir", "touch"])
def test_the_search_ends_at_the_repository(make, tmp_path):
    (tmp_path / "repo/sub").mkdir(parents=True)
    (tmp_path / "tqlint.toml").write_text('ignore = ["*"]')
    assert tqlint(LOOP, cwd=tmp_path / "repo/sub").status == 0
    getattr(tmp_path / "repo/.git", make)()
    assert tqlint(LOOP, cwd=tmp_path / "repo/sub").status == 1
