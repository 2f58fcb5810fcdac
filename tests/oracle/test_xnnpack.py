"""What `xnnpack-fallback` says, against what the real XNNPACK delegate takes."""

import re

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from command import tqlint
from graphs import Graph, options
from paths import FIXTURES

SHAPE = (1, 32, 32, 4)  # Large enough for the rule to think it worth a note.
STEP = 1 / 64
FIXED_OUTPUTS = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0)}


def left_by_xnnpack(content):
    """The operators of the first subgraph that no delegate node replaced."""
    interpreter = Interpreter(model_content=content, num_threads=1)
    interpreter.allocate_tensors()
    nodes = interpreter._get_ops_details()
    own = [node for node in nodes if node["op_name"] != "DELEGATE"]
    producers = {tensor: node for node in own for tensor in node["outputs"]}
    taken = set()
    for delegate in nodes[len(own) :]:
        pending = list(delegate["outputs"])
        while pending:
            node = producers.get(tensor := pending.pop())
            if node and tensor not in delegate["inputs"] and node["index"] not in taken:
                taken.add(node["index"])
                pending += list(node["inputs"])
    return [node["op_name"] for node in own if node["index"] not in taken]


def count_in(run):
    found = run.findings("xnnpack-fallback")
    return int(re.search(r"leaves (\d+) of", found[0]["message"])[1]) if found else 0


def assert_agrees(graph, tmp_path):
    """Returns how many operators are handed back."""
    (tmp_path / "model.tflite").write_bytes(graph.build())
    run = tqlint(tmp_path / "model.tflite")
    left = left_by_xnnpack(graph.build())
    assert count_in(run) == len(left), (left, run.findings())
    return len(left)


def encoding(dtype, scale=STEP, zero_point=0):
    return {"float32": None, "int8": (scale, zero_point), "uint8": (scale, zero_point + 128), "int16": (scale, 0)}[
        dtype
    ]


class Layer(Graph):
    """One operator in a quantized file: float operands come from a DEQUANTIZE, which XNNPACK takes."""

    def __init__(self, dtype):
        super().__init__()
        self.dtype = dtype

    def x(self, shape=SHAPE, scale=STEP, zero_point=0):
        if self.dtype != "float32":
            return self.input(shape, self.dtype, encoding(self.dtype, scale, zero_point))
        return self.op("DEQUANTIZE", [self.input(shape, "int8", (scale, 0))], self.tensor(shape=shape), version=2)

    def y(self, shape=SHAPE, scale=STEP, zero_point=0):
        return self.output(self.dtype, encoding(self.dtype, scale, zero_point), shape)

    def ints(self, values, dtype="int32"):
        return self.constant(values, dtype)

    def weights(self, shape):
        dtype = "int8" if self.dtype == "int16" else self.dtype
        return self.constant(np.ones(shape), dtype, encoding(dtype))

    def bias(self):
        dtype = {"float32": "float32", "int16": "int64"}.get(self.dtype, "int32")
        return self.constant(np.zeros(4), dtype, None if dtype == "float32" else (STEP * STEP, 0))


def unary(name, table=None):
    return lambda g: g.op(name, [g.x()], g.y(SHAPE, *FIXED_OUTPUTS.get(name, ())), table)


def binary(name):
    return lambda g: g.op(name, [g.x(), g.x()], g.y())


def reduction(name):
    return lambda g: g.op(name, [g.x(), g.ints([1, 2])], g.y((1, 4)), options("ReducerOptions"))


def pool(name, window):
    table = options("Pool2DOptions", stride_w=2, stride_h=2, filter_width=window, filter_height=window)
    return lambda g: g.op(name, [g.x()], g.y((1, 16, 16, 4)), table)


def join(count):
    table = options("ConcatenationOptions", axis=3)
    return lambda g: g.op("CONCATENATION", [g.x() for _ in range(count)], g.y((1, 32, 32, 4 * count)), table)


