import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType
from graphs import Graph, options, random_quantization, random_values, schema
from harness import RefusedError, assert_agrees, invoke, litert, run_ours
from movement import trials


def index_vector(values):
    vector = schema.Int32VectorT()
    vector.values = list(values)
    return schema.SparseIndexVector.Int32Vector, vector


def sparse_model(shape, stored, order, levels, block_map=(), quantization=None):
    """Each level is a dense size, or segments and indices."""
    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.blockMap, sparsity.dimMetadata = list(order), list(block_map), []
    for level in levels:
        metadata = schema.DimensionMetadataT()
        if isinstance(level, int):
            metadata.denseSize = level
        else:
            metadata.format = schema.DimensionType.SPARSE_CSR
            metadata.arraySegmentsType, metadata.arraySegments = index_vector(level[0])
            metadata.arrayIndicesType, metadata.arrayIndices = index_vector(level[1])
        sparsity.dimMetadata.append(metadata)
    graph = Graph()
    constant = graph.constant(stored, quantization=quantization)
    graph.graph.tensors[constant].shape, graph.graph.tensors[constant].sparsity = list(shape), sparsity
    graph.op("DENSIFY", [constant], graph.output(stored.dtype, quantization))
    return graph


@trials(24, ["float32", "float16", "int8"])
def test_densify(rng, dtype):
    rank = int(rng.integers(1, 5))
    counts = rng.integers(1, 5, rank).tolist()
    blocks = {axis: int(rng.integers(1, 4)) for axis in range(rank) if rng.random() < 0.4}
    order = rng.permutation(rank).tolist()
    levels, positions = [], 1
    for size in (counts[axis] for axis in order):
        if rng.random() < 0.4:
            levels.append(size)
            positions *= size
        else:
            present = rng.random((positions, size)) < 0.6
            present[0, 0] = True
            levels.append(([0, *present.sum(axis=1).cumsum().tolist()], present.nonzero()[1].tolist()))
            positions = int(present.sum())
    stored = random_values(rng, positions * int(np.prod(list(blocks.values()))), dtype)
    shape = [count * blocks.get(axis, 1) for axis, count in enumerate(counts)]
    order += range(rank, rank + len(blocks))
    model = sparse_model(shape, stored, order, [*levels, *blocks.values()], blocks, random_quantization(rng, dtype))
    assert_agrees(model, [], tolerance=0)


def test_a_dense_layer_reads_sparse_weights_as_they_are_stored():
    graph = sparse_model((2, 4), np.float32([2, 3, 5]), [0, 1], [2, ([0, 2, 3], [0, 3, 1])])
    (matrix,), (y,) = graph.graph.operators.pop().inputs, graph.graph.outputs
    graph.op("FULLY_CONNECTED", [graph.input([1, 4]), matrix, -1], y, options("FullyConnectedOptions"), version=8)
    inputs = [np.float32([[1, 10, 100, 1000]])]
    interpreter = litert(graph, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    invoke(interpreter, inputs)
    assert run_ours(graph, inputs)[y].tolist() == interpreter.get_tensor(y).tolist() == [[3002, 50]]


def test_an_index_out_of_range_is_refused():
    with pytest.raises(RefusedError, match="out of range"):
        run_ours(sparse_model((2, 4), np.ones(2, np.float32), [0, 1], [2, ([0, 1, 2], [4, 0])]), [])


def test_a_dense_input_is_refused():
    graph = Graph()
    graph.op("DENSIFY", [graph.constant([1.0], "float32")], graph.output())
    with pytest.raises(RefusedError, match="not a sparse constant"):
        run_ours(graph, [])
