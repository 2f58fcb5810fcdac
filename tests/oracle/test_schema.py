"""Our schema against LiteRT's, field by field, through the Python module that flatc makes of each."""

import importlib.util
import inspect
import re
import subprocess

import pytest
from graphs import schema as theirs
from paths import ROOT

# LiteRT marks these deprecated, which leaves them out of its module. They still take up their slots.
RETIRED = {"ResizeBilinearOptions": {"NewHeight", "NewWidth"}, "SignatureDef": {"DeprecatedTag"}}


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schema")
    flags = ["--python", "--gen-onefile", "--gen-all", "--no-warnings"]
    subprocess.run(["flatc", *flags, "-o", folder, ROOT / "schema/container.fbs"], check=True)
    spec = importlib.util.spec_from_file_location("our_schema", folder / "container_generated.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Recorder:
    """Stands where a builder would, and keeps the last call."""

    def __getattr__(self, method):
        def record(*arguments):
            self.call = (method, *arguments)

        return record


def call_of(function, *arguments):
    recorder = Recorder()
    function(recorder, *arguments)
    return recorder.call


def classes(module):
    return {
        name: value
        for name, value in vars(module).items()
        if inspect.isclass(value) and value.__module__ == module.__name__
    }


def tables(module):
    return {name for name, value in classes(module).items() if hasattr(value, "GetRootAs")}


def fields(module, table):
    """For each field: how it is stored, its slot and default, whether it is a vector, and of what."""
    result = {}
    for adder in filter(lambda name: name.startswith(f"{table}Add"), vars(module)):
        field = adder.removeprefix(f"{table}Add")
        method, slot, _, default = call_of(getattr(module, adder), 0)
        source = inspect.getsource(getattr(getattr(module, table), field))
        element = re.search(r"obj = (\w+)\(|\.Get\(flatbuffers\.number_types\.(\w+)Flags|\.(String)\(", source)
        result[field] = method, slot, default, "_tab.Vector(" in source, element[element.lastindex]
    return result


def enums(module):
    return {
        name: {member: number for member, number in vars(value).items() if not member.startswith("_")}
        for name, value in classes(module).items()
        if not hasattr(value, "GetRootAs") and not hasattr(value, "Pack")
    }


def test_the_tables_are_the_same(ours):
    assert tables(ours) == tables(theirs)


def test_every_field_has_the_same_slot_type_and_default(ours):
    compared = 0
    for table in tables(theirs):
        assert call_of(getattr(ours, f"{table}Start")) == call_of(getattr(theirs, f"{table}Start")), table
        current = {name: facts for name, facts in fields(ours, table).items() if name not in RETIRED.get(table, ())}
        assert current == fields(theirs, table), table
        compared += len(current)
    assert compared > 300


def test_every_enum_and_union_has_the_same_members(ours):
    assert enums(ours) == enums(theirs)
    assert "BuiltinOperator" in enums(ours)
