"""Which findings count: selection, severities and tqlint.toml."""

import re
import shutil

import pytest
from command import execute, tqlint
from gate_support import BROKEN, CNN, CNN_DATA, HEALTHY, LOOP, TCN_SAMPLES, WARNED
from paths import FIXTURES, ROOT


def configured(folder, text, *arguments):
    (folder / "tqlint.toml").write_text(text)
    return tqlint(*arguments, cwd=folder)


def test_fail_on_sets_the_least_severity_that_fails():
    assert [tqlint(WARNED, "--fail-on", level).status for level in ("error", "warning", "note")] == [0, 1, 1]


def test_select_and_ignore_take_lists_and_patterns():
    assert tqlint(BROKEN, "--select", "invalid-*,rnn-loop").rules() == {"invalid-shape"}
    everything, run = tqlint(BROKEN), tqlint(BROKEN, "--ignore", "invalid-shape", "--ignore", "rnn-loop")
    assert (everything.status, run.status) == (1, 0)
    assert run.rules() == everything.rules() - {"invalid-shape"} and run.report["ignored"] == 1


def test_a_mistyped_rule_gets_a_suggestion():
    run = tqlint(WARNED, "--ignore", "conv-lowerin")
    assert run.status == 2 and "did you mean 'conv-lowering'" in run.report["error"]


def test_only_an_error_that_stands_blocks_the_write(tmp_path):
    out = tmp_path / "out.tflite"
    failing = [CNN.with_name("uneven_channels.tflite"), *CNN_DATA, "-o", out]
    assert tqlint(*failing).status == 1 and not out.exists()
    for excuse in (["--ignore", "accuracy-loss,channel-range"], ["--severity", "*=warning"]):
        assert tqlint(*failing, *excuse).status == 0
        out.unlink()
    promoted = tqlint(WARNED, "--data", TCN_SAMPLES, "--severity", "conv-lowering=error", "-o", out)
    assert promoted.status == 1 and not out.exists()


def test_a_job_that_an_ignored_finding_stopped_does_not_pass_for_done(tmp_path):
    stopped = [CNN, "--data", TCN_SAMPLES, "--select", "rnn-loop"]
    assert "Nothing was measured" in " ".join(tqlint(*stopped).report["remarks"])
    for wish in (["-o", tmp_path / "out.tflite"], ["--min-sqnr", 20]):
        run = tqlint(*stopped, *wish)
        assert run.status == 2 and "the data does not fit" in run.report["error"]


def test_the_file_is_found_upward_and_its_paths_are_its_own(tmp_path):
    deep = tmp_path / "a/b"
    deep.mkdir(parents=True)
    shutil.copy(TCN_SAMPLES, tmp_path / "x=1.npy")
    (tmp_path / "tqlint.toml").write_text('data = "x=1.npy"\noutput = "a/out.tflite"\n')
    run = tqlint(HEALTHY, cwd=deep)
    assert run.report["configuration"] == "../../tqlint.toml" and run.report["data"][0]["file"] == "../../x=1.npy"
    assert run.report["written"] == "../out.tflite" and (tmp_path / "a/out.tflite").exists()
    assert "data" not in tqlint(HEALTHY, "--no-config", cwd=deep).report
    assert "data" in tqlint(HEALTHY, "--config", tmp_path / "tqlint.toml").report


def test_flags_beat_sections_and_sections_beat_the_top(tmp_path):
    shutil.copy(WARNED, tmp_path / "strict.tflite")
    shutil.copy(WARNED, tmp_path / "lax.tflite")
    text = 'fail-on = "warning"\n[[model]]\npath = "l*.tflite"\nfail_on = "error"\n'
    assert configured(tmp_path, text, "strict.tflite").status == 1
    assert configured(tmp_path, text, "./lax.tflite").status == 0
    assert configured(tmp_path, text, "strict.tflite", "--fail-on", "error").status == 0
    assert configured(tmp_path, text, "lax.tflite", "--fail-on", "warning").status == 1


def test_a_flag_replaces_a_list_but_adds_to_what_is_ignored(tmp_path):
    assert configured(tmp_path, 'data = ["gone.npy"]', HEALTHY, "--data", TCN_SAMPLES).status == 0
    text = 'ignore = ["invalid-shape"]'
    both = configured(tmp_path, text, BROKEN, "--ignore", "conv-lowering")
    assert not both.rules() & {"invalid-shape", "conv-lowering"}
    assert configured(tmp_path, text, BROKEN, "--select", "invalid-shape").rules() == {"invalid-shape"}


def test_values_mean_what_their_flags_do(tmp_path):
    data = FIXTURES / "fashion/calib.npz"
    text = f"""
        data = {{ image = "{data}" }}
        samples = 50
        mean = [0.5]
        std = {{ image = 255 }}
        input-type = "uint8"
        keep-float = ["SOFTMAX", "RESHAPE"]
        bgr = false
    """
    from_file = configured(tmp_path, text, CNN, "--config", "tqlint.toml").report
    flags = ["--data", f"image={data}", "--samples", 50, "--mean", 0.5, "--std", "image=255", "--input-type", "uint8"]
    flags += ["--keep-float", "SOFTMAX", "--keep-float", "RESHAPE", "--no-config"]
    assert from_file.pop("configuration") and from_file["layers"]
    assert from_file == tqlint(CNN, *flags, cwd=tmp_path).report


