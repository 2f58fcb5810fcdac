"""A tiny valid file may ask for any amount of memory or time. It is refused at once, with the figure."""

import re
import resource

import numpy as np
import pytest
from command import tqlint
from graphs import Graph, options, schema

SIDE = 16384  # A square of floats takes 1.07 GB.


def run(graph, folder, *flags, limit=resource.RLIMIT_AS, most=1 << 30, threads=2):
    (folder / "m.tflite").write_bytes(graph.build())
    np.save(folder / "x.npy", np.random.default_rng(0).random((12, 2, 2, 1), "f4") + 1)
    capped = lambda: resource.setrlimit(limit, (most, most))  # noqa: E731
    return tqlint("m.tflite", *flags, "--threads", threads, cwd=folder, preexec_fn=capped, timeout=60)


def ints(graph, *values):
    return graph.constant(values, "i4")


def filled(graph, *shape):
    return graph.op("FILL", [ints(graph, *shape), graph.constant(1, "f4")], graph.tensor())


def grown(kind, side=SIDE):
    """An input of 2x2, made into a large square and summed."""
    graph = Graph()
    x = graph.input([1, 2, 2, 1])
    if kind == "FILL":
        large = graph.op("ADD", [x, filled(graph, side * side // 4, 2, 2, 1)], graph.tensor())
    else:
        operand = {
            "TILE": [1, side // 2, side // 2, 1],
            "BROADCAST_TO": [side * side // 4, 2, 2, 1],
            "PAD": [[0, 0], [0, side - 2], [0, side - 2], [0, 0]],
            "RESIZE_BILINEAR": [side, side],
        }[kind]
        large = graph.op(kind, [x, graph.constant(operand, "i4")], graph.tensor())
    graph.op("REDUCE_MAX", [large, ints(graph, 0, 1, 2)], graph.output(shape=[1]), options("ReducerOptions"))
    return graph


def gigabytes_in(done):
    assert done.status == 2, done.report
    found = re.fullmatch(
        r"m.tflite: there is not enough memory: .* about (\S+) GB, and ulimit .*", done.report["error"]
    )
    assert found, done.report["error"]
    return float(found[1])


@pytest.mark.parametrize("kind", ["FILL", "TILE", "BROADCAST_TO", "PAD", "RESIZE_BILINEAR"])
def test_a_large_tensor(kind, tmp_path):
    assert run(grown(kind), tmp_path).status != 2
    for flags in (["--data", "x.npy"], ["--fix"]):
        done = run(grown(kind), tmp_path, *flags)
        assert 1.07 <= gigabytes_in(done) < 4 and "running it" in done.report["error"]


def test_a_limit_on_data(tmp_path):
    done = run(grown("TILE"), tmp_path, "--data", "x.npy", limit=resource.RLIMIT_DATA)
    assert gigabytes_in(done) and "ulimit -d" in done.report["error"]


def test_more_than_any_machine_has(tmp_path):
    graph = Graph()
    graph.graph.outputs = [graph.input([1, 2, 2, 1]), *(filled(graph, SIDE, SIDE) for _ in range(4000))]
    assert gigabytes_in(run(graph, tmp_path, "--data", "x.npy")) > 4000


def test_sparse_weights_are_counted_before_they_are_unpacked(tmp_path):
    graph = Graph()
    weights = graph.constant([1], "f4")
    vectors = [schema.Int32VectorT(np.array(values, "i4")) for values in ([0, 1], [0])]
    kind = schema.SparseIndexVector.Int32Vector
    graph.graph.tensors[weights].shape = [SIDE * SIDE]
    level = schema.DimensionMetadataT(1, 0, kind, vectors[0], kind, vectors[1])
    graph.graph.tensors[weights].sparsity = schema.SparsityParametersT([0], None, [level])
    graph.op("ADD", [graph.input([1]), graph.op("DENSIFY", [weights], graph.tensor())], graph.output())
    done = run(graph, tmp_path)
    assert gigabytes_in(done) > 1 and "unpacking its weights" in done.report["error"]


def size_from_data(graph, x, *factors):
    """Sizes that no estimate foresees. The samples lie in 1..2."""
    one = graph.op("REDUCE_MIN", [x, ints(graph, 0, 1, 2, 3)], graph.tensor(), options("ReducerOptions"))
    one = graph.op("CAST", [one], graph.tensor("int32"))
    return graph.op("MUL", [one, ints(graph, *factors)], graph.tensor("int32"))


def test_a_size_that_only_running_tells(tmp_path):
    graph = Graph()
    x = graph.input([1, 2, 2, 1])
    graph.op("TILE", [x, size_from_data(graph, x, 1, SIDE // 2, SIDE // 2, 1)], graph.output())
    assert gigabytes_in(run(graph, tmp_path, "--data", "x.npy", "--allow", "float")) == 1.07


@pytest.mark.parametrize("kind", ["CONV_2D", "MAX_POOL_2D", "late"])
def test_endless_arithmetic(kind, tmp_path):
    graph = Graph()
    x = graph.input([1, 2, 2, 1])
    repeats = size_from_data(graph, x, 1, 1000, 1000, 1) if kind == "late" else ints(graph, 1, 1000, 1000, 1)
    large = graph.op("TILE", [x, repeats], graph.tensor())
    if kind == "CONV_2D":
        table = options("Conv2DOptions", stride_w=1, stride_h=1)
        graph.op("CONV_2D", [large, filled(graph, 1, 2000, 2000, 1), -1], graph.output(), table)
    else:
        table = options("Pool2DOptions", stride_w=1, stride_h=1, filter_width=2000, filter_height=2000)
        graph.op("MAX_POOL_2D", [large], graph.output(), table)
    assert run(graph, tmp_path).status != 2
    done = run(graph, tmp_path, "--data", "x.npy", "--allow", "float")
    assert done.report["error"] == "m.tflite: one sample takes 1.6e+13 multiply-adds, which passes the limit of 5e+12"


def test_fewer_threads_give_the_same_model(tmp_path):
    job = [grown("TILE", 4096), tmp_path, "--data", "x.npy", "--allow", "float", "--force", "-o"]
    many = run(*job, "many.tflite", most=600 << 20, threads=12)
    assert many.status != 2 and re.search(r"Used \d threads in place of 12", str(many.report["remarks"]))
    assert "thread" not in str(run(*job, "one.tflite", threads=1).report.get("remarks"))
    assert (tmp_path / "many.tflite").read_bytes() == (tmp_path / "one.tflite").read_bytes()
