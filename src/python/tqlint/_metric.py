"""The user's own score, as the library calls it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tqlint._errors import Error

Outputs = list[tuple[bytes, list[int]]]


def _arrays(outputs: Outputs) -> list[Any]:
    return [np.frombuffer(content, np.float32).reshape(shape).copy() for content, shape in outputs]


def scorer_of(metric: Any) -> Callable[[Outputs, Outputs, int | None], float]:
    if not callable(metric):
        raise Error(f"metric is a function of (expected, found, label), not {type(metric).__name__}")

    def score(expected: Outputs, found: Outputs, label: int | None) -> float:
        result = metric(_arrays(expected), _arrays(found), label)
        try:
            return float(np.asarray(result).item())
        except (TypeError, ValueError):
            raise Error(f"the metric gave {result!r}, where one number from 0 to 1 is needed") from None

    return score
