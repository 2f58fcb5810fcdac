import numpy as np
import pytest
from damage_support import FASHION, FASHION_DATA, Net, assert_flags_heal, normal, printed_flags
from graphs import options
from layers import Layers
from paths import SHARED, needs_shared
from rule_support import fires, lint, silent, snapshot
from test_variable_rules import handle

RULE = "accuracy-loss"
X = normal(200, 8)


def stack(middle):
    """Five dense layers, of which `middle` makes the third."""
    net = Net()
    x = net.input([1, 8], name="x")
    for index in range(5):
        x = middle(net, x) if index == 2 else net.dense(x, weights=np.linalg.qr(normal(8, 8, seed=index))[0])
    return net.ending(x)


def healthy():
    return stack(lambda net, x: net.dense(x, weights=np.eye(8)))


def dwarfed_weights(net, x):
    """Each row has a huge weight on a channel that is always zero."""
    padded = net.dense(x, weights=np.eye(9, 8))
    return net.dense(padded, weights=np.hstack([normal(8, 8), np.full((8, 1), 300)]), name="culprit")


def test_weights_are_blamed_and_found():
    finding = fires(RULE, stack(dwarfed_weights), "--data", X)
    assert "lost in the weights." in finding["message"]
    assert "Most is lost in the weights of FULLY_CONNECTED 'net/culprit'" in finding["message"]
    assert printed_flags(finding) == [["--keep-float", "net/culprit"]]
    assert_flags_heal(finding, stack(dwarfed_weights), "--data", X)
    snapshot(RULE, stack(dwarfed_weights), "--data", X, case="weights")


def test_weights_whose_errors_add_up_to_a_shift():
    net = Net()
    weights = np.hstack([np.ones((4, 1)), np.full((4, 63), 0.4 / 127)])
    net.ending(net.dense(net.input([1, 64], name="x"), weights=weights, bias=np.full(4, -6)))
    assert "constant offset in each channel" in fires(RULE, net, "--data", normal(200, 64) + 5)["message"]


@pytest.mark.parametrize("target", ["litert", "micro"])
def test_a_table_is_blamed_for_a_row_that_no_sample_looks_up(target):
    net, table = Net(), normal(20, 8)
    table[0] *= 300
    ids = net.input([1, 4], "int32", name="ids")
    rows = net.layer("GATHER", net.real(table), ids, shape=[1, 4, 8], table=options("GatherOptions"), name="words")
    job = net.ending(net.dense(rows, 8)), "--data", net.rng.integers(1, 20, (50, 4), np.int32), "--target", target
    finding = fires(RULE, *job)
    assert "in the weights of GATHER 'net/words'" in finding["message"] and "for all rows" in finding["message"]
    assert any("--activations" in flags for flags in printed_flags(finding))
    assert_flags_heal(finding, *job)


def test_an_offset_is_blamed_and_found():
    def offset(net, x):
        raised = net.dense(x, weights=np.eye(8), bias=np.full(8, 500), name="it's up")
        return net.dense(raised, weights=np.eye(8), bias=np.full(8, -500))

    finding = fires(RULE, stack(offset), "--data", X)
    assert "rounding of activations" in finding["message"] and "must include zero" in finding["message"]
    assert "it's up" in finding["message"]
    assert_flags_heal(finding, stack(offset), "--data", X)


def offset_by(net, x, offset, name, copies=0):
    raised = net.dense(x, weights=np.eye(8), bias=np.full(8, offset), name=name)
    for index in range(copies):
        raised = net.reshape(raised, [1, 8] if index % 2 else [1, 1, 8])
    return net.dense(raised, weights=np.eye(8), bias=np.full(8, -offset))


def test_a_layer_is_blamed_and_not_its_copies():
    model = stack(lambda net, x: offset_by(net, x, 300, "up", copies=2))
    assert "Most is lost in the output of FULLY_CONNECTED 'net/up'" in fires(RULE, model, "--data", X)["message"]


