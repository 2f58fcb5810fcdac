"""A remedy is in the terms of the tool that made the file."""

import io
import zipfile

import pytest
from graph_models import chain
from paths import FIXTURES, SHARED, needs_shared
from rule_support import fires, lint


def named(name, description="MLIR Converted.", *, with_metadata=False):
    g = chain("RELU", signature=[1, -1])
    g.model.description, g.graph.tensors[-1].name = description, name
    file = io.BytesIO(g.build())
    if with_metadata:
        with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("metadata.json", '{"author": "Ultralytics"}')
    return file.getvalue()


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (named("sequential/re_lu/Relu"), "keras.Input"),
        (named("sequential/re_lu/Relu", with_metadata=True), "keras.Input"),
        (named("Relu"), "tf.TensorSpec"),
        (named("model/tf.math.add_1/Add;model/tf.nn.convolution_1/convolution"), "onnx2tf -i"),
        (named("relu", "onnx2tf flatbuffer_direct"), "onnx2tf -i"),
        (named("relu", "onnx2tf flatbuffer_direct", with_metadata=True), "yolo export"),
        (named("Net/torch.nn.modules.activation.ReLU_relu;"), "litert_torch.convert"),
        (named("ultralytics.nn.tasks.DetectionModel/torch.nn.modules.activation.SiLU_act;"), "yolo export"),
        (named("onnx_tf_prefix_Relu_1"), "every input size fixed"),
        (named("model/re_lu/Relu", "made by hand"), "every input size fixed"),
        (FIXTURES / "tcn/tcn_dyntime_tf219.tflite", "keras.Input"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_remedy_names_the_tool(model, words):
    assert words in fires("dynamic-shape", model)["help"]


def test_ultralytics_is_given_only_arguments_that_its_litert_export_takes():
    advice = fires("dynamic-shape", named("relu", "onnx2tf flatbuffer_direct", with_metadata=True))["help"]
    assert "yolo export model=MODEL.pt format=litert batch=1" in advice.splitlines()[-1] and "dynamic=" not in advice


def test_keras_3_is_told_from_keras_2():
    assert "Keras 3 never" in fires("rnn-loop", FIXTURES / "gru/lstm_keras3_static_tf219.tflite")["help"]


@needs_shared
def test_a_real_file_from_onnx2tf():
    findings = lint(SHARED / "corpus/yolox_with_nms/model.tflite").findings("op-not-quantizable")
    assert any("onnx2tf" in finding["help"] for finding in findings)
