"""Runs one model in tqlint's interpreter and in LiteRT's reference kernels, and compares every tensor."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from command import tqlint
from deployed import encode
from graphs import DTYPES, Graph, schema, view
from paths import BUILD

# Float results may differ by this share of the tensor's largest value: sums are taken in another order.
FLOAT_TOLERANCE = 1e-5


class RefusedError(Exception):
    """tqlint's interpreter would not run the model. `kind` is invalid, unsupported, failed or error."""

    def __init__(self, kind, message):
        super().__init__(f"{kind}: {message}")
        self.kind = kind


def content_of(model):
    return model.build() if isinstance(model, Graph) else model


def run_ours(model, inputs, *flags):
    """The first subgraph's inputs and computed tensors, by index."""
    content = content_of(model)
    tensors = view(content).subgraphs[0].tensors
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.tflite").write_bytes(content)
        arguments = [*flags, folder / "model.tflite"]
        for i, value in enumerate(inputs):
            (folder / f"{i}.bin").write_bytes(np.asarray(value).tobytes())
            arguments += [folder / f"{i}.bin", " ".join(map(str, np.shape(value)))]
        done = subprocess.run([BUILD / "tests/trace_model", *arguments], capture_output=True, check=False)
    assert done.returncode in (0, 1), f"exit {done.returncode}: {done.stderr}"
    if done.returncode:
        raise RefusedError(*done.stderr.decode().strip().split(": ", 1))

    values, at = {}, 0
    while at < len(done.stdout):
        end = done.stdout.index(b"\n", at)
        index, size, *shape = map(int, done.stdout[at:end].split())
        at = end + 1 + size
        if tensors[index].type in DTYPES:
            values[index] = np.frombuffer(done.stdout[end + 1 : at], DTYPES[tensors[index].type]).reshape(shape)
    return values


def litert(model, resolver=OpResolverType.BUILTIN_REF):
    return Interpreter(
        model_content=content_of(model),
        experimental_op_resolver_type=resolver,
        experimental_preserve_all_tensors=True,
    )


def invoke(interpreter, inputs):
    details = interpreter.get_input_details()
    for detail, value in zip(details, inputs, strict=True):
        if tuple(detail["shape"]) != np.shape(value):
            interpreter.resize_tensor_input(detail["index"], np.shape(value))
    interpreter.allocate_tensors()
    interpreter.reset_all_variables()
    for detail, value in zip(details, inputs, strict=True):
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()


def unstored_tensors(model):
    """LiteRT gives no storage to a value that a loop passes through and nothing reads afterwards."""
    graph = model.subgraphs[0]
    loops = [op for op in graph.operators or [] if isinstance(op.builtinOptions, schema.WhileOptionsT)]
    if not loops:
        return set()
    read = {i for op in graph.operators if op.inputs is not None for i in op.inputs} | set(graph.outputs)
    unstored = set()
    for loop in loops:
        body = model.subgraphs[loop.builtinOptions.bodySubgraphIndex]
        unstored |= {i for i, given, back in zip(loop.outputs, body.inputs, body.outputs, strict=True) if given == back}
    return unstored - read


def assert_agrees(model, inputs, tolerance=FLOAT_TOLERANCE, resolver=OpResolverType.BUILTIN_REF):
    """Integer tensors agree bit for bit, float ones within the tolerance. Returns our tensors, by index."""
    content = content_of(model)
    interpreter = litert(content, resolver)
    invoke(interpreter, inputs)
    ours = run_ours(content, inputs)
    graph = view(content).subgraphs[0]
    assert {i for i in graph.outputs if graph.tensors[i].type in DTYPES} <= ours.keys()
    for index in unstored_tensors(view(content)):
        del ours[index]
    for index, value in ours.items():
        where = f"tensor {index}, {graph.tensors[index].name}"
        if value.size == 0:  # LiteRT will not hand out a tensor that has no storage.
            shapes = {detail["index"]: tuple(detail["shape"]) for detail in interpreter.get_tensor_details()}
            assert value.shape == shapes[index], where
            continue
        theirs = interpreter.get_tensor(index)
        assert value.shape == theirs.shape, where
        if value.dtype.kind in "fc":
            largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
            np.testing.assert_allclose(value, theirs, rtol=0, atol=tolerance * largest, err_msg=where)
        else:
            np.testing.assert_array_equal(value, theirs, err_msg=where)
    return ours


def quantize(model, samples, *flags):
    """Runs tqlint on a float model. `samples` is a list of input lists. Returns the report and the file, or None."""
    content = content_of(model)
    graph = view(content).subgraphs[0]
    names = [graph.tensors[i].name.decode() for i in graph.inputs]
    with tempfile.TemporaryDirectory() as name:
        source, data, out = (Path(name) / file for file in ("model.tflite", "data.npz", "out.tflite"))
        source.write_bytes(content)
        np.savez(data, **dict(zip(names, map(np.stack, zip(*samples, strict=True)), strict=True)))
        run = tqlint(source, "--data", data, "-o", out, *flags)
        return run.report, out.read_bytes() if out.exists() else None


def encoded(content, inputs):
    """Real-valued inputs as a quantized model takes them."""
    return [encode(*pair) for pair in zip(inputs, litert(content).get_input_details(), strict=True)]


def assert_quantizes(model, samples, *flags, min_sqnr_db=25):
    """tqlint makes an all-integer model of it, which LiteRT's kernels load and compute as tqlint does."""
    report, quantized = quantize(model, samples, *flags)
    assert quantized, report
    types = {tensor.type for graph in view(quantized).subgraphs for tensor in graph.tensors}
    assert schema.TensorType.FLOAT32 not in types
    assert min(output["sqnr_db"] for output in report["outputs"]) >= min_sqnr_db, report["outputs"]
    inputs = encoded(quantized, samples[0])
    assert_agrees(quantized, inputs)
    invoke(litert(quantized, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES), inputs)
    return report, quantized
