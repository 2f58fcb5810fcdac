"""Dynamic-range and 4-bit files against LiteRT with and without its default delegate, and against TFLite Micro."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType
from command import execute, tqlint
from deployed import run_deployed, sqnr_db
from graphs import options, pack, parse, schema
from harness import RefusedError, assert_agrees, encoded, invoke, litert, quantize, run_ours
from layers import Layers

DYNAMIC = ("--activations", "dynamic")
INT4 = ("--weights", "int4")
RECENT = ("--runtime-version", "2.23")
TYPE_NAMES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
CODE_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def noise(*shape, count=12):
    """Rows of unlike sizes, and far from symmetric, so that it matters how they are quantized."""
    rng = np.random.default_rng(1)
    return [[np.float32(rng.uniform(-0.2, 1, shape) * rng.uniform(0.1, 1, (*shape[:-1], 1)))] for _ in range(count)]


def ids(*shape, dtype="int32"):
    rng = np.random.default_rng(1)
    return [[rng.integers(0, 50, shape).astype(dtype)] for _ in range(12)]


def convolutional():
    net = Layers()
    x = net.conv(net.real(1, 6, 6, 8), channels=32)
    x = net.conv(net.conv(x, depthwise=True), 1, channels=32)
    return net.ending(net.dense(x, 16))


def mlp(width=64, depth=3):
    net = Layers()
    x = net.real(1, 20, width)
    for _ in range(depth):
        x = net.dense(x, width)
    return net.ending(x)


def embedding(code, dtype="int32", width=64):
    net = Layers()
    table = net.constant(net.rng.normal(size=(50, width)), "float32")
    if code == "GATHER":
        picks = net.input([1, 7], dtype, name="ids")
        rows = net.layer(code, table, picks, shape=[1, 7, width], table=options("GatherOptions"))
    else:
        rows = net.layer(code, net.input([7], dtype, name="ids"), table, shape=[7, width], dtype="float32")
    return net.ending(net.dense(rows, 32))


def layers_of(content):
    """Each operator that reads constant or dequantized weights, as "CODE activations weights"."""
    model = parse(content)
    graph = model.subgraphs[0]
    found = []
    for op in graph.operators:
        code = CODE_NAMES[model.operatorCodes[op.opcodeIndex].builtinCode]
        if code.endswith(("CONV_2D", "CONV", "CONNECTED", "LOOKUP", "MATMUL")):
            weights = graph.tensors[op.inputs[1]]
            blocks = "-blocks" if weights.quantization and weights.quantization.details else ""
            found.append(f"{code} {TYPE_NAMES[graph.tensors[op.outputs[0]].type]} {TYPE_NAMES[weights.type]}{blocks}")
    return found


def assert_true(model, samples, *flags, least_db):
    """The report's figure is LiteRT's, with and without XNNPACK. Returns the report and the file."""
    report, written = quantize(model, samples, *flags, "--force")
    assert written, report
    (expected,) = run_deployed(model.build(), samples)
    real = sqnr_db(expected, run_deployed(written, samples)[0])
    assert real >= least_db
    if "--fix" not in flags:  # That holds samples out.
        assert report["outputs"][0]["sqnr_db"] == pytest.approx(real, abs=0.3)
    interpreter = litert(written, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    invoke(interpreter, encoded(written, samples[0]))
    (detail,) = interpreter.get_output_details()
    scale, zero_point = detail["quantization"]
    built_in = (interpreter.get_tensor(detail["index"]).ravel().astype(float) - zero_point) * (scale or 1)
    assert sqnr_db(run_deployed(written, samples[:1])[0], built_in) > 25
    return report, written


def severities(report, rule):
    return [finding["severity"] for finding in report["findings"] if finding["rule"] == rule]


@pytest.mark.parametrize(("flags", "bits", "least_db"), [((), "int8", 35), (INT4, "int4", 14)])
def test_dynamic_convolutions(flags, bits, least_db):
    report, written = assert_true(convolutional(), noise(1, 6, 6, 8), *DYNAMIC, *flags, least_db=least_db)
    dense = f"FULLY_CONNECTED float32 {bits}"
    assert layers_of(written) == [f"CONV_2D float32 {bits}", "DEPTHWISE_CONV_2D float32 float32", dense, dense]
    assert severities(report, "weight-format") == (["note"] if flags else [])


@pytest.mark.parametrize(("activations", "depthwise"), [("int8", "int4"), ("int16", "int8")])
def test_int4_with_integer_activations(activations, depthwise):
    samples = noise(1, 6, 6, 8)
    _, written = assert_true(convolutional(), samples, "--activations", activations, *INT4, least_db=12)
    assert [layer.split()[-1] for layer in layers_of(written)] == ["int4", depthwise, "int4", "int4"]
    assert_agrees(written, encoded(written, samples[0]))


def test_pixels_that_lie_halfway_between_steps_round_as_in_xnnpack():
    net = Layers()
    _, written = quantize(net.ending(net.conv(net.real(1, 16, 16, 3), 4, 4)), noise(1, 16, 16, 3), *DYNAMIC)
    pixels = np.resize(np.arange(256, dtype=np.float32), (1, 16, 16, 3))
    image = [(pixels / 255 - 0.5) / 0.5]
    ours = run_ours(written, image)[parse(written).subgraphs[0].outputs[0]]
    assert sqnr_db(run_deployed(written, [image])[0], ours.ravel()) > 80


def test_int4_on_micro():
    real_micro = pytest.importorskip("micro.real_micro")
    samples = noise(1, 6, 6, 8)
    _, written = assert_true(convolutional(), samples, *INT4, "--target", "micro", least_db=10)
    assert {layer.split()[-1] for layer in layers_of(written)} == {"int4"}
    inputs = encoded(written, samples[0])
    outcome = real_micro.run_micro(written, inputs, 1, 1 << 18)
    assert outcome.ran, outcome.log
    ours = run_ours(written, inputs, "--micro")[parse(written).subgraphs[0].outputs[0]]
    np.testing.assert_array_equal(outcome.outputs[0], ours)


@pytest.mark.parametrize(
    "flags",
    [
        (*DYNAMIC, "--target", "micro"),
        (*DYNAMIC, "--target", "edgetpu"),
        (*INT4, "--target", "edgetpu"),
        (*INT4, "--target", "ethos-u55"),
        (*INT4, "--target", "micro", "--per-tensor", "none"),
        (*INT4, "--target", "micro", "--activations", "int16"),
        (*INT4, "--runtime-version", "2.10"),
        (*INT4, *DYNAMIC, "--runtime-version", "2.18"),
    ],
    ids=" ".join,
)
def test_a_scheme_with_no_kernel_is_an_error(flags):
    report, written = quantize(mlp(), noise(1, 20, 64), *flags)
    assert written is None and severities(report, "weight-format") == ["error"]


def test_an_old_runtime_gets_weights_that_it_dequantizes():
    _, written = assert_true(mlp(depth=1), noise(1, 20, 64), *DYNAMIC, "--runtime-version", "2.10", least_db=40)
    assert layers_of(written) == ["FULLY_CONNECTED float32 float32"] and len(written) < 2 * 64 * 64


@pytest.mark.parametrize(("code", "dtype"), [("EMBEDDING_LOOKUP", "int32"), ("GATHER", "int32"), ("GATHER", "int64")])
@pytest.mark.parametrize("bits", ["int8", "int4", "int4-blocks"])
def test_embeddings(code, dtype, bits):
    samples = ids(1, 7, dtype=dtype) if code == "GATHER" else ids(7)
    flags = (*DYNAMIC, *RECENT, "--weights", f"*={bits}")
    _, written = assert_true(embedding(code, dtype), samples, *flags, least_db=35 if bits == "int8" else 15)
    assert layers_of(written) == [f"EMBEDDING_LOOKUP float32 {bits}", f"FULLY_CONNECTED float32 {bits}"]


def test_rows_that_end_within_a_byte_keep_8_bits():
    _, written = assert_true(embedding("GATHER", width=33), ids(1, 7), *DYNAMIC, *INT4, least_db=35)
    assert {layer.split()[-1] for layer in layers_of(written)} == {"int8"}


def test_a_small_table_under_16_bit_layers():
    flags = ("--activations", "int16", "--activations", "GATHER=dynamic", "--weights", "GATHER=int4")
    _, written = assert_true(embedding("GATHER"), ids(1, 7), *flags, least_db=15)
    assert layers_of(written) == ["EMBEDDING_LOOKUP float32 int4", "FULLY_CONNECTED int16 int8"]


@pytest.mark.parametrize(("left", "weights"), [((2, 5, 32), "int8"), ((2, 3, 5, 32), "float32")])
def test_batched_products(left, weights):
    net = Layers()
    x = net.real(*left)
    _, written = assert_true(net.ending(net.product(x, net.values([32, 24], x))), noise(*left), *DYNAMIC, least_db=38)
    assert layers_of(written) == [f"BATCH_MATMUL float32 {weights}"]
    assert "int8" in {TYPE_NAMES[tensor.type] for tensor in parse(written).subgraphs[0].tensors}


def test_neighbours_of_every_scheme_and_their_saved_configuration(tmp_path):
    net, samples = mlp(depth=5), noise(1, 20, 64)
    names = [tensor.name for tensor in net.graph.tensors if "Fully" in tensor.name]
    flags = ["--activations", f"{names[0]}=dynamic", "--weights", f"{names[0]}=int4-blocks", "--keep-int16", names[1]]
    flags += ["--weights", f"{names[2]}=int4", "--activations", f"{names[3]}=dynamic", "--keep-float", names[4]]
    _, written = assert_true(net, samples, *RECENT, *flags, "--save-config", tmp_path / "saved.toml", least_db=14)
    schemes = ["float32 int4-blocks", "int16 int8", "int8 int4", "float32 int8", "float32 float32"]
    assert layers_of(written) == [f"FULLY_CONNECTED {scheme}" for scheme in schemes]
    assert quantize(net, samples, *RECENT, "--config", tmp_path / "saved.toml", "--force")[1] == written


def test_dynamic_needs_no_data(tmp_path):
    (tmp_path / "float.tflite").write_bytes(mlp().build())
    run = tqlint(tmp_path / "float.tflite", *DYNAMIC, "-o", tmp_path / "out.tflite")
    assert run.status == 0 and any("not measured" in remark for remark in run.report.get("remarks", []))
    assert (tmp_path / "out.tflite").read_bytes() == quantize(mlp(), noise(1, 20, 64), *DYNAMIC)[1]


@pytest.mark.parametrize("activations", ["dynamic", "int8"])
def test_tuning_gives_8_bits_to_the_layer_that_matters(activations):
    """Six layers are added up, and the fourth is by far the largest."""
    net = Layers()
    x = net.real(1, 20, 64)
    scaled = [net.constant(net.rng.normal(size=(64, 64)) * (1 if i == 3 else 0.1), "float32") for i in range(6)]
    total, *others = [net.dense(x, 64, weights=weights) for weights in scaled]
    for other in others:
        total = net.arithmetic("ADD", total, other)
    flags = ("--activations", activations, *INT4, "--fix")
    _, written = assert_true(net.ending(total), noise(1, 20, 64), *flags, least_db=26)
    bits = [layer.split()[-1] for layer in layers_of(written)]
    assert bits[3] == "int8" and bits.count("int4") >= 4

    _, plain = quantize(net, noise(1, 20, 64), *flags[:-1])
    report, limited = quantize(net, noise(1, 20, 64), *flags, "--max-size", str(len(plain) + 1000))
    assert limited and len(limited) <= len(plain) + 1000, report


def test_4_bit_weights_are_finer_where_the_input_varies_most():
    net = Layers()
    net.ending(net.dense(net.real(1, 20, 64), 64))
    rng = np.random.default_rng(1)
    samples = [[np.float32(rng.normal(size=(1, 20, 64)) * ([12] * 2 + [1] * 62))] for _ in range(24)]
    flags = (*DYNAMIC, *INT4)
    plain = quantize(net, samples, *flags, "--force")[0]["outputs"][0]["sqnr_db"]
    report, written = assert_true(net, samples, *flags, "--fix", least_db=plain + 2)
    assert any("Smoothed" in fix["message"] for fix in report["fixes"])
    assert layers_of(written) == ["FULLY_CONNECTED float32 int4"]


def test_tuning_keeps_a_file_within_its_limit():
    net = Layers()
    net.ending(net.dense(net.real(1, 20, 64), 64))
    rng = np.random.default_rng(1)
    samples = [[np.float32(rng.normal(size=(1, 20, 64)) * ([12] * 2 + [1] * 62))] for _ in range(24)]
    limit = len(quantize(net, samples, *DYNAMIC, *INT4, "--force")[1]) + 64
    report, written = quantize(net, samples, *DYNAMIC, *INT4, "--fix", "--max-size", str(limit))
    assert written and len(written) <= limit, report


def test_a_word_of_allow_that_the_scheme_cannot_use_starts_no_search():
    flags = (*DYNAMIC, *INT4, "--fix", "--force", "--min-sqnr", "35")
    report, written = quantize(mlp(), noise(1, 20, 64), *flags, "--allow", "int16")
    assert written == quantize(mlp(), noise(1, 20, 64), *flags)[1]
    assert any(remark.startswith("--allow had no effect") for remark in report["remarks"])


def test_tuning_chooses_blocks_where_the_runtime_has_them():
    net = Layers()
    uneven = net.rng.normal(size=(32, 256)) * np.repeat(np.geomspace(1, 0.01, 8), 32)
    net.ending(net.dense(net.real(1, 20, 256), 32, weights=net.constant(uneven, "float32")))
    for flags, bits in [((), "int4"), (RECENT, "int4-blocks")]:
        _, written = assert_true(net, noise(1, 20, 256), *DYNAMIC, *INT4, "--fix", *flags, least_db=14)
        assert layers_of(written) == [f"FULLY_CONNECTED float32 {bits}"]


def integer_weights(content):
    model = parse(content)
    tensors = [tensor for tensor in model.subgraphs[0].tensors if tensor.type == schema.TensorType.INT8]
    return sorted(model.buffers[t.buffer].data.tobytes() for t in tensors if model.buffers[t.buffer].data is not None)


@pytest.mark.parametrize("flags", [(), ("--runtime-version", "2.10"), (*RECENT, "--weights", "*=int4-blocks")])
def test_integer_weights_become_a_full_int8_model(flags):
    samples = noise(1, 6, 6, 8)
    _, hybrid = quantize(convolutional(), samples, *DYNAMIC, *flags, "--force")
    report, refused = quantize(hybrid, samples)
    assert refused is None and severities(report, "hybrid") == ["error"]

    # With --fail-on, the figures are not held to LiteRT's run of the input, which rounds its activations too.
    report, written = quantize(hybrid, samples, "--fix", "--fail-on", "error")
    assert written and {layer.split(maxsplit=1)[1] for layer in layers_of(written)} == {"int8 int8"}
    assert any("against the float original is not counted" in remark for remark in report["remarks"])
    assert sqnr_db(run_deployed(hybrid, samples)[0], run_deployed(written, samples)[0]) > 28


@pytest.mark.parametrize("flags", [(), ("--runtime-version", "2.10")])
def test_integer_weights_are_kept(flags):
    """These do not reach 127, so quantizing them afresh would give other integers."""
    samples = noise(1, 20, 64)
    model = parse(quantize(mlp(depth=1), samples, *DYNAMIC, *flags)[1])
    (weights,) = (t for t in model.subgraphs[0].tensors if t.type == schema.TensorType.INT8)
    halved = model.buffers[weights.buffer].data.view(np.int8) // 2
    model.buffers[weights.buffer].data = halved.view(np.uint8)
    assert integer_weights(quantize(pack(model), samples, "--fix")[1]) == [halved.tobytes()]


@pytest.mark.parametrize("zero_point", [0, 100, None])
def test_uint8_weights_are_read_as_their_kernel_reads_them(zero_point):
    """DEQUANTIZE takes them for unsigned. A hybrid layer, which has no zero point, takes them for signed."""
    net, samples = Layers(), noise(1, 16)
    stored = np.random.default_rng(0).integers(-127, 128, (8, 16), "int8").view("uint8")
    weights = net.constant(stored, quantization=(0.01, zero_point or 0))
    if zero_point is not None:
        weights = net.layer("DEQUANTIZE", weights, dtype="float32")
    table = options("FullyConnectedOptions")
    net.op("FULLY_CONNECTED", [net.real(1, 16), weights, -1], net.output(shape=[1, 8]), table)
    reals = 0.01 * (stored.view("int8") if zero_point is None else np.float32(stored) - zero_point)
    written = quantize(net, samples, "--fix")[1]
    assert sqnr_db(np.ravel([x @ reals.T for (x,) in samples]), run_deployed(written, samples)[0]) > 28


@pytest.mark.parametrize(("row_scale", "is_taken"), [(0.01, True), (0.02, False)])
def test_a_table_that_is_gathered_twice(row_scale, is_taken):
    """Rows that are dequantized at another scale than the table's are not the table's values."""
    net = Layers()
    table = net.constant(np.random.default_rng(0).integers(-127, 128, (50, 8), "int8"), quantization=(0.01, 0))
    rows = []
    for _ in range(2):
        gathered = net.tensor("int8", (row_scale, 0), [7, 8])
        net.op("GATHER", [table, net.input([7], "int32")], gathered, options("GatherOptions"))
        rows.append(net.layer("DEQUANTIZE", gathered, dtype="float32"))
    net.ending(net.arithmetic("ADD", *rows))
    samples = [[first, first[::-1].copy()] for (first,) in ids(7)]
    report, written = quantize(net, samples, "--fix")
    assert severities(report, "already-quantized") == ([] if is_taken else ["error"])
    assert not is_taken or sqnr_db(run_deployed(net.build(), samples)[0], run_deployed(written, samples)[0]) > 28


def test_tuning_passes_over_padding():
    """Masked steps are far larger than the real ones, and a layer that is fitted to them too gains nothing."""
    net = Layers()
    x, mask = net.real(1, 32, 64), net.real(1, 32, 1)
    net.ending(net.arithmetic("MUL", net.dense(x, 64), mask))
    rng, samples = np.random.default_rng(0), []
    mixing = rng.normal(size=(4, 64))
    for length in rng.integers(8, 16, 24):
        used = np.float32(np.arange(32) < length).reshape(1, 32, 1)
        steps = np.where(used, rng.normal(size=(1, 32, 4)) @ mixing, 100 * rng.normal(size=(1, 32, 64)))
        samples.append([np.float32(steps), used])
    plain = quantize(net, samples, *DYNAMIC, *INT4)[0]["outputs"][0]["sqnr_db"]
    assert_true(net, samples, *DYNAMIC, *INT4, "--fix", least_db=plain + 2.5)


def test_tuning_evens_out_the_columns_of_a_table():
    net = embedding("GATHER")
    table = net.model.buffers[net.graph.tensors[0].buffer]
    table.data = (table.data.view(np.float32).reshape(50, 64) * np.float32([8] + [1] * 63)).ravel().view(np.uint8)
    flags = (*DYNAMIC, "--weights", "GATHER=int4")
    plain = quantize(net, ids(1, 7), *flags, "--force")[0]["outputs"][0]["sqnr_db"]
    report, _ = assert_true(net, ids(1, 7), *flags, "--fix", least_db=plain + 1)
    assert any("embedding table" in fix["message"] for fix in report["fixes"])


@pytest.mark.parametrize("bits", ["int8", "int4", "int4-blocks"])
def test_compare(bits, tmp_path):
    net, samples = convolutional(), noise(1, 6, 6, 8)
    report, written = quantize(net, samples, *DYNAMIC, *RECENT, "--weights", f"*={bits}", "--force")
    (tmp_path / "float.tflite").write_bytes(net.build())
    (tmp_path / "other.tflite").write_bytes(written)
    np.save(tmp_path / "data.npy", np.stack([x for (x,) in samples]))
    run = tqlint("compare", "float.tflite", "other.tflite", "--data", "data.npy", cwd=tmp_path)
    assert run.report["outputs"][0]["sqnr_db"] == report["outputs"][0]["sqnr_db"]
    assert not any("no matching layer" in remark for remark in run.report.get("remarks", []))
    assert severities(run.report, "weight-format") == (["warning"] if "blocks" in bits else [])


@pytest.mark.parametrize("bits", ["int4", "int4-blocks"])
def test_blame_finds_the_4_bit_layer(bits):
    net = Layers()
    x = net.conv(net.conv(net.real(1, 6, 6, 8), channels=32), 1, channels=32)
    name = net.graph.tensors[x].name
    flags = (*DYNAMIC, *RECENT, "--weights", f"{name}={bits}", "--min-sqnr", "30")
    report, _ = quantize(net.ending(net.dense(x, 16)), noise(1, 6, 6, 8), *flags)
    (finding,) = (finding for finding in report["findings"] if finding["rule"] == "accuracy-loss")
    assert "only 4 bits" in finding["message"] and name.split("/")[1] in finding["message"]


def test_a_4_bit_layer_that_litert_gets_wrong_is_not_run():
    samples = noise(1, 6, 6, 8)
    net = Layers()
    _, written = quantize(net.ending(net.conv(net.real(1, 6, 6, 8), depthwise=True)), samples, "--activations", "int16")
    graph = Layers()
    graph.model = parse(written)
    subgraph = graph.model.subgraphs[0]
    subgraph.tensors[subgraph.operators[0].inputs[1]].type = schema.TensorType.INT4
    with pytest.raises(RefusedError, match="no working kernel"):
        run_ours(graph, encoded(written, samples[0]))


def test_the_table_of_layers_shows_their_weights(tmp_path):
    model, data = tmp_path / "m.tflite", tmp_path / "x.npy"
    model.write_bytes(mlp().build())
    np.save(data, np.concatenate([x for (x,) in noise(1, 20, 64)]))
    assert "float32, int4 weights" in execute(model, "--data", data, *DYNAMIC, *INT4).stdout
