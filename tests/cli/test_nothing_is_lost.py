"""No output replaces a file that the run reads without being told its name, or one that the shell has opened."""

import json
import os
import shutil
import subprocess
import tempfile

import numpy as np
import pytest
from command import execute, tqlint
from graphs import Graph, with_external_weights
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


@pytest.mark.parametrize("model", ["m.tflite", "piped.tflite"])
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("w.bin", ["--data", "x.npy", "-o", "w.bin"]),
        ("w.json", ["--report", "w.json"]),
        ("w.json", [MODEL, "--report", "w.json"]),
        ("w.dot", ["--graph", "w.dot"]),
        ("g0t0.npy", ["--data", "x.npy", "--save-samples", "."]),
    ],
)
def test_external_weights_of_a_model_from_a_pipe_or_not(model, name, words, tmp_path):
    save_with_external_weights(name, tmp_path)
    np.save(tmp_path / "x.npy", np.eye(4, dtype="f4"))
    (tmp_path / "piped.tflite").symlink_to("/dev/stdin")
    command = [BUILD / "tqlint", model, *words]
    content = (tmp_path / "m.tflite").read_bytes()
    done = subprocess.run(command, input=content, capture_output=True, cwd=tmp_path, check=False)
    assert done.returncode == 2 and b"would be lost" in done.stderr
    assert np.fromfile(tmp_path / name, "f4").tolist() == [1] * 4


def test_saved_samples_and_another_output(tmp_path):
    execute(MODEL, "--data", DATA, "--save-samples", "seen", cwd=tmp_path)
    saved = next((tmp_path / "seen").iterdir())
    assert_spares(saved, MODEL, "--data", DATA, "--save-samples", "seen", "-o", saved, cwd=tmp_path)


@pytest.mark.parametrize("second", ['save-samples = "seen/"', 'eval = "seen/x.npy"', 'eval = "seen"'])
def test_saved_samples_and_another_model(second, tmp_path):
    (tmp_path / "seen").mkdir()
    shutil.copy(DATA, tmp_path / "seen/x.npy")
    for name in "ab":
        shutil.copy(MODEL, tmp_path / f"{name}.tflite")
    first = f'data = "{DATA}"\n[[model]]\npath = "a.tflite"\nsave-samples = "seen"\n'
    (tmp_path / "c.toml").write_text(f'{first}[[model]]\npath = "b.tflite"\n{second}\n')
    run = tqlint("--config", "c.toml", cwd=tmp_path)
    assert run.status == 2 and "a folder of its own" in run.report["error"]
    assert (tmp_path / "seen/x.npy").read_bytes() == DATA.read_bytes()


@pytest.mark.parametrize(("folders", "written"), [(("seen", "seen/"), 0), (("a", "b"), 2)])
def test_each_model_needs_its_own_new_folder_for_samples(folders, written, tmp_path):
    text = f'data = "{DATA}"\nsamples = 10\nforce = true\n'
    for name, folder in zip("ab", folders, strict=True):
        shutil.copy(MODEL, tmp_path / f"{name}.tflite")
        text += f'[[model]]\npath = "{name}.tflite"\nsave-samples = "{folder}"\n'
    (tmp_path / "c.toml").write_text(text)
    execute("--config", "c.toml", cwd=tmp_path)
    assert len(list(tmp_path.glob("*/x.npy"))) == written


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


@pytest.mark.parametrize(
    "words",
    [
        [MODEL, "--data", DATA, "-o"],
        [MODEL, "--data", DATA, "--save-ranges"],
        [MODEL, "--data", DATA, "--save-config"],
        [MODEL, "--data", DATA, "--save-head"],
        [MODEL, "--data", DATA, "--save-tail"],
        [MODEL, "--report"],
        ["fix", MODEL, "-o"],
    ],
    ids=lambda words: words[-1],
)
def test_a_float_model_that_the_run_does_not_read(words, tmp_path):
    original = shutil.copy(MODEL, tmp_path / "original.json")
    assert_spares(original, *words, original, cwd=tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        b"\x89HDF\r\n\x1a\n" + bytes(64),
        b"\x08\x08\x12\x07pytorch",
        (FIXTURES / "gather/const_int32.pb").read_bytes(),
        (FIXTURES / "jobs/quantization_aware.tflite").read_bytes(),
        with_external_weights(["gone.bin"]).build(),
    ],
    ids=["keras", "onnx", "frozen graph", "quantization-aware", "unreadable"],
)
def test_an_original_of_another_kind(content, tmp_path):
    (tmp_path / "original").write_bytes(content)
    assert_spares(tmp_path / "original", MODEL, "--data", DATA, "-o", "original", cwd=tmp_path)