def split(count):
    table = options("SplitOptions", num_splits=count)
    return lambda g: g.op("SPLIT", [g.ints(1), g.x()], [g.y((1, 32 // count, 32, 4)) for _ in range(count)], table)


def strided(shape, stride=1, **masks):
    def build(g):
        bounds = [g.ints([0] * 4), g.ints(SHAPE), g.ints([1, stride, 1, 1])]
        g.op("STRIDED_SLICE", [g.x(), *bounds], g.y(shape), options("StridedSliceOptions", **masks))

    return build


def padded(dtype):
    return lambda g: g.op("PAD", [g.x(), g.ints([[0, 0], [1, 1], [0, 0], [0, 0]], dtype)], g.y((1, 34, 32, 4)))


CONV = options("Conv2DOptions", stride_w=1, stride_h=1)
DEPTHWISE = options("DepthwiseConv2DOptions", stride_w=1, stride_h=1, depth_multiplier=1)
TRANSPOSED = options("TransposeConvOptions", stride_w=1, stride_h=1)
DENSE = options("FullyConnectedOptions")
MATMUL = options("BatchMatMulOptions")
BLOCKS = {"block_size": 2}

IN_8_BITS = {
    **{name: unary(name) for name in ["ABS", "ELU", "EXP", "HARD_SWISH", "LOG", "LOGISTIC", "RELU", "RELU6"]},
    **{name: unary(name) for name in ["RELU_N1_TO_1", "RELU_0_TO_1", "RSQRT", "SQRT", "TANH"]},
    **{name: binary(name) for name in ["ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"]},
    **{name: reduction(name) for name in ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]},
    "gelu": unary("GELU", options("GeluOptions")),
    "leaky": unary("LEAKY_RELU", options("LeakyReluOptions", alpha=0.1)),
    "leaky with no slope": unary("LEAKY_RELU", options("LeakyReluOptions", alpha=0)),
    "softmax": unary("SOFTMAX", options("SoftmaxOptions", beta=1)),
    "softmax with a beta": unary("SOFTMAX", options("SoftmaxOptions", beta=2)),
    "prelu": lambda g: g.op("PRELU", [g.x(), g.weights([4])], g.y()),
    "average pool": pool("AVERAGE_POOL_2D", 2),
    "max pool": pool("MAX_POOL_2D", 2),
    "max pool that skips": pool("MAX_POOL_2D", 1),
    "join of 5": join(5),
    "join of 6": join(6),
    "split in 4": split(4),
    "split in 8": split(8),
    "strided slice": strided(SHAPE),
    "strided slice by 2": strided((1, 16, 32, 4), stride=2),
    "strided slice that drops an axis": strided((32, 32, 4), shrink_axis_mask=1),
    "slice": lambda g: g.op("SLICE", [g.x(), g.ints([0] * 4), g.ints(SHAPE)], g.y()),
    "slice to the end": lambda g: g.op("SLICE", [g.x(), g.ints([0] * 4), g.ints([-1] * 4)], g.y()),
    "pad": padded("int32"),
    "pad by int64": padded("int64"),
    "reshape": lambda g: g.op("RESHAPE", [g.x(), g.ints([1, -1])], g.y((1, 4096))),
    "reshape flat": lambda g: g.op("RESHAPE", [g.x(), g.ints([-1])], g.y((4096,))),
    "expand": lambda g: g.op("EXPAND_DIMS", [g.x(), g.ints(0)], g.y((1, *SHAPE))),
    "transpose": lambda g: g.op("TRANSPOSE", [g.x(), g.ints([0, 2, 1, 3])], g.y()),
    "gather": lambda g: g.op("GATHER", [g.x(), g.ints([0])], g.y(), options("GatherOptions")),
    "bilinear": lambda g: g.op("RESIZE_BILINEAR", [g.x(), g.ints([32, 32])], g.y(), options("ResizeBilinearOptions")),
    "nearest": lambda g: g.op(
        "RESIZE_NEAREST_NEIGHBOR", [g.x(), g.ints([32, 32])], g.y(), options("ResizeNearestNeighborOptions")
    ),
    "to space": lambda g: g.op(
        "DEPTH_TO_SPACE", [g.x()], g.y((1, 64, 64, 1)), options("DepthToSpaceOptions", **BLOCKS)
    ),
    "to depth": lambda g: g.op(
        "SPACE_TO_DEPTH", [g.x()], g.y((1, 16, 16, 16)), options("SpaceToDepthOptions", **BLOCKS)
    ),
    "conv": lambda g: g.op("CONV_2D", [g.x(), g.weights((4, 1, 1, 4)), g.bias()], g.y(), CONV),
    "conv with computed weights": lambda g: g.op("CONV_2D", [g.x(), g.x((4, 1, 1, 4)), g.bias()], g.y(), CONV),
    "depthwise": lambda g: g.op("DEPTHWISE_CONV_2D", [g.x(), g.weights((1, 1, 1, 4)), g.bias()], g.y(), DEPTHWISE),
    "depthwise with no bias": lambda g: g.op("DEPTHWISE_CONV_2D", [g.x(), g.weights((1, 1, 1, 4))], g.y(), DEPTHWISE),
    "transposed conv": lambda g: g.op(
        "TRANSPOSE_CONV", [g.ints(SHAPE), g.weights((4, 1, 1, 4)), g.x()], g.y(), TRANSPOSED
    ),
    "dense": lambda g: g.op("FULLY_CONNECTED", [g.x(), g.weights((4, 4)), g.bias()], g.y((1024, 4)), DENSE),
    "dense with computed weights": lambda g: g.op("FULLY_CONNECTED", [g.x(), g.x((4, 4)), -1], g.y((1024, 4)), DENSE),
    "matmul": lambda g: g.op("BATCH_MATMUL", [g.x(), g.x((4, 4))], g.y(), MATMUL),
    "matmul with a zero point": lambda g: g.op("BATCH_MATMUL", [g.x(), g.x((4, 4), zero_point=3)], g.y(), MATMUL),
}
IN_FLOAT = {name: unary(name) for name in ["CEIL", "COS", "FLOOR", "NEG", "ROUND", "SIN", "SQUARE"]}
LAYERS = IN_8_BITS | IN_FLOAT


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, "float32") for name in LAYERS]
    + [(name, "int8") for name in IN_8_BITS]
    + [(name, dtype) for name in ["ADD", "conv", "dense", "max pool"] for dtype in ["uint8", "int16"]],
)
def test_one_operator(name, dtype, tmp_path):
    LAYERS[name](graph := Layer(dtype))
    assert_agrees(graph, tmp_path)


