"""Gets a float .tflite file from TensorFlow, which does nothing else for tqlint. It is imported only on need."""

import contextlib
import copy
import importlib
import importlib.util
import io
import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from tqlint import _native
from tqlint._errors import Error
from tqlint._keras_file import load_keras_file
from tqlint._seen import Seen

LONGEST_QUOTE = 300
SHOW_AT_END = 'text=$(tail -n 20); printf "%s\\n" "$text" >&2'
LOOP_OPERATORS = re.compile("WHILE|FlexTensorList")
_HUSH_LOCK = threading.Lock()


def _tf() -> Any:
    return importlib.import_module("tensorflow")


def _has_base(value: Any, matches: Callable[[type], bool]) -> bool:
    return any(map(matches, type(value).__mro__))


def is_converter(value: Any) -> bool:
    return _has_base(value, lambda base: base.__name__ == "TFLiteConverterBase")


def is_keras_model(value: Any) -> bool:
    return _has_base(value, lambda base: base.__name__ == "Model" and "keras" in base.__module__)


@contextlib.contextmanager
def _hushed() -> Iterator[None]:
    """Holds back what TensorFlow prints: pages of advice on attempts that are tqlint's and not the user's.

    Another process keeps the text, and shows it only if this one dies, since it then tells why.
    """
    with (
        _HUSH_LOCK,
        subprocess.Popen(["/bin/sh", "-c", SHOW_AT_END], stdin=subprocess.PIPE, start_new_session=True) as keeper,
    ):
        assert keeper.stdin is not None
        standard_error = os.dup(2)
        os.dup2(keeper.stdin.fileno(), 2)
        try:
            _tf()  # Its logger keeps the streams that it finds as it is imported.
            with contextlib.redirect_stdout(io.StringIO()):
                yield
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
            keeper.kill()


def converter_for_keras(model: Any) -> Any:
    return _tf().lite.TFLiteConverter.from_keras_model(model)


def converter_for_path(job: _native.Job, inputs: list[str], outputs: list[str]) -> Any:
    """None if the library is to read the file itself, or to say why it cannot."""
    path = os.fsdecode(job.path)
    if "tensorflow" not in sys.modules and importlib.util.find_spec("tensorflow") is None:
        return None
    folder = (os.path.dirname(path) or ".") if os.path.basename(path) == "saved_model.pb" else path
    is_saved_model = os.path.isfile(os.path.join(folder, "saved_model.pb"))
    is_keras = os.path.isfile(path) and _native.is_keras_file(job.path)
    needs_float_model = job.has_data or job.has_ranges or job.fix or inputs or outputs
    if not (is_saved_model or is_keras or (needs_float_model and is_frozen_graph(path))):
        return None
    try:
        with _hushed():
            if is_saved_model:
                return _tf().lite.TFLiteConverter.from_saved_model(folder)
            if is_keras:
                return converter_for_keras(load_keras_file(path))
            job.forget_subgraph()  # TensorFlow makes it.
            return _converter_for_frozen_graph(path, inputs, outputs)
    except Error:
        raise
    except Exception as error:
        raise Error(f"{path}: TensorFlow cannot load it: {_gist(error)}") from error


def is_frozen_graph(path: Any) -> bool:
    return os.path.isfile(path) and _native.is_frozen_graph(os.fsencode(path))


def _converter_for_frozen_graph(path: str, inputs: list[str], outputs: list[str]) -> Any:
    """Ends that are not named are the placeholders, and the nodes that nothing reads."""
    graph = _tf().compat.v1.GraphDef()
    with open(path, "rb") as file:
        graph.ParseFromString(file.read())
    read = {name.lstrip("^").partition(":")[0] for node in graph.node for name in node.input}
    inputs = inputs or [node.name for node in graph.node if node.op == "Placeholder" and node.name in read]
    outputs = outputs or [
        node.name for node in graph.node if node.input and node.op != "NoOp" and node.name not in read
    ]
    ends = ([name.removesuffix(":0") for name in names] for names in (inputs, outputs))
    return _tf().compat.v1.lite.TFLiteConverter.from_frozen_graph(path, *ends)


