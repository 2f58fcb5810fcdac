"""`tqlint compare`, on files that tqlint did not write or no longer recognizes."""

import numpy as np
import pytest
from command import tqlint
from graphs import Graph, options, pack, parse
from layers import Layers
from paths import FIXTURES, SHARED, needs_shared

GENERATOR = FIXTURES / "generator"
IMAGES = ["--data", GENERATOR / "images_nhwc.npy"]
FASHION = ["--data", FIXTURES / "fashion/calib.npz", "--std", 255]


def figures(run):
    return [
        (layer.get("source_operator"), layer.get("sqnr_db"), layer.get("local_sqnr_db"))
        for layer in run.report["layers"]
    ]


@pytest.mark.parametrize(("variant", "status"), [("good", 0), ("range_0_255", 1)])
def test_tensorflows_file_is_judged(variant, status):
    run = tqlint("compare", GENERATOR / "nhwc_tf219.tflite", GENERATOR / f"nhwc_tf219.{variant}.tflite", *IMAGES)
    assert run.status == status and all(None not in row for row in figures(run))


@pytest.mark.parametrize(("name", "flags"), [("uneven_channels", ["--fix"]), ("cnn", [])])
def test_the_low_figures_of_equalized_layers_are_explained(name, flags, tmp_path):
    model, quantized = FIXTURES / f"fashion/{name}.tflite", tmp_path / "q.tflite"
    tqlint(model, *FASHION, *flags, "-o", quantized)
    run = tqlint("compare", model, quantized, *FASHION)
    assert run.status == 0
    assert ("equalized" in " ".join(run.report.get("remarks", []))) == bool(flags)


@pytest.mark.parametrize("flags", [[], ["--activations", "int16"], ["--output-type", "float32"]])
@pytest.mark.parametrize("name", ["squeeze_excite", "masked_attention"])
def test_a_file_with_misleading_names_is_matched_by_structure(name, flags, tmp_path):
    model, out = FIXTURES / f"fashion/{name}.tflite", tmp_path / "out.tflite"
    own = tqlint(model, *FASHION, *flags, "--allow", "float", "--force", "-o", out)
    renamed = parse(out.read_bytes())
    for index, tensor in enumerate(renamed.subgraphs[0].tensors):
        tensor.name = f"t{index}"
    out.write_bytes(pack(renamed))
    assert [row[1:] for row in figures(tqlint("compare", model, out, *FASHION))] == [row[1:] for row in figures(own)]


MATRIX = np.random.default_rng(0).standard_normal((16, 32)).astype(np.float32)
STEP = np.abs(MATRIX).max() / 127


def dense_model(kind):
    graph = Graph()
    is_legacy = kind == "uint8"
    x = graph.input([1, 32], *(("uint8", (8 / 255, 128)) if is_legacy else ()))
    if kind == "float16":
        matrix = graph.op(
            "DEQUANTIZE", [graph.constant(MATRIX, "float16")], graph.tensor(shape=MATRIX.shape), version=3
        )
    elif kind == "float32":
        matrix = graph.constant(MATRIX)
    else:
        offset = 128 if is_legacy else 0
        matrix = graph.constant(np.round(MATRIX / STEP) + offset, "uint8" if is_legacy else "int8", (STEP, offset))
    y = graph.output(*(("uint8", (48 / 255, 128)) if is_legacy else ()))
    graph.op("FULLY_CONNECTED", [x, matrix, -1], y, options("FullyConnectedOptions"))
    return graph


@pytest.mark.parametrize(("kind", "low", "high"), [("uint8", 32, 40), ("dynamic-range", 37, 45), ("float16", 68, 80)])
def test_other_schemes(kind, low, high, tmp_path):
    (tmp_path / "f.tflite").write_bytes(dense_model("float32").build())
    (tmp_path / "q.tflite").write_bytes(dense_model(kind).build())
    np.save(tmp_path / "x.npy", np.random.default_rng(1).standard_normal((100, 32)))
    run = tqlint("compare", "f.tflite", "q.tflite", "--data", "x.npy", cwd=tmp_path)
    ((source, total, own),) = figures(run)
    assert run.status == 0 and source == 0 and low < total < high and own == total


def test_a_signatures_names_come_before_those_of_tensors(tmp_path):
    for file, tensors in (("f.tflite", "01"), ("q.tflite", "10")):
        graph = Graph()
        x = graph.input([1, 32])
        outputs = [
            options("TensorMap", name=code, tensor_index=graph.op(code, [x], graph.output(shape=[1, 32], name=name)))
            for code, name in sorted(zip(("TANH", "ABS"), tensors, strict=True), key=lambda pair: pair[1])
        ]
        inputs = [options("TensorMap", name="x", tensor_index=x)]
        graph.model.signatureDefs = [options("SignatureDef", signature_key="run", inputs=inputs, outputs=outputs)]
        (tmp_path / file).write_bytes(graph.build())
    np.save(tmp_path / "x.npy", MATRIX)
    run = tqlint("compare", "f.tflite", "q.tflite", "--data", "x.npy", cwd=tmp_path)
    assert [output["sqnr_db"] for output in run.report["outputs"]] == [200, 200]


