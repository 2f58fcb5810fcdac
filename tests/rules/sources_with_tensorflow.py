"""Holds what tqlint says of source graphs against the real converter. test_package.py runs it, with TensorFlow."""

import contextlib
import re
import shlex
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from command import tqlint
from paths import FIXTURES, ROOT

tf = pytest.importorskip("tensorflow")
keras = pytest.importorskip("keras")
tf_keras = pytest.importorskip("tf_keras")

SOURCE = FIXTURES / "source"


def operators_of(content):
    """The operators of a model's main graph, once it has been seen to run."""
    interpreter = tf.lite.Interpreter(model_content=content)
    interpreter.allocate_tensors()
    for port in interpreter.get_input_details():
        interpreter.set_tensor(port["index"], np.ones(port["shape"], port["dtype"]))
    interpreter.invoke()
    return {op["op_name"] for op in interpreter._get_ops_details()}


def assert_agreement(path):
    """An error means that conversion fails, and a failure is never met with silence."""
    run = tqlint(path)
    try:
        if path.is_dir():
            tf.lite.TFLiteConverter.from_saved_model(str(path)).convert()
        else:
            tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(path), ["x"], ["y"]).convert()
    except Exception as error:
        quoted = [text for finding in run.findings() for text in finding.get("explains", [])]
        assert any(text in str(error) for text in quoted), (run, str(error)[:2000])
    else:
        assert run.status == 0, run


def run_python_advice(path):
    """Runs the last block of code in the help, and returns the operators of what it wrote."""
    (finding,) = tqlint(path, cwd=Path.cwd()).findings()
    code = re.search(r"(?:\n .*)+$", finding["help"])[0]
    exec(textwrap.dedent(code), {"tf": tf, "SIZE": 16})
    return operators_of(Path("model.tflite").read_bytes())


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", sorted(p.name for p in SOURCE.iterdir() if p.suffix == ".pb" or any(p.glob("*.pb"))))
def test_the_verdict_on_a_fixture(name):
    assert_agreement(SOURCE / name)


@pytest.mark.parametrize("library", [keras, tf_keras], ids=["keras3", "keras2"])
@pytest.mark.parametrize("cell", ["SimpleRNN", "GRU", "LSTM"])
def test_a_recurrent_layer_as_keras_exports_it(library, cell, tmp_path):
    library.Sequential([library.Input([5, 3]), getattr(library.layers, cell)(4)]).export(str(tmp_path / "net"))
    (finding,) = tqlint(tmp_path / "net").findings()
    assert finding["severity"] == "error" and f"the {cell} layer" in finding["message"]
    assert_agreement(tmp_path / "net")
    is_fused = library is tf_keras and cell == "LSTM"
    assert ("UNIDIRECTIONAL_SEQUENCE_LSTM" if is_fused else "WHILE") in run_python_advice(tmp_path / "net")


@pytest.mark.parametrize("has_old_control_flow", [True, False])
def test_a_frozen_recurrent_layer_with_an_open_batch(has_old_control_flow, tmp_path):
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    model = tf_keras.Sequential([tf_keras.Input([5, 3]), tf_keras.layers.GRU(2, name="memory")], name="net")
    traced = tf.function(lambda x: model(x)).get_concrete_function(tf.TensorSpec([None, 5, 3]))
    graph = convert_variables_to_constants_v2(traced, lower_control_flow=has_old_control_flow).graph
    with graph.as_default():
        tf.identity(graph.outputs[0], name="y")
    (tmp_path / "m.pb").write_bytes(graph.as_graph_def().SerializeToString())
    assert "GRU layer 'net/memory'" in tqlint(tmp_path / "m.pb").findings("rnn-loop")[0]["message"]
    assert_agreement(tmp_path / "m.pb")
    assert "WHILE" in run_python_advice(tmp_path / "m.pb")


@pytest.mark.parametrize("name", ["dilated_open", "dilated_open_time"])
def test_fixed_sizes_fold_the_dilation(name):
    assert "SPACE_TO_BATCH_ND" not in run_python_advice(SOURCE / name)


def test_fixed_sizes_fold_the_dilation_of_a_frozen_graph(tmp_path):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, 16, 2], name="x")
        tf.nn.convolution(x, np.ones([2, 2, 2], np.float32), dilations=2)
    (tmp_path / "m.pb").write_bytes(graph.as_graph_def().SerializeToString())
    assert "SPACE_TO_BATCH_ND" not in run_python_advice(tmp_path / "m.pb")


