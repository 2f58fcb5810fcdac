"""Labels stand for the model's classes by name."""

import shlex

import numpy as np
import pytest
from data_support import Bench, passthrough, with_metadata

NAMES = ["walk", "Sit down", "run", "café"]  # in the model's order, which is not the alphabet's
MODEL = passthrough([1, 4], classes=4)


def samples(classes, each=10):
    """Samples that the model takes for these classes."""
    labels = np.repeat(list(classes), each)
    return np.eye(4)[labels] + np.random.default_rng(0).uniform(0, 0.5, (len(labels), 4)), labels


def folders(root, names):
    """None leaves a class out."""
    for i, (x, y) in enumerate(zip(*samples(range(4)), strict=True)):
        if names[y] is not None:
            (root / names[y]).mkdir(parents=True, exist_ok=True)
            np.save(root / names[y] / f"{i}.npy", x)
    return root


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, MODEL)


@pytest.mark.parametrize("stray", ["__pycache__/load.pyc", "annotations/all.xml", "@eaDir/0.npy"])
def test_a_stray_folder_is_no_class(bench, stray):
    root = folders(bench.folder / "data", "bcde")
    (root / stray).parent.mkdir()
    (root / stray).write_bytes(b"\0")
    assert bench.top1("--data", "data") == 1


def test_an_empty_folder_is_a_class_if_the_model_has_one_for_it(bench):
    (folders(bench.folder / "data", ["a", None, "c", "d"]) / "b").mkdir()
    assert bench.top1("--data", "data") == 1


def test_numbered_folders_may_lack_a_class(bench):
    assert bench.top1("--data", folders(bench.folder / "data", ["0", None, "2", "3"])) == 1


def test_labels_counted_from_one(bench):
    x, y = samples(range(4))
    np.savez(bench.folder / "x.npz", x=x, y=y + 1)
    assert bench.top1("--data", "x.npz") == 1
    assert "counted from 1" in bench.text("--data", "x.npz")
    np.savez(bench.folder / "x.npz", x=x[10:], y=y[10:])
    assert bench.top1("--data", "x.npz") == 1


def test_the_metadata_gives_the_order_if_it_has_the_names(tmp_path):
    bench = Bench(tmp_path, with_metadata(MODEL, labels=NAMES))
    assert bench.top1("--data", folders(tmp_path / "some", ["WALK", "sit_down", None, "cafe\u0301"])) == 1
    assert bench.top1("--data", folders(tmp_path / "one", [None, None, "run", None])) == 1
    assert bench.top1("--data", folders(tmp_path / "other", "abcd")) == 1


def test_evaluation_classes_follow_the_calibration_data(bench):
    data = ["--data", folders(bench.folder / "all", "abcd"), "--eval"]
    assert bench.top1(*data, folders(bench.folder / "some", ["A", None, "c", "d"])) == 1
    assert bench.top1(*data, folders(bench.folder / "one", [None, None, "c", None])) == 1
    assert "'x', from the subfolders, is none of the classes of --data" in bench.error(
        *data, folders(bench.folder / "odd", "abcx")
    )


def test_the_alphabet_does_not_stand_in_for_a_known_order(tmp_path):
    both = ["--data", folders(tmp_path / "all", "abcd"), "--eval", folders(tmp_path / "other", "zyxw")]
    assert "is none of the classes of --data" in Bench(tmp_path, MODEL).error(*both)
    bench, names = Bench(tmp_path, with_metadata(MODEL, labels=NAMES)), [*NAMES[:3], "coffee"]
    data = ["--data", folders(tmp_path / "near", names)]
    assert "'coffee', from the subfolders, is none of the classes of the model's metadata" in bench.error(*data)
    assert bench.top1(*data, "--classes", ",".join(names)) == 1


def test_classes_that_lie_a_folder_deeper_are_pointed_out(bench):
    folders(bench.folder / "download/data", "abcd")
    assert "if the classes lie in that, name download/data" in bench.text("--data", "download")