def test_a_layer_with_no_partner_is_named(tmp_path):
    longer = dense_model("dynamic-range")
    (product,) = longer.graph.outputs
    longer.graph.outputs = []
    longer.op("NEG", [longer.op("NEG", [product], longer.tensor(name="extra"))], longer.output())
    (tmp_path / "f.tflite").write_bytes(dense_model("float32").build())
    (tmp_path / "q.tflite").write_bytes(longer.build())
    np.save(tmp_path / "x.npy", np.random.default_rng(1).standard_normal((100, 32)))
    run = tqlint("compare", "f.tflite", "q.tflite", "--data", "x.npy", cwd=tmp_path)
    assert [row[1] is not None for row in figures(run)] == [True, False, True]
    assert "'extra'" in " ".join(run.report["remarks"])


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (GENERATOR / "nhwc_tf219.good.tflite", GENERATOR / "nhwc_tf219.tflite", "float model first"),
        (GENERATOR / "nhwc_tf219.tflite", FIXTURES / "fashion/cnn.tflite", "does not match"),
    ],
)
def test_models_that_are_no_pair_are_refused(first, second, cause):
    run = tqlint("compare", first, second, *IMAGES)
    assert run.status == 2 and cause in run.report["error"]


@needs_shared
@pytest.mark.parametrize("name", ["anomaly_autoencoder", "mnist_lstm", "resnet8_cifar10"])
def test_every_layer_of_a_published_file_finds_its_partner(name):
    folder = SHARED / "corpus" / name
    run = tqlint("compare", folder / "model.tflite", folder / "upstream_int8.tflite", "--data", folder / "calib.npz")
    assert all(None not in row for row in figures(run))


def test_layers_from_another_training_are_not_paired(tmp_path):
    retrained = dense_model("dynamic-range")
    retrained.model.buffers[-1].data = np.roll(retrained.model.buffers[-1].data, 1)
    for name, graph in (("f", dense_model("float32")), ("q", retrained)):
        (product,) = graph.graph.outputs
        graph.graph.outputs = []
        graph.op("TANH", [graph.op("ABS", [product], graph.tensor(name=name))], graph.output())
        (tmp_path / f"{name}.tflite").write_bytes(graph.build())
    np.save(tmp_path / "x.npy", np.random.default_rng(1).standard_normal((100, 32)))
    run = tqlint("compare", "f.tflite", "q.tflite", "--data", "x.npy", cwd=tmp_path)
    assert "same training" in " ".join(run.report["remarks"])


def test_branches_in_another_order_are_measured_alike(tmp_path):
    """The two models run in step, so a float tensor has to outlast its turn in the other's order."""

    def branches(order):
        net = Layers()
        x = net.real(1, 8, 8, 4)
        ends = [net.layer("TANH", net.conv(net.conv(x))) for _ in range(3)]
        net.ending(net.concatenate(*ends))
        *layers, join = net.graph.operators
        net.graph.operators = [op for branch in order for op in layers[3 * branch : 3 * branch + 3]] + [join]
        (tmp_path / "m.tflite").write_bytes(net.build())
        return tmp_path / "m.tflite"

    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(8, 8, 8, 4)).astype("f4"))
    data, out = ["--data", tmp_path / "x.npy"], tmp_path / "out.tflite"
    own = tqlint(branches([0, 1, 2]), *data, "-o", out).report["layers"]
    compared = tqlint("compare", branches([2, 1, 0]), out, *data).report["layers"]
    for figure in ("sqnr_db", "local_sqnr_db"):
        assert [layer[figure] for layer in compared] == [layer[figure] for layer in own]


@pytest.mark.parametrize("rule", ["bias-scale", "invalid-shape"])
def test_a_file_that_litert_cannot_load_does_not_pass(rule, tmp_path):
    broken = parse((GENERATOR / "nhwc_tf219.good.tflite").read_bytes())
    graph = broken.subgraphs[0]
    layer = next(op for op in graph.operators if len(op.inputs) == 3)
    if rule == "bias-scale":
        graph.tensors[layer.inputs[2]].quantization.quantizedDimension = 3
    else:
        graph.tensors[layer.outputs[0]].shape = [-2, *graph.tensors[layer.outputs[0]].shape[1:]]
    (tmp_path / "q.tflite").write_bytes(pack(broken))
    run = tqlint("compare", GENERATOR / "nhwc_tf219.tflite", tmp_path / "q.tflite", *IMAGES)
    assert run.status == 1 and run.rules("error") == {rule}
