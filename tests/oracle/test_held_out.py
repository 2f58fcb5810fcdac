"""Which samples tuning and the search see, and which the report comes from."""

import re

import numpy as np
import pytest
from command import execute, tqlint
from graphs import Graph, options
from layers import Layers
from test_tuning import FASHION, IMAGES, as_samples, dense, draw, messages, sqnr_db, written

CNN = FASHION / "cnn.tflite"
PIXELS = np.load(FASHION / "calib.npz")["x"] / np.float32(255)


@pytest.fixture
def save(tmp_path):
    """Writes a model or an array under a name, and returns the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content) if isinstance(content, bytes) else np.save(path, content)
        return path

    return write


def counts(run):
    return run.report["samples"].get("tuning"), run.report["samples"]["evaluation"]


def measured_on(run):
    return run.report["measured_on"]


@pytest.mark.parametrize("flags", [["--fix"], ["--min-sqnr", 20, "--allow", "int16"]])
def test_a_quarter_is_held_out_and_the_report_says_so(flags, save):
    job = [CNN, "--data", save("x.npy", PIXELS[:80]), *flags]
    run = tqlint(*job)
    assert counts(run) == (60, 20) and measured_on(run) == "held_out" and run.report["samples"]["calibration"] == 80
    assert "measured on 20 that tuning did not see. They also set the ranges" in " ".join(execute(*job).stdout.split())


@pytest.mark.parametrize("flags", [["--fix"], ["--min-sqnr", 20, "--allow", "int16"]])
def test_holding_samples_out_hides_no_damage(flags, save, tmp_path):
    """Rounding makes a tie of 9 answers in 48, which chance would explain among 12."""
    graph, rng = Graph(), np.random.default_rng(0)
    dense(graph, graph.input([1, 4]), np.eye(4, dtype="f4"), graph.output(shape=[1, 4]))
    y = rng.integers(1, 4, 48)
    x = np.eye(4)[y] + rng.uniform(0, 0.5, (48, 4))
    x[:9, 0], x[:9, 1:3], x[:9, 3], y[:9] = 1, rng.uniform(0, 0.5, (9, 2)), 1.000001, 3
    np.savez(tmp_path / "x.npz", x=x, y=y)
    run = tqlint(save("m.tflite", graph.build()), "--data", tmp_path / "x.npz", *flags)
    assert run.status == 1 and run.report["outputs"][0]["top1"] == pytest.approx(39 / 48, abs=1e-3)
    assert counts(run) == (36, 48) and "12 held-out samples alone" in " ".join(run.report["remarks"])


@pytest.mark.parametrize("flags", [["--fix"], ["--min-sqnr", 15, "--allow", "int16"]])
def test_held_out_samples_that_lack_a_rare_class_are_no_damage(flags, save):
    """Without the two positives, what varies is under one step of the sigmoid's output."""
    net = Layers()
    model = save("m.tflite", net.ending(net.layer("LOGISTIC", net.real(1, 1))).build())
    sources = set()
    for first in range(4):
        rows = draw(48, 1) / 4 - 7
        rows[[first, first + 1]] = [[3], [4]]
        run = tqlint(model, "--data", save("x.npy", rows), *flags)
        assert run.status == 0 and run.report["outputs"][0]["sqnr_db"] > 25
        sources.add(measured_on(run))
    assert "calibration" in sources


def test_loud_samples_that_tuning_saw_do_not_overrule_ruined_ones(save):
    graph = Graph()
    dense(graph, graph.input([1, 4]), np.eye(4, dtype="f4"), graph.output(shape=[1, 4]))
    quiet, loud = draw(96, 4) / 200, draw(8, 4, seed=1)
    data = save("x.npy", np.concatenate([loud, quiet[:48]]))
    evaluated = save("e.npy", np.concatenate([loud[:2], quiet[48:]]))
    run = tqlint(save("m.tflite", graph.build()), "--data", data, "--eval", evaluated, "--fix")
    assert run.status == 1 and run.report["outputs"][0]["sqnr_db"] < 15


