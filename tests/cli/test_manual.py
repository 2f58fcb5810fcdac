"""The commands of the README, and of the pages that have no test of their own, run as written."""

import re
import shlex
import shutil

import numpy as np
import pytest
from command import execute
from paths import FIXTURES, ROOT

PAGES = [
    "README.md",
    *(f"docs/{name}.md" for name in ("accuracy", "diagrams", "gate", "mediapipe", "quantizing", "targets")),
]


@pytest.fixture
def folder(tmp_path):
    """Holds the files that the pages name."""
    for name in ("model", "float"):
        shutil.copy(FIXTURES / "fashion/cnn.tflite", tmp_path / f"{name}.tflite")
    images = np.load(FIXTURES / "fashion/calib.npz")["x"].astype("f4") / 255
    for name in ("calib", "test"):
        np.savez(tmp_path / f"{name}.npz", x=images)
    assert execute("model.tflite", "--data", "calib.npz", "-o", "int8.tflite", cwd=tmp_path).returncode == 0
    shutil.copy(tmp_path / "int8.tflite", tmp_path / "quantized.tflite")

    np.save(tmp_path / "first.npy", images[:4])
    execute("compare", "model.tflite", "int8.tflite", "--data", "first.npy", "--save-self-test", "t.npz", cwd=tmp_path)
    inputs, outputs = (array for array in np.load(tmp_path / "t.npz").values() if array.dtype == np.int8)
    inputs.tofile(tmp_path / "input.bin")
    np.savetxt(tmp_path / "console.txt", outputs.reshape(4, -1), "%d")
    return tmp_path


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_pass(page, folder):
    blocks = "".join((ROOT / page).read_text().split("```")[1::2])
    commands = re.findall(r"^(?:build/)?tqlint (.*)$", blocks, re.MULTILINE)
    assert commands
    for command in commands:
        done = execute(*shlex.split(command, comments=True), cwd=folder)
        assert done.returncode == 0, command + done.stdout + done.stderr


def test_links_lead_to_files():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([\w./-]+\.(?:md|svg|json))", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_commands_for_source_graphs(tmp_path):
    shutil.copytree(FIXTURES / "source/gelu", tmp_path / "exported")
    shutil.copy(FIXTURES / "source/inverse_constant.pb", tmp_path / "frozen.pb")
    models = re.findall(r"^tqlint (\S+)", (ROOT / "docs/source-graphs.md").read_text().split("```")[1], re.MULTILINE)
    assert [execute(model, cwd=tmp_path).returncode for model in models] == [0, 0]
