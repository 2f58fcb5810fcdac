import numpy as np
import pytest
from graphs import options
from movement import COMMON, Case, Data, Fed, random_shape, trials

WITHOUT_INT16 = ["float32", "int8", "uint8", "int32", "int64"]


def one_hot(indices, depth, axis=-1):
    return Case("ONE_HOT", indices, depth, Data(()), Data(()), table=options("OneHotOptions", axis=axis))


def sparse_to_dense(indices, shape, values):
    return Case("SPARSE_TO_DENSE", indices, shape, Data(values), Data(()), table=options("SparseToDenseOptions"))


@trials(18, [*WITHOUT_INT16, "bool"])
def test_scatter_nd(rng, dtype):
    shape, outer = random_shape(rng, 1, 4, largest=3), random_shape(rng, 1, 2)
    depth = rng.integers(1, len(shape) + 1)
    indices = rng.integers(0, shape[:depth], (*outer, depth), np.int32)
    Case("SCATTER_ND", Fed(indices), Data(outer + shape[depth:]), list(shape)).agrees(dtype)


@trials(10, WITHOUT_INT16)
def test_sparse_to_dense(rng, dtype):
    shape = random_shape(rng, 1, 4)
    indices = rng.integers(0, shape, (5, len(shape)), rng.choice(["int32", "int64"]))
    sparse_to_dense(Fed(indices), list(shape), (5,) if rng.random() < 0.6 else ()).agrees(dtype)


def test_sparse_to_dense_with_plain_indices():
    sparse_to_dense(Fed(2), [4], ()).agrees()
    sparse_to_dense(Fed([3, 0]), [4], (2,)).agrees()


@trials(18, [*WITHOUT_INT16, "bool"])
def test_one_hot(rng, dtype):
    indices = rng.integers(-1, 6, random_shape(rng, 0, 3), rng.choice(["int32", "int64"]))
    one_hot(Fed(indices), 5, int(rng.integers(-1, indices.ndim + 1))).agrees(dtype)


def test_one_hot_of_no_depth():
    one_hot(Fed([0, 1]), 0).agrees()


@trials(12, COMMON)
def test_diagonals(rng, dtype):
    shape = random_shape(rng, 2, 4)
    Case("MATRIX_DIAG", Data(shape[1:])).agrees(dtype)
    Case("MATRIX_SET_DIAG", Data(shape), Data((*shape[:-2], min(shape[-2:])))).agrees(dtype)


@pytest.mark.parametrize("index", [-1, 3])
def test_an_index_out_of_range_fails(index):
    for case in [Case("SCATTER_ND", Fed([[index]]), Data((1,)), [3]), sparse_to_dense(Fed([index]), [3], ())]:
        case.is_refused(f"index {index} is outside an axis of size 3", "failed")


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("SCATTER_ND", [[0, 0]], Data((1,)), [3]), "cannot address"),
        (Case("SCATTER_ND", [[0]], Data((1, 2)), [3, 3]), r"must have shape \[1,3\]"),
        (sparse_to_dense([[0, 0]], [3], ()), "cannot address"),
        (sparse_to_dense([0, 1], [3], (1,)), "list of values"),
        (one_hot([0], -1), "dimension of -1"),
        (one_hot([0], 2, axis=2), "axis 2 does not exist"),
        (Case("MATRIX_DIAG", Data(())), "is a scalar"),
        (Case("MATRIX_SET_DIAG", Data((3,)), Data((3,))), "at least 2 dimensions"),
        (Case("MATRIX_SET_DIAG", Data((3, 3)), Data((2,))), r"must have shape \[3\]"),
    ],
)
def test_malformed(case, message):
    case.is_refused(message)
