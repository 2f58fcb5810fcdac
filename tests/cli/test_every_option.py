"""Every option, in every kind of job: it is refused, changes what the job gives, or is said to have had no effect."""

import re
import shutil

import numpy as np
import pytest
from command import execute, tqlint
from graphs import Graph
from paths import FIXTURES

MODEL = FIXTURES / "batch/conv_static_tf219.tflite"
SAMPLES = FIXTURES / "batch/samples.npy"
DATA = ["--data", "x.npy"]
JOBS = {
    "source": [FIXTURES / "source/gelu"],
    "lint": [MODEL],
    "lint quantized": ["q.tflite"],
    "quantize": [MODEL, *DATA, "-o", "out.tflite"],
    "fix": ["fix", MODEL, "-o", "out.tflite"],
    "fix with data": ["fix", MODEL, *DATA, "-o", "out.tflite"],
    "compare": ["compare", MODEL, "q.tflite", *DATA],
}
# A value for each option. Limits are ones that the model misses, so that checking them shows.
VALUES = {
    "data": "y.npy",
    "eval": "y.npy",
    "samples": "3",
    "save-samples": "saved",
    "mean": "1",
    "std": "2",
    "normalize": "keras-tf",
    "resize": "crop",
    "columns": "1",
    "label": "1",
    "window": "5",
    "sample-rate": "8000",
    "classes": "a,b",
    "output": "other.tflite",
    "activations": "int16",
    "weights": "int4",
    "input-type": "uint8",
    "output-type": "uint8",
    "allow": "float",
    "keep-float": "CONV_2D",
    "keep-int16": "CONV_2D",
    "per-tensor": "all",
    "runtime-version": "1.5",
    "save-ranges": "saved.json",
    "ranges": "ranges.json",
    "output-kind": "binary",
    "state": "a=b",
    "range": "{input}=-9,9",
    "inputs": "a",
    "outputs": "a",
    "save-head": "head.tflite",
    "save-tail": "tail.tflite",
    "target": "micro",
    "max-arena": "1",
    "max-size": "1",
    "save-self-test": "test.npz",
    "captured-input": "x.npy",
    "captured-output": "x.npy",
    "input-shape": "{shape}",
    "save-config": "saved.toml",
    "min-sqnr": "199",
    "max-drop": "-1",
    "baseline": "base.json",
    "tolerance": "size=1",
    "report": "report.md",
    "graph": "graph.dot",
    "focus": "all",
}
# These say how to judge findings or how to run, which holds in any job.
ANY_JOB = {
    "select",
    "ignore",
    "severity",
    "fail-on",
    "force",
    "no-baseline",
    "format",
    "config",
    "no-config",
    "threads",
}


def options_in_help():
    """Each name, with whether it takes a value."""
    rows = re.findall(r"^  (?:-\w, )?--([a-z0-9-]+)( [^ \n])?", execute("--help").stdout, re.MULTILINE)
    return {name: bool(value) for name, value in rows if name not in {"help", "version", *ANY_JOB}}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("options")
    np.save(folder / "x.npy", np.load(SAMPLES)[:8])
    np.save(folder / "y.npy", 2 * np.load(SAMPLES)[8:16])
    flags = ["--data", "y.npy", "-o", "q.tflite", "--save-ranges", "ranges.json"]
    port = tqlint(MODEL, *flags, cwd=folder).report["inputs"][0]
    tqlint(MODEL, "--report", "base.json", cwd=folder)
    return folder, {"input": port["name"], "shape": ",".join(map(str, port["shape"]))}


@pytest.mark.parametrize("job", JOBS)
def test_no_option_is_passed_over(job, files, tmp_path):
    folder, names = files

    def outcome(*flags):
        shutil.rmtree(tmp_path)
        shutil.copytree(folder, tmp_path)
        run = tqlint(*JOBS[job], "--fail-on", "error", *flags, cwd=tmp_path)
        return run.report, {path.name: path.is_dir() or path.read_bytes() for path in tmp_path.iterdir()}

    plain = outcome()
    assert plain[0]["status"] == "passed"
    silent = {
        name
        for name, takes_value in options_in_help().items()
        if outcome(f"--{name}={VALUES[name].format(**names)}" if takes_value else f"--{name}") == plain
    }
    assert not silent


def test_each_idle_word_of_allow_is_named():
    run = tqlint(MODEL, "--keep-float", "SOFTMAX", "--allow", "float,int4,int16")
    assert "--allow int16 and --allow int4 had no effect: no operator was given that scheme." in run.report["remarks"]