def test_the_noise_of_one_part_is_not_taken_from_anothers():
    net = Net()
    x = net.input([1, 8], name="x")
    net.ending(net.concatenate(offset_by(net, x, 330, "worse"), offset_by(net, x, 310, "lesser")))
    assert "Most is lost in the output of FULLY_CONNECTED 'net/worse'" in fires(RULE, net, "--data", X)["message"]


def test_clipping_is_told_from_rounding():
    arguments = healthy(), "--data", X / 5, "--eval", X
    assert "lost in clipped activations" in fires(RULE, *arguments)["message"]
    snapshot(RULE, *arguments, case="clipping")


def test_outliers_are_told():
    spiky = np.vstack([X[:1] * 300, X])
    net = Net()
    net.ending(net.softmax(net.input([1, 8], name="x")))
    assert "outliers stretch its range" in fires(RULE, net, "--data", spiky)["message"]


def test_logits_are_told_though_most_samples_are_idle():
    net = Net()
    net.ending(net.dense(net.input([1, 8], name="x"), weights=5 * (np.eye(8) - 1 / 8), bias=[0] * 8))
    rows = np.vstack([X[:130], normal(160, 8) / 1000])
    assert lint(net, "--data", rows).report["outputs"][0]["kind"] == "classes"


def test_loud_samples_do_not_hide_that_logits_lost_their_answers():
    """They hold nearly all the signal, so the SQNR is high."""
    net = Net()
    net.ending(net.dense(net.input([1, 8], name="x"), weights=3 * (np.eye(8) - 1 / 8)))
    rows = normal(200, 8)
    rows[::25] *= 1000
    assert "gives the float model's answer on only" in fires(RULE, net, "--data", rows)["message"]


def regression(columns):
    net = Net()
    return net.ending(net.dense(net.input([1, 8], name="x"), columns))


def with_outliers(every, factor=100, rows=X):
    rows = rows.copy()
    rows[::every] *= factor
    return rows


@pytest.mark.parametrize("columns", [1, 4])
@pytest.mark.parametrize("every", [200, 20])
def test_outliers_do_not_hide_that_a_regression_is_ruined_on_the_rest(every, columns):
    job = regression(columns), "--data", with_outliers(every)
    finding = fires(RULE, *job)
    assert "See range-clipping" in finding["help"]
    report = lint(*job).report
    assert report["samples"]["evaluation"] == 200 - 200 // every and report["outputs"][0]["sqnr_db"] < 15
    assert f"leave out {200 // every} outlier" in " ".join(report["remarks"])
    assert_flags_heal(finding, *job)
    fires(RULE, *job, "--fix")


def test_outliers_at_each_of_several_inputs_are_left_out():
    net = Net()
    net.ending(net.dense(net.layer("ADD", *(net.input([1, 8], name=n) for n in "ab"), table=options("AddOptions")), 4))
    data = {"a": with_outliers(50), "b": with_outliers(50, rows=normal(200, 8, seed=2))[::-1]}
    run = lint(net, "--data", data)
    assert run.findings(RULE) and run.report["samples"]["evaluation"] == 192


def test_outliers_among_the_evaluation_samples_are_left_out_unless_all_are_such():
    job = regression(4), "--data", with_outliers(20), "--eval"
    others = normal(100, 8, seed=2)
    fires(RULE, *job, with_outliers(20, rows=others))
    silent(RULE, *job, 60 * others)


def test_outliers_that_do_no_damage_stay_in_the_figures():
    run = lint(regression(4), "--data", with_outliers(20), "--activations", "int16")
    assert run.status == 0 and run.report["samples"]["evaluation"] == 200


def test_outliers_are_left_out_though_the_input_stays_in_float():
    flags = "--keep-float", "*", "--input-type", "float32"
    fires(RULE, regression(4), "--data", with_outliers(20, 300), *flags)


def test_a_lenient_budget_does_not_bring_outliers_back_into_the_figures():
    job = regression(4), "--data", with_outliers(20)
    lenient = lint(*job, "--min-sqnr", 1)
    assert lenient.status == 0 and lenient.report["outputs"] == lint(*job).report["outputs"]


