"""Operators that work along axes: reductions, rankings, running sums and segments."""

import itertools

import numpy as np
import pytest
from arithmetic import QUANTIZED, Batch, fitted
from graphs import options

REDUCTIONS = [
    ((2, 7, 7, 19), [1, 2]),
    ((3, 5, 67), [-1]),
    ((4, 3, 2, 5), [0, 2, 0]),
    ((2, 3, 2, 3, 2), [1, 4]),
    ((6, 16), [0, 1]),
    ((3, 1, 4), [1]),
    ((5,), []),
    ((), [0]),
    ((0, 3), [1]),
]
TYPES = {
    "MEAN": ["float32", "int32", "int64", *QUANTIZED],
    "SUM": ["float32", "int32", "int64", *QUANTIZED],
    "REDUCE_PROD": ["float32", "int32", "int64"],
    "REDUCE_MAX": ["float32", "int32", "int64", *QUANTIZED],
    "REDUCE_MIN": ["float32", "int32", "int64", *QUANTIZED],
    "REDUCE_ANY": ["bool"],
    "REDUCE_ALL": ["bool"],
}


@pytest.mark.parametrize(("name", "dtype"), [(name, dtype) for name, types in TYPES.items() for dtype in types])
def test_reductions(name, dtype):
    batch = Batch()
    for (shape, axes), keep_dims in itertools.product(REDUCTIONS * 3, [False, True]):
        source = batch.quantization(dtype)
        result = {"MEAN": batch.quantization(dtype), "SUM": batch.quantization(dtype, 100)}.get(name, source)
        inputs = [batch.random(shape, dtype, source), batch.constant(axes)]
        batch.op(name, inputs, dtype, result, options("ReducerOptions", keep_dims=keep_dims))
    batch.check()


@pytest.mark.parametrize("name", ["MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"])
def test_empty_groups(name):
    batch = Batch()
    for dtype in ("float32", "int32"):
        batch.op(name, [batch.random((3, 0), dtype), batch.constant([1])], dtype, table=options("ReducerOptions"))
    batch.check()


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_quantized_product(dtype):
    batch = Batch()
    for axes in [(0,), (1,), (2,), (0, 2)]:
        reals = batch.rng.uniform(0.6, 1.4, (3, 4, 2)) * batch.rng.choice([-1, 1], (3, 4, 2))
        scale, zero_point = fitted(reals * 1.05, dtype)
        source = batch.feed(np.round(reals / scale + zero_point).astype(dtype), (scale, zero_point))
        result = fitted(reals.prod(axes), dtype)
        batch.op("REDUCE_PROD", [source, batch.constant(axes)], dtype, result, options("ReducerOptions"))
    batch.check()


def test_axes_computed_as_the_model_runs():
    batch = Batch()
    inputs = [batch.random((3, 4, 5), "float32"), batch.feed(np.int32([2, 0]))]
    batch.op("MEAN", inputs, "float32", table=options("ReducerOptions"))
    batch.check()


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int32", "bool"])
def test_arg_max_and_min_take_the_first_of_equals(dtype):
    batch = Batch()
    for which, axis, (index, code) in itertools.product(["Max", "Min"], [0, 1, -1], [("int32", 2), ("int64", 4)]):
        source = batch.feed(batch.rng.integers(0, 5, (3, 4, 37)).astype(dtype), batch.quantization(dtype))
        table = options(f"Arg{which}Options", output_type=code)
        batch.op(f"ARG_{which.upper()}", [source, batch.constant(axis)], index, table=table)
    batch.check()


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64", *QUANTIZED])
def test_top_k(dtype):
    batch = Batch()
    for k, index in itertools.product([0, 1, 5, 23], ["int32", "int16"]):
        values = batch.rng.integers(0, 9, (2, 3, 23)).astype(dtype)
        if dtype == "float32":
            values[values == 3] = np.nan
        outputs = [batch.graph.output(dtype), batch.graph.output(index)]
        batch.graph.op("TOPK_V2", [batch.feed(values), batch.constant(k)], outputs)
    batch.check()


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_cumsum(dtype):
    batch = Batch()
    for axis, exclusive, reverse in itertools.product([0, 1, -1], [False, True], [False, True]):
        table = options("CumsumOptions", exclusive=exclusive, reverse=reverse)
        for shape in [(3, 5, 4), (2, 0, 3)]:
            batch.op("CUMSUM", [batch.random(shape, dtype), batch.constant(axis)], dtype, table=table)
    batch.check()


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_segments(dtype):
    batch = Batch()
    batch.op("SEGMENT_SUM", [batch.random((5, 3), dtype), batch.feed(np.int32([0, 0, 1, 2, 2]))], dtype)
    for kind, shape in itertools.product(["SUM", "PROD", "MAX", "MIN"], [(6,), (6, 2), (6, 2, 3)]):
        ids = batch.feed(batch.rng.integers(-1, 4, shape).astype("int32"))
        batch.op(f"UNSORTED_SEGMENT_{kind}", [batch.random((6, 2, 3), dtype), ids, batch.constant(5)], dtype)
    batch.check(tolerance=0)


@pytest.mark.parametrize(
    ("name", "shape", "operands", "kind", "cause"),
    [
        ("MEAN", (2, 3), [[2]], "invalid", "axis 2 does not exist"),
        ("CUMSUM", (2, 3), [-3], "invalid", "axis -3 does not exist"),
        ("ARG_MAX", (2, 0), [1], "invalid", "is empty"),
        ("ARG_MAX", (2, 3), [[0, 1]], "invalid", "must be one value"),
        ("TOPK_V2", (2, 3), [4], "invalid", "only 3 elements"),
        ("SEGMENT_SUM", (2, 3), [[0, 2]], "invalid", "without gaps"),
        ("SEGMENT_SUM", (2, 3), [[0, 0, 0]], "invalid", "segment ids have shape"),
        ("UNSORTED_SEGMENT_SUM", (2, 3), [[0, 2], 2], "failed", "there are 2 segments"),
    ],
)
def test_refused(name, shape, operands, kind, cause):
    batch = Batch()
    outputs = [batch.graph.output("float32") for _ in range(2 if name == "TOPK_V2" else 1)]
    batch.graph.op(name, [batch.random(shape, "float32"), *map(batch.constant, operands)], outputs)
    batch.refused(kind, cause)
