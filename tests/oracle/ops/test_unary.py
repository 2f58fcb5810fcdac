"""Functions of one input. Quantized ones are checked at every stored value."""

import numpy as np
import pytest
from arithmetic import Batch, every_value, fitted
from graphs import options

TABLES = {
    "LEAKY_RELU": [options("LeakyReluOptions", alpha=alpha) for alpha in (0.2, 0, -0.5, 1.5)],
    "GELU": [options("GeluOptions", approximate=approximate) for approximate in (False, True)],
}
QUANTIZED_TYPES = {
    "RELU": "int8 uint8 int16",
    "RELU6": "int8 uint8 int16",
    "RELU_N1_TO_1": "int8 uint8",
    "RELU_0_TO_1": "int8 uint8",
    "LEAKY_RELU": "int8 uint8 int16",
    "HARD_SWISH": "int8 uint8",
    "GELU": "int8 uint8 int16",
    "ELU": "int8",
    "ABS": "int8 int16",
    "NEG": "int8 int16",
    "EXP": "int8 int16",
    "LOG": "int8 int16",
}
FLOAT_FUNCTIONS = [*QUANTIZED_TYPES, "LOGISTIC", "TANH", "SQRT", "RSQRT", "SIGN", "SQUARE", "SIN", "COS"]
FLOAT_FUNCTIONS += ["FLOOR", "CEIL", "ROUND"]


@pytest.mark.parametrize("name", FLOAT_FUNCTIONS)
def test_float(name):
    batch = Batch()
    samples = [batch.rng.standard_normal(n) * size for n, size in [(1003, 3), (5, 1), (70, 1e-4), (70, 20), (0, 1)]]
    for table in TABLES.get(name, [None]):
        for values in [*samples, np.arange(-4, 4, 0.5)]:
            batch.op(name, [batch.feed(values.astype("float32"))], "float32", table=table)
    batch.check(tolerance=1e-6)


@pytest.mark.parametrize(
    ("name", "exact"),
    [("EXP", np.exp), ("TANH", np.tanh), ("LOGISTIC", lambda x: 1 / (1 + np.exp(-x)))],
)
def test_vector_functions_are_accurate_at_every_size(name, exact):
    batch = Batch()
    sizes = np.concatenate([np.geomspace(1e-20, 85, 5000), [0, 1e30, np.inf, np.nan]])
    values = np.concatenate([sizes, -sizes]).astype("float32")
    output = batch.op(name, [batch.feed(values)], "float32")
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(batch.run()[output], exact(values.astype("float64")), rtol=4e-7)


@pytest.mark.parametrize(("name", "dtype"), [(n, t) for n, types in QUANTIZED_TYPES.items() for t in types.split()])
def test_quantized(name, dtype):
    batch = Batch()
    pairs = [(batch.quantization(dtype), batch.quantization(dtype)) for _ in range(4 if dtype == "int16" else 40)]
    unit = 2.0**-12 if dtype == "int16" else 2.0**-5
    pairs += [((unit * ratio, 0), (unit, 0)) for ratio in (0.25, 0.5, 1, 1.5)]  # These make ties.
    for table in TABLES.get(name, [None]):
        for source, result in pairs:
            batch.op(name, [batch.feed(every_value(dtype), source)], dtype, result, table)
    batch.check()


def test_hard_swish_over_narrow_and_wide_ranges():
    batch = Batch()
    for extent in np.geomspace(0.01, 3000, 40):
        source = batch.feed(every_value("int8"), batch.quantization("int8", extent))
        batch.op("HARD_SWISH", [source], "int8", batch.quantization("int8", extent / 2))
    batch.check()


@pytest.mark.parametrize(
    ("name", "dtype", "output"),
    [
        ("LOGISTIC", "int8", (1 / 256, -128)),
        ("LOGISTIC", "uint8", (1 / 256, 0)),
        ("LOGISTIC", "int16", (1 / 32768, 0)),
        ("TANH", "int8", (1 / 128, 0)),
        ("TANH", "int8", (0.0061, 9)),
        ("TANH", "uint8", (1 / 128, 128)),
        ("TANH", "int16", (1 / 32768, 0)),
    ],
)
def test_sigmoids(name, dtype, output):
    batch = Batch()
    sources = [batch.quantization(dtype, extent) for extent in np.geomspace(0.01, 300, 8 if dtype == "int16" else 60)]
    for source in [*sources, (2**-13, 0), (2**-12, 0), (2**-12 * 1.0003, 0), (2**-11, 0), (2**-10, 0)]:
        batch.op(name, [batch.feed(every_value(dtype), source)], dtype, output)
    batch.check()


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize(("name", "power"), [("SQRT", 0.5), ("RSQRT", -0.5)])
def test_roots(name, power, dtype):
    batch = Batch()
    for extent in np.geomspace(0.001, 1000, 12):
        scale, zero_point = batch.quantization(dtype, extent)
        values = every_value(dtype)[every_value(dtype) >= zero_point]
        result = fitted(np.array([extent / 100, extent]) ** power, dtype)
        batch.op(name, [batch.feed(values, (scale, zero_point))], dtype, result)
    batch.check()


@pytest.mark.parametrize("name", ["SQRT", "RSQRT"])
def test_negative_root_fails(name):
    batch = Batch()
    batch.op(name, [batch.feed(np.int8([4, 2]), (0.1, 3))], "int8", (0.1, 0))
    batch.refused("failed", "negative")


def test_integers_and_booleans():
    batch = Batch()
    for name, dtype in [("ABS", "int32"), ("NEG", "int32"), ("NEG", "int64"), ("SIGN", "int32")]:
        batch.op(name, [batch.random((40,), dtype)], dtype)
    batch.op("ABS", [batch.feed(every_value("int16"))], "int16")
    batch.op("LOGICAL_NOT", [batch.random((40,), "bool")], "bool")
    batch.check()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_bucketize(dtype):
    batch = Batch()
    table = options("BucketizeOptions", boundaries=[-2, 0, 0, 1.5, 3])
    batch.op("BUCKETIZE", [batch.feed(np.arange(-4, 5, 0.5).astype(dtype))], "int32", table=table)
    batch.check()


def test_logistic_needs_its_output_scale():
    batch = Batch()
    batch.op("LOGISTIC", [batch.random((3,), "int8")], "int8", (1 / 255, -128))
    batch.refused("invalid", "must have 1/256")


@pytest.mark.parametrize("name", [*FLOAT_FUNCTIONS, "LOGICAL_NOT", "SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION"])
def test_output_of_another_type_is_refused(name):
    batch = Batch()
    batch.op(name, [batch.random((64,), "float32")], "int8", (1 / 256, -128))
    batch.refused("unsupported", "no kernel takes float32 and gives int8")