def test_compare_takes_only_how_to_measure(tmp_path):
    shutil.copy(TCN_SAMPLES, tmp_path / "x.npy")
    text = 'data = "x.npy"\neval = "x.npy"\noutput = "int8.tflite"\n'
    written = configured(tmp_path, text, HEALTHY)
    compared = configured(tmp_path, text, "compare", HEALTHY, "int8.tflite")
    assert compared.status == 0 and compared.report["outputs"] == written.report["outputs"]


def test_a_byte_order_mark_and_crlf_read_like_a_clean_file(tmp_path):
    text = 'fail-on = "warning"\n[[suppress]]\nrule = "rnn-loop"\nreason = """\nwhy\nnot"""\n'
    clean = configured(tmp_path, text, LOOP)
    (tmp_path / "tqlint.toml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert clean.report["suppressed"] and tqlint(LOOP, cwd=tmp_path) == clean


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('\nfail-om = "warning"', ":2: there is no key 'fail-om' here; did you mean 'fail-on'?"),
        ('fail-on = "never"', ":1: --fail-on: 'never' is not one of"),
        ("version = 2", ":1: this tqlint reads only version = 1"),
        ("force = 1", "true or false"),
        ("threads = [1, 2]", "not a list"),
        ("samples = true", "samples takes N"),
        ("runtime-version = 2.10", "in quotes"),
        ('config = "other.toml"', "only be a flag"),
        ("data = ", ":1: it is not TOML"),
        ('[severity]\nrnn-lop = "note"', "did you mean 'rnn-loop'?"),
        ('[model]\npath = "m.tflite"', "[[model]]"),
        ('[[models]]\npath = "m.tflite"', "did you mean 'model'?"),
        ("[[model]]\nforce = true", ':1: this section needs path = "..."'),
        ('[[model]]\npath = "other.tflite"\nsamples = 0', ":3: --samples"),
        ('[[model]]\npath = "m.tflite"\nformat = "json"', ":3: format is for the whole run"),
        ('[[suppress]]\nrule = "rnn-loop"', "needs reason"),
        ('[[suppress]]\nrule = "rnn-loop"\nreason = " "', "needs reason"),
        ('[[suppress]]\nrule = "rnn-*"\nreason = "r"', "whole id"),
        ('[[suppress]]\nrule = "rnn-lop"\nreason = "r"', ":2: there is no rule 'rnn-lop'; did you mean"),
        ('[[suppress]]\nrule = "rnn-loop"\nlayers = "a"\nreason = "r"', "did you mean 'layer'?"),
    ],
)
def test_a_wrong_file_is_refused_at_its_line(text, words, tmp_path):
    run = configured(tmp_path, text, HEALTHY)
    assert run.status == 2 and run.report["error"].startswith("tqlint.toml:") and words in run.report["error"]


def suppression(rule, layer):
    return f'[[suppress]]\nrule = "{rule}"\nlayer = "{layer}"\nreason = "it runs on a phone"\n'


@pytest.mark.parametrize("layer", ["conv1d_2", "model/conv1d_2", "*1d_2"])
def test_a_suppression_covers_its_layer_only(layer, tmp_path):
    run = configured(tmp_path, suppression("conv-lowering", layer) + suppression("conv-lowering", "conv1d_3"), BROKEN)
    (suppressed,) = run.report["suppressed"]
    assert suppressed["location"]["layer"] == "model/conv1d_2" and suppressed["reason"] == "it runs on a phone"
    assert len(run.findings()) == len(tqlint(BROKEN).findings()) - 1 and "invalid-shape" in run.rules()


def test_a_suppressed_error_does_not_stand(tmp_path):
    assert configured(tmp_path, suppression("invalid-shape", "conv1d_2"), BROKEN).status == 0


def test_a_suppression_that_matches_nothing_is_reported_if_its_rule_ran(tmp_path):
    (unused,) = configured(tmp_path, suppression("invalid-shape", "conv1d_9"), BROKEN).findings("unused-suppression")
    assert unused["location"]["file"] == "tqlint.toml" and "Did you mean 'conv1d_2'" in unused["help"]
    needs_data = suppression("accuracy-loss", "*")
    assert "unused-suppression" not in configured(tmp_path, needs_data, HEALTHY).rules()
    assert "unused-suppression" in configured(tmp_path, needs_data, HEALTHY, "--data", TCN_SAMPLES).rules("warning")


def test_the_manuals_file_works(tmp_path):
    (text,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/gate.md").read_text(), re.DOTALL)
    (tmp_path / "models").mkdir()
    shutil.copytree(FIXTURES / "fashion", tmp_path / "data")
    shutil.copy(CNN, tmp_path / "models/classifier.tflite")
    shutil.copy(WARNED, tmp_path / "models/tcn_small.tflite")
    (tmp_path / "tqlint.toml").write_text(text)
    assert execute("--no-baseline", "--report", "models/baseline.json", cwd=tmp_path).returncode in (0, 1)
    run = tqlint(cwd=tmp_path)
    classifier, tcn = run.report["models"]
    assert run.status == 0 and classifier["written"] == "classifier_int8.tflite"
    assert tcn["suppressed"] and tcn["baseline"] == {"file": "models/baseline.json"}


@pytest.mark.parametrize(("rule", "status"), [("size-regression", 0), ("arena", 2), ("cmsis-nn", 2)])
def test_no_baseline_excuses_only_the_rules_that_need_one(rule, status):
    assert tqlint(HEALTHY, "--select", rule, "--no-baseline").status == status


def test_a_rule_for_litert_is_not_checked_on_another_target():
    run = tqlint(HEALTHY, "--data", TCN_SAMPLES, "--target", "micro", "--select", "slower-than-float")
    assert run.status == 2 and "the target is not litert" in run.report["error"]
