"""Quantizing operators that keep state or run subgraphs."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from graphs import Graph, options, parse, random_values, schema
from harness import assert_agrees, assert_quantizes, encoded, quantize
from paths import BUILD, SHARED, needs_shared
from test_control import add_loop, apply, composite_model, handle, if_model, loop_model, nested, read, variable_model
from test_lstm import ACTIVATIONS, Cell, lstm_model, variants
from test_rnn import svdf_model

SHAPE = [2, 3]


def samples_for(graph, count=24):
    """Normal floats, and conditions that alternate."""
    rng = np.random.default_rng(0)
    tensors = [graph.graph.tensors[i] for i in graph.graph.inputs]
    return [
        [np.array([n % 2 == 0]) if t.type == schema.TensorType.BOOL else random_values(rng, t.shape) for t in tensors]
        for n in range(count)
    ]


def check(graph, *flags, min_sqnr_db=30):
    samples = samples_for(graph)
    report, quantized = assert_quantizes(graph, samples, *flags, "--force", min_sqnr_db=min_sqnr_db)
    assert_agrees(quantized, encoded(quantized, samples[1]))
    return report, parse(quantized)


def operators(model, name):
    """Each operator of a kind, with its subgraph."""
    code = getattr(schema.BuiltinOperator, name)
    return [
        (graph, op)
        for graph in model.subgraphs
        for op in graph.operators or []
        if model.operatorCodes[op.opcodeIndex].builtinCode == code
    ]


def affine(tensor):
    return tensor.quantization.scale[0], tensor.quantization.zeroPoint[0]


def obstacle_of(graph):
    report, quantized = quantize(graph, samples_for(graph))
    assert quantized is None
    return " ".join(finding["message"] for finding in report["findings"] if finding["rule"] == "op-not-quantizable")


@pytest.mark.parametrize("cell", [replace(cell, kind="float") for cell in variants("int8")], ids=str)
def test_lstm_variants(cell):
    rng = np.random.default_rng(1)
    check(lstm_model(rng, cell, [2, 6, 7]), min_sqnr_db=25)
    check(lstm_model(rng, cell, [6, 2, 7], time_major=True, cell_clip=0.8, proj_clip=0.4), min_sqnr_db=25)
    check(lstm_model(rng, cell, [2, 7]), min_sqnr_db=25)


def test_saved_ranges_hold_an_lstms_intermediates(tmp_path):
    graph = lstm_model(np.random.default_rng(8), Cell(cifg=True, norm=True, projection=5), [1, 6, 7])
    source, ranges, out = (tmp_path / name for name in ("model.tflite", "ranges.json", "out.tflite"))
    _, calibrated = quantize(graph, samples_for(graph), "--save-ranges", ranges)
    source.write_bytes(graph.build())
    subprocess.run([BUILD / "tqlint", source, "--ranges", ranges, "-o", out], capture_output=True, check=True)
    assert out.read_bytes() == calibrated


def test_an_lstm_gets_the_scales_that_its_kernel_assumes():
    graph = lstm_model(np.random.default_rng(2), Cell(), [1, 30, 7], cell_clip=1.5)
    del graph.graph.operators[0].inputs[20:]
    ((subgraph, op),) = operators(check(graph)[1], "UNIDIRECTIONAL_SEQUENCE_LSTM")
    inputs = [subgraph.tensors[i] for i in op.inputs]
    output = affine(subgraph.tensors[op.outputs[0]])
    assert affine(inputs[18]) == affine(subgraph.tensors[op.intermediates[4]]) == output
    assert (inputs[19].type, affine(inputs[19])) == (schema.TensorType.INT16, (2 / 32768, 0))
    for gate in range(4):
        assert affine(inputs[12 + gate])[0] == pytest.approx(affine(inputs[0])[0] * affine(inputs[1 + gate])[0])


@pytest.mark.parametrize(
    ("cell", "fields", "cause"),
    [
        (Cell(), {"fused_activation_function": ACTIVATIONS.RELU}, "not tanh"),
        (Cell(diagonal=True), {"diagonal_recurrent_tensors": True}, "diagonal"),
        (Cell(peephole=True, projection=5), {}, "misplaces peephole"),
    ],
)
def test_an_lstm_that_the_int8_kernel_would_get_wrong_is_an_error(cell, fields, cause):
    assert cause in obstacle_of(lstm_model(np.random.default_rng(3), cell, [1, 4, 3], **fields))


@pytest.mark.parametrize(("rank", "bias"), [(1, True), (3, False)])
def test_svdf(rank, bias):
    check(svdf_model(np.random.default_rng(4), rank=rank, bias=bias))


def test_an_svdf_keeps_its_relu_when_joined_to_negative_values():
    graph = svdf_model(np.random.default_rng(5))
    parts, graph.graph.outputs = [graph.graph.outputs[-1], graph.input([2, 6])], []
    graph.op("CONCATENATION", parts, graph.output(shape=[4, 6]), options("ConcatenationOptions"))
    check(graph)


def test_an_svdf_without_relu_is_an_error():
    assert "not RELU" in obstacle_of(svdf_model(np.random.default_rng(6), activation="NONE"))


def squashing(body, state, x):
    """The state leaves an operator whose output scale is fixed."""
    return [apply(body, "TANH", apply(body, "ADD", state, x)), x]


def swapping(body, state, x):
    return [x, apply(body, "ADD", state, x)]


@pytest.mark.parametrize("activations", ["int8", "int16"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: loop_model(4),
        lambda: loop_model(4, squashing),
        lambda: loop_model(3, swapping),
        lambda: loop_model(2, nested(2)),
        if_model,
        composite_model,
        variable_model,
    ],
    ids=["loop", "fixed scale", "swap", "nested", "if", "composite", "variables"],
)
def test_integers_cross_the_boundary(make, activations):
    # A variable sums all the samples, and their errors too.
    check(make(), "--activations", activations, min_sqnr_db=25 if make is variable_model else 30)


def test_a_loop_has_one_scale_for_its_state_and_figures_for_its_layers():
    report, model = check(loop_model(4))
    ((main, loop),) = operators(model, "WHILE")
    _, condition, body = model.subgraphs
    ends = [(main, loop.inputs), (main, loop.outputs), (condition, condition.inputs)]
    ends += [(body, body.inputs), (body, body.outputs)]
    assert len({affine(graph.tensors[tensors[1]]) for graph, tensors in ends}) == 1
    assert not operators(model, "QUANTIZE")
    inside = [layer for layer in report["layers"] if layer["subgraph"] == 2 and layer["dtype"] == "int8"]
    assert [layer["type"] for layer in inside] == ["MUL", "ADD"]
    assert all(30 < layer[figure] < 60 for layer in inside for figure in ("sqnr_db", "local_sqnr_db"))


def test_a_branch_that_returns_its_input_does_not_coarsen_the_other_branch():
    graph = if_model()
    _, then, otherwise = graph.model.subgraphs
    then.operators, then.outputs = [], then.inputs
    graph.model.buffers[otherwise.tensors[1].buffer].data = np.frombuffer(np.float32(100).tobytes(), np.uint8)
    check(graph)


def dense(graph, x, weights, bias):
    return apply(graph, "FULLY_CONNECTED", x, weights, bias, table=options("FullyConnectedOptions"))


@pytest.mark.parametrize("caller", ["WHILE", "STABLEHLO_COMPOSITE"])
def test_weights_that_are_passed_in_are_quantized_as_weights(caller):
    rng, graph, shapes = np.random.default_rng(7), Graph(), [SHAPE, [3, 3], [3]]
    operands = [graph.input(SHAPE), *(graph.constant(random_values(rng, shape) / 2) for shape in shapes[1:])]
    if caller == "WHILE":
        results = [graph.output(shape=SHAPE), *(graph.tensor(shape=shape) for shape in shapes[1:])]
        add_loop(graph, 2, operands, results, lambda body, *values: [dense(body, *values), *values[1:]])
    else:
        called = graph.subgraph()
        called.graph.outputs = [dense(called, *map(called.input, shapes))]
        table = options("StableHLOCompositeOptions", name="test.dense", decomposition_subgraph_index=1)
        table.compositeAttributes = [0, 0, 1]
        graph.op(caller, operands, graph.output(shape=SHAPE), table)
    ((subgraph, op),) = operators(check(graph, "--force")[1], "FULLY_CONNECTED")
    assert len(subgraph.tensors[op.inputs[1]].quantization.scale) == 3


def test_a_streaming_buffer_is_never_requantized():
    graph = Graph()
    x, start = graph.input([1, 3]), graph.subgraph()
    start.op("ASSIGN_VARIABLE", [handle(start, "past"), start.constant(np.zeros(SHAPE, "float32"))], [])
    graph.op("CALL_ONCE", [], [], options("CallOnceOptions", init_subgraph_index=start.index))
    past = handle(graph, "past")
    window = graph.op(
        "CONCATENATION", [read(graph, past), x], graph.output(shape=[3, 3]), options("ConcatenationOptions")
    )
    bounds = [graph.constant([1, 0], "int32"), graph.constant(SHAPE, "int32")]
    graph.op("ASSIGN_VARIABLE", [past, graph.op("SLICE", [window, *bounds], graph.tensor(shape=SHAPE))], [])
    assert not operators(check(graph)[1], "QUANTIZE")


def test_a_value_stays_float_at_every_end_if_one_operator_keeps_it_so():
    graph = variable_model()
    samples = samples_for(graph)
    _, quantized = quantize(graph, samples, "--keep-float", "READ_VARIABLE")
    assert_agrees(quantized, encoded(quantized, samples[0]))
    assignments = operators(parse(quantized), "ASSIGN_VARIABLE")
    assert {subgraph.tensors[op.inputs[1]].type for subgraph, op in assignments} == {schema.TensorType.FLOAT32}


def test_a_branch_that_no_sample_takes_is_an_error():
    graph = if_model()
    report, quantized = quantize(graph, samples_for(graph)[::2], "--force")
    assert quantized is None
    assert "no sample made IF (operator 0 of subgraph 0) run subgraph 2" in report["error"]


@needs_shared
@pytest.mark.parametrize("name", ["gru_static_tf219", "gru_keras3_static_tf219", "lstm_keras3_static_tf219"])
def test_a_keras_loop(name):
    folder = SHARED / "cases/gru"
    samples = [[x[None]] for x in np.load(folder / "samples.npy")[:30]]
    report, _ = assert_quantizes((folder / f"{name}.tflite").read_bytes(), samples, "--force", min_sqnr_db=33)
    assert [finding["rule"] for finding in report["findings"] if finding["severity"] == "error"] == ["rnn-loop"]
