"""--fix and budgets, judged in LiteRT on samples that tuning never saw."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from command import tqlint
from deployed import decode, encode
from graphs import Graph, options, parse, schema
from harness import assert_agrees, encoded, invoke, litert, quantize
from paths import FIXTURES

FASHION = FIXTURES / "fashion"
DATA = ["--data", FASHION / "calib.npz", "--std", 255]
HELD_OUT = np.load(FASHION / "eval.npz")
IMAGES, LABELS = [[x[None] / np.float32(255)] for x in HELD_OUT["x"]], HELD_OUT["y"]


def outputs(model, samples):
    """Each output's real values, with the samples along the first axis."""
    model = model.build() if isinstance(model, Graph) else model
    interpreter, rows = litert(model), []
    if not any(len(detail["quantization_parameters"]["scales"]) for detail in interpreter.get_tensor_details()):
        interpreter = Interpreter(model_content=model)  # Only integers need the slow reference kernels.
    inputs, results = interpreter.get_input_details(), interpreter.get_output_details()
    for sample in samples:
        invoke(interpreter, [encode(*pair) for pair in zip(sample, inputs, strict=True)])
        rows.append([decode(interpreter.get_tensor(detail["index"]), detail) for detail in results])
    return [np.concatenate(column) for column in zip(*rows, strict=True)]


def sqnr_db(model, other, samples):
    real, actual = outputs(model, samples)[0], outputs(other, samples)[0]
    return 10 * np.log10(np.sum((real - real.mean()) ** 2) / max(np.sum((real - actual) ** 2), 1e-30))


def accuracy(model):
    return np.mean(outputs(model, IMAGES)[0][:, :10].argmax(1) == LABELS)


def written(folder, *arguments):
    run = tqlint(*arguments, "-o", folder / "out.tflite")
    assert run.status == 0, run.findings()
    return run, (folder / "out.tflite").read_bytes()


def messages(report):
    return " ".join(fix["message"] for fix in report.get("fixes", []))