def test_outliers_are_left_out_of_a_comparison_and_with_saved_ranges(tmp_path):
    model, rows, ranges, int8 = regression(4), with_outliers(20), tmp_path / "ranges.json", tmp_path / "int8.tflite"
    lint(model, "--data", rows, "--force", "--save-ranges", ranges, "-o", int8)
    assert lint("compare", model, int8, "--data", rows).findings(RULE)
    fires(RULE, model, "--ranges", ranges, "--eval", rows)


def test_outliers_that_are_a_detectors_positives_are_no_damage():
    net = Net()
    net.ending(net.layer("LOGISTIC", net.dense(net.input([1, 8], name="x"), weights=np.ones((1, 8)) / 50, bias=[-5])))
    silent(RULE, net, "--data", with_outliers(20, rows=np.abs(X)))


@pytest.mark.parametrize(("count", "glitches"), [(200, [20, 80, 300, 999]), (200, [150, 900]), (7, [999])])
def test_glitches_of_all_sizes_are_outliers(count, glitches):
    rows = X[:count].copy()
    rows[: len(glitches), 1] = glitches
    run = lint(regression(4), "--data", rows)
    assert run.findings(RULE) and run.findings("range-clipping")[0]["location"]["sample"] == len(glitches) - 1


@pytest.mark.parametrize("source", ["--data", "--eval"])
@pytest.mark.parametrize(("count", "every"), [(200, 200), (2000, 50)])
def test_outliers_that_show_only_behind_a_normalization_are_left_out(count, every, source):
    """The reading of -999 is no larger than the pressure beside it."""
    mean, spread = np.float32([1013, 3.3]), np.float32([8, 0.1])
    net = Layers()
    centred = net.arithmetic("SUB", net.input([1, 2], name="x"), net.constant(mean, "f4"))
    net.ending(net.dense(net.dense(net.arithmetic("MUL", centred, net.constant(1 / spread, "f4")), 8), 1))
    rows = mean + spread * normal(count, 2)
    rows[::every, 1] = -999
    run = lint(net, "--data", rows, *(["--eval", rows[::-1]] if source == "--eval" else []))
    assert run.status == 1 and run.report["samples"]["evaluation"] == count - count // every


def test_a_glitch_in_a_stream_hides_no_damage():
    net = Layers()
    frame, state = net.input([1, 8], name="frame"), net.input([1, 8], name="state_in")
    new_state = net.arithmetic("ADD", net.dense(frame, 8), net.arithmetic("MUL", state, net.constant([0.3], "f4")))
    net.graph.tensors[new_state].name = "state_out"
    net.ending(net.dense(new_state, 1), new_state)
    job = net, "--state", "state_out=state_in", "--data"
    silent(RULE, *job, {"frame": X})
    run = lint(*job, {"frame": with_outliers(200, 300)})
    assert run.findings(RULE) and run.report["outputs"][0]["drift"][0]["first_step"] > 0


def test_outliers_in_a_stream_still_give_the_later_steps_their_state():
    """Rare pulses feed a slow decay in a variable, which has no signal without them."""
    net = Layers()
    setup = net.subgraph()
    setup.op("ASSIGN_VARIABLE", [handle(setup, "sum"), setup.constant([[0] * 8], "float32")], [])
    net.op("CALL_ONCE", [], [], options("CallOnceOptions", init_subgraph_index=1))
    x, variable = net.input([1, 8], name="x"), handle(net, "sum")
    last = net.layer("READ_VARIABLE", variable, shape=[1, 8], dtype="float32")
    total = net.arithmetic("ADD", x, net.arithmetic("MUL", last, net.constant([0.9], "f4")))
    net.op("ASSIGN_VARIABLE", [variable, total], [])
    run = lint(net.ending(net.dense(total, 1)), "--data", with_outliers(20, 1000) / 1000)
    assert run.status == 0 and run.report["outputs"][0]["sqnr_db"] > 15