UNREACHED, OVERRIDDEN = "it reaches no layer that it could change", "another value overrides it"


@pytest.mark.parametrize(
    ("idle", "others", "why"),
    [
        ("--weights SOFTMAX=int4", "--weights FULLY_CONNECTED=int4", UNREACHED),
        ("--weights CONV_2D=int4", "--keep-float CONV_2D", OVERRIDDEN),
        ("--keep-float CONV_2D", "--keep-int16 *", OVERRIDDEN),
        ("--activations int16", "--activations int8", OVERRIDDEN),
        ("--activations CONV_2D=int16", "--activations CONV_2D=int8", OVERRIDDEN),
        ("--std 255", "--std 1", OVERRIDDEN),
        ("--severity flex-op=note", "--severity flex-op=error --severity custom-op=note", OVERRIDDEN),
        ("", "--keep-int16 * --keep-float CONV_2D --per-tensor dense --std 1 --std 1", None),
    ],
)
def test_one_idle_value_is_named(idle, others, why):
    run = tqlint(MODEL, "--data", SAMPLES, "--samples", 10, "--force", *idle.split(), *others.split())
    said = [remark for remark in run.report["remarks"] if "no effect" in remark]
    assert said == ([f"{idle} had no effect: {why}."] if idle else [])


def test_a_kind_of_layer_that_the_model_lacks(tmp_path):
    graph = Graph()
    graph.op("TANH", [graph.input([1, 4])], graph.output(shape=[1, 4]))
    (tmp_path / "m.tflite").write_bytes(graph.build())
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(20, 4)).astype("f4"))
    run = tqlint("m.tflite", "--data", "x.npy", "--weights", "int4", "--per-tensor", "dense", cwd=tmp_path)
    assert f"--weights int4 and --per-tensor had no effect: {UNREACHED}." in run.report["remarks"]


def test_fix_says_that_its_file_is_float(tmp_path):
    run = tqlint("fix", MODEL, "--input-type", "uint8", "-o", tmp_path / "out.tflite")
    assert "--input-type had no effect beyond checks and repairs: fix writes a float model." in run.report["remarks"]


@pytest.mark.parametrize(
    ("flags", "configuration", "why"),
    [
        (["--select", "flex-op", "--ignore", "flex-op"], "", "it is also ignored"),
        (["--select", "flex-op,custom-op", "--ignore", "flex-*"], "", "it is also ignored"),
        (["--ignore", "flex-op"], 'select = ["flex-op"]', "it is also ignored"),
        (["--select", "xnnpack-fallback", "--target", "micro"], "", "the target is not litert"),
        (["--select", "calib-*", "--ignore", "calib-count"], "", "there is no --data"),
        (["--select", "*-op", "--ignore", "flex-op"], "", None),
        (["--ignore", "flex-op"], 'select = ["flex-op", "custom-op"]', None),
    ],
)
def test_a_selected_rule_must_be_answered(flags, configuration, why, tmp_path):
    (tmp_path / "tqlint.toml").write_text(configuration)
    run = tqlint(MODEL, *flags, cwd=tmp_path)
    assert run.status == (2 if why else 0)
    assert why is None or why in run.report["error"]


@pytest.mark.parametrize(
    ("flag", "name"),
    [
        ("-o", "main.c"),
        ("-o", "main.cpp"),
        ("-o", "pins.h"),
        ("--save-self-test", "pins.h"),
        ("--save-ranges", "main.cc"),
    ]
    + [(flag, "arrays.npz") for flag in ("--save-self-test", "--save-ranges")],
)
def test_source_and_arrays_are_replaced_only_if_tqlint_wrote_them(flag, name, tmp_path):
    path = tmp_path / name
    if name.endswith(".npz"):
        np.savez(path, x=np.ones(3))
    else:
        path.write_text("int main(void) { return 0; }\n")
    before = path.read_bytes()
    command = [MODEL, "--data", SAMPLES, "--force", flag, path]
    refused = tqlint(*command)
    assert refused.status == 2 and "would be lost" in refused.report["error"] and path.read_bytes() == before
    if flag != "--save-ranges":
        path.unlink()
        assert [tqlint(*command).status for _ in range(2)] == [0, 0]


def test_only_a_value_that_differs_from_the_last_is_overridden():
    types = [f"--activations={name}" for name in ("int16", "int8", "int16")]
    remarks = tqlint(MODEL, "--data", SAMPLES, *types, "--keep-int16", "CONV_2D").report["remarks"]
    assert "--activations int8 had no effect: another value overrides it." in remarks
    assert "--keep-int16 CONV_2D had no effect: the whole model has that type." in remarks
