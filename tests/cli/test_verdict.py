"""A pass is true: no other finding, option or baseline lets a failure through, and no question goes unanswered."""

import json
import shutil

import graphs
import numpy as np
import pytest
from command import execute, tqlint
from gate_support import BROKEN, CNN, CNN_DATA, HEALTHY, TCN_SAMPLES, baseline_of, two_heads
from paths import FIXTURES
from PIL import Image

FASHION = FIXTURES / "fashion"
CALIBRATION = ["--data", FASHION / "calib.npz", "--std", 255]
UNEVEN = [FASHION / "uneven_channels.tflite", *CALIBRATION]
SENSOR = [FIXTURES / "jobs/sensor.tflite", "--data", FIXTURES / "jobs/sensor_calib.npy"]
LISTS = FIXTURES / "gru/gru_flex_tf219.tflite"
SOURCE = FIXTURES / "source/gru_unrolled"


def labelled(path, count, times=1):
    arrays = np.load(FASHION / "eval.npz")
    np.savez(path, **{key: np.repeat(arrays[key][:count], times, axis=0) for key in "xy"})
    return path


def flex_chain(path, *names):
    """Operators that all lie in one layer."""
    graph = graphs.Graph()
    last = graph.input([1, 4])
    for number, name in enumerate(names):
        last = graph.op(name, [last], graph.tensor(shape=[1, 4], name=f"model/lambda/op{number}"))
    graph.graph.outputs = [last]
    path.write_bytes(graph.build())
    return path


def unanswered(run):
    assert run.status == 2 and all(line.split(": ")[0] in run.report["error"] for line in run.report["unanswered"])
    return " ".join(run.report["unanswered"])


@pytest.mark.parametrize("flags", [[], ["--ignore", "fake-calib"], ["--select", "preprocess-mismatch"]], ids=str)
def test_a_warning_hides_no_error(flags, tmp_path):
    run = tqlint(CNN, "--data", labelled(tmp_path / "x.npz", 60, times=3), "--std", 255 * 255, *flags)
    assert run.status == 1 and "preprocess-mismatch" in run.rules("error")


def test_a_superseded_finding_shows_once_its_cause_is_accepted():
    run = tqlint(LISTS)
    assert run.rules("error") == {"rnn-loop"} and "flex-op" in {f["rule"] for f in run.report["superseded"]}
    for flags in (["--ignore", "rnn-loop"], ["--severity", "rnn-loop=note"], ["--select", "flex-op"]):
        assert "flex-op" in tqlint(LISTS, *flags).rules("error")


def test_a_baseline_holds_superseded_findings_too(tmp_path):
    assert tqlint(LISTS, *baseline_of(tmp_path, LISTS), "--fail-on", "note").status == 0


def test_a_baseline_from_before_causes_were_recorded_forgives_what_it_did():
    old = FIXTURES / "baselines"
    assert tqlint(LISTS, "--baseline", old / "lists.json", "--fail-on", "note").status == 0
    statuses = [tqlint(*UNEVEN, "--baseline", old / "budget.json", "--min-sqnr", db).status for db in (20, 25, 26)]
    assert statuses == [0, 0, 1]


@pytest.mark.parametrize(
    ("names", "status"),
    [(["FlexErf"], 0), (["FlexErf", "FlexErf"], 1), (["FlexErf", "FlexLgamma"], 1), (["FlexLgamma"], 1)],
)
def test_a_baseline_forgives_no_new_cause_in_the_same_layer(names, status, tmp_path):
    old = baseline_of(tmp_path, flex_chain(tmp_path / "m.tflite", "FlexErf"))
    assert tqlint(flex_chain(tmp_path / "m.tflite", *names), *old, "--select", "flex-op").status == status


def test_fixing_one_of_two_causes_in_a_layer_leaves_the_other_forgiven(tmp_path):
    old = baseline_of(tmp_path, flex_chain(tmp_path / "m.tflite", "First", "Second"))
    run = tqlint(flex_chain(tmp_path / "m.tflite", "RELU", "Second"), *old, "--select", "custom-op")
    assert run.status == 0 and "First" in run.report["baseline"]["resolved"][0]["message"]


