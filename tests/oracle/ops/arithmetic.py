"""One-operator models for the tests of element-wise, reducing and pooling operators."""

import numpy as np
import pytest
from graphs import Graph, random_quantization, random_values
from harness import RefusedError, assert_agrees, run_ours

QUANTIZED = ["int8", "uint8", "int16"]
ACTIVATIONS = [0, 1, 2, 3]  # None, RELU, RELU_N1_TO_1 and RELU6.

# Rows shorter and longer than a vector, each operand standing still, scalars, five dimensions and no elements.
BROADCASTS = [
    ((3, 171), (3, 171)),
    ((2, 5, 9), (9,)),
    ((3,), (30, 25, 3)),
    ((347, 3), (1, 3)),
    ((2, 1, 5), (1, 3, 5)),
    ((4, 1), (4, 37)),
    ((7, 19), ()),
    ((2, 1, 3, 1, 2), (4, 1, 5, 2)),
    ((), ()),
    ((0, 3), (0, 3)),
]


class Batch:
    """Independent operators in one model, so that one run checks them all."""

    def __init__(self, seed=0):
        self.rng, self.graph, self.inputs = np.random.default_rng(seed), Graph(), []

    def quantization(self, dtype, extent=None):
        return random_quantization(self.rng, dtype, extent)

    def feed(self, values, quantization=None):
        values = np.asarray(values)
        self.inputs.append(values)
        return self.graph.input(values.shape, values.dtype, quantization)

    def random(self, shape, dtype, quantization=None):
        return self.feed(random_values(self.rng, shape, dtype), quantization or self.quantization(dtype))

    def constant(self, values):
        return self.graph.constant(values, "int32")

    def op(self, name, inputs, dtype, quantization=None, table=None):
        return self.graph.op(name, inputs, self.graph.output(dtype, quantization), table)

    def check(self, **details):
        return assert_agrees(self.graph, self.inputs, **details)

    def run(self):
        return run_ours(self.graph, self.inputs)

    def refused(self, kind, cause):
        with pytest.raises(RefusedError, match=cause) as refusal:
            self.run()
        assert refusal.value.kind == kind


def every_value(dtype):
    return np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1).astype(dtype)


def fitted(reals, dtype):
    """The parameters that a quantizer would give these values."""
    low, high = min(reals.min(), 0), max(reals.max(), 0)
    if dtype == "int16":
        return max(-low, high) / 32767, 0
    scale = (high - low) / 255
    return scale, round(np.iinfo(dtype).min - low / scale)
