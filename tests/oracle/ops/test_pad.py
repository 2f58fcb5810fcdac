import numpy as np
import pytest
from graphs import options
from movement import COMMON, Case, Data, Fed, random_shape, trials

REFLECT, SYMMETRIC = (options("MirrorPadOptions", mode=mode) for mode in (0, 1))


@trials(21, [*COMMON, "bool"])
def test_pad(rng, dtype):
    shape = random_shape(rng)
    paddings = rng.integers(0, 3, (len(shape), 2)).astype(rng.choice(["int32", "int64"]))
    Case("PAD", Data(shape), paddings).agrees(dtype)
    Case("PADV2", Data(shape), Fed(paddings), Data(())).agrees(dtype)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_wide_borders_and_empty_inputs(dtype):
    Case("PAD", Data((1, 9, 9, 3)), [[0, 0], [3, 5], [13, 1], [0, 0]]).agrees(dtype)
    Case("PAD", Data((0, 3)), [[1, 1], [0, 1]]).agrees(dtype)


@trials(18)
def test_mirror_pad(rng, dtype):
    shape = random_shape(rng)
    for table, edge in [(REFLECT, 1), (SYMMETRIC, 0)]:
        paddings = [rng.integers(0, size - edge, 2, endpoint=True).tolist() for size in shape]
        Case("MIRROR_PAD", Data(shape), paddings, table=table).agrees(dtype)


@trials(6)
def test_dilate(rng, dtype):
    shape = random_shape(rng)
    Case("DILATE", Data(shape), rng.integers(1, 4, len(shape), np.int32), Data(())).agrees(dtype)


@trials(36)
def test_space_to_batch_and_back(rng, dtype):
    spatial = int(rng.integers(1, 3))
    blocks, counts = rng.integers(1, 5, (2, spatial))
    before = rng.integers(0, blocks * counts)
    after = rng.integers(0, blocks * counts - before)
    margins = np.stack([before, after], axis=1).tolist()
    space = (2, *(blocks * counts - before - after), 3)
    Case("SPACE_TO_BATCH_ND", Data(space), blocks.tolist(), margins).agrees(dtype)
    Case("BATCH_TO_SPACE_ND", Data((2 * blocks.prod(), *counts, 3)), blocks.tolist(), margins).agrees(dtype)


def test_negative_padding_before_batching_crops():
    Case("SPACE_TO_BATCH_ND", Data((1, 9, 2)), [3], [[-2, -1]]).agrees()


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("PAD", Data((2, 2)), [[1, 1]]), r"must have shape \[2,2\]"),
        (Case("PAD", Data((2,)), [[-1, 1]]), "negative padding"),
        (Case("PAD", Data((2,)), [[2**31 - 1, 2**31 - 1]]), "would have a dimension"),
        (Case("PADV2", Data((2,)), [[1, 1]], Data((0,))), "must be one value"),
        (Case("MIRROR_PAD", Data((2,)), [[2, 0]], table=REFLECT), "too small to mirror"),
        (Case("MIRROR_PAD", Data((2,)), [[0, 3]], table=SYMMETRIC), "too small to mirror"),
        (Case("DILATE", Data((2,)), [0], Data(())), "dilation of 0"),
        (Case("SPACE_TO_BATCH_ND", Data((1, 4, 1)), [0], [[0, 0]]), "block size of 0"),
        (Case("SPACE_TO_BATCH_ND", Data((1, 4, 1)), [3], [[0, 1]]), "no multiple of the block size"),
        (Case("SPACE_TO_BATCH_ND", Data((4, 1)), [], []), "3 or 4 dimensions"),
        (Case("BATCH_TO_SPACE_ND", Data((3, 4, 1)), [2], [[0, 0]]), "batch of 3"),
        (Case("BATCH_TO_SPACE_ND", Data((2, 4, 1)), [2], [[-1, 0]]), "negative crops"),
        (Case("BATCH_TO_SPACE_ND", Data((2, 4, 1)), [2], [[5, 4]]), "dimension of -1"),
    ],
)
def test_malformed(case, message):
    case.is_refused(message)
