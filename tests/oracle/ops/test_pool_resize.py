"""Pools and resizes."""

import itertools

import numpy as np
import pytest
from arithmetic import ACTIVATIONS, QUANTIZED, Batch
from graphs import options

SAME, VALID = 0, 1


def pool(size, stride, padding=VALID, activation=0):
    return options(
        "Pool2DOptions",
        padding=padding,
        filter_height=size[0],
        filter_width=size[1],
        stride_h=stride[0],
        stride_w=stride[1],
        fused_activation_function=activation,
    )


@pytest.mark.parametrize(
    ("name", "dtype"),
    [*itertools.product(["AVERAGE_POOL_2D", "MAX_POOL_2D"], ["float32", *QUANTIZED]), ("L2_POOL_2D", "float32")],
)
def test_pools(name, dtype):
    batch = Batch()
    for padding, activation, channels, batches in itertools.product([SAME, VALID], ACTIVATIONS, [1, 5, 35], [0, 1, 2]):
        shape = (batches, *batch.rng.integers(6, 12, 2), channels)
        size = batch.rng.integers(1, 7 if padding == VALID else 14, 2)
        quantization = batch.quantization(dtype)
        table = pool(size, batch.rng.integers(1, 4, 2), padding, activation)
        batch.op(name, [batch.random(shape, dtype, quantization)], dtype, quantization, table)
    batch.check()


@pytest.mark.parametrize("dtype", ["float32", *QUANTIZED])
@pytest.mark.parametrize("name", ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
def test_resizes(name, dtype):
    batch = Batch()
    modes = [(False, False), (True, False), (False, True)] + ([(True, True)] if "NEAREST" in name else [])
    sizes = [((4, 6), (8, 12)), ((7, 5), (3, 11)), ((1, 1), (4, 3)), ((9, 8), (1, 1)), ((13, 3), (29, 17))]
    for (corners, centres), (source, result) in itertools.product(modes, sizes):
        table = options(f"{name.title().replace('_', '')}Options", align_corners=corners, half_pixel_centers=centres)
        quantization = batch.quantization(dtype)
        image = batch.random((2, *source, batch.rng.choice([1, 3, 19])), dtype, quantization)
        batch.op(name, [image, batch.constant(result)], dtype, quantization, table)
    batch.check()


def test_a_step_that_was_rounded_up_stays_within_the_input():
    """5 / 2000 becomes 3 / 1024, so the last positions lie beyond the fifth pixel."""
    batch = Batch()
    image = batch.feed(np.int8([0, 10, 20, 30, 40]).reshape(1, 1, 5, 1), (1, 0))
    output = batch.op("RESIZE_BILINEAR", [image, batch.constant([1, 2000])], "int8", (1, 0))
    assert set(batch.run()[output].flat[1400:]) == {40}


@pytest.mark.parametrize(
    ("shape", "table", "cause"),
    [
        ((1, 4, 4), pool((2, 2), (1, 1)), "must have 4 dimensions"),
        ((1, 4, 4, 1), pool((2, 2), (0, 1)), "stride is 0"),
        ((1, 4, 4, 1), pool((0, 2), (1, 1)), "size of 0"),
        ((1, 4, 4, 1), pool((9, 2), (1, 1)), "does not fit"),
    ],
)
def test_malformed_pool(shape, table, cause):
    batch = Batch()
    batch.op("AVERAGE_POOL_2D", [batch.random(shape, "float32")], "float32", table=table)
    batch.refused("invalid", cause)


@pytest.mark.parametrize(
    ("shape", "size", "cause"),
    [
        ((1, 2, 2, 1), [4], "a height and a width"),
        ((1, 2, 2, 1), [4, -1], "dimension of -1"),
        ((1, 2, 2, 1), [4, 0], "would be empty"),
        ((1, 0, 2, 1), [4, 4], "empty image"),
    ],
)
def test_malformed_resize(shape, size, cause):
    batch = Batch()
    batch.op("RESIZE_BILINEAR", [batch.random(shape, "float32"), batch.constant(size)], "float32")
    batch.refused("invalid", cause)
