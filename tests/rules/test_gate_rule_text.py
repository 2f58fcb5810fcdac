"""The text of the rules that compare with a baseline, and of an operator that stops a run."""

import json

import numpy as np
from graph_models import chain
from graphs import Graph
from paths import FIXTURES
from rule_support import fires, lint, silent, snapshot

CLASSIFIER = [FIXTURES / "generator/nhwc_tf219.tflite", "--data", FIXTURES / "generator/images_nhwc.npy"]


def baseline(tmp_path, *arguments):
    path = tmp_path / "baseline.json"
    path.write_text(json.dumps(lint(*arguments).report))
    return "--baseline", path


def test_interface_change(tmp_path):
    snapshot("interface-change", chain("RELU", shape=[1, 8]), *baseline(tmp_path, chain("RELU")))


def test_accuracy_regression(tmp_path):
    before = baseline(tmp_path, *CLASSIFIER, "--keep-float", "CONV_2D")
    snapshot("accuracy-regression", *CLASSIFIER, "--per-tensor", "all", *before)


def test_size_regression(tmp_path):
    snapshot("size-regression", *CLASSIFIER, "--keep-float", "CONV_2D", *baseline(tmp_path, *CLASSIFIER))


def test_unused_suppression(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text('[[suppress]]\nrule = "rnn-loop"\nlayer = "gru"\nreason = "it runs on a phone"\n')
    snapshot("unused-suppression", chain("RELU"), "--config", path)


def test_kernel_failure():
    g = Graph()
    table, index = g.constant(np.eye(4), "float32"), g.input([1], "int32", name="token")
    g.op("GATHER", [table, index], g.output(shape=[1, 4], name="model/embedding/Gather"))
    tokens = np.arange(5, dtype=np.int32)[:, None]
    fires("kernel-failure", g, "--data", tokens, severity="error")
    silent("kernel-failure", g, "--data", tokens[:4])
    snapshot("kernel-failure", g, "--data", tokens)
