"""Answers the pickled requests of real_micro.py. A child serves them until Micro ends it, and another takes over.

To start a process for each model would take ten times as long as Micro does."""

import contextlib
import ctypes
import os
import pickle
import resource
import signal
import sys

from tflite_micro import runtime

MOST_SECONDS = 120
M_PERTURB = -6
LIBC = ctypes.CDLL(None)


def answer(message):
    pickle.dump(message, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def outputs_of(content, inputs, output_count, arena_size, fill):
    # A static arena starts as zeros, and one from the heap as anything.
    LIBC.mallopt(M_PERTURB, 0xFF ^ fill)
    with contextlib.suppress(Exception):
        interpreter = runtime.Interpreter.from_bytes(content, arena_size=arena_size)
        if inputs is not None:
            for index, value in enumerate(inputs):
                interpreter.set_input(value, index)
            interpreter.invoke()
        return [interpreter.get_output(index) for index in range(output_count)]
    return None


def serve():
    while sys.stdin.buffer.peek():
        signal.alarm(MOST_SECONDS)
        outputs = outputs_of(*pickle.load(sys.stdin.buffer))
        signal.alarm(0)
        answer((outputs, 0))


resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
answer("ready")
while child := os.fork():
    ending = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if ending == 0:
        sys.exit()
    answer((None, ending))
serve()
