"""TRANSPOSE_CONV, CONV_3D_TRANSPOSE and MediaPipe's Convolution2DTransposeBias against LiteRT."""

import struct

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from graphs import options, schema
from harness import RefusedError, assert_agrees, assert_quantizes, invoke, run_ours
from weighted import SCHEMES, Layer, activation, pick

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
FLOAT = SCHEMES["float"]


def random_window(rng, axes, dilations=(1,)):
    """The options, and the sizes of the input, the filter and the output."""
    fields = {"padding": pick(rng, SAME, VALID), "fused_activation_function": activation(rng)}
    sizes = []
    for axis in axes:
        taps, stride, dilation = pick(rng, 1, 2, 3, 4), pick(rng, 1, 2, 2, 3), pick(rng, *dilations)
        fields[f"stride_{axis}"] = stride
        if dilation != 1:
            fields[f"dilation_{axis}_factor"] = dilation
        extent = (taps - 1) * dilation + 1 if fields["padding"] == VALID else 1
        output = extent + int(rng.integers(10))
        sizes.append(((output - extent) // stride + 1, taps, output))
    return fields, *zip(*sizes, strict=True)


def transposed(rng, scheme, input_shape, filter_shape, output_shape, *, constant=True, bias=True, **fields):
    """Nothing is constant unless `constant`, not even the output's shape."""
    volume = len(input_shape) == 5
    layer = Layer(rng, scheme, input_shape, filter_shape, 3 if volume else 0, constant=constant, bias=bias)
    shape = layer.operand(np.int32(output_shape), None, constant)
    inputs = [shape, layer.weights, layer.data, layer.bias][: 4 if bias else 3]
    if volume:
        layer.graph.op("CONV_3D_TRANSPOSE", inputs, layer.output, options("Conv3DOptions", **fields))
    else:
        table = options("TransposeConvOptions", quantized_bias_type=scheme.bias_type, **fields)
        layer.graph.op("TRANSPOSE_CONV", inputs, layer.output, table)
    return layer


@pytest.mark.parametrize("name", SCHEMES)
def test_agrees(name):
    for seed in range(16):
        rng = np.random.default_rng(seed)
        fields, sizes, taps, outputs = random_window(rng, "hw")
        batch, depth, channels = pick(rng, 1, 2), pick(rng, 1, 3, 18), pick(rng, 1, 6, 35)
        shapes = [batch, *sizes, depth], [channels, *taps, depth], [batch, *outputs, channels]
        layer = transposed(rng, SCHEMES[name], *shapes, constant=seed % 5 != 0, bias=seed % 4 != 0, **fields)
        assert_agrees(layer.graph, layer.values)


def test_3d():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        fields, sizes, taps, outputs = random_window(rng, "dhw", dilations=(1, 1, 2, 3))
        batch, depth, channels = pick(rng, 1, 2), pick(rng, 1, 5), pick(rng, 1, 6, 18)
        shapes = [batch, *sizes, depth], [*taps, channels, depth], [batch, *outputs, channels]
        layer = transposed(rng, FLOAT, *shapes, constant=seed % 5 != 0, bias=seed % 4 != 0, **fields)
        assert_agrees(layer.graph, layer.values)


def mediapipe(input_shape, filter_shape, stored_options):
    layer = Layer(np.random.default_rng(0), FLOAT, input_shape, filter_shape, 0)
    inputs = [layer.data, layer.weights, layer.bias]
    layer.graph.op("Convolution2DTransposeBias", inputs, layer.output, custom_options=stored_options)
    return layer


@pytest.mark.parametrize(
    ("padding", "size", "stride", "output"),
    [(1, 2, 2, (12, 8)), (1, 3, 1, (6, 4)), (2, 3, 2, (13, 9)), (2, 2, 2, (12, 8))],
)
def test_mediapipe_agrees_with_xnnpack(padding, size, stride, output):
    """LiteRT has no kernel for it, but its default delegate has."""
    layer = mediapipe([1, 6, 4, 5], [3, size, size, 5], struct.pack("<3i", padding, stride, stride))
    layer.graph.graph.tensors[layer.output].shape = [1, *output, 3]
    interpreter = Interpreter(model_content=layer.graph.build())
    invoke(interpreter, layer.values)
    ours = run_ours(layer.graph, layer.values)[layer.output]
    np.testing.assert_allclose(ours, interpreter.get_tensor(layer.output), atol=1e-4)


@pytest.mark.parametrize(("stored", "message"), [(b"\1", "must have 12"), (struct.pack("<3i", 1, 0, 2), "stride is 0")])
def test_malformed_mediapipe(stored, message):
    layer = mediapipe([1, 6, 4, 5], [3, 2, 2, 5], stored)
    with pytest.raises(RefusedError, match=f"invalid: .*{message}"):
        run_ours(layer.graph, layer.values)


@pytest.mark.parametrize(
    ("output_shape", "message"),
    [
        ([1, 8, 8], "must have 4 dimensions"),
        ([1, -8, 8, 2], "negative"),
        ([2, 8, 8, 2], "batch of 1"),
        ([1, 8, 8, 3], "makes 2 channels"),
        ([1, 8, 12, 2], "needs an input 6 wide"),
    ],
)
def test_malformed(output_shape, message):
    layer = transposed(
        np.random.default_rng(0), FLOAT, [1, 4, 4, 3], [2, 3, 3, 3], output_shape, stride_h=2, stride_w=2
    )
    with pytest.raises(RefusedError, match=f"invalid: .*{message}"):
        run_ours(layer.graph, layer.values)
    with pytest.raises((RuntimeError, ValueError)):
        assert_agrees(layer.graph, layer.values)


@pytest.mark.parametrize("flags", [(), ("--activations", "int16")])
@pytest.mark.parametrize("bias", [False, True])
def test_quantizes(bias, flags):
    rng = np.random.default_rng(0)
    layer = transposed(rng, FLOAT, [1, 4, 4, 6], [5, 3, 3, 6], [1, 8, 8, 5], bias=bias, stride_h=2, stride_w=2)
    assert_quantizes(layer.graph, layer.samples(rng), *flags)
