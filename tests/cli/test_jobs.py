"""Output kinds, subgraphs, state, trained ranges and pins, each held to what LiteRT does with the file."""

import re
import shlex

import numpy as np
import pytest
from command import execute, tqlint
from deployed import sqnr_db
from graphs import Graph, options
from harness import encoded, invoke, litert
from job_support import SENSOR_COLUMNS, fill, named, one_layer, running_sum
from paths import FIXTURES, ROOT, SHARED, needs_shared

SENSOR = ["sensor.tflite", "--data", "readings.csv"]
DETECTOR = ["detector.tflite", "--data", "images.npy"]
HEADS = ["--outputs", "box_head", "--outputs", "score_head"]
STREAM = ["stream.tflite", "--data", "frame=recordings", "--state", "state_out=state_in"]


@pytest.fixture(autouse=True)
def folder(tmp_path):
    return fill(tmp_path)


@pytest.fixture
def run(folder):
    return lambda *words: tqlint(*words, cwd=folder)


def answers(path, *inputs):
    """The real values of each output."""
    content = path.read_bytes()
    interpreter = litert(content)
    invoke(interpreter, encoded(content, inputs))
    return reals(interpreter)


def reals(interpreter):
    return [
        (interpreter.get_tensor(port["index"]).astype("f4") - port["quantization"][1]) * (port["quantization"][0] or 1)
        for port in interpreter.get_output_details()
    ]


def flags_in(finding, flag):
    words = shlex.split(" ".join(line.rstrip("\\") for line in finding["help"].splitlines() if flag in line[:12]))
    assert words, finding
    return words


def test_the_recipes_pass_as_written(folder):
    page = (ROOT / "docs/recipes.md").read_text().replace("\\\n", " ")
    commands = re.findall(r"^tqlint (.*)$", page, re.MULTILINE)
    assert len(commands) > 8
    for command in commands:
        done = execute(*shlex.split(command), cwd=folder)
        assert done.returncode == 0, command + done.stdout + done.stderr


def test_a_regression_is_measured_in_its_own_units(run, folder):
    done = run(*SENSOR, "--force", "-o", "out.tflite")
    rows = np.loadtxt(folder / "readings.csv", "f4", delimiter=",", skiprows=1)[:, None]
    errors = [abs(answers(folder / "sensor.tflite", x)[0] - answers(folder / "out.tflite", x)[0]) for x in rows]
    (output,) = done.report["outputs"]
    assert output["kind"] == "regression" and "agreement" not in output
    assert (output["mean_error"], output["worst_error"]) == pytest.approx((np.mean(errors), np.max(errors)), 1e-3)
    assert "'pressure'" in done.findings("concat-range")[0]["message"]
    assert "--max-drop needs" in run(*SENSOR, "--max-drop", 1).report["error"]


def test_a_mask_is_measured_by_overlap(run, folder):
    (output,) = run("segmenter.tflite", "--data", "images.npy", "-o", "out.tflite").report["outputs"]
    images = np.load(folder / "images.npy")[:, None]
    before, after = (
        np.array([answers(folder / name, x)[0] > 0.5 for x in images]) for name in ("segmenter.tflite", "out.tflite")
    )
    assert output["kind"] == "mask"
    assert output["iou"] == pytest.approx((before & after).sum() / (before | after).sum(), abs=1e-4)
    (missed,) = run("segmenter.tflite", "--data", "images.npy", "--max-drop", 0.01).findings("accuracy-loss")
    assert "IoU" in missed["message"]


def test_a_kind_is_inferred_and_can_be_given(run, folder):
    model = one_layer(lambda net, x: net.layer("LOGISTIC", net.dense(net.reshape(x, [1, 192]), 1)))
    (folder / "binary.tflite").write_bytes(model)
    words = ["binary.tflite", "--data", "images.npy"]
    assert run(*words).report["outputs"][0]["kind"] == "binary"
    assert run(*words, "--output-kind", "y=regression").report["outputs"][0]["kind"] == "regression"
    assert "use binary" in run(*words, "--output-kind", "classes").report["error"]