def test_a_model_with_many_tensors_keeps_the_outliers_at_its_input():
    net = Layers()
    x = net.dense(net.input([1, 8], name="x"), 4)
    for _ in range(800):
        x = net.layer("RELU", x)
    run = lint(net.ending(x), "--data", with_outliers(10, rows=normal(2000, 8)), "--force")
    assert run.findings(RULE) and run.report["samples"]["evaluation"] == 1800


def test_copies_of_an_idle_sample_make_no_outliers_of_the_others():
    rows = np.vstack([X[:40], np.full((360, 8), 0.001, "f4")])
    assert not lint(regression(4), "--data", rows).findings("range-clipping")
    silent(RULE, regression(4), "--data", rows)


def test_copies_of_an_outlier_are_left_out_with_it_and_named():
    rows = X.copy()
    rows[::4] = -999
    run = lint(regression(4), "--data", rows)
    assert run.findings(RULE) and "leave out 50 outlier samples (0, 4, 8" in " ".join(run.report["remarks"])


def test_a_heavy_tail_that_does_no_damage_is_a_note():
    rows = X.copy()
    rows[:4, 0] = [6, 12, 24, 40]
    fires("range-clipping", regression(4), "--data", rows, severity="note")


def test_the_pauses_of_a_classifier_are_a_note():
    net = Net()
    net.ending(net.softmax(net.dense(net.input([1, 8], name="x"), weights=np.eye(3, 8), bias=[1, 0, 0])))
    rows = np.vstack([X, normal(300, 8) / 1000])
    assert "only pauses" in fires("range-clipping", net, "--data", rows, severity="note")["help"]


@pytest.mark.parametrize("count", [200, 2000])
def test_many_samples_in_other_units_get_a_warning(count):
    rows = with_outliers(4, rows=normal(count, 8))
    assert "A usual sample gets only" in fires("range-clipping", regression(4), "--data", rows)["message"]


def test_a_glitch_that_is_clipped_is_named_and_no_feature_is_blamed():
    others = normal(100, 8, seed=2)
    others[5, 1] = 999
    run = lint(regression(4), "--data", X, "--eval", others)
    assert "Sample 5 of" in run.findings(RULE)[0]["message"] and not run.findings("concat-range")


def test_a_sample_with_nan_is_one_finding():
    rows = X.copy()
    rows[17, 1] = np.nan
    job = regression(4), "--data", rows
    assert not lint(*job, "--force").findings(RULE)
    assert "Sample 17 of" in fires(RULE, *job, "--ignore", "nan-calib")["message"]


def test_a_few_glitches_do_not_make_logits_of_an_autoencoders_output():
    net = Net()
    net.ending(net.dense(net.input([1, 8], name="x"), weights=np.eye(8)))
    rows = X[:16].copy()
    rows[3, :2] = [60, -60]
    assert lint(net, "--data", rows).report["outputs"][0]["kind"] == "regression"


@pytest.mark.parametrize("pauses", [300, 1200])
def test_pauses_are_no_damage_but_a_glitch_among_them_hides_none(pauses):
    rows = np.vstack([X, normal(pauses, 8) * np.float32(1e-5)])
    silent(RULE, regression(4), "--data", rows)
    fires(RULE, regression(4), "--data", with_outliers(len(rows), 300, rows))


@pytest.mark.parametrize("is_thresholded", [False, True])
def test_a_background_that_is_kept_does_not_hide_that_a_mask_lost_its_objects(is_thresholded):
    """One pixel with no data leaves the faint objects less than one step."""
    net = Net()
    image = net.input([1, 24, 24, 1], name="x")
    if is_thresholded:
        net.ending(net.layer("GREATER", net.dense(image, weights=[[1]]), net.real(0.5), dtype="bool"))
    else:
        net.ending(net.softmax(net.dense(image, weights=[[0], [20]], bias=[0, -10])))
    images = np.zeros((100, 1, 24, 24, 1), np.float32)
    images[:, 0, 5, 5:7] = 1
    silent(RULE, net, "--data", images)
    images[0, 0, 0, 0] = -1000
    assert "has an IoU of only 0.0%" in fires(RULE, net, "--data", images)["message"]


