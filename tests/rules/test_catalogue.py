"""What holds for every rule."""

import re

import pytest
from command import execute, tqlint
from paths import ROOT
from rule_support import SNAPSHOTS

RULES = tqlint("rules").report["rules"]
IDS = [rule["rule"] for rule in RULES]
SECTIONS = ["detects", "hurts", "example", "remedy"]


def test_the_manual_is_what_the_rules_give():
    printed = execute("rules", "--format", "markdown").stdout
    stored = (ROOT / "docs/rules.md").read_text(encoding="utf-8")
    assert stored == printed, "stale: run `build/tqlint rules --format markdown > docs/rules.md`"


def test_ids_are_unique_and_of_one_form():
    assert len(set(IDS)) == len(IDS)
    assert all(re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name) for name in IDS)


def test_every_entry_in_the_source_has_a_page():
    sources = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "rules").rglob("*.cc"))
    assert set(re.findall(r'\.id = "(.*?)"', sources)) == set(IDS)


@pytest.mark.parametrize("rule", RULES, ids=IDS)
def test_the_page_is_whole(rule):
    assert rule["summary"] and not rule["summary"].endswith(".")
    assert all(rule[section] for section in SECTIONS)


def test_every_rule_with_a_check_has_a_snapshot():
    checked = {rule["rule"] for rule in RULES if rule["stage"] != "page"}
    assert checked == {path.name.partition(".")[0] for path in SNAPSHOTS.iterdir()}


def test_pages_name_only_rules_and_flags_that_exist():
    flags = set(re.findall(r"--[a-z-]+", execute("--help").stdout))
    for rule in RULES:
        text = " ".join(rule[section] for section in SECTIONS)
        assert set(re.findall(r"`(--[a-z-]+)[ `]", text)) <= flags, rule["rule"]
        assert set(re.findall(r"[Ss]ee `([a-z0-9-]+)`", text)) <= set(IDS), rule["rule"]


def test_folders_of_rules_share_code_only_through_support():
    for path in [*ROOT.glob("rules/*/*.cc"), *ROOT.glob("rules/*/*.h")]:
        assert set(re.findall(r'#include "rules/(\w+)/', path.read_text())) <= {path.parent.name, "support"}, path