def log_with(bench, first_label):
    x, y = samples(range(4))
    labels = [first_label, *np.array(["jump", "run", "sit", "walk"])[y][1:]]
    rows = [",".join(map(str, [*row, label])) for row, label in zip(x, labels, strict=True)]
    (bench.folder / "log.csv").write_text("\n".join(["a,b,c,d,label", *rows, *rows[10:]]))
    return ["--data", "log.csv"]


def test_punctuation_behind_a_label_is_no_part_of_it(bench):
    assert bench.top1(*log_with(bench, "jump.")) == 1


@pytest.mark.parametrize("mistake", ["jmup", "**jump**", "jump (twice)"])
def test_a_mistyped_label_does_not_lose_them_all(bench, mistake):
    error = bench.error(*log_with(bench, mistake))
    assert f"'{mistake}', from the column 'label'" in error and "did you mean 'jump'?" in error


def test_evaluation_numbers_are_held_against_the_model_where_the_data_has_names(bench):
    x, y = samples(range(4))
    for shift in (0, 1):
        np.savez(bench.folder / "x.npz", x=x, y=(y + shift) % 4)
        text = bench.text("--data", folders(bench.folder / "data", "abcd"), "--eval", "x.npz")
        assert ("Label --data and --eval in the same way" in text) == (shift == 1)


def test_evaluation_numbers_count_as_those_of_the_calibration_data(bench):
    x, y = samples(range(4))
    np.savez(bench.folder / "all.npz", x=x, y=y + 1)
    np.savez(bench.folder / "some.npz", x=x[:20], y=y[:20] + 1)
    assert bench.top1("--data", "all.npz", "--eval", "some.npz") == 1


def test_evaluation_columns_follow_the_calibration_data(bench):
    x, y = samples(range(4))
    table, options = np.column_stack([x, y]), {"delimiter": ",", "comments": "", "fmt": "%.4f"}
    np.savetxt(bench.folder / "a.csv", table, header="a,b,c,d,label", **options)
    np.savetxt(bench.folder / "b.csv", table[:, ::-1], header="Label,D,C,B,A", **options)
    np.savetxt(bench.folder / "c.csv", table, header="a,b,e,d,label", **options)
    for columns in ([], ["--columns", "a..d"]):
        assert bench.top1("--data", "a.csv", "--eval", "b.csv", *columns) == 1
        assert "c.csv: there is no column 'c', which a.csv has" in bench.error(
            "--data", "a.csv", "--eval", "c.csv", *columns
        )


@pytest.mark.parametrize(
    "text, encoding",
    [
        ("\n".join(NAMES), "utf-8"),
        ("\r\n".join(NAMES) + "\r\n\r\n", "utf-8-sig"),
        ("\r\n".join(NAMES), "utf-16"),
        ("".join(f"{i} {name}\n" for i, name in enumerate(NAMES)), "utf-8"),
        ("".join(f"{i}: {name}\n" for i, name in enumerate(NAMES, 1)), "utf-8"),
        (", ".join(NAMES), "utf-8"),
        (",\n".join(NAMES), "utf-8"),
    ],
)
def test_a_labels_file(bench, text, encoding):
    (bench.folder / "labels.txt").write_bytes(text.encode(encoding))
    assert bench.top1("--data", folders(bench.folder / "data", NAMES), "--classes", "labels.txt") == 1


def test_a_configuration_names_the_classes_or_their_file(bench):
    (bench.folder / "project").mkdir()
    (bench.folder / "project/labels.txt").write_text("\n".join(NAMES))
    for value in ('"labels.txt"', str(NAMES)):
        (bench.folder / "project/a.toml").write_text(f"classes = {value}")
        assert bench.top1("--data", folders(bench.folder / "data", NAMES), "--config", "project/a.toml") == 1


