"""The sources of a folder, or of a few, are compiled as one unit, so each sees the others' private names."""

import json
import re
from collections import defaultdict
from pathlib import Path

from paths import BUILD

NAMESPACE = re.compile(r"^namespace ([\w:]+) \{$", re.MULTILINE)
UNNAMED = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
TYPE = r"(?:struct|class|enum class|enum) (\w+)"
FUNCTION_OR_CONSTANT = r"(?!template|using|namespace|static_assert)[\w\[][^(={\n]*?\b(\w+)(?:\(| =|\{|;)"
DEFINITION = re.compile(rf"^(?:{TYPE}|{FUNCTION_OR_CONSTANT})", re.MULTILINE)


def joined_sources():
    """Each of the product's sources that shares a unit, with that unit."""
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if re.search(r"/tqlint_\w+\.dir/Unity/unity_\D", entry["file"]):
            for source in re.findall(r'#include "(.*)"', Path(entry["file"]).read_text()):
                yield entry["file"], Path(source)


def test_no_two_files_of_a_unit_keep_the_same_name_private():
    """Two functions would become overloads, and a call might go to the other file's with no error."""
    files = defaultdict(set)
    for unit, path in joined_sources():
        text = path.read_text()
        for block in UNNAMED.findall(text):
            for names in DEFINITION.findall(block):
                files[unit, NAMESPACE.findall(text)[0], "".join(names)].add(path)
    assert len(files) > 1000
    assert not {key: names for key, names in files.items() if len(names) > 1}
