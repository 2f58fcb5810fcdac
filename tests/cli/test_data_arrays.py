"""Arrays as NumPy writes them, and audio as Python's wave module does."""

import zipfile

import numpy as np
import pytest
from data_support import Bench, passthrough
from numpy.testing import assert_array_equal

X = np.random.default_rng(0).integers(0, 100, (6, 4, 3))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, passthrough([1, 4, 3], classes=3))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"])
def test_every_type_in_either_byte_order(bench, code, order):
    x = {"b": X % 2, "i": X - 50, "u": X * 2, "f": (X - 50) / 7}[code[0]].astype(order + code)
    np.save(bench.folder / "x.npy", x)
    assert_array_equal(bench.seen("--data", "x.npy"), x.astype(np.float32))


def test_every_float16(tmp_path):
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(2, -1)
    np.save(tmp_path / "x.npy", x)
    assert_array_equal(Bench(tmp_path, passthrough([1, 1 << 15])).seen("--data", "x.npy"), x.astype(np.float32))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_in_column_major_order(bench, version):
    with open(bench.folder / "x.npy", "wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(X), version)
    assert_array_equal(bench.seen("--data", "x.npy"), X)


@pytest.mark.parametrize("save", [np.save, np.savez_compressed])
def test_an_array_too_large_to_unpack_in_memory(tmp_path, save):
    x = np.arange(12 * 500 * 800, dtype=np.float32).reshape(12, 500, 800)
    with open(tmp_path / "x", "wb") as file:
        save(file, np.asfortranarray(x))
    assert_array_equal(Bench(tmp_path, passthrough([1, 500, 800])).seen("--data", "x"), x)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("zip64", [False, True])
def test_archives(bench, save, zip64, monkeypatch):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    save(bench.folder / "x.npz", y=X[:, 0].argmax(1), x=X)
    assert_array_equal(bench.seen("--data", "x.npz"), X)
    assert bench.top1("--data", "x.npz") == 1


def test_a_pipe(bench):
    np.savez(bench.folder / "x.npz", X)
    assert_array_equal(bench.seen("--data", "/dev/stdin", input=(bench.folder / "x.npz").read_bytes()), X)


def test_labels_are_one_hot_or_left_aside_with_a_word(bench):
    np.savez(bench.folder / "x.npz", x=X, y=np.eye(3)[X[:, 0].argmax(1)])
    assert bench.top1("--data", "x.npz") == 1
    for y in [np.arange(6) + 20, np.linspace(0, 1, 6), np.array(list("abcdef")), np.zeros(5)]:
        np.savez(bench.folder / "x.npz", x=X, y=y)
        assert bench.top1("--data", "x.npz") is None
        assert "no labels are taken from the array y" in bench.text("--data", "x.npz")


def test_arrays_go_to_inputs_by_name_and_never_by_position(tmp_path):
    bench = Bench(tmp_path, passthrough([1, 4, 3], [1, 4, 3]))
    np.savez(tmp_path / "named.npz", b=X + 1, a=X)
    assert_array_equal(bench.seen("--data", "named.npz", name="b"), X + 1)
    np.savez(tmp_path / "positional.npz", X, X)
    assert "arr_0 and arr_1" in bench.error("--data", "positional.npz")


def test_large_integers_stay_exact(tmp_path):
    x = np.array([[2**63 - 1, -(2**53) - 1]] * 2)
    np.save(tmp_path / "x.npy", x)
    assert_array_equal(Bench(tmp_path, passthrough([1, 2], dtype="int64")).seen("--data", "x.npy"), x)


def test_normalization_is_numpy_s_in_float32(bench):
    np.save(bench.folder / "x.npy", X)
    wanted = (X.astype(np.float32) - np.float32([0.1, 2, -3])) / np.float32(58.395)
    assert_array_equal(bench.seen("--data", "x.npy", "--mean", "0.1,2,-3", "--std", 58.395), wanted)


def test_objects_are_refused_with_the_line_that_saves_them(bench):
    np.save(bench.folder / "x.npy", np.array([X[0], X[1, :2]], object))
    assert "np.save(path, np.stack(x).astype(np.float32))" in bench.error("--data", "x.npy")


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_a_file_cut_anywhere_is_named(bench, save):
    with open(bench.folder / "whole", "wb") as file:
        save(file, X)
    whole = (bench.folder / "whole").read_bytes()
    for size in range(0, len(whole), 41):
        (bench.folder / "cut.npy").write_bytes(whole[:size])
        assert bench.error("--data", "cut.npy").startswith("cut.npy")


def test_the_limit_on_unpacked_size(bench):
    with zipfile.ZipFile(bench.folder / "x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", b"small")
        archive.getinfo("x.npy").file_size = 1 << 40
    assert "limit on unpacked archive size" in bench.error("--data", "x.npz")


def test_saved_samples_never_replace_the_data(bench):
    np.save(bench.folder / "a.npy", X)
    assert "a.npy" in bench.error("--data", "a.npy", "--save-samples", ".")
    assert_array_equal(np.load(bench.folder / "a.npy"), X)


@pytest.mark.parametrize("flag", ["--data c=x.npy", "--std c=2", "--normalize c=keras-tf"])
def test_a_name_that_is_no_input_s_is_refused(bench, flag):
    np.save(bench.folder / "x.npy", X)
    assert "'c'" in bench.error("--data", "x.npy", *flag.split())
