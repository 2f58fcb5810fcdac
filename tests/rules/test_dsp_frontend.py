import numpy as np
import pytest
from damage_support import Net, assert_flags_heal, normal
from rule_support import fires, silent, snapshot

RULE = "dsp-frontend"
ANGLES = np.outer(np.arange(1, 17), np.arange(32)) * 2 * np.pi / 32
AUDIO = normal(200, 32) * np.logspace(-2.5, 0, 200, dtype=np.float32)[:, None]


def spectrum(spelling, *, log=True):
    net = Net()
    x = net.input([1, 32], name="audio")
    if spelling == "fft":
        bins = net.layer("RFFT2D", x, net.constant([1, 32], "int32"), shape=[1, 17], dtype="complex64")
        power = net.layer("COMPLEX_ABS", bins)
    else:
        x = net.dense(x, 32, relu=True) if spelling == "learned" else x
        real, imaginary = (net.dense(x, weights=wave(ANGLES)) for wave in (np.cos, np.sin))
        power = net.layer("ADD", net.layer("MUL", real, real), net.layer("MUL", imaginary, imaginary))
    features = net.layer("ADD", power, net.real(1e-6))
    return net.ending(net.dense(net.layer("LOG", features, name="log") if log else features, 4))


@pytest.mark.parametrize("spelling", ["fft", "sines"])
def test_a_log_spectrum_is_suspected_and_confirmed(spelling):
    arguments = spectrum(spelling), "--allow", "float"
    fires(RULE, *arguments, severity="warning")
    assert_flags_heal(fires(RULE, *arguments, "--data", AUDIO, severity="error"), *arguments, "--data", AUDIO)


def test_near_misses():
    silent(RULE, spectrum("sines", log=False))
    silent(RULE, spectrum("learned"))


def test_text():
    snapshot(RULE, spectrum("sines"), "--data", AUDIO)
