"""The LSTM operators, with float, hybrid and int8 kernels."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import pytest
from graphs import Graph, options, random_values, schema
from harness import RefusedError, assert_agrees, run_ours
from paths import SHARED, needs_shared

ACTIVATIONS = schema.ActivationFunctionType

# A hybrid kernel rounds its activations to 8 bits, so a last-place difference can become a whole step.
HYBRID_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Cell:
    kind: str = "float"  # Or "hybrid" or "int8".
    cifg: bool = False
    peephole: bool = False
    norm: bool = False
    projection: int = 0  # Its width.
    diagonal: bool = False
    cells: int = 12

    @property
    def outputs(self):
        return self.projection or self.cells


def variants(kind):
    for cifg, peephole, norm, projected in itertools.product([False, True], repeat=4):
        # LiteRT's int8 peephole is sound only if a projection keeps the width.
        width = 12 if peephole and kind == "int8" else 5
        yield Cell(kind, cifg, peephole, norm, width * projected)


class Maker:
    """Makes the operands of one cell."""

    def __init__(self, graph, rng, cell):
        self.graph, self.rng, self.cell = graph, rng, cell

    def constant(self, shape, spread, *, hybrid="float32", int8):
        dtype = {"float": "float32", "hybrid": hybrid, "int8": int8}[self.cell.kind]
        values = self.rng.normal(0, spread, shape)
        if dtype == "float32":
            return self.graph.constant(values, dtype)
        scale = np.abs(values).max() / {"int8": 127, "int16": 32767, "int32": 5000}[dtype]
        return self.graph.constant(np.round(values / scale), dtype, (scale, 0))

    def matrix(self, rows, columns):
        return self.constant([rows, columns], columns**-0.5, hybrid="int8", int8="int8")

    def gates(self, make, count=4, *, wanted=True):
        return [make() if wanted and not (gate == 0 and self.cell.cifg) else -1 for gate in range(count)]

    def weights(self, features):
        return self.gates(lambda: self.matrix(self.cell.cells, features))

    def parameters(self, features):
        cell, vector = self.cell, [self.cell.cells]
        diagonal = self.gates(lambda: self.constant(vector, 0.5, int8="int8"), wanted=cell.diagonal)
        projection = [self.matrix(cell.outputs, cell.cells), self.constant([cell.outputs], 0.1, int8="int32")]
        return [
            *self.weights(features),
            *(diagonal if cell.diagonal else self.weights(cell.outputs)),
            *self.gates(lambda: self.constant(vector, 0.5, hybrid="int8", int8="int16"), 3, wanted=cell.peephole),
            *self.gates(lambda: self.constant(vector, 0.5, int8="int32")),
            *(projection if cell.projection else [-1, -1]),
        ]

    def norm(self):
        return self.gates(lambda: self.constant([self.cell.cells], 1, int8="int16"), wanted=self.cell.norm)

    def states(self, batch, output=("float32", None), cell=("float32", None)):
        return [
            self.graph.tensor(*output, [batch, self.cell.outputs], variable=True),
            self.graph.tensor(*cell, [batch, self.cell.cells], variable=True),
        ]


def lstm_model(rng, cell, shape, *, cell_exponent=-12, **fields):
    """LSTM for a shape of two dimensions, else UNIDIRECTIONAL_SEQUENCE_LSTM."""
    graph = Graph()
    make = Maker(graph, rng, cell)
    batch = shape[1 if fields.get("time_major") else 0]
    fields.setdefault("fused_activation_function", ACTIVATIONS.TANH)
    if cell.kind == "int8":
        result, hidden = (("int8", (rng.uniform(0.005, 0.01), rng.integers(-30, 30))) for _ in range(2))
        x = graph.input(shape, "int8", (0.02, rng.integers(-128, 128)))
        states = make.states(batch, result, ("int16", (2.0**cell_exponent, 0)))
        intermediates = [graph.tensor("int16", (rng.uniform(2e-4, 5e-4), 0), [0]) for _ in range(4)]
        intermediates.append(graph.tensor(*(hidden if cell.projection else result), [0]))
    else:
        result, x, states, intermediates = (), graph.input(shape), make.states(batch), None
    name, table = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTMOptions"
    if len(shape) == 2:
        name, table = "LSTM", "LSTMOptions"
    inputs = [x, *make.parameters(shape[-1]), *states, *make.norm()]
    output = graph.output(*result, shape=[*shape[:-1], cell.outputs])
    graph.op(name, inputs, output, options(table, **fields), intermediates=intermediates)
    return graph


def check(rng, cell, shape, **fields):
    graph = lstm_model(rng, cell, shape, **fields)
    if len(shape) == 2:
        # A second step, from the state that the first one left.
        second = graph.graph.operators[0]
        tensor = graph.graph.tensors[second.outputs[0]]
        q = tensor.quantization
        output = graph.output(tensor.type, q and (q.scale, q.zeroPoint))
        graph.op("LSTM", second.inputs, output, second.builtinOptions, intermediates=second.intermediates)
    x = random_values(rng, shape, "int8" if cell.kind == "int8" else "float32")
    values = assert_agrees(graph, [x], HYBRID_TOLERANCE if cell.kind == "hybrid" else 1e-4)
    assert np.unique(values[graph.graph.outputs[0]]).size > 2


@pytest.mark.parametrize("cell", [*variants("float"), *variants("hybrid"), *variants("int8")], ids=str)
def test_variants(cell):
    rng = np.random.default_rng(1)
    check(rng, cell, [2, 6, 7], time_major=False)
    check(rng, cell, [6, 3, 7], time_major=True, cell_clip=0.8, proj_clip=0.4, asymmetric_quantize_inputs=True)
    check(rng, cell, [3, 7])


@pytest.mark.parametrize("activation", ["RELU", "RELU_N1_TO_1", "RELU6"])
def test_activations(activation):
    check(np.random.default_rng(2), Cell(), [2, 5, 4], fused_activation_function=getattr(ACTIVATIONS, activation))


@pytest.mark.parametrize("kind", ["float", "hybrid"])
def test_diagonal_recurrent_weights(kind):
    check(np.random.default_rng(3), Cell(kind, diagonal=True), [2, 5, 4], diagonal_recurrent_tensors=True)


@pytest.mark.parametrize("exponent", range(-15, -8))
def test_int8_cell_scales(exponent):
    cell = Cell("int8", peephole=True, cells=37)
    check(np.random.default_rng(4), cell, [1, 40, 33], cell_exponent=exponent)


def test_twenty_inputs():
    rng = np.random.default_rng(5)
    graph = lstm_model(rng, Cell(), [1, 4, 3])
    del graph.graph.operators[0].inputs[20:]
    assert_agrees(graph, [random_values(rng, [1, 4, 3])])


def test_weights_that_are_computed():
    rng = np.random.default_rng(6)
    graph = lstm_model(rng, Cell(), [1, 4, 3])
    graph.graph.operators[0].inputs[2] = graph.input([12, 3])
    assert_agrees(graph, [random_values(rng, [1, 4, 3]), random_values(rng, [12, 3])])


def test_an_empty_sequence():
    graph = lstm_model(np.random.default_rng(7), Cell(), [2, 0, 3])
    assert_agrees(graph, [np.zeros([2, 0, 3], "float32")])


@pytest.mark.parametrize("kind", ["float", "hybrid"])
@pytest.mark.parametrize("aux", ["none", "with weights", "backward input"])
@pytest.mark.parametrize(("time_major", "merge"), list(itertools.product([False, True], repeat=2)))
def test_bidirectional(kind, aux, time_major, merge):
    rng, graph = np.random.default_rng(8), Graph()
    # With merged outputs and the batch first, LiteRT looks for the second sequence's state in the wrong place.
    batch = 1 if merge and not time_major else 2
    shape = [5, batch, 4] if time_major else [batch, 5, 4]
    cell = Cell(kind, peephole=True, cifg=merge, projection=6 * time_major)
    forward, backward = Maker(graph, rng, cell), Maker(graph, rng, replace(cell, peephole=False))
    inputs = [graph.input(shape), *forward.parameters(4), *backward.parameters(4)]
    inputs += [*forward.states(batch), *backward.states(batch), -1 if aux == "none" else graph.input(shape)]
    inputs += [*forward.weights(4), *backward.weights(4)] if aux == "with weights" else [-1] * 8
    fields = {"fused_activation_function": ACTIVATIONS.TANH, "time_major": time_major, "merge_outputs": merge}
    outputs = [graph.output() for _ in range(1 if merge else 2)]
    graph.op("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, outputs, options("BidirectionalSequenceLSTMOptions", **fields))
    values = [random_values(rng, shape) for _ in graph.graph.inputs]
    assert_agrees(graph, values, HYBRID_TOLERANCE if kind == "hybrid" else 1e-5)


# The projection's bias (17) is optional, and input 21 turns layer norm on.
DAMAGE = [(i, "too small") for i in range(1, 24)] + [(i, "left out") for i in range(1, 24) if i not in (17, 21)]


@pytest.mark.parametrize("kind", ["float", "int8"])
@pytest.mark.parametrize(("position", "damage"), DAMAGE)
def test_a_damaged_operand_is_refused(kind, position, damage):
    graph = lstm_model(np.random.default_rng(9), Cell(kind, peephole=True, norm=True, projection=12), [1, 2, 3])
    inputs = graph.graph.operators[0].inputs
    if damage == "left out":
        inputs[position] = -1
    else:
        graph.graph.tensors[inputs[position]].shape[-1] -= 1
    with pytest.raises(RefusedError, match="invalid"):
        run_ours(graph, [np.zeros([1, 2, 3], "int8" if kind == "int8" else "float32")])


@pytest.mark.parametrize(("exponent", "message"), [(-11.5, "power of two"), (-8, "takes only"), (-16, "takes only")])
def test_an_unusable_cell_scale_is_refused(exponent, message):
    graph = lstm_model(np.random.default_rng(10), Cell("int8"), [1, 2, 3], cell_exponent=exponent)
    with pytest.raises(RefusedError, match=message):
        run_ours(graph, [np.zeros([1, 2, 3], "int8")])


def test_a_batch_that_the_state_does_not_fit_is_refused():
    with pytest.raises(RefusedError, match=r"a batch of 2 needs \[2,12\]"):
        run_ours(lstm_model(np.random.default_rng(11), Cell(), [1, 2, 3]), [np.zeros([2, 2, 3], "float32")])


@needs_shared
@pytest.mark.parametrize(("name", "dtype"), [("model", "float32"), ("upstream_int8", "int8")])
def test_a_public_model(name, dtype):
    content = (SHARED / f"corpus/mnist_lstm/{name}.tflite").read_bytes()
    assert_agrees(content, [random_values(np.random.default_rng(12), [1, 28, 28], dtype)])
