import re

import numpy as np
import pytest
from damage_support import FASHION, FASHION_DATA, Net, assert_flags_heal, normal
from graphs import options
from paths import FIXTURES
from rule_support import fires, lint, silent, snapshot

RULE = "concat-range"
X = normal(200, 8)
SENSOR = FIXTURES / "jobs/sensor.tflite", "--data", FIXTURES / "jobs/sensor_calib.npy"


def head(spelling, ratio=300):
    net = Net()
    x = net.input([1, 8], name="x")
    small, large = normal(4, 8, seed=2), normal(4, 8, seed=3) * ratio
    if spelling == "dense":
        return net.ending(net.dense(x, weights=np.concatenate([small, large])))
    parts = net.dense(x, weights=small, name="scores"), net.dense(x, weights=large, name="boxes")
    if spelling == "pack":
        table = options("PackOptions", values_count=2, axis=2)
        return net.ending(net.layer("PACK", *parts, shape=[1, 4, 2], table=table))
    if spelling == "reshaped":
        joined = net.concatenate(*(net.reshape(part, [1, 2, 2]) for part in parts), axis=1)
        swapped = net.layer("TRANSPOSE", joined, net.constant([0, 2, 1], "int32"), shape=[1, 2, 4])
        return net.ending(net.reshape(swapped, [1, 8]))
    return net.ending(net.concatenate(*parts))


@pytest.mark.parametrize("spelling", ["plain", "pack", "reshaped", "dense"])
def test_each_spelling_is_confirmed_though_the_whole_output_looks_fine(spelling):
    run = lint(head(spelling), "--data", X)
    assert run.report["outputs"][0]["sqnr_db"] > 30
    assert run.rules("error") == {RULE, "accuracy-loss"}, run
    part = "columns 0 to 3" if spelling == "dense" else "net/scores"
    assert part in run.findings("accuracy-loss")[0]["message"]
    assert_flags_heal(fires(RULE, head(spelling), "--data", X), head(spelling), "--data", X)


@pytest.mark.parametrize("spelling", ["plain", "dense"])
def test_parts_of_like_size(spelling):
    assert silent(RULE, head(spelling, ratio=3), "--data", X).status == 0


def test_a_trial_decides_whether_a_part_has_too_few_levels():
    arguments = head("plain", ratio=4), "--data", X
    assert silent(RULE, *arguments).status == 0
    finding = fires(RULE, *arguments, "--min-sqnr", 35, severity="error")
    assert int(re.search(r"gets (\d+) levels", finding["message"])[1]) > 32


def test_a_starved_branch_that_nothing_relies_on_is_not_blamed_for_other_damage():
    net = Net()
    x = net.input([1, 8], name="x")
    joined = net.concatenate(net.dense(x, weights=normal(4, 8) / 100), net.dense(x, 4))
    net.ending(net.dense(joined, weights=normal(1, 8), bias=[1000]))
    assert silent(RULE, net, "--data", X).rules("error") == {"accuracy-loss"}


def test_features_in_unlike_units():
    assert "input 'x'" in fires(RULE, *SENSOR, severity="error")["message"]
    silent("channel-range", *SENSOR)
    assert_flags_heal(fires(RULE, *SENSOR), *SENSOR)


def test_text():
    snapshot(RULE, FASHION / "joined_head.tflite", *FASHION_DATA)
    snapshot(RULE, *SENSOR, case="features")


def test_state_that_goes_in_and_comes_out_is_one_finding(tmp_path):
    net = Net()
    x, state = net.input([1, 4], name="x"), net.input([1, 8], name="state")
    sizes = np.float32([1] * 4 + [300] * 4)
    hidden = net.dense(state, weights=np.eye(4, 8), name="hidden")
    cell = net.dense(state, weights=np.eye(4, 8, 4), name="cell")
    net.ending(net.layer("ADD", hidden, x), net.concatenate(hidden, cell))
    np.savez(tmp_path / "data.npz", x=normal(200, 4, seed=2) / 10, state=X * sizes)
    finding = fires(RULE, net, "--data", tmp_path / "data.npz", severity="error")
    assert finding["help"].startswith("Give the hidden state and the cell state separate inputs and outputs.")
    assert "--outputs" not in finding["help"]
