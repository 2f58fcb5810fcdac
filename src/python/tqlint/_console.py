"""Standard error, be it a terminal, a notebook's cell or a file."""

import os
import shutil
import sys

BAR_WIDTH = 30
NARROWEST, USUAL, WIDEST = 60, 110, 140


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def _is_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


def style() -> tuple[bool, int]:
    """Whether text may have colour, and how wide it may be."""
    if not _is_terminal():
        return False, USUAL
    return not os.environ.get("NO_COLOR"), min(max(shutil.get_terminal_size().columns, NARROWEST), WIDEST)


def show(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)


class ProgressBar:
    """A bar that erases itself. It shows only where a person is watching."""

    def __init__(self, quiet: bool) -> None:
        self._is_shown = not quiet and (_is_terminal() or _is_notebook())
        self._line = ""

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    def __call__(self, stage: str, done: int, total: int) -> None:
        self._draw(f"{stage} [{'=' * (BAR_WIDTH * done // total):{BAR_WIDTH}}] {done}/{total}" if done < total else "")

    def _draw(self, line: str) -> None:
        if self._is_shown and line != self._line:
            # Spaces erase the last line, since a notebook obeys no escape code for that.
            show(f"\r{line:{len(self._line)}}\r")
            self._line = line
