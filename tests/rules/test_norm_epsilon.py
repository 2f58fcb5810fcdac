import numpy as np
import pytest
from damage_support import Net, assert_flags_heal, normal
from graphs import options
from rule_support import fires, silent, snapshot

RULE = "norm-epsilon"
EVEN = normal(200, 32)
UNEVEN = EVEN * np.logspace(-1.3, 0, 200, dtype=np.float32)[:, None]


def normalized(spelling):
    net = Net()
    x = net.input([1, 32], name="x")
    squares, axis = net.layer("MUL", x, x), net.constant([1], "int32")
    variance = net.layer("MEAN", squares, axis, shape=[1, 1], table=options("ReducerOptions", keep_dims=True))
    guarded = net.layer("MAXIMUM" if spelling == "maximum" else "ADD", variance, net.real(1e-6))
    if spelling == "div":
        return net.ending(net.layer("DIV", x, net.layer("SQRT", guarded), name="norm"))
    return net.ending(net.layer("MUL", x, net.layer("RSQRT", guarded, name="norm")))


@pytest.mark.parametrize("spelling", ["add", "maximum"])
def test_small_variances_vanish(spelling):
    arguments = normalized(spelling), "--data", UNEVEN
    assert_flags_heal(fires(RULE, *arguments, severity="error"), *arguments)


def test_a_divisor_that_rounds_to_zero_is_one_finding():
    arguments = normalized("div"), "--data", UNEVEN, "--runtime-version", "2.23"
    assert "stops at its DIV" in fires(RULE, *arguments, severity="error")["message"]
    silent("kernel-failure", *arguments)


def test_a_tiny_epsilon_is_harmless_where_no_variance_is_small():
    assert silent(RULE, normalized("add"), "--data", EVEN).status == 0


def test_text():
    snapshot(RULE, normalized("add"), "--data", UNEVEN)
