import numpy as np
import pytest
from graphs import Graph, options
from repairing import assert_repairs, assert_untouched, operators_of, repair

TO_FIRST, TO_LAST = (0, 3, 1, 2), (0, 2, 3, 1)


class Layouts(Graph):
    """Keeps track of shapes, which the repair reads."""

    def shape(self, tensor):
        return np.array(self.graph.tensors[tensor].shape)

    def ints(self, values):
        return self.constant(values, "int32")

    def transpose(self, x, permutation):
        return self.op("TRANSPOSE", [x, self.ints(permutation)], self.tensor(shape=self.shape(x)[list(permutation)]))

    def apply(self, name, inputs, shape=None, table=None):
        return self.op(name, inputs, self.tensor(shape=self.shape(inputs[0]) if shape is None else shape), table)


def between(build):
    """Channels first inside, channels last outside. The inner tensor is [1,4,5,6]."""
    graph = Layouts()
    graph.graph.outputs = [graph.transpose(build(graph, graph.transpose(graph.input((1, 5, 6, 4)), TO_FIRST)), TO_LAST)]
    return graph


def split_and_swap(g, x):
    halves = [g.tensor(shape=(1, 2, 5, 6)) for _ in range(2)]
    g.op("SPLIT", [g.ints(1), x], halves, options("SplitOptions", num_splits=2))
    return g.apply("CONCATENATION", halves[::-1], (1, 4, 5, 6), options("ConcatenationOptions", axis=-3))


def squeeze_and_excite(g, x):
    mean = g.apply("MEAN", [x, g.ints([2, -1])], (1, 4, 1, 1), options("ReducerOptions", keep_dims=True))
    return g.apply("MUL", [x, g.apply("LOGISTIC", [mean])])


def every_other_row(g, x):
    table = options("StridedSliceOptions", begin_mask=0b0010, end_mask=0b1001)
    return g.apply(
        "STRIDED_SLICE", [x, g.ints([0, 3, 1, 2]), g.ints([0, 3, 5, 0]), g.ints([1, 1, 2, 1])], (1, 3, 2, 4), table
    )


INSIDE = {
    "nothing": lambda g, x: x,
    "swish": lambda g, x: g.apply("MUL", [x, g.apply("LOGISTIC", [x])]),
    "constant by channel": lambda g, x: g.apply("ADD", [x, g.constant(np.arange(4).reshape(4, 1, 1), "float32")]),
    "constant by pixel": lambda g, x: g.apply("SUB", [x, g.constant(np.arange(30).reshape(5, 6) / 30, "float32")]),
    "pad": lambda g, x: g.apply("PAD", [x, g.ints([[0, 0], [0, 1], [2, 0], [1, 2]])], (1, 5, 7, 9)),
    "slice": lambda g, x: g.apply("SLICE", [x, g.ints([0, 1, 0, 2]), g.ints([1, 2, -1, 3])], (1, 2, 5, 3)),
    "strided slice": every_other_row,
    "split and join": split_and_swap,
    "squeeze and excite": squeeze_and_excite,
}


@pytest.mark.parametrize("name", INSIDE)
def test_transposes_cancel_through(name):
    assert "TRANSPOSE" not in assert_repairs(between(INSIDE[name])).operators


def test_an_operator_that_needs_its_layout_keeps_them():
    assert_untouched(between(lambda g, x: g.apply("SOFTMAX", [x], table=options("SoftmaxOptions", beta=1.0))))


def test_transposes_cancel_across_a_reshape_of_unit_axes():
    graph = Layouts()
    x = graph.transpose(graph.input((1, 1, 5, 6)), (0, 1, 3, 2))
    graph.graph.outputs = [graph.transpose(graph.apply("RESHAPE", [x, graph.ints([6, 5])], (6, 5)), (1, 0))]
    assert assert_repairs(graph).operators == {"RESHAPE": 1}


@pytest.mark.parametrize("seed", range(40))
def test_any_web_of_transposes_keeps_its_function_and_gains_none(seed):
    """On a cube, where no shape gives a wrong permutation away."""
    rng, graph = np.random.default_rng(seed), Layouts()
    tensors = [graph.input((3, 3, 3)), graph.input((3, 3, 3))]
    for kind in rng.choice(["TRANSPOSE", "TRANSPOSE", "TRANSPOSE", "ADD", "TANH", "SOFTMAX"], 14):
        x, y = (int(t) for t in rng.choice(tensors[-4:], 2))
        if kind == "TRANSPOSE":
            tensors.append(graph.transpose(x, [(1, 2, 0), (2, 0, 1), (0, 2, 1)][rng.integers(3)]))
        else:
            table = options("SoftmaxOptions", beta=1.0) if kind == "SOFTMAX" else None
            tensors.append(graph.apply(kind, [x, y] if kind == "ADD" else [x], table=table))
    read = {i for op in graph.graph.operators for i in op.inputs}
    graph.graph.outputs = [t for t in tensors[2:] if t not in read or rng.random() < 0.1]
    first = repair(graph)
    assert not first.refusals
    if first.fixes:
        repaired = assert_repairs(graph, quantizes=False)
        assert repaired.operators["TRANSPOSE"] < operators_of(graph.build())["TRANSPOSE"]
