"""Operators on both sides of each of Vela's limits. Each case says which NPUs take it, and builds it."""

import numpy as np
from graphs import options
from layers import SAME, VALID

ALL, U85, NONE = ("ethos-u55", "ethos-u65", "ethos-u85"), ("ethos-u85",), ()
AVERAGE, MAX = "AVERAGE_POOL_2D", "MAX_POOL_2D"
BILINEAR, NEAREST = "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"


def image(n, side=8, **details):
    return n.x(1, side, side, 4, **details)


def unary(code, dtype="int8", table=None):
    return lambda n: n.layer(code, image(n, dtype=dtype), table=table)


def binary(code, dtype="int8", result=None, table=None):
    return lambda n: n.layer(code, image(n, dtype=dtype), image(n, dtype=dtype), dtype=result, table=table)


def mask(n, code="LESS"):
    return binary(code, result="bool")(n)


def as_numbers(n, x):
    return n.layer("CAST", x, dtype="int8")


def loop(n):
    test, body = n.subgraph(), n.subgraph()
    test.op("LESS", [test.input([1], "int32"), test.constant([3], "int32")], test.output("bool", shape=[1]))
    terms = [body.input([1], "int32"), body.constant([1], "int32")]
    body.op("ADD", terms, body.output("int32", shape=[1]), options("AddOptions"))
    table = options("WhileOptions", cond_subgraph_index=test.index, body_subgraph_index=body.index)
    return n.layer("WHILE", n.x(1, dtype="int32"), table=table)


def wide_layer(n, value, dtype="int8"):
    x = n.x(1, 3, 3, 8000, dtype=dtype)
    result = n.conv(x, padding=VALID, channels=1)
    n.graph.operators[-1].inputs[1] = n.values([1, 3, 3, 8000], x, value)
    return result


def with_computed_weights(n, **details):
    result = n.conv(image(n), **details)
    inputs = n.graph.operators[-1].inputs
    inputs[1] = n.x(*n.shape(inputs[1]))
    return result


def lstm(n, *extras, without=(), stored_shape=(0,)):
    x = n.x(1, 2, 4)
    inputs = [x, *(n.values([4, 4], x) for _ in range(8)), -1, -1, -1, *(n.bias(4, x) for _ in range(4)), -1, -1]
    inputs += [n.tensor(dtype, (2.0**-11, 0), [1, 4], variable=True) for dtype in ("int8", "int16")] + [-1] * 4
    for position in extras:
        inputs[position] = n.values([4, 4], x) if position == 16 else n.constant([1] * 4, "int16", (0.1, 0))
    for position in without:
        inputs[position] = -1
    table = options("UnidirectionalSequenceLSTMOptions", fused_activation_function=4)
    intermediates = [n.tensor("int8", (0.01, 0), stored_shape) for _ in range(5)]
    return n.layer("UNIDIRECTIONAL_SEQUENCE_LSTM", *inputs, table=table, intermediates=intermediates)


def scatter(n, indices):
    table = options("ScatterNdOptions")
    return n.layer("SCATTER_ND", n.ints(indices), n.x(2, 4), n.ints([4, 4]), shape=[4, 4], dtype="int8", table=table)


def lowered_dilation(n, between=lambda n, x: x):
    block, none = n.ints([2, 2]), n.ints([[0, 0], [0, 0]])
    batches = n.layer("SPACE_TO_BATCH_ND", image(n), block, none, shape=[4, 4, 4, 4])
    return n.layer("BATCH_TO_SPACE_ND", between(n, n.conv(batches, padding=VALID)), block, none, shape=[1, 4, 4, 4])


def variable(n):
    handle = n.tensor(13, name=f"handle{len(n.graph.tensors)}")  # A resource
    n.op("VAR_HANDLE", [], handle, options("VarHandleOptions", shared_name="state"))
    n.op("ASSIGN_VARIABLE", [handle, n.x(1, 4)], [], options("AssignVariableOptions"))
    return n.layer("READ_VARIABLE", handle, shape=[1, 4], dtype="int8", table=options("ReadVariableOptions"))


