import struct

import numpy as np
import pytest
from graphs import Graph, options, parse, schema
from harness import litert
from paths import FIXTURES
from repairing import assert_repairs, assert_same_function, assert_untouched, repair, samples_for

LOWERING = {"SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND", "FLOOR_MOD"}
VALID = schema.Padding.VALID


def tcn(name):
    return (FIXTURES / f"tcn/{name}.tflite").read_bytes()


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("block_rate2_tf24", "block_rate2_tf219"),
        ("tcn_conv2d_tf219", "tcn_conv2d_tf219"),
        *((f"tcn_{name}", "tcn_static_tf219") for name in ["static_tf24", "dynbatch_tf24", "dynbatch_tf219"]),
        *((f"tcn_{name}", "tcn_static_tf219") for name in ["dyntime_tf24", "dyntime_tf219", "keras3_tf219"]),
    ],
)
def test_a_lowered_convolution_is_folded(name, twin):
    repaired = assert_repairs(tcn(name), twin=tcn(twin))
    assert not LOWERING & repaired.operators.keys()


def test_bias_and_activation_are_fused_again():
    assert repair(tcn("tcn_dynbatch_tf24")).operators["ADD"] == 3  # Only the residual ones.


@pytest.mark.parametrize("shape", [(1, 5, 4), (3, 22, 4)])
def test_open_sizes_stay_open(shape):
    repaired = repair(tcn("tcn_dyntime_tf24")).content
    assert_same_function(tcn("tcn_dyntime_tf219"), repaired, samples_for(repaired, 1, shape)[0])


def test_pinning_leaves_no_shape_arithmetic_and_no_open_size():
    repaired = assert_repairs(tcn("tcn_conv2d_tf24"), shape=(2, 16, 4), quantizes=False)
    assert not {"SHAPE", "STRIDED_SLICE", "PACK"} & repaired.operators.keys()
    assert all(tensor.shapeSignature is None for tensor in parse(repaired.content).subgraphs[0].tensors)


def lowered(kind, before, after, stride=1):
    """A 3x3 convolution with dilation 2 by 3 and this padding, then a batch normalization and RELU6."""
    rng, graph, block = np.random.default_rng(0), Graph(), np.array([2, 3])
    size = np.array([7, 10]) + before + after
    extra = -size % block
    inner = (size + extra) // block
    convolved = (inner - 3) // stride + 1
    shape = (1, *(convolved * block - extra), 4)

    def ints(values):
        return graph.constant(values, "int32")

    def floats(*shape):
        return graph.constant(rng.normal(0, 0.5, shape), "float32")

    spread = [graph.input((1, 7, 10, 4)), ints(block), ints(np.stack([before, after + extra], 1))]
    x = graph.op("SPACE_TO_BATCH_ND", spread, graph.tensor(shape=(6, *inner, 4)))
    table = options("Conv2DOptions") if kind == "CONV_2D" else options("DepthwiseConv2DOptions", depth_multiplier=1)
    table.padding, table.strideH, table.strideW = VALID, stride, stride
    weights = floats(4 if kind == "CONV_2D" else 1, 3, 3, 4)
    x = graph.op(kind, [x, weights, floats(4)], graph.tensor(shape=(6, *convolved, 4)), table)
    x = graph.op(
        "BATCH_TO_SPACE_ND", [x, ints(block), ints(np.stack([0 * extra, extra], 1))], graph.tensor(shape=shape)
    )
    x = graph.op("MUL", [floats(4), x], graph.tensor(shape=shape))
    x = graph.op("ADD", [x, floats(1, 1, 1, 4)], graph.tensor(shape=shape))
    graph.op("RELU6", [x], graph.output(shape=shape))
    return graph


@pytest.mark.parametrize("kind", ["CONV_2D", "DEPTHWISE_CONV_2D"])
@pytest.mark.parametrize(("before", "after", "pads"), [((0, 0), (0, 0), 0), ((2, 3), (2, 3), 0), ((4, 1), (0, 2), 1)])
def test_padding_normalization_and_activation_are_taken_in(kind, before, after, pads):
    repaired = assert_repairs(lowered(kind, np.array(before), np.array(after)))
    assert +repaired.operators == {kind: 1} | ({"PAD": 1} if pads else {})
    if kind == "DEPTHWISE_CONV_2D":  # Version 1 ignores the dilation.
        assert parse(repaired.content).operatorCodes[-1].version == 2


def test_an_open_length_is_stored_as_one_that_the_convolution_fits():
    graph = lowered("CONV_2D", np.array([0, 0]), np.array([0, 0]))
    data = graph.graph.tensors[graph.graph.inputs[0]]
    data.shape, data.shapeSignature = [1, 1, 10, 4], [1, -1, 10, 4]
    graph.graph.tensors[graph.graph.outputs[0]].shapeSignature = [1, -1, 4, 4]
    repaired = repair(graph).content
    litert(repaired).allocate_tensors()
    written = parse(repaired).subgraphs[0]
    assert list(written.tensors[written.inputs[0]].shapeSignature) == [1, -1, 10, 4]


def test_a_strided_convolution_between_the_two_is_no_dilation():
    (refusal,) = assert_untouched(lowered("CONV_2D", np.array([2, 3]), np.array([2, 3]), stride=2)).refusals
    assert "not one plain dilated convolution" in refusal


@pytest.mark.parametrize("padding", [1, 2], ids=["same", "valid"])
@pytest.mark.parametrize(("size", "stride"), [(2, 2), (3, 2), (4, 2), (3, 1), (2, 3)])
def test_mediapipes_transposed_convolution_becomes_the_builtin(padding, size, stride):
    rng, graph = np.random.default_rng(0), Graph()
    trimmed = [max(size - (n - 1) % stride - 1, 0) if padding == 1 else 0 for n in (5, 6)]
    shape = (1, *(stride * (n - 1) + size - cut for n, cut in zip((5, 6), trimmed, strict=True)), 2)
    constants = [graph.constant(rng.standard_normal(s), "float32") for s in [(2, size, size, 3), 2]]
    inputs, stored = [graph.input((1, 5, 6, 3)), *constants], struct.pack("<3i", padding, stride, stride)
    graph.op("Convolution2DTransposeBias", inputs, graph.output(shape=shape), custom_options=stored)
    repaired = assert_repairs(graph)
    assert repaired.operators == {"TRANSPOSE_CONV": 1}
    assert parse(repaired.content).operatorCodes[0].version == 3  # The first with a bias.