def test_a_confirmed_cause_is_named_and_not_diagnosed_again():
    finding = fires(RULE, FASHION / "joined_head.tflite", *FASHION_DATA)
    assert finding["message"].endswith("The cause is concat-range") and not printed_flags(finding)
    snapshot(RULE, FASHION / "joined_head.tflite", *FASHION_DATA)


def test_a_second_cause_behind_a_confirmed_one():
    net, units = Net(), np.float32([1000, *[1] * 7])
    standard = net.layer("MUL", net.input([1, 8], name="x"), net.real(1 / units))
    arguments = net.ending(net.dense(net.dense(standard, 8), 1, bias=[1000])), "--data", X * units
    finding = fires(RULE, *arguments)
    assert "concat-range" in finding["message"] and "must include zero" in finding["message"]
    flags = printed_flags(finding)[0]
    assert lint(*arguments, *flags).status == 0


def test_a_budget_replaces_the_limits():
    assert silent(RULE, healthy(), "--data", X).status == 0
    assert "--min-sqnr of 60 dB" in fires(RULE, healthy(), "--data", X, "--min-sqnr", 60)["message"]
    assert lint(FASHION / "uneven_channels.tflite", *FASHION_DATA, "--min-sqnr", 10).status == 0


def test_the_diagnosis_is_the_same_on_any_number_of_threads():
    one, three = (lint(stack(dwarfed_weights), "--data", X, "--threads", count) for count in (1, 3))
    assert one.findings() == three.findings()


def test_compare_diagnoses_but_offers_no_flags(tmp_path):
    for model, words in (
        (stack(dwarfed_weights), "net/culprit"),
        (FASHION / "masked_attention.tflite", "mask-constant"),
    ):
        data = ("--data", X) if isinstance(model, Net) else FASHION_DATA
        lint(model, *data, "--force", "-o", tmp_path / "out.tflite")
        run = lint("compare", model, (tmp_path / "out.tflite").read_bytes(), *data)
        assert words in run.findings(RULE)[0]["message"]
        assert not any(map(printed_flags, run.findings()))


def detector(score_offset, samples=100):
    """Disjoint boxes whose scores are so many that rounding changes their order."""
    net, count = Net(), 64
    x = net.input([1, count], name="x")
    raised = net.layer("ADD", x, net.real(score_offset))
    scores = net.reshape(net.layer("SUB", raised, net.real(score_offset)), [count])
    cells = np.stack(np.divmod(np.random.default_rng(0).permutation(count), 8) * 2, -1)
    corners = net.real(cells * 2.0 + [0, 0, 1, 1])
    limits = net.constant(16, "int32"), net.real(0.5), net.real(-100)
    chosen, valid = net.tensor("int32", shape=[16]), net.tensor("int32")
    net.op("NON_MAX_SUPPRESSION_V4", [corners, scores, *limits], [chosen, valid])
    boxes = net.layer("GATHER", corners, chosen, table=options("GatherOptions"))
    return net.ending(boxes, chosen), "--data", normal(samples, count), "--allow", "float"


def test_detections_in_another_order_are_no_damage():
    run = silent(RULE, *detector(1))
    assert run.report["outputs"][0]["sqnr_db"] < 15


def test_damage_to_the_scores_behind_detections_is():
    assert "of the float model's 1,600 boxes" in fires(RULE, *detector(2000))["message"]
    assert "the scores that it is chosen by" in fires(RULE, *detector(2000, samples=1))["message"]


@needs_shared
def test_mobilenet_loses_its_signal_in_depthwise_weights():
    folder = SHARED / "corpus/mobilenet_v1_025_224"
    data = "--data", folder / "calib.npz", "--mean", 127.5, "--std", 127.5
    message = fires(RULE, folder / "model.tflite", *data)["message"]
    assert "lost in the weights." in message and "DEPTHWISE_CONV_2D" in message


