import numpy as np
import pytest
from damage_support import FASHION, FASHION_DATA, Net, assert_flags_heal, normal
from rule_support import fires, lint, silent, snapshot

RULE = "mask-constant"
KEPT = np.tril(np.ones((8, 8), np.float32))[None]
X = normal(200, 8, 8)


def attention(spelling, value=-1e9):
    net = Net()
    x = net.input([1, 8, 8], name="x")
    logits = net.dense(x, 8)
    if spelling == "add":
        masked = net.layer("ADD", logits, net.real(np.where(KEPT, 0, value)))
    elif spelling == "sub":
        masked = net.layer("SUB", logits, net.real(np.where(KEPT, 0, -value)))
    elif spelling == "mul":
        hidden = net.layer("CAST", net.layer("LESS", x, net.real(-1), dtype="bool"))
        masked = net.layer("ADD", net.layer("MUL", hidden, net.real(value)), logits)
    elif spelling == "select":
        masked = net.layer("SELECT_V2", net.constant(KEPT, "bool"), logits, net.real(value))
    elif spelling == "temperature":
        masked = net.layer("ADD", net.layer("MUL", logits, net.real(-value)), x)
    else:
        masked = net.layer("ADD", logits, net.real(value))
    return net.ending(net.softmax(net.reshape(masked, [8, 8])))


@pytest.mark.parametrize("spelling", ["add", "sub", "mul", "select"])
def test_each_spelling_is_suspected_without_data_and_confirmed_with_it(spelling):
    arguments = attention(spelling), "--allow", "float"
    fires(RULE, *arguments, severity="warning")
    assert_flags_heal(fires(RULE, *arguments, "--data", X, severity="error"), *arguments, "--data", X)


def test_an_infinite_mask():
    assert "-inf" in fires(RULE, attention("add", -np.inf))["message"]


@pytest.mark.parametrize("spelling, value", [("add", -30), ("temperature", -1000), ("offset", -1000)])
def test_near_misses(spelling, value):
    silent(RULE, attention(spelling, value))


def test_a_mask_that_measurement_clears_is_a_note():
    arguments = attention("add", -600), "--data", X, "--activations", "int16"
    fires(RULE, *arguments, severity="note")
    assert lint(*arguments).status == 0


def test_text():
    snapshot(RULE, FASHION / "masked_attention.tflite", *FASHION_DATA)
    snapshot(RULE, FASHION / "masked_attention.tflite", case="no-data")


def test_the_repair_is_promised_only_with_data():
    finding = fires(RULE, attention("add"))
    assert not finding["fixable"] and "With --data, --fix" in finding["help"]
    assert fires(RULE, attention("add"), "--data", X)["fixable"]
