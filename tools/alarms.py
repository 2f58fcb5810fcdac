#!/usr/bin/env python3
"""Prints each model's true and false alarms, whose totals are in docs/performance.md.

Lints each model of the corpus, and each fragile one, on its own data with the right preprocessing.
An alarm is an error or a warning. It is true if EXPECTED lists its rule for that model.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[1]

# The faults of each model. These labels were made by a language model, from each model's graph, TensorFlow's
# results on it and tqlint's own trials. A model that is not listed is healthy.
EXPECTED: dict[str, set[str]] = {
    "blazeface_short": {"accuracy-loss", "concat-range"},
    "dtln_stage1": {"accuracy-loss", "concat-range", "range-clipping"},
    "keyword_transformer": {"accuracy-loss", "dsp-frontend"},
    "mnist_lstm": {"state"},
    "mobilenet_v1_025_224": {"accuracy-loss", "mediapipe-tasks"},
    "selfie_segmentation": {"accuracy-loss", "calib-count", "channel-range", "custom-op"},
    "style_transfer": {"calib-count"},
    "text_sentiment": {"accuracy-loss", "exact-values"},
    "yolox_nano": {"accuracy-loss", "calib-count", "channel-range", "swish-se"},
    "gru": {"rnn-loop"},
    "joined_head": {"accuracy-loss", "concat-range"},
    "lstm": {"state"},
    "masked_attention": {"accuracy-loss", "mask-constant"},
    "uneven_channels": {"accuracy-loss", "channel-range"},
}

Scale = float | dict[str, float]


@dataclass
class Case:
    name: str
    model: Path
    data: Path  # The folder with calib.npz and eval.npz, if the model has data.
    scale: Scale  # The model takes x * scale + offset.
    offset: float


def cases(shared: Path) -> Iterator[Case]:
    for entry in json.loads((shared / "corpus/manifest.json").read_text())["models"]:
        folder, steps = shared / "corpus" / entry["name"], entry["preprocessing"]
        yield Case(entry["name"], folder / "model.tflite", folder, steps["scale"], steps["offset"])
    for model in sorted(shared.glob("fragile/*/model.tflite")):
        yield Case(model.parent.name, model, shared / "fragile", 1 / 255, 0)


def preprocess(case: Case, source: Path, target: Path) -> Path:
    arrays = dict(np.load(source))
    for name in arrays.keys() - {"y"}:
        scale = case.scale[name] if isinstance(case.scale, dict) else case.scale
        arrays[name] = arrays[name].astype(np.float32) * np.float32(scale) + np.float32(case.offset)
    np.savez(target, **arrays)
    return target


def lint(program: Path, case: Case) -> Any:
    command: list[str | Path] = [program, case.model, "--allow", "float", "--format", "json"]
    with tempfile.TemporaryDirectory() as scratch:
        for option, name in (("--data", "calib.npz"), ("--eval", "eval.npz")):
            if (case.data / name).exists():
                command += [option, preprocess(case, case.data / name, Path(scratch) / name)]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    # Too few samples to judge by is an error too, but leaves the findings.
    if report["status"] == "error" and not report.get("outputs"):
        sys.exit(f"{case.name}: {report['error']}")
    return report


def cell(rules: set[str]) -> str:
    return ", ".join(f"`{rule}`" for rule in sorted(rules))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the models to run; all by default")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="holds corpus/ and fragile/")
    parser.add_argument("--program", type=Path, default=ROOT / "build/tqlint")
    parser.add_argument("--messages", action="store_true", help="print each finding to standard error")
    arguments = parser.parse_args()

    print("| Model | Worst output | True alarms | False alarms | Missed |\n|---|---|---|---|---|")
    true = false = missed = 0
    for case in cases(arguments.shared):
        if arguments.names and case.name not in arguments.names:
            continue
        report = lint(arguments.program, case)
        raised = {finding["rule"] for finding in report["findings"] if finding["severity"] != "note"}
        expected = EXPECTED.get(case.name, set())
        figures = [output["sqnr_db"] for output in report.get("outputs", []) if "sqnr_db" in output]
        worst = f"{min(figures):.1f} dB" if figures else "not run"
        cells = [case.name, worst, cell(raised & expected), cell(raised - expected), cell(expected - raised)]
        print(f"| {' | '.join(cells)} |", flush=True)
        true += len(raised & expected)
        false += len(raised - expected)
        missed += len(expected - raised)
        for finding in report["findings"] if arguments.messages else []:
            print(
                f"{finding['severity']}[{finding['rule']}]: {finding['message']}\n{finding['help']}\n", file=sys.stderr
            )
    print(f"| **All** | | {true} | {false} | {missed} |")


if __name__ == "__main__":
    main()
