"""The three tests that every rule has: it fires, a near miss does not, and its text is as committed.

    fires("rnn-loop", FIXTURES / "gru/gru_static_tf219.tflite", severity="error")
    silent("rnn-loop", graph)
    snapshot("fake-calib", graph, "--data", np.ones((9, 4), np.float32))

Each takes the command's arguments. A Graph or bytes is saved as a model, an array as .npy and a dict of arrays as
.npz, under names that do not change. TQLINT_UPDATE_SNAPSHOTS=1 rewrites the snapshots of the tests that run.
"""

import functools
import math
import os
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from command import execute, tqlint
from graphs import Graph
from paths import FIXTURES, ROOT

SNAPSHOTS = Path(__file__).parent / "snapshots"
UPDATE = "TQLINT_UPDATE_SNAPSHOTS"
NUMBER = re.compile(r"(?<![\w.])(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?)")


def unused_name(folder, stem, suffix):
    count = len(list(folder.glob(f"{stem}*{suffix}")))
    return f"{stem}{count + 1 if count else ''}{suffix}"


def place(folder, argument):
    """Makes the argument a path relative to the folder, if it stands for a file."""
    if isinstance(argument, Graph):
        argument = argument.build()
    if isinstance(argument, bytes):
        name = unused_name(folder, "model", ".tflite")
        (folder / name).write_bytes(argument)
    elif isinstance(argument, np.ndarray):
        np.save(folder / (name := unused_name(folder, "samples", ".npy")), argument)
    elif isinstance(argument, dict):
        np.savez(folder / (name := unused_name(folder, "samples", ".npz")), **argument)
    elif isinstance(argument, Path) and argument.is_relative_to(FIXTURES):
        name = argument.relative_to(ROOT)
    elif isinstance(argument, Path) and argument.exists():
        name = unused_name(folder, argument.stem, argument.suffix)
        (folder / name).symlink_to(argument.resolve())
    else:
        name = argument
    return name


@contextmanager
def staged(arguments):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "fixtures").symlink_to(FIXTURES)
        yield folder, [place(folder, argument) for argument in arguments]


def lint(*arguments):
    """The command's status and JSON report."""
    with staged(arguments) as (folder, placed):
        return tqlint(*placed, cwd=folder)


def lint_without_trials(*arguments):
    """Looking for the next step can take many times as long as the job. --force skips it, but would write a file."""
    return lint(*arguments) if any(str(word) == "-o" for word in arguments) else lint(*arguments, "--force")


def fires(rule, *arguments, severity=None):
    """Asserts that the rule has exactly one finding, and returns it."""
    run = lint_without_trials(*arguments)
    found = run.findings(rule)
    assert len(found) == 1, run
    assert severity in (None, found[0]["severity"]), found[0]
    return found[0]


@functools.cache
def rule_ids():
    return {rule["rule"] for rule in tqlint("rules").report["rules"]}


def silent(rule, *arguments):
    """Asserts that the job ran and that the rule found nothing, and returns the run."""
    assert rule in rule_ids(), f"there is no rule {rule}"
    run = lint_without_trials(*arguments)
    assert run.status != 2, run.report["error"]
    assert not run.findings(rule), run.findings(rule)
    return run


def is_near(left, right):
    """Whether two printed figures are within 5%, or one in their last decimal place."""
    decimals = len(left.partition(".")[2])
    last_place = 1.01 * 10**-decimals if decimals and "e" not in left else 0
    return math.isclose(float(left.replace(",", "")), float(right.replace(",", "")), rel_tol=0.05, abs_tol=last_place)


def reads_alike(left, right):
    """Whether two texts differ only in line breaks and by the little that float sums differ between processors."""
    left, right = (NUMBER.split(" ".join(text.split())) for text in (left, right))
    return left[::2] == right[::2] and all(map(is_near, left[1::2], right[1::2]))


def snapshot(rule, *arguments, case=None):
    """Compares the rule's findings, as the terminal shows them, with snapshots/RULE.txt or RULE.CASE.txt."""
    with staged(arguments) as (folder, placed):
        done = execute(*placed, cwd=folder, env={**os.environ, "NO_COLOR": "1", "COLUMNS": "110"})
    blocks = [block for block in done.stdout.split("\n\n") if re.search(rf"\A\w+\[{rule}\]|= {rule}: ", block)]
    assert blocks, f"{rule} did not fire:\n{done.stdout}{done.stderr}"
    text = "\n\n".join(blocks) + "\n"

    path = SNAPSHOTS / (f"{rule}.{case}.txt" if case else f"{rule}.txt")
    if os.environ.get(UPDATE):
        path.write_text(text, encoding="utf-8")
    assert path.exists(), f"{path.name} is missing: run this test with {UPDATE}=1"
    expected = path.read_text(encoding="utf-8")
    is_measured = any(str(argument).startswith(("--data", "--eval")) for argument in placed)
    if not (is_measured and reads_alike(expected, text)):
        assert text == expected, f"if the change is meant, run this test with {UPDATE}=1"
