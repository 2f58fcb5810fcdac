import itertools

import pytest
from graphs import options
from movement import COMMON, Case, Data, Fed, random_shape, trials


def blockwise(name, shape, block):
    table = "DepthToSpaceOptions" if name == "DEPTH_TO_SPACE" else "SpaceToDepthOptions"
    return Case(name, Data(shape), table=options(table, block_size=block))


@trials(21, [*COMMON, "bool"])
def test_transpose(rng, dtype):
    shape = random_shape(rng, 1, 6)
    order = rng.permutation(len(shape)) - len(shape) * rng.integers(0, 2, len(shape))
    Case("TRANSPOSE", Data(shape), Fed(order.tolist())).agrees(dtype)


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_transposes_larger_than_a_tile(order):
    Case("TRANSPOSE", Data((2, 37, 70, 3)), list(order)).agrees(["int8", "float32"][order[0] % 2])


def test_empty_transpose():
    Case("TRANSPOSE", Data((2, 0, 3)), [2, 0, 1]).agrees()


@trials(10, ["float32", "int8", "uint8", "int32", "int64"])
def test_depth_and_space(rng, dtype):
    batch, height, width, depth, block = random_shape(rng, 5, 5, largest=3)
    blockwise("DEPTH_TO_SPACE", (batch, height, width, depth * block**2), block).agrees(dtype)
    blockwise("SPACE_TO_DEPTH", (batch, height * block, width * block, depth), block).agrees(dtype)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("TRANSPOSE", Data((2, 3)), [0, 0]), "axis 0 twice"),
        (Case("TRANSPOSE", Data((2, 3)), [0, 2]), "axis 2 does not exist"),
        (Case("TRANSPOSE", Data((2, 3)), [0]), "permutation has shape"),
        (blockwise("DEPTH_TO_SPACE", (1, 2, 2, 6), 2), "6 channels cannot fill"),
        (blockwise("DEPTH_TO_SPACE", (1, 2, 2, 4), 0), "block size is 0"),
        (blockwise("SPACE_TO_DEPTH", (1, 2, 3, 4), 2), "2x3 cannot be cut"),
        (blockwise("SPACE_TO_DEPTH", (2, 2, 4), 2), "4 dimensions"),
    ],
)
def test_malformed(case, message):
    case.is_refused(message)
