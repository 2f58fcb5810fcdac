"""The rules about shapes, convolutions and the model's interface."""

import numpy as np
import pytest
from graph_models import UNIT, chain, dense
from graphs import Graph, options, schema
from paths import FIXTURES
from rule_support import fires, lint, silent, snapshot

RESOURCE = schema.TensorType.RESOURCE


def tcn(name):
    return FIXTURES / f"tcn/{name}.tflite"


def filled_by(axis, signature, picker="STRIDED_SLICE"):
    """Fills a tensor whose length is one dimension of an activation."""
    g = Graph()
    x = g.input([1, 1, 4], name="x", signature=signature)
    y = g.op("RELU", [x], g.output(shape=[1, 1, 4], signature=signature))
    shape = g.op("SHAPE", [y], g.tensor("int32", shape=[3]), options("ShapeOptions", out_type=2))
    begin, end, one = (g.constant([value], "int32") for value in (axis, axis + 1, 1))
    operands = {"STRIDED_SLICE": [begin, end, one], "SLICE": [begin, one], "GATHER": [begin]}[picker]
    size = g.op(picker, [shape, *operands], g.tensor("int32", shape=[1]))
    g.op("FILL", [size, g.constant(1, "float32")], g.output(shape=[1], signature=[-1]))
    return g


@pytest.mark.parametrize("picker", ["STRIDED_SLICE", "SLICE", "GATHER"])
def test_a_size_is_traced_to_the_dimension_behind_it(picker):
    batch = fires("dynamic-shape", filled_by(0, [-1, -1, 4], picker), severity="note")
    assert "leaves the batch size dynamic" in batch["message"]
    steps = fires("dynamic-shape", filled_by(1, [-1, -1, 4], picker), severity="warning")
    assert "leaves dimension 1 dynamic" in steps["message"]


def searching():
    g = Graph()
    g.op("WHERE", [g.input([4], "bool")], g.output("int64", shape=[1, 1], signature=[-1, 1], name="model/find/Where"))
    return g


def test_a_size_that_depends_on_values():
    fires("dynamic-shape", searching(), severity="warning")
    g = Graph()
    g.op("FILL", [g.input([1], "int32", name="count"), g.constant(1, "int32")], g.output("int32", None, [1]))
    assert "input 'count'" in fires("dynamic-shape", g, severity="warning")["message"]


def test_a_window_of_fixed_size_may_start_anywhere():
    g = Graph()
    g.op("SLICE", [g.input([8]), g.input([1], "int32"), g.constant([2], "int32")], g.output(shape=[2]))
    silent("dynamic-shape", g)


def test_an_open_dimension_that_nothing_reads():
    silent("dynamic-shape", chain("RELU", signature=[-1, 4]))
    silent("dynamic-shape", FIXTURES / "generator/nhwc_tf219.tflite")
    fires("dynamic-shape", chain("RELU", signature=[1, -1]), severity="note")


def test_an_open_batch_is_at_most_a_note():
    fires("dynamic-shape", tcn("tcn_conv2d_tf24"), severity="note")


def test_open_time_is_one_cause():
    assert lint(tcn("tcn_dyntime_tf219")).rules("error", "warning") == {"dynamic-shape"}
    silent("dynamic-shape", tcn("tcn_dyntime_tf24"))


@pytest.mark.parametrize("name", ["tcn_dynbatch_tf24", "block_rate2_tf24", "tcn_dyntime_tf24"])
def test_invalid_shape(name):
    assert "invalid-shape" in lint(tcn(name)).rules("error")


@pytest.mark.parametrize("name", ["tcn_dynbatch_tf219", "block_rate1_tf24", "tcn_dyntime_tf219", "tcn_static_tf24"])
def test_sound_shapes(name):
    silent("invalid-shape", tcn(name))


def test_a_stale_shape():
    g = Graph()
    g.op("RELU", [g.input([1, 8])], g.output(shape=[1, 4]))
    fires("invalid-shape", g, severity="warning")


@pytest.mark.parametrize("name", ["tcn_dynbatch_tf219", "tcn_keras3_tf219", "tcn_conv2d_tf219", "tcn_static_tf24"])
def test_dilated_layers_are_one_warning(name):
    (finding,) = [f for f in lint(tcn(name)).findings("conv-lowering") if f["severity"] == "warning"]
    assert finding["message"].count("(dilation") > 1


@pytest.mark.parametrize("name", ["tcn_static_tf219", "block_rate1_tf219"])
def test_a_conv1d_in_reshapes_is_a_note(name):
    fires("conv-lowering", tcn(name), severity="note")