def test_a_model_that_tuning_leaves_as_it_is_gets_the_plain_verdict(save):
    """The held-out samples miss the budget unless the one louder sample is among them."""
    graph = Graph()
    dense(graph, graph.input([1, 16]), np.eye(16, dtype="f4"), graph.output(shape=[1, 16]))
    model, sources = save("m.tflite", graph.build()), set()
    for first in range(4):
        rows = np.random.default_rng(0).uniform(-1, 1, (12, 16)).astype("f4")
        rows[first] *= 7
        run = tqlint(model, "--data", save("x.npy", rows), "--min-sqnr", 33, "--allow", "int16")
        assert run.status == 0
        sources.add(measured_on(run))
    assert "calibration" in sources


def test_a_plain_job_holds_nothing_out(save):
    assert counts(tqlint(CNN, "--data", save("x.npy", PIXELS[:40]))) == (None, 40)


@pytest.mark.parametrize(
    ("evaluated", "expected", "source"),
    [
        (np.s_[:40], (28, 12), "held_out"),
        (np.s_[39::-1], (28, 12), "held_out"),
        (np.s_[:46], (34, 12), "held_out"),
        (np.s_[:80], (40, 40), "held_out"),
        (np.s_[:5], (35, 5), "evaluation"),
        (np.s_[40:45], (40, 5), "evaluation"),
    ],
)
def test_samples_in_both_sets_go_to_one_side(evaluated, expected, source, save):
    run = tqlint(CNN, "--data", save("x.npy", PIXELS[:40]), "--eval", save("e.npy", PIXELS[evaluated]), "--fix")
    assert counts(run) == expected and measured_on(run) == source


@pytest.mark.parametrize("noise", [0, 0.01])
def test_copies_stay_on_one_side(noise, save):
    rows = np.random.default_rng(0).permutation(np.repeat(PIXELS[:8], 5, axis=0))
    rows += noise * draw(*rows.shape)
    run = tqlint(CNN, "--data", save("x.npy", rows), "--fix", "--force")
    assert counts(run) == (25, 15)
    run = tqlint(CNN, "--data", save("x.npy", np.repeat(PIXELS[:5], 8, axis=0)), "--fix", "--force")
    assert counts(run) == (None, 40)


def test_held_out_samples_do_not_shape_the_model(save, tmp_path):
    """Mixtures of the others stretch no range of a linear layer, so only tuning could tell them apart."""
    graph, matrix = Graph(), draw(8, 32)
    matrix[:, 0] = 40
    dense(graph, graph.input([1, 32]), matrix, graph.output())
    model, rows = save("m.tflite", graph.build()), draw(24, 3, seed=1) @ draw(3, 32, seed=2)
    rows[:, 0] = 0
    results = set()
    for share in (0.3, 0.6):
        mixed = share * rows[:6] + (1 - share) * rows[6:12]
        data = ["--data", save("x.npy", np.concatenate([rows, mixed])), "--eval", save("e.npy", mixed)]
        run, quantized = written(tmp_path, model, *data, "--fix")
        assert counts(run) == (24, 6) and "Adjusted the weight rounding" in messages(run.report)
        results.add(quantized)
    assert len(results) == 1


def pass_through_classifier(classes):
    """Its answer is the largest input, by a path that a cut at `small` leaves in the tail."""
    graph = Graph()
    x = graph.input([1, classes])
    small = dense(graph, x, draw(classes, classes) / 100, graph.tensor(name="small"))
    scores = graph.op("ADD", [small, x], graph.tensor(), options("AddOptions"))
    graph.op("SOFTMAX", [scores], graph.output(shape=[1, classes]), options("SoftmaxOptions", beta=1.0))
    return graph.build()