@pytest.mark.parametrize("job", [SENSOR, [FASHION / "joined_head.tflite", *CALIBRATION]], ids=["sensor", "joined"])
def test_a_budget_is_held_against_the_worst_part_without_its_mean(job):
    run = tqlint(*job, "--min-sqnr", 30)
    (output,) = run.report["outputs"]
    assert output["sqnr_db"] > 30 and run.findings("accuracy-loss")[0]["limits"] == {"min-sqnr": 30}
    worst = output.get("worst_part_sqnr_db", output["centred_sqnr_db"])
    assert tqlint(*job, "--min-sqnr", worst - 0.1).status == 0


def test_a_budget_replaces_only_the_limit_on_its_own_figure():
    job = [*UNEVEN, "--eval", FASHION / "eval.npz"]
    assert "an SQNR of" in tqlint(*job, "--max-drop", 50).findings("accuracy-loss")[0]["message"]
    assert "top-1" in tqlint(*job, "--min-sqnr", 0).findings("accuracy-loss")[0]["message"]
    assert tqlint(*job, "--min-sqnr", 0, "--max-drop", 50).status == 0


def test_a_baseline_forgives_only_a_budget_that_it_missed(tmp_path):
    assert tqlint(*UNEVEN, *baseline_of(tmp_path, *UNEVEN), "--min-sqnr", 30).status == 1
    old = baseline_of(tmp_path, *UNEVEN, "--min-sqnr", 30)
    assert [tqlint(*UNEVEN, *old, "--min-sqnr", db).status for db in (25, 30, 31)] == [0, 0, 1]


@pytest.mark.parametrize(
    ("rule", "limit"),
    [
        ("accuracy-loss", ["--min-sqnr", 90]),
        ("size-limit", ["--max-size", 100]),
        ("arena", ["--max-arena", 100, "--target", "micro"]),
    ],
)
@pytest.mark.parametrize(
    "setting",
    [
        'ignore = ["*"]',
        'select = ["flex-op"]',
        '[severity]\nRULE = "note"',
        '[[suppress]]\nrule = "RULE"\nreason = "old"',
    ],
)
def test_a_configuration_swallows_no_limit(rule, limit, setting, tmp_path):
    (tmp_path / "tqlint.toml").write_text(setting.replace("RULE", rule))
    run = tqlint(HEALTHY, "--data", TCN_SAMPLES, *limit, cwd=tmp_path)
    assert run.status == 1 and rule in run.rules("error")


def test_a_limit_may_be_made_a_warning_where_it_is_set():
    run = tqlint(HEALTHY, "--data", TCN_SAMPLES, "--min-sqnr", 90, "--severity", "accuracy-loss=warning")
    assert run.status == 0 and "accuracy-loss" in run.rules("warning")


def test_a_measured_baseline_asks_for_data_and_labels(tmp_path):
    old = baseline_of(tmp_path, CNN, *CNN_DATA)
    assert "there is no --data" in unanswered(tqlint(CNN, *old))
    assert tqlint(CNN, *old, "--ignore", "accuracy-regression").status == 0
    np.save(tmp_path / "x.npy", np.load(FASHION / "eval.npz")["x"][:50])
    run = tqlint(CNN, *CALIBRATION, "--eval", tmp_path / "x.npy", *old, "-o", tmp_path / "out.tflite")
    assert "no labels" in unanswered(run) and not (tmp_path / "out.tflite").exists()


