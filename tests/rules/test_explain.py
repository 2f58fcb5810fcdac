"""`tqlint explain` on what people really paste."""

import re
import textwrap

import numpy as np
import pytest
from command import execute, tqlint
from graphs import Graph
from layers import Layers
from paths import FIXTURES, SHARED, needs_shared

RULES = tqlint("rules").report["rules"]


def explained(text):
    run = tqlint("explain", "-", input=text)
    assert run.status == (0 if run.report["rules"] else 1)
    return [rule["rule"] for rule in run.report["rules"]]


def in_traceback(message):
    return (
        "2024-03-01 10:00:00.1: W tensorflow/compiler/mlir/lite/python/helpers.cc:378] Ignored output_format.\n"
        "Traceback (most recent call last):\n"
        '  File "/srv/convert.py", line 31, in <module>\n    tflite_model = converter.convert()\n'
        f"RuntimeError: {message}\n"
    )


def in_colour(message):
    return " ".join(f"\x1b[0;31m{word}\x1b[0m" for word in message.split())


def cut_by_a_terminal(message):
    return "\r\n".join(message[start : start + 17] for start in range(0, len(message), 17))


def quoted_in_a_mail(message):
    return textwrap.indent(textwrap.fill(message, 40), "> ")


def as_python_repr(message):
    return repr(in_colour(in_traceback(message)))


# Other names and numbers than the rules' own examples have. The first rule must come first.
PASTED = [
    ("Quantization not yet supported for op: 'FLOOR_MOD'.", "op-not-quantizable"),
    ("Quantization not yet supported for op: %", "op-not-quantizable"),
    ("Quantization not yet supported for op: 'CUSTOM'.", "custom-op op-not-quantizable"),
    ("Quantization not yet supported for op: 'DEQUANTIZE'.", "already-quantized op-not-quantizable"),
    ("Quantization to 16x8-bit not yet supported for op: 'PRELU'.", "int16-gaps"),
    ("Didn't find op for builtin opcode 'CONV_2D' version '6'. An older version of this builtin might", "op-version"),
    ("Didn't find op for builtin opcode 'EXPAND_DIMS'\nFailed to get registration from op code", "micro-op-missing"),
    ("Cannot set tensor: Got value of type FLOAT32 but expected type UINT8 for input 175, name: in", "io-type"),
    ("Cannot set tensor: Got value of type FLOAT64 but expected type FLOAT32 for input 3, name: x", "calib-dtype"),
    (
        "Cannot copy to a TensorFlowLite tensor (a/b:0) with 150528 bytes from a Java Buffer with 602112 bytes",
        "io-type",
    ),
    ("Failed to resize buffer. Requested: 58000, available 1944, missing: 56056", "arena"),
    ("error: 'tf.Erf' op is neither a custom op nor a flex op", "flex-op"),
    ("error: 'tf.Conv2D' op is neither a custom op nor a flex op", "flex-op conv-lowering"),
    ("Encountered unresolved custom op: edgetpu-custom-op.\nNode number 0 failed to prepare.", "custom-op"),
    ("reshape.cc:58 stretch_dim != -1 (0 != -1)Node number 12 (RESHAPE) failed to prepare.", "invalid-shape"),
    ("BytesRequired number of elements overflowed. Tensor 4 is invalidly specified in schema.", "invalid-shape"),
    ("pybind11::init(): factory function returned nullptr", "rnn-loop invalid-shape"),
    ("concatenation.cc:74 t->params.scale != output->params.scale (3 != -1657)", "same-scale"),
    ("Invalid input shapes: expected 2 items got 100 items.", "generator-item"),
    ("Non-constant >paddings< tensor is not supported", "dynamic-shape"),
    ("Type 'INT8' is not supported by tile.", "kernel-type-gap"),
    ("LEAKY_RELU      14      Operation not supported", "edgetpu-partition"),
    ("TRANSPOSE      2      Operation not supported", "layout-transpose edgetpu-partition"),
    ("Warning: TRANSPOSE 'm/t' is not supported on the NPU. Placing on CPU instead", "layout-transpose"),
    ("Warning: GATHER 'model/lookup' is not supported on the NPU. Placing on CPU instead", "ethosu-constraint"),
    ("python convert.py\nSegmentation fault (core dumped)", "rnn-loop"),
    (r"C:\lib\tflite\run.py: 'tuple' object has no attribute 'shape'", "generator-item"),
    ("input_channel % filter_input_channel != 0 (1 != 0)", "invalid-shape calib-shape"),
    ("AllocateTensors() failed", "micro-op-missing arena per-channel-fc"),
    ("TFLITE_DCHECK(filter->params.zero_point == 0);", "invalid-quantization"),
    ("tflite_convert --mean_values=128 --std_dev_values=127", "converter-flags"),
    ("--default_ranges_max", "converter-flags"),
]


