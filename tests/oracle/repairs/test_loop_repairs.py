"""Loops as they are unrolled for accelerators and other quantizers."""

import pytest
from graphs import parse
from loops import FORMS, counting_loop, fixture
from repairing import assert_repairs, assert_same_function, assert_untouched, attempt, repair, samples_for

LEFTOVERS = {"WHILE", "CUSTOM", "CAST", "SLICE", "REVERSE_V2", "FILL", "SHAPE", "DYNAMIC_UPDATE_SLICE"}


@pytest.mark.parametrize("name", FORMS)
def test_a_recurrent_loop_is_replaced(name):
    repaired = assert_repairs(fixture(name))
    assert not LEFTOVERS & repaired.operators.keys()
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


def test_a_long_loop_stays():
    at_limit = repair(fixture("repairs/gru_backwards_state.keras2_open"), (1, 512, 3))
    assert "WHILE" not in at_limit.operators
    beyond = repair(fixture("repairs/gru_backwards_state.keras2_open"), (1, 513, 3))
    assert beyond.operators["WHILE"] == 1
    assert "512 steps" in beyond.refusals[0] and "Export one step" in beyond.refusals[0]


def test_steps_share_their_weights():
    def constant_bytes(content):
        return sum(len(buffer.data) for buffer in parse(content).buffers if buffer.data is not None)

    original = fixture("fashion/gru")
    assert constant_bytes(repair(original).content) < 1.05 * constant_bytes(original)


def test_only_open_dimensions_can_be_pinned():
    done, content = attempt(fixture("gru/gru_dynamic_tf24"), (1, 21, 3))
    assert content is None and "[-1,20,3]" in done.stderr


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