@needs_shared
def test_dtln_has_joined_state_and_outliers():
    folder = SHARED / "corpus/dtln_stage1"
    run = lint(folder / "model.tflite", "--data", folder / "calib.npz")
    (state,) = run.findings("concat-range")
    assert "cell state" in state["help"] and "outliers" in run.findings(RULE)[0]["message"]


def test_an_input_that_is_an_output_too():
    net = Net()
    net.ending(net.input([1, 8], name="x"))
    assert "Most is lost in input 'x'" in fires(RULE, net, "--data", X + 1000)["message"]


@pytest.mark.parametrize("form", ["plain", "joined", "wide", "huge", "rows"])
def test_unlike_offsets_of_a_regressions_elements_are_no_signal(form):
    """The elements vary by 0.1 about 48 to 60, and a step is 0.24."""
    net = Net()
    x = net.input([1, 8], name="x")
    width = {"wide": 320, "huge": 40_000}.get(form, 8)
    out = net.dense(x, weights=np.resize(np.eye(8), (width, 8)) / 10, bias=np.linspace(48, 60, width))
    if form == "joined":
        out = net.concatenate(out, net.dense(x, weights=np.eye(8) * 10))
    if form == "rows":
        out = net.layer("RESHAPE", out, net.constant([1, 4, 2], "int32"), shape=[1, 4, 2])
    assert "what changes between samples" in fires(RULE, net.ending(out), "--data", X)["message"]


@pytest.mark.parametrize("width", [8, 320])
def test_a_masked_column_is_no_signal(width):
    net = Net()
    scores = net.dense(net.input([1, 8], name="x"), width)
    net.ending(net.layer("ADD", scores, net.real([[0] * (width - 1) + [-1e9]]), table=options("AddOptions")))
    assert ("columns 0 to 6" if width == 8 else "not masked") in fires(RULE, net, "--data", X)["message"]
    silent(RULE, net, "--data", X, "--keep-float", "ADD", "--output-type", "float32")


@pytest.mark.parametrize("mask", [-1e4, -1e9])
def test_a_mask_that_moves_between_samples_is_no_signal(mask):
    net = Net()
    x = net.input([1, 8], name="x")
    is_off = net.layer("RELU", net.layer("SIGN", x))
    penalty = net.layer("MUL", is_off, net.real([mask]), table=options("MulOptions"))
    net.ending(net.layer("ADD", net.dense(x, 8), penalty, table=options("AddOptions")))
    arguments = net, "--data", X, "--allow", "float"
    assert "in the values that are not masked" in fires(RULE, *arguments)["message"]
    silent(RULE, *arguments, "--keep-float", "ADD", "--output-type", "float32")


def test_an_output_that_is_not_measured_does_not_stop_the_others():
    net = Net()
    scores = net.dense(net.input([1, 8], name="x"), 8)
    run = lint(net.ending(scores, net.layer("CAST", scores, dtype="float16")), "--data", X, "--allow", "float")
    assert run.status != 2 and run.report["outputs"][0]["sqnr_db"] > 30


def test_offsets_that_hide_no_ruin_count_as_signal():
    """The elements vary by 0.3 about 48 to 60, which is 13 dB over the noise."""
    net = Net()
    out = net.dense(net.input([1, 8], name="x"), weights=np.eye(8) * 0.3, bias=np.linspace(48, 60, 8))
    silent(RULE, net.ending(out), "--data", X)


def test_a_lively_column_does_not_hide_a_quiet_one_of_its_size():
    net = Net()
    out = net.dense(net.input([1, 8], name="x"), weights=np.eye(2, 8) * [[10], [0.1]], bias=np.full(2, 50))
    assert "in column 1" in fires(RULE, net.ending(out), "--data", X)["message"]