def test_a_detector_becomes_int8_by_the_flags_of_its_finding(run, folder):
    flags = flags_in(run(*DETECTOR).findings("op-not-quantizable")[0], "--outputs")
    done = run(*DETECTOR, *flags, "-o", "body.tflite", "--save-tail", "tail.tflite")
    assert done.status == 0 and {layer["dtype"] for layer in done.report["layers"]} == {"int8"}
    (whole,) = done.report["end_to_end"]
    assert whole["name"] == "detections" and whole["kind"] == "detection" and whole["boxes_kept"] > 0.9

    image = np.load(folder / "images.npy")[:1]
    assert run("fix", "detector.tflite", *flags, "-o", "float_body.tflite").status == 0
    joined = answers(folder / "tail.tflite", *answers(folder / "float_body.tflite", image))
    np.testing.assert_array_equal(joined, answers(folder / "detector.tflite", image))


def test_a_front_end_still_runs_on_the_data(run, folder):
    flags = flags_in(run("keyword.tflite").findings("dsp-frontend")[0], "--inputs")
    assert flags == ["--inputs", "log_spectrum"]
    done = run("keyword.tflite", "--data", "audio.npy", *flags, "-o", "body.tflite", "--save-head", "head.tflite")
    assert done.status == 0 and not done.rules("warning")
    audio = np.load(folder / "audio.npy")[:, None]
    features = np.array([answers(folder / "head.tflite", x)[0] for x in audio])
    found = [answers(folder / "body.tflite", x) for x in features]
    expected = [answers(folder / "keyword.tflite", x) for x in audio]
    assert done.report["outputs"][0]["sqnr_db"] == pytest.approx(sqnr_db(expected, found), abs=0.1)

    np.save(folder / "features.npy", features)
    direct = run("keyword.tflite", "--data", "log_spectrum=features.npy", *flags)
    assert direct.report["inputs"][0]["scale"] == pytest.approx(done.report["inputs"][0]["scale"], 0.01)
    compared = run("compare", "keyword.tflite", "body.tflite", "--data", "audio.npy", *flags)
    assert compared.report["outputs"] == done.report["outputs"]


def test_a_moved_normalization_gives_its_constants(run, folder):
    done = run(*SENSOR, "--fix", "--move-normalization", "-o", "out.tflite")
    taken, given = (done.report[side][0]["standardization"] for side in ("inputs", "outputs"))
    assert done.status == 0 and taken["features"] == SENSOR_COLUMNS
    errors = []
    for x in np.load(folder / "sensor_eval.npy")[:200, None]:
        (y,) = answers(folder / "out.tflite", (x - taken["mean"]) / taken["std"])
        errors.append(abs(y * given["std"] + given["mean"] - answers(folder / "sensor.tflite", x)[0]))
    assert np.mean(errors) < 0.2


def test_compare_tells_a_moved_normalization_from_damage(run, folder):
    taken = run(*SENSOR, "--fix", "--move-normalization", "-o", "out.tflite").report["inputs"][0]["standardization"]
    refused = run("compare", "sensor.tflite", "out.tflite", *SENSOR[1:])
    assert refused.status == 2 and "float twin" in refused.report["error"]
    assert run("fix", *SENSOR, "--move-normalization", "-o", "twin.tflite").status == 0
    constants = [f"--{name}={','.join(map(str, taken[name]))}" for name in ("mean", "std")]
    assert run("compare", "twin.tflite", "out.tflite", *SENSOR[1:], *constants).status == 0
    assert "--mean and --std" in str(run("compare", "twin.tflite", "out.tflite", *SENSOR[1:]).report["remarks"])
    unmarked = (folder / "out.tflite").read_bytes().replace(b"tqlint_moved", b"others_moved")
    (folder / "unmarked.tflite").write_bytes(unmarked)
    assert run("compare", "twin.tflite", "unmarked.tflite", *SENSOR[1:], *constants).status == 0
    run(*SENSOR, "--force", "-o", "plain.tflite")
    assert "original float model" in run("compare", "twin.tflite", "plain.tflite", *SENSOR[1:]).report["error"]


def played(path, recordings):
    """The first output at each step, with the model on its own state."""
    levels = []
    for frames in recordings:
        state = np.zeros((1, 16), "f4")
        for frame in frames:
            level, state = answers(path, frame[None], state)
            levels.append(level)
    return np.reshape(levels, (len(recordings), -1, 4))