@pytest.mark.parametrize(("text", "rules"), PASTED)
def test_a_message_with_its_own_names_and_numbers(text, rules):
    found = explained(text)
    assert found[:1] == rules.split()[:1]
    assert set(rules.split()) <= set(found[:3])


@pytest.mark.parametrize("disguise", [in_traceback, in_colour, cut_by_a_terminal, quoted_in_a_mail, as_python_repr])
def test_however_it_was_copied(disguise):
    for text, rules in PASTED[:16]:
        assert explained(disguise(text))[:1] == rules.split()[:1], text


def test_another_operator_does_not_bring_in_the_special_cases():
    assert explained("Quantization not yet supported for op: 'SQUARE'.") == ["op-not-quantizable"]


def an_instance_of(message):
    message = re.sub(r"\|([A-Z][A-Z0-9_]+\b|[A-Z]?[a-z0-9]+((?<=\d)D|Error)?)", "", message)
    message = message.replace("<op>", "TILE").replace("<type>", "INT64")
    return re.sub(r"<\w+>", " foo ", message)


def lines_of(name):
    return [line.replace("\\n", "\n") for line in (FIXTURES / "messages" / name).read_text().splitlines()]


def test_messages_about_models_get_their_cause_first():
    rows = [line.split(": ", 1) for line in lines_of("about_models.txt")]
    found = [(rules.split(","), explained(text), text) for rules, text in rows]
    assert [row for row in found if not set(row[1][:1]) & set(row[0])] == []


def test_messages_about_other_things_match_nothing():
    assert [(text, rules) for text in lines_of("about_other_things.txt") if (rules := explained(text))] == []


@pytest.mark.parametrize(
    ("check", "rule"),
    [
        ("NumInputs(node) != 2 (3 != 2)", "op-version"),
        ("hidden->dims->data[0] != batch (3 != 2)", "invalid-shape"),
        ("NumDimensions(input) <= kMost was not true.", "rank-batch"),
        ("input1->type != input2->type (INT32 != FLOAT32)", "kernel-type-gap"),
        ("input->type != kTfLiteInt8 (INT16 != INT8)", "int16-gaps"),
        ("input2->params.zero_point != 0 (3 != 0)", "invalid-quantization"),
        ("IsConstantOrPersistentTensor(axis) was not true.", "dynamic-shape"),
        ("delta == 0 || delta == 1 was not true.", "kernel-failure"),
    ],
)
@pytest.mark.parametrize("joint", ["", "\nERROR: "])
def test_a_failed_check_is_told_by_what_it_compares(check, rule, joint):
    node = "Node number 9 (ADD) failed to prepare.\nFailed to apply the default TensorFlow Lite delegate indexed at 0."
    assert explained(f"tflite/kernels/new.cc:12 {check}{joint}{node}")[0] == rule


def test_a_shape_is_blamed_on_the_samples_only_where_they_came_in():
    check = (
        "RuntimeError: kernels/new.cc:12 hidden->dims->data[0] != batch (3 != 2)Node number {} (ADD) failed to prepare."
    )
    assert explained(check.format(7))[0] == "invalid-shape"
    assert explained(check.format(0))[0] == "calib-shape"
    assert explained('  File "lite/python/optimize/calibrator.py", line 9\n' + check.format(7))[0] == "calib-shape"