OPERATORS = {
    **{
        code: (ALL, unary(code))
        for code in [
            "ABS",
            "ELU",
            "EXP",
            "HARD_SWISH",
            "LOG",
            "LOGISTIC",
            "NEG",
            "QUANTIZE",
            "RELU",
            "RELU6",
            "RELU_0_TO_1",
            "RELU_N1_TO_1",
            "RSQRT",
            "TANH",
        ]
    },
    **{code: (NONE, unary(code)) for code in ["SQRT", "SQUARE", "SIN", "LOG_SOFTMAX", "ZEROS_LIKE"]},
    **{code: (ALL, binary(code)) for code in ["MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"]},
    **{code: (ALL, binary(code, table=options(f"{code.title()}Options"))) for code in ["ADD", "SUB", "MUL"]},
    **{
        code: (U85, lambda n, code=code: as_numbers(n, mask(n, code)))
        for code in ["EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"]
    },
    **{
        code: (U85, lambda n, code=code: as_numbers(n, n.layer(code, mask(n), mask(n))))
        for code in ["LOGICAL_AND", "LOGICAL_OR"]
    },
    **{code: (ALL, lambda n, code=code: n.reduce(code, image(n), [3])) for code in ["SUM", "REDUCE_MAX", "REDUCE_MIN"]},
    "GELU": (ALL, unary("GELU", table=options("GeluOptions"))),
    "LEAKY_RELU": (ALL, unary("LEAKY_RELU", table=options("LeakyReluOptions", alpha=0.1))),
    "L2_NORMALIZATION": (NONE, unary("L2_NORMALIZATION", table=options("L2NormOptions"))),
    "DIV": (U85, binary("DIV", "int32", table=options("DivOptions"))),
    "DIV in int8": (U85, binary("DIV", table=options("DivOptions"))),
    "CAST": (U85, lambda n: n.layer("CAST", image(n), dtype="int32")),
    "SELECT_V2": (U85, lambda n: n.layer("SELECT_V2", mask(n), image(n), image(n), dtype="int8")),
    "SHAPE": (NONE, lambda n: n.layer("SHAPE", image(n), shape=[4], dtype="int32", table=options("ShapeOptions"))),
    "TILE": (ALL, lambda n: n.layer("TILE", image(n), n.ints([1, 2, 1, 1]), shape=[1, 16, 8, 4])),
    "PRELU": (ALL, lambda n: n.layer("PRELU", x := image(n), n.values([1, 1, 4], x))),
    "MIRROR_PAD": (
        ALL,
        lambda n: n.pad("MIRROR_PAD", image(n), [[0, 0], [1, 1], [2, 2], [0, 0]], table=options("MirrorPadOptions")),
    ),
    "DEPTH_TO_SPACE": (
        NONE,
        lambda n: n.layer(
            "DEPTH_TO_SPACE", image(n), shape=[1, 16, 16, 1], table=options("DepthToSpaceOptions", block_size=2)
        ),
    ),
    "REVERSE_V2": (U85, lambda n: n.layer("REVERSE_V2", image(n), n.ints([1]))),
    "UNPACK": (ALL, lambda n: n.concatenate(*n.unpack(image(n), 3))),
    "SPLIT_V": (ALL, lambda n: n.concatenate(*n.split(image(n), [1, 3]))),
    "variable": (U85, variable),
    "lowered dilation": (ALL, lowered_dilation),
    "lowered dilation with more inside": (NONE, lambda n: lowered_dilation(n, lambda n, x: n.layer("RELU", x))),
}