def test_state_is_fed_back_and_drift_is_real(run, folder):
    done = run(*STREAM, "-o", "out.tflite")
    (_, state_in), (level, state_out) = done.report["inputs"], done.report["outputs"]
    assert (state_in["scale"], state_in["zero_point"]) == (state_out["scale"], state_out["zero_point"])
    assert state_out["kind"] == "state" and "state" not in done.rules()
    recordings = [np.load(path) for path in sorted((folder / "recordings").iterdir())]
    expected, found = (played(folder / name, recordings) for name in ("stream.tflite", "out.tflite"))
    assert [stretch["last_step"] for stretch in level["drift"]] == [0, 3, 15, 49]
    for stretch in level["drift"]:
        steps = np.s_[:, stretch["first_step"] : stretch["last_step"] + 1]
        assert stretch["sqnr_db"] == pytest.approx(sqnr_db(expected[steps], found[steps]), abs=0.02)
    assert run(*STREAM, "--threads", 1).report["outputs"] == done.report["outputs"]


def test_nan_that_a_state_carries_on_is_one_finding(run, folder):
    frames = np.load(folder / "recordings/0.npy")
    frames[5, 0] = np.nan
    np.save(folder / "recordings/0.npy", frames)
    assert [finding["location"]["sample"] for finding in run(*STREAM).findings("nan-calib")] == [5]


def test_variables_become_int8_and_carry_on(run, folder):
    (folder / "sum.tflite").write_bytes(running_sum())
    frames = np.random.default_rng(0).uniform(0, 1, (100, 1, 8)).astype("f4")
    np.save(folder / "frames.npy", frames)
    done = run("sum.tflite", "--data", "frames.npy", "-o", "out.tflite")
    assert done.status == 0 and {layer["dtype"] for layer in done.report["layers"]} == {"int8"}

    def outputs(name):
        content = (folder / name).read_bytes()
        interpreter = litert(content)
        interpreter.allocate_tensors()
        for frame in frames:
            interpreter.set_tensor(interpreter.get_input_details()[0]["index"], encoded(content, [frame])[0])
            interpreter.invoke()
            yield reals(interpreter)

    real = sqnr_db(list(outputs("sum.tflite")), list(outputs("out.tflite")))
    assert done.report["outputs"][0]["sqnr_db"] == pytest.approx(real, abs=0.02) and real > 25
    cut = run("sum.tflite", "--data", "frames.npy", "--inputs", "sum").report["inputs"][0]
    assert cut["scale"] * 255 > 4  # The head's sum carried on too.


def test_trained_ranges_need_no_data_and_are_never_tuned(run, folder):
    assert run("quantization_aware.tflite", "-o", "plain.tflite").report["findings"] == []
    assert run("quantization_aware.tflite", "--target", "micro").status == 0
    data = ["--data", FIXTURES / "fashion/calib.npz", "--std", 255]
    tuned = run("quantization_aware.tflite", *data, "--fix", "-o", "tuned.tflite")
    assert tuned.status == 0 and tuned.report["outputs"][0]["sqnr_db"] > 35
    assert (folder / "tuned.tflite").read_bytes() == (folder / "plain.tflite").read_bytes()


@pytest.mark.parametrize("bits", [2, 3, 4, 7])
def test_a_coarse_trained_grid_is_kept(run, folder, bits):
    table = options("FakeQuantOptions", min=-0.31, max=0.5, num_bits=bits)
    (folder / "aware.tflite").write_bytes(one_layer(lambda net, x: net.layer("FAKE_QUANT", net.conv(x), table=table)))
    run("aware.tflite", "--data", "images.npy", "--force", "-o", "out.tflite")
    image = np.load(folder / "images.npy")[:1]
    (expected,), (found,) = (answers(folder / name, image) for name in ("aware.tflite", "out.tflite"))
    step = 0.81 / (2**bits - 1)
    assert found.max() == pytest.approx(expected.max()) and len(np.unique(found)) <= 2**bits
    assert np.mean(np.abs(found - expected) < step * (1e-3 if bits < 7 else 2.5)) > 0.85