LEAKY = options("LeakyReluOptions", alpha=0.25)


@pytest.mark.parametrize(
    ("name", "table", "inputs", "taken", "declined"),
    [
        ("ADD", None, 2, 2**-10, 0.99 * 2**-10),
        ("ADD", None, 2, 255, 256),
        ("SUB", None, 2, 2**-10, 0.99 * 2**-10),
        ("MUL", None, 2, 2**-16, 0.99 * 2**-16),
        ("MUL", None, 2, 255, 256),
        ("QUANTIZE", None, 1, 2**-8, 0.99 * 2**-8),
        ("QUANTIZE", None, 1, 128, 129),
        ("LEAKY_RELU", LEAKY, 1, 2**-6, 0.99 * 2**-6),
        ("LEAKY_RELU", LEAKY, 1, 128, 129),
    ],
)
def test_each_side_of_a_limit_on_scales(name, table, inputs, taken, declined, tmp_path):
    for ratio, count in [(taken, 0), (declined, 1)]:
        graph = Layer("int8")
        graph.op(name, [graph.x((1, 8), scale) for scale in [ratio, 1][:inputs]], graph.y((1, 8), 1), table)
        assert assert_agrees(graph, tmp_path) == count


def test_a_change_of_integer_type(tmp_path):
    graph = Layer("uint8")
    graph.op("QUANTIZE", [graph.x()], graph.output("int8", (STEP, 0), SHAPE))
    assert assert_agrees(graph, tmp_path) == 1


@pytest.mark.parametrize(("name", "flags"), [("masked_attention", []), ("cnn", ["--activations", "int16"])])
def test_a_model_that_tqlint_wrote(name, flags, tmp_path):
    fashion, written = FIXTURES / "fashion", tmp_path / "int8.tflite"
    data = ["--data", fashion / "calib.npz", "--std", 255, "--samples", 10]
    run = tqlint(fashion / f"{name}.tflite", *data, *flags, "--force", "-o", written)
    assert count_in(run) == len(left_by_xnnpack(written.read_bytes())) > 0
