"""The rules on frozen graphs and SavedModels. sources_with_tensorflow.py holds their claims against TensorFlow."""

import pytest
from command import tqlint
from paths import FIXTURES
from rule_support import fires, lint, silent, snapshot

FIRING = [
    ("gather-index-type", "gather/const_int64.pb", "warning", ["'lookup'", "the constant", "aborts"]),
    ("gather-index-type", "gather/const_int64_saved_model/saved_model.pb", "warning", ["'lookup'", "aborts"]),
    ("gather-index-type", "gather/columns_int64.pb", "warning", ["'lookup'", "the constant"]),
    ("gather-index-type", "gather/argmax_int64_saved_model", "warning", ["the ArgMax node"]),
    ("gather-index-type", "source/embedding_int64", "warning", ["ResourceGather", "the input 'x'"]),
    ("rnn-loop", "source/gru_open", "error", ["GRU layer", "memory", "4 units", "[?,5,3]"]),
    ("rnn-loop", "source/lstm_keras2_open", "error", ["LSTM layer 'net/memory'"]),
    ("rnn-loop", "source/gru_fixed", "warning", ["GRU layer", "WHILE"]),
    ("rnn-loop", "source/lstm_keras3_fixed", "warning", ["LSTM layer", "WHILE"]),
    ("rnn-loop", "source/loop_tf1.pb", "error", ["SimpleRNN layer 'memory/scan'", "TensorArray"]),
    ("conv-lowering", "source/dilated_open", "warning", ["rate2", "dilation 2", "1 later one", "[?,16,2]"]),
    ("conv-lowering", "source/dilated_open_time", "warning", ["[?,?,2]"]),
    ("flex-op", "source/inverse", "error", ["'whiten'", "MatrixInverse"]),
    ("training-ops", "source/learning_phase.pb", "note", ["one branch"]),
]
HEALTHY = [
    "gather/const_int32.pb",
    "gather/argmax_int32.pb",
    "source/embedding_int32",
    "source/lstm_keras2_fixed",
    "source/gru_unrolled",
    "source/map_fixed",
    "source/dilated_fixed",
    "source/inverse_unserved",
    "source/inverse_constant.pb",
    "source/gelu",
    "source/inference_keras2",
]
SNAPSHOTS = [
    ("gather-index-type", "gather/const_int64.pb"),
    ("gather-index-type", "source/embedding_int64"),
    ("rnn-loop", "source/gru_open"),
    ("rnn-loop", "source/gru_fixed"),
    ("rnn-loop", "source/lstm_keras2_open"),
    ("rnn-loop", "source/loop_tf1.pb"),
    ("conv-lowering", "source/dilated_open"),
    ("flex-op", "source/inverse"),
    ("training-ops", "source/training_keras2"),
]


@pytest.mark.parametrize(("rule", "name", "severity", "words"), FIRING)
def test_fires(rule, name, severity, words):
    finding = fires(rule, FIXTURES / name, severity=severity)
    assert all(word in finding["message"] for word in words), finding
    assert finding["location"]["layer"]
    assert finding["location"]["file"] == "fixtures/" + (name if name.endswith(".pb") else f"{name}/saved_model.pb")


@pytest.mark.parametrize("name", HEALTHY)
def test_a_near_miss_has_no_finding(name):
    run = lint(FIXTURES / name)
    assert (run.status, run.findings()) == (0, [])


@pytest.mark.parametrize(("rule", "name"), SNAPSHOTS)
def test_text(rule, name):
    snapshot(rule, FIXTURES / name, case=f"source_{(FIXTURES / name).stem}")


@pytest.mark.parametrize("name", ["training_keras2", "training_keras3"])
def test_batch_norm_and_dropout_are_one_finding_each(name):
    norm, dropout = silent("flex-op", FIXTURES / "source" / name).findings("training-ops")
    assert "/norm" in norm["message"] and "statistics of the batch" in norm["message"]
    assert "/drop" in dropout["message"] and "drops values" in dropout["message"]


def test_only_a_constant_gather_aborts_the_old_converter():
    assert "TOCO" not in fires("gather-index-type", FIXTURES / "gather/columns_int64.pb")["help"]


@pytest.mark.parametrize("option", ["--data", "-o"])
def test_quantizing_still_lints_and_says_how_to_convert(option, tmp_path):
    value = FIXTURES / "gather/samples.npy" if option == "--data" else tmp_path / "out.tflite"
    run = tqlint(FIXTURES / "gather/const_int64.pb", option, value)
    assert run.status == 2 and run.rules() == {"gather-index-type"}
    assert "--input_arrays=input --output_arrays=LogSoftmax" in run.report["error"]
    assert tqlint(FIXTURES / "source/gru_open", option, value).status == 1
    assert not list(tmp_path.iterdir())


def test_each_rule_has_one_page():
    catalogue = [entry["rule"] for entry in tqlint("rules").report["rules"]]
    assert all(catalogue.count(rule) == 1 for rule, *_ in FIRING)
