"""The package's functions, options and reports, and its command, with no TensorFlow."""

import json
import os
import subprocess
import sys

import command
import numpy as np
import pytest
from graphs import with_external_weights
from mistakes import IMAGE_MODEL, IMAGES, SIGNALS, STATIC, one_by_one
from paths import BUILD, FIXTURES, ROOT

tqlint = pytest.importorskip("tqlint", reason="the package is not built; configure with -DTQLINT_PYTHON=ON")

LOOP = FIXTURES / "gru/gru_static_tf219.tflite"
SAMPLES_FILE = FIXTURES / "batch/samples.npy"
ENVIRONMENT = os.environ | {"PYTHONPATH": str(BUILD / "python")}


@pytest.mark.parametrize(
    "data",
    [
        SAMPLES_FILE,
        SIGNALS,
        list(SIGNALS),
        np.asfortranarray(SIGNALS.astype(">f8")),
        {"signal": SIGNALS},
        {"signal": str(SAMPLES_FILE)},
        one_by_one(SIGNALS),
        [{"signal": x[None]} for x in SIGNALS],
        lambda: (("serving_default", {"signal": x[None]}) for x in SIGNALS),
    ],
)
def test_any_source_gives_the_bytes_of_the_command(data, tmp_path):
    command.execute(STATIC, "--data", SAMPLES_FILE, "-o", tmp_path / "out.tflite")
    assert tqlint.quantize(STATIC.read_bytes(), data).model == (tmp_path / "out.tflite").read_bytes()


def test_the_report_is_that_of_the_command(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    flags = ["--data", SAMPLES_FILE, "--mean", "signal=0.5,1", "--input-type", "uint8"]
    report = tqlint.check(STATIC, SAMPLES_FILE, mean={"signal": np.array([0.5, 1])}, input_type=np.uint8, verbose=True)
    assert report.to_json() == command.execute(STATIC, *flags, "--format", "json").stdout
    assert capsys.readouterr() == ("", str(report))
    assert report.inputs[0].dtype == "uint8" and report.layers[-1].sqnr_db == report.outputs[0].sqnr_db > 20


def test_live_data_leaves_no_temporary_name_in_a_valid_report():
    reports = [tqlint.check(STATIC.read_bytes(), lambda: ([x] for x in SIGNALS)).to_json() for _ in range(2)]
    assert reports[0] == reports[1]
    command.report_validator().validate(json.loads(reports[0]))


def test_labels_come_as_in_an_archive():
    with np.load(FIXTURES / "fashion/eval.npz") as archive:
        data = {"x": archive["x"][:50], "y": archive["y"][:50]}
    assert tqlint.check(FIXTURES / "fashion/cnn.tflite", data["x"], eval=data, std=255).outputs[0].top1 > 0.7


def test_only_quantize_raises_for_findings(capsys):
    samples = FIXTURES / "gru/samples.npy"
    report = tqlint.check(LOOP, samples, quiet=True)
    assert not report.ok and report.model is None and capsys.readouterr().err == ""
    assert report.findings[0].rule == "rnn-loop" and report.findings[0].location.operator is not None
    with pytest.raises(tqlint.LintError, match="rnn-loop") as raised:
        tqlint.quantize(LOOP, samples)
    assert raised.value.report.findings == report.findings
    assert not tqlint.quantize(LOOP, samples, force=True).ok


def test_fix_gives_a_float_model_that_passes():
    report = tqlint.fix(LOOP)
    assert "rnn-loop" in [fix.rule for fix in report.fixes]
    assert tqlint.check(report.float_model).ok


def test_compare_measures_bytes():
    good, bad = (FIXTURES / f"generator/nhwc_tf219.{name}.tflite" for name in ("good", "range_0_255"))
    assert tqlint.compare(IMAGE_MODEL, good.read_bytes(), one_by_one(IMAGES)).ok
    assert not tqlint.compare(IMAGE_MODEL, bad.read_bytes(), IMAGES).ok


def test_explain_takes_an_exception():
    [rule, *_] = tqlint.explain(AttributeError("'tuple' object has no attribute 'shape'"))
    assert rule.rule == "generator-item" and rule.detects and rule.hurts and rule.example and "yield" in rule.remedy
    assert tqlint.explain("the kettle is empty") == []


def test_the_configuration_is_read_only_when_passed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tqlint.toml").write_text('input-type = "uint8"\n')
    assert tqlint.check(STATIC, SIGNALS).inputs[0].dtype == "int8"
    assert tqlint.check(STATIC, SIGNALS, config="tqlint.toml").inputs[0].dtype == "uint8"
    assert tqlint.check(STATIC, SIGNALS, config="tqlint.toml", input_type="float32").inputs[0].dtype == "float32"


def test_files_are_written_and_pages_drawn(tmp_path):
    report = tqlint.quantize(STATIC, SIGNALS, output=tmp_path / "é.tflite", report=[tmp_path / "r.json"])
    assert (tmp_path / "é.tflite").read_bytes() == report.model
    assert (tmp_path / "r.json").read_text() == report.to_json()
    assert "<svg" in report.to_html() and "|" in report._repr_markdown_() and "runs" in json.loads(report.to_sarif())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tqlint.check("absent.tflite"), "absent.tflite"),
        (lambda: tqlint.check(b"not a model", one_by_one(SIGNALS)), "<model>"),
        (lambda: tqlint.check(3), "not int"),
        (lambda: tqlint.check(STATIC, 3), "not int"),
        (lambda: tqlint.check(STATIC, (SIGNALS, SIGNALS[:, 0, 0])), "'y': labels"),
        (lambda: tqlint.check(STATIC, input_typ="uint8"), "did you mean input_type"),
        (lambda: tqlint.check(STATIC, activations="toaster"), "toaster"),
        (lambda: tqlint.check(STATIC, force="no"), "True or False"),
        (lambda: tqlint.quantize(STATIC), "needs calibration samples"),
    ],
)
def test_what_cannot_be_done_raises_error(call, message):
    with pytest.raises(tqlint.Error, match=message):
        call()


