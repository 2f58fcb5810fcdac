"""Findings that only Python can see, on their way to the library's engine."""

from dataclasses import dataclass
from typing import Literal

from tqlint._native import Input

Severity = Literal["note", "warning", "error"]


@dataclass(frozen=True)
class Seen:
    rule: str
    severity: Severity
    message: str
    help: str  # Each line is a paragraph, and one that starts with spaces is code.
    explains: tuple[str, ...] = ()
    input: Input | None = None
    fixable: bool = False