def test_each_fault_of_a_log_is_named():
    log = (
        "Didn't find op for builtin opcode 'GELU' version '2'.\n"
        "kernels/add.cc:12 input1->type != input2->type (INT32 != FLOAT32)Node number 9 (ADD) failed to prepare."
    )
    assert {"op-version", "kernel-type-gap"} <= set(explained(log))


def test_a_harmless_remark_yields_to_a_complaint():
    remark = "lite/python/convert.py:887: UserWarning: Statistics for quantized inputs were expected, but not specified"
    assert explained(remark) == ["converter-flags"]
    assert explained(remark + "\nerror: 'tfl.split' op has something new to say") == ["conversion-failure"]


def test_a_reworded_message_needs_its_rarest_word():
    assert explained(
        "Attempting to use delegate which supports static-sized tensors with graph of dynamic-sized tensors"
    )
    assert explained("Node number 3 (FlexErf) failed to prepare.") == ["flex-op"]
    assert explained("Node number 3 (TILE) failed to prepare.") == ["kernel-failure"]


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("DataType error: DataType 9 is not recognized in Java", "Type code 9 stands for int8."),
        ("conv.cc:201 filter->type != data_type (3 != 1)", "3 stands for uint8. Type code 1 stands for float32."),
        ("Op builtin_code out of range: 132.", "132 is CONV_3D. Version 1 of CONV_3D needs TensorFlow Lite 2.5"),
        ("Didn't find op for builtin opcode 'TRANSPOSE_CONV' version '4'", "needs TensorFlow Lite 2.13"),
        ("numpy array had 300 bytes but expected 1200 bytes.", "factor of 4: float32 on one side"),
        ("numpy array had 400 bytes but expected 1200 bytes.", "factor of 3: three colour channels"),
        (
            "numpy array had 602112 bytes but expected 1072812 bytes.",
            "602112 bytes hold a colour image of 224x224 in f",
        ),
        ("Failed to resize buffer. Requested: 4294960256, available 1944", "is -7040, a negative size"),
        ("Given shapes, [1,8,8,3] and [1,3,8,8], are not broadcastable.", "same sizes in another order"),
        ("Model provided has model identifier 'ion ', should be 'TFL3'", "Git LFS pointer"),
        ("Cannot set tensor: Dimension mismatch. Got 3 but expected 4 for input 0.", "counts the array's axes"),
        ("Cannot set tensor: Dimension mismatch. Got 3 but expected 4 for dimension 1 of input 0.", "size along"),
    ],
)
def test_the_numbers_are_read(text, meaning):
    assert meaning in " ".join(tqlint("explain", text).report["numbers"])


@pytest.mark.parametrize("number", ["0", "-1", "250", "9" * 18, "9" * 40])
def test_any_number_is_safe(number):
    text = (
        f"Op builtin_code out of range: {number}. DataType error: DataType {number} is not recognized. "
        f"Node number {number} (ADD). numpy array had {number} bytes but expected 7 bytes."
    )
    assert tqlint("explain", text, FIXTURES / "gru/gru_static_tf219.tflite").status == 0


def saved(tmp_path, shape, *layers):
    """A model of RESHAPEs, each given by its name and its shape."""
    graph = Graph()
    x = graph.input(shape, name="image")
    for name, new_shape in layers:
        x = graph.op("RESHAPE", [x, graph.constant(new_shape, "int32")], graph.tensor(shape=new_shape, name=name))
    graph.graph.outputs = [x]
    (tmp_path / "model.tflite").write_bytes(graph.build())
    return tmp_path / "model.tflite"


def shown_by(text, model, *options):
    report = tqlint("explain", text, model, *options).report
    return [rule["rule"] for rule in report["rules"]], {f["rule"]: f for f in report["findings"]}


