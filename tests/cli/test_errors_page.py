"""docs/errors.md: each heading's message is explained, and each command ends in an int8 model."""

import re
import shlex

import pytest
from command import execute, tqlint
from paths import FIXTURES, ROOT

PAGE = (ROOT / "docs/errors.md").read_text()
RULES = ["rnn-loop", "invalid-shape", "gather-index-type", "calib-shape", "generator-item"]


def test_each_message_leads_to_its_rule():
    for message, rule in zip(re.findall(r"^## `(.*?)`", PAGE, re.MULTILINE), RULES, strict=True):
        assert rule in [found["rule"] for found in tqlint("explain", message).report["rules"]], message


@pytest.mark.parametrize("command", re.findall(r"^tqlint (.*)$", PAGE, re.MULTILINE))
def test_a_command_passes(command, tmp_path):
    (tmp_path / "fixtures").symlink_to(FIXTURES)
    done = execute(*shlex.split(command), cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(list(tmp_path.glob("*_int8.tflite"))) == (" -o " in command)