def _float_copy(converter: Any) -> Any:
    """A converter that quantizes nothing, and shares with the original nothing that converting changes."""
    tf = _tf()
    plain = copy.copy(converter)
    for name in ("target_spec", "_metadata", "_collected_converter_params"):
        if hasattr(converter, name):
            setattr(plain, name, copy.deepcopy(getattr(converter, name)))
    plain.optimizations = []
    plain.representative_dataset = None
    plain._experimental_full_integer_quantization_bias_type = None
    plain.target_spec.supported_types = []
    flex = set(converter.target_spec.supported_ops) & {tf.lite.OpsSet.SELECT_TF_OPS}
    plain.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, *flex]
    plain.inference_input_type = plain.inference_output_type = tf.float32
    if hasattr(converter, "inference_type"):  # The converter of TensorFlow 1
        plain.inference_type = tf.float32
        plain.quantized_input_stats = {}
        plain.default_ranges_stats = None
    return plain


def _at_batch_one(converter: Any) -> Any:
    """Only a Keras model can be traced again."""
    model = converter._keras_model
    keras = importlib.import_module("tf_keras" if _has_base(model, lambda b: "tf_keras" in b.__module__) else "keras")
    inputs = _tf().nest.map_structure(
        lambda one: keras.Input(tuple(one.shape[1:]), batch_size=1, dtype=one.dtype, name=one.name.partition(":")[0]),
        model.inputs[0] if len(model.inputs) == 1 else model.input,
    )
    plain = _float_copy(converter)
    plain._keras_model = keras.models.clone_model(model, inputs)
    plain._keras_model.set_weights(model.get_weights())
    return plain


def _with_every_operator(converter: Any) -> Any:
    """Keeps what has no built-in form, so that the rules can name its layer and a repair can replace it."""
    plain = _float_copy(converter)
    plain.target_spec.supported_ops.append(_tf().lite.OpsSet.SELECT_TF_OPS)
    plain.allow_custom_ops = True
    plain._experimental_lower_tensor_list_ops = False
    return plain


@dataclass(frozen=True)
class Retry:
    converter: Callable[[Any], Any]
    how: str


BATCH_ONE = Retry(_at_batch_one, "with a batch of 1")
EVERY_OPERATOR = Retry(_with_every_operator, "with TensorFlow's own operators kept")


def convert(converter: Any, job: _native.Job, will_be_used: bool = False) -> bool:
    """Gives the job its float model, if there can be one. `will_be_used`: the user is about to run this converter."""
    try:
        with _hushed():
            job.set_model(_float_copy(converter).convert())
        return True
    except Exception as error:
        failure = error

    is_batch_to_blame = "TensorList" in str(failure) and hasattr(converter, "_keras_model")
    for retry in [BATCH_ONE, EVERY_OPERATOR] if is_batch_to_blame else [EVERY_OPERATOR]:
        try:
            with _hushed():
                content = retry.converter(converter).convert()
        except Exception:
            continue  # The first failure is the one to report.
        job.set_model(content)
        job.add_finding(_retried(failure, retry, job.read_model().operator_types, will_be_used))
        return True
    job.lack_model()
    rule, remedy = _cause_of(failure)
    message = f"TensorFlow cannot convert the model, even to float: {_gist(failure)}"
    job.add_finding(Seen(rule, "error", message, remedy))
    return False


def _retried(failure: Exception, retry: Retry, operators: set[str], will_be_used: bool) -> Seen:
    rule, remedy = _cause_of(failure)
    # Where the cause shows in the file, the library's own finding is the error, and names the layer.
    shows = retry is EVERY_OPERATOR or any(map(LOOP_OPERATORS.match, operators))
    if retry is BATCH_ONE:
        remedy = "Fix the batch where the model is built:\n  keras.Input(shape, batch_size=1)"
    elif "TensorList" in str(failure):
        remedy = "The cause is a loop over an open batch. Export the model with a batch of 1, or let tqlint repair it."
    message = f"TensorFlow cannot convert the model as it is, even to float, so it was converted {retry.how}"
    return Seen(rule, "error" if will_be_used and not shows else "note", message, remedy, (_gist(failure),))


def _cause_of(failure: Exception) -> tuple[str, str]:
    """The rule that explains the failure, and its remedy."""
    rules = json.loads(_native.explain(_printable(str(failure))))["rules"]
    rule = (rules or json.loads(_native.explain("conversion-failure"))["rules"])[0]
    return rule["rule"], rule["remedy"]


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _gist(error: Exception) -> str:
    """The line that says what went wrong, out of pages of locations."""
    text = _printable(str(error)).strip()
    lines = re.findall(r"error: (?:loc\(.*\)\): )?(.+)", text) or text.splitlines()[-1:]
    return str(lines[0].strip()[:LONGEST_QUOTE]) if lines else type(error).__name__