def test_a_baseline_for_a_target_asks_for_that_target(tmp_path):
    old = baseline_of(tmp_path, HEALTHY, "--target", "micro")
    assert "--target" in unanswered(tqlint(HEALTHY, *old))
    assert tqlint(HEALTHY, *old, "--target", "micro").status == 0


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ([CNN, "--select", "accuracy-loss"], "there is no --data"),
        ([CNN, "--select", "accuracy-loss", "--data", TCN_SAMPLES], "does not fit"),
        ([CNN, "--select", "flex-op,calib-*"], "there is no --data"),
        ([CNN, "--select", "micro-op-missing"], "the target"),
        ([CNN, "--select", "size-regression"], "baseline"),
        ([CNN, "--ignore", "calib-shape", "--data", TCN_SAMPLES], "nothing was measured"),
        ([SOURCE, "--max-size", "1M"], "--max-size was not checked"),
        ([SOURCE, "--select", "invalid-shape"], "source graph"),
    ],
)
def test_a_question_without_an_answer_is_no_pass(arguments, why):
    assert why in unanswered(tqlint(*arguments))


@pytest.mark.parametrize("flags", [["--select", "*"], ["--select", "flex-op", "--data", TCN_SAMPLES]], ids=str)
def test_what_was_not_asked_needs_no_answer(flags):
    assert tqlint(CNN, *flags).status == 0


def test_a_renamed_model_does_not_escape_its_baseline_but_a_new_one_may_join(tmp_path):
    for name in "abc":
        shutil.copy(HEALTHY, tmp_path / f"{name}.tflite")
    execute("a.tflite", "b.tflite", "--report", "old.json", cwd=tmp_path)
    renamed = tqlint("a.tflite", "c.tflite", "--baseline", "old.json", cwd=tmp_path)
    assert renamed.status == 2 and "b.tflite" in renamed.report["models"][1]["unanswered"][0]
    assert tqlint("a.tflite", "b.tflite", "c.tflite", "--baseline", "old.json", cwd=tmp_path).status == 0


@pytest.mark.parametrize(
    ("arguments", "flag", "why"),
    [
        ([HEALTHY, "--data", TCN_SAMPLES, "--fix"], ["--split-outputs"], "no output joins"),
        ([CNN, "--fix"], ["--input-shape", "1,28,28,1"], "no input has an open dimension"),
        ([CNN], ["--fix"], "nothing was repaired"),
        ([CNN], ["--std", 255], "there is no --data"),
        ([CNN], ["--samples", 5], "there is no --data"),
        ([CNN], ["--output-kind", "classes"], "there is no --data"),
        ([CNN], ["--allow", "float"], "no operator"),
        ([CNN, *CALIBRATION], ["--resize", "crop"], "image files"),
        ([FIXTURES / "generator/nhwc_tf219.good.tflite"], ["--activations", "int16"], "already quantized"),
        ([FIXTURES / "generator/nhwc_tf219.good.tflite"], ["--fix"], "already quantized"),
        ([SOURCE], ["--target", "micro"], "source graph"),
    ],
)
def test_an_option_that_does_nothing_is_said(arguments, flag, why):
    (remark,) = [line for line in tqlint(*arguments, *flag).report["remarks"] if flag[0] in line]
    assert "had no effect" in remark and why in remark


def test_options_for_tables_do_nothing_for_raw_files_and_folders_of_arrays(tmp_path):
    samples = np.load(TCN_SAMPLES)[:12].astype("f4")
    samples.tofile(tmp_path / "raw.bin")
    (tmp_path / "arrays").mkdir()
    for index, sample in enumerate(samples):
        np.save(tmp_path / f"arrays/{index}.npy", sample)
    for name in ("raw.bin", "arrays"):
        remarks = tqlint(HEALTHY, "--data", tmp_path / name, "--window", 5).report["remarks"]
        assert "--window had no effect: no input is read from a table or a recording." in remarks


def test_a_window_does_nothing_for_a_table_whose_rows_are_whole_samples(tmp_path):
    images = np.load(FASHION / "calib.npz")["x"][:12]
    np.savetxt(tmp_path / "images.csv", images.reshape(12, -1), delimiter=",")
    remarks = tqlint(CNN, "--data", tmp_path / "images.csv", "--std", 255, "--window", 5).report["remarks"]
    assert "--window had no effect: each row of the table is a whole sample." in remarks