@pytest.mark.parametrize(
    ("model", "rule"), [("gru/gru_static_tf219", "rnn-loop"), ("tcn/tcn_dynbatch_tf24", "invalid-shape")]
)
def test_the_model_tells_two_causes_apart(model, rule):
    rules, findings = shown_by("factory function returned nullptr", FIXTURES / f"{model}.tflite")
    assert rules == list(findings) == [rule]
    assert findings[rule]["location"]["layer"]


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ('TfLiteGpuDelegate Init: Tensor "x" has bad input dims size: 5.', [1, 4, 4, 3, 1]),
        ("TfLiteGpuDelegate Init: Batch size mismatch, expected 1 but got 4", [4, 4, 3]),
    ],
)
def test_what_the_gpu_refuses_is_checked_only_when_asked(text, shape, tmp_path):
    model = saved(tmp_path, [1, 4, 4, 3], ("flat", [1, 48]), ("windows", shape))
    assert shown_by(text, model)[1]["rank-batch"]["location"]["layer"] == "windows"
    assert "rank-batch" not in tqlint(model).rules()
    healthy = saved(tmp_path, [1, 4, 4, 3], ("flat", [1, 48]))
    assert "does not confirm" in execute("explain", text, healthy).stdout


def test_what_tasks_refuses_is_checked_only_when_asked(tmp_path):
    grey = saved(tmp_path, [1, 4, 4, 1], ("flat", [1, 16]))
    text = "The input tensor should have dimensions 1 x height x width x 3. Got 1 x 4 x 4 x 1."
    assert "[1,4,4,1]" in shown_by(text, grey)[1]["tasks-shape"]["message"]
    assert "tasks-metadata" in shown_by("it requires specifying NormalizationOptions metadata", grey)[1]
    assert not tqlint(grey).rules("error", "warning")
    assert "tasks-shape" not in shown_by(text, saved(tmp_path, [1, 4, 4, 3], ("flat", [1, 48])))[1]


@pytest.mark.parametrize(
    ("text", "layer"),
    [
        ("Node number 1 (RESHAPE) failed to prepare.", "net/second"),
        ("Node RESHAPE (number 2f) failed to prepare with status 1", "net/third"),
        ("Warning: RESHAPE 'net/third/Reshape' is not supported on the NPU.", "net/third"),
        ("Tensor 3 is invalidly specified in schema.", "net/second"),
    ],
)
def test_the_layer_that_the_message_names(text, layer, tmp_path):
    model = saved(tmp_path, [1, 12], *((f"net/{name}/Reshape", [1, 12]) for name in ("first", "second", "third")))
    assert shown_by(text, model)[1]["explain"]["location"]["layer"] == layer


def test_a_finding_at_the_named_layer_is_shown(tmp_path):
    graph = Layers()
    graph.ending(graph.dense(graph.real(1, 1, 1, 1, 1, 1, 6)))
    (model := tmp_path / "model.tflite").write_bytes(graph.build())
    text = "failed to delegate FULLY_CONNECTED node #0Node number 1 (TfLiteXNNPackDelegate) failed to prepare."
    assert set(shown_by(text, model)[1]) == {"rank-batch", "explain"}


def test_a_run_that_could_not_look_does_not_deny_the_cause(tmp_path):
    model = saved(tmp_path, [1, 12], ("flat", [1, 3, 4]))
    text = "Rsqrt is only defined for positive values"
    assert "cannot confirm this cause without samples" in execute("explain", text, model).stdout
    np.save(data := tmp_path / "x.npy", np.random.default_rng(0).normal(size=(8, 12)).astype("float32"))
    assert "does not confirm" in execute("explain", text, model, "--data", data).stdout
    assert (
        "which no file shows" in execute("explain", "Tensor data is null. Run allocate_tensors() first", model).stdout
    )


def test_with_no_match_the_command_has_the_target_of_the_message():
    done = execute("explain", "The Edge TPU is slower than I hoped")
    assert done.returncode == 1 and "--data SAMPLES --target edgetpu\n" in done.stdout


