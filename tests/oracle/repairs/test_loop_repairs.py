import numpy as np
import pytest
from graphs import Graph, options, parse
from paths import FIXTURES
from repairing import assert_repairs, assert_same_function, assert_untouched, attempt, repair, samples_for

FUSED = "UNIDIRECTIONAL_SEQUENCE_LSTM"
LEFTOVERS = {"WHILE", "CUSTOM", "CAST", "SLICE", "REVERSE_V2", "FILL", "SHAPE", "DYNAMIC_UPDATE_SLICE"}


def fixture(name):
    return (FIXTURES / f"{name}.tflite").read_bytes()


@pytest.mark.parametrize(
    ("name", "fused"),
    [
        ("gru/gru_static_tf24", 0),
        ("gru/gru_static_tf219", 0),
        ("gru/gru_dynamic_tf24", 0),
        ("gru/gru_flex_tf219", 0),
        ("gru/gru_keras3_static_tf219", 0),
        ("gru/lstm_keras3_static_tf219", 1),
        ("fashion/gru", 0),
        ("repairs/gru_after_conv.keras3", 0),
        ("repairs/gru_backwards_state.keras3", 0),
        ("repairs/gru_bidirectional.keras2", 0),
        ("repairs/gru_reset_before.keras2", 0),
        ("repairs/gru_stacked.keras2_lists", 0),
        ("repairs/simple.keras3", 0),
        ("repairs/simple_sequences.keras2", 0),
        ("repairs/lstm_bidirectional.keras3", 0),  # Its two halves are joined.
        ("repairs/lstm_cell.keras2", 1),
        ("repairs/lstm_no_bias.keras3", 1),
        ("repairs/lstm_state.keras3", 0),  # The builtin does not give out its cell state.
    ],
)
def test_a_recurrent_loop_is_replaced(name, fused):
    repaired = assert_repairs(fixture(name))
    assert not LEFTOVERS & repaired.operators.keys()
    assert repaired.operators[FUSED] == fused
    graph = parse(repaired.content).subgraphs[0]
    read = {*graph.outputs, *(i for op in graph.operators for i in op.inputs)}
    assert all(read.issuperset(op.outputs) for op in graph.operators)


def test_a_masked_loop_still_skips_its_masked_steps():
    original = fixture("repairs/gru_masked.keras3")
    repaired = assert_repairs(original, quantizes=False)
    (inputs,) = samples_for(original, 1)
    inputs[0][:, [1, 4, 5]] = 0
    assert_same_function(original, repaired.content, inputs)


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 9, 3), (3, 5, 3)])
@pytest.mark.parametrize("name", ["gru_backwards_state.keras2_open", "lstm_stacked.keras3_open"])
def test_an_open_length_is_taken_from_the_input_shape(name, shape):
    repaired = assert_repairs(fixture(f"repairs/{name}"), shape=shape, quantizes=shape[0] == 1)
    assert not LEFTOVERS & repaired.operators.keys()


def test_an_open_length_is_not_guessed():
    (refusal,) = assert_untouched(fixture("repairs/gru_backwards_state.keras2_open")).refusals
    assert "--input-shape" in refusal


def test_a_long_loop_stays_unless_it_can_be_fused():
    at_limit = repair(fixture("repairs/gru_backwards_state.keras2_open"), (1, 512, 3))
    assert "WHILE" not in at_limit.operators
    beyond = repair(fixture("repairs/gru_backwards_state.keras2_open"), (1, 513, 3))
    assert beyond.operators["WHILE"] == 1
    assert "512 steps" in beyond.refusals[0] and "Export one step" in beyond.refusals[0]

    lstm = repair(fixture("repairs/lstm_stacked.keras3_open"), (1, 1000, 3))
    assert lstm.operators[FUSED] == 2 and lstm.operators.total() < 8


def test_steps_share_their_weights():
    def constant_bytes(content):
        return sum(len(buffer.data) for buffer in parse(content).buffers if buffer.data is not None)

    original = fixture("fashion/gru")
    assert constant_bytes(repair(original).content) < 1.05 * constant_bytes(original)


def test_only_open_dimensions_can_be_pinned():
    done, content = attempt(fixture("gru/gru_dynamic_tf24"), (1, 21, 3))
    assert content is None and "[-1,20,3]" in done.stderr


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


def test_a_loop_that_counts_down_and_updates_in_place():
    def from_the_end(body, counter):
        return body.op("SUB", [body.constant(4, "int32"), counter], body.tensor("int32"))

    assert not LEFTOVERS & assert_repairs(counting_loop(5, from_the_end)).operators.keys()


def test_a_loop_that_reads_past_its_sequence_is_left_alone():
    def one_ahead(body, counter):
        return body.op("ADD", [body.constant(1, "int32"), counter], body.tensor("int32"))

    (refusal,) = assert_untouched(counting_loop(5, one_ahead)).refusals
    assert "item 5 of 5" in refusal


def test_a_reversal_along_an_axis_that_does_not_exist_is_refused():
    graph = counting_loop(5, lambda body, counter: counter)
    graph.op("REVERSE_V2", [graph.graph.outputs[0], graph.constant([7], "int32")], graph.output(shape=(5, 1, 4)))
    (refusal,) = assert_untouched(graph).refusals
    assert "no axis 7" in refusal