TENSORS = {
    "float": (NONE, unary("TANH", "float32")),
    "from float": (NONE, lambda n: n.layer("QUANTIZE", image(n, dtype="float32"), dtype="int8")),
    "to float": (NONE, lambda n: n.layer("DEQUANTIZE", image(n), dtype="float32")),
    "from uint8": (ALL, lambda n: n.layer("QUANTIZE", image(n, dtype="uint8"), dtype="int8")),
    "int16": (ALL, lambda n: n.conv(image(n, dtype="int16"))),
    "int16 GELU": (NONE, unary("GELU", "int16", options("GeluOptions"))),
    "int32 sum": (ALL, binary("ADD", "int32", table=options("AddOptions"))),
    "int32 maximum": (U85, binary("MAXIMUM", "int32")),
    "int64 reshape": (U85, lambda n: n.reshape(image(n, dtype="int64"), [1, 256])),
    "bool reshape": (U85, lambda n: as_numbers(n, n.reshape(mask(n), [1, 256]))),
    "no scale": (NONE, lambda n: n.layer("RELU", n.input([1, 4], "int8"))),
    "open batch": (ALL, lambda n: n.conv(image(n, signature=[-1, 8, 8, 4]))),
    "open height": (NONE, lambda n: n.conv(image(n, signature=[1, -1, 8, 4]))),
    "batch of 2": (ALL, lambda n: n.conv(n.x(2, 8, 8, 4))),
    "five axes": (ALL, lambda n: n.arithmetic("ADD", n.x(2, 2, 2, 2, 2), n.x(2, 2, 2, 2, 2))),
    "a long axis": (ALL, lambda n: n.layer("RELU", n.x(1, 70000))),
    "constant scalar": (ALL, lambda n: n.arithmetic("MUL", x := image(n), n.values([], x))),
    "computed scalar": (NONE, lambda n: n.reduce("SUM", n.x(1, 8), [0, 1], keep=False)),
    "slopes by channel": (
        NONE,
        lambda n: n.layer("PRELU", image(n), n.constant([1] * 4, "int8", ([0.1, 0.2, 0.3, 0.4], 0))),
    ),
    "unlike scales": (NONE, lambda n: n.layer("MAXIMUM", image(n), n.input([1, 8, 8, 4], "int8", (0.5, 0)))),
    "constant pads": (ALL, lambda n: n.pad("PAD", image(n), [[0, 0], [1, 1], [0, 0], [0, 4]])),
    "computed pads": (
        NONE,
        lambda n: n.layer("MIRROR_PAD", image(n), n.x(4, 2, dtype="int32"), table=options("MirrorPadOptions")),
    ),
}

WEIGHTS = {
    "weights at the most": (ALL, lambda n: n.dense(n.x(1, 65536), 1, value=127)),
    "weights beyond": (NONE, lambda n: n.dense(n.x(1, 65537), 1, value=127)),
    "many small weights": (ALL, lambda n: wide_layer(n, 100)),
    "weights beyond, in int16": (U85, lambda n: wide_layer(n, 127, "int16")),
    "computed bias": (NONE, lambda n: n.dense(n.x(1, 8), bias=n.input([4], "int32", (2.0**-16, 0)))),
    "computed weights": (ALL, lambda n: n.dense(n.x(2, 8), weights=n.x(4, 8))),
    "16-bit weights": (
        NONE,
        lambda n: n.dense(n.x(1, 8, dtype="int16"), weights=n.constant(np.ones([4, 8]), "int16", (1 / 256, 0))),
    ),
    "product": (ALL, lambda n: n.product(n.x(2, 3, 8), n.x(2, 8, 3))),
    "product in int16": (U85, lambda n: n.product(n.x(1, 3, 8, dtype="int16"), n.x(1, 8, 3, dtype="int16"))),
    "product 65536 wide": (ALL, lambda n: n.product(n.x(1, 1, 2), n.x(1, 2, 65536))),
    "product 65537 wide": (U85, lambda n: n.product(n.x(1, 1, 2), n.x(1, 2, 65537))),
    "LSTM": (ALL, lstm),
    "LSTM with shapeless intermediates": (NONE, lambda n: lstm(n, stored_shape=())),
    "LSTM with coupled gates": (NONE, lambda n: lstm(n, without=(1, 5, 12))),
    "LSTM with peepholes": (NONE, lambda n: lstm(n, 9, 10, 11)),
    "LSTM with a projection": (NONE, lambda n: lstm(n, 16)),
    "LSTM with norms": (NONE, lambda n: lstm(n, 20, 21, 22, 23)),
}

