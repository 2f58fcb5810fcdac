"""One-operator models for the operators that move elements, whose data operands all share one type and scale."""

from typing import NamedTuple

import numpy as np
import pytest
from graphs import Graph, random_quantization, random_values
from harness import RefusedError, assert_agrees, assert_quantizes, run_ours

QUANTIZED = ["int8", "uint8", "int16"]
COMMON = ["float32", "int32", "int64", *QUANTIZED]


class Data(NamedTuple):
    """An operand of the type under test, with random elements."""

    shape: tuple
    constant: bool = False


class Fed(NamedTuple):
    """An operand with these elements that is an input of the model. A bare list or array is a constant."""

    values: object


def as_array(values):
    return values if isinstance(values, np.ndarray | np.generic) else np.asarray(values, np.int32)


class Case:
    """An operator and its operands. Each of `outputs` is a type, or None for the type under test."""

    def __init__(self, name, *operands, table=None, outputs=(None,), version=1):
        self.name, self.operands, self.table, self.outputs, self.version = name, operands, table, outputs, version

    def model(self, rng, dtype):
        graph, quantization = Graph(), random_quantization(rng, dtype)
        tensors = []
        for operand in self.operands:
            if isinstance(operand, Data) and operand.constant:
                tensors.append(graph.constant(random_values(rng, operand.shape, dtype), dtype, quantization))
            elif isinstance(operand, Data):
                tensors.append(graph.input(operand.shape, dtype, quantization))
            elif isinstance(operand, Fed):
                tensors.append(graph.input(np.shape(operand.values), as_array(operand.values).dtype))
            else:
                tensors.append(graph.constant(as_array(operand)))
        outputs = [graph.output(own) if own else graph.output(dtype, quantization) for own in self.outputs]
        graph.op(self.name, tensors, outputs, self.table, version=self.version)
        return graph

    def inputs(self, rng, dtype):
        return [
            as_array(operand.values) if isinstance(operand, Fed) else random_values(rng, operand.shape, dtype)
            for operand in self.operands
            if isinstance(operand, Fed) or (isinstance(operand, Data) and not operand.constant)
        ]

    def agrees(self, dtype="float32"):
        """Exactly, floats too: nothing is computed."""
        rng = np.random.default_rng(0)
        return assert_agrees(self.model(rng, dtype), self.inputs(rng, dtype), tolerance=0)

    def is_refused(self, message, kind="invalid", dtype="float32"):
        rng = np.random.default_rng(0)
        with pytest.raises(RefusedError, match=message) as refusal:
            run_ours(self.model(rng, dtype), self.inputs(rng, dtype))
        assert refusal.value.kind == kind

    def quantizes(self, activations):
        rng = np.random.default_rng(0)
        samples = [self.inputs(rng, "float32") for _ in range(8)]
        flags = ["--activations", "int16", "--runtime-version", "2.23"] if activations == "int16" else []
        return assert_quantizes(self.model(rng, "float32"), samples, *flags)


def random_shape(rng, lowest_rank=1, highest_rank=5, largest=5):
    return tuple(rng.integers(1, largest, rng.integers(lowest_rank, highest_rank + 1), endpoint=True).tolist())


def trials(count, dtypes=COMMON):
    """Parametrizes a test with `count` seeded generators, taking the types in turn."""
    cases = [(np.random.default_rng(seed), dtypes[seed % len(dtypes)]) for seed in range(count)]
    return pytest.mark.parametrize(("rng", "dtype"), cases, ids=[f"{i}-{case[1]}" for i, case in enumerate(cases)])