@pytest.mark.parametrize("name", ["gather/const_int64.pb", "gather/const_int64_saved_model", "source/gelu"])
def test_the_command_that_converts(name, monkeypatch):
    from tensorflow.lite.python import tflite_convert

    error = tqlint(FIXTURES / name, "-o", "out.tflite", cwd=Path.cwd()).report["error"]
    monkeypatch.setattr(sys, "argv", shlex.split(error[error.index("tflite_convert") :]))
    tflite_convert.run_main(None)
    assert "GATHER" not in operators_of(Path("model.tflite").read_bytes())
    if name.startswith("gather"):
        (finding,) = tqlint(FIXTURES / name, cwd=Path.cwd()).findings()
        Path("samples.npy").symlink_to(FIXTURES / "gather/samples.npy")
        assert tqlint(*finding["help"].splitlines()[-1].split()[1:], cwd=Path.cwd()).status == 0
        assert operators_of(Path("quantized.tflite").read_bytes())


def refused_operators():
    """Nodes of the operators that need more thought than `plain_node` gives."""

    def tensor(shape, dtype=tf.float32):
        return tf.compat.v1.placeholder(dtype, shape)

    m, v, i = tensor([3, 3]), tensor([3]), tensor([3], tf.int32)
    image, volume, spectrum = tensor([1, 8, 8, 3]), tensor([1, 4, 4, 4, 2]), tensor([4, 4], tf.complex64)
    text, texts, logits = tensor([], tf.string), tensor([3], tf.string), tensor([4, 1, 3])
    raw = {
        "Acos Acosh Asin Asinh Atan Atanh BesselI0e BesselI1e Cosh Digamma Erf Erfc Erfinv Ndtri Sinh Tan": {"x": m},
        "Cholesky DiagPart LogMatrixDeterminant Lu MatrixDeterminant MatrixInverse MatrixSquareRoot": {"input": m},
        "Qr SelfAdjointEigV2 Svd AsString": {"input": m},
        "Angle Conj FFT FFT2D IFFT IFFT2D": {"input": spectrum},
        "DecodeBmp DecodeGif DecodeImage DecodeJpeg DecodePng DecodeWav": {"contents": text},
        "DecodeBase64 EncodeBase64 StringLength StringLower StringStrip StringUpper": {"input": texts},
        "SegmentMax SegmentMean SegmentMin SegmentProd": {"data": m, "segment_ids": i},
        "SparseSegmentMean SparseSegmentSqrtN SparseSegmentSum": {"data": m, "indices": i, "segment_ids": i},
        "TensorScatterMax TensorScatterMin TensorScatterSub": {"tensor": m, "indices": i[:, None], "updates": m},
        "BitwiseAnd BitwiseOr LeftShift ListDiff": {"x": i, "y": i + 1},
        "MatrixSolve MatrixTriangularSolve": {"matrix": m, "rhs": m},
        "Cumprod CumulativeLogsumexp": {"x": m, "axis": 0},
        "LowerBound UpperBound": {"sorted_inputs": m, "values": m},
        "HSVToRGB RGBToHSV": {"images": image},
        "ResizeArea ResizeBicubic": {"images": image, "size": [5, 5]},
        "AvgPool3D MaxPool3D": {"input": volume, "ksize": [1, 2, 2, 2, 1], "strides": [1] * 5, "padding": "VALID"},
        "AdjustContrastv2": {"images": image, "contrast_factor": v[0]},
        "AdjustHue": {"images": image, "delta": v[0]},
        "AdjustSaturation": {"images": image, "scale": v[0]},
        "AudioSpectrogram": {"input": tensor([64, 1]), "window_size": 16, "stride": 8},
        "Bincount": {"arr": i, "size": 4, "weights": v},
        "CTCBeamSearchDecoder": {"inputs": logits, "sequence_length": [4], "beam_width": 2, "top_paths": 1},
        "CTCGreedyDecoder": {"inputs": logits, "sequence_length": [4]},
        "DenseBincount": {"input": i, "size": 4, "weights": v},
        "Igamma": {"a": m, "x": m},
        "IRFFT": {"input": spectrum, "fft_length": [6]},
        "IRFFT2D": {"input": spectrum, "fft_length": [4, 6]},
        "Mfcc": {"spectrogram": tensor([1, 4, 9]), "sample_rate": 16000},
        "RaggedRange": {"starts": i, "limits": i + 3, "deltas": 1},
        "StringSplitV2": {"input": texts, "sep": " "},
        "UniqueWithCounts": {"x": i},
        "FractionalAvgPool FractionalMaxPool": {"value": image, "pooling_ratio": [1.0, 1.5, 1.5, 1.0]},
        "StringFormat": {"inputs": [m]},
    }
    sparse = tf.SparseTensor(tensor([3, 2], tf.int64), v, [3, 3])
    return [
        *(getattr(tf.raw_ops, op)(**arguments) for ops, arguments in raw.items() for op in ops.split()),
        tf.compat.v1.py_func(abs, [v], tf.float32),
        tf.complex(m, m),
        tf.dynamic_partition(v, i, 2),
        tf.histogram_fixed_width(v, [0.0, 1.0]),
        tf.image.combined_non_max_suppression(tensor([1, 4, 1, 4]), tensor([1, 4, 2]), 2, 2),
        tf.image.crop_and_resize(image, tensor([3, 4]), i, [2, 2]),
        tf.image.extract_patches(image, [1, 2, 2, 1], [1] * 4, [1] * 4, "VALID"),
        tf.image.resize(image, [5, 5], "lanczos3"),
        tf.io.decode_raw(text, tf.uint8),
        tf.io.parse_example(texts, {"a": tf.io.FixedLenFeature([], tf.float32)}),
        tf.linalg.cross(m, m + 1),
        tf.nn.dilation2d(image, tensor([2, 2, 3]), [1] * 4, "VALID", "NHWC", [1] * 4),
        tf.nn.max_pool_with_argmax(image, 2, 2, "VALID"),
        tf.nn.softsign(m),
        tf.py_function(abs, [v], tf.float32),
        tf.RaggedTensor.from_row_lengths(v, i, validate=False).to_tensor(),
        tf.raw_ops.ImageProjectiveTransformV3(
            images=image, transforms=tensor([1, 8]), output_shape=[8, 8], fill_value=0.0, interpolation="NEAREST"
        ),
        tf.roll(m, i[0], i[1]),
        tf.sparse.sparse_dense_matmul(sparse, m),
        tf.strings.join([texts, texts]),
        tf.strings.regex_replace(texts, "a", "b"),
        tf.strings.substr(texts, 0, 1),
        tf.strings.to_hash_bucket_fast(texts, 4),
        tf.strings.to_number(texts),
    ]


