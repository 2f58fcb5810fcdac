"""Repairs a model with tqlint, and holds the result against LiteRT."""

import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from graphs import DTYPES, schema, view
from harness import assert_quantizes, content_of, invoke, litert, run_ours
from paths import BUILD

NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


@dataclass
class Repaired:
    content: bytes
    fixes: list
    refusals: list

    @property
    def operators(self):
        return operators_of(self.content)


def operators_of(content):
    model = view(content)
    codes = [NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)] for code in model.operatorCodes]
    return Counter(codes[op.opcodeIndex] for graph in model.subgraphs for op in graph.operators)


def attempt(model, shape=None):
    """The finished process, and the file that it wrote."""
    with tempfile.TemporaryDirectory() as name:
        source, out = Path(name) / "model.tflite", Path(name) / "out.tflite"
        source.write_bytes(content_of(model))
        pin = [" ".join(map(str, shape))] if shape else []
        command = [BUILD / "tests/repair_model", source, out, *pin]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode in (0, 1), f"exit {done.returncode}: {done.stderr}"
        return done, out.read_bytes() if out.exists() else None


def repair(model, shape=None):
    done, content = attempt(model, shape)
    assert done.returncode == 0, done.stderr
    lines = [line.split(" ", 1) for line in done.stdout.splitlines()]
    return Repaired(content, *([text for word, text in lines if word == kind] for kind in ("fixed", "refused")))


def samples_for(content, count=16, shape=None, low=-1):
    rng, graph = np.random.default_rng(0), view(content).subgraphs[0]
    tensors = [graph.tensors[i] for i in graph.inputs]
    return [[rng.uniform(low, 1, shape or t.shape).astype(DTYPES[t.type]) for t in tensors] for _ in range(count)]


def outputs_of(content, inputs, interpreter=None):
    """From LiteRT; but it has no kernels for Flex and MediaPipe operators, and tqlint's stand in for those."""
    if "CUSTOM" in operators_of(content):
        values = run_ours(content, inputs)
        return [values[i] for i in view(content).subgraphs[0].outputs]
    interpreter = interpreter or litert(content)
    invoke(interpreter, inputs)
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def interface_of(content):
    model = view(content)
    graph = model.subgraphs[0]

    def named(bindings):
        return [(binding.name, graph.tensors[binding.tensorIndex].name) for binding in bindings]

    signatures = [(s.signatureKey, named(s.inputs), named(s.outputs)) for s in model.signatureDefs or []]
    return [(graph.tensors[i].name, graph.tensors[i].type) for i in (*graph.inputs, *graph.outputs)], signatures


def assert_same_function(original, repaired, inputs):
    """In LiteRT's reference kernels, and as an application would run it."""
    expected = outputs_of(original, inputs)
    for interpreter in (litert(repaired), Interpreter(model_content=repaired)):
        for wanted, found in zip(expected, outputs_of(repaired, inputs, interpreter), strict=True):
            assert wanted.shape == found.shape
            np.testing.assert_allclose(found, wanted, rtol=0, atol=2e-4 * np.abs(wanted).max())


def assert_repairs(model, *flags, shape=None, low=-1, twin=None, quantizes=True, min_sqnr_db=20):
    """The repaired file has the same interface and function, and nothing unused, and goes to int8 throughout.

    `twin` gives the function where the original does not run."""
    original = content_of(model)
    repaired = repair(original, shape)
    assert repaired.fixes and not repaired.refusals, repaired.refusals
    assert interface_of(repaired.content) == interface_of(original)
    written = view(repaired.content)
    used = {op.opcodeIndex for graph in written.subgraphs for op in graph.operators}
    assert len(written.subgraphs) == 1 and len(used) == len(written.operatorCodes)

    samples = samples_for(twin or repaired.content, low=low)
    assert_same_function(twin or original, repaired.content, samples[0])
    if quantizes:
        assert_quantizes(repaired.content, samples, "--force", *flags, min_sqnr_db=min_sqnr_db)
    assert not repair(repaired.content).fixes
    return repaired


def assert_untouched(model):
    repaired = repair(model)
    assert not repaired.fixes
    assert repaired.operators == operators_of(content_of(model))
    return repaired
