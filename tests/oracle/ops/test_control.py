"""Operators that run subgraphs, and resource variables."""

import numpy as np
import pytest
from graphs import Graph, options, random_values, schema
from harness import RefusedError, assert_agrees, run_ours

RESOURCE = schema.TensorType.RESOURCE


def add_loop(graph, limit, state, results, step):
    """Adds `for i in range(limit): state = step(body, *state)`, over floats."""
    shapes = [graph.graph.tensors[tensor].shape for tensor in state]
    condition, body = graph.subgraph(), graph.subgraph()
    count = condition.input([], "int32")
    for shape in shapes:
        condition.input(shape)
    condition.op("LESS", [count, condition.constant(limit, "int32")], condition.output("bool"))
    body.op("ADD", [body.input([], "int32"), body.constant(1, "int32")], body.output("int32"))
    body.graph.outputs += step(body, *map(body.input, shapes))
    table = options("WhileOptions", cond_subgraph_index=condition.index, body_subgraph_index=body.index)
    graph.op("WHILE", [graph.constant(0, "int32"), *state], [graph.tensor("int32"), *results], table)


def apply(graph, name, *inputs, table=None):
    """An operator whose result is shaped like its first input."""
    return graph.op(name, inputs, graph.tensor(shape=graph.graph.tensors[inputs[0]].shape), table)


def recurrence(body, state, x):
    return [apply(body, "ADD", apply(body, "MUL", state, body.constant(0.5, "float32")), x), x]


def loop_model(steps, step=recurrence):
    graph = Graph()
    state = [graph.constant(np.full((2, 3), 0.25), "float32"), graph.input([2, 3])]
    add_loop(graph, steps, state, [graph.output(shape=[2, 3]), graph.output(shape=[2, 3])], step)
    return graph


def nested(steps):
    def step(body, state, x):
        results = [body.tensor(shape=[2, 3]), body.tensor(shape=[2, 3])]
        add_loop(body, steps, [state, x], results, recurrence)
        return [results[0], x]

    return step


def branch(graph, name, constant):
    called = graph.subgraph()
    called.op(name, [called.input([2, 3]), called.constant(constant, "float32")], called.output(shape=[2, 3]))
    return called.index


def if_model():
    graph = Graph()
    inputs = [graph.input([1], "bool"), graph.input([2, 3])]
    then, otherwise = branch(graph, "ADD", 2), branch(graph, "MUL", -3)
    table = options("IfOptions", then_subgraph_index=then, else_subgraph_index=otherwise)
    graph.op("IF", inputs, graph.output(shape=[2, 3]), table)
    return graph


def composite_model():
    graph = Graph()
    table = options(
        "StableHLOCompositeOptions",
        name="test.triple",
        decomposition_subgraph_index=branch(graph, "MUL", 3),
        composite_attributes=[0, 0, 1],
    )
    graph.op("STABLEHLO_COMPOSITE", [graph.input([2, 3])], graph.output(shape=[2, 3]), table)
    return graph


def handle(graph, name, container=""):
    table = options("VarHandleOptions", container=container, shared_name=name)
    return graph.op("VAR_HANDLE", [], graph.tensor(RESOURCE), table)


def read(graph, variable):
    return graph.op("READ_VARIABLE", [variable], graph.tensor(shape=[2, 3]))


def variable_model(*, initialized=True):
    """Adds its input to a variable twice, and gives the product with another variable."""
    graph = Graph()
    x, start = graph.input([2, 3]), graph.subgraph()
    for name, container, value in [("ab", "", 1.5), ("b", "a", -2)]:
        start.op("ASSIGN_VARIABLE", [handle(start, name, container), start.constant(np.full((2, 3), value), "f4")], [])
    total = handle(graph, "ab")
    for _ in range(2):
        if initialized:
            graph.op("CALL_ONCE", [], [], options("CallOnceOptions", init_subgraph_index=start.index))
        graph.op("ASSIGN_VARIABLE", [total, apply(graph, "ADD", read(graph, total), x)], [])
    graph.op("MUL", [read(graph, total), read(graph, handle(graph, "b", "a"))], graph.output(shape=[2, 3]))
    return graph


X = random_values(np.random.default_rng(0), [2, 3])


@pytest.mark.parametrize("steps", [0, 1, 7])
def test_while(steps):
    assert_agrees(loop_model(steps), [X])


def test_a_loop_within_a_loop():
    assert_agrees(loop_model(3, nested(2)), [X])


def test_a_loop_whose_state_grows():
    def double(body, state, x):
        return [apply(body, "CONCATENATION", state, x, table=options("ConcatenationOptions", axis=0)), x]

    graph = loop_model(3, double)
    assert assert_agrees(graph, [X])[graph.graph.outputs[0]].shape == (8, 3)


def test_nested_loops_share_the_limit_on_steps():
    def idle(body, state, x):
        results = [body.tensor(shape=[2, 3]), body.tensor(shape=[2, 3])]
        add_loop(body, 1100, [state, x], results, lambda _, *values: list(values))
        return results

    with pytest.raises(RefusedError, match=r"unsupported.*has not ended after 1,000,000 steps"):
        run_ours(loop_model(1000, idle), [X])


@pytest.mark.parametrize("condition", [False, True])
def test_if(condition):
    assert_agrees(if_model(), [np.array([condition]), X])


@pytest.mark.parametrize("index", [-1, 0, 1, 2, 3])
def test_case(index):
    graph = Graph()
    inputs = [graph.input([], "int32"), graph.input([2, 3])]
    table = options("StablehloCaseOptions", branch_subgraph_indices=[branch(graph, "ADD", i) for i in (1, 2, 3)])
    graph.op("STABLEHLO_CASE", inputs, graph.output(shape=[2, 3]), table)
    assert_agrees(graph, [np.array(index, "int32"), X])


def test_composite():
    assert_agrees(composite_model(), [X])


def test_variables_are_initialized_once():
    graph = variable_model()
    np.testing.assert_allclose(assert_agrees(graph, [X])[graph.graph.outputs[0]], -2 * (1.5 + 2 * X), atol=1e-5)


def test_reading_a_variable_that_has_no_value_fails():
    with pytest.raises(RefusedError, match=r"failed.*read before anything is assigned"):
        run_ours(variable_model(initialized=False), [X])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda graphs: graphs[2].outputs.pop(), "subgraph 2 has 2 outputs"),
        (lambda graphs: graphs[2].outputs.reverse(), "output 0 of subgraph 2 is float32"),
        (lambda graphs: graphs[1].outputs.clear(), "must have one output"),
        (lambda graphs: setattr(graphs[1], "outputs", [1]), "must be one bool"),
        (lambda graphs: graphs[0].operators[0].outputs.pop(), "subgraph 2 has 3 outputs|nothing writes it"),
    ],
)
def test_a_malformed_loop_is_refused(damage, message):
    graph = loop_model(2)
    damage(graph.model.subgraphs)
    with pytest.raises(RefusedError, match=message):
        run_ours(graph, [X])


def test_a_subgraph_that_calls_itself_is_refused():
    graph = if_model()
    graph.graph.operators[0].builtinOptions.thenSubgraphIndex = 0
    with pytest.raises(RefusedError):
        run_ours(graph, [np.array([True]), X])
