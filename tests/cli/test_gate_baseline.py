"""--baseline: only what is new or worse fails."""

import json
import shutil

import numpy as np
import pytest
from command import execute, tqlint
from gate_support import BROKEN, CNN, CNN_DATA, HEALTHY, LOOP, WARNED, baseline_of, renamed, renumbered, two_heads
from layers import Layers


def changes(run, part):
    return [change for change in run.report["baseline"].get("changes", []) if change["part"] == part]


def edit(baseline, change):
    path = baseline[1]
    report = json.loads(path.read_text())
    change(report)
    path.write_text(json.dumps(report))


def test_old_findings_are_forgiven_and_stay_in_the_report(tmp_path):
    baseline = baseline_of(tmp_path, BROKEN)
    run = tqlint(BROKEN, *baseline, "--fail-on", "note")
    assert run.status == 0 and "invalid-shape" in run.rules() and all(f["in_baseline"] for f in run.findings())
    text = execute(BROKEN, *baseline).stdout
    assert "invalid-shape" not in text and f"({len(run.findings())} in the baseline)" in text


def test_a_new_finding_fails_and_a_fixed_one_is_resolved(tmp_path):
    worse = tqlint(BROKEN, *baseline_of(tmp_path, WARNED), "--select", "invalid-shape,conv-lowering")
    assert worse.status == 1
    assert {f["rule"] for f in worse.findings() if not f.get("in_baseline")} == {"invalid-shape"}
    better = tqlint(WARNED, *baseline_of(tmp_path, BROKEN))
    assert "invalid-shape" in {finding["rule"] for finding in better.report["baseline"]["resolved"]}


def test_a_finding_that_grew_more_severe_is_new(tmp_path):
    baseline = baseline_of(tmp_path, BROKEN, "--severity", "invalid-shape=warning")
    assert tqlint(BROKEN, *baseline).status == 1


@pytest.mark.parametrize("by", [1, 8])
def test_fingerprints_survive_renumbering(by, tmp_path):
    before, after = tqlint(BROKEN), tqlint(renumbered(BROKEN, tmp_path / "m.tflite", by))
    assert after.findings("invalid-shape")[0]["location"]["layer"] == f"model_{by}/conv1d_{2 + by}"
    assert [f["fingerprint"] for f in before.findings()] == [f["fingerprint"] for f in after.findings()]


def test_the_same_fault_in_another_layer_is_new(tmp_path):
    def swap(name):
        return name.replace(b"conv1d_2/", b"@").replace(b"conv1d_3/", b"conv1d_2/").replace(b"@", b"conv1d_3/")

    run = tqlint(renamed(BROKEN, tmp_path / "m.tflite", swap), *baseline_of(tmp_path, BROKEN))
    assert run.status == 1 and "in_baseline" not in run.findings("invalid-shape")[0]


def test_a_finding_is_known_by_its_layer_when_its_rank_has_moved(tmp_path):
    model = renamed(BROKEN, tmp_path / "m.tflite", lambda name: name.replace(b"conv1d_1/", b"stem/"))
    (before,), run = tqlint(BROKEN).findings("invalid-shape"), tqlint(model, *baseline_of(tmp_path, BROKEN))
    (after,) = run.findings("invalid-shape")
    assert after["fingerprint"] != before["fingerprint"] and after["in_baseline"]


def test_a_renumbered_model_has_not_changed(tmp_path):
    run = tqlint(renumbered(CNN, tmp_path / "m.tflite", 1), *CNN_DATA, *baseline_of(tmp_path, CNN, *CNN_DATA))
    assert run.status == 0 and not changes(run, "layer") and not changes(run, "output")


def test_an_error_in_the_baseline_does_not_block_the_write(tmp_path):
    arguments = [CNN, *CNN_DATA, "--min-sqnr", 90]
    run = tqlint(*arguments, *baseline_of(tmp_path, *arguments), "-o", tmp_path / "out.tflite")
    assert run.status == 0 and "accuracy-loss" in run.rules("error") and (tmp_path / "out.tflite").exists()


def test_lost_signal_fails_names_the_layers_and_blocks_the_write(tmp_path):
    baseline = baseline_of(tmp_path, CNN, *CNN_DATA, "--activations", "int16")
    arguments = [CNN, *CNN_DATA, *baseline, "--select", "accuracy-regression", "-o", tmp_path / "out.tflite"]
    run = tqlint(*arguments)
    assert run.status == 1 and "output 'scores' fell" in run.findings()[0]["message"]
    assert not (tmp_path / "out.tflite").exists()
    noisier = {c["name"] for c in changes(run, "layer") if c["what"] == "local_sqnr_db" and c["after"] < c["before"]}
    assert {layer["layer"] for layer in run.report["layers"] if layer["type"] == "CONV_2D"} <= noisier
    assert tqlint(*arguments, "--tolerance", "sqnr=80,accuracy=5").status == 0


@pytest.mark.parametrize(("points", "status"), [(1, 0), (1.1, 1), (-20, 0)])
def test_accuracy_may_fall_by_its_tolerance(points, status, tmp_path):
    baseline = baseline_of(tmp_path, CNN, *CNN_DATA)
    edit(baseline, lambda old: old["outputs"][0].update(top1=round(old["outputs"][0]["top1"] + points / 100, 4)))
    assert tqlint(CNN, *CNN_DATA, *baseline).status == status


def test_growth_beyond_the_tolerance_fails(tmp_path):
    small, large = baseline_of(tmp_path, CNN, *CNN_DATA), [CNN, *CNN_DATA, "--keep-float", "FULLY_CONNECTED"]
    run = tqlint(*large, *small)
    assert run.rules("error") == {"size-regression"}
    assert ("dtype", "int8", "float32") in [(c["what"], c.get("before"), c.get("after")) for c in changes(run, "layer")]
    assert tqlint(*large, *small, "--tolerance", "size=100").status == 0