def draw(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def as_samples(rows):
    return [[row[None].astype(np.float32)] for row in rows]


def dense(graph, x, matrix, output, bias=None, activation=0):
    bias = graph.constant(np.zeros(len(matrix)) if bias is None else bias, "float32")
    table = options("FullyConnectedOptions", fused_activation_function=activation)
    return graph.op("FULLY_CONNECTED", [x, graph.constant(matrix, "float32"), bias], output, table)


def gain_from_fix(graph, rows, *flags):
    """In dB, on the second half of the rows, with the first as calibration data. And the report."""
    seen, unseen = as_samples(rows[: len(rows) // 2]), as_samples(rows[len(rows) // 2 :])
    _, plain = quantize(graph, seen, "--force", *flags)
    report, fixed = quantize(graph, seen, "--force", "--fix", *flags)
    return sqnr_db(graph, fixed, unseen) - sqnr_db(graph, plain, unseen), report


@pytest.mark.parametrize(
    ("name", "rule", "flags"),
    [
        ("masked_attention", "mask-constant", []),
        ("uneven_channels", "channel-range", []),
        ("joined_head", "concat-range", ["--output-type", "float32"]),
        ("joined_head", "concat-range", ["--split-outputs"]),
        ("gru", "rnn-loop", []),
    ],
)
def test_a_damaged_model_is_rescued(name, rule, flags, tmp_path):
    model = FASHION / f"{name}.tflite"
    assert rule in tqlint(model, *DATA).rules("error")
    run, quantized = written(tmp_path, model, *DATA, "--fix", *flags)
    assert rule in {fix["rule"] for fix in run.report["fixes"]} and rule not in run.rules("error", "warning")
    assert accuracy(quantized) >= accuracy(model.read_bytes()) - 0.01
    assert_agrees(quantized, encoded(quantized, IMAGES[0]))


def test_one_int8_output_is_not_split_unasked():
    run = tqlint(FASHION / "joined_head.tflite", *DATA, "--fix")
    assert run.status == 1 and len(run.report["outputs"]) == 1
    assert "--split-outputs" in run.findings("concat-range")[0]["help"]


def test_split_outputs_are_named_in_the_signature(tmp_path):
    _, quantized = written(tmp_path, FASHION / "joined_head.tflite", *DATA, "--fix", "--split-outputs")
    results = litert(quantized).get_signature_runner()(image=encoded(quantized, IMAGES[0])[0])
    assert {name: value.shape for name, value in results.items()} == {"model_5_0": (1, 10), "model_5_1": (1, 4)}


@pytest.mark.parametrize("name", ["masked_attention", "uneven_channels", "gru"])
def test_a_repaired_float_model_keeps_its_function_and_then_quantizes_plainly(name, tmp_path):
    model = FASHION / f"{name}.tflite"
    _, repaired = written(tmp_path, "fix", model, *DATA)
    assert sqnr_db(model.read_bytes(), repaired, IMAGES[:200]) > 60
    assert tqlint(tmp_path / "out.tflite", *DATA).status == 0


def test_fix_says_when_a_repair_needs_data(tmp_path):
    run = tqlint("fix", FASHION / "masked_attention.tflite", "-o", tmp_path / "out.tflite")
    assert "--data" in " ".join(run.report["remarks"]) and "mask-constant" in run.rules()


def test_evaluation_data_is_never_tuned_on_and_threads_change_nothing(tmp_path):
    job = [FASHION / "squeeze_excite.tflite", *DATA, "--fix", "--eval"]
    np.save(tmp_path / "few.npy", HELD_OUT["x"][:50])
    _, quantized = written(tmp_path, *job, tmp_path / "few.npy", "--threads", 1)
    assert quantized == written(tmp_path, *job, FASHION / "eval.npz", "--threads", 3)[1]


def test_the_figures_of_a_tuned_model_are_the_runtimes(tmp_path):
    model = FASHION / "masked_attention.tflite"
    run, quantized = written(tmp_path, model, *DATA, "--fix", "--eval", FASHION / "eval.npz")
    expected = sqnr_db(model.read_bytes(), quantized, IMAGES)
    assert run.report["outputs"][0]["centred_sqnr_db"] == pytest.approx(expected, abs=0.02)


def test_rounding_makes_use_of_inputs_that_go_together():
    graph = Graph()
    matrix = draw(16, 64)
    matrix[:, 0] = 40  # Sets a coarse step for the others, and meets only zeros.
    dense(graph, graph.input([1, 64]), matrix, graph.output())
    rows = draw(600, 4, seed=1) @ draw(4, 64, seed=2) + 3
    rows[:, 0] = 0
    gain, report = gain_from_fix(graph, rows)
    assert gain > 10 and "cancel their rounding errors" in messages(report)


def test_a_range_is_cut_to_what_a_logistic_tells_apart():
    graph = Graph()
    graph.op("LOGISTIC", [dense(graph, graph.input([1, 4]), np.eye(4) * 30, graph.tensor())], graph.output())
    gain, report = gain_from_fix(graph, draw(600, 4), "--input-type", "float32", "--keep-float", "FULLY_CONNECTED")
    assert gain > 6 and "saturates anyway" in messages(report)
    assert min(layer["local_sqnr_db"] for layer in report["layers"]) > 30, "clipping by design is no error"


@pytest.mark.parametrize("spelling", ["relu", "residual", "depthwise", "flatten"])
def test_channels_are_equalized_through(spelling):
    graph, sizes = Graph(), np.float32([1, 30, 300, 0.3])
    convolution = options("Conv2DOptions", stride_w=1, stride_h=1)
    x = graph.input([1, 2, 2, 4])

    def uneven(seed):
        kernel, bias = draw(4, 1, 1, 4, seed=seed) * sizes[:, None, None, None], sizes / 10
        return graph.op("CONV_2D", [x, graph.constant(kernel), graph.constant(bias)], graph.tensor(), convolution)

    y = graph.op("LEAKY_RELU", [uneven(1)], graph.tensor(), options("LeakyReluOptions", alpha=0.3))
    if spelling == "residual":
        y = graph.op("ADD", [y, uneven(2)], graph.tensor(), options("AddOptions"))
    if spelling == "depthwise":
        table = options("DepthwiseConv2DOptions", stride_w=1, stride_h=1, depth_multiplier=1)
        operands = [y, graph.constant(draw(1, 2, 2, 4, seed=3)), graph.constant(np.zeros(4), "float32")]
        y = graph.op("DEPTHWISE_CONV_2D", operands, graph.tensor(), table)
    if spelling == "flatten":
        y = graph.op("RESHAPE", [y, graph.constant([1, 16], "int32")], graph.tensor())
        sizes = np.tile(sizes, 4)
    dense(graph, y, draw(8, len(sizes), seed=4) / sizes, graph.output())
    gain, report = gain_from_fix(graph, draw(400, 2, 2, 4))
    assert gain > 15 and "Equalized" in messages(report)


def test_channels_that_a_tanh_reads_are_left_alone():
    graph, sizes = Graph(), np.float32([1, 30, 300, 0.3])
    hidden = dense(graph, graph.input([1, 4]), draw(4, 4) * sizes[:, None], graph.tensor())
    dense(graph, graph.op("TANH", [hidden], graph.tensor()), draw(4, 4), graph.output())
    report = gain_from_fix(graph, draw(200, 4))[1]
    assert "Equalized" not in messages(report)
    # One sample in a hundred is far off, and it is not among the held-out ones.
    assert report["outputs"][0]["sqnr_db"] < 20 and "from all the samples" in report["remarks"][-1]


def test_padding_with_the_lowest_float_is_raised():
    graph = Graph()
    amounts, lowest = graph.constant([[0, 0], [1, 1], [1, 1], [0, 0]], "int32"), graph.constant(-3.4e38, "float32")
    padded = graph.op("PADV2", [graph.input([1, 6, 6, 2]), amounts, lowest], graph.tensor())
    pool = options(
        "Pool2DOptions", padding=schema.Padding.VALID, stride_w=1, stride_h=1, filter_width=3, filter_height=3
    )
    graph.op("MAX_POOL_2D", [padded], graph.output(), pool)
    gain, report = gain_from_fix(graph, draw(200, 6, 6, 2))
    assert gain > 30 and report["status"] == "passed" and report["fixes"][0]["rule"] == "pad-constant"


def test_an_epsilon_is_kept_alive():
    graph = Graph()
    x = graph.input([1, 8])
    square = graph.op("MUL", [x, x], graph.tensor(), options("MulOptions"))
    mean = graph.op(
        "MEAN", [square, graph.constant([1], "int32")], graph.tensor(), options("ReducerOptions", keep_dims=True)
    )
    guarded = graph.op("ADD", [mean, graph.constant([1e-8], "float32")], graph.tensor(), options("AddOptions"))
    graph.op("LOG", [guarded], graph.output())
    rows = draw(2000, 8) * np.random.default_rng(1).uniform(0.02, 1, (2000, 1))
    gain, report = gain_from_fix(graph, rows)
    assert gain > 0.5 and "norm-epsilon" in {fix["rule"] for fix in report["fixes"]}


@pytest.mark.parametrize(("ends", "is_helped"), [("float32", True), ("int8", False)])
def test_a_normalization_and_an_offset_stay_on_the_float_side(ends, is_helped):
    graph, units = Graph(), np.float32([1000, 1, 0.01, 10])
    x = graph.op("MUL", [graph.input([1, 4]), graph.constant(1 / units)], graph.tensor(), options("MulOptions"))
    y = dense(graph, x, draw(3, 4), graph.tensor())
    graph.op("ADD", [y, graph.constant([1000], "float32")], graph.output(), options("AddOptions"))
    gain, report = gain_from_fix(graph, draw(400, 4) * units, "--input-type", ends, "--output-type", ends)
    assert (gain > 20) == is_helped == (" in float." in messages(report))
    assert {layer["dtype"] for layer in report["layers"] if layer["type"] == "FULLY_CONNECTED"} == {"int8"}


@pytest.mark.parametrize(("model", "wrong", "right"), [("nhwc", "nchw", "nhwc"), ("nchw", "nhwc", "nchw")])
def test_channels_at_the_wrong_end_are_transposed(model, wrong, right, tmp_path):
    folder = FIXTURES / "generator"
    job = [folder / f"{model}_tf219.tflite", "--fix", "--mean", "0.01,0.02,0.03", "--data"]
    run, quantized = written(tmp_path, *job, folder / f"images_{wrong}.npy")
    assert run.report["fixes"][0]["kind"] == "data"
    assert quantized == written(tmp_path, *job, folder / f"images_{right}.npy")[1]


def test_a_separate_relu_is_fused_even_without_fix():
    graph = Graph()
    graph.op(
        "RELU", [dense(graph, graph.input([1, 4]), draw(4, 4), graph.tensor(), bias=[0, 0, 0, -500])], graph.output()
    )
    report, quantized = quantize(graph, as_samples(draw(200, 4)))
    assert len(parse(quantized).subgraphs[0].operators) == 1 and "Fused" in " ".join(report["remarks"])
    assert sqnr_db(graph, quantized, as_samples(draw(200, 4))) > 30


def wide_layers(run, dtype):
    return [one["layer"] for one in run.report["layers"] if one["dtype"] == dtype and "QUANTIZE" not in one["type"]]


@pytest.mark.parametrize("flags", [["int16"], ["int16,float", "--target", "ethos-u"]])
def test_a_budget_is_met_in_integers_where_float_is_barred_or_dear(flags, tmp_path):
    model = FASHION / "cnn.tflite"
    assert tqlint(model, *DATA, "--min-sqnr", 40).status == 1
    run, quantized = written(tmp_path, model, *DATA, "--min-sqnr", 40, "--allow", *flags)
    assert wide_layers(run, "int16") and wide_layers(run, "int8") and not wide_layers(run, "float32")
    assert "buys" in messages(run.report) and sqnr_db(model.read_bytes(), quantized, IMAGES) > 38


def test_a_budget_that_is_met_widens_nothing(tmp_path):
    job = [FASHION / "cnn.tflite", *DATA]
    assert written(tmp_path, *job, "--min-sqnr", 20, "--allow", "int16,float")[1] == written(tmp_path, *job)[1]


def test_a_budget_in_points_finds_the_damaged_layers(tmp_path):
    model = FASHION / "masked_attention.tflite"
    labelled = ["--data", FASHION / "eval.npz", "--std", 255, "--samples", 300]
    run, quantized = written(tmp_path, model, *labelled, "--max-drop", 2, "--allow", "float")
    assert accuracy(quantized) >= accuracy(model.read_bytes()) - 0.03
    assert wide_layers(run, "float32") and run.report["arithmetic"]["int8"] > 0.8


def test_a_budget_out_of_reach_says_how_near_it_came():
    run = tqlint(FASHION / "cnn.tflite", *DATA, "--min-sqnr", 90, "--allow", "int16")
    assert run.status == 1 and "Even with every layer" in run.findings("accuracy-loss")[0]["message"]


@pytest.mark.parametrize("flags", [["--min-sqnr", 42], ["--min-sqnr", 48, "--fix"]])
def test_a_saved_result_is_repeated_with_no_search(flags, tmp_path):
    job, saved = [FASHION / "cnn.tflite", *DATA], tmp_path / "wide.toml"
    run, searched = written(tmp_path, *job, *flags, "--allow", "int16", "--save-config", saved)
    assert wide_layers(run, "int16") and written(tmp_path, *job, "--config", saved)[1] == searched


def test_a_finding_about_a_repaired_model_indexes_the_original():
    model = FIXTURES / "gru/gru_keras3_static_tf219.tflite"
    run = tqlint(model, "--data", model.with_name("samples.npy"), "--fix")
    assert run.findings("calib-count")[0]["location"]["tensor"] == run.report["outputs"][0]["tensor"]
