"""The simple RNN operators and SVDF."""

import numpy as np
import pytest
from graphs import Graph, options, random_values, schema
from harness import RefusedError, assert_agrees, run_ours

ACTIVATIONS = schema.ActivationFunctionType
UNITS = 6

# The weights' type, whether a hybrid kernel rounds asymmetrically, and the tolerance: there a last-place
# difference can become a whole step.
KINDS = [("float32", False, 1e-5), ("int8", False, 1e-2), ("int8", True, 1e-2)]


def weights(graph, rng, shape, dtype="float32", most=127):
    values = rng.normal(0, shape[-1] ** -0.5, shape)
    if dtype == "float32":
        return graph.constant(values, dtype)
    scale = np.abs(values).max() / most
    return graph.constant(np.round(values / scale), dtype, (scale, 0))


def cell(graph, rng, batch, features, dtype):
    return [
        weights(graph, rng, [UNITS, features], dtype),
        weights(graph, rng, [UNITS, UNITS], dtype),
        weights(graph, rng, [UNITS]),
        graph.tensor(shape=[batch, UNITS], variable=True),
    ]


@pytest.mark.parametrize(("dtype", "asymmetric", "tolerance"), KINDS)
def test_rnn(dtype, asymmetric, tolerance):
    rng, graph = np.random.default_rng(0), Graph()
    operands = cell(graph, rng, 3, 5, dtype)
    table = options("RNNOptions", fused_activation_function=ACTIVATIONS.RELU, asymmetric_quantize_inputs=asymmetric)
    for _ in range(3):
        graph.op("RNN", [graph.input([3, 5]), *operands], graph.output(), table)
    assert_agrees(graph, list(random_values(rng, [3, 3, 5])), tolerance)


def sequence_model(rng, dtype="float32", **fields):
    graph = Graph()
    inputs = [graph.input([4, 3, 5]), *cell(graph, rng, 3 if fields.get("time_major") else 4, 5, dtype)]
    table = options("SequenceRNNOptions", fused_activation_function=ACTIVATIONS.TANH, **fields)
    graph.op("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, graph.output(), table)
    return graph


@pytest.mark.parametrize(("dtype", "asymmetric", "tolerance"), KINDS)
@pytest.mark.parametrize("time_major", [False, True])
def test_sequence_rnn(dtype, asymmetric, tolerance, time_major):
    rng = np.random.default_rng(1)
    graph = sequence_model(rng, dtype, time_major=time_major, asymmetric_quantize_inputs=asymmetric)
    assert_agrees(graph, [random_values(rng, [4, 3, 5])], tolerance)


def bidirectional_model(rng, dtype, *, aux="none", time_major=False, merge=False, asymmetric=False):
    graph, shape, batch = Graph(), [4, 3, 5], 3 if time_major else 4
    inputs = [graph.input(shape), *cell(graph, rng, batch, 5, dtype), *cell(graph, rng, batch, 5, dtype)]
    inputs.append(-1 if aux == "none" else graph.input(shape))
    inputs += [weights(graph, rng, [UNITS, 5], dtype) if aux == "with weights" else -1 for _ in range(2)]
    table = options(
        "BidirectionalSequenceRNNOptions",
        fused_activation_function=ACTIVATIONS.TANH,
        time_major=time_major,
        merge_outputs=merge,
        asymmetric_quantize_inputs=asymmetric,
    )
    graph.op("BIDIRECTIONAL_SEQUENCE_RNN", inputs, [graph.output() for _ in range(1 if merge else 2)], table)
    return graph


@pytest.mark.parametrize(("dtype", "asymmetric", "tolerance"), KINDS)
@pytest.mark.parametrize("aux", ["none", "with weights", "backward input"])
@pytest.mark.parametrize("merge", [False, True])
def test_bidirectional_rnn(dtype, asymmetric, tolerance, aux, merge):
    rng = np.random.default_rng(2)
    for time_major in [False, True] if dtype == "float32" else [False]:
        graph = bidirectional_model(rng, dtype, aux=aux, time_major=time_major, merge=merge, asymmetric=asymmetric)
        assert_agrees(graph, [random_values(rng, [4, 3, 5]) for _ in graph.graph.inputs], tolerance)


def test_the_hybrid_kernel_that_litert_gets_wrong_is_refused():
    graph = bidirectional_model(np.random.default_rng(2), "int8", time_major=True)
    with pytest.raises(RefusedError, match=r"unsupported.*once for each of its steps"):
        run_ours(graph, [np.zeros([4, 3, 5], "float32")])


def svdf_model(rng, dtype="float32", *, integer=False, rank=2, bias=True, activation="RELU", **fields):
    """Five steps on one state that remembers three, each with an input of shape [2,7] and an output."""
    graph, filters = Graph(), UNITS * rank
    operands = [
        weights(graph, rng, [filters, 7], dtype),
        weights(graph, rng, [filters, 3], *(("int16", 511) if integer else (dtype,))),
        weights(graph, rng, [UNITS], *(("int32", 10**6) if integer else ())) if bias else -1,
        graph.tensor(*(("int16", (2e-4, 0)) if integer else ()), shape=[2, filters * 3], variable=True),
    ]
    table = options("SVDFOptions", rank=rank, fused_activation_function=getattr(ACTIVATIONS, activation), **fields)
    for _ in range(5):
        x, y = (("int8", (scale, rng.integers(-50, 50))) if integer else () for scale in (0.02, 0.04))
        graph.op("SVDF", [graph.input([2, 7], *x), *operands], graph.output(*y, shape=[2, UNITS]), table)
    return graph


@pytest.mark.parametrize(("dtype", "asymmetric", "tolerance"), KINDS)
@pytest.mark.parametrize(
    ("rank", "bias", "activation"), [(1, True, "RELU"), (3, False, "NONE"), (2, True, "TANH"), (2, True, "SIGN_BIT")]
)
def test_svdf(dtype, asymmetric, tolerance, rank, bias, activation):
    rng = np.random.default_rng(3)
    graph = svdf_model(rng, dtype, rank=rank, bias=bias, activation=activation, asymmetric_quantize_inputs=asymmetric)
    assert_agrees(graph, list(random_values(rng, [5, 2, 7])), tolerance)


@pytest.mark.parametrize(("rank", "bias"), [(1, True), (2, False), (4, True)])
def test_int8_svdf(rank, bias):
    rng = np.random.default_rng(4)
    graph = svdf_model(rng, "int8", integer=True, rank=rank, bias=bias)
    assert_agrees(graph, list(random_values(rng, [5, 2, 7], "int8")))


@pytest.mark.parametrize("position", range(1, 5))
@pytest.mark.parametrize("make", [sequence_model, svdf_model])
def test_an_operand_of_the_wrong_size_is_refused(make, position):
    graph = make(np.random.default_rng(5))
    tensors = graph.graph.tensors
    tensors[graph.graph.operators[0].inputs[position]].shape[-1] -= 1
    with pytest.raises(RefusedError, match="invalid"):
        run_ours(graph, [np.zeros(tensors[i].shape, "float32") for i in graph.graph.inputs])


@pytest.mark.parametrize("rank", [0, -2, 5])
def test_a_rank_that_does_not_divide_the_filters_is_refused(rank):
    graph = svdf_model(np.random.default_rng(6))
    graph.graph.operators[0].builtinOptions.rank = rank
    with pytest.raises(RefusedError, match="do not divide"):
        run_ours(graph, list(np.zeros([5, 2, 7], "float32")))