@pytest.mark.parametrize("activations", ["int8", "int16"])
@pytest.mark.parametrize(
    ("bits", "is_narrow", "ends"), [(4, False, (-14 / 15, 16 / 15)), (4, True, (-1, 1)), (8, True, (-1, 1))]
)
def test_a_coarse_trained_range_is_kept(run, folder, activations, bits, is_narrow, ends):
    table = options("FakeQuantOptions", min=-1, max=1, num_bits=bits, narrow_range=is_narrow)
    (folder / "aware.tflite").write_bytes(one_layer(lambda net, x: net.layer("FAKE_QUANT", net.conv(x), table=table)))
    assert run("aware.tflite", "--data", "images.npy", "--activations", activations, "-o", "out.tflite").status == 0
    (found,) = answers(folder / "out.tflite", np.load(folder / "images.npy")[:1])
    assert (found.min(), found.max()) == pytest.approx(ends, abs=2e-3)


def test_one_probability_of_a_softmax_is_a_yes_above_a_half(run, folder):
    def ending(net, x):
        return net.subscript(net.softmax(net.dense(net.reshape(x, [1, 192]), 2)), np.s_[:, 1:])

    (folder / "binary.tflite").write_bytes(one_layer(ending))
    done = run("binary.tflite", "--data", "images.npy", "--std", 0.1, "--output-kind", "binary")
    assert done.report["outputs"][0]["agreement"] >= 0.98


def test_a_cut_keeps_a_trained_range(run, folder):
    def ending(net, x):
        table = options("FakeQuantOptions", min=-2, max=3.1, num_bits=8)
        return net.conv(named(net, net.layer("FAKE_QUANT", net.conv(x), table=table), "rounded"))

    (folder / "aware.tflite").write_bytes(one_layer(ending))
    (joint,) = run("aware.tflite", "--data", "images.npy", "--inputs", "rounded").report["inputs"]
    assert joint["scale"] == pytest.approx(0.02)


def test_a_cut_that_leaves_only_constants_is_refused(run, folder):
    def ending(net, x):
        return net.arithmetic("ADD", x, named(net, net.layer("TANH", net.constant([1, 2, 3], "f4")), "fixed"))

    (folder / "constant.tflite").write_bytes(one_layer(ending))
    assert "none of its inputs" in run("constant.tflite", "--data", "images.npy", "--outputs", "fixed").report["error"]


def test_a_cut_keeps_the_order_of_the_inputs(run):
    inputs = run("stream.tflite", "--inputs", "net/fully_connected_4").report["inputs"]
    assert [port["shape"] for port in inputs] == [[1, 16], [1, 16]] and inputs[1]["name"] == "state_in"


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--inputs", "first"], (["first", "other"], ["echo", "next", "y"])),
        (["--outputs", "last"], (["x"], ["next", "y"])),
        (["--fix", "--move-normalization"], (["other", "x"], ["echo", "next", "y"])),
    ],
)
def test_a_cut_keeps_each_name_of_an_input_or_output(run, folder, flags, names):
    """One tensor is returned twice, and an input is an output too, or only passes an operator."""
    graph = Graph()
    x, other = graph.input([1, 8], name="x"), graph.input([1, 8], name="other")
    first = graph.op("SUB", [x, graph.constant(np.arange(8), "float32")], graph.tensor(shape=[1, 8], name="first"))
    last = graph.op("TANH", [first], graph.tensor(shape=[1, 8], name="last"))
    echo = graph.op("TANH", [other], graph.tensor(shape=[1, 8])) if "--move-normalization" in flags else other
    graph.graph.outputs = [last, echo, last]
    inputs, outputs = (
        [options("TensorMap", name=name, tensor_index=tensor) for name, tensor in side.items()]
        for side in ({"x": x, "other": other}, {"y": last, "echo": echo, "next": last})
    )
    graph.model.signatureDefs = [options("SignatureDef", signature_key="step", inputs=inputs, outputs=outputs)]
    (folder / "twice.tflite").write_bytes(graph.build())
    noise = np.random.default_rng(0).normal(size=(100, 8))
    np.savez(folder / "twice.npz", x=noise + np.arange(8), other=noise)
    assert run("twice.tflite", "--data", "twice.npz", *flags, "-o", "cut.tflite").status == 0
    written = litert((folder / "cut.tflite").read_bytes()).get_signature_list()["step"]
    assert (sorted(written["inputs"]), sorted(written["outputs"])) == names


def test_a_budget_that_only_the_interface_misses_says_so(run):
    (missed,) = run(*SENSOR, "--allow", "float", "--min-sqnr", 60).findings("accuracy-loss")
    assert "--input-type float32" in missed["message"]


