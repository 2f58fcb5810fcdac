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


@pytest.mark.parametrize("flags", [[], FLOAT_ENDS])
def test_the_samples_differ_and_are_not_saturated(flags, tmp_path):
    """The data starts with the trousers that the model is surest of."""
    pixels = np.load(FIXTURES / "fashion/calib.npz")["x"]
    [scores] = Board(CNN).run(pixels / np.float32(255))
    order = np.argsort(-scores[:, 0, 1])
    assert scores[order[:4], 0, 1].min() > 0.99
    np.save(tmp_path / "sorted.npy", pixels[order])
    test = np.load(saved(tmp_path, "test.npz", CNN, "--data", tmp_path / "sorted.npy", "--std", 255, *flags))
    [chosen] = Board(CNN).run(test["input.raw"] / np.float32(255))
    assert len(set(chosen.argmax(-1).ravel())) == 4 and chosen.max() < 0.9


def test_few_samples_are_all_taken_in_their_order(tmp_path):
    first = np.load(FIXTURES / "fashion/calib.npz")["x"][:3]
    np.save(tmp_path / "first.npy", first)
    test = np.load(saved(tmp_path, "test.npz", CNN, *FASHION[:-2], "--eval", tmp_path / "first.npy"))
    reals = (test["input"].astype(np.int32) - test["input.zero_point"]) * test["input.scale"]
    np.testing.assert_allclose(reals.ravel(), first.ravel() / 255, atol=test["input.scale"] / 2)


def test_the_choice_does_not_depend_on_the_threads(tmp_path):
    one, two = (saved(tmp_path, f"{count}.npz", CNN, *FASHION, "--threads", count) for count in (1, 2))
    assert one.read_bytes() == two.read_bytes()


@pytest.mark.parametrize(("language", "flags"), list(zip(LANGUAGES, [[], FLOAT_ENDS], strict=True)))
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
        ([CNN, *FASHION], "-", "ends in .npz or .h, and - is standard output"),
        ([CNN], "test.h", "needs samples"),
        (["fix", CNN, *FASHION, "-o", "float.tflite"], "test.h", "fix writes a float model"),
        ([CNN, *FASHION, "-o", "test.h"], "test.h", "would be lost"),
    ],
)
def test_what_cannot_be_meant_is_refused(job, name, cause, tmp_path):
    done = execute(*job, "--save-self-test", name, cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr
    assert not list(tmp_path.iterdir())


SENSOR = [FIXTURES / "jobs/sensor.tflite", "--data", FIXTURES / "jobs/sensor_calib.npy", "--fix"]


def test_features_of_unlike_size_leave_the_tolerances_tight(tmp_path):
    test = np.load(saved(tmp_path, "test.npz", *SENSOR, *FLOAT_ENDS))
    assert test["output.tolerance"] < np.ptp(test["output"]) / 20
    assert test["input.tolerance"] < np.abs(test["input"]).max() / 5000
    for kernels in KERNELS:
        [found] = Board(tmp_path / "model.tflite", kernels).run(test["input"])
        assert np.abs(found - test["output"]).max() <= test["output.tolerance"], kernels


def test_raw_samples_are_from_before_a_moved_normalization(tmp_path):
    raw = np.load(saved(tmp_path, "test.npz", *SENSOR, "--move-normalization"))["input.raw"].reshape(4, 1, -1)
    rows = np.load(SENSOR[2]).reshape(1, -1, raw.shape[-1])
    assert np.isclose(raw, rows, rtol=1e-4, atol=1e-4).all(axis=2).any(axis=1).all()


def test_a_tolerance_that_passes_wrong_answers_is_pointed_out(tmp_path):
    def remarks(*job):
        return " ".join(tqlint(*job, "--force", "--save-self-test", tmp_path / "test.npz").report["remarks"])

    assert "may pass wrong answers" in remarks(*SENSOR[:3])  # Its int8 output is constant.
    assert "may pass wrong answers" not in remarks(CNN, *FASHION)


@pytest.mark.parametrize(("target", "needs_vela"), [("ethos-u", True), ("micro", False)])
def test_a_header_for_an_ethos_u_says_that_its_array_needs_vela(target, needs_vela, tmp_path):
    run = tqlint(CNN, *FASHION, "--fix", "--target", target, "-o", tmp_path / "model.h")
    assert run.status == 0 and ("through Vela" in " ".join(run.report["remarks"])) == needs_vela
