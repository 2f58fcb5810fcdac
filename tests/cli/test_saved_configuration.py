"""--save-config writes TOML that gives the same model, whatever the layers are called."""

import tomllib

import pytest
from command import tqlint
from gate_support import renamed
from paths import FIXTURES

DATA = ["--data", FIXTURES / "fashion/calib.npz", "--std", 255, "--samples", 50, "--force"]


@pytest.mark.parametrize("prefix", ["😀".encode(), b"\"a' \\u\t\n\x7f", b"\xff"], ids=["emoji", "quotes", "no UTF-8"])
def test_any_name(prefix, tmp_path):
    model = renamed(FIXTURES / "fashion/uneven_channels.tflite", tmp_path / "m.tflite", lambda name: prefix + name)
    search = ["--allow", "int16,float", "--min-sqnr", 25, "--save-config", "saved.toml"]
    assert tqlint(model, *DATA, *search, "-o", "first", cwd=tmp_path).status != 2
    saved = tomllib.loads((tmp_path / "saved.toml").read_text())
    assert saved["keep-float"] + saved["keep-int16"]
    again = tqlint(model, *DATA, "--config", "saved.toml", "-o", "second", cwd=tmp_path)
    assert again.status != 2, again.report["error"]
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize(
    ("first", "last", "dtype"), [("--keep-int16", "--keep-float", "float32"), ("--keep-float", "--keep-int16", "int16")]
)
def test_the_last_pattern_wins_and_is_saved_so(first, last, dtype, tmp_path):
    job = [FIXTURES / "fashion/cnn.tflite", *DATA]
    layers = tqlint(*job, first, "*", last, "CONV_2D", "--save-config", tmp_path / "c.toml").report["layers"]
    assert {layer["dtype"] for layer in layers if layer["type"] == "CONV_2D"} == {dtype}
    assert tqlint(*job, "--config", tmp_path / "c.toml").report["layers"] == layers


def test_patterns_that_take_turns_are_saved_as_the_same_model(tmp_path):
    job = [FIXTURES / "fashion/cnn.tflite", *DATA]
    patterns = ["--keep-float", "CONV_2D", "--keep-int16", "*", "--keep-float", "FULLY_CONNECTED"]
    tqlint(*job, *patterns, "--save-config", "c.toml", "-o", "first", cwd=tmp_path)
    tqlint(*job, "--config", "c.toml", "-o", "second", cwd=tmp_path)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_layers_with_no_names_cannot_be_saved(tmp_path):
    model = renamed(FIXTURES / "fashion/uneven_channels.tflite", tmp_path / "m.tflite", lambda name: None)
    search = ["--allow", "int16,float", "--min-sqnr", 25, "--save-config", "saved.toml"]
    run = tqlint(model, *DATA, *search, "-o", "q.tflite", cwd=tmp_path)
    assert run.status == 2 and "--save-config names layers" in run.report["error"]
    assert list(tmp_path.iterdir()) == [model]
