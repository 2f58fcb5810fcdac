"""Labels stand for the model's classes by name."""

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
