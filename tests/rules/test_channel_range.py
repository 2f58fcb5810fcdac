import numpy as np
import pytest
from damage_support import FASHION, FASHION_DATA, Net, assert_flags_heal, normal
from graphs import options
from rule_support import fires, silent, snapshot

RULE = "channel-range"
X = normal(200, 2, 2, 8)
GAINS = np.float32([300, *[1] * 7])


def uneven(reader, *, compensates=True):
    net = Net()
    x = net.dense(net.input([1, 2, 2, 8], name="x"), weights=np.diag(GAINS), relu=True)
    inverse = 1 / GAINS if compensates else np.ones(8)
    if reader == "dense":
        return net.ending(net.dense(x, weights=normal(8, 8) * inverse))
    table = options("DepthwiseConv2DOptions", stride_w=1, stride_h=1, depth_multiplier=1)
    weights = net.real(inverse.reshape(1, 1, 1, 8))
    return net.ending(net.layer("DEPTHWISE_CONV_2D", x, weights, net.real(np.zeros(8)), table=table))


@pytest.mark.parametrize("reader", ["dense", "depthwise"])
def test_small_channels_that_matter(reader):
    arguments = uneven(reader), "--data", X
    assert_flags_heal(fires(RULE, *arguments, severity="error"), *arguments)


def test_small_channels_that_do_not_matter():
    silent(RULE, uneven("dense", compensates=False), "--data", X)
    assert silent(RULE, FASHION / "cnn.tflite", *FASHION_DATA).status == 0


def test_a_trained_model():
    arguments = FASHION / "uneven_channels.tflite", *FASHION_DATA
    assert_flags_heal(fires(RULE, *arguments, severity="error"), *arguments)
    snapshot(RULE, *arguments)


def test_a_trial_that_chance_could_turn_gives_no_error():
    finding = fires(RULE, FASHION / "uneven_channels.tflite", *FASHION_DATA, "--samples", 10, severity="warning")
    assert "cannot tell" in finding["message"]