def labelled(path, classes, labels):
    np.savez(path, x=3 * np.eye(4, dtype="f4")[classes] + draw(len(classes), 4) / 10, y=labels)
    return path


@pytest.mark.parametrize("classes", [np.arange(400) % 4, np.arange(400) % 2 * 3, np.arange(400) // 100])
def test_held_out_samples_have_each_class_in_its_share(classes, save, tmp_path):
    """Only class 0 has the wrong label, so the float model's error rate is that class's share."""
    data = labelled(tmp_path / "x.npz", classes, np.where(classes == 0, 1, classes))
    run = tqlint(save("m.tflite", pass_through_classifier(4)), "--data", data, "--fix", "--force")
    assert run.report["outputs"][0]["float_top1"] == pytest.approx(np.mean(classes != 0), abs=0.04)


def test_what_bypasses_a_cut_stays_with_its_sample(save, tmp_path):
    classes = np.random.default_rng(0).integers(4, size=80)
    data = labelled(tmp_path / "x.npz", classes, classes)
    run = tqlint(save("m.tflite", pass_through_classifier(4)), "--data", data, "--outputs", "small", "--fix")
    assert counts(run) == (60, 20) and run.report["end_to_end"][0]["float_top1"] == 1


@pytest.mark.parametrize(("recordings", "last_step"), [(8, 39), (4, 39), (1, 9)])
def test_a_stream_is_divided_by_recordings_or_else_in_time(recordings, last_step, save, tmp_path):
    net = Layers()
    frame, state = net.input([1, 8], name="frame"), net.input([1, 16], name="state_in")
    new_state = net.layer("TANH", net.arithmetic("ADD", net.dense(frame, 16), net.dense(state, 16)))
    net.graph.tensors[new_state].name = "state_out"
    model = save("m.tflite", net.ending(net.dense(new_state), new_state).build())
    for number in range(recordings):
        frames = draw(40, 8, seed=number)
        frames[20:25] = 0  # Silence that recordings share does not join them.
        save(f"recordings/{number}.npy", frames)
    run = tqlint(model, "--data", f"frame={tmp_path}/recordings", "--state", "state_out=state_in", "--fix")
    assert counts(run) == (30 * recordings, 10 * recordings)
    assert run.report["outputs"][0]["drift"][-1]["last_step"] == last_step


@pytest.mark.parametrize("seed", [1, 4])
@pytest.mark.parametrize("flags", [["--fix"], ["--fix", "--allow", "int16"]])
def test_tuning_that_fails_a_sound_model_is_dropped(seed, flags, save, tmp_path):
    """This leaky sum has so long a memory that weights which suit one stretch of time are worse on another."""
    net = Layers()
    net.rng = np.random.default_rng(seed)
    frame, state = net.input([1, 8], name="frame"), net.input([1, 16], name="state_in")
    update = net.dense(net.layer("TANH", net.dense(frame, 16)), 16)
    new_state = net.arithmetic("ADD", update, net.arithmetic("MUL", state, net.constant([0.995], "f4")))
    net.graph.tensors[new_state].name = "state_out"
    model = save("m.tflite", net.ending(net.dense(new_state), new_state).build())
    frames = save("frames.npy", net.rng.normal(size=(2000, 8)).astype("f4"))
    data = ["--data", f"frame={frames}", "--state", "state_out=state_in"]
    plain = tqlint(model, *data, "-o", tmp_path / "plain.tflite")
    fixed = tqlint(model, *data, *flags, "-o", tmp_path / "fixed.tflite")
    assert fixed.status == 0 and "so that was dropped" in " ".join(fixed.report["remarks"])
    assert fixed.report["outputs"] == plain.report["outputs"] and not fixed.report.get("fixes")
    assert (tmp_path / "fixed.tflite").read_bytes() == (tmp_path / "plain.tflite").read_bytes()


def test_too_few_samples_are_not_tuned_on(save, tmp_path):
    job = [CNN, "--data", save("x.npy", PIXELS[:5]), "--force", "-o"]
    run = tqlint(*job, tmp_path / "fixed.tflite", "--fix")
    tqlint(*job, tmp_path / "plain.tflite")
    assert "too few samples to tune" in " ".join(run.report["remarks"]) and counts(run) == (None, 5)
    assert (tmp_path / "fixed.tflite").read_bytes() == (tmp_path / "plain.tflite").read_bytes()
    assert counts(tqlint(CNN, "--data", save("x.npy", PIXELS[:6]), "--fix", "--force")) == (4, 2)


@pytest.mark.parametrize(("count", "is_equalized"), [(3, False), (16, True)])
def test_the_fix_command_needs_validation_samples_too(count, is_equalized, save, tmp_path):
    data = save("x.npy", PIXELS[:count])
    run = tqlint("fix", FASHION / "uneven_channels.tflite", "--data", data, "--force", "-o", tmp_path / "out.tflite")
    assert ("Equalized" in messages(run.report)) == is_equalized
    assert ("too few samples" in " ".join(run.report.get("remarks", []))) != is_equalized


def test_a_fit_to_the_samples_alone_is_no_gain(save, tmp_path):
    """With more inputs than samples, weights can be rounded to suit just those, and that tells nothing of others."""
    graph, matrix = Graph(), draw(64, 128)
    matrix[:, 0] = 30
    dense(graph, graph.input([1, 128]), matrix, graph.output())
    rows = np.random.default_rng(1).uniform(-1, 1, (216, 128)).astype("f4")
    rows[:, 0] = 0
    run, quantized = written(tmp_path, save("m.tflite", graph.build()), "--data", save("x.npy", rows[:16]), "--fix")
    assert run.report["outputs"][0]["sqnr_db"] < sqnr_db(graph, quantized, as_samples(rows[16:])) + 1.5
    assert sum(map(float, re.findall(r"gained (\S+) dB", messages(run.report)))) < 0.5


@pytest.mark.parametrize("count", [6, 8, 16, 32])
@pytest.mark.parametrize("name", ["cnn", "squeeze_excite"])
def test_few_samples_do_no_harm(name, count, save, tmp_path):
    model, out = FASHION / f"{name}.tflite", tmp_path / "out.tflite"

    def real_db(*flags):
        tqlint(model, "--data", save("x.npy", PIXELS[:count]), "--force", "-o", out, *flags)
        return sqnr_db(model.read_bytes(), out.read_bytes(), IMAGES[:300])

    assert real_db("--fix") > real_db() - 1


def test_few_samples_do_not_flatter_a_model_whose_ranges_others_exceed(save, tmp_path):
    model, errors = FASHION / "uneven_channels.tflite", []
    for seed in range(4):
        rows = np.random.default_rng(seed).permutation(PIXELS)[:32]
        run, quantized = written(tmp_path, model, "--data", save("x.npy", rows), "--fix")
        errors.append(run.report["outputs"][0]["centred_sqnr_db"] - sqnr_db(model.read_bytes(), quantized, IMAGES))
    assert max(errors) < 3


def test_overlapping_windows_are_held_out_in_stretches(save, tmp_path):
    """Of 80 windows, two stretches of 10. Windows that only adjoin are spread out one by one."""
    graph = Graph()
    dense(graph, graph.input([1, 8]), draw(8, 8), graph.output(shape=[1, 8]))
    np.savetxt(tmp_path / "x.csv", draw(87, 1), header="x", comments="")
    np.savetxt(tmp_path / "short.csv", draw(51, 1), header="x", comments="")
    job = [save("m.tflite", graph.build()), "--fix", "--window", "8,1", "--data"]
    assert counts(tqlint(*job, tmp_path / "x.csv")) == (60, 20)
    assert counts(tqlint(*job, tmp_path / "short.csv"))[1] in (10, 11)