OUTPUTS = {
    "-o": ["q.tflite", "q.bin"],
    "--save-ranges": ["ranges.json"],
    "--save-config": ["saved.toml"],
    "--report": ["r.json", "r.sarif", "r.md", "r.html"],
    "--graph": ["g.svg", "g.dot", "g.png"],
}
USERS_FILES = {
    "train.py": b"import numpy\n",
    "log.csv": b"a,b\n1,2\n",
    "photo.jpg": b"\xff\xd8\xff\xe0\0\x10JFIF",
    "package.json": b'{"name": "app"}',
    "manifest.json": b'{"schema_version": 3, "labels": ["a"]}',
    "mine.toml": b'# By hand.\nkeep-float = ["SOFTMAX"]\n',
    "README.md": b"# Checked with tqlint\n",
    "index.html": b"<!doctype html><title>App</title>",
    "logo.svg": b'<svg xmlns="http://www.w3.org/2000/svg"/>',
    "flow.dot": b"digraph flow {}",
}


@pytest.mark.parametrize("name", USERS_FILES)
def test_a_file_of_another_kind(name, tmp_path):
    (tmp_path / name).write_bytes(USERS_FILES[name])
    for flag, names in OUTPUTS.items():
        if flag not in ("--report", "--graph") or any(own.endswith(name[name.index(".") :]) for own in names):
            assert_spares(tmp_path / name, MODEL, "--data", DATA, flag, name, cwd=tmp_path)


@pytest.mark.parametrize(("flag", "name"), [(flag, name) for flag, names in OUTPUTS.items() for name in names])
def test_an_empty_file_and_an_earlier_output_are_replaced(flag, name, tmp_path):
    (tmp_path / name).touch()
    for _ in range(2):
        assert tqlint(MODEL, "--data", DATA, "--force", flag, name, cwd=tmp_path).status == 1
        assert (tmp_path / name).stat().st_size > 0


def test_a_report_is_replaced_however_it_was_formatted(tmp_path):
    path = tmp_path / "r.json"
    path.write_text(json.dumps(tqlint(MODEL).report, sort_keys=True))
    assert tqlint(MODEL, "--report", path).status != 2 and path.read_text().startswith('{\n  "schema_version"')


def test_only_the_same_kind_of_output_replaces_a_float_one(tmp_path):
    graph = Graph()
    x = graph.input([1, 4])
    for name in "ab":
        x = graph.op("TANH", [x], graph.tensor(shape=[1, 4], name=name))
    graph.op("TANH", [x], graph.output(shape=[1, 4]))
    (tmp_path / "m.tflite").write_bytes(graph.build())
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(100, 4)).astype("f4"))
    job = ["m.tflite", "--data", "x.npy"]
    commands = {
        "repaired": ["fix", "m.tflite", "-o"],
        "head": [*job, "--inputs", "a", "--save-head"],
        "tail": [*job, "--outputs", "b", "--save-tail"],
        "wide": [*job, "--keep-float", "*", "--input-type", "float32", "--output-type", "float32", "-o"],
    }
    for name, command in commands.items():
        assert [tqlint(*command, name, "--force", cwd=tmp_path).status != 2 for _ in range(2)] == [True, True]
        for other in commands.values():
            if other is not command:
                assert_spares(tmp_path / name, *other, name, cwd=tmp_path)
    for model in ("m.tflite", "repaired"):
        assert tqlint(model, *job[1:], "--force", "-o", "int8", cwd=tmp_path).status != 2
        assert b"tqlint_output" not in (tmp_path / "int8").read_bytes()


@pytest.mark.parametrize("words", [["-o", "--fix"], ["-o", "--fxi"], ["--output=", "q"], ["--save-ranges", "-o", "q"]])
def test_an_option_takes_no_flag_as_its_value(words, tmp_path):
    done = execute(MODEL, "--data", DATA, "--force", *words, cwd=tmp_path)
    assert done.returncode == 2 and "needs a value" in done.stderr and not any(tmp_path.iterdir())


def test_values_that_start_with_a_dash(tmp_path):
    execute(MODEL, "--data", DATA, "--force", "--mean", "-.5", "--min-sqnr", "-3", "--output=-q", cwd=tmp_path)
    assert (tmp_path / "-q").exists()


@pytest.mark.parametrize("option", ["-o", "--save-ranges", "--save-config"])
def test_a_dash_is_standard_output(option, tmp_path):
    command = [BUILD / "tqlint", MODEL, "--data", DATA, "--force", option]
    piped = subprocess.run([*command, "-"], capture_output=True, cwd=tmp_path, check=False)
    assert b"sensor.tflite: " in piped.stderr and not any(tmp_path.iterdir())
    subprocess.run([*command, "./-"], capture_output=True, cwd=tmp_path, check=False)
    assert piped.stdout == (tmp_path / "-").read_bytes()


@pytest.mark.parametrize("words", [["--save-samples", "-"], ["--report", "-"], ["-o", "-", "--save-ranges", "-"]])
def test_a_dash_where_it_makes_no_sense(words, tmp_path):
    done = execute(MODEL, "--data", DATA, "--force", *words, cwd=tmp_path)
    assert done.returncode == 2 and not done.stdout and not any(tmp_path.iterdir())