WINDOWS = {
    "stride 3, padded": (ALL, lambda n: n.conv(image(n), 5, 3)),
    "stride 4, padded": (U85, lambda n: n.conv(image(n), 5, 4)),
    "stride 4, with no need to pad": (ALL, lambda n: n.conv(image(n), 4, 4)),
    "stride 4, dilated": (U85, lambda n: n.conv(image(n, 12), 3, 4, VALID, 2)),
    "stride 8 to one pixel": (ALL, lambda n: n.conv(image(n), 9, 8)),
    "depthwise stride 3": (ALL, lambda n: n.conv(image(n), 3, 3, VALID, depthwise=True)),
    "depthwise stride 4": (U85, lambda n: n.conv(image(n), 4, 4, VALID, depthwise=True)),
    "dilation 8": (ALL, lambda n: n.conv(image(n, 20), dilation=8)),
    "window 65 high": (ALL, lambda n: n.conv(n.x(1, 80, 1, 2), (65, 1))),
    "groups": (ALL, lambda n: n.conv(image(n), groups=2)),
    "pool stride 4": (ALL, lambda n: n.pool(MAX, image(n), 4, 4)),
    "pool stride 4, padded": (U85, lambda n: n.pool(MAX, image(n), 5, 4, SAME)),
    "padded average of 8": (ALL, lambda n: n.pool(AVERAGE, image(n, 12), 8, 1, SAME)),
    "padded average of 9": (NONE, lambda n: n.pool(AVERAGE, image(n, 12), 9, 1, SAME)),
    "padded maximum of 9": (ALL, lambda n: n.pool(MAX, image(n, 12), 9, 1, SAME)),
    "window 256 high": (ALL, lambda n: n.pool(AVERAGE, n.x(1, 256, 1, 4), (256, 1))),
    "window 257 high": (NONE, lambda n: n.pool(AVERAGE, n.x(1, 257, 1, 4), (257, 1))),
    "window of 256x256": (ALL, lambda n: n.pool(MAX, n.x(1, 256, 256, 1), 256)),
    "window of 256x257": (NONE, lambda n: n.pool(MAX, n.x(1, 256, 257, 1), (256, 257))),
    "transposed stride 2": (ALL, lambda n: n.transposed_conv(image(n))),
    "transposed stride 3": (U85, lambda n: n.transposed_conv(image(n), stride=3)),
    "transposed along a row": (ALL, lambda n: n.transposed_conv(n.x(1, 1, 8, 4), (1, 3), (1, 2))),
    "transposed along a column": (ALL, lambda n: n.transposed_conv(n.x(1, 8, 1, 4), (3, 1), (2, 1))),
    "transposed stride 1x2": (U85, lambda n: n.transposed_conv(image(n), stride=(1, 2))),
    "transposed to an odd size": (NONE, lambda n: n.transposed_conv(image(n), short=1)),
    "nearest by 8": (ALL, lambda n: n.resize(NEAREST, image(n, 2), 16)),
    "nearest by 16": (U85, lambda n: n.resize(NEAREST, image(n, 2), 32)),
    "nearest by 3": (U85, lambda n: n.resize(NEAREST, image(n, 2), 6)),
    "nearest, uneven": (U85, lambda n: n.resize(NEAREST, image(n, 2), (4, 8))),
    "nearest along a row": (ALL, lambda n: n.resize(NEAREST, n.x(1, 1, 4, 4), (1, 8))),
    "nearest by 1024": (U85, lambda n: n.resize(NEAREST, n.x(1, 1, 2, 1), (1, 2048))),
    "nearest by 1025": (NONE, lambda n: n.resize(NEAREST, n.x(1, 1, 2, 1), (1, 2050))),
    "bilinear by 4": (ALL, lambda n: n.resize(BILINEAR, image(n, 2), 8)),
    "bilinear by 3": (NONE, lambda n: n.resize(BILINEAR, image(n, 2), 6)),
    "bilinear down": (NONE, lambda n: n.resize(BILINEAR, image(n), 4)),
    "bilinear from a pixel": (ALL, lambda n: n.resize(BILINEAR, image(n, 1), 7)),
    "half pixels by 2": (ALL, lambda n: n.resize(BILINEAR, image(n, 2), 4, half_pixel_centers=True)),
    "half pixels by 4": (U85, lambda n: n.resize(BILINEAR, image(n, 2), 8, half_pixel_centers=True)),
    "corners by 2": (ALL, lambda n: n.resize(BILINEAR, image(n, 3), 5, align_corners=True)),
    "corners by 2.5": (NONE, lambda n: n.resize(BILINEAR, image(n, 3), 6, align_corners=True)),
}