def test_the_interface_is_given_for_a_message_about_it(tmp_path):
    model = saved(tmp_path, [1, 12], ("flat", [1, 3, 4]))
    note = shown_by("numpy array had 12 bytes but expected 48 bytes.", model)[1]["explain"]
    assert "'image' as float32 [1,12] (48 bytes)" in note["message"]


def test_the_message_says_which_target_and_release(tmp_path):
    graph = Graph()
    graph.op("GELU", [graph.input([1, 4])], graph.output(shape=[1, 4]))
    (model := tmp_path / "model.tflite").write_bytes(graph.build())
    assert "micro-op-missing" in shown_by("Failed to get registration from op code GELU", model)[1]
    assert "op-version" in shown_by("ValueError: Op builtin_code out of range: 150.", model)[1]
    assert "op-version" not in shown_by("Op builtin_code out of range: 150.", model, "--runtime-version", "2.19")[1]


def test_a_file_that_is_no_model_is_told_for_what_it_is(tmp_path):
    (model := tmp_path / "model.tflite").write_text("version https://git-lfs.github.com/spec/v1\n")
    done = execute("explain", "The model is not a valid Flatbuffer buffer", model)
    assert done.returncode == 2 and "not-a-model" in done.stdout and "Git LFS pointer" in done.stderr


@pytest.mark.parametrize(("flag", "name"), [("-o", "a.tflite"), ("--report", "a.json"), ("--save-samples", "a")])
def test_explain_writes_nothing(flag, name, tmp_path):
    model = FIXTURES / "gru/gru_static_tf219.tflite"
    done = execute("explain", "rnn-loop", model, "--data", FIXTURES / "gru/samples.npy", "--fix", flag, tmp_path / name)
    assert done.returncode == 2 and "writes no file" in done.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule["messages"]], ids=lambda rule: rule["rule"])
def test_every_listed_message_leads_to_its_rule(rule):
    for message in rule["messages"]:
        assert rule["rule"] in explained(in_traceback(an_instance_of(message))), message


@pytest.mark.parametrize(
    "text",
    [
        "fatal: not a git repository",
        "OSError: [Errno 95] Operation not supported: '/mnt/data'",
        "AttributeError: 'NoneType' object has no attribute 'shape'",
        "ModuleNotFoundError: No module named 'tensorflow'",
        "django.core.exceptions.ValidationError: Invalid model: User",
        "ld: error: undefined symbol; the linker died of a Segmentation fault",
        "ValueError: Input 0 of layer dense is incompatible with the layer: expected min_ndim=2, found ndim=1",
        "is not supported",
        "was not true",
        in_traceback("CUDA out of memory. Tried to allocate 20.00 MiB"),
        "\x1b[" + "9" * 50,
        "Type " * 20000,
    ],
    ids=lambda text: text[:30],
)
def test_unrelated_text_matches_nothing(text):
    assert explained(text) == []


@pytest.mark.parametrize("text", ["rnn-loop", "RNN_LOOP", "error[rnn-loop]", " rnn loop\n"])
def test_an_id_gives_the_page(text):
    done = execute("explain", text)
    assert done.returncode == 0
    assert done.stdout.startswith("rnn-loop: ")
    assert "What to do" in done.stdout


@pytest.mark.parametrize(("typed", "meant"), [("rnn-lop", "rnn-loop"), ("flex", "flex-op"), ("hybird", "hybrid")])
def test_a_mistyped_id_gets_a_suggestion(typed, meant):
    done = execute("explain", typed)
    assert done.returncode == 1
    assert f"Did you mean '{meant}'?" in done.stdout


