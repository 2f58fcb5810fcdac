"""Draws the README's diagram, docs/images/diagram.svg, with a built tqlint."""

import argparse
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FASHION = ROOT / "fixtures" / "fashion"
FINDINGS_FAILED_THE_RUN = 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tqlint", type=Path, default=ROOT / "build" / "tqlint")
    parser.add_argument("--output", type=Path, default=ROOT / "docs" / "images" / "diagram.svg")
    arguments = parser.parse_args()

    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    data = ["--data", "calib.npz", "--eval", "eval.npz", "--std", "255"]
    command = [arguments.tqlint.resolve(), "joined_head.tflite", *data, "--graph", arguments.output.resolve()]
    status = subprocess.run(command, cwd=FASHION, stdout=subprocess.DEVNULL, check=False).returncode
    if status != FINDINGS_FAILED_THE_RUN:
        sys.exit(f"the diagram is meant to show a damaged model, but tqlint exited with {status}")


if __name__ == "__main__":
    main()