def test_a_range_comes_from_numbers_or_from_another_model(run):
    first = run("keyword.tflite", "--data", "audio.npy", "--outputs", "log_spectrum", "--force", "-o", "lr=0.1.tflite")
    second = ["keyword.tflite", "--data", "audio.npy", "--inputs", "log_spectrum", "--samples", 20, "--fix"]
    joint = run(*second, "--range", "log_spectrum=lr=0.1.tflite").report["inputs"][0]
    assert [joint[key] for key in ("scale", "zero_point")] == [
        first.report["outputs"][0][key] for key in ("scale", "zero_point")
    ]
    assert run(*second, "--range", "log_spectrum=-20,5.5").report["inputs"][0]["scale"] == pytest.approx(0.1)


def test_a_signature_without_data_is_named(run):
    done = run("signatures.tflite", "--data", "encode:x=signatures_x.npy")
    assert done.status == 1 and any("decode" in finding["message"] for finding in done.findings())


def test_a_baseline_holds_each_kind_to_its_own_measure(run):
    words = ["segmenter.tflite", "--data", "images.npy"]
    assert run(*words, "--report", "old.json").status == 0
    assert run(*words, "--baseline", "old.json").status == 0
    (worse,) = run(*words, "--baseline", "old.json", "--range", "image=-40,40").findings("accuracy-regression")
    assert "mask" in worse["message"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*DETECTOR, "--outputs", "box_haed"], "did you mean 'box_head'"),
        ([*DETECTOR, "--outputs", "image"], "nothing would be left"),
        ([*DETECTOR, "--save-head", "head.tflite", *HEADS], "nothing is left out at the start"),
        ([*DETECTOR, *HEADS, "--save-tail", "detector.tflite"], "would be lost"),
        ([*SENSOR, "--move-normalization"], "needs --fix"),
        ([*SENSOR, "--range", "x=3,1"], "is no range"),
        ([*SENSOR, "--range", "x=sensor.tflite"], "no scale to take"),
        ([*STREAM, "--output-type", "state_out=float32"], "share one type"),
        ([*STREAM, "--range", "state_in=-2,2", "--range", "state_out=-3,3"], "share one scale"),
        ([*STREAM, "--outputs", "level"], "The subgraph has only"),
        (["stream.tflite", "--state", "level=state_in"], "[1,4]"),
    ],
)
def test_what_cannot_be_meant_is_refused(run, words, message):
    done = run(*words)
    assert done.status == 2 and message in done.report["error"]


@needs_shared
def test_yolox_with_nms_is_cut_to_int8_by_its_findings(run):
    words = [SHARED / "corpus/yolox_with_nms/model.tflite", "--data", SHARED / "corpus/photos"]
    flags = flags_in(run(words[0]).findings("op-not-quantizable")[0], "--outputs")
    words += ["--samples", 4, "--bgr", *flags, "-o", "out.tflite"]
    done = run(*words, "--force")
    (loss,) = done.findings("accuracy-loss")
    assert "--activations int16" in loss["help"] and "This model meets" not in loss["help"]
    assert done.report["written"] == "out.tflite"
    assert {layer["dtype"] for layer in done.report["layers"]} == {"int8"}
    assert done.report["end_to_end"][0]["kind"] == "detection"


def test_the_advised_subgraph_also_runs_on_the_target(tmp_path):
    graph = Graph()
    inputs = [graph.input([1, 4]), graph.constant(np.eye(4), "f4"), -1]
    x = graph.op("FULLY_CONNECTED", inputs, graph.tensor(shape=[1, 4], name="dense"), options("FullyConnectedOptions"))
    x = graph.op("GELU", [x], graph.tensor(shape=[1, 4], name="gelu"), options("GeluOptions"))
    graph.op("SQUARE", [x], graph.output(shape=[1, 4]))
    (tmp_path / "m.tflite").write_bytes(graph.build())
    for target, end in [("litert", "gelu"), ("micro", "dense")]:
        job = [tmp_path / "m.tflite", "--target", target]
        flags = flags_in(tqlint(*job).findings("op-not-quantizable")[0], "--outputs")
        assert flags == ["--outputs", end] and tqlint(*job, *flags).status == 0
