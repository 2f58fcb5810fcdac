"""What the package raises."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqlint._report import Report


class Error(Exception):
    """tqlint could not do its job: a wrong option, or a file that is missing or unreadable."""

    __module__ = "tqlint"


class LintError(Exception):
    """Findings failed the run. `report` holds them."""

    __module__ = "tqlint"
    report: Report
