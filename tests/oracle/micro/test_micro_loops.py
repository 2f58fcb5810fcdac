"""Recurrent layers that --fix keeps as loops, in the real TFLite Micro."""

import numpy as np
import pytest
from agreement import FLAGS, assert_runs_as_told, verdict_of
from graphs import parse
from harness import encoded, quantize
from loops import FORMS, fixture


def assert_runs_as_a_loop(name, *flags):
    original = fixture(name)
    graph = parse(original).subgraphs[0]
    samples = [[x] for x in np.random.default_rng(0).uniform(-1, 1, (16, *graph.tensors[graph.inputs[0]].shape))]
    report, quantized = quantize(original, np.float32(samples), *FLAGS, "--fix", "--force", *flags)
    assert {f["rule"] for f in report["findings"] if f["severity"] == "error"} == {"arena"}
    assert len(parse(quantized).subgraphs) == len(parse(original).subgraphs)
    assert len(quantized) <= 1.3 * len(original)
    assert_runs_as_told(quantized, encoded(quantized, samples[0]), verdict_of(report))


@pytest.mark.parametrize("name", FORMS)
def test_in_int8(name):
    assert_runs_as_a_loop(name)


@pytest.mark.parametrize("name", ["repairs/gru_stacked.keras2_lists", "repairs/gru_bidirectional.keras2"])
def test_in_16x8_though_gather_has_no_such_kernel(name):
    assert_runs_as_a_loop(name, "--activations", "int16")
