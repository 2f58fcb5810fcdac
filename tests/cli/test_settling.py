"""On a large job each layer stops once its figures have settled. With --eval all of them use every sample."""

import numpy as np
import pytest
from command import tqlint
from graphs import options
from layers import Layers

SAMPLES = 100
FIGURES = "sqnr_db", "local_sqnr_db"


def noise():
    return np.random.default_rng(0).uniform(-1, 1, (SAMPLES, 64, 64, 1)).astype("f4")


def report_on(samples, folder, *flags, has_head=False):
    net = Layers()
    features = net.conv(net.conv(net.real(1, 64, 64, 1), channels=96), depthwise=True)
    result = net.conv(features, window=1)
    if has_head:
        result = net.softmax(net.dense(net.reduce("MEAN", result, [1, 2], keep=False)))
    net.graph.outputs.append(result)
    (folder / "m.tflite").write_bytes(net.build())
    np.save(folder / "x.npy", samples)
    return tqlint("m.tflite", "--data", "x.npy", "--force", *flags, cwd=folder).report


def counts_in(report):
    return [layer.get("samples", SAMPLES) for layer in report["layers"]]


def assert_holds(report, whole):
    assert set(counts_in(whole)) == {SAMPLES}
    assert report["samples"]["evaluation"] == SAMPLES
    assert report["outputs"] == whole["outputs"]
    for layer, truth in zip(report["layers"], whole["layers"], strict=True):
        assert [layer[key] for key in FIGURES] == pytest.approx([truth[key] for key in FIGURES], abs=0.3)


def test_samples_that_are_alike_settle_at_once_on_any_number_of_threads(tmp_path):
    report = report_on(noise(), tmp_path, "--threads", 1)
    assert set(counts_in(report)) == {6}
    assert_holds(report, report_on(noise(), tmp_path, "--eval", "x.npy"))
    assert report_on(noise(), tmp_path, "--threads", 3) == report


def test_a_head_with_few_values_goes_on_alone(tmp_path):
    report = report_on(noise(), tmp_path, has_head=True)
    assert max(counts_in(report)[:3]) < 12 < min(counts_in(report)[-2:])
    assert_holds(report, report_on(noise(), tmp_path, "--eval", "x.npy", has_head=True))


@pytest.mark.parametrize("loud", [[50], slice(80, None), slice(1, None, 2)], ids=["one", "the last", "every other"])
def test_samples_that_differ_are_not_missed(loud, tmp_path):
    samples = noise()
    samples[loud] *= 10
    assert_holds(report_on(samples, tmp_path), report_on(samples, tmp_path, "--eval", "x.npy"))


@pytest.mark.parametrize("idle_share", [0.6, 0.8, 0.95])
@pytest.mark.parametrize("seed", range(3))
def test_many_idle_samples_do_not_speak_for_the_others(idle_share, seed, tmp_path):
    rng = np.random.default_rng(seed)
    samples = noise() * rng.uniform(0.3, 1, (SAMPLES, 1, 1, 1)).astype("f4")
    samples[rng.random(SAMPLES) < idle_share] = 0
    reports = (report_on(samples, tmp_path, *flags, has_head=True) for flags in ([], ["--eval", "x.npy"]))
    assert_holds(*reports)


def test_a_branch_that_the_first_samples_do_not_take_is_measured(tmp_path):
    net = Layers()
    condition = net.input([1], "bool", name="condition")
    features = net.conv(net.conv(net.real(1, 64, 64, 1), channels=256), channels=1, window=1)
    branches = {}
    for name in ("then", "else"):
        branch = net.subgraph()
        branch.op("TANH", [branch.input([1, 64, 64, 1])], branch.output(shape=[1, 64, 64, 1]))
        branches[f"{name}_subgraph_index"] = branch.index
    net.op("IF", [condition, features], net.output(shape=[1, 64, 64, 1]), options("IfOptions", **branches))
    (tmp_path / "m.tflite").write_bytes(net.build())
    np.savez(tmp_path / "x.npz", condition=np.arange(SAMPLES)[:, None] == 39, x1=noise())
    job = "m.tflite", "--data", "x.npz", "--force"
    report, whole = (tqlint(*job, *flags, cwd=tmp_path).report for flags in ([], ["--eval", "x.npz"]))
    assert report["layers"] == whole["layers"]
    assert sum(layer["type"] == "TANH" and "sqnr_db" in layer for layer in report["layers"]) == 2


def test_a_layer_stops_though_each_sample_has_another_loudness(tmp_path):
    samples = noise() * np.linspace(0.5, 1, SAMPLES, dtype="f4").reshape(-1, 1, 1, 1)
    report = report_on(samples, tmp_path)
    assert max(counts_in(report)) < SAMPLES / 2
    assert_holds(report, report_on(samples, tmp_path, "--eval", "x.npy"))


def test_a_range_that_clips_takes_all_the_samples(tmp_path):
    samples = noise()
    samples[50, 8, 8] = 5
    name = report_on(samples[:2], tmp_path)["inputs"][0]["tensor"]
    assert set(counts_in(report_on(samples, tmp_path, "--range", f"{name}=-1,1"))) == {SAMPLES}
