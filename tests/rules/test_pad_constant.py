import numpy as np
import pytest
from damage_support import Net, assert_flags_heal, normal
from graphs import options
from rule_support import fires, silent, snapshot

RULE = "pad-constant"
X = normal(200, 6, 6, 2)


def pooled(value):
    net = Net()
    x = net.dense(net.input([1, 6, 6, 2], name="x"), 2)
    margins = net.constant([[0, 0], [1, 1], [1, 1], [0, 0]], "int32")
    padded = net.layer("PADV2", x, margins, net.real(value), shape=[1, 8, 8, 2], name="pad")
    window = options("Pool2DOptions", padding=1, stride_w=2, stride_h=2, filter_width=3, filter_height=3)
    pool = net.layer("MAX_POOL_2D", padded, shape=[1, 3, 3, 2], table=window, name="pool")
    return net.ending(net.dense(pool, 4))


@pytest.mark.parametrize("value", [-200, -1e4, -1e9, np.finfo(np.float32).min])
def test_huge_padding_is_suspected_and_confirmed(value):
    fires(RULE, pooled(value), severity="warning")
    assert_flags_heal(fires(RULE, pooled(value), "--data", X, severity="error"), pooled(value), "--data", X)


def test_infinite_padding():
    fires(RULE, pooled(-np.inf), severity="warning")


def test_padding_of_the_datas_size():
    assert silent(RULE, pooled(-10), "--data", X).status == 0


def test_text():
    snapshot(RULE, pooled(-1e9), "--data", X)
