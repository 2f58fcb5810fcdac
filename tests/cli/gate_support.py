"""Models and edits that the tests of the gate and the reports share."""

import re

import graphs
import numpy as np
from command import execute
from paths import FIXTURES

HEALTHY = FIXTURES / "tcn/tcn_conv2d_tf219.tflite"
WARNED = FIXTURES / "tcn/tcn_dynbatch_tf219.tflite"  # conv-lowering, on two dilated layers
BROKEN = FIXTURES / "tcn/tcn_dynbatch_tf24.tflite"  # the same, and invalid-shape
LOOP = FIXTURES / "gru/gru_static_tf219.tflite"
TCN_SAMPLES = FIXTURES / "tcn/samples.npy"

CNN = FIXTURES / "fashion/cnn.tflite"
CNN_DATA = ["--data", FIXTURES / "fashion/calib.npz", "--std", "255", "--samples", "200"]
CNN_DATA += ["--eval", FIXTURES / "fashion/eval.npz"]


def renamed(source, target, rename):
    """Copies a model with each tensor's name, as bytes, put through `rename`."""
    model = graphs.parse(source.read_bytes())
    for graph in model.subgraphs:
        for tensor in graph.tensors:
            tensor.name = rename(tensor.name)
    target.write_bytes(graphs.pack(model))
    return target


def renumbered(source, target, by):
    """Copies a model as Keras would name it, were it built after `by` other layers of each kind."""

    def bump(match):
        return b"%s_%d/" % (match[1], int(match[2] or 0) + by)

    pattern = rb"(\bmodel|(?<=model/)conv1d|(?<=cnn/)conv2d|dense)(?:_(\d+))?/"
    return renamed(source, target, lambda name: re.sub(pattern, bump, name))


def two_heads(path, *, widths=(3, 5), names=("boxes", "scores"), order=(0, 1), features=16):
    """Writes a model with a dense layer for each output."""
    rng = np.random.default_rng(0)
    graph = graphs.Graph()
    x = graph.input([1, features], name="features")
    for name, width in zip(names, widths, strict=True):
        weights = graph.constant(graphs.random_values(rng, (width, features)))
        output = graph.output(shape=[1, width], name=name)
        graph.op("FULLY_CONNECTED", [x, weights, -1], output, graphs.options("FullyConnectedOptions"))
    graph.graph.outputs = [graph.graph.outputs[i] for i in order]
    path.write_bytes(graph.build())
    return path


def baseline_of(folder, *arguments):
    """The options that compare with a run on these arguments."""
    path = folder / "old.json"
    assert execute(*arguments, "--report", path).returncode in (0, 1)
    return ["--baseline", path]
