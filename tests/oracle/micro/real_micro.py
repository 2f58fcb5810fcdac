"""Runs models in the real TFLite Micro. It aborts on some, so it runs in micro_server.py."""

import atexit
import functools
import pickle
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

pytest.importorskip("tflite_micro", reason="the tflite-micro package is not installed")


@dataclass
class Outcome:
    outputs: list | None
    log: str

    @property
    def ran(self):
        """Some kernels print a complaint, write nothing and report success."""
        return self.outputs is not None and not self.log


@functools.cache
def server():
    """The process, and the file that holds what Micro prints."""
    log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
    words = [sys.executable, "-W", "ignore", Path(__file__).with_name("micro_server.py")]
    process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
    atexit.register(process.communicate)
    assert pickle.load(process.stdout) == "ready"
    return process, log


def run_micro(content, inputs, output_count, arena_size, fill=0):
    """Each byte of the arena starts as `fill`. With None for `inputs`, it only allocates."""
    process, log = server()
    log.truncate(0)
    pickle.dump((content, inputs, output_count, arena_size, fill), process.stdin)
    process.stdin.flush()
    outputs, ending = pickle.load(process.stdout)
    assert ending != -signal.SIGALRM, "TFLite Micro did not finish"
    log.seek(0)
    return Outcome(outputs, log.read().decode(errors="replace"))


def allocates(content, arena_size):
    return run_micro(content, None, 0, arena_size).ran
