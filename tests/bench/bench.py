"""Prints the tables of docs/performance.md: ./dev bench [TABLE...] [--models NAME|FOLDER...]

A folder holds model.tflite and calib.npz, as those of pretrained.py do. FOLDER/NAME.npz takes other samples.
Run it on an idle machine. Only the ratios within one run mean anything.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "oracle"))

import costs  # noqa: E402
from graphs import Graph, options  # noqa: E402
from paths import BUILD, FIXTURES, ROOT  # noqa: E402

MODELS = ["mobilenet_v2", "mobilenet_v3", "encoder", "unet", "resnet50"]
ZOO = BUILD / "zoo"
TQLINT = BUILD / "tqlint"
TENSORFLOW = ROOT / ".venv-tensorflow/bin/python"
EDGE = ROOT / ".venv-edge/bin/python"

# A child starts with its parent's peak memory, so a small process does the starting.
LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stderr=subprocess.DEVNULL).pid, 0)
print("", time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


@dataclass
class Cost:
    seconds: float
    megabytes: float
    last_word: str


def cost_of(*command, runs=1, may_fail=False):
    """Of the fastest run, or None if it fails and may. Findings are no failure of tqlint."""
    runs_made = []
    for _ in range(runs):
        launch = [sys.executable, "-IS", "-c", LAUNCHER, *map(str, command)]
        *printed, seconds, megabytes, status = subprocess.check_output(launch, text=True).split()
        if int(status) not in ((0, 1) if command[0] == TQLINT else (0,)):
            if may_fail:
                return None
            sys.exit(f"exit status {status}: {' '.join(map(str, command))}")
        runs_made.append(Cost(float(seconds), float(megabytes), printed[-1]))
    return min(runs_made, key=lambda cost: cost.seconds)


def files_of(name):
    if name.endswith(".npz"):
        return Path(name).with_name("model.tflite"), Path(name)
    folder = ZOO / name if name in MODELS else Path(name)
    if name in MODELS and not (folder / "calib.npz").exists():
        subprocess.run([TENSORFLOW, HERE / "zoo.py", ZOO, name], check=True, capture_output=True)
    return folder / "model.tflite", folder / "calib.npz"


def label_of(name):
    model, data = files_of(name)
    return model.parent.name if data.stem == "calib" else f"{model.parent.name}, {data.stem}"


def job(model, data, folder):
    return [TQLINT, model, "--data", data, "-o", folder / "int8.tflite", "--force", "--no-config", "--format", "json"]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" + "|---:" * (len(cells) - 1) + "|")


def whole_job(models, folder):
    heading("Model", "TensorFlow", "ai-edge-quantizer", "tqlint", "Times faster", "Share of memory", "tqlint --fix")
    ratios = []
    for name in models:
        files = files_of(name)
        theirs = cost_of(TENSORFLOW, HERE / "rivals.py", "tensorflow", *files, may_fail=name not in MODELS)
        edge = cost_of(EDGE, HERE / "rivals.py", "edge", *files)
        ours = cost_of(*job(*files, folder), runs=3)
        fixing = cost_of(*job(*files, folder), "--fix")
        if theirs:
            ratios.append(float(theirs.last_word) / ours.seconds)
        row(
            label_of(name),
            f"{float(theirs.last_word):.1f} s, {theirs.megabytes:,.0f} MB" if theirs else "fails",
            f"{float(edge.last_word):.1f} s",
            f"{ours.seconds:.2f} s, {ours.megabytes:,.0f} MB",
            f"{ratios[-1]:.1f}" if theirs else "",
            f"{ours.megabytes / theirs.megabytes:.2f}" if theirs else "",
            f"{fixing.seconds:.1f} s, {fixing.megabytes:,.0f} MB",
        )
    if ratios:
        row("Geometric mean", "", "", "", f"{np.exp(np.mean(np.log(ratios))):.1f}", "", "")


def settling(models, folder):
    """With --eval every layer is measured on all the samples, even if they are the same ones."""
    heading("Model", "Samples", "Layers that stop early", "Fewest", "Most", "Largest difference, dB")
    for name in models:
        model, data = files_of(name)
        early, whole = (
            json.loads(subprocess.run([*job(model, data, folder), *more], capture_output=True, check=False).stdout)
            for more in ([], ["--eval", data])
        )
        count = whole["samples"]["evaluation"]
        used = [layer.get("samples", count) for layer in early["layers"]]
        pairs = zip(early["layers"], whole["layers"], strict=True)
        apart = max(abs(a.get(key, 0) - b.get(key, 0)) for a, b in pairs for key in ("sqnr_db", "local_sqnr_db"))
        stopped = f"{sum(n < count for n in used)} of {len(used)}"
        row(label_of(name), count, stopped, min(used), max(used), f"{apart:.2f}")


def interpreters(models, folder):
    heading("Model", "Float, ms", "XNNPACK", "Ratio", "int8, ms", "XNNPACK", "Ratio", "Gain from two threads")
    for name in models:
        model, data = files_of(name)
        cost_of(*job(model, data, folder), "--samples", 10, "--min-sqnr", -200)
        samples = 4 if name == "resnet50" else 30
        cells, gains = [], []
        for path in (model, folder / "int8.tflite"):
            one, two = (float(cost_of(BUILD / "tests/time_model", path, n, samples).last_word) for n in (1, 2))
            theirs = costs.milliseconds(path, [rows[:1] for rows in np.load(data).values()])
            cells += [f"{one:.1f}", f"{theirs:.1f}", f"{one / theirs:.2f}"]
            gains.append(f"{one / two:.2f}")
        row(label_of(name), *cells, ", ".join(gains))


def graph_lint(_models, _folder):
    heading("Model", "tqlint", "TensorFlow's Analyzer", "The same without start-up")
    large, data = files_of("resnet50")
    for name, model in (("resnet50, 100 MB", large), ("A CNN of 60 kB", FIXTURES / "fashion/cnn.tflite")):
        ours = cost_of(TQLINT, model, "--no-config", runs=9)
        theirs = cost_of(TENSORFLOW, HERE / "rivals.py", "analyzer", model, data)
        row(name, *(f"{1000 * float(s):,.0f} ms" for s in (ours.seconds, theirs.seconds, theirs.last_word)))


def dense_chain(layers, width, rows):
    """Each layer has weights of its own, which keep the signal as it is and round without loss."""
    graph = Graph()
    x = graph.input([rows, width], name="x")
    for layer in range(layers):
        weights = graph.constant(np.roll(np.eye(width, dtype=np.float32), layer + 1, axis=0))
        y = graph.tensor(shape=[rows, width]) if layer + 1 < layers else graph.output(shape=[rows, width])
        graph.op("FULLY_CONNECTED", [x, weights, -1], [y], options("FullyConnectedOptions"))
        x = y
    return graph.build()


def growth(_models, folder):
    heading("Operators", "Samples", "Model", "Graph lint", "Whole job", "Peak memory")
    by_samples = [(100, samples, 64, 16) for samples in (100, 1000, 10_000)]
    by_operators = [(operators, 100, 64, 16) for operators in (1000, 10_000)]
    model, data = folder / "chain.tflite", folder / "chain.npy"
    for operators, samples, width, rows in [*by_samples, *by_operators, (60, 10, 2048, 1)]:
        model.write_bytes(dense_chain(operators, width, rows))
        np.save(data, np.random.default_rng(0).standard_normal((samples, rows, width), np.float32))
        lint = cost_of(TQLINT, model, "--no-config", runs=2)
        whole = cost_of(*job(model, data, folder), runs=2)
        row(
            f"{operators:,}",
            f"{samples:,}",
            f"{model.stat().st_size / 1e6:,.0f} MB",
            f"{1000 * lint.seconds:,.0f} ms",
            f"{whole.seconds:.2f} s",
            f"{whole.megabytes:,.0f} MB",
        )


def scheme_costs(_models, folder):
    heading("Operator", "int8, ps", "int16", "dynamic", "float", "Ethos-U55 int8, cycles", "int16")
    for name in costs.OPERATORS:
        row(name, *(f"{cost:.3g}" if cost else "" for cost in costs.costs_of(name, folder)))


TABLES = {
    "costs": scheme_costs,
    "job": whole_job,
    "settling": settling,
    "interpreter": interpreters,
    "lint": graph_lint,
    "growth": growth,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"{', '.join(TABLES)} (default: all)")
    parser.add_argument("--models", nargs="+", default=MODELS, metavar="NAME|FOLDER", help=", ".join(MODELS))
    parser.add_argument("--tensorflow", default=TENSORFLOW, metavar="PYTHON", help="one with another build of it")
    parser.add_argument("--edge", default=EDGE, metavar="PYTHON", help="one with ai-edge-quantizer")
    arguments = parser.parse_args()
    TENSORFLOW, EDGE = arguments.tensorflow, arguments.edge
    if unknown := set(arguments.tables) - TABLES.keys():
        parser.error(f"there is no table {unknown.pop()}")
    with tempfile.TemporaryDirectory() as scratch:
        for table in arguments.tables or TABLES:
            TABLES[table](arguments.models, Path(scratch))
