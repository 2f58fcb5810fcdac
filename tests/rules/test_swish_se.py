import numpy as np
import pytest
from damage_support import FASHION, FASHION_DATA, Net, assert_flags_heal, normal
from graphs import options
from rule_support import fires, silent, snapshot

RULE = "swish-se"
X = normal(200, 8)


def swish(spelling, gain=100):
    """One channel is `gain` times the others, and the next layer hardly reads it."""
    net = Net()
    gains = np.float32([gain, *[1] * 7])
    x = net.dense(net.input([1, 8], name="x"), weights=np.diag(gains))
    if spelling == "builtin":
        y = net.layer("HARD_SWISH", x, name="swish")
    elif spelling == "logistic":
        y = net.layer("MUL", net.layer("LOGISTIC", x), x, name="swish")
    elif spelling == "relu6":
        gate = net.layer("ADD", x, net.real(3), table=options("AddOptions", fused_activation_function=3))
        y = net.layer("MUL", x, net.layer("MUL", gate, net.real(1 / 6)), name="swish")
    else:
        y = net.layer("RELU", x)
    return net.ending(net.dense(y, weights=normal(4, 8) / gains))


@pytest.mark.parametrize("spelling", ["builtin", "logistic", "relu6"])
def test_each_spelling(spelling):
    arguments = swish(spelling), "--data", X
    assert_flags_heal(fires(RULE, *arguments, severity="error"), *arguments)
    silent("channel-range", *arguments)


def test_near_misses():
    assert "channel-range" in silent(RULE, swish("relu"), "--data", X).rules("error")
    assert silent(RULE, FASHION / "squeeze_excite.tflite", *FASHION_DATA).status == 0


def test_text():
    snapshot(RULE, swish("logistic"), "--data", X)
