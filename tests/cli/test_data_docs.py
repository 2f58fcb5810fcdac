"""The commands in docs/data.md run as written."""

import re
import shlex
import subprocess
import wave

import numpy as np
import pytest
from data_support import passthrough
from paths import BUILD, ROOT
from PIL import Image

COMMANDS = re.findall(r"^tqlint (\S+\.tflite .*)$", (ROOT / "docs/data.md").read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds every file that the page names."""
    folder, rng = tmp_path_factory.mktemp("docs"), np.random.default_rng(0)
    image = [1, 8, 8, 3]
    models = {"vision": [image], "motion": [[1, 50, 3]], "keyword": [[1, 400]], "pair": [image, [1, 4]]}
    for name, shapes in models.items():
        (folder / f"{name}.tflite").write_bytes(passthrough(*shapes))

    pixels = rng.integers(0, 256, (20, 8, 8, 3), np.uint8)
    np.savez(folder / "calibration.npz", x=pixels)
    np.save(folder / "readings.npy", rng.normal(size=(20, 4)))
    rows = [f"{time},{x:.4f},{y:.4f},{z:.4f},walk" for time, (x, y, z) in enumerate(rng.normal(size=(500, 3)))]
    (folder / "walk.csv").write_text("\n".join(["time,ax,ay,az,activity", *rows]))
    (folder / "photos").mkdir()
    (folder / "clips").mkdir()
    for i, photo in enumerate(pixels):
        Image.fromarray(photo).resize((40, 30)).save(folder / f"photos/{i}.jpg")
        with wave.open(str(folder / f"clips/{i}.wav"), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes(rng.integers(-9000, 9000, 400, np.int16).tobytes())
    return folder


def test_the_page_has_commands():
    assert COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_passes(folder, command):
    done = subprocess.run([BUILD / "tqlint", *shlex.split(command)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
