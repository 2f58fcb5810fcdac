"""No output replaces a file that the run reads without being told its name, or one that the shell has opened."""

import json
import os
import shutil
import subprocess
import tempfile

import numpy as np
import pytest
from command import execute, tqlint
from gate_support import with_external_weights
from paths import BUILD, FIXTURES

MODEL = FIXTURES / "jobs/sensor.tflite"
DATA = FIXTURES / "jobs/sensor_calib.npy"


def assert_spares(file, *arguments, cwd):
    before = file.read_bytes()
    run = tqlint(*arguments, "--force", cwd=cwd)
    assert run.status == 2 and "would be lost" in run.report["error"]
    assert file.read_bytes() == before


@pytest.mark.parametrize("output", [("-o", "samples/1.npy"), ("--report", "link.json")])
def test_a_sample_in_a_folder(output, tmp_path):
    (tmp_path / "samples").mkdir()
    for index, sample in enumerate(np.load(DATA)[:3]):
        np.save(tmp_path / f"samples/{index}.npy", sample)
    (tmp_path / "link.json").symlink_to("samples/1.npy")
    assert_spares(tmp_path / "samples/1.npy", MODEL, "--data", "samples", *output, cwd=tmp_path)
    for _ in range(2):
        assert tqlint(MODEL, "--data", "samples", "--force", "-o", "samples/q.tflite", cwd=tmp_path).status != 2


def test_a_sample_in_a_folder_that_cannot_be_used(tmp_path):
    for name in ("0.png", "labels.npy"):
        (tmp_path / name).write_bytes(b"kept")
    assert_spares(tmp_path / "0.png", MODEL, "--data", ".", "--graph", "0.png", cwd=tmp_path)


def test_the_graph_of_a_saved_model(tmp_path):
    shutil.copytree(FIXTURES / "source/gelu", tmp_path / "exported")
    (tmp_path / "link.json").symlink_to("exported/saved_model.pb")
    assert_spares(tmp_path / "link.json", "exported", "--report", "link.json", cwd=tmp_path)


def save_with_external_weights(name, folder):
    (folder / "m.tflite").write_bytes(with_external_weights([name]).build())
    np.ones(4, "f4").tofile(folder / name)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("w.bin", ["m.tflite", "--data", DATA, "-o"]),
        ("w.dot", ["m.tflite", "--graph"]),
        ("w.json", ["m.tflite", "--report"]),
        ("w.json", [MODEL, "m.tflite", "--report"]),
        ("w.json", ["compare", MODEL, "m.tflite", "--data", DATA, "--report"]),
    ],
)
def test_external_weights(name, words, tmp_path):
    save_with_external_weights(name, tmp_path)
    assert_spares(tmp_path / name, *words, name, cwd=tmp_path)


@pytest.mark.parametrize("fault", ["too short", "packed", "after a missing one"])
def test_external_weights_of_a_model_that_is_refused(fault, tmp_path):
    graph = with_external_weights(["gone.bin", "w.json"] if fault == "after a missing one" else ["w.json"])
    graph.model.externalBuffers[0].packing = "tiled" if fault == "packed" else "unpacked"
    (tmp_path / "m.tflite").write_bytes(graph.build())
    np.ones(3 if fault == "too short" else 4, "f4").tofile(tmp_path / "w.json")
    assert tqlint("m.tflite", cwd=tmp_path).status == 2
    assert_spares(tmp_path / "w.json", "m.tflite", "--report", "w.json", cwd=tmp_path)


def test_external_weights_of_a_model_from_a_pipe(tmp_path):
    save_with_external_weights("w.bin", tmp_path)
    (tmp_path / "piped.tflite").symlink_to("/dev/stdin")
    command = [BUILD / "tqlint", "piped.tflite", "--data", DATA, "-o", "w.bin"]
    model = (tmp_path / "m.tflite").read_bytes()
    done = subprocess.run(command, input=model, capture_output=True, cwd=tmp_path, check=False)
    assert done.returncode == 2 and b"would be lost" in done.stderr


def test_saved_samples_and_another_output(tmp_path):
    execute(MODEL, "--data", DATA, "--save-samples", "seen", cwd=tmp_path)
    saved = next((tmp_path / "seen").iterdir())
    assert_spares(saved, MODEL, "--data", DATA, "--save-samples", "seen", "-o", saved, cwd=tmp_path)


SAVING_TO_STDOUT = [BUILD / "tqlint", MODEL, "--data", DATA, "--save-ranges", "/dev/stdout"]


@pytest.mark.parametrize("earlier", ["", "earlier\n"])
def test_a_log_behind_standard_output(earlier, tmp_path):
    log = tmp_path / "log"
    log.write_text(earlier)
    with log.open("a") as output:
        subprocess.run(SAVING_TO_STDOUT, stdout=output, stderr=output, check=False)
        output.write("later")
    text = log.read_text()
    assert text.startswith(earlier + "{") and "sensor.tflite: " in text and text.endswith("later")


def test_standard_output_holds_only_what_was_saved(tmp_path):
    piped = subprocess.run(SAVING_TO_STDOUT, capture_output=True, check=False)
    assert json.loads(piped.stdout) and b"sensor.tflite: " in piped.stderr
    with tempfile.TemporaryFile(dir=tmp_path) as nameless:
        subprocess.run(SAVING_TO_STDOUT, stdout=nameless, check=False)
        nameless.seek(0)
        assert nameless.read() == piped.stdout and not any(tmp_path.iterdir())


def test_several_outputs_may_be_discarded():
    assert tqlint(MODEL, "--data", DATA, "--force", "-o", os.devnull, "--save-ranges", os.devnull).status != 2


def test_a_closed_pipe_leaves_a_model_with_its_report(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [BUILD / "tqlint", MODEL, "--data", DATA, "--force", "-o", "q.tflite", "--report", "q.json"]
    subprocess.run(command, stdout=writer, cwd=tmp_path, check=False)
    os.close(writer)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["q.json", "q.tflite"]