AXES = {
    "mean of an image": (ALL, lambda n: n.reduce("MEAN", image(n), [1, 2])),
    "mean of a batch": (NONE, lambda n: n.reduce("MEAN", n.x(2, 8, 8, 4), [1, 2])),
    "mean of an image's channels": (NONE, lambda n: n.reduce("MEAN", image(n), [-1])),
    "mean of a sequence's channels": (ALL, lambda n: n.reduce("MEAN", n.x(1, 8, 4), [-1])),
    "mean along 4096": (ALL, lambda n: n.reduce("MEAN", n.x(1, 1, 4096, 2), [2])),
    "mean along 4097": (NONE, lambda n: n.reduce("MEAN", n.x(1, 1, 4097, 2), [2])),
    "int16 mean of 256x256": (ALL, lambda n: n.reduce("MEAN", n.x(1, 256, 256, 1, dtype="int16"), [1, 2])),
    "int16 mean of 256x257": (NONE, lambda n: n.reduce("MEAN", n.x(1, 256, 257, 1, dtype="int16"), [1, 2])),
    "largest of 127": (ALL, lambda n: n.arg_max(n.x(1, 2, 2, 127), 3)),
    "largest of 128": (U85, lambda n: n.arg_max(n.x(1, 2, 2, 128), 3)),
    "largest down a column": (U85, lambda n: n.arg_max(image(n), 1)),
    "softmax of 256x256": (ALL, lambda n: n.softmax(n.x(1, 256, 256, 2))),
    "softmax of 256x257": (NONE, lambda n: n.softmax(n.x(1, 256, 257, 2))),
    "steps along the sides": (ALL, lambda n: n.subscript(image(n), np.s_[:, ::2, 1::2, :])),
    "steps along the channels": (NONE, lambda n: n.subscript(image(n), np.s_[..., ::2])),
    "steps backwards": (NONE, lambda n: n.subscript(image(n), np.s_[:, ::-1])),
    "transposed image 65536 long": (ALL, lambda n: n.transpose(n.x(1, 1, 65536, 2), 0, 3, 1, 2)),
    "transposed image 65537 long": (U85, lambda n: n.transpose(n.x(1, 1, 65537, 2), 0, 3, 1, 2)),
    "transposed batch of 256x256": (ALL, lambda n: n.transpose(n.x(2, 256, 256, 2), 0, 3, 1, 2)),
    "transposed batch of 256x257": (U85, lambda n: n.transpose(n.x(2, 256, 257, 2), 0, 3, 1, 2)),
    "int32 sides swapped": (ALL, lambda n: n.transpose(image(n, dtype="int32"), 0, 2, 1, 3)),
    "int32 channels first": (U85, lambda n: n.transpose(image(n, dtype="int32"), 0, 3, 1, 2)),
    "gather of rows": (U85, lambda n: n.gather(n.x(8, 4), [3, 1], 0)),
    "gather of columns": (NONE, lambda n: n.gather(n.x(8, 4), [3, 1], 1)),
    "scatter": (U85, lambda n: scatter(n, [[0], [2]])),
    "scatter twice to a row": (NONE, lambda n: scatter(n, [[2], [2]])),
}

CASES = OPERATORS | TENSORS | WEIGHTS | WINDOWS | AXES

# Vela writes no model at all for these, but on the NPUs named.
FATAL = {
    "bool output": (U85, mask),
    "loop": (U85, loop),
    "ARG_MAX in float": (NONE, lambda n: n.arg_max(n.x(1, 8, dtype="float32"), 1)),
    "HARD_SWISH in int16": (NONE, unary("HARD_SWISH", "int16")),
    "dense over 65537": (NONE, lambda n: n.dense(n.x(1, 65537), 1, value=1)),
    "softmax over 65537": (NONE, lambda n: n.softmax(n.x(1, 65537))),
    "computed filter": (U85, with_computed_weights),
    "computed depthwise filter": (U85, lambda n: with_computed_weights(n, depthwise=True)),
}