def test_an_old_regression_excuses_no_new_one(tmp_path):
    first = baseline_of(tmp_path, two_heads(tmp_path / "m.tflite"))
    execute(two_heads(tmp_path / "m.tflite", order=(1, 0)), *first, "--report", tmp_path / "second.json")
    run = tqlint(two_heads(tmp_path / "m.tflite"), "--baseline", tmp_path / "second.json")
    assert run.status == 1 and run.rules("error") == {"interface-change"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"order": (1, 0)}, "output 'scores' moved in the order from 1 to 0"),
        ({"widths": (3, 4)}, "output 'scores' changed shape from [1,5] to [1,4]"),
        ({"features": 8}, "input 'features' changed shape from [1,16] to [1,8]"),
        ({"order": (0,)}, "output 'scores' is gone"),
        ({"order": (0, 1, 2), "widths": (3, 5, 1), "names": ("boxes", "scores", "count")}, "output 'count' is new"),
    ],
)
def test_a_changed_interface_fails(change, words, tmp_path):
    baseline = baseline_of(tmp_path, two_heads(tmp_path / "m.tflite"))
    run = tqlint(two_heads(tmp_path / "m.tflite", **change), *baseline)
    assert run.status == 1 and words in run.findings("interface-change")[0]["message"]


def test_renumbered_outputs_are_followed(tmp_path):
    baseline = baseline_of(tmp_path, two_heads(tmp_path / "m.tflite", widths=(3, 3), names=("dense", "dense_1")))
    later = {"widths": (3, 3), "names": ("dense_9", "dense_10")}
    run = tqlint(two_heads(tmp_path / "m.tflite", **later), *baseline)
    assert run.status == 0 and [change["what"] for change in changes(run, "output")] == ["name", "name"]
    assert "interface-change" in tqlint(two_heads(tmp_path / "m.tflite", order=(1, 0), **later), *baseline).rules()


def test_a_type_always_counts_and_a_scale_on_request(tmp_path):
    model, samples = two_heads(tmp_path / "m.tflite"), tmp_path / "x.npy"
    np.save(samples, np.random.default_rng(0).standard_normal((200, 16), np.float32))
    arguments = [model, "--data", samples, "--select", "interface-change"]
    arguments += baseline_of(tmp_path, *arguments, "--no-baseline")
    assert "changed type from int8 to uint8" in tqlint(*arguments, "--input-type", "uint8").findings()[0]["message"]
    assert tqlint(*arguments, "--tolerance", "scale=0").status == 0
    wider = [*arguments, "--std", 0.9]  # Every scale grows by a ninth.
    assert [tqlint(*wider, *more).status for more in ([], ["--tolerance=scale=12"], ["--tolerance=scale=10"])] == [
        0,
        0,
        1,
    ]


def test_a_run_without_data_says_what_it_did_not_compare(tmp_path):
    run = tqlint(CNN, *baseline_of(tmp_path, CNN, *CNN_DATA, "--min-sqnr", 90), "--ignore", "accuracy-regression")
    assert run.status == 0 and "resolved" not in run.report["baseline"]
    assert "Accuracy was not compared" in " ".join(run.report["remarks"])


def test_each_model_has_its_own_part_of_a_baseline(tmp_path):
    baseline = baseline_of(tmp_path, BROKEN, LOOP)
    assert tqlint(LOOP, BROKEN, *baseline).status == 0
    assert tqlint(shutil.copy(LOOP, tmp_path), *baseline).status == 0
    stranger = shutil.copy(LOOP, tmp_path / "other.tflite")
    known, unknown = tqlint(BROKEN, stranger, *baseline).report["models"]
    assert (known["status"], unknown["status"]) == ("passed", "failed")
    assert "does not hold this model" in " ".join(unknown["remarks"])


def test_a_baseline_that_an_editor_saved_is_read(tmp_path):
    flag, path = baseline_of(tmp_path, BROKEN)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert tqlint(BROKEN, flag, path).status == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "the file is empty"),
        ("{", "not JSON"),
        ("[1]", "no report of tqlint's"),
        ("[" * 1000, "nested too deeply"),
        ('{"schema_version": 2, "status": "passed"}', "schema_version"),
        ('{"schema_version": 1, "status": "passed", "model": "m"}', "findings"),
        ('{"schema_version": 1, "status": "error", "error": "x", "findings": []}', "could not do its job"),
    ],
)
def test_what_is_no_baseline_is_refused(text, words, tmp_path):
    (tmp_path / "old.json").write_text(text)
    run = tqlint(HEALTHY, "--baseline", "old.json", cwd=tmp_path)
    assert run.status == 2 and run.report["error"].startswith("old.json") and words in run.report["error"]


def test_a_trap_of_the_boards_kernels_can_be_accepted_but_a_missed_size_cannot(tmp_path):
    layers = Layers()
    (tmp_path / "f.tflite").write_bytes(
        layers.ending(layers.transposed_conv(layers.real(1, 4, 4, 4), window=4)).build()
    )
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(20, 4, 4, 4)).astype("f4"))
    assert tqlint("f.tflite", "--data", "x.npy", "-o", "q.tflite", cwd=tmp_path).status == 0
    job = [tmp_path / "q.tflite", "--target", "micro"]
    assert tqlint(*job).rules("error") == {"cmsis-nn"}
    assert tqlint(*job, *baseline_of(tmp_path, *job)).status == 0
    job += ["--max-size", 100]
    assert tqlint(*job, *baseline_of(tmp_path, *job)).status == 1