def plain_node(name):
    """A node made from the operator's definition, with operands of a fixed shape where a simple one fits."""
    from tensorflow.python.framework import op_def_registry

    definition = op_def_registry.get(name)
    values = {"int": 2, "bool": False, "string": "a", "list(string)": ["a"], "list(type)": [tf.float32]}
    values["list(int)"] = [1] * (5 if "3D" in name or "Volume" in name else 4)
    types, attributes = {}, {}
    for attribute in definition.attr:
        allowed = attribute.allowed_values.list
        has_default = attribute.HasField("default_value")
        if attribute.type == "type":
            liked = (tf.float32, tf.int32, tf.complex64, tf.string)
            usual = next((t for t in liked if t in map(tf.as_dtype, allowed.type)), (*allowed.type, tf.float32)[0])
            types[attribute.name] = attribute.default_value.type if has_default else usual
        if not has_default:
            value = allowed.s[0] if allowed.s else values.get(attribute.type)
            attributes[attribute.name] = types.get(attribute.name, value)
    for operand in definition.input_arg:
        for inferred in (operand.type_attr, operand.number_attr, operand.type_list_attr):
            attributes.pop(inferred, None)

    def operand_of(operand, shape):
        dtype = operand.type or types.get(operand.type_attr, tf.float32)
        tensors = [tf.compat.v1.placeholder(dtype, shape) for _ in range(2)]
        return tensors if operand.number_attr or operand.type_list_attr else tensors[0]

    def node(shape):
        return getattr(tf.raw_ops, name)(**{a.name: operand_of(a, shape) for a in definition.input_arg}, **attributes)

    for shape in ([3, 3], [3], [1, 4, 4, 4], []):
        with contextlib.suppress(ValueError):
            return node(shape)
    return node(None)


def test_the_converter_refuses_every_operator_in_the_table():
    source = (ROOT / "rules/source/unconverted.cc").read_text()
    select, custom = (
        set(re.search(rf'{table}_ops = R"\(([^)]*)', source)[1].split()) for table in ("select", "custom")
    )
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        results = refused_operators()
        results += map(plain_node, sorted((select | custom) - {op.type for op in graph.get_operations()}))
        outputs = [tf.nest.flatten(result)[0] for result in results]
        inputs = [op.outputs[0] for op in graph.get_operations() if op.type == "Placeholder"]
        with pytest.raises(Exception, match="TF Select ops") as refusal:
            tf.compat.v1.lite.TFLiteConverter.from_session(session, inputs, outputs).convert()
    for listed, label in ((select, "TF Select ops"), (custom, "Custom ops")):
        assert listed == set(re.search(f"{label}: (.*)", str(refusal.value))[1].split(", "))