def convolution(groups):
    g = Graph()
    operands = [g.input([1, 2, 2, 4]), g.constant(np.ones((4, 1, 1, 4 // groups)), "float32")]
    operands.append(g.constant(np.zeros(4), "float32"))
    y = g.output(shape=[1, 2, 2, 4], name="model/conv2d/Conv2D")
    g.op("CONV_2D", operands, y, options("Conv2DOptions", stride_w=1, stride_h=1))
    return g


def test_a_grouped_convolution():
    assert "2 groups" in fires("conv-lowering", convolution(2), severity="note")["message"]
    silent("conv-lowering", convolution(1))


def heads(names, units=(1, 1)):
    g = Graph()
    x = g.input([1, 4])
    for name, count in zip(names, units, strict=True):
        g.graph.tensors[dense(g, x, count, 4, make=g.output)].name = name
    return g


@pytest.mark.parametrize(
    "names", [["Identity", "Identity_1"], ["StatefulPartitionedCall:9", "StatefulPartitionedCall:10"]]
)
def test_output_order(names):
    fires("output-order", heads(names[::-1]), severity="warning")
    fires("output-order", heads(names[::-1], units=(1, 3)), severity="note")
    silent("output-order", heads(names))


def test_layer_names_say_nothing_of_order():
    silent("output-order", heads(["dense_2", "dense_1"]))


def streaming(name="carry", *, through_weights=False):
    g = Graph()
    x, state = g.input([1, 4], name="frame"), g.input([1, 2], name=name)
    kept = dense(g, state, 2, 2, "model/recurrent") if through_weights else state
    updated = g.op("ADD", [dense(g, x, 2, 4), kept], g.output(shape=[1, 2], name="next"), options("AddOptions"))
    dense(g, updated, 3, 2, "model/head", make=g.output)
    return g


def stream_samples(spread):
    rng = np.random.default_rng(0)
    return {"frame": rng.normal(size=(50, 4)).astype("f4"), "carry": rng.normal(0, spread, (50, 2)).astype("f4")}


def quantized_stream(result):
    g = Graph()
    x, state = g.input([1, 4], "int8", UNIT), g.input([1, 4], "int8", UNIT, name="state")
    g.op("ADD", [x, state], g.output("int8", result, [1, 4], name="next"), options("AddOptions"))
    g.graph.inputs.reverse()
    return g


def with_variable():
    g = Graph()
    handle = g.op("VAR_HANDLE", [], g.tensor(RESOURCE), options("VarHandleOptions", shared_name="total"))
    g.op("ASSIGN_VARIABLE", [handle, g.input([1, 4])], [])
    g.op("READ_VARIABLE", [handle], g.output(shape=[1, 4], name="model/memory/Read"))
    return g


def with_constant_variable():
    g = Graph()
    start, name = g.subgraph(), options("VarHandleOptions", shared_name="table")
    start.op(
        "ASSIGN_VARIABLE", [start.op("VAR_HANDLE", [], start.tensor(RESOURCE), name), start.constant([1], "f4")], []
    )
    g.op("CALL_ONCE", [], [], options("CallOnceOptions", init_subgraph_index=start.index))
    g.op("READ_VARIABLE", [g.op("VAR_HANDLE", [], g.tensor(RESOURCE), name)], g.output(shape=[1]))
    return g


def test_state():
    assert "'carry'" in fires("state", streaming(), severity="note")["message"]
    fires("state", streaming("hidden", through_weights=True), severity="note")
    fires("state", with_variable(), severity="note")
    fires("state", quantized_stream((1 / 8, 0)), severity="warning")


def test_what_is_not_state():
    silent("state", chain("RELU"))
    silent("state", with_constant_variable())
    silent("state", streaming(through_weights=True))
    silent("state", quantized_stream(UNIT))


def test_state_that_is_calibrated_on_zeros():
    assert "state" in lint(streaming(), "--data", stream_samples(0)).rules("warning")
    fires("state", streaming(), "--data", stream_samples(1), severity="note")


def test_the_text():
    snapshot("dynamic-shape", tcn("tcn_dyntime_tf219"))
    snapshot("dynamic-shape", searching(), case="values")
    snapshot("invalid-shape", tcn("tcn_dynbatch_tf24"))
    snapshot("conv-lowering", tcn("tcn_dynbatch_tf219"))
    snapshot("conv-lowering", convolution(2), case="grouped")
    snapshot("output-order", heads(["Identity_1", "Identity"]))
    snapshot("state", streaming(), "--data", stream_samples(0))
    snapshot("state", with_variable(), case="variables")


@pytest.mark.parametrize("axis", [1, 2])
def test_an_open_size_excuses_only_what_it_could_change(axis):
    graph = Graph()
    x = graph.input([1, 1, 8], signature=[1, -1, 8])
    graph.op("SQUEEZE", [x], graph.output(shape=[1, 8]), options("SqueezeOptions", squeeze_dims=[axis]))
    assert ("invalid-shape" in lint(graph).rules("error")) == (axis == 2)


def test_a_fused_lstm_needs_a_reset():
    assert (
        "reset_all_variables" in fires("state", FIXTURES / "gru/lstm_static_tf219.tflite", severity="warning")["help"]
    )
    silent("state", FIXTURES / "gru/gru_unrolled_tf219.tflite")


def test_an_fft_whose_length_is_no_power_of_two():
    model = FIXTURES / "field/cepstrum/model.tflite"
    finding = fires("invalid-shape", model, severity="error")
    assert finding["fixable"] and "32 or 64" in finding["help"]
    assert lint(model).rules("error", "warning") == {"invalid-shape"}


def test_the_empty_shape_of_a_scalar_is_a_constant():
    g = Graph()
    x = g.input([4])
    shape = g.op("SHAPE", [x], g.tensor("int32", shape=[1]), options("ShapeOptions", out_type=schema.TensorType.INT32))
    length = g.op("RESHAPE", [shape, g.tensor("int32", shape=[0])], g.tensor("int32", shape=[]))
    sizes = g.op("PACK", [length], g.tensor("int32", shape=[1]), options("PackOptions", values_count=1, axis=0))
    g.op("RESHAPE", [g.op("RELU", [x], g.tensor(shape=[4])), sizes], g.output(shape=[4]))
    assert "depends on the values" not in str(lint(g).report["findings"])
    fixed = lint(g, "--fix", "--target", "micro")
    assert fixed.status == 0 and "Folded 3 operators" in str(fixed.report["fixes"])
