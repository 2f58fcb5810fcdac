"""Operators that --fix spells anew, in the real TFLite Micro."""

import numpy as np
import pytest
from agreement import FLAGS, assert_runs_as_told, verdict_of
from graphs import options
from harness import encoded, quantize
from layers import Layers


def embedding(code):
    """As Keras 3 writes it."""
    g = Layers()
    ids = g.input([1, 6], "int32")
    is_negative = g.layer("LESS", ids, g.ints([0]), dtype="bool")
    wrapped = g.layer(code, is_negative, g.arithmetic("ADD", ids, g.ints([10])), ids, dtype="int32")
    table = g.constant(g.rng.normal(size=(10, 4)), "float32")
    g.ending(g.layer("GATHER", table, wrapped, shape=[1, 6, 4], table=options("GatherOptions")))
    return g, g.rng.integers(-10, 10, (16, 1, 6), np.int32)


def larger_of_two(code):
    g = Layers()
    x = g.real(1, 6)
    other = g.dense(x, 6)
    g.ending(g.layer(code, g.layer("LESS", x, other, dtype="bool"), other, x, dtype="float32"))
    return g, g.rng.normal(size=(16, 1, 6)).astype(np.float32)


def unknown_words(code):
    g = Layers()
    ids = g.input([1, 6], "int32")
    known = g.layer(code, g.layer("LESS", ids, g.ints([10]), dtype="bool"), ids, g.ints(1), dtype="int32")
    table = g.constant(g.rng.normal(size=(10, 4)), "float32")
    g.ending(g.layer("GATHER", table, known, shape=[1, 6, 4], table=options("GatherOptions")))
    return g, g.rng.integers(0, 20, (16, 1, 6), np.int32)


def upsampling(code):
    g = Layers()
    rows = g.reshape(g.real(1, 3, 4, 2), [1, 3, 1, 4, 2])
    g.ending(g.layer(code, rows, g.ints([1, 1, 23, 2, 1]), shape=[1, 3, 23, 8, 2]))
    return g, g.rng.normal(size=(16, 1, 3, 4, 2)).astype(np.float32)


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (embedding, "SELECT"),
        (embedding, "SELECT_V2"),
        (unknown_words, "SELECT_V2"),
        (larger_of_two, "SELECT"),
        (upsampling, "TILE"),
    ],
)
def test_it_runs_once_it_is_fixed(make, code):
    graph, samples = make(code)
    before, _ = quantize(graph.build(), samples, "--target", "micro", "--force")
    assert [finding["fixable"] for finding in before["findings"] if finding["severity"] == "error"] == [True]
    report, quantized = quantize(graph.build(), samples, *FLAGS, "--fix", "--force")
    assert {finding["rule"] for finding in report["findings"] if finding["severity"] == "error"} == {"arena"}
    assert report["outputs"][0]["sqnr_db"] > 30
    assert_runs_as_told(quantized, encoded(quantized, [samples[0]]), verdict_of(report))
