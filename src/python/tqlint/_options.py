"""Keywords as the text that the library's option table reads."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tqlint import _native
from tqlint._errors import Error

Keywords = list[tuple[str, bytes | None]]


def keywords_of(options: Mapping[str, Any]) -> Keywords:
    """None leaves an option alone, and False takes back what a configuration file says."""
    keywords: Keywords = []
    for keyword, value in options.items():
        form, repeats = _native.option_form(keyword)
        if value is None:
            continue
        if isinstance(value, bool | np.bool_):
            if value and form:
                raise Error(f"{keyword} takes {form}, not True")
            keywords.append((keyword, b"" if value else None))
        elif not form:
            raise Error(f"{keyword} is True or False, not {value!r}")
        else:
            keywords += [(keyword, os.fsencode(text)) for text in _texts(value, repeats)]
    return keywords


def _texts(value: Any, repeats: bool) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{name}={_text(item)}" for name, item in value.items()]
    if repeats and _is_list(value):
        value = _items(value)
        if all(isinstance(item, str | os.PathLike) for item in value):
            return [_text(item) for item in value]
    return [_text(value)]


def _text(value: Any) -> str:
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    if isinstance(value, type) and issubclass(value, np.generic):
        return np.dtype(value).name
    if hasattr(value, "as_numpy_dtype"):  # tf.int8
        return str(value.name)
    return ",".join(map(_text, _items(value))) if _is_list(value) else str(value)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def _items(value: Any) -> list[Any]:
    return sorted(value) if isinstance(value, set | frozenset) else list(value)
