"""Data that does not fit the model: empty-calib, calib-shape, input-order and calib-dtype."""

import shlex

import numpy as np
import pytest
from data_rules_support import CLOTHES, CNN, COLOURS, PIXELS, SQUARES, alarms, alone, passing, rows
from graphs import Graph
from paths import FIXTURES
from rule_support import silent, snapshot

PAIR = passing(frame=[1, 8], state=[1, 5])


def test_no_samples():
    assert alone("empty-calib", COLOURS, "--data", SQUARES[:0])["severity"] == "error"
    alone("empty-calib", COLOURS, "--data", SQUARES, "--eval", np.array([]))
    silent("empty-calib", COLOURS, "--data", SQUARES[:1])
    snapshot("empty-calib", COLOURS, "--data", SQUARES[:0])


def test_less_than_one_batch():
    alone("empty-calib", passing(x=[4, 8]), "--data", rows(3))
    silent("empty-calib", passing(x=[4, 8]), "--data", rows(4))


@pytest.mark.parametrize(
    ("samples", "remedy"),
    [
        (SQUARES.transpose(0, 3, 1, 2), "x.transpose(0, 2, 3, 1)"),
        (SQUARES.reshape(len(SQUARES), -1), "x.reshape(-1, 12, 12, 3)"),
        (np.concatenate(SQUARES), "np.stack"),
        (SQUARES[:, :10, :10], "resize"),
        (SQUARES[..., 0], "np.repeat"),
        (SQUARES[..., [0, 1, 2, 0]], "x[..., :3]"),
    ],
    ids=["channels first", "flat", "joined", "size", "grey", "alpha"],
)
def test_a_wrong_shape_is_named(samples, remedy):
    finding = alone("calib-shape", COLOURS, "--data", samples)
    assert finding["severity"] == "error" and remedy in finding["help"]


def test_a_batch_axis_is_no_wrong_shape():
    silent("calib-shape", COLOURS, "--data", SQUARES[:, None])
    snapshot("calib-shape", COLOURS, "--data", FIXTURES / "generator/images_nchw.npy")


def test_swapped_arrays_are_one_finding():
    swapped = {"frame": rows(20, 5), "state": rows(20, 8)}
    assert "changed places" in alone("input-order", PAIR, "--data", swapped)["message"]
    silent("input-order", PAIR, "--data", {"frame": rows(20, 8), "state": rows(20, 5)})
    snapshot("input-order", PAIR, "--data", swapped)


def test_swapped_files_get_the_right_options(tmp_path):
    np.save(tmp_path / "a.npy", rows(20, 8))
    np.save(tmp_path / "b.npy", rows(20, 5))
    finding = alone("input-order", PAIR, "--data", f"frame={tmp_path}/b.npy", "--data", f"state={tmp_path}/a.npy")
    assert not alarms(PAIR, *finding["help"].splitlines()[-1].replace("'", "").split(), "--samples", 20)


def test_arrays_that_fit_in_no_order_have_wrong_shapes():
    found = alarms(PAIR, "--data", {"frame": rows(20, 5), "state": rows(20, 7)})
    assert [finding["rule"] for finding in found] == ["calib-shape"] * 2


def test_an_input_without_samples_or_with_fewer():
    assert "'state'" in alone("input-order", PAIR, "--data", rows(20))["message"]
    alone("input-order", PAIR, "--data", {"frame": rows(20), "state": rows(19, 5)})


def test_samples_that_are_already_encoded():
    encoded = (PIXELS.astype(int) - 128).astype(np.int8)
    alone("calib-dtype", CNN, "--data", encoded)
    assert not alarms(CNN, "--data", encoded, "--mean", -128, "--std", 255)
    snapshot("calib-dtype", CNN, "--data", encoded)


def test_images_that_lost_their_fractions():
    alone("calib-dtype", COLOURS, "--data", SQUARES.round().astype(np.uint8))
    silent("calib-dtype", COLOURS, "--data", (SQUARES * 255).astype(np.uint8), "--std", 255)


@pytest.mark.parametrize("dtype", ["float64", "float16"])
def test_any_float_type_will_do(dtype):
    assert not alarms(CNN, "--data", CLOTHES.astype(dtype))


def test_a_name_in_a_printed_flag_stays_one_word():
    name = "b'; echo other; '"
    graph = passing(a=[1, 8], **{name: [1, 8]})
    finding = alone("input-order", graph, "--data", {"a": rows(20)})
    assert shlex.split(finding["help"].splitlines()[-1]) == ["--data", f"{name}=PATH"]


def test_an_open_side_keeps_its_size_in_the_advice():
    graph = Graph()
    x = graph.input([1, 16, 16, 1], signature=[1, -1, 16, 1])
    graph.op("TANH", [x], graph.output(shape=[1, 16, 16, 1]))
    assert "(x, (9, 16))" in alone("calib-shape", graph, "--data", np.ones([20, 9, 9, 1], "f4"))["help"]