def test_an_option_for_the_data_of_a_head_is_not_called_idle(tmp_path):
    for index, image in enumerate(np.load(FASHION / "calib.npz")["x"][:12]):
        Image.fromarray(image.squeeze()).resize((40, 28)).save(tmp_path / f"{index}.png")
    run = tqlint(CNN, "--data", tmp_path, "--std", 255, "--resize", "crop", "--inputs", "cnn/conv2d_21")
    assert run.report["layers"] and "had no effect" not in json.dumps(run.report)


@pytest.mark.parametrize(("target", "is_idle"), [("litert", True), ("micro", False)])
def test_a_tolerance_for_the_arena_needs_an_arena(target, is_idle, tmp_path):
    job = [CNN, "--target", target]
    remarks = tqlint(*job, *baseline_of(tmp_path, *job), "--tolerance", "arena=5").report.get("remarks", [])
    assert ("--tolerance arena had no effect: the target is not micro." in remarks) == is_idle


@pytest.mark.parametrize("job", [[CNN, "--activations", "dynamic"], [FIXTURES / "jobs/quantization_aware.tflite"]])
def test_a_job_that_needs_no_data_does_not_blame_its_lack(job, tmp_path):
    run = tqlint(*job, "--runtime-version", "1.0", "-o", "m.tflite", cwd=tmp_path)
    (remark,) = [line for line in run.report["remarks"] if "was not written" in line]
    assert run.status == 1 and "an error stopped the job" in remark


@pytest.mark.parametrize("flag", ["-o", "--eval"])
def test_data_is_not_advised_for_a_quantized_model(flag, tmp_path):
    run = tqlint(FIXTURES / "generator/nhwc_tf219.good.tflite", flag, tmp_path / "file")
    assert run.status == 2 and "already quantized" in run.report["error"]


def test_an_option_that_does_something_is_not():
    run = tqlint(FASHION / "joined_head.tflite", *CALIBRATION, "--samples", 40, "--fix", "--split-outputs")
    assert "had no effect" not in json.dumps(run.report)


def retrained(path, spread, rng):
    model = graphs.parse(CNN.read_bytes())
    for tensor in model.subgraphs[0].tensors:
        buffer = model.buffers[tensor.buffer]
        if buffer.data is not None and tensor.type == 0 and len(tensor.shape) > 1:
            weights = np.frombuffer(bytes(buffer.data), np.float32)
            buffer.data = (weights * (1 + spread * rng.normal(size=weights.shape))).astype(np.float32).view(np.uint8)
    path.write_bytes(graphs.pack(model))
    return path


@pytest.mark.parametrize("count", [20, 50])
def test_chance_does_not_fail_the_gate_even_with_no_tolerance(count, tmp_path):
    data = [*CALIBRATION, "--eval", labelled(tmp_path / "eval.npz", count)]
    old, rng = baseline_of(tmp_path, CNN, *data), np.random.default_rng(0)
    strict = ["--tolerance", "sqnr=0,accuracy=0"]
    runs = [tqlint(retrained(tmp_path / "m.tflite", 0.001, rng), *data, *old, *strict) for _ in range(20)]
    assert sum(run.status for run in runs) <= 1


def test_real_damage_fails_it_on_few_samples(tmp_path):
    data = ["--eval", labelled(tmp_path / "eval.npz", 50)]
    old = baseline_of(tmp_path, CNN, *CALIBRATION, *data)
    run = tqlint(CNN, *CALIBRATION, *data, *old, "--range", "image=0,16")
    assert run.rules("error") == {"accuracy-regression"}
    assert run.findings("accuracy-regression")[0]["message"].startswith("the quantized model is worse")


def test_a_worse_float_model_is_not_blamed_on_quantization(tmp_path):
    old = baseline_of(tmp_path, CNN, *CNN_DATA)
    run = tqlint(retrained(tmp_path / "m.tflite", 0.6, np.random.default_rng(0)), *CNN_DATA, *old)
    (finding,) = run.findings("accuracy-regression")
    assert finding["message"].startswith("the float model itself is worse") and "fell most" not in finding["message"]


