"""Graphs that are damaged or odd, written field by field."""

import pytest
from command import execute, tqlint
from paths import FIXTURES


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    content = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(content)) + content


def node(name, op, *inputs, **functions):
    attributes = (field(5, field(1, key) + field(2, field(10, field(1, value)))) for key, value in functions.items())
    return field(1, name) + field(2, op) + b"".join(field(3, tensor) for tensor in inputs) + b"".join(attributes)


def function(name, result, *nodes):
    signature = field(1, name) + field(2, field(1, "a")) + field(3, field(1, "out"))
    return field(1, signature) + b"".join(field(3, n) for n in nodes) + field(4, field(1, "out") + field(2, result))


def graph(*nodes, library=()):
    nodes = [node("x", "Placeholder"), *nodes]
    return b"".join(field(1, n) for n in nodes) + field(2, b"".join(field(1, f) for f in library))


def saved_model(content):
    signature = b"".join(
        field(side, field(1, name) + field(2, field(1, f"{name}:0"))) for side, name in ((1, "x"), (2, "y"))
    )
    return field(1, 1) + field(2, field(2, content) + field(5, field(1, "serving_default") + field(2, signature)))


def call(name, callee, argument):
    return node(name, "PartitionedCall", argument, f=callee)


def doubling(depth):
    """Each function calls the next one twice."""
    for i in range(depth):
        yield function(f"f{i}", "q:output:0", call("p", f"f{i + 1}", "a"), call("q", f"f{i + 1}", "p:output:0"))
    yield function(f"f{depth}", "n:y:0", node("n", "Neg", "a"))


REFUSED = {
    "cut short": (FIXTURES / "source/gru_open/saved_model.pb").read_bytes()[:20000],
    "cut short or damaged": (FIXTURES / "gather/const_int64.pb").read_bytes()[:4000],
    "text form": b'node {\n  name: "x"\n}\n',
    "no output": graph(),
    "no signature": field(1, 1) + field(2, field(2, graph())),
    "node 'gone'": graph(node("y", "Neg", "gone")),
    "function 'gone'": graph(call("y", "gone", "x")),
    "too few": graph(node("y", "Identity")),
    "from itself": graph(node("a", "Identity", "a"), node("y", "Neg", "a")),
    "100 deep": graph(call("y", "f", "x"), library=[function("f", "p:output:0", call("p", "f", "a"))]),
    "too large": graph(call("y", "f0", "x"), library=doubling(60)),
}


def lint_content(tmp_path, content):
    (tmp_path / "m.pb").write_bytes(content)
    return tqlint(tmp_path / "m.pb")


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_gets_one_line_that_names_it(cause, tmp_path):
    (tmp_path / "m.pb").write_bytes(REFUSED[cause])
    done = execute(tmp_path / "m.pb")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and "m.pb" in line and cause in line


def test_a_very_deep_graph_is_read(tmp_path):
    chain = [node(f"n{i + 1}", "Neg", f"n{i}") for i in range(100_000)]
    assert lint_content(tmp_path, graph(node("n0", "Tan", "x"), *chain)).rules() == {"flex-op"}


def test_operators_with_no_inputs_are_passed_over(tmp_path):
    ops = ["Shape", "GatherV2", "SpaceToBatchND", "Conv2D", "FusedBatchNormV3", "Erf", "Switch", "Merge", "LoopCond"]
    assert lint_content(tmp_path, graph(*(node(op, op) for op in ops))).status == 0


def test_an_operator_is_an_error_only_where_the_converter_must_keep_it(tmp_path):
    def severity(content):
        (finding,) = lint_content(tmp_path, content).findings("flex-op")
        return finding["severity"]

    library = [function("tan", "t:y:0", node("t", "Tan", "a")), function("same", "a")]
    branch = node("y", "If", "x", "x", then_branch="tan", else_branch="same")
    assert severity(saved_model(graph(call("y", "tan", "x"), library=library))) == "error"
    assert severity(saved_model(graph(branch, library=library))) == "warning"
    assert severity(graph(call("y", "tan", "x"), library=library)) == "warning"


def test_a_path_is_quoted_for_the_shell(tmp_path):
    (tmp_path / "it's a.pb").write_bytes((FIXTURES / "gather/const_int32.pb").read_bytes())
    error = tqlint("it's a.pb", "-o", "out.tflite", cwd=tmp_path).report["error"]
    assert r"--graph_def_file='it'\''s a.pb'" in error
