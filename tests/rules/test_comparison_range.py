import numpy as np
import pytest
from damage_support import Net, assert_flags_heal
from rule_support import fires, silent, snapshot

RULE = "comparison-range"
UNIT = np.random.default_rng(0).random((200, 8), np.float32)


def threshold(extent, code="GREATER", x=UNIT):
    net = Net()
    above = net.layer(code, net.input([1, 8], name="distance"), net.real(extent / 2), dtype="bool", name="far")
    return net.ending(above), "--data", x * np.float32(extent)


@pytest.mark.parametrize("extent, code", [(1000, "GREATER"), (1000, "LESS_EQUAL"), (0.01, "LESS")])
def test_operands_too_large_or_too_small(extent, code):
    assert_flags_heal(fires(RULE, *threshold(extent, code), severity="error"), *threshold(extent, code))


def test_a_scale_of_one_stops_the_model_and_is_one_finding():
    arguments = threshold(255, x=np.round(UNIT * 255) / np.float32(255))
    assert "stops" in fires(RULE, *arguments, severity="error")["message"]
    silent("kernel-failure", *arguments)


def test_operands_that_suit_the_kernel():
    assert silent(RULE, *threshold(100)).status == 0


def test_text():
    snapshot(RULE, *threshold(1000))


def test_a_trial_decides_whether_the_kernel_is_too_coarse():
    crowded = 0.5 + (UNIT - 0.5) / 20
    crowded[0, :2] = 0, 1
    fires(RULE, *threshold(0.2, x=crowded), severity="error")
    assert silent(RULE, *threshold(0.2)).status == 0
