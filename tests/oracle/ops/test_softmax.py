"""Operators that normalize along the last axis."""

import itertools

import numpy as np
import pytest
from arithmetic import Batch
from graphs import options
from harness import OpResolverType

SHAPES = [(1,), (200, 2), (40, 10), (2, 3, 4, 37), (5, 300), (0, 4)]
EXTENTS = [0.1, 3, 20, 90, 2000]


@pytest.mark.parametrize(
    ("source", "result", "output"),
    [
        ("float32", "float32", None),
        ("int8", "int8", (1 / 256, -128)),
        ("uint8", "uint8", (1 / 256, 0)),
        ("int16", "int16", (1 / 32768, 0)),
        ("int8", "int16", (1 / 65536, -32768)),
        ("uint8", "int16", (1 / 65536, -32768)),
    ],
)
def test_softmax(source, result, output):
    batch = Batch()
    for shape, extent, beta in itertools.product(SHAPES, EXTENTS, [1, 0.37]):
        logits = batch.random(shape, source, batch.quantization(source, extent))
        batch.op("SOFTMAX", [logits], result, output, options("SoftmaxOptions", beta=beta))
    batch.check()


@pytest.mark.parametrize(
    ("name", "dtype", "output"),
    [
        ("LOG_SOFTMAX", "float32", None),
        ("LOG_SOFTMAX", "int8", (1 / 16, 127)),
        ("LOG_SOFTMAX", "uint8", (1 / 16, 255)),
        ("L2_NORMALIZATION", "float32", None),
        ("L2_NORMALIZATION", "int8", (1 / 128, 0)),
        ("L2_NORMALIZATION", "uint8", (1 / 128, 128)),
    ],
)
def test_log_softmax_and_l2(name, dtype, output):
    batch = Batch()
    table = options("L2NormOptions") if name == "L2_NORMALIZATION" else None
    for shape, extent in itertools.product(SHAPES * 2, EXTENTS):
        batch.op(name, [batch.random(shape, dtype, batch.quantization(dtype, extent))], dtype, output, table)
    near_zero = batch.rng.integers(0, 3, (50, 3)).astype(dtype)
    batch.op(name, [batch.feed(near_zero, output and (0.1, 0))], dtype, output, table)
    batch.check()


@pytest.mark.parametrize("width", [520, 5000, 70000])
def test_rows_too_wide_for_litert_are_carried_on(width):
    batch = Batch()
    stored = np.zeros(width, "int8")
    stored[0] = 50
    logits, table = batch.feed(stored, (0.1, 0)), options("SoftmaxOptions", beta=1)
    shares = batch.op("SOFTMAX", [logits], "int8", (1 / 256, -128), table)
    flat = batch.feed(np.zeros(width, "int8"), (0.1, 0))
    flat_shares = batch.op("SOFTMAX", [flat], "int16", (1 / 65536, -32768), table)
    flat_bytes = batch.op("SOFTMAX", [flat], "int8", (1 / 256, -128), table)
    flat_logs = batch.op("LOG_SOFTMAX", [flat], "int8", (1 / 16, 127))
    results = batch.run()
    assert results[shares][0] == round(256 * np.exp(5) / (np.exp(5) + width - 1)) - 128
    assert set(results[flat_shares]) == {round(65536 / width) - 32768}
    assert set(results[flat_bytes]) == {-128}
    assert set(results[flat_logs]) == {127 - round(16 * np.log(width))}


def test_local_response_follows_the_default_kernel():
    batch = Batch()
    for radius, beta in itertools.product([0, 2, 20], [0.5, 0.75]):
        table = options("LocalResponseNormalizationOptions", radius=radius, bias=1.5, alpha=0.3, beta=beta)
        batch.op("LOCAL_RESPONSE_NORMALIZATION", [batch.random((2, 3, 2, 9), "float32")], "float32", table=table)
    batch.check(resolver=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)


@pytest.mark.parametrize(
    ("shape", "beta", "output", "cause"),
    [((), 1, (1 / 256, -128), "scalar"), ((3,), 1, (1 / 256, 0), "must have"), ((3,), 0, (1 / 256, -128), "beta")],
)
def test_refused(shape, beta, output, cause):
    batch = Batch()
    batch.op("SOFTMAX", [batch.random(shape, "int8")], "int8", output, options("SoftmaxOptions", beta=beta))
    batch.refused("invalid", cause)
