"""Holds what tqlint says of a file for TFLite Micro against what the real one does with it."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from command import tqlint
from graphs import DTYPES, view
from harness import FLOAT_TOLERANCE, RefusedError, run_ours
from real_micro import allocates, run_micro

REFUSALS = {
    "micro-op-missing",
    "kernel-type-gap",
    "uint8-on-micro",
    "rank-batch",
    "dynamic-shape",
    "gather-index-type",
    "hybrid",
    "flex-op",
    "invalid-shape",
}
SPARE_ARENA = 1 << 20

# With these, every report tells the arena in a finding.
FLAGS = ["--target", "micro", "--max-arena", "1", "--threads", "1"]


@dataclass
class Verdict:
    refusals: list
    arena: int | None


def verdict_of(report):
    assert report["status"] != "error" or "--max-arena was not checked" in report["error"], report["error"]
    errors = [
        finding for finding in report["findings"] + report.get("superseded", []) if finding["severity"] == "error"
    ]
    sizes = [re.search(r"arena of ([\d,]+) bytes", f["message"])[1] for f in errors if f["rule"] == "arena"]
    refusals = [f"{finding['rule']}: {finding['message']}" for finding in errors if finding["rule"] in REFUSALS]
    refusals += [finding["message"] for finding in report["findings"] if "to register it" in finding["message"]]
    return Verdict(refusals, int(sizes[0].replace(",", "")) if sizes else None)


def verdicts(contents, *flags):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.tflite") for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        report = tqlint(*paths, *FLAGS, *flags).report
    return [verdict_of(part) for part in report.get("models", [report])]


def on_micro(content, inputs, verdict):
    return run_micro(content, inputs, len(view(content).subgraphs[0].outputs), (verdict.arena or 0) + SPARE_ARENA)


def our_outputs(content, inputs):
    values = run_ours(content, inputs, "--micro")
    return [values[index] for index in view(content).subgraphs[0].outputs]


def assert_alike(ours, theirs):
    for mine, real in zip(ours, theirs, strict=True):
        if mine.dtype.kind == "f":
            largest = np.abs(real[np.isfinite(real)]).max(initial=0)
            np.testing.assert_allclose(mine.ravel(), real.ravel(), rtol=0, atol=FLOAT_TOLERANCE * largest)
        else:
            np.testing.assert_array_equal(mine.ravel(), real.ravel())


def computes_alike(content, inputs, outputs):
    """True also where tqlint has no kernel to compare with."""
    try:
        assert_alike(our_outputs(content, inputs), outputs)
    except RefusedError:
        return True
    except AssertionError:
        return False
    return True


def assert_arena_is_tight(content, arena):
    assert allocates(content, arena), f"an arena of {arena} is too small"
    assert not allocates(content, int(arena / 1.1)), f"an arena of {arena} is over 10% too large"


def assert_runs_as_told(content, inputs, verdict):
    """tqlint saw no obstacle: Micro runs the file in the arena that was stated, and computes the same."""
    assert not verdict.refusals
    outcome = on_micro(content, inputs, verdict)
    assert outcome.ran, outcome.log
    assert_alike(our_outputs(content, inputs), outcome.outputs)
    assert_arena_is_tight(content, verdict.arena)


def stored_inputs(content, seed=0):
    """Values in the shapes that the file stores. Plain integers are 0 or 1, as they may be indices."""
    rng, graph = np.random.default_rng(seed), view(content).subgraphs[0]
    inputs = []
    for tensor in (graph.tensors[index] for index in graph.inputs):
        dtype, shape = DTYPES[tensor.type], () if tensor.shape is None else tuple(tensor.shape)
        if dtype.kind == "f":
            inputs.append(np.asarray(rng.standard_normal(shape), dtype))
        elif dtype.name in ("int8", "uint8", "int16"):
            inputs.append(np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape), dtype))
        else:
            inputs.append(np.asarray(rng.integers(0, 2, shape), dtype))
    return inputs
