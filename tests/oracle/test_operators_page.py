import subprocess

from harness import FLOAT_TOLERANCE
from paths import BUILD, ROOT

PAGE = ROOT / "docs/operators.md"


def test_the_page_is_what_the_operator_table_gives():
    printed = subprocess.run([BUILD / "tests/operators_page"], capture_output=True, check=True).stdout
    assert PAGE.read_bytes() == printed, "stale: run `build/tests/operators_page > docs/operators.md`"


def test_the_page_states_the_tolerance_that_the_tests_use():
    assert f"within {FLOAT_TOLERANCE} of" in PAGE.read_text(encoding="utf-8")
