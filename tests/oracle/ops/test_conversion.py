"""QUANTIZE, DEQUANTIZE, FAKE_QUANT and CAST."""

import itertools

import numpy as np
import pytest
from arithmetic import QUANTIZED, Batch, every_value
from graphs import options, random_values

CASTABLE = ["float32", "float64", "float16", "complex64", "bool", "int8", "uint8", "int16", "uint16", "int32"]
CASTABLE += ["uint32", "int64"]


@pytest.mark.parametrize("dtype", QUANTIZED)
def test_from_and_to_float(dtype):
    batch = Batch()
    for quantization in [batch.quantization(dtype), batch.quantization(dtype), (0.25, 0)]:
        reals = np.concatenate([batch.rng.standard_normal(500) * 4, np.arange(-50, 50) / 8]).astype("float32")
        batch.op("QUANTIZE", [batch.feed(reals)], dtype, quantization)
        batch.op("DEQUANTIZE", [batch.feed(every_value(dtype), quantization)], "float32")
    batch.check(tolerance=0)


@pytest.mark.parametrize(
    ("source", "result"),
    [
        *itertools.product(["int8", "uint8"], QUANTIZED),
        *itertools.product(["int16"], ["int8", "int16", "int32"]),
        *itertools.product(["int32"], ["int8", "int16"]),
    ],
)
def test_between_integers(source, result):
    batch = Batch()
    values = every_value("int16").astype(source) if source == "int32" else every_value(source)
    for _ in range(5):
        tensor = batch.feed(values, batch.quantization(source) or (1e-4, 0))
        batch.op("QUANTIZE", [tensor], result, batch.quantization(result) or (1e-6, 0))
    for scale in (0.5, 1, 4):
        batch.op("QUANTIZE", [batch.feed(values, (1, 0))], result, (scale, 128 if result == "uint8" else 0))
    batch.check()


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_per_channel(dtype, axis):
    batch, shape = Batch(), (3, 4, 5)
    quantization = (batch.rng.uniform(0.01, 0.05, shape[axis]), batch.rng.integers(0, 100, shape[axis]), axis)
    stored = batch.graph.output(dtype, quantization, shape)
    batch.graph.op("QUANTIZE", [batch.random(shape, "float32")], stored)
    batch.op("DEQUANTIZE", [stored], "float32")
    batch.check(tolerance=0)


def test_every_float16():
    batch = Batch()
    halves = every_value("uint16").view("float16")
    batch.op("DEQUANTIZE", [batch.feed(halves)], "float32")
    exact = np.sort(halves[np.isfinite(halves)].astype("float32"))
    ties = np.concatenate([(exact[1:] + exact[:-1]) / 2, np.float32([65519, 65520, 1e9, np.nan, 1e-30])])
    for values in (exact, ties, np.nextafter(ties, np.float32(0))):
        batch.op("CAST", [batch.feed(values)], "float16")
    batch.check(tolerance=0)


@pytest.mark.parametrize("source", CASTABLE)
def test_cast(source):
    batch = Batch()
    if np.dtype(source).kind in "fc":
        values = np.array([0, 0.5, -0.5, 1.9, -1.9, 127.5, 300, -300, 60000, -60000, np.inf, -np.inf, np.nan], source)
    else:
        values = np.append(random_values(batch.rng, (30,), source), np.zeros(1, source))
    for result in CASTABLE:
        batch.op("CAST", [batch.feed(values)], result)
    batch.check(tolerance=0)


def test_fake_quant():
    batch = Batch()
    for low, high, bits in [(-1, 1, 8), (0.2, 2, 8), (-3, -0.5, 4), (-0.7, 2.1, 16)]:
        table = options("FakeQuantOptions", min=low, max=high, num_bits=bits)
        batch.op("FAKE_QUANT", [batch.random((300,), "float32")], "float32", table=table)
    batch.check(tolerance=0)


def test_quantize_needs_a_scale():
    batch = Batch()
    batch.op("QUANTIZE", [batch.random((3,), "float32")], "int8")
    batch.refused("invalid", "needs one scale")