def test_pasted_text_gets_the_command_to_run_next():
    assert "  tqlint MODEL.tflite --activations int16\n" in execute("explain", PASTED[4][0]).stdout


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("Only models with a single subgraph are supported, model had 5 subgraphs", "rnn-loop"),
        ("Didn't find op for builtin opcode 'WHILE' version '1'", "rnn-loop"),
        ("Fatal Python error: Segmentation fault", "rnn-loop"),
        (
            "tooling_util.cc:1709] Array Relu, which is an input to the Add operator producing the output array y, is "
            "lacking min/max data, which is necessary for quantization.",
            "converter-flags",
        ),
        ("Invalid input type: expected input to be a list.", "generator-item"),
        (
            "You need to provide either a dictionary with input names and values in the second argument",
            "generator-item",
        ),
        ("Cannot set tensor: Dimension mismatch", "calib-shape"),
        ("conv.cc:345 input->dims->size != 4 (3 != 4)Node number 1 (CONV_2D) failed to prepare.", "calib-shape"),
        ("reshape.cc:94 num_input_elements != num_output_elements (1536 != 48)Node number 0", "calib-shape"),
        ("conv.cc:332 input->dims->data[3] != filter->dims->data[3] (12 != 3)", "calib-shape"),
        ("conv.cc:353 input_channel % filter_input_channel != 0 (2 != 0)", "calib-shape"),
        (
            "Attempting to resize dimension 1 of tensor 0 with value 12 to 3. ResizeInputTensorStrict only allows "
            "mutating unknown dimensions identified by -1.",
            "calib-shape",
        ),
        ("Cannot set tensor: Got tensor of type NOTYPE but expected type FLOAT32 for input 0", "calib-dtype"),
        ("Cannot set tensor: Got tensor of type UINT8 but expected type FLOAT32 for input 0", "calib-dtype"),
        ("Cannot set tensor: Got value of type UINT8 but expected type FLOAT32 for input 0", "calib-dtype"),
        ("Cannot set tensor: Got value of type NOTYPE but expected type FLOAT32 for input 0", "calib-dtype"),
        ("Max and min for dynamic tensors should be recorded during calibration", "empty-calib"),
        ("Empty min/max for tensor serving_default_sequence:0", "empty-calib"),
        ("Empty min/max for tensor while/body/add", "unrun-branch"),
        ("scale_diff / output_scale <= 0.02 was not true.Node number 2 (FULLY_CONNECTED)", "bias-scale"),
    ],
)
def test_what_tensorflow_printed_for_the_fixtures(text, rule):
    assert rule in explained(in_traceback(text))[:3]


def reported_messages():
    """Each kind of failure, with the messages in backquotes on its line "Seen"."""
    path = SHARED / "reference/failure-kinds.md"
    kinds = re.findall(r"^## \d+\. `(.*?)`.*\n- Seen: (.*)", path.read_text() if path.exists() else "", re.MULTILINE)
    # These are not messages, or are only a part of one.
    fragments = {"%", "version '1'", "calib-shape", "fragile/uneven_channels", "Empty min/max for tensor"}
    fragments |= {"Operation not supported", "Invalid model:"}
    quotes = re.compile(r"`` (.*?) ``|`(.*?)`")
    return [
        (kind, double or single)
        for kind, seen in kinds
        for double, single in quotes.findall(seen)
        if (double or single) not in fragments and kind != "layout-transpose"  # Its halves are joined in PASTED.
    ]


@needs_shared
def test_every_reported_message_is_explained():
    missed = [(kind, text) for kind, text in reported_messages() if kind not in explained(in_traceback(text))]
    assert not missed, "\n".join(map(str, missed))


@pytest.mark.parametrize(
    ("model", "verdict"),
    [("gru/gru_static_tf219", "**error** `rnn-loop` at `model/gru`"), ("fashion/cnn", "The model does not confirm")],
)
def test_markdown_has_the_page_and_what_the_model_shows(model, verdict):
    question = ["explain", "factory function returned nullptr", FIXTURES / f"{model}.tflite"]
    page, shown = execute(*question, "--format", "markdown").stdout.split("## In your model\n\n")
    assert page.startswith("## rnn-loop\n") and shown.startswith(verdict)
