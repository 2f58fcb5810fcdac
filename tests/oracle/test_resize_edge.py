"""At some sizes LiteRT's integer RESIZE_BILINEAR reads past the image. No passing run writes such a file."""

import numpy as np
import pytest
from command import tqlint
from deployed import run_deployed
from graphs import Graph, options

SAMPLES = np.random.default_rng(0).uniform(1, 2, (20, 1, 1, 8)).astype("f4")


@pytest.mark.parametrize(
    ("side", "flags", "status"),
    [
        (97, [], 0),
        (97, ["--activations", "int16"], 1),
        (97, ["--keep-int16", "RESIZE_BILINEAR"], 1),
        (97, ["--activations", "int16", "--allow", "float"], 0),
        (64, ["--activations", "int16"], 0),
    ],
    ids=str,
)
def test_one_pixel_spread_over_an_image(side, flags, status, tmp_path):
    graph = Graph()
    inputs = [graph.input([1, 1, 1, 8]), graph.constant([side, side], "i4")]
    graph.op("RESIZE_BILINEAR", inputs, graph.output(shape=[1, side, side, 8]), options("ResizeBilinearOptions"))
    (tmp_path / "m.tflite").write_bytes(graph.build())
    np.save(tmp_path / "x.npy", SAMPLES)
    run = tqlint("m.tflite", "--data", "x.npy", "-o", "q.tflite", *flags, cwd=tmp_path)
    assert run.status == status
    if status != 0:
        assert "past the image's edge" in str(run.report["findings"])
        return
    (given,) = run_deployed((tmp_path / "q.tflite").read_bytes(), [[sample[None]] for sample in SAMPLES])
    assert np.abs(np.reshape(given, (len(SAMPLES), -1, 8)) - SAMPLES[:, 0]).max() < 0.01


@pytest.mark.parametrize(
    ("dtype", "side", "is_computed", "rules"),
    [
        ("int16", 97, False, ["int16-gaps"]),
        ("int16", 64, False, []),
        ("int8", 97, True, ["op-not-quantizable"]),
        ("int8", 97, False, []),
        ("int8", 64, True, []),
    ],
)
def test_a_file_that_was_quantized_elsewhere(dtype, side, is_computed, rules, tmp_path):
    graph = Graph()
    image, size = graph.input([1, 1, 1, 8], dtype, (0.01, 0)), graph.constant([side, side], "i4")
    if is_computed:
        size = graph.op(
            "ADD", [size, graph.constant([0, 0], "i4")], graph.tensor("int32", shape=[2]), options("AddOptions")
        )
    output = graph.output(dtype, (0.01, 0), [1, side, side, 8])
    graph.op("RESIZE_BILINEAR", [image, size], output, options("ResizeBilinearOptions"))
    (tmp_path / "q.tflite").write_bytes(graph.build())
    findings = tqlint(tmp_path / "q.tflite").report["findings"]
    assert [finding["rule"] for finding in findings if finding["severity"] == "error"] == rules


def test_xnnpack_leaves_a_computed_size_to_that_kernel(tmp_path):
    graph = Graph()
    image, size = graph.input([1, 1, 1, 8]), graph.tensor("int32", shape=[2])
    graph.op("ADD", [graph.constant([96, 96], "i4"), graph.constant([1, 1], "i4")], size, options("AddOptions"))
    graph.op("RESIZE_BILINEAR", [image, size], graph.output(shape=[1, 97, 97, 8]), options("ResizeBilinearOptions"))
    (tmp_path / "m.tflite").write_bytes(graph.build())
    run = tqlint(tmp_path / "m.tflite")
    assert run.status == 1 and "past the image's edge" in str(run.report["findings"])
