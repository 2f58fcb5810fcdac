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
