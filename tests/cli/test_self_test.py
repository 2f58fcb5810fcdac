"""`--save-self-test`, with LiteRT's three sets of kernels as the boards."""

import numpy as np
import pytest
from board_support import KERNELS, LANGUAGES, Board, build_and_run
from command import execute, tqlint
from paths import FIXTURES

FASHION = ["--data", FIXTURES / "fashion/calib.npz", "--std", 255, "--samples", 50]
CNN = FIXTURES / "fashion/cnn.tflite"
FLOAT_ENDS = ["--input-type", "float32", "--output-type", "float32"]


def saved(folder, name, *job):
    run = tqlint(*job, "-o", folder / "model.tflite", "--save-self-test", folder / name)
    assert run.status == 0, run
    return folder / name


@pytest.mark.parametrize(
    ("model", "flags"),
    [("cnn", []), ("cnn", FLOAT_ENDS), ("cnn", ["--input-type", "uint8"]), ("squeeze_excite", []), ("lstm", [])],
)
def test_the_reference_kernels_agree_exactly_and_the_others_within_the_tolerance(model, flags, tmp_path):
    test = np.load(saved(tmp_path, "test.npz", FIXTURES / f"fashion/{model}.tflite", *FASHION, *flags))
    for kernels in KERNELS:
        [found] = Board(tmp_path / "model.tflite", kernels).run(test["input"])
        assert found.dtype == test["output"].dtype and found.shape == test["output"].shape == (4, 1, 10)
        gap = np.abs(found.astype(np.float64) - test["output"]).max()
        assert gap <= (0 if kernels == "reference" else test["output.tolerance"]), kernels
    assert test["output.tolerance"] < np.ptp(test["output"].astype(np.float64)) / 4


def test_the_inputs_are_the_first_samples(tmp_path):
    test = np.load(saved(tmp_path, "test.npz", CNN, *FASHION[:-2]))
    reals = (test["input"].astype(np.int32) - test["input.zero_point"]) * test["input.scale"]
    first = np.load(FIXTURES / "fashion/calib.npz")["x"][:4] / 255
    np.testing.assert_allclose(reals.ravel(), first.ravel(), atol=test["input.scale"] / 2)


@pytest.mark.parametrize(("language", "flags"), zip(LANGUAGES, [[], FLOAT_ENDS], strict=True))
def test_the_header_holds_the_same_and_checks_an_output(language, flags, tmp_path):
    test = np.load(saved(tmp_path, "test.npz", CNN, *FASHION, *flags))
    saved(tmp_path, "check.h", CNN, *FASHION, *flags)
    main = """#include "check.h"
    int main(void) {
      TYPE found[10];
      fwrite(check_input_data, sizeof check_input_data, 1, stdout);
      fwrite(check_output_data, sizeof check_output_data, 1, stdout);
      memcpy(found, check_output_data[CHECK_OUTPUT_SAMPLES - 1], sizeof found);
      found[9] = (TYPE)(found[9] + CHECK_OUTPUT_TOLERANCE / 2);
      printf("%d", check_output_matches(3, found));
      found[9] = (TYPE)(found[9] + CHECK_OUTPUT_TOLERANCE);
      printf("%d", check_output_matches(3, found));
      return 0;
    }
    """.replace("TYPE", "float" if flags else "int8_t")
    assert build_and_run(tmp_path, language, main) == test["input"].tobytes() + test["output"].tobytes() + b"10"


def test_compare_saves_one_for_a_file_from_elsewhere(tmp_path):
    folder = FIXTURES / "generator"
    models = [folder / "nhwc_tf219.tflite", folder / "nhwc_tf219.good.tflite"]
    run = tqlint("compare", *models, "--data", folder / "images_nhwc.npy", "--save-self-test", tmp_path / "t.npz")
    test = np.load(tmp_path / "t.npz")
    assert run.status == 0 and np.array_equal(Board(models[1]).run(test["input"])[0], test["output"])


@pytest.mark.parametrize(
    ("job", "name", "cause"),
    [
        ([CNN, *FASHION], "test.txt", "must end in .npz or .h"),
        ([CNN], "test.h", "needs samples"),
        (["fix", CNN, *FASHION, "-o", "float.tflite"], "test.h", "fix writes a float model"),
        ([CNN, *FASHION, "-o", "test.h"], "test.h", "would be lost"),
    ],
)
def test_what_cannot_be_meant_is_refused(job, name, cause, tmp_path):
    done = execute(*job, "--save-self-test", name, cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr
    assert not list(tmp_path.iterdir())
