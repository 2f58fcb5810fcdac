"""The user's own score."""

import numpy as np
import pytest
from paths import FIXTURES

tqlint = pytest.importorskip("tqlint", reason="the package is not built; configure with -DTQLINT_PYTHON=ON")

SENSOR = FIXTURES / "jobs/sensor.tflite", FIXTURES / "jobs/sensor_calib.npy"
FLOAT_ENDS = {"input_type": "float32", "output_type": "float32"}


def within_one(expected, found, label):
    return np.abs(expected[0] - found[0]).max() < 1


def test_a_metric_is_reported_and_held_to_the_budget():
    ruined = tqlint.check(*SENSOR, metric=within_one, max_drop=5, quiet=True)
    assert not ruined.ok and "by the metric" in ruined.findings[-1].message
    assert ruined.outputs[0].float_metric == 1 and ruined.outputs[0].metric < 0.3
    repaired = tqlint.quantize(*SENSOR, metric=within_one, max_drop=5, fix=True, quiet=True, **FLOAT_ENDS)
    assert repaired.outputs[0].metric > 0.95


def test_it_gets_the_labels():
    def top1(expected, found, label):
        return found[0].argmax() == label

    fashion = FIXTURES / "fashion"
    report = tqlint.check(
        fashion / "cnn.tflite", fashion / "calib.npz", eval=fashion / "eval.npz", std=255, metric=top1, quiet=True
    )
    assert (report.outputs[0].float_metric, report.outputs[0].metric) == (
        report.outputs[0].float_top1,
        report.outputs[0].top1,
    )


def test_its_faults_reach_the_caller():
    with pytest.raises(ZeroDivisionError):
        tqlint.check(*SENSOR, metric=lambda *_: 1 / 0, quiet=True)
    with pytest.raises(tqlint.Error, match="one number"):
        tqlint.check(*SENSOR, metric=lambda *_: [1, 2], quiet=True)


def test_trained_ranges_need_no_data():
    assert tqlint.quantize(FIXTURES / "jobs/quantization_aware.tflite", quiet=True).model
