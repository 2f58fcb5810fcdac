"""The tqlint command. It is the native one, and also takes the models that TensorFlow can convert."""

import os
import signal
import sys

from tqlint import _native, _tensorflow


def _prepare(job: _native.Job, inputs: list[str], outputs: list[str]) -> None:
    converter = _tensorflow.converter_for_path(job, inputs, outputs)
    if converter is not None:
        _tensorflow.convert(converter, job)


def main() -> int:
    # Python's own handlers would not run until the library returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    return _native.run_command([os.fsencode(word) for word in sys.argv[1:]], _prepare)


if __name__ == "__main__":
    sys.exit(main())
