"""Whole models against the real TFLite Micro: whether they run, what they compute, and their arena."""

import numpy as np
import pytest
from agreement import FLAGS, assert_runs_as_told, computes_alike, on_micro, stored_inputs, verdict_of, verdicts
from command import tqlint
from harness import RefusedError, encoded, quantize
from paths import FIXTURES, SHARED, needs_shared
from test_whole_models import CORPUS_MODELS, fixture, public

CASES = [
    f"{folder}/{path.stem}"
    for folder in ("fashion", "gru", "tcn", "gather", "batch")
    for path in sorted((FIXTURES / folder).glob("*.tflite"))
    if path.stem != "gru_static_tf24"  # Sizes change within its loop, for which `rnn-loop` already refuses it.
]
QUANTIZED_FILES = [
    FIXTURES / "generator/nhwc_tf219.good.tflite",
    *sorted(SHARED.glob("corpus/*/upstream_*.tflite")),
    *sorted(SHARED.glob("cases/*/*.int8.tflite")),
]


def assert_is_foretold(content, verdict, inputs=None):
    if verdict.refusals:
        inputs = stored_inputs(content)
        outcome = on_micro(content, inputs, verdict)
        assert not (outcome.ran and computes_alike(content, inputs, outcome.outputs)), verdict.refusals
    else:
        assert_runs_as_told(content, inputs or stored_inputs(content), verdict)


def assert_quantized_form_is_foretold(model, samples, *flags):
    """Also from the float model alone, where --fix has no data to go by."""
    report, quantized = quantize(model, samples, *FLAGS, "--force", *flags)
    verdict = verdict_of(report)
    if quantized is None:
        assert verdict.refusals, report
        return verdict
    fits = [value.shape for value in stored_inputs(quantized)] == [np.shape(value) for value in samples[0]]
    assert_is_foretold(quantized, verdict, encoded(quantized, samples[0]) if fits and not verdict.refusals else None)
    if "--fix" not in flags:
        (early,) = verdicts([model], *flags)
        assert bool(early.refusals) == bool(verdict.refusals)
        assert early.refusals or verdict.arena <= early.arena <= verdict.arena * 1.07
    return verdict


@pytest.mark.parametrize("name", CASES)
def test_cases(name):
    assert_quantized_form_is_foretold(*fixture(name, 8), "--allow", "float")


@pytest.mark.parametrize("name", ["fashion/cnn", "fashion/squeeze_excite", "gru/gru_unrolled_tf219"])
def test_16x8(name):
    assert not assert_quantized_form_is_foretold(*fixture(name, 8), "--activations", "int16").refusals


@pytest.mark.parametrize(
    "name",
    [
        "tcn/tcn_dyntime_tf219",
        "tcn/tcn_static_tf24",
        "gather/columns_int64_tf219",
        "gru/gru_flex_tf219",
        "gru/lstm_keras3_static_tf219",
    ],
)
def test_repairs_make_a_model_run(name):
    assert not assert_quantized_form_is_foretold(*fixture(name, 8), "--fix").refusals


@pytest.mark.parametrize("path", QUANTIZED_FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_files_quantized_elsewhere(path):
    content = path.read_bytes()
    (verdict,) = verdicts([content])
    try:
        assert_is_foretold(content, verdict)
    except RefusedError:  # Micro ran it, but its scales mean nothing, and tqlint says so.
        assert tqlint(path).rules("error")


@needs_shared
@pytest.mark.parametrize("name", [*CORPUS_MODELS, "selfie_segmentation"])
def test_corpus(name):
    assert_quantized_form_is_foretold(*public(name, 2), "--allow", "float")