def test_a_part_that_falls_behind_a_steady_whole_fails(tmp_path):
    job = [FASHION / "joined_head.tflite", *CALIBRATION, "--output-type", "float32", "--min-sqnr", -50]
    old = baseline_of(tmp_path, *job, "--keep-float", "CONCATENATION")
    run = tqlint(*job, *old, "--tolerance", "sqnr=10")
    assert "in its worst part" in run.findings("accuracy-regression")[0]["message"]


def test_a_small_part_among_many_joined_tensors_is_judged(tmp_path):
    rng, graph = np.random.default_rng(0), graphs.Graph()
    x, heads = graph.input([1, 8]), []
    for size in [100] * 19 + [0.1]:
        weights = graph.constant(size * graphs.random_values(rng, (2, 8)))
        head = graph.tensor(shape=[1, 2])
        heads.append(graph.op("FULLY_CONNECTED", [x, weights, -1], head, graphs.options("FullyConnectedOptions")))
    graph.op("CONCATENATION", heads, graph.output(shape=[1, 40]), graphs.options("ConcatenationOptions", axis=1))
    (tmp_path / "m.tflite").write_bytes(graph.build())
    np.save(tmp_path / "x.npy", graphs.random_values(rng, (100, 8)))
    run = tqlint(tmp_path / "m.tflite", "--data", tmp_path / "x.npy")
    assert run.status == 1 and run.report["outputs"][0]["worst_part"] == "joined tensor 19"


def test_ranges_that_ruined_a_model_do_not_pass_unmeasured(tmp_path):
    model, ranges, out = UNEVEN[0], tmp_path / "r.json", tmp_path / "out.tflite"
    assert tqlint(*UNEVEN, "--save-ranges", ranges).status == 1
    assert "gave a damaged model" in unanswered(tqlint(model, "--ranges", ranges, "-o", out)) and not out.exists()
    measured = ["--min-sqnr", 5, "--max-drop", 20, "--eval", labelled(tmp_path / "eval.npz", 50), "--std", 255]
    assert tqlint(model, "--ranges", ranges, *measured, "-o", out).status == 0


def test_chance_excuses_no_large_fall_and_is_named_where_it_excuses_one(tmp_path):
    rng, model = np.random.default_rng(0), two_heads(tmp_path / "m.tflite", order=(0,))
    samples = rng.uniform(-1, 1, (50, 16)).astype(np.float32)
    samples[7] *= 3
    np.save(tmp_path / "x.npy", samples)
    job = [model, "--data", tmp_path / "x.npy"]
    old = baseline_of(tmp_path, *job)
    assert "accuracy-regression" in tqlint(*job, *old, "--range", "features=-1.5,1.5").rules("error")
    slight = tqlint(*job, *old, "--range", "features=-2.4,2.4")
    assert slight.status == 0 and "chance can explain" in " ".join(slight.report["remarks"])


def test_to_have_missed_a_strict_budget_excuses_no_ruin(tmp_path):
    job = [CNN, *CALIBRATION, "--samples", 50]
    old = baseline_of(tmp_path, *job, "--min-sqnr", 60)
    assert tqlint(*job, *old, "--range", "image=0,250", "--ignore", "accuracy-regression").status == 1


def test_samples_that_give_one_number_judge_nothing(tmp_path):
    np.save(tmp_path / "same.npy", np.repeat(np.load(SENSOR[2])[:1], 60, axis=0))
    assert "the same output" in unanswered(tqlint(*SENSOR, "--eval", tmp_path / "same.npy"))


