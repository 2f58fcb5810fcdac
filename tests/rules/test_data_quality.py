"""Poor data: fake-calib, nan-calib, range-clipping, calib-count, dead-output and unrun-branch."""

import numpy as np
import pytest
from damage_support import Net
from data_rules_support import (
    CLOTHES,
    CNN,
    COLOURS,
    SQUARES,
    TEST_CLOTHES,
    TEST_LABELS,
    alarms,
    alone,
    dense,
    passing,
    replaced,
    rows,
)
from graphs import Graph, options
from paths import FIXTURES
from rule_support import fires, lint, silent, snapshot

LAYER = dense(rows(4, seed=1))


def uniform(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def gaussian(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize(
    "arguments",
    [
        [COLOURS, "--data", SQUARES],
        [CNN, "--data", CLOTHES, "--eval", {"x": TEST_CLOTHES, "y": TEST_LABELS}],
        [FIXTURES / "jobs/sensor.tflite", "--data", FIXTURES / "jobs/sensor_calib.npy"],
    ],
    ids=["squares", "clothes", "sensor"],
)
def test_good_data_raises_no_alarm(arguments):
    assert not alarms(*arguments)


def test_constant_samples():
    assert alone("fake-calib", COLOURS, "--data", np.ones_like(SQUARES))["severity"] == "warning"
    snapshot("fake-calib", COLOURS, "--data", np.ones_like(SQUARES), case="constant")


def test_a_state_of_zeros_but_not_a_mask_of_ones():
    pair = passing(frame=[1, 8], other=[1, 5])
    alone("fake-calib", pair, "--data", {"frame": rows(99), "other": np.zeros((99, 5))})
    silent("fake-calib", pair, "--data", {"frame": rows(99), "other": np.ones((99, 5))})


def test_repeated_samples_are_named():
    assert alone("fake-calib", COLOURS, "--data", SQUARES[[0] * 100])["location"]["sample"] == 0
    partly_filled = replaced(CLOTHES, slice(60, None), 0)
    assert alone("fake-calib", CNN, "--data", partly_filled)["location"]["sample"] == 60
    snapshot("fake-calib", CNN, "--data", partly_filled, case="repeated")


def test_copies_that_leave_enough_are_passed():
    silent("fake-calib", CNN, "--data", np.tile(CLOTHES[:100], (3, 1, 1, 1)))
    silent("fake-calib", COLOURS, "--data", SQUARES[[*range(60), 0, 1, 2]])
    silent("fake-calib", passing(x=[1, 2]), "--data", uniform(100, 2).round())


@pytest.mark.parametrize(
    "samples",
    [uniform(20, 16, 16, 3), gaussian(20, 3, 16, 16), gaussian(20, 8000), uniform(40, 50, 3)],
    ids=["image", "channels first", "sound", "series"],
)
def test_noise(samples):
    alone("fake-calib", passing(x=[1, *samples.shape[1:]]), "--data", samples)


@pytest.mark.parametrize(
    "samples",
    [uniform(200, 64), gaussian(20, 32, 64), np.repeat(uniform(20, 8, 16, 3), 2, axis=1)],
    ids=["table", "embeddings", "image with structure"],
)
def test_what_only_resembles_noise(samples):
    silent("fake-calib", passing(x=[1, *samples.shape[1:]]), "--data", samples)


def test_the_text_for_noise():
    snapshot("fake-calib", CNN, "--data", uniform(100, 28, 28, 1), case="noise")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_sample_that_is_not_finite(value):
    finding = alone("nan-calib", COLOURS, "--data", replaced(SQUARES, (5, 0, 0, 0), value))
    assert (finding["severity"], finding["location"]["sample"]) == ("error", 5)


def test_an_evaluation_sample_that_is_not_finite():
    finding = alone("nan-calib", COLOURS, "--data", SQUARES, "--eval", replaced(SQUARES, (41, 0, 0, 0), np.nan))
    assert finding["location"]["sample"] == 41 and "--eval" in finding["message"]


def test_an_operator_outside_its_domain():
    model = dense(np.eye(8), then="LOG")
    positive = uniform(100, 8) + 1
    finding = alone("nan-calib", model, "--data", replaced(positive, (7, 2), 0))
    assert (finding["location"]["operator"], finding["location"]["sample"]) == (1, 7)
    silent("nan-calib", model, "--data", positive)
    snapshot("nan-calib", model, "--data", replaced(positive, (7, 2), 0))


def test_weights_that_are_not_finite():
    model = dense(replaced(np.eye(8), (0, 0), np.nan))
    assert "training diverged" in alone("nan-calib", model, "--data", rows(20))["help"]


def test_an_outlier_is_named():
    spoiled = replaced(SQUARES, (5, 0, 0, 0), 1e4)
    assert alone("range-clipping", COLOURS, "--data", spoiled)["location"]["sample"] == 5
    silent("range-clipping", COLOURS, "--data", replaced(SQUARES, (5, 0, 0, 0), 6))
    snapshot("range-clipping", COLOURS, "--data", spoiled, case="outlier")


def test_outliers_do_not_hide_each_other():
    mixed = replaced(CLOTHES, [0, 70, 150], CLOTHES[[0, 70, 150]] * 255)
    assert "samples 0, 70 and 150 " in alone("range-clipping", CNN, "--data", mixed)["message"]


def test_many_outliers_are_named_as_few_are():
    mixed = replaced(CLOTHES, slice(0, 20), CLOTHES[:20] * 255)
    assert " and 10 more stretch " in alone("range-clipping", CNN, "--data", mixed)["message"]


def test_an_outlier_keeps_its_number_among_fewer_samples():
    spoiled = replaced(rows(100), slice(60, 62), 1e3)
    assert alone("range-clipping", LAYER, "--data", spoiled, "--samples", 50)["location"]["sample"] in (60, 61)


def test_evaluation_data_that_is_clipped():
    arguments = [LAYER, "--data", rows(100), "--eval"]
    alone("range-clipping", *arguments, 5 * rows(50, seed=2))
    silent("range-clipping", *arguments, 1.3 * rows(50, seed=2))
    snapshot("range-clipping", *arguments, 5 * rows(50, seed=2), case="evaluation")


def test_a_score_that_cannot_pass_a_half():
    model = dense(np.ones((1, 8)), bias=-9, then="LOGISTIC")
    negatives = uniform(100, 8)
    alone("range-clipping", model, "--data", negatives)
    silent("range-clipping", model, "--data", replaced(negatives, 3, 1.5))
    snapshot("range-clipping", model, "--data", negatives, case="sigmoid")


def test_too_few_samples():
    alone("calib-count", COLOURS, "--data", SQUARES[:2])
    alone("calib-count", CNN, "--data", CLOTHES[:1], "--eval", TEST_CLOTHES)
    assert "raise --samples" in alone("calib-count", CNN, "--data", CLOTHES, "--samples", 9)["help"]
    silent("calib-count", CNN, "--data", CLOTHES[:16])
    snapshot("calib-count", COLOURS, "--data", SQUARES[:2], case="few")


def test_ranges_that_still_grow():
    def heavy_tailed(count):
        return replaced(rows(count), 3, 4 * rows(1, seed=3) + 8)

    alone("calib-count", LAYER, "--data", heavy_tailed(40))
    fires("calib-count", LAYER, "--data", heavy_tailed(200), severity="note")
    silent("calib-count", LAYER, "--data", rows(40))
    snapshot("calib-count", LAYER, "--data", heavy_tailed(40), case="unconverged")


def test_saved_ranges_make_up_for_few_samples(tmp_path):
    lint(LAYER, "--data", rows(500), "--save-ranges", tmp_path / "ranges.json")
    silent("calib-count", LAYER, "--data", rows(2), "--ranges", tmp_path / "ranges.json")


def test_classes_that_no_sample_reaches():
    shoes = TEST_CLOTHES[np.isin(TEST_LABELS, [5, 7, 9])]
    alone("calib-count", CNN, "--data", shoes)
    fires("calib-count", CNN, "--data", TEST_CLOTHES[TEST_LABELS != 1], severity="note")
    snapshot("calib-count", CNN, "--data", shoes, case="classes")


def test_one_answer_for_every_sample():
    alone("dead-output", dense(1e-5 * rows(4), bias=1), "--data", rows(100))
    silent("dead-output", dense(1e-2 * rows(4), bias=1), "--data", rows(100))
    snapshot("dead-output", dense(1e-5 * rows(4), bias=1), "--data", rows(100), case="constant")


def test_missed_labels():
    shuffled = np.random.default_rng(0).permutation(TEST_LABELS)
    assert "not quantization" in alone("dead-output", CNN, "--data", {"x": TEST_CLOTHES, "y": shuffled})["help"]
    assert not alarms(CNN, "--data", {"x": TEST_CLOTHES, "y": TEST_LABELS})


def test_labels_that_are_numbered_differently():
    shifted = {"x": TEST_CLOTHES, "y": (TEST_LABELS + 1) % 10}
    assert "with y - 1" in alone("dead-output", CNN, "--data", shifted)["help"]
    reordered = {"x": TEST_CLOTHES, "y": 9 - TEST_LABELS}
    assert "another order" in alone("dead-output", CNN, "--data", reordered)["help"]
    snapshot("dead-output", CNN, "--data", reordered, case="labels")


def branching():
    graph = Graph()
    branches = {"then_subgraph_index": ("TANH", "loud"), "else_subgraph_index": ("LOGISTIC", "quiet")}
    indices = {}
    for field, (op, name) in branches.items():
        branch = graph.subgraph()
        branch.op(op, [branch.input([1, 8])], branch.output(shape=[1, 8], name=f"cond/{name}"))
        indices[field] = branch.index
    inputs = [graph.input([1], "bool", name="is_loud"), graph.input([1, 8], name="x")]
    graph.op("IF", inputs, graph.output(shape=[1, 8], name="cond"), options("IfOptions", **indices))
    return graph


def test_a_branch_that_no_sample_takes_stops_the_job(tmp_path):
    always = {"is_loud": np.ones((100, 1), bool), "x": rows(100)}
    out = tmp_path / "out.tflite"
    assert alone("unrun-branch", branching(), "--data", always)["severity"] == "error"
    assert lint(branching(), "--data", always, "-o", out).status == 1
    assert lint(branching(), "--data", always, "-o", out, "--force").status != 0
    assert not out.exists()
    silent("unrun-branch", branching(), "--data", {**always, "is_loud": replaced(always["is_loud"], 9, False)})
    snapshot("unrun-branch", branching(), "--data", always)


def test_findings_do_not_depend_on_the_threads():
    spoiled = replaced(CLOTHES, [9, 80], 255 * CLOTHES[[9, 80]])
    one, many = (alarms(CNN, "--data", spoiled, "--threads", threads) for threads in (1, 5))
    assert one and one == many


def test_a_harmless_infinity_does_not_hide_nan_in_the_data():
    net = Net()
    logarithm = net.layer("LOG", net.layer("ABS", net.input([1, 8])))
    net.ending(net.layer("MAXIMUM", logarithm, net.real(-20)))
    found = lint(net, "--data", replaced(replaced(rows(50), (0, 0), 0), (5, 0), np.nan)).findings("nan-calib")
    assert {(f["severity"], f["location"]["sample"]) for f in found} == {("error", 5), ("warning", 0)}


def test_a_sigmoid_in_float_is_not_capped():
    arguments = dense(rows(1), -30, "LOGISTIC"), "--data", rows(120)
    assert "never exceed" in fires("range-clipping", *arguments)["message"]
    silent("range-clipping", *arguments, "--keep-float", "*", "--input-type", "float32", "--output-type", "float32")


def test_outliers_are_counted_in_the_levels_of_the_activations():
    finding = fires("range-clipping", LAYER, "--data", replaced(rows(120), 3, 60), "--activations", "int16")
    assert "65536 int16 levels" in finding["message"] and "--activations" not in finding["help"]


def test_a_small_answer_on_a_large_offset():
    net = Net()
    net.ending(net.layer("ADD", net.dense(net.input([1, 8]), 1), net.real([10_000])))
    assert "--fix --output-type float32" in fires("dead-output", net, "--data", rows(120))["help"]
    assert lint(net, "--data", rows(120), "--fix", "--output-type", "float32").status == 0
