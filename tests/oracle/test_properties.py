"""What must hold of any model, tried on random ones. A seed always gives the same model."""

import subprocess

import numpy as np
import pytest
from command import tqlint
from harness import assert_agrees, encoded, invoke, litert
from layers import SAME, Layers
from paths import BUILD
from test_round_trip import meaning

pytestmark = pytest.mark.parametrize("seed", range(30))


def between_transposes(net, x, code):
    return net.transpose(net.layer(code, net.transpose(x, 0, 3, 1, 2)), 0, 2, 3, 1)


def random_layer(net, x, rng):
    """Some of these are spelled in ways that --fix rewrites."""
    depth = net.shape(x)[-1]
    channels = int(rng.choice([3, 8, 16, 21]))
    steps = [
        lambda: net.conv(x, int(rng.choice([1, 3, 5])), int(rng.choice([1, 1, 2])), channels=channels),
        lambda: net.conv(x, 3, dilation=int(rng.choice([1, 2])), depthwise=True),
        lambda: net.dense(x, channels),
        lambda: net.pool(str(rng.choice(["MAX_POOL_2D", "AVERAGE_POOL_2D"])), x, 2, padding=SAME),
        lambda: net.layer(str(rng.choice(["RELU", "TANH", "LOGISTIC", "HARD_SWISH", "NEG", "SQUARE"])), x),
        lambda: net.arithmetic(str(rng.choice(["ADD", "SUB", "MUL"])), x, net.conv(x, 1, channels=depth)),
        lambda: net.arithmetic("DIV", x, net.constant(rng.uniform(1, 2, depth), "float32")),
        lambda: net.concatenate(x, net.layer("TANH", x)),
        lambda: net.pad("PAD", x, [[0, 0], [1, 0], [0, 2], [0, 0]]),
        lambda: between_transposes(net, x, "TANH"),
    ]
    return steps[rng.integers(len(steps))]()


@pytest.fixture
def model(seed, tmp_path):
    rng = np.random.default_rng(seed)
    net = Layers()
    x = net.real(1, 9, 10, 3)
    for _ in range(rng.integers(2, 9)):
        x = random_layer(net, x, rng)
    path = tmp_path / "model.tflite"
    path.write_bytes(net.ending(x).build())
    return path


@pytest.fixture
def data(seed, tmp_path):
    np.save(tmp_path / "data.npy", np.random.default_rng(seed).normal(size=(12, 9, 10, 3)).astype("f4"))
    return tmp_path / "data.npy"


def output_of(path, sample):
    interpreter = litert(path.read_bytes())
    invoke(interpreter, [sample])
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def test_writing_what_was_read_changes_nothing(model, tmp_path):
    subprocess.run([BUILD / "tests/rewrite_model", model, tmp_path / "out.tflite"], check=True)
    assert meaning((tmp_path / "out.tflite").read_bytes()) == meaning(model.read_bytes())


def test_repairs_keep_the_function(model, data, tmp_path):
    assert tqlint("fix", model, "--data", data, "--force", "-o", tmp_path / "out.tflite").status != 2
    unseen = np.random.default_rng(99).normal(size=(1, 9, 10, 3)).astype("f4")
    expected, found = output_of(model, unseen), output_of(tmp_path / "out.tflite", unseen)
    assert np.linalg.norm(found - expected) <= 1e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("flags", [["--allow", "float"], ["--fix"], ["--activations", "int16", "--allow", "float"]])
def test_what_is_written_passes_our_rules_and_runs_in_litert(model, data, tmp_path, flags):
    out = tmp_path / "out.tflite"
    assert tqlint(model, "--data", data, "--min-sqnr", -200, "-o", out, *flags).status == 0
    assert not tqlint(out).rules("error")
    content = out.read_bytes()
    inputs = encoded(content, [np.load(data)[:1]])
    invoke(litert(content), inputs)
    if "--allow" not in flags:  # A float island may round a value the other way.
        assert_agrees(content, inputs)