CTRL_C = """
import _thread, signal, sys, threading
import numpy as np
import tqlint

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
working = threading.Event()
tqlint._console.ProgressBar.__call__ = lambda *_: working.set()
threading.Thread(target=lambda: working.wait() and _thread.interrupt_main(), daemon=True).start()
tqlint.quantize(sys.argv[1], np.zeros((100_000, 28, 28, 1), np.uint8), force=True, output="out.tflite")
"""


def test_other_threads_run_during_a_job_and_ctrl_c_stops_it(tmp_path):
    """The progress bar tells when the job is under way, and a second thread then presses Ctrl-C."""
    words = [sys.executable, "-c", CTRL_C, FIXTURES / "fashion/cnn.tflite"]
    done = subprocess.run(words, capture_output=True, text=True, env=ENVIRONMENT, cwd=tmp_path)
    assert done.stderr.endswith("KeyboardInterrupt\n") and not list(tmp_path.iterdir())


def test_the_command_is_the_native_one():
    words = [str(LOOP), "--format", "json"]
    done = subprocess.run([sys.executable, "-m", "tqlint", *words], capture_output=True, env=ENVIRONMENT, cwd=ROOT)
    assert (done.returncode, done.stdout.decode()) == (1, command.execute(*words).stdout)


def test_without_tensorflow_a_keras_file_gets_the_way_to_convert_it(tmp_path):
    (tmp_path / "model.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(100))
    with pytest.raises(tqlint.Error, match="from_keras_model"):
        tqlint.check(tmp_path / "model.h5")


def test_with_tensorflow():
    """Those tests have an environment of their own, and share one process, since TensorFlow is slow to start."""
    environment = ROOT / ".venv-tensorflow"
    if not (environment / "requirements.txt").exists():
        pytest.skip("TensorFlow is not installed in .venv-tensorflow; ./dev test tries to")
    files = sorted(ROOT.glob("tests/*/*with_tensorflow.py"))
    words = [environment / "bin/python", "-m", "pytest", "-q", "-W", "ignore", *files]
    # Only oneDNN's kernels dilate a depthwise convolution, and TensorFlow chooses them on some processors alone.
    variables = ENVIRONMENT | {"TF_ENABLE_ONEDNN_OPTS": "1"}
    done = subprocess.run(words, capture_output=True, text=True, env=variables, cwd=ROOT)
    assert files and done.returncode == 0, done.stdout + done.stderr


def test_a_report_spares_the_external_weights_of_a_model_in_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weights = np.ones(4, "f4").tobytes()
    (tmp_path / "w.json").write_bytes(weights)
    with pytest.raises(tqlint.Error, match="would be lost"):
        tqlint.check(with_external_weights(["w.json"]).build(), report="w.json")
    assert (tmp_path / "w.json").read_bytes() == weights
