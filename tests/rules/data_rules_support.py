"""Models and data for the tests of the rules about datasets."""

import numpy as np
from graphs import Graph, options
from paths import FIXTURES
from rule_support import lint

COLOURS = FIXTURES / "generator/nhwc_tf219.tflite"
SQUARES = np.load(FIXTURES / "generator/images_nhwc.npy")
CNN = FIXTURES / "fashion/cnn.tflite"
PIXELS = np.load(FIXTURES / "fashion/calib.npz")["x"]
CLOTHES = PIXELS.astype(np.float32) / 255
TEST_PIXELS, TEST_LABELS = (np.load(FIXTURES / "fashion/eval.npz")[name][:200] for name in "xy")
TEST_CLOTHES = TEST_PIXELS.astype(np.float32) / 255

DATA_RULES = {
    "calib-count",
    "calib-dtype",
    "calib-shape",
    "dead-output",
    "empty-calib",
    "fake-calib",
    "input-order",
    "nan-calib",
    "preprocess-mismatch",
    "range-clipping",
    "unrun-branch",
}


def alarms(*arguments):
    """The warnings and errors about the data."""
    run = lint(*arguments)
    assert run.status != 2, run.report["error"]
    return [f for f in run.findings() if f["rule"] in DATA_RULES and f["severity"] != "note"]


def alone(rule, *arguments):
    """Asserts that of all the rules about data this one alone raises an alarm, once, and returns it."""
    found = alarms(*arguments)
    assert [finding["rule"] for finding in found] == [rule], found
    return found[0]


def rows(count, width=8, seed=0):
    return np.random.default_rng(seed).normal(size=(count, width)).astype(np.float32)


def dense(weights, bias=0.0, then=None):
    """One dense layer, and perhaps an operator after it."""
    graph = Graph()
    units, width = np.shape(weights)
    x = graph.input([1, width], name="features")
    inputs = [x, graph.constant(weights, "float32"), graph.constant(np.broadcast_to(bias, units), "float32")]
    sums = (graph.tensor if then else graph.output)(shape=[1, units], name="dense")
    graph.op("FULLY_CONNECTED", inputs, sums, options("FullyConnectedOptions"))
    if then:
        graph.op(then, [sums], graph.output(shape=[1, units], name="score"))
    return graph


def passing(**shapes):
    """A model with an input of each shape, and an output for each."""
    graph = Graph()
    for name, shape in shapes.items():
        graph.op("TANH", [graph.input(shape, name=name)], graph.output(shape=shape, name=f"{name}_out"))
    return graph


def replaced(array, index, value):
    array = array.copy()
    array[index] = value
    return array
