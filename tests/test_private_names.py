"""The sources of a folder are compiled as one unit, so a name that is private to one file is seen by the others."""

import re
from collections import defaultdict

from paths import ROOT

NAMESPACE = re.compile(r"^namespace ([\w:]+) \{$", re.MULTILINE)
UNNAMED = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
TYPE = r"(?:struct|class|enum class|enum) (\w+)"
FUNCTION_OR_CONSTANT = r"(?!template|using|namespace|static_assert)[\w\[][^(={\n]*?\b(\w+)(?:\(| =|\{|;)"
DEFINITION = re.compile(rf"^(?:{TYPE}|{FUNCTION_OR_CONSTANT})", re.MULTILINE)


def test_no_two_files_of_a_folder_keep_the_same_name_private():
    """Two functions would become overloads, and a call might go to the other file's with no error."""
    files = defaultdict(set)
    for path in (*ROOT.glob("src/**/*.cc"), *ROOT.glob("rules/**/*.cc")):
        text = path.read_text()
        if path.name == "main.cc" or path.parent.name == "simd":
            continue
        for block in UNNAMED.findall(text):
            for names in DEFINITION.findall(block):
                files[path.parent.relative_to(ROOT), NAMESPACE.findall(text)[0], "".join(names)].add(path.name)
    assert len(files) > 1000
    assert not {key: names for key, names in files.items() if len(names) > 1}
