"""Small float models for the rules that trace damage to its cause."""

import re
import shlex

import numpy as np
from graphs import Graph, options
from paths import FIXTURES
from rule_support import lint

FASHION = FIXTURES / "fashion"
FASHION_DATA = ("--data", FASHION / "calib.npz", "--std", 255)


class Net(Graph):
    """A graph whose methods add a layer and return its output. Layers are named net/NAME."""

    def __init__(self, seed=0):
        super().__init__()
        self.rng = np.random.default_rng(seed)

    def shape(self, tensor):
        return list(self.graph.tensors[tensor].shape)

    def real(self, values):
        return self.constant(values, "float32")

    def layer(self, code, *inputs, shape=None, dtype="float32", table=None, name=None):
        name = name or f"{code.lower()}_{len(self.graph.operators)}"
        shape = self.shape(inputs[0]) if shape is None else shape
        return self.op(code, inputs, self.tensor(dtype, shape=shape, name=f"net/{name}/{code.title()}"), table)

    def dense(self, x, units=None, *, weights=None, bias=None, relu=False, name=None):
        *rows, width = self.shape(x)
        if weights is None:
            weights = self.rng.normal(size=(units, width)) / np.sqrt(width)
        bias = np.zeros(len(weights)) if bias is None else bias
        table = options("FullyConnectedOptions", keep_num_dims=True, fused_activation_function=int(relu))
        operands = x, self.real(weights), self.real(bias)
        return self.layer("FULLY_CONNECTED", *operands, shape=[*rows, len(weights)], table=table, name=name)

    def softmax(self, x):
        return self.layer("SOFTMAX", x, table=options("SoftmaxOptions", beta=1.0), name="attention")

    def reshape(self, x, shape):
        return self.layer("RESHAPE", x, self.constant(shape, "int32"), shape=shape)

    def concatenate(self, *parts, axis=-1):
        shape = self.shape(parts[0])
        shape[axis] = sum(self.shape(part)[axis] for part in parts)
        return self.layer("CONCATENATION", *parts, shape=shape, table=options("ConcatenationOptions", axis=axis))

    def ending(self, *outputs):
        self.graph.outputs += outputs
        return self


def normal(*shape, seed=1):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def printed_flags(finding):
    """Each command line that the help offers, as a shell would split it."""
    lines = re.findall(r"^ +(--.*)$", finding["help"].replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line) for line in lines]


def assert_flags_heal(finding, *arguments):
    """Pasting any of the options that a finding prints leaves the model undamaged."""
    assert printed_flags(finding), finding["help"]
    for flags in printed_flags(finding):
        run = lint(*arguments, *flags)
        assert run.status == 0 and run.report["outputs"], (flags, run)