def test_the_large_classes_of_a_mask_do_not_hide_that_a_small_one_vanishes():
    """Class 2 is brighter than any calibration image."""
    net = Net()
    image = net.input([1, 24, 24, 1], name="x")
    net.ending(net.softmax(net.dense(image, weights=[[0], [20], [60]], bias=[0, -10, -52])))
    plain = np.zeros((20, 1, 24, 24, 1), np.float32)
    plain[:, 0, 8:] = np.random.default_rng(0).uniform(0.8, 1, (20, 16, 24, 1))
    bright = plain.copy()
    bright[:, 0, 0, :6] = 1.2
    job = net, "--data", plain, "--eval", bright
    assert "keeps 0 of the 120 pixels that the float model gives to class 2" in fires(RULE, *job)["message"]
    fires(RULE, *job, "--max-drop", 5)
    silent(RULE, *job, "--max-drop", 100, "--min-sqnr", 10)
    silent(RULE, net, "--data", bright)


def test_a_file_that_was_made_from_other_weights_is_told_from_rounding(tmp_path):
    def model(weights):
        net = Net()
        return net.ending(net.dense(net.input([1, 8], name="x"), weights=weights, bias=[0] * 8))

    weights, int8 = normal(8, 8), tmp_path / "int8.tflite"
    lint(model(weights), "--data", X, "-o", int8)
    (finding,) = lint("compare", model(weights[[1, 0, *range(2, 8)]]), int8, "--data", X).findings(RULE)
    assert "by far more than rounding" in finding["message"]


def classifier_with_a_loud_class():
    net = Net()
    return net.ending(net.dense(net.input([1, 2], name="x"), weights=[[1, 0], [0, 1], [2, 0]], bias=[0, 0, -1.1]))


def samples_with_a_loud_class():
    """Calibration samples, and a copy whose first 15, of class 2, are louder than any of them."""
    x = np.random.default_rng(0).uniform(0, 1, (1000, 2)).astype("f4")
    loud = x.copy()
    loud[:15] = [1.15, 0] + x[:15] / 50
    return x, loud


def test_a_rare_class_that_is_lost_fails_a_classifier():
    net = classifier_with_a_loud_class()
    x, loud = samples_with_a_loud_class()
    y = np.where(loud[:, 0] > 1.1, 2, loud.argmax(axis=1))
    job = net, "--data", x, "--eval"
    assert (
        "keeps 0 of the float model's 15 right answers for class 2" in fires(RULE, *job, {"x": loud, "y": y})["message"]
    )
    copies = [0] * 15 + list(range(15, 1000))
    silent(RULE, *job, {"x": loud[copies], "y": y[copies]})


def test_a_lost_class_is_named_by_the_labels_of_its_own_signature(tmp_path):
    net, signatures = Net(), []
    for key, graph in (("first", net), ("second", net.subgraph())):
        x, scores = graph.input([1, 2], name=f"{key}_x"), graph.output(shape=[1, 3], name=f"{key}_scores")
        constants = (graph.constant(values, "float32") for values in ([[1, 0], [0, 1], [2, 0]], [0, 0, -1.1]))
        graph.op("FULLY_CONNECTED", [x, *constants], scores, options("FullyConnectedOptions"))
        inputs, outputs = ([options("TensorMap", name=n, tensor_index=i)] for n, i in (("x", x), ("out", scores)))
        signatures.append(
            options("SignatureDef", signature_key=key, subgraph_index=graph.index, inputs=inputs, outputs=outputs)
        )
    net.model.signatureDefs = signatures
    x, loud = samples_with_a_loud_class()
    np.save(tmp_path / "x.npy", x)
    rows = [f"{u},{v},{'c' if u > 1.1 else 'a' if u > v else 'b'}" for u, v in loud]
    (tmp_path / "loud.csv").write_text("\n".join(["u,v,label", *rows]))
    data = [f"--data={key}:x={tmp_path}/x.npy" for key in ("first", "second")]
    evaluation = f"--eval=first:x={tmp_path}/x.npy", f"--eval=second:x={tmp_path}/loud.csv"
    assert "15 right answers for class 'c'" in fires(RULE, net, *data, *evaluation)["message"]