def test_classes_that_do_not_fit_are_refused(bench):
    data = ["--data", folders(bench.folder / "data", NAMES), "--classes"]
    assert "names 3 classes, but no output" in bench.error(*data, "walk,run,sit")
    assert "'café', from the subfolders, is none of" in bench.error(*data, "walk,sit down,run,tea")
    assert "is none of the classes of --classes" in bench.error(*data, "w,x,y,z")
    (bench.folder / "labels.json").write_text('["w", "x", "y", "z"]')
    assert "labels.json: this is JSON" in bench.execute(*data, "labels.json").stderr.decode()
    assert "labels.txt: No such file" in bench.execute(*data, "labels.txt").stderr.decode()


def test_the_header_names_the_classes(tmp_path):
    data = ["--data", folders(tmp_path / "data", "dcba"), "--force", "-o", "model.h"]
    for model, flags in [(MODEL, ["--classes", "d,c,b,a"]), (with_metadata(MODEL, labels="dcba"), [])]:
        Bench(tmp_path, model).execute(*data, *flags)
        assert '_CLASS_NAMES {"d", "c", "b", "a"}' in (tmp_path / "model.h").read_text()
    Bench(tmp_path, MODEL).execute("--data", "data", "--force", "-o", "int8.tflite")
    bench = Bench(tmp_path, (tmp_path / "int8.tflite").read_bytes())
    bench.execute("--classes", "w,x,y,z", "-o", "given.h")
    assert '_CLASS_NAMES {"w", "x", "y", "z"}' in (tmp_path / "given.h").read_text()


def test_options_that_have_nothing_to_apply_to_are_named(bench):
    np.save(bench.folder / "x.npy", samples(range(4))[0])
    text = bench.text("--data", "x.npy", "--classes", "a,b,c,d", "--sample-rate", 8000)
    assert "--classes had no effect" in text and "--sample-rate had no effect" in text


@pytest.mark.parametrize("names", [NAMES, "abdc"])
@pytest.mark.parametrize("option", ["--data", "--eval"])
def test_the_order_that_fits_is_advised(bench, names, option):
    np.save(bench.folder / "x.npy", samples(range(4))[0])
    flags = [*(["--data", "x.npy"] if option == "--eval" else []), option, folders(bench.folder / "data", names)]
    (finding,) = [finding for finding in bench.report(*flags)["findings"] if finding["rule"] == "dead-output"]
    advised = shlex.split(finding["help"].splitlines()[-1])
    assert advised == ["--classes", ",".join(names)]
    assert bench.top1(*flags, *advised) == 1
    assert "dead-output" not in bench.text(*flags, *advised)


def test_numbers_in_another_order_are_advised_too(bench):
    x, y = samples(range(4))
    np.savez(bench.folder / "x.npz", x=x, y=np.array([2, 0, 3, 1])[y])
    assert "--classes 2,0,3,1" in bench.text("--data", "x.npz")
    assert bench.top1("--data", "x.npz", "--classes", "2,0,3,1") == 1


def test_the_report_names_the_classes_that_lose_most(bench):
    x, y = samples(range(4))
    x[30:34] = [0, 0, 1, 1.00001]  # a tie once quantized, which goes to the first
    np.savez(bench.folder / "x.npz", x=x, y=y)
    flags = ["--data", "x.npz", "--classes", ",".join(NAMES), "--force"]
    (scores,) = [output for output in bench.report(*flags)["outputs"] if "top1" in output]
    assert scores["worst_classes"] == [{"name": "café", "samples": 10, "float_top1": 1, "top1": 0.6}]
    assert "café 10 100.0% 60.0%" in bench.text(*flags)


def test_a_labelled_class_that_is_never_chosen_is_named_and_not_blamed_on_too_few_samples(bench):
    x, y = samples(range(4))
    x[30:, 3] = 0
    np.savez(bench.folder / "x.npz", x=x, y=y)
    findings = bench.report("--data", "x.npz", "--classes", ",".join(NAMES))["findings"]
    (finding,) = [finding for finding in findings if finding["rule"] == "calib-count"]
    assert "never chooses class 'café'" in finding["message"] and "check the float model" in finding["help"]
