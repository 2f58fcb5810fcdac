"""Each operator by itself, in every type, against the real TFLite Micro."""

import numpy as np
import pytest
from agreement import (
    FLAGS,
    assert_arena_is_tight,
    assert_runs_as_told,
    computes_alike,
    on_micro,
    verdict_of,
    verdicts,
)
from graphs import options
from harness import encoded, quantize
from one_operator import CASES, TYPES, Given

# Micro reads whatever it is given as booleans.
UNCHECKED = {"LOGICAL_AND", "LOGICAL_OR"}
RESHAPE = options("ReshapeOptions", new_shape=[1])


def as_quantized(case, dtype):
    """With an idle quantized operator beside it, so that tqlint judges the file as it is."""
    graph, inputs = case.build(dtype)
    graph.op("RESHAPE", [graph.input([1], "int8", (1, 0))], graph.output("int8", (1, 0), [1]), RESHAPE)
    return graph.build(), [*inputs, np.zeros(1, "int8")]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_will_run_agrees_in_every_type(case):
    types = ["bool"] if case.operator in UNCHECKED else TYPES
    models = [as_quantized(case, dtype) for dtype in types]
    judged = verdicts([content for content, _ in models])
    for dtype, (content, inputs), verdict in zip(types, models, judged, strict=True):
        outcome = on_micro(content, inputs, verdict)
        works = outcome.ran and computes_alike(content, inputs, outcome.outputs)
        assert works == (not verdict.refusals), (dtype, outcome.log, verdict.refusals)
        if works and dtype in ("float32", "int8", "int16"):
            assert_arena_is_tight(content, verdict.arena)


def is_plain_float(case):
    has_given = any(isinstance(operand, Given) and operand.array.dtype != bool for operand in case.inputs)
    return not has_given and case.operator not in {"CAST", "QUANTIZE", "DEQUANTIZE", "SHAPE", "LOGICAL_NOT"} | UNCHECKED


@pytest.mark.parametrize("case", [case for case in CASES if is_plain_float(case)], ids=str)
def test_what_runs_in_float_is_quantized_into_a_file_that_runs(case):
    content, _ = as_quantized(case, "float32")
    if verdicts([content])[0].refusals:
        pytest.skip("TFLite Micro lacks it in float32 too")
    samples = [case.values("float32", seed) for seed in range(8)]
    for activations in ("int8", "int16"):
        flags = [*FLAGS, "--activations", activations, "--allow", "float", "--force"]
        report, quantized = quantize(case.build("float32")[0], samples, *flags)
        assert_runs_as_told(quantized, encoded(quantized, samples[0]), verdict_of(report))
