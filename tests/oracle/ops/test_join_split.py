import numpy as np
import pytest
from graphs import Graph, options, random_quantization, random_values
from harness import RefusedError, assert_agrees, run_ours
from movement import COMMON, QUANTIZED, Case, Data, Fed, random_shape, trials


def concatenation(*shapes, **fields):
    return Case("CONCATENATION", *map(Data, shapes), table=options("ConcatenationOptions", **fields))


def pack(*shapes, axis=0):
    return Case("PACK", *map(Data, shapes), table=options("PackOptions", values_count=len(shapes), axis=axis))


def unpack(shape, axis, count):
    return Case("UNPACK", Data(shape), table=options("UnpackOptions", num=count, axis=axis), outputs=[None] * count)


def split(shape, axis, count):
    return Case("SPLIT", axis, Data(shape), table=options("SplitOptions", num_splits=count), outputs=[None] * count)


def split_v(shape, axis, sizes):
    table = options("SplitVOptions", num_splits=len(sizes))
    return Case("SPLIT_V", Data(shape), sizes, axis, table=table, outputs=[None] * len(sizes))


def resized(shape, axis, size):
    shape = list(shape)
    shape[axis] = int(size)
    return shape


@trials(14, [*COMMON, "bool"])
def test_concatenation(rng, dtype):
    shape = random_shape(rng)
    axis = int(rng.integers(-len(shape), len(shape)))
    concatenation(*(resized(shape, axis, size) for size in rng.integers(0, 4, 3)), shape, axis=axis).agrees(dtype)


def test_constant_scalars_are_concatenated():
    Case("CONCATENATION", 3, 4, table=options("ConcatenationOptions")).agrees("int32")


def join_of_unlike_scales(rng, name, table, dtype):
    graph = Graph()
    inputs = [graph.input((2, 64, 4), dtype, random_quantization(rng, dtype)) for _ in range(3)]
    graph.op(name, inputs, graph.output(dtype, random_quantization(rng, dtype)), table)
    return graph, [random_values(rng, (2, 64, 4), dtype) for _ in inputs]


@trials(6, ["uint8"])
def test_uint8_concatenation_rescales(rng, dtype):
    table = options("ConcatenationOptions", axis=int(rng.integers(3)))
    assert_agrees(*join_of_unlike_scales(rng, "CONCATENATION", table, dtype))


@pytest.mark.parametrize(
    ("name", "table"),
    [("CONCATENATION", options("ConcatenationOptions")), ("PACK", options("PackOptions", values_count=3))],
)
def test_int8_joins_refuse_unlike_scales(name, table):
    with pytest.raises(RefusedError, match="does not rescale"):
        run_ours(*join_of_unlike_scales(np.random.default_rng(0), name, table, "int8"))


@trials(12)
def test_pack(rng, dtype):
    shape = random_shape(rng, 0, 4)
    pack(*[shape] * rng.integers(1, 4), axis=int(rng.integers(-len(shape) - 1, len(shape) + 1))).agrees(dtype)


@trials(12, ["float32", "int32", "bool", *QUANTIZED])
def test_unpack(rng, dtype):
    shape = random_shape(rng)
    axis = int(rng.integers(-len(shape), len(shape)))
    unpack(shape, axis, shape[axis]).agrees(dtype)


@trials(12)
def test_splits(rng, dtype):
    shape = random_shape(rng)
    axis = int(rng.integers(-len(shape), len(shape)))
    split(resized(shape, axis, 6), Fed(axis), int(rng.choice([1, 2, 3, 6]))).agrees(dtype)
    split_v(resized(shape, axis, 6), axis, rng.permutation([0, 1, 2, rng.choice([3, -1])]).tolist()).agrees(dtype)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (concatenation((2, 3), (2, 4)), "cannot be joined along axis 0"),
        (concatenation((2, 3), (2,)), "must have 2 dimensions"),
        (concatenation((2, 3), axis=2), "axis 2 does not exist"),
        (concatenation((2,), fused_activation_function=1), "fused activation"),
        (concatenation(), "input 0 is missing"),
        (pack((2,), (3,)), r"must have shape \[2\]"),
        (Case("PACK", Data((2,)), table=options("PackOptions", values_count=2)), "options say 2"),
        (unpack((3,), 0, 2), "cannot be unpacked"),
        (split((5,), 0, 2), "2 equal parts"),
        (Case("SPLIT", 0, Data((4,)), table=options("SplitOptions", num_splits=0)), "options say 0"),
        (split_v((5,), 0, [2, 2]), "cannot be split"),
        (split_v((5,), 0, [6, -1]), "cannot be split"),
        (split_v((5,), 0, [-1, -1]), "only one may be -1"),
        (split_v((5,), 0, [7, -2]), "none less"),
    ],
)
def test_malformed(case, message):
    case.is_refused(message)
