"""Recurrent layers in the forms that converters write."""

import numpy as np
from graphs import Graph, options
from paths import FIXTURES

FORMS = [
    "gru/gru_static_tf24",
    "gru/gru_static_tf219",
    "gru/gru_dynamic_tf24",
    "gru/gru_flex_tf219",
    "gru/gru_keras3_static_tf219",
    "gru/lstm_keras3_static_tf219",
    "fashion/gru",
    "repairs/gru_after_conv.keras3",
    "repairs/gru_backwards_state.keras3",
    "repairs/gru_bidirectional.keras2",
    "repairs/gru_reset_before.keras2",
    "repairs/gru_stacked.keras2_lists",
    "repairs/simple.keras3",
    "repairs/simple_sequences.keras2",
    "repairs/lstm_bidirectional.keras3",
    "repairs/lstm_cell.keras2",
    "repairs/lstm_no_bias.keras3",
    "repairs/lstm_state.keras3",
]


def fixture(name):
    return (FIXTURES / f"{name}.tflite").read_bytes()


def counting_loop(steps, index_of):
    """A simple RNN that reads item `index_of(body, counter)` and collects its states by DYNAMIC_UPDATE_SLICE."""
    rng = np.random.default_rng(0)
    shapes = [((), "int32"), ((1, 4), "float32"), ((steps, 1, 4), "float32"), ((steps, 1, 4), "float32")]
    main = Graph()
    condition, body = main.subgraph(), main.subgraph()

    counter, *_ = (condition.input(*entry) for entry in shapes)
    condition.op("LESS", [counter, condition.constant(steps, "int32")], condition.output("bool"))

    counter, state, collected, sequence = (body.input(*entry) for entry in shapes)
    zero = body.constant(0, "int32")
    body.op("ADD", [counter, body.constant(1, "int32")], body.output("int32"))
    item = body.op("GATHER", [sequence, index_of(body, counter)], body.tensor(shape=(1, 4)))
    weights = body.constant(rng.normal(0, 0.4, (4, 4)), "float32")
    product = body.op(
        "FULLY_CONNECTED", [state, weights, -1], body.tensor(shape=(1, 4)), options("FullyConnectedOptions")
    )
    state = body.op("TANH", [body.op("ADD", [product, item], body.tensor(shape=(1, 4)))], body.output(shape=(1, 4)))
    row = body.op("EXPAND_DIMS", [state, zero], body.tensor(shape=(1, 1, 4)))
    start = body.op(
        "PACK", [counter, zero, zero], body.tensor("int32", shape=(3,)), options("PackOptions", values_count=3)
    )
    body.op("DYNAMIC_UPDATE_SLICE", [collected, row, start], body.output(shape=(steps, 1, 4)))
    body.graph.outputs.append(sequence)

    initial = [main.constant(np.zeros(shape), dtype) for shape, dtype in shapes[:3]]
    results = [main.tensor(dtype, shape=shape) for shape, dtype in shapes]
    calls = options("WhileOptions", cond_subgraph_index=1, body_subgraph_index=2)
    main.op("WHILE", [*initial, main.input((steps, 1, 4))], results, calls)
    main.graph.outputs = [results[2], results[1]]
    return main
