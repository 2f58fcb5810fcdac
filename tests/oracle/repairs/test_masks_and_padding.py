"""Masks and padding are told by what they do, however they are spelled."""

import numpy as np
import pytest
from command import tqlint
from graphs import options
from layers import Layers
from paths import FIXTURES

MASKS = {
    "1 - m": lambda g, m: g.layer("SUB", g.ints([1]), m, shape=[1, 8], table=options("SubOptions")),
    "m - 1": lambda g, m: g.arithmetic("SUB", m, g.ints([1])),
    "(m + -1) * 3": lambda g, m: g.arithmetic("MUL", g.arithmetic("ADD", m, g.ints([-1])), g.ints([3])),
    "m * reversed": lambda g, m: g.arithmetic("MUL", m, g.gather(m, list(range(8))[::-1], 1)),
}


def fixed(graph, folder, dtype="int32"):
    rng = np.random.default_rng(0)
    (folder / "model.tflite").write_bytes(graph.build())
    lengths = rng.integers(3, 9, (32, 1))
    data = {"x0": rng.normal(size=(32, 8)).astype(np.float32), "m": (np.arange(8) < lengths).astype(dtype)}
    np.savez(folder / "data.npz", **dict(list(data.items())[: len(graph.graph.inputs)]))
    return tqlint(folder / "model.tflite", "--data", folder / "data.npz", "--fix", "-o", folder / "q.tflite")


def masked(spelling, dtype="int32"):
    g = Layers()
    x, m = g.real(1, 8), g.input([1, 8], dtype, name="m")
    return g, x, g.layer("CAST", spelling(g, m), dtype="float32")


@pytest.mark.parametrize("name", MASKS)
def test_a_cast_of_two_values_is_a_selection(name, tmp_path):
    g, x, mask = masked(MASKS[name])
    assert fixed(g.ending(g.arithmetic("ADD", x, mask)), tmp_path).status == 0


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "int16", "int64"])
def test_a_mask_may_be_of_any_type(dtype, tmp_path):
    g, x, mask = masked(lambda g, m: g.op("RESHAPE", [m, g.ints([1, 8])], g.tensor(dtype, shape=[1, 8])), dtype)
    assert fixed(g.ending(g.arithmetic("MUL", x, mask)), tmp_path, dtype).status == 0


def test_tensorflow_inverts_a_narrow_mask_with_a_flex_operator(tmp_path):
    folder = FIXTURES / "field/inverted_mask"
    run = tqlint(folder / "model.tflite", "--data", folder / "data.npz", "--fix", "-o", tmp_path / "q.tflite")
    assert run.status == 0


INFINITIES = {
    "log(m)": lambda g, m: g.layer("LOG", m),
    "-1 / m": lambda g, m: g.layer("DIV", g.constant([-1], "float32"), m, shape=[1, 8], table=options("DivOptions")),
}


@pytest.mark.parametrize("dtype", ["int32", "float32"])
@pytest.mark.parametrize("name", INFINITIES)
def test_a_bias_that_is_infinite_where_the_mask_is_zero(name, dtype, tmp_path):
    g, x, mask = masked(lambda g, m: m, dtype)
    run = fixed(g.ending(g.softmax(g.arithmetic("ADD", x, INFINITIES[name](g, mask)))), tmp_path, dtype)
    assert run.status == 0 and run.report["outputs"][0]["sqnr_db"] > 20


@pytest.mark.parametrize("other", [lambda g, m: g.ints([2]), lambda g, m: g.gather(m, list(range(8))[::-1], 1)])
@pytest.mark.parametrize("code", ["ADD", "SUB"])
def test_a_cast_of_other_values_stays(code, other, tmp_path):
    g, x, mask = masked(lambda g, m: g.arithmetic(code, m, other(g, m)))
    assert "op-not-quantizable" in fixed(g.ending(g.arithmetic("ADD", x, mask)), tmp_path).rules("error")


def test_a_mask_before_a_maximum_is_shrunk(tmp_path):
    g, x, mask = masked(MASKS["1 - m"])
    hidden = g.arithmetic("ADD", x, g.arithmetic("MUL", mask, g.constant([-1e9], "float32")))
    assert fixed(g.ending(g.reduce("REDUCE_MAX", hidden, [1])), tmp_path).status == 0


@pytest.mark.parametrize(("empty", "loudness"), [(None, 1), (1, 1), (50, 1), (99, 1), (None, 1e4), (1, 1e4)])
def test_a_mask_is_not_shrunk_if_that_changes_the_answer_to_any_sample(empty, loudness, tmp_path):
    """Beside -1e9 the logits vanish in float32, so a sample that is masked throughout gets equal weights."""
    g, x, mask = masked(MASKS["1 - m"])
    weights = g.softmax(g.arithmetic("ADD", x, g.arithmetic("MUL", mask, g.constant([-1e9], "float32"))))
    g.ending(g.arithmetic("MUL", weights, g.real(1, 8)))
    (tmp_path / "model.tflite").write_bytes(g.build())
    rng = np.random.default_rng(0)
    lengths = np.where(np.arange(100) == empty, 0, rng.integers(3, 9, 100))
    logits, values = rng.normal(size=(2, 100, 8))
    values[7] *= loudness
    np.savez(tmp_path / "data.npz", x0=logits, m=(np.arange(8) < lengths[:, None]).astype("i4"), x2=values)
    run = tqlint(
        "fix", tmp_path / "model.tflite", "--data", tmp_path / "data.npz", "--force", "-o", tmp_path / "f.tflite"
    )
    assert any(fix["message"].startswith("Shrank") for fix in run.report["fixes"]) == (empty is None)


@pytest.mark.parametrize("pools", [True, False])
def test_padding_loses_the_maximum_behind_a_reshape(pools, tmp_path):
    g = Layers()
    padded = g.pad("PADV2", g.real(1, 8), [[0, 0], [1, 1]], g.constant(-np.inf, "float32"))
    if pools:
        largest = g.pool("MAX_POOL_2D", g.reshape(padded, [1, 1, 10, 1]), (1, 2), (1, 2))
    else:
        largest = g.reduce("REDUCE_MAX", g.reshape(padded, [1, 5, 2]), [2])
    assert fixed(g.ending(largest), tmp_path).status == 0


@pytest.mark.parametrize("negates", [True, False])
def test_padding_loses_a_minimum(negates, tmp_path):
    g = Layers()
    padded = g.pad("PADV2", g.layer("RELU", g.real(1, 8)), [[0, 0], [1, 1]], g.constant(3e38, "float32"))
    if negates:
        least = g.layer("NEG", g.pool("MAX_POOL_2D", g.layer("NEG", g.reshape(padded, [1, 1, 10, 1])), (1, 2), (1, 2)))
    else:
        least = g.reduce("REDUCE_MIN", g.reshape(padded, [1, 5, 2]), [2])
    run = fixed(g.ending(least), tmp_path)
    assert run.status == 0 and any("just over" in fix["message"] for fix in run.report["fixes"])
