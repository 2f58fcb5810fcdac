"""The files that tqlint writes, held to the int8 specification and run in LiteRT."""

import io
import zipfile

import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType
from command import tqlint
from graphs import DTYPES, Graph, options, parse, schema
from harness import assert_agrees, assert_quantizes, encoded, invoke, litert, quantize
from paths import FIXTURES

NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if isinstance(code, int)}
CNN = (FIXTURES / "fashion/cnn.tflite").read_bytes()
IMAGES = [[x[None] / np.float32(255)] for x in np.load(FIXTURES / "fashion/calib.npz")["x"]]


def noise(*shapes, count=64):
    rng = np.random.default_rng(0)
    return [[rng.standard_normal(shape).astype(np.float32) for shape in shapes] for _ in range(count)]


def weights(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def dense(graph, x, matrix, bias=-1, output=None):
    output = graph.tensor() if output is None else output
    return graph.op("FULLY_CONNECTED", [x, matrix, bias], output, options("FullyConnectedOptions"))


class Written:
    def __init__(self, content):
        self.model = parse(content)
        self.graph = self.model.subgraphs[0]

    def code(self, op):
        return self.model.operatorCodes[op.opcodeIndex]

    def names(self):
        return [NAMES[self.code(op).builtinCode] for op in self.graph.operators]

    def ops(self, name):
        return [op for op, found in zip(self.graph.operators, self.names(), strict=True) if found == name]

    def scales(self, index):
        return self.graph.tensors[index].quantization.scale

    def values(self, index):
        tensor = self.graph.tensors[index]
        return np.frombuffer(bytes(self.model.buffers[tensor.buffer].data), DTYPES[tensor.type]).reshape(tensor.shape)


def test_weights_biases_and_versions_follow_the_specification():
    written = Written(assert_quantizes(CNN, IMAGES, min_sqnr_db=30)[1])
    for op in written.ops("CONV_2D") + written.ops("FULLY_CONNECTED"):
        data, matrix, bias = op.inputs
        stored = written.values(matrix)
        assert stored.dtype == np.int8 and written.values(bias).dtype == np.int32
        assert (np.abs(stored.astype(int)).reshape(len(stored), -1).max(axis=1) == 127).all()
        assert not written.graph.tensors[matrix].quantization.zeroPoint.any()
        np.testing.assert_allclose(written.scales(bias), written.scales(data) * written.scales(matrix), rtol=1e-6)
    softmax = written.graph.tensors[written.graph.outputs[0]].quantization
    assert (softmax.scale[0], softmax.zeroPoint[0]) == (1 / 256, -128)
    versions = {NAMES[code.builtinCode]: code.version for code in written.model.operatorCodes}
    assert versions == {"CONV_2D": 3, "RESHAPE": 1, "FULLY_CONNECTED": 4, "SOFTMAX": 2}
    (entry,) = [m for m in written.model.metadata if m.name == b"min_runtime_version"]
    assert bytes(written.model.buffers[entry.buffer].data) == b"1.14.0".ljust(16, b"\0")


@pytest.mark.parametrize("activations", ["int8", "int16"])
@pytest.mark.parametrize("kind", ["int8", "uint8", "int16", "float32"])
def test_an_interface_type_keeps_names_and_signature(kind, activations):
    report, quantized = quantize(CNN, IMAGES, "--input-type", kind, "--output-type", kind, "--activations", activations)
    before, after = litert(CNN), litert(quantized)
    for details in ("get_input_details", "get_output_details"):
        (old,), (new,) = getattr(before, details)(), getattr(after, details)()
        assert (new["name"], new["dtype"]) == (old["name"], np.dtype(kind))
    inputs = encoded(quantized, IMAGES[0])
    ours = assert_agrees(quantized, inputs)
    by_signature = after.get_signature_runner()(image=inputs[0])["scores"]
    np.testing.assert_allclose(by_signature, ours[parse(quantized).subgraphs[0].outputs[0]], rtol=1e-6)
    assert report["outputs"][0]["sqnr_db"] > 30


@pytest.mark.parametrize(("which", "counts"), [("none", (12, 10)), ("dense", (12, 1)), ("all", (1, 1))])
def test_per_tensor_weights(which, counts):
    written = Written(assert_quantizes(CNN, IMAGES, "--per-tensor", which)[1])
    layers = (written.ops(name)[0] for name in ("CONV_2D", "FULLY_CONNECTED"))
    assert tuple(len(written.scales(op.inputs[1])) for op in layers) == counts


def test_shared_weights_stay_shared_and_a_shared_bias_is_split():
    graph = Graph()
    matrix, bias = graph.constant(weights(8, 8)), graph.constant(weights(8))
    dense(graph, dense(graph, graph.input([1, 8]), matrix, bias), matrix, bias, graph.output())
    written = Written(assert_quantizes(graph, noise((1, 8)), "--per-tensor", "dense")[1])
    first, second = written.graph.operators
    assert first.inputs[1] == second.inputs[1]
    assert written.scales(first.inputs[2]) != written.scales(second.inputs[2])


def test_a_buffer_that_is_weights_here_and_an_addend_there_gets_both_encodings():
    graph = Graph()
    matrix = graph.constant(weights(8, 8) + 1)
    twin = graph.tensor(shape=[8, 8])
    graph.graph.tensors[twin].buffer = graph.graph.tensors[matrix].buffer
    graph.op("ADD", [dense(graph, graph.input([8, 8]), matrix), twin], graph.output(), options("AddOptions"))
    assert_quantizes(graph, noise((8, 8)), min_sqnr_db=30)


@pytest.mark.parametrize("gain", [0, 1e-12, 1e-7])
@pytest.mark.parametrize("offset", [5, 1e-4])
def test_a_dead_channel_keeps_its_bias(gain, offset):
    graph = Graph()
    kernel = weights(4, 1, 1, 3) * np.float32([1, gain, 1, 1])[:, None, None, None]
    operands = [graph.input([1, 4, 4, 3]), graph.constant(kernel), graph.constant([0, offset, 0, 0], "float32")]
    graph.op("CONV_2D", operands, graph.output(), options("Conv2DOptions", stride_w=1, stride_h=1))
    samples = noise((1, 4, 4, 3))
    _, quantized = assert_quantizes(graph, samples, "--force")  # A faint channel counts as damage.
    assert abs(int(Written(quantized).values(Written(quantized).graph.operators[0].inputs[2])[1])) <= 2**30 + 128

    interpreter = litert(quantized, OpResolverType.BUILTIN)
    invoke(interpreter, encoded(quantized, samples[0]))
    (output,) = interpreter.get_output_details()
    scale, zero_point = output["quantization"]
    channel = (interpreter.get_tensor(output["index"])[..., 1].astype(int) - zero_point) * scale
    np.testing.assert_allclose(channel, offset, atol=scale)


def test_a_tensor_that_is_always_zero_gets_a_scale_that_no_kernel_refuses():
    graph = Graph()
    x, dead = graph.input([1, 8]), graph.tensor()
    graph.op("ADD", [x, graph.constant([-100], "float32")], dead, options("AddOptions", fused_activation_function=1))
    graph.op("ADD", [dead, x], graph.output(), options("AddOptions"))
    _, quantized = assert_quantizes(graph, noise((1, 8)))
    invoke(litert(quantized, OpResolverType.BUILTIN), encoded(quantized, noise((1, 8))[0]))


def joined(first_op, is_output):
    graph = Graph()
    x = graph.input([1, 8])
    part = graph.op(first_op, [x], graph.output() if is_output else graph.tensor())
    wide = graph.op("MUL", [x, graph.constant([2], "float32")], graph.tensor(), options("MulOptions"))
    graph.op("CONCATENATION", [part, wide], graph.output(), options("ConcatenationOptions", axis=1))
    return Written(assert_quantizes(graph, noise((1, 8)), "--min-sqnr", "20")[1])


def test_a_join_takes_over_the_scale_of_a_tensor_that_only_it_reads():
    assert joined("ABS", is_output=False).names() == ["ABS", "MUL", "CONCATENATION"]


@pytest.mark.parametrize(("first_op", "is_output"), [("ABS", True), ("TANH", False)])
def test_a_join_requantizes_a_tensor_that_is_shared_or_fixed(first_op, is_output):
    written = joined(first_op, is_output)
    assert written.names() == [first_op, "MUL", "QUANTIZE", "CONCATENATION"]
    (conversion,) = written.ops("QUANTIZE")
    assert written.scales(conversion.inputs[0]) < written.scales(conversion.outputs[0]) / 2


def test_a_conversion_between_equal_scales_is_left_out():
    graph = Graph()
    x = graph.input([1, 8])
    half = graph.op("MUL", [x, graph.constant([0.5], "float32")], graph.tensor(), options("MulOptions"))
    graph.op("CONCATENATION", [x, half], graph.output(), options("ConcatenationOptions", axis=1))
    assert Written(assert_quantizes(graph, noise((1, 8)))[1]).names() == ["MUL", "CONCATENATION"]


def test_an_input_or_a_constant_can_be_an_output_too():
    graph = Graph()
    x = graph.input([1, 8])
    graph.op("TANH", [x], graph.output())
    graph.graph.outputs += [x, graph.constant(weights(8))]
    report, quantized = quantize(graph, noise((1, 8)), "--output-type", "uint8")
    interpreter = litert(quantized)
    invoke(interpreter, encoded(quantized, noise((1, 8))[0]))
    assert [detail["dtype"] for detail in interpreter.get_output_details()] == [np.uint8] * 3
    assert min(output["sqnr_db"] for output in report["outputs"]) > 30


@pytest.mark.parametrize("names", [("y", "next"), ("next", "y")])
@pytest.mark.parametrize("kind", ["float32", "uint8", "int8"])
def test_a_tensor_that_is_returned_twice_has_a_type_for_each_name(names, kind, tmp_path):
    """As a GRU returns its last step and its state."""
    graph = Graph()
    x, state = graph.input([1, 8], name="x"), graph.input([1, 8], name="state")
    total = graph.op("ADD", [x, state], graph.tensor(shape=[1, 8]), options("AddOptions"))
    result = graph.op("TANH", [total], graph.output(shape=[1, 8], name="result"))
    graph.graph.outputs.append(result)
    inputs = [options("TensorMap", name="x", tensor_index=x), options("TensorMap", name="state", tensor_index=state)]
    outputs = [options("TensorMap", name=name, tensor_index=result) for name in names]
    graph.model.signatureDefs = [options("SignatureDef", signature_key="step", inputs=inputs, outputs=outputs)]
    (tmp_path / "m.tflite").write_bytes(graph.build())
    np.save(tmp_path / "x.npy", np.stack([x for (x,) in noise((1, 8))]))
    flags = ["--data", "x=x.npy", "--state", "next=state", "--output-type", f"y={kind}"]
    assert tqlint("m.tflite", *flags, "-o", "q.tflite", cwd=tmp_path).status == 0

    runner = litert((tmp_path / "q.tflite").read_bytes()).get_signature_runner()
    fed, given = runner.get_input_details()["state"], runner.get_output_details()
    assert given["y"]["dtype"] == np.dtype(kind)
    assert (given["next"]["dtype"], given["next"]["quantization"]) == (np.int8, fed["quantization"])
    assert [detail["name"] for detail in given.values()] == ["result", "result"]


@pytest.mark.parametrize(("command", "stored"), [("check", "float32"), ("fix", "float16"), ("fix", "float32")])
def test_metadata_that_goes_by_indices_lasts_as_long_as_they_do(command, stored, tmp_path):
    graph = Graph()
    matrix = graph.constant(weights(4, 8), stored)
    if stored == "float16":
        matrix = graph.op("DEQUANTIZE", [matrix], graph.tensor(shape=[4, 8]))
    dense(graph, graph.input([1, 8]), matrix, output=graph.output(shape=[1, 4]))
    entries = {
        "model_control_dependencies": bytes([1, 1, 1, 0, 2]),
        "OfflineMemoryAllocation": np.int32([1, 0, 4, -1, -1, -1, -1]).tobytes(),
        "author": b"someone",
    }
    graph.model.metadata = []
    for name, data in entries.items():
        graph.model.metadata.append(options("Metadata", name=name, buffer=len(graph.model.buffers)))
        graph.model.buffers.append(options("Buffer", data=np.frombuffer(data, np.uint8)))
    (tmp_path / "m.tflite").write_bytes(graph.build())
    np.save(tmp_path / "x.npy", np.stack([x for (x,) in noise((1, 8))]))
    words = ["fix", "m.tflite"] if command == "fix" else ["m.tflite", "--data", "x.npy"]
    assert tqlint(*words, "-o", "out.tflite", cwd=tmp_path).status == 0

    written = Written((tmp_path / "out.tflite").read_bytes())
    assert written.names() == ["FULLY_CONNECTED"]
    kept = set(entries) if (command, stored) == ("fix", "float32") else {"author"}
    assert {entry.name.decode() for entry in written.model.metadata} & set(entries) == kept


def test_an_operator_with_no_integer_form_stays_float_alone():
    graph = Graph()
    sine = graph.op("SIN", [dense(graph, graph.input([1, 8]), graph.constant(weights(8, 8) / 4))], graph.tensor())
    dense(graph, sine, graph.constant(weights(4, 8)), output=graph.output())
    report, quantized = quantize(graph, noise((1, 8)))
    assert report["status"] == "failed" and quantized is None

    _, quantized = quantize(graph, noise((1, 8)), "--allow", "float")
    assert Written(quantized).names() == ["FULLY_CONNECTED", "DEQUANTIZE", "SIN", "QUANTIZE", "FULLY_CONNECTED"]
    assert_agrees(quantized, encoded(quantized, noise((1, 8))[0]))


def test_a_kernel_newer_than_the_runtime_is_not_used():
    graph = Graph()
    graph.op("EXP", [graph.input([1, 8])], graph.output())
    assert Written(quantize(graph, noise((1, 8)), "--runtime-version", "2.12")[1]).names() == ["EXP"]
    _, quantized = quantize(graph, noise((1, 8)), "--runtime-version", "2.11", "--allow", "float")
    assert Written(quantized).names() == ["DEQUANTIZE", "EXP", "QUANTIZE"]


def test_token_ids_in_a_float_input_are_not_quantized():
    graph = Graph()
    ids = graph.op("CAST", [graph.input([1, 6])], graph.tensor("int32"))
    graph.op("GATHER", [graph.constant(weights(5000, 4)), ids], graph.output(), options("GatherOptions"))
    samples = [[x] for x in np.random.default_rng(0).integers(5000, size=(64, 1, 6)).astype(np.float32)]
    report, quantized = quantize(graph, samples, "--input-type", "float32")
    assert Written(quantized).names() == ["CAST", "GATHER"] and report["outputs"][0]["sqnr_db"] > 35


@pytest.mark.parametrize(("flag", "dtype"), [("--keep-float", "float32"), ("--keep-int16", "int16")])
@pytest.mark.parametrize(
    ("pattern", "count"), [("conv2d_22", 1), ("cnn/conv2d_2[12]", 2), ("CONV_2D", 3), ("*BiasAdd", 1)]
)
def test_chosen_layers_are_kept_wide(flag, dtype, pattern, count):
    report, quantized = quantize(CNN, IMAGES, flag, pattern)
    layers = [layer for layer in report["layers"] if "QUANTIZE" not in layer["type"]]
    assert sum(layer["dtype"] == dtype for layer in layers) == count
    invoke(litert(quantized), encoded(quantized, IMAGES[0]))


def test_float16_weights_are_folded():
    graph = Graph()
    matrix = graph.op("DEQUANTIZE", [graph.constant(weights(4, 8), "float16")], graph.tensor(shape=[4, 8]), version=3)
    dense(graph, graph.input([1, 8]), matrix, output=graph.output())
    assert Written(assert_quantizes(graph, noise((1, 8)))[1]).names() == ["FULLY_CONNECTED"]


def test_an_appended_archive_survives():
    content = io.BytesIO(CNN)
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr("labels.txt", "shirt\nshoe\n")
    _, quantized = quantize(content.getvalue(), IMAGES)
    assert zipfile.ZipFile(io.BytesIO(quantized)).read("labels.txt") == b"shirt\nshoe\n"


@pytest.mark.parametrize(("name", "version"), [("ADD", 3), ("SUB", 5)])
def test_a_16x8_sum_does_not_ask_for_the_power_of_two_kernel(name, version):
    graph = Graph()
    table = options(f"{name.title()}Options", fused_activation_function=schema.ActivationFunctionType.RELU)
    graph.op(name, [graph.input([1, 2]), graph.input([1, 2])], graph.output(), table)
    # The inputs get the scale 2^-15 and the output 2^-14, which that kernel refuses.
    first = np.float32([[32767, -32767]]) / 32768
    samples = [[first, first if name == "ADD" else -first]]
    written = Written(assert_quantizes(graph, samples, "--activations", "int16", "--force")[1])
    (op,) = written.graph.operators
    assert not op.builtinOptions.potScaleInt16 and written.code(op).version == version
    assert op.builtinOptions.fusedActivationFunction == schema.ActivationFunctionType.RELU


def test_a_faint_16x8_tensor_has_a_scale_at_which_a_relu6_can_be_prepared():
    graph = Graph()
    x = graph.input([1, 8])
    table = options("AddOptions", fused_activation_function=schema.ActivationFunctionType.RELU6)
    graph.op("ADD", [x, x], graph.output(), table)
    assert_quantizes(graph, [[x * np.float32(2e-6)] for (x,) in noise((1, 8))], "--activations", "int16")


def test_a_mask_of_the_lowest_float_leaves_a_scale_that_add_can_shift():
    graph = Graph()
    mask = graph.constant([0, 0, np.finfo(np.float32).min], "float32")
    masked = graph.op("ADD", [graph.input([1, 3]), mask], graph.tensor(), options("AddOptions"))
    graph.op("SOFTMAX", [masked], graph.output(), options("SoftmaxOptions", beta=1.0))
    _, quantized = quantize(graph, noise((1, 3)), "--force")
    written = Written(quantized)
    assert float(written.scales(written.ops("ADD")[0].outputs[0])[0]) * 2**20 < float(np.finfo(np.float32).max)
    ours = assert_agrees(quantized, encoded(quantized, noise((1, 3))[0]))
    assert ours[written.graph.outputs[0]].tolist() == [[0, 0, -128]]


@pytest.mark.parametrize("activations", ["int8", "int16"])
def test_a_constant_matrix_of_a_batch_matmul_has_the_type_of_the_other(activations):
    graph = Graph()
    inputs = [graph.input([2, 3, 8]), graph.constant(weights(2, 8, 4))]
    graph.op("BATCH_MATMUL", inputs, graph.output(), options("BatchMatMulOptions"))
    written = Written(assert_quantizes(graph, noise((2, 3, 8)), "--activations", activations, min_sqnr_db=30)[1])
    right = written.graph.operators[0].inputs[1]
    assert written.values(right).dtype == activations and len(written.scales(right)) == 1


def test_weights_with_a_scale_for_each_block_count_as_quantized():
    graph = Graph()
    matrix = graph.constant(np.ones((4, 32), np.int8))
    blocks = schema.BlockwiseQuantizationT()
    blocks.scales, blocks.zeroPoints, blocks.blockSize = graph.constant(np.ones((4, 1), np.float16)), -1, 32
    parameters = graph.graph.tensors[matrix].quantization = schema.QuantizationParametersT()
    parameters.detailsType, parameters.details = schema.QuantizationDetails.BlockwiseQuantization, blocks
    dense(graph, graph.input([1, 32]), matrix, output=graph.output())
    report, quantized = quantize(graph, noise((1, 32)))
    assert quantized is None and report["status"] == "failed"
    assert {finding["rule"] for finding in report["findings"]} & {"already-quantized", "hybrid"}


@pytest.mark.parametrize("half", ["FLOAT16", "BFLOAT16"])
def test_half_precision_weights_behind_a_cast(half):
    rng, graph = np.random.default_rng(0), Graph()
    weights = rng.standard_normal((6, 8), np.float32)
    stored = graph.constant(np.float16(weights) if half == "FLOAT16" else np.uint16(weights.view(np.uint32) >> 16))
    graph.graph.tensors[stored].type = getattr(schema.TensorType, half)
    widened = graph.op("CAST", [stored], graph.tensor(shape=[6, 8]), version=7)
    operands = [graph.input([1, 8]), widened, -1]
    graph.op("FULLY_CONNECTED", operands, graph.output(shape=[1, 6]), options("FullyConnectedOptions"))
    _, quantized = assert_quantizes(graph, [[x] for x in rng.standard_normal((100, 1, 8), np.float32)])
    assert len(parse(quantized).subgraphs[0].operators) == 1
