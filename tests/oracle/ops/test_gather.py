import numpy as np
import pytest
from graphs import Graph, options, random_values
from harness import RefusedError, assert_agrees, run_ours
from movement import COMMON, Case, Data, Fed, random_shape, trials

INDEX_TYPES = ["int16", "int32", "int64"]


def gather(shape, indices, **fields):
    return Case("GATHER", Data(shape), indices, table=options("GatherOptions", **fields))


@trials(28, [*COMMON, "bool"])
def test_gather(rng, dtype):
    shape = random_shape(rng, 1, 4)
    axis = int(rng.integers(len(shape)))
    batch_dims = int(rng.integers(axis + 1))
    indices = rng.integers(0, shape[axis], shape[:batch_dims] + random_shape(rng, 0, 2), rng.choice(INDEX_TYPES))
    gather(shape, Fed(indices), axis=axis - len(shape) * int(rng.integers(2)), batch_dims=batch_dims).agrees(dtype)


def test_unusual_gathers():
    gather((3, 2), np.zeros(0, np.int32)).agrees()
    gather((2, 3), [[0], [2]], axis=1, batch_dims=-1).agrees()


@trials(14, [*COMMON, "bool"])
def test_gather_nd(rng, dtype):
    shape = random_shape(rng, 1, 4)
    depth = rng.integers(1, len(shape) + 1)
    indices = rng.integers(0, shape[:depth], (*random_shape(rng, 0, 2), depth)).astype(rng.choice(INDEX_TYPES))
    Case("GATHER_ND", Data(shape), Fed(indices)).agrees(dtype)


@trials(6)
def test_embedding_lookup(rng, dtype):
    shape = random_shape(rng, 2, 4)
    Case("EMBEDDING_LOOKUP", Fed(rng.integers(0, shape[0], 7, np.int32)), Data(shape, constant=True)).agrees(dtype)


def hybrid_lookup(dtype, scales):
    graph = Graph()
    table = graph.constant(random_values(np.random.default_rng(0), (3, 2, 5), dtype), dtype, (scales, 0))
    graph.op("EMBEDDING_LOOKUP", [graph.input((4,), "int32"), table], graph.output())
    return graph, [np.array([2, 0, 1, 2], np.int32)]


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("scales", [0.03, [0.01, 0.2, 0.07]])
def test_hybrid_embedding_lookup(dtype, scales):
    assert_agrees(*hybrid_lookup(dtype, scales), tolerance=0)


def test_a_table_with_too_few_scales_is_refused():
    with pytest.raises(RefusedError, match="2 scales"):
        run_ours(*hybrid_lookup("int8", [0.1, 0.2]))


@pytest.mark.parametrize("index", [-1, 3])
def test_an_index_out_of_range_fails(index):
    for case in [
        gather((3, 2), Fed([index])),
        Case("GATHER_ND", Data((2, 3)), Fed([[0, index]])),
        Case("EMBEDDING_LOOKUP", Fed([index]), Data((3, 2))),
    ]:
        case.is_refused(f"index {index} is outside an axis of size 3", "failed")


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (gather((3,), [0], axis=1), "axis 1 does not exist"),
        (gather((3, 2), [0], batch_dims=1), "batch_dims is 1"),
        (gather((3, 2), [[0]], axis=1, batch_dims=1), "differ in their batch dimensions"),
        (gather((3,), np.zeros(1, np.float32)), "indices are float32"),
        (Case("GATHER_ND", Data((3,)), [[0, 0]]), "cannot address"),
        (Case("GATHER_ND", Data((3,)), 0), "cannot address"),
        (Case("EMBEDDING_LOOKUP", [0], Data((3,))), "at least 2 dimensions"),
    ],
)
def test_malformed(case, message):
    case.is_refused(message)
