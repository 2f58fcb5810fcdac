import pytest
from damage_support import Net, normal
from graphs import options, schema
from paths import FIXTURES
from rule_support import fires, lint, silent, snapshot

UNASSIGNED, COUNTER = FIXTURES / "field/unassigned_variables", FIXTURES / "field/dropout_counter"


def handle(net, name):
    table = options("VarHandleOptions", container="", shared_name=name)
    return net.op("VAR_HANDLE", [], net.tensor(schema.TensorType.RESOURCE), table)


def delay_line(*, is_read, is_initialized=True):
    """The input passes through the variable `first` into `second`, which reaches the output if `is_read`."""
    net = Net()
    x = net.input([1, 4], name="x")
    if is_initialized:
        setup = net.subgraph()
        for name in ("first", "second"):
            setup.op("ASSIGN_VARIABLE", [handle(setup, name), setup.constant([[0] * 4], "float32")], [])
        net.op("CALL_ONCE", [], [], options("CallOnceOptions", init_subgraph_index=1))
    first, second = handle(net, "first"), handle(net, "second")
    oldest = net.layer("READ_VARIABLE", second, shape=[1, 4])
    net.op("ASSIGN_VARIABLE", [second, net.layer("READ_VARIABLE", first, shape=[1, 4])], [])
    net.op("ASSIGN_VARIABLE", [first, x], [])
    return net.ending(net.dense(net.layer("ADD", x, oldest) if is_read else x, 3))


def test_weights_that_became_variables():
    assert "export" in fires("unassigned-variable", UNASSIGNED / "model.tflite", severity="error")["help"]
    run = lint(UNASSIGNED / "model.tflite", "--data", normal(20, 16, 16, 3))
    assert "kernel-failure" not in run.rules("error")
    snapshot("unassigned-variable", UNASSIGNED / "model.tflite")


def test_an_assignment_after_the_read_comes_too_late():
    fires("unassigned-variable", delay_line(is_read=True, is_initialized=False), severity="error")
    fires("unused-variable", delay_line(is_read=False, is_initialized=False), severity="error")


def test_a_variable_that_reaches_the_output_through_another_is_used():
    assert not lint(delay_line(is_read=True)).rules() & {"unused-variable", "unassigned-variable"}
    fires("state", delay_line(is_read=True))


def test_variables_that_feed_only_each_other_are_unused():
    fires("unused-variable", delay_line(is_read=False), severity="note")
    silent("state", delay_line(is_read=False))
    silent("unused-variable", delay_line(is_read=False), "--fix")


def test_a_counter_makes_no_stream_and_is_dropped_for_micro():
    job = COUNTER / "model.tflite", "--data", COUNTER / "data.npz"
    assert "drift" not in silent("state", *job).report["outputs"][0]
    assert lint(*job, "--target", "micro").rules("error") == {"unused-variable"}
    assert silent("unused-variable", *job, "--target", "micro", "--fix").status == 0
    snapshot("unused-variable", COUNTER / "model.tflite", "--target", "micro")


def lstm_cell(prefix):
    """As from Keras: the inputs and outputs are in no telling order, and the names say nothing."""
    net = Net()
    h, c = (net.input([1, 8], name=prefix + name) for name in "hc")
    frame = net.input([1, 4], name="frame")
    gate = net.layer("LOGISTIC", net.layer("ADD", net.dense(frame, 8), net.dense(h, 8)))
    new_c = net.layer("ADD", net.layer("MUL", gate, c), gate)
    new_h = net.layer("MUL", gate, net.layer("TANH", new_c))
    net.graph.tensors[new_h].name, net.graph.tensors[new_c].name = "first", "second"
    return net.ending(net.dense(new_h, 1), new_h, new_c)


@pytest.mark.parametrize("flags", [[], ["--data", {"frame": normal(20, 4)}]], ids=["no data", "no state in the data"])
@pytest.mark.parametrize("prefix", ["", "state_"])
def test_the_two_states_of_an_lstm_are_told_apart(prefix, flags):
    assert f"--state first={prefix}h --state second={prefix}c" in fires("state", lstm_cell(prefix), *flags)["help"]
