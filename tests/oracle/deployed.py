"""Runs a written file as an application does: in LiteRT with its default delegate, reset only if the report says so.

`command.execute` holds every file that a passing run writes to this."""

from itertools import pairwise

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from graphs import schema, view

# With these, the user may have accepted that the file does not run.
WAIVERS = {"--ignore", "--select", "--severity", "--baseline", "--fail-on", "--config"}
# With these, the file computes something else than the model, or takes its samples in another way.
OTHER_FUNCTION = {
    "--inputs",
    "--outputs",
    "--move-normalization",
    "--split-outputs",
    "--state",
    "--samples",
    "--normalize",
    "--bgr",
}
TOLERANCE_DB = 3
FEWEST_SAMPLES = 10  # Of fewer, one that XNNPACK rounds the other way decides a softmax's figure.
LOWEST_DB = -200  # What a report gives for no signal.
HIGHEST_DB = 60  # Beyond it, the order of float sums decides.


def encode(values, detail):
    scale, zero_point = detail["quantization"]
    if scale:
        bounds = np.iinfo(detail["dtype"])
        steps = np.asarray(values / np.float32(scale), np.float64)
        values = np.clip(np.trunc(steps + np.copysign(0.5, steps)) + zero_point, bounds.min, bounds.max)
    return np.asarray(values).astype(detail["dtype"])


def decode(values, detail):
    scale, zero_point = detail["quantization"]
    return (values.astype(np.float64) - zero_point) * (scale or 1)


def run_deployed(content, samples, *, resets=False):
    """Each output's real values over all the samples, which are lists of real-valued inputs."""
    interpreter = Interpreter(model_content=content)
    for detail, value in zip(interpreter.get_input_details(), samples[0], strict=True):
        if tuple(detail["shape"]) != value.shape:
            interpreter.resize_tensor_input(detail["index"], value.shape)
    interpreter.allocate_tensors()
    inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
    results = [[] for _ in outputs]
    for sample in samples:
        if resets:
            interpreter.reset_all_variables()
        for detail, value in zip(inputs, sample, strict=True):
            interpreter.set_tensor(detail["index"], encode(value, detail))
        interpreter.invoke()
        for result, detail in zip(results, outputs, strict=True):
            result.append(decode(interpreter.get_tensor(detail["index"]), detail).ravel())
    return [np.concatenate(result) for result in results]


def sqnr_db(expected, actual):
    """With no signal it meets no limit, however well the two agree."""
    expected, actual = np.asarray(expected, "f8"), np.asarray(actual, "f8")
    signal, noise = np.sum(expected**2), np.sum((expected - actual) ** 2)
    if not signal:
        return -np.inf
    return 10 * np.log10(signal / noise) if noise else np.inf


def has_custom_operators(content):
    return any(code.builtinCode == schema.BuiltinOperator.CUSTOM for code in view(content).operatorCodes or [])


def plain_samples(path, inputs):
    """Those of a NumPy file that holds, for each input, an array of its very shape. None for any other data."""
    if path.suffix not in (".npy", ".npz") or not path.is_file():
        return None
    loaded = np.load(path)
    arrays = {"x": loaded} if path.suffix == ".npy" else dict(loaded)
    columns = []
    for detail in inputs:
        array = arrays.get(detail["name"], arrays.get("x") if len(inputs) == 1 else None)
        shape = tuple(detail["shape"])
        if array is None or array.shape[1:] not in (shape, shape[1:] if shape[:1] == (1,) else shape):
            return None
        columns.append(array.reshape(-1, *shape))
    return [list(sample) for sample in zip(*columns, strict=True)]


def check_written(words, report, cwd):
    """`words` are the arguments of a run that passed, and `report` is its JSON report if it printed one."""
    values = dict(pairwise(words))
    path = cwd / values.get("-o", values.get("--output", ""))
    if path.suffix != ".tflite" or not path.is_file() or WAIVERS & set(words):
        return
    written = path.read_bytes()
    if has_custom_operators(written):
        return
    inputs = Interpreter(model_content=written).get_input_details()
    samples = plain_samples(cwd / values.get("--eval", values.get("--data", "")), inputs)
    mean, std = (values.get(flag, default) for flag, default in (("--mean", "0"), ("--std", "1")))
    if samples is None or "," in mean + std or OTHER_FUNCTION & set(words) or not (report and report.get("outputs")):
        run_deployed(written, [[np.zeros(detail["shape"]) for detail in inputs]])
        return
    if {"--mean", "--std"} & set(words):
        samples = [[(value - np.float32(mean)) / np.float32(std) for value in sample] for sample in samples]
    resets = any("if the application does too" in finding["message"] for finding in report["findings"])
    actual = run_deployed(written, samples, resets=resets)
    if len(samples) < FEWEST_SAMPLES:
        return
    try:
        expected = run_deployed((cwd / report["model"]).read_bytes(), samples, resets=resets)
    except (RuntimeError, ValueError):  # LiteRT does not run the float model, as with Flex operators.
        return
    pairs = zip(expected, actual, strict=True)
    real = [np.inf if np.array_equal(*pair) else max(sqnr_db(*pair), LOWEST_DB) for pair in pairs]
    reported = [min(output["sqnr_db"], HIGHEST_DB) for output in report["outputs"] if output.get("sqnr_db")]
    assert min(real) >= min(reported, default=-np.inf) - TOLERANCE_DB, f"reported {reported}, but LiteRT gives {real}"
