"""Builds layers with their shapes worked out, in float or in integers with arbitrary scales."""

import numpy as np
from graphs import DTYPES, Graph, options, schema

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID


def pair(value):
    return value if isinstance(value, tuple) else (value, value)


def swept(sizes, window, stride, padding, dilation=1):
    return [
        -(-(size if padding == SAME else size - (extent - 1) * spread) // step)
        for size, extent, step, spread in zip(sizes, pair(window), pair(stride), pair(dilation), strict=True)
    ]


class Layers(Graph):
    """Each method adds a layer of the type of its input, and returns its output. Layers are named net/CODE_N."""

    def __init__(self):
        super().__init__()
        self.rng = np.random.default_rng(0)

    def shape(self, tensor):
        return list(self.graph.tensors[tensor].shape)

    def dtype(self, tensor):
        return DTYPES[self.graph.tensors[tensor].type].name

    @staticmethod
    def scale(dtype):
        return (1 / 256, 0) if dtype in ("int8", "uint8", "int16") else None

    def x(self, *shape, dtype="int8", **details):
        return self.input(shape, dtype, self.scale(dtype), **details)

    def real(self, *shape, **details):
        return self.x(*shape, dtype="float32", name=f"x{len(self.graph.inputs)}", **details)

    def ints(self, values):
        return self.constant(values, "int32")

    def values(self, shape, like, value=None):
        """A constant to go with the tensor `like`: random, or all of one value."""
        if self.dtype(like) == "float32":
            fan_in = np.prod(shape[1:])
            return self.constant(
                self.rng.normal(size=shape) / np.sqrt(fan_in) if value is None else np.full(shape, value), "float32"
            )
        return self.constant(
            self.rng.integers(-127, 128, shape) if value is None else np.full(shape, value), "int8", self.scale("int8")
        )

    def bias(self, channels, like):
        if self.dtype(like) == "float32":
            return self.constant(self.rng.normal(size=channels) / 4, "float32")
        return self.constant(np.zeros(channels), "int64" if self.dtype(like) == "int16" else "int32", (2.0**-16, 0))

    def result(self, code, shape, dtype):
        name = f"net/{code.lower()}_{len(self.graph.tensors)}/{code.title()}"
        return self.tensor(dtype, self.scale(dtype), shape, name=name)

    def layer(self, code, *inputs, shape=None, dtype=None, table=None, **details):
        shape = self.shape(inputs[0]) if shape is None else shape
        return self.op(code, inputs, self.result(code, shape, dtype or self.dtype(inputs[0])), table, **details)

    def conv(self, x, window=3, stride=1, padding=SAME, dilation=1, *, channels=4, groups=1, depthwise=False):
        batch, *sides, depth = self.shape(x)
        channels = depth if depthwise else channels
        code, name = ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions") if depthwise else ("CONV_2D", "Conv2DOptions")
        table = options(name, padding=padding, **({"depth_multiplier": 1} if depthwise else {}))
        table.strideH, table.strideW = pair(stride)
        table.dilationHFactor, table.dilationWFactor = pair(dilation)
        weights = [1, *pair(window), depth] if depthwise else [channels, *pair(window), depth // groups]
        shape = [batch, *swept(sides, window, stride, padding, dilation), channels]
        operands = x, self.values(weights, x), self.bias(channels, x)
        return self.layer(code, *operands, shape=shape, table=table, version=6 if groups > 1 else 1)

    def transposed_conv(self, x, window=3, stride=2, *, short=0, relu=False):
        batch, *sides, depth = self.shape(x)
        shape = [batch, *(side * step - short for side, step in zip(sides, pair(stride), strict=True)), 4]
        table = options("TransposeConvOptions", padding=SAME, fused_activation_function=int(relu))
        table.strideH, table.strideW = pair(stride)
        operands = self.ints(shape), self.values([4, *pair(window), depth], x), x, self.bias(4, x)
        return self.layer("TRANSPOSE_CONV", *operands, shape=shape, dtype=self.dtype(x), table=table, version=3 + relu)

    def pool(self, code, x, window, stride=1, padding=VALID, *, relu=False):
        batch, *sides, depth = self.shape(x)
        table = options("Pool2DOptions", padding=padding, fused_activation_function=int(relu))
        table.filterHeight, table.filterWidth = pair(window)
        table.strideH, table.strideW = pair(stride)
        return self.layer(code, x, shape=[batch, *swept(sides, window, stride, padding), depth], table=table)

    def dense(self, x, units=4, *, value=None, weights=None, bias=None):
        *rows, width = self.shape(x)
        weights = self.values([units, width], x, value) if weights is None else weights
        operands = x, weights, self.bias(units, x) if bias is None else bias
        table = options("FullyConnectedOptions", keep_num_dims=True)
        return self.layer("FULLY_CONNECTED", *operands, shape=[*rows, units], table=table)

    def product(self, left, right):
        shape = [*self.shape(left)[:-1], self.shape(right)[-1]]
        return self.layer("BATCH_MATMUL", left, right, shape=shape, table=options("BatchMatMulOptions"))

    def arithmetic(self, code, left, right):
        return self.layer(code, left, right, table=options(f"{code.title()}Options"))

    def resize(self, code, x, size, **fields):
        batch, _, _, depth = self.shape(x)
        table = options(code.title().replace("_", "") + "Options", **fields)
        return self.layer(code, x, self.ints(pair(size)), shape=[batch, *pair(size), depth], table=table)

    def reduce(self, code, x, axes, keep=True):
        shape = np.empty(self.shape(x), bool).any(tuple(axes), keepdims=keep).shape
        return self.layer(code, x, self.ints(axes), shape=shape, table=options("ReducerOptions", keep_dims=keep))

    def arg_max(self, x, axis):
        table = options("ArgMaxOptions", output_type=schema.TensorType.INT32)
        return self.layer(
            "ARG_MAX", x, self.ints(axis), shape=np.delete(self.shape(x), axis), dtype="int32", table=table
        )

    def softmax(self, x):
        return self.layer("SOFTMAX", x, table=options("SoftmaxOptions", beta=1.0))

    def reshape(self, x, shape):
        return self.layer("RESHAPE", x, self.ints(shape), shape=shape)

    def transpose(self, x, *order):
        return self.layer("TRANSPOSE", x, self.ints(order), shape=np.take(self.shape(x), order))

    def pad(self, code, x, pads, *more, table=None):
        return self.layer(code, x, self.ints(pads), *more, shape=self.shape(x) + np.sum(pads, 1), table=table)

    def concatenate(self, *parts, axis=-1):
        shape = self.shape(parts[0])
        shape[axis] = sum(self.shape(part)[axis] for part in parts)
        return self.layer("CONCATENATION", *parts, shape=shape, table=options("ConcatenationOptions", axis=axis))

    def gather(self, x, indices, axis):
        shape = np.take(np.empty(self.shape(x), bool), indices, axis).shape
        return self.layer("GATHER", x, self.ints(indices), shape=shape, table=options("GatherOptions", axis=axis))

    def unpack(self, x, axis):
        parts = [
            self.result("UNPACK", np.delete(self.shape(x), axis), self.dtype(x)) for _ in range(self.shape(x)[axis])
        ]
        self.op("UNPACK", [x], parts, options("UnpackOptions", num=len(parts), axis=axis))
        return parts

    def split(self, x, sizes):
        parts = [self.result("SPLIT_V", [*self.shape(x)[:-1], size], self.dtype(x)) for size in sizes]
        self.op(
            "SPLIT_V", [x, self.ints(sizes), self.ints([-1])], parts, options("SplitVOptions", num_splits=len(parts))
        )
        return parts

    def subscript(self, x, index):
        """x[index], for an index from np.s_."""

        def mask(test):
            return sum(1 << position for position, entry in enumerate(index) if test(entry))

        table = options(
            "StridedSliceOptions",
            begin_mask=mask(lambda entry: isinstance(entry, slice) and entry.start is None),
            end_mask=mask(lambda entry: isinstance(entry, slice) and entry.stop is None),
            ellipsis_mask=mask(lambda entry: entry is ...),
            new_axis_mask=mask(lambda entry: entry is None),
            shrink_axis_mask=mask(lambda entry: isinstance(entry, int)),
        )
        ranges = [e if isinstance(e, slice) else slice(e, e + 1) if isinstance(e, int) else slice(0) for e in index]
        lists = zip(*((r.start or 0, r.stop or 0, r.step or 1) for r in ranges), strict=True)
        shape = np.empty(self.shape(x), bool)[index].shape
        return self.layer("STRIDED_SLICE", x, *map(self.ints, lists), shape=shape, table=table)

    def ending(self, *outputs):
        self.graph.outputs += outputs
        return self
