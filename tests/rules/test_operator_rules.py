"""The rules about operators that cannot be quantized or run. Each cause is one finding."""

import numpy as np
import pytest
from flatbuffers import flexbuffers
from graph_models import UNIT, chain, one_operator
from graphs import Graph
from paths import FIXTURES
from rule_support import fires, lint, silent, snapshot

SAMPLES = np.random.default_rng(0).random((4, 4), np.float32)
INT16 = ("--activations", "int16")


def verdicts(*arguments):
    return [(finding["rule"], finding["severity"]) for finding in lint(*arguments).findings()]


@pytest.mark.parametrize(
    ("operator", "rule", "when_allowed"),
    [
        ("SIN", "op-not-quantizable", "note"),
        ("MyOperator", "custom-op", "warning"),
        ("MaxUnpooling2D", "custom-op", "warning"),
        ("FlexErf", "flex-op", "warning"),
        ("FlexFusedBatchNormV3", "training-ops", "warning"),
        ("FlexRandomUniform", "training-ops", "warning"),
    ],
)
def test_one_cause_is_one_finding(operator, rule, when_allowed):
    model = chain("RELU", operator, "RELU", operator, "RELU")
    assert verdicts(model) == [(rule, "error")]
    assert verdicts(model, *INT16) == [(rule, "error")]
    assert verdicts(model, "--allow", "float") == [(rule, when_allowed)]


@pytest.mark.parametrize("names", [["RELU", "TANH"], ["ELU"], ["HARD_SWISH", "ABS"]])
def test_operators_that_quantize(names):
    assert verdicts(chain(*names)) == []


def test_an_integer_operator_needs_no_integer_form():
    silent("op-not-quantizable", chain("NEG", dtype="int32"))


def test_the_finding_says_why_a_kernel_is_not_used():
    assert "ignores their zero point" in fires("op-not-quantizable", chain("NEG"))["help"]


def test_int16_gaps():
    assert verdicts(chain("RELU", "HARD_SWISH"), *INT16) == [("int16-gaps", "error")]
    assert verdicts(chain("RELU", "HARD_SWISH"), *INT16, "--allow", "float") == [("int16-gaps", "note")]
    assert verdicts(chain("SIN", "HARD_SWISH"), *INT16) == [("op-not-quantizable", "error"), ("int16-gaps", "error")]
    assert verdicts(chain("RELU", "TANH"), *INT16) == []


@pytest.mark.parametrize(("operator", "device"), [("edgetpu-custom-op", "Edge TPU"), ("ethos-u", "Ethos-U")])
def test_a_compiled_model(operator, device):
    model = one_operator(operator, UNIT, UNIT)
    assert verdicts(model) == [("custom-op", "note")]
    assert device in fires("custom-op", model, "--data", SAMPLES, severity="error")["message"]


def detector():
    settings = {"max_detections": 2, "max_classes_per_detection": 1, "num_classes": 1}
    settings |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5} | {f"{axis}_scale": 1.0 for axis in "xyhw"}
    g = Graph()
    scores = g.op("LOGISTIC", [g.input([1, 3, 2])], g.tensor(shape=[1, 3, 2], name="model/scores/Sigmoid"))
    inputs = [g.input([1, 3, 4]), scores, g.constant(np.ones((3, 4)), "float32")]
    outputs = [g.output(name=name) for name in ["boxes", "classes", "scores", "count"]]
    g.op("TFLite_Detection_PostProcess", inputs, outputs, custom_options=flexbuffers.Dumps(settings))
    return g


def test_detection_post_processing():
    model = detector()
    assert "--allow float" in fires("custom-op", model, severity="warning")["help"]
    fires("custom-op", model, "--allow", "float", severity="note")


def test_a_flex_operator_on_integers_does_not_stop_quantizing():
    fires("flex-op", chain("FlexInvert", dtype="int32"), severity="warning")


def noisy(*, is_dropout):
    g = Graph()
    g.model.description = "MLIR Converted."
    x = g.input([1, 4])
    noise = g.op("RANDOM_UNIFORM", [g.constant([1, 4], "int32")], g.tensor(shape=[1, 4], name="model/noise/Random"))
    if is_dropout:
        kept = g.op("GREATER_EQUAL", [noise, g.constant(0.5, "float32")], g.tensor("bool", shape=[1, 4]))
        noise = g.op("CAST", [kept], g.tensor(shape=[1, 4]))
    g.op("MUL", [x, noise], g.output(shape=[1, 4]))
    return g


@pytest.mark.parametrize("is_dropout", [True, False])
def test_random_numbers(is_dropout):
    assert verdicts(noisy(is_dropout=is_dropout)) == [("training-ops", "error")]
    assert ("dropout" in fires("training-ops", noisy(is_dropout=is_dropout))["message"]) == is_dropout


def test_tool_limit():
    assert verdicts(chain("SKIP_GRAM", dtype="int32")) == [("tool-limit", "note")]


LOOPS = ["gru_static_tf24", "gru_dynamic_tf24", "gru_flex_tf219", "gru_keras3_static_tf219", "lstm_keras3_static_tf219"]


@pytest.mark.parametrize("name", LOOPS)
def test_a_recurrent_loop_is_one_finding(name):
    assert verdicts(FIXTURES / f"gru/{name}.tflite") == [("rnn-loop", "error")]


@pytest.mark.parametrize("name", ["gru_unrolled_tf24", "gru_keras3_unrolled_tf219", "lstm_static_tf219"])
def test_an_unrolled_or_fused_layer_is_no_loop(name):
    silent("rnn-loop", FIXTURES / f"gru/{name}.tflite")


@pytest.mark.parametrize("prefix", ["Flex", ""])
def test_lists_outside_a_recurrent_layer(prefix):
    assert verdicts(chain(f"{prefix}TensorListFromTensor", f"{prefix}TensorListStack")) == [("rnn-loop", "error")]


@pytest.mark.parametrize("source", ["argmax", "columns"])
@pytest.mark.parametrize("release", ["tf24", "tf219"])
def test_gather_index_type(source, release):
    fires("gather-index-type", FIXTURES / f"gather/{source}_int64_{release}.tflite", severity="warning")
    silent("gather-index-type", FIXTURES / f"gather/{source}_int32_{release}.tflite")


def test_the_text():
    snapshot("op-not-quantizable", chain("RELU", "NEG", "SIN", "RELU"))
    snapshot("int16-gaps", chain("RELU", "HARD_SWISH", "RELU"), *INT16)
    snapshot("custom-op", chain("RELU", "MyOperator"))
    snapshot("custom-op", detector(), case="detection")
    snapshot("custom-op", one_operator("ethos-u", UNIT, UNIT), case="compiled")
    snapshot("flex-op", chain("RELU", "FlexErf"))
    snapshot("training-ops", noisy(is_dropout=True))
    snapshot("tool-limit", chain("SKIP_GRAM", dtype="int32"))
    snapshot("rnn-loop", FIXTURES / "gru/gru_static_tf219.tflite")
    snapshot("rnn-loop", chain("FlexTensorListFromTensor", "FlexTensorListStack"), case="lists")
    snapshot("gather-index-type", FIXTURES / "gather/argmax_int64_tf219.tflite")
