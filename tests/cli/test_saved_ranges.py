"""Saved ranges hold for the weights that they were taken from, and for no others."""

import json

import numpy as np
import pytest
from command import tqlint
from graphs import Graph, options
from paths import FIXTURES

WEIGHTS = np.random.default_rng(0).normal(size=(2, 6, 4)).astype("f4")


def model(weights=WEIGHTS, factor=0.5, batch=1, order=(0, 1)):
    """Two branches, each with a shape and a constant that follow the batch size."""
    graph = Graph()
    x = graph.input([batch, 4], name="x")
    for i in order:
        dense, shifted, scaled = (graph.tensor(shape=[batch, 6], name=f"{name}{i}") for name in "abc")
        graph.op("FULLY_CONNECTED", [x, graph.constant(weights[i]), -1], dense, options("FullyConnectedOptions"))
        graph.op("ADD", [dense, graph.constant(np.tile(np.arange(6), (batch, 1)), "f4")], shifted)
        graph.op("MUL", [shifted, graph.constant(factor, "f4")], scaled)
        output = graph.output(shape=[batch, 2, 3], name=f"y{i}")
        graph.op("RESHAPE", [scaled, graph.constant([batch, 2, 3], "i4")], output)
    return graph.build()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "m.tflite").write_bytes(model())
    np.save(tmp_path / "x.npy", np.random.default_rng(1).normal(size=(100, 4)).astype("f4"))
    assert tqlint("m.tflite", "--data", "x.npy", "--save-ranges", "r.json", cwd=tmp_path).status == 0
    return tmp_path


def quantize(folder, content, *flags):
    (folder / "m.tflite").write_bytes(content)
    return tqlint("m.tflite", "--ranges", "r.json", "-o", "q.tflite", *flags, cwd=folder)


@pytest.mark.parametrize("export", [{}, {"batch": 3}, {"order": (1, 0)}], ids=str)
def test_another_export_of_the_same_weights(export, folder):
    run = quantize(folder, model(**export))
    assert run.status == 0 and "checked" not in str(run.report["remarks"])


@pytest.mark.parametrize("change", [{"weights": WEIGHTS * np.float32(1.001)}, {"factor": 2}], ids=["weights", "scalar"])
def test_other_weights(change, folder):
    run = quantize(folder, model(**change), "--force")
    assert run.status == 2 and run.report["error"].startswith("r.json: it was saved for a model with other weights")
    assert not (folder / "q.tflite").exists()


def test_only_version_1_may_lack_the_checksum(folder):
    document = json.loads((folder / "r.json").read_text())
    del document["weights"]
    (folder / "r.json").write_text(json.dumps(document))
    assert quantize(folder, model()).status == 2
    (folder / "r.json").write_text(json.dumps(document | {"version": 1}))
    run = quantize(folder, model())
    assert run.status == 0 and "could not be checked" in str(run.report["remarks"])
    assert quantize(folder, model(), "--per-tensor", "all").status == 0
    assert quantize(folder, model(), "--weights", "int4").status == 2


def test_ranges_of_a_repaired_model_do_not_serve_the_original(tmp_path):
    model, data = FIXTURES / "fashion/masked_attention.tflite", FIXTURES / "fashion/calib.npz"
    job = [model, "--data", data, "--std", 255, "--samples", 20, "--fix", "--force"]
    tqlint(*job, "--save-ranges", tmp_path / "r.json")
    assert "other repairs" in tqlint(model, "--ranges", tmp_path / "r.json").report["error"]
    assert "error" not in tqlint(*job, "--ranges", tmp_path / "r.json").report


@pytest.mark.parametrize(
    ("measured", "narrower"),
    [
        (["--activations", "int16"], []),
        (["--activations", "dynamic"], ["--activations", "int16"]),
        (["--keep-float", "ADD"], ["--keep-int16", "ADD"]),
        (["--activations", "int16"], ["--activations", "int16", "--output-type", "int8"]),
        (["--activations", "int16"], ["--activations", "int16", "--input-type", "int8"]),
        ([], ["--weights", "int4"]),
        (["--weights", "int4"], ["--weights", "int4", "--per-tensor", "dense"]),
        ([], ["--target", "micro"]),
    ],
    ids=str,
)
def test_ranges_do_not_vouch_for_a_coarser_scheme(measured, narrower, folder):
    assert tqlint("m.tflite", "--data", "x.npy", "--save-ranges", "first.json", *measured, cwd=folder).status == 0
    assert tqlint("m.tflite", "--ranges", "first.json", "--save-ranges", "r.json", *measured, cwd=folder).status == 0
    run = quantize(folder, model(), *narrower)
    assert run.status == 2 and "wider activations" in run.report["error"] and not (folder / "q.tflite").exists()
    assert quantize(folder, model(), *narrower, "--eval", "x.npy").status == 0
    assert quantize(folder, model(), *measured, "--keep-float", "MUL").status == 0


def test_a_budget_accepts_damage_only_for_its_own_run(tmp_path):
    damaged, ranges = FIXTURES / "fashion/masked_attention.tflite", tmp_path / "r.json"
    data = ["--data", FIXTURES / "fashion/calib.npz", "--std", 255, "--samples", 30]
    assert tqlint(damaged, *data, "--min-sqnr=-20", "--save-ranges", ranges).status == 0
    run = tqlint(damaged, "--ranges", ranges, "-o", tmp_path / "q.tflite")
    assert run.status == 2 and "gave a damaged model" in run.report["error"]


def test_samples_that_all_give_one_output_vouch_for_nothing(tmp_path):
    graph = Graph()
    graph.op("RELU", [graph.input([1, 4])], graph.output(shape=[1, 4]))
    (tmp_path / "m.tflite").write_bytes(graph.build())
    samples = np.random.default_rng(0).normal(size=(100, 4)).astype("f4")
    np.save(tmp_path / "x.npy", samples)
    np.save(tmp_path / "negative.npy", -np.abs(samples))
    run = tqlint("m.tflite", "--data", "x.npy", "--eval", "negative.npy", "--save-ranges", "r.json", cwd=tmp_path)
    assert run.status == 2 and "the same output" in run.report["error"]
    assert quantize(tmp_path, graph.build()).status == 2
