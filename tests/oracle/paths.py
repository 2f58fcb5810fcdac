"""Where the tests find the build, the fixtures and the optional corpus."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TQLINT_BUILD", ROOT / "build"))
FIXTURES = ROOT / "fixtures"
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the corpus of public models (../shared) is absent")
