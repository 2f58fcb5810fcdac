"""The summary, its tried next step, the text that fits a screen, and the help."""

import os
import re
import shlex
import shutil
import threading

import numpy as np
import pytest
from command import execute, tqlint
from gate_support import BROKEN, CNN, CNN_DATA, LOOP
from graphs import Graph
from layers import Layers
from paths import FIXTURES

SENSOR = [FIXTURES / "jobs/sensor.tflite", "--data", FIXTURES / "jobs/sensor_calib.npy"]
UNROLLED = [FIXTURES / "gru/gru_unrolled_tf219.tflite", "--data", FIXTURES / "gru/samples.npy"]
JOINED = [FIXTURES / "fashion/joined_head.tflite", "--data", FIXTURES / "fashion/calib.npz"]
LOOPING = [LOOP, "--data", FIXTURES / "gru/samples.npy"]


def short(*arguments, **options):
    return execute(*arguments, short=True, **options).stdout


def test_the_printed_command_passes_and_the_trials_write_nothing(tmp_path):
    shutil.copy(SENSOR[0], tmp_path / "it's.tflite")
    text = short("it's.tflite", *SENSOR[1:], "-o", "my out.tflite", cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["it's.tflite"]
    assert "the application passes float32 to 'x'" in " ".join(text.split())
    program, *words = shlex.split(re.search(r"^Next: (.*)", text, re.MULTILINE)[1])
    assert program == "tqlint" and execute(*words, cwd=tmp_path).returncode == 0
    assert (tmp_path / "my out.tflite").exists()


@pytest.mark.parametrize(
    ("job", "step"),
    [
        ([LOOP], ["--fix"]),
        (SENSOR, ["--fix", "--input-type", "float32"]),
        ([*SENSOR, "--fix"], ["--input-type", "float32"]),
    ],
)
def test_the_step_is_the_least_intrusive(job, step):
    assert tqlint(*job).report["next"] == step


def test_options_that_a_finding_advises_are_tried():
    job = [CNN, "--data", FIXTURES / "fashion/calib.npz"]
    report = tqlint(*job, "--fail-on", "warning", "--samples", 100).report
    assert "--std" in report["next"] and "must prepare its input" in report["tried"]


def test_the_step_prepares_the_data_as_a_warning_says():
    report = tqlint(FIXTURES / "fashion/joined_head.tflite", "--data", FIXTURES / "fashion/calib.npz").report
    assert report["next"][:4] == ["--mean", "0", "--std", "255"]


def test_no_limit_is_loosened_and_the_nearest_trial_is_told():
    report = tqlint(*SENSOR, "--min-sqnr", 199, "--samples", 40).report
    assert "next" not in report and re.search(r"nearest was --.*dB \(fails: under 199\)", report["tried"])


def test_a_pass_and_a_forced_run_try_nothing():
    assert not {"next", "tried"} & {*tqlint(*SENSOR, "--force").report, *tqlint(CNN).report}


def test_a_pipe_is_not_read_again(tmp_path):
    os.mkfifo(pipe := tmp_path / "x.npy")
    threading.Thread(target=pipe.write_bytes, args=[SENSOR[2].read_bytes()], daemon=True).start()
    assert "tried" not in tqlint(SENSOR[0], "--data", pipe, timeout=120).report


def test_a_job_that_is_too_large_is_not_tried(tmp_path):
    """Seven plain runs would be within the bound, but --fix takes more."""
    net = Layers()
    net.ending(net.conv(net.conv(net.input([1, 128, 128, 1]), channels=256), channels=256))
    (tmp_path / "m.tflite").write_bytes(net.build())
    np.save(tmp_path / "x.npy", np.ones((2, 128, 128, 1), "f4"))
    np.save(tmp_path / "y.npy", np.full((54, 128, 128, 1), np.nan, "f4"))
    report = tqlint("m.tflite", "--data", "x.npy", "--eval", "y.npy", "--max-size", 1, cwd=tmp_path).report
    assert report["tried"] == "no other options. The job is too large for more trials, so try --fix yourself."


def test_a_large_model_is_not_tried_without_data_either(tmp_path):
    net = Layers()
    net.ending(net.conv(net.conv(net.input([1, 256, 256, 1]), channels=256), channels=256))
    (tmp_path / "m.tflite").write_bytes(net.build())
    assert "too large" in tqlint(tmp_path / "m.tflite", "--max-size", 1).report["tried"]


def test_a_step_that_was_tried_without_data_says_what_it_costs():
    report = tqlint(FIXTURES / "field/top_k_detector/model.tflite").report
    assert "--allow" in report["next"] and "not int8" in report["tried"]


def test_a_size_limit_is_met_with_4_bit_weights():
    job = [CNN, *CNN_DATA, "--max-size", 18_000]
    report = tqlint(*job).report
    assert report["next"] == ["--allow", "int4"] and "4 bits" in report["tried"]
    assert tqlint(*job, *report["next"]).status == 0


def test_the_nearest_trial_to_a_size_limit_is_the_smallest():
    assert re.search(r"nearest was [^:]*--allow int4", tqlint(CNN, *CNN_DATA, "--max-size", 9000).report["tried"])


def test_what_the_findings_of_a_trial_advise_is_tried_too():
    folder = FIXTURES / "field/top_k_detector"
    step = tqlint(folder / "model.tflite", "--data", folder / "data.npz").report["next"]
    assert "--output-type" in step and "--input-type" not in step


def test_a_line_that_is_cut_ends_with_a_sentence():
    assert re.search(r"^note\[xnnpack-fallback\]: .* slower\.$", short(FIXTURES / "fashion/lstm.tflite"), re.MULTILINE)


def test_no_statement_is_cut_short():
    text = " ".join(short(*JOINED).split())
    assert "seems to expect far smaller values." in text
    text = short(FIXTURES / "tcn/tcn_dyntime_tf219.tflite", "--target", "ethos-u")
    assert text.count("(") == text.count(")") and not re.search(r" \.\.\.$", text, re.MULTILINE)


NOTED = [
    [FIXTURES / "fashion/lstm.tflite"],
    [FIXTURES / "field/top_k_detector/model.tflite", "--allow", "float"],
    [FIXTURES / "tcn/tcn_dynbatch_tf219.tflite"],
    [FIXTURES / "tcn/tcn_dyntime_tf219.tflite"],
]


@pytest.mark.parametrize("job", NOTED, ids=range(len(NOTED)))
def test_a_note_is_one_whole_line(job):
    notes = re.findall(r"^note\[.*\n(?:  (?!\.\.\.).*\n)*", short(*job), re.MULTILINE)
    assert notes and all(note.count("\n") == 1 and len(note) <= 111 and not note.endswith("...\n") for note in notes)


def test_a_name_with_a_full_stop_does_not_end_a_note(tmp_path):
    graph = Graph()
    graph.op("NEG", [graph.input([1, 4], name="x")], graph.output(shape=[1, 4], name="it's no. 1"))
    (tmp_path / "m.tflite").write_bytes(graph.build())
    assert "'it's no. 1' will run in float32, not int8.\n" in short(tmp_path / "m.tflite", "--allow", "float")


def test_a_long_name_gives_way_in_a_note(tmp_path):
    graph = Graph()
    graph.op("NEG", [graph.input([1, 4], name="x")], graph.output(shape=[1, 4], name="scope_" * 20 + "negate"))
    (tmp_path / "m.tflite").write_bytes(graph.build())
    line = re.search(r"^note\[op-not-quantizable\].*", short(tmp_path / "m.tflite", "--allow", "float"), re.MULTILINE)
    assert len(line[0]) == 110 and line[0].endswith("_negate' will run in float32, not int8.")


def test_a_finding_with_no_room_for_its_help_says_that_fix_repairs_it(tmp_path):
    graph = Graph()
    value = graph.input([1, 4], name="x")
    for name in ("NEG", "SIN", "COS", "ROUND", "FLOOR", "CEIL", "SQUARE"):
        value = graph.op("RELU", [graph.op(name, [value], graph.tensor(shape=[1, 4]))], graph.tensor(shape=[1, 4]))
    graph.graph.outputs.append(value)
    (tmp_path / "m.tflite").write_bytes(graph.build())
    text = " ".join(short(tmp_path / "m.tflite", "--force").split())
    assert re.search(r"the SQUARE [^:]*cannot be quantized to int8, because [^:]*\. --fix repairs this\.", text)


def test_the_target_s_line_counts_the_operators_of_the_user_s_file():
    job = [*SENSOR, "--fix", "--input-type", "float32", "--target", "ethos-u"]
    assert "and 2 operators (and 1 that quantization added) on the CPU" in " ".join(short(*job).split())
    assert [row.get("source_operator") for row in tqlint(*job).report["target"]["obstacles"]] == [0, 1, None]


def test_a_step_says_how_narrowly_it_passes_and_what_the_target_needs():
    report = tqlint(*SENSOR, "--target", "micro").report
    result = tqlint(*SENSOR, "--target", "micro", *report["next"]).report
    margin = float(re.search(r"passes, but by only ([\d.]+) dB", report["tried"])[1])
    assert margin == pytest.approx(result["outputs"][0]["centred_sqnr_db"] - 15, abs=0.06)
    assert f"an arena of {result['target']['arena_bytes']:,} bytes" in report["tried"]
    assert "by only" not in tqlint(*JOINED, "--std", 255).report["tried"]


def test_the_cost_of_per_tensor_weights_is_in_the_summary_s_terms():
    run = tqlint(*SENSOR, "--target", "micro", "--force")
    (note,) = run.findings("per-channel-fc")
    shown = float(re.search(r"its SQNR is (\S+) dB", note["message"])[1])
    assert shown == pytest.approx(run.report["outputs"][0]["centred_sqnr_db"], abs=1)


def test_the_command_does_not_trust_a_configuration_that_was_only_found(tmp_path):
    shutil.copy(LOOP, tmp_path / "m.tflite")
    (tmp_path / "tqlint.toml").write_text('target = "micro"\n')
    assert "\nNext: tqlint m.tflite --fix\n" in short("m.tflite", cwd=tmp_path)


@pytest.mark.parametrize(
    "job",
    [[CNN, *CNN_DATA], UNROLLED, [*LOOPING, "--fix", "--target", "micro"], SENSOR, [BROKEN], LOOPING],
    ids=range(6),
)
def test_the_text_fits_a_screen_and_ends_with_the_summary(job):
    done = execute(*job, short=True)
    lines = done.stdout.splitlines()
    assert len(lines) <= (50 if done.returncode else 35)
    assert (": failed, with" if done.returncode else ": passed, with") in "\n".join(lines[-10:])


def test_damage_and_its_cause_are_one_block_and_the_deciding_figure_leads():
    text, (output,) = short(*SENSOR), tqlint(*SENSOR, "--force").report["outputs"]
    for shown in (text, short(*SENSOR, "--verbose")):
        assert shown.count("error[") == 1 and "= accuracy-loss: " in shown
    assert f"{output['sqnr_db']:.1f} dB" not in text
    assert f"\nAccuracy: SQNR {output['centred_sqnr_db']:.1f} dB (fails: under 15)" in text


@pytest.mark.parametrize("job", [UNROLLED, [*LOOPING, "--fix"]], ids=["unrolled", "loop"])
def test_a_recurrent_layer_is_one_row(job):
    assert len(re.findall(r"^ +[\d:]+ +[A-Z_]+ +model/gru", short(*job), re.MULTILINE)) == 1


def test_operators_have_their_numbers_in_the_user_s_file():
    job = [CNN, *CNN_DATA, "--input-type", "float32"]
    numbers = re.findall(r"^  ([\d-]+) +[A-Z_2]+  ", execute(*job).stdout, re.MULTILINE)
    inserted, *own = tqlint(*job).report["layers"]
    assert inserted["source_operator"] == 0  # The operator that reads it.
    assert numbers == ["-", *(str(layer["source_operator"]) for layer in own)]


def test_xnnpack_s_note_counts_the_operators_of_the_user_s_file():
    text = short(*JOINED, "--std", 255)
    assert re.search(r"XNNPACK leaves \d of 10 operators", text) and " in 10 operators." in text


def test_a_step_says_which_warnings_it_leaves():
    assert "still warns of calib-count" in tqlint(*JOINED, "--std", 255, "--samples", 8).report["tried"]
    assert "still warns" not in tqlint(*JOINED, "--std", 255).report["tried"]


def test_a_job_that_an_error_stopped_claims_no_measurement():
    text = short(*LOOPING, "--eval", LOOPING[-1])
    assert "Nothing was measured" in text and "Read 64 samples" in text and "Measured on" not in text


def test_the_table_says_why_the_summary_s_figure_is_lower():
    assert "does not count the mean as signal" in short(*SENSOR)
    assert "the summary's SQNR" not in short(CNN, *CNN_DATA)


def test_markdown_opens_with_the_summary():
    text = execute(*SENSOR, "--format", "markdown").stdout
    assert text.index("**Accuracy:**") < text.index("**Next:**\n\n```\ntqlint ") < text.index("concat-range")


def test_each_command_has_its_own_help():
    def flags(*command):
        return re.findall(r"^  (?:-\w, )?(--[a-z-]+)", short(*command, "--help"), re.MULTILINE)

    assert {"--data", "--output", "--fix", "--target", "--verbose"} < set(flags()[:12])
    assert len(flags()) == len(set(flags()))
    assert "--input-shape" in flags("fix") and "--save-ranges" not in flags("fix")
    assert "--captured-input" in flags("compare") and "--output" not in flags("compare")
    assert "quantized model" not in short("fix", "--help") and "sarif" not in short("rules", "--help")
    assert flags("rules") == ["--format", "--help", "--version"]
    assert "tqlint explain" in short("explain", "--help") and "tqlint fix" not in short("explain", "--help")


def test_a_failed_trial_with_good_figures_says_what_fails():
    assert "(still arena)" in tqlint(CNN, *CNN_DATA, "--target", "micro", "--max-arena", 100).report["tried"]


def test_a_block_that_is_named_a_cell_is_no_recurrent_layer(tmp_path):
    net = Layers()
    first = net.conv(net.real(1, 8, 8, 1))
    last = net.conv(first)
    for number, tensor in enumerate((first, last)):
        net.graph.tensors[tensor].name = f"net/normal_cell_{number}/conv/Conv2D"
    net.graph.outputs = [last]
    (tmp_path / "m.tflite").write_bytes(net.build())
    np.save(tmp_path / "x.npy", net.rng.normal(size=(40, 8, 8, 1)).astype("float32"))
    assert re.search(r"CONV_2D +net/normal_cell_0", short(tmp_path / "m.tflite", "--data", tmp_path / "x.npy"))


def test_a_search_without_fix_is_not_called_tuning():
    job = [FIXTURES / "fashion/uneven_channels.tflite", "--data", FIXTURES / "fashion/calib.npz", "--std", 255]
    text = short(*job, "--samples", 40, "--allow", "float", "--min-sqnr", 20)
    assert re.search(r"^Changed: optimized the quantization; \d operators? in float32$", text, re.MULTILINE)


def test_dynamic_range_operators_are_not_counted_as_float():
    text = short(
        CNN, "--activations", "dynamic", "--eval", FIXTURES / "fashion/eval.npz", "--std", 255, "--samples", 20
    )
    assert "Changed: 4 operators in dynamic range; 2 operators in float32\n" in text
