"""The layers share one namespace, and the linker would merge two types of one name without a word."""

import re
from collections import defaultdict

from paths import ROOT

UNNAMED_NAMESPACE = re.compile(r"^namespace \{\n.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
DEFINITION = re.compile(r"^(?:struct|class|enum class) (\w+)(?: final)?(?: : [^;{]*)? \{", re.MULTILINE)


def test_no_two_types_have_one_name():
    files = defaultdict(set)
    for path in [*(ROOT / "src").rglob("*"), *(ROOT / "rules").rglob("*")]:
        if path.suffix in (".h", ".cc"):
            text = UNNAMED_NAMESPACE.sub("", path.read_text(encoding="utf-8"))
            namespace = re.search(r"^namespace ([\w:]+)", text, re.MULTILINE)
            for name in DEFINITION.findall(text):
                files[namespace and namespace[1], name].add(str(path.relative_to(ROOT)))
    assert len(files) > 100
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