def test_copies_of_the_other_samples_do_not_make_a_few_outliers_many():
    rows = np.vstack([np.repeat(X[:40], 5, axis=0), 100 * X[40:48]])
    fires(RULE, regression(4), "--data", rows)


def test_a_corrupt_sample_is_named_before_many_that_are_only_loud():
    rows = np.vstack([with_outliers(200, 3000), normal(300, 8) / 1000])
    assert fires("range-clipping", regression(4), "--data", rows)["message"].startswith("sample 0 stretches")


def test_a_glitch_does_not_put_the_blame_on_a_concatenation():
    net = Net()
    x = net.input([1, 8], name="x")
    halves = net.dense(x, weights=np.eye(8)[:4]), net.dense(x, weights=np.eye(8)[4:])
    net.ending(
        net.dense(net.layer("CONCATENATION", *halves, shape=[1, 8], table=options("ConcatenationOptions", axis=1)), 1)
    )
    rows = X.copy()
    rows[7, 1] = 999
    assert lint(net, "--data", rows).rules("error") == {RULE}


def test_distinct_samples_count_though_their_scores_are_saturated_alike():
    net = Net()
    weights = 1e5 * np.array([[1, 0], [0, 1], [2, 0]])
    net.ending(net.softmax(net.dense(net.input([1, 2], name="x"), weights=weights, bias=[0, 0, -1.1e5])))
    x, loud = samples_with_a_loud_class()
    labelled = {"x": loud, "y": np.where(loud[:, 0] > 1.1, 2, loud.argmax(axis=1))}
    assert "15 right answers for class 2" in fires(RULE, net, "--data", x, "--eval", labelled)["message"]
    for copies in ([0] + [1] * 14, [1] * 14 + [0]):
        rows = copies + list(range(15, 1000))
        copied = {name: values[rows] for name, values in labelled.items()}
        assert "right answers" not in fires(RULE, net, "--data", x, "--eval", copied)["message"]


@pytest.mark.parametrize("gain", ["between other classes", "from false alarms", "of a class with one sample"])
def test_gains_of_other_classes_do_not_excuse_a_rare_one_that_is_lost(gain):
    """Class 2 is louder than any calibration sample, and a tie between the others goes to the first."""
    net = Net()
    net.ending(net.dense(net.input([1, 3], name="x"), weights=np.diag([1, 1, 8]), bias=[0, 0, -7.6]))
    x = np.random.default_rng(0).uniform([0.5, 0, 0.9], [1, 0.4, 0.95], (1000, 3)).astype("f4")
    x[500:, :2] = x[500:, 1::-1]
    loud, y = x.copy(), x[:, :2].argmax(axis=1)
    loud[:20, 2], y[:20] = 1.15, 2
    if gain == "from false alarms":
        loud[20:60, 2] = 1.15
    elif gain == "of a class with one sample":
        loud[500, 2] = 1.15
        loud, y = loud[:501], y[:501]
    else:
        loud[20:60, 1] = loud[20:60, 0] + 1e-6
    finding = fires(RULE, net, "--data", x, "--eval", {"x": loud, "y": y}, "--max-drop", 1)
    assert "keeps 0 of the float model's 20 right answers for class 2" in finding["message"]


def test_a_class_that_the_float_model_hardly_finds_is_not_lost():
    net = classifier_with_a_loud_class()
    x, loud = samples_with_a_loud_class()
    silent(RULE, net, "--data", x, "--eval", {"x": loud, "y": np.where(np.arange(1000) < 200, 2, x.argmax(axis=1))})


def test_answers_that_move_between_two_classes_that_are_confused_are_no_loss():
    """The float model only guesses between classes 0 and 1, and once quantized their tie goes to the first."""
    net = Net()
    net.ending(net.dense(net.input([1, 3], name="x"), weights=np.eye(3), bias=[0, 0, 0]))
    x = normal(600, 3)
    x[:, 1] = x[:, 0] + normal(600, seed=1) / 1e5
    y = np.where(x.argmax(axis=1) == 2, 2, np.arange(600) % 2)
    silent(RULE, net, "--data", {"x": x, "y": y})