def test_each_model_finds_its_own_baseline_from_any_folder(tmp_path):
    for folder, model in {"a": BROKEN, "b": HEALTHY}.items():
        (tmp_path / "models" / folder).mkdir(parents=True)
        shutil.copy(model, tmp_path / "models" / folder / "model.tflite")
    (tmp_path / "tqlint.toml").write_text('baseline = "old.json"\n[[model]]\npath = "models/*/model.tflite"\n')
    execute("--no-baseline", "--report", "old.json", cwd=tmp_path)
    for folder in ("", "models", "models/a"):
        run = tqlint(cwd=tmp_path / folder)
        assert run.status == 0 and not any(report["baseline"].get("changes") for report in run.report["models"])
    shutil.copytree(tmp_path / "models/a", tmp_path / "models/new")
    assert tqlint("models/new/model.tflite", cwd=tmp_path).status == 1


def test_a_range_can_be_pinned_on_an_inner_tensor():
    run = tqlint(CNN, *CALIBRATION, "--samples", 20, "--range", "cnn/dense_15=-51,51")
    assert pytest.approx(0.4) in [layer.get("scale") for layer in run.report["layers"]]


@pytest.mark.parametrize("option", ["-o", "--save-config"])
def test_no_output_replaces_data_or_a_configuration(option, tmp_path):
    precious = tmp_path / "precious"
    precious.write_bytes(TCN_SAMPLES.read_bytes() if option == "-o" else b'ignore = ["flex-op"]')
    before = precious.read_bytes()
    assert "would be lost" in tqlint(HEALTHY, "--data", TCN_SAMPLES, option, precious).report["error"]
    assert precious.read_bytes() == before


@pytest.mark.parametrize("count", [1, 2])
def test_a_few_samples_pass_no_ruined_model(count, tmp_path):
    ruined = FASHION / "uneven_channels.tflite"
    for evaluation in ([], ["--eval", FASHION / "eval.npz"]):
        run = tqlint(ruined, *CALIBRATION, "--samples", count, *evaluation, "--force")
        assert run.status == 1 and run.report["samples"] == {"calibration": count, "evaluation": 10}
    np.save(tmp_path / "x.npy", np.load(FASHION / "calib.npz")["x"][:count])
    few = ["--data", tmp_path / "x.npy", "--std", 255]
    assert tqlint(ruined, *few, "-o", tmp_path / "q.tflite").status != 0 and not (tmp_path / "q.tflite").exists()
    assert tqlint(CNN, *few).status == 0 and tqlint(CNN, *CALIBRATION, "--samples", count).status == 0


@pytest.mark.parametrize(
    "job", [SENSOR[:1], [FASHION / "uneven_channels.tflite", "--std", 255]], ids=["sensor", "uneven"]
)
def test_copies_of_a_sample_judge_no_more_than_one(job, tmp_path):
    samples = np.load(SENSOR[2]) if len(job) == 1 else np.load(FASHION / "calib.npz")["x"]
    np.save(tmp_path / "x.npy", samples[[0] * 10])
    assert tqlint(*job, "--data", "x.npy", "--save-ranges", "r.json", cwd=tmp_path).status != 0
    assert tqlint(job[0], "--ranges", "r.json", "-o", "q.tflite", cwd=tmp_path).status == 2


@pytest.mark.parametrize("budget", [[], ["--min-sqnr", 60]], ids=["sound", "accepted loss"])
def test_holding_samples_out_does_not_excuse_a_worse_float_model(budget, tmp_path):
    """The labels stand in for the model: one in sixteen changes, which a quarter of the samples cannot show."""
    arrays = dict(np.load(FASHION / "eval.npz"))
    x, y, data = arrays["x"][:200], arrays["y"][:200].copy(), tmp_path / "x.npz"
    np.savez(data, x=x, y=y)
    job = [FASHION / "cnn.tflite", "--data", data, "--std", 255, *budget]
    old = baseline_of(tmp_path, *job)
    assert tqlint(*job, *old, "--fix").status == 0
    y[::16] = (y[::16] + 5) % 10
    np.savez(data, x=x, y=y)
    run = tqlint(*job, *old, "--fix")
    assert run.report["measured_on"] == "held_out" and "float model itself" in str(run.report["findings"])
    assert "next" not in tqlint(*job, *old).report
