import numpy as np
import pytest
from graphs import options
from movement import COMMON, Case, Data, Fed, random_shape, trials


def reverse_sequence(shape, lengths, seq_dim, batch_dim):
    table = options("ReverseSequenceOptions", seq_dim=seq_dim, batch_dim=batch_dim)
    return Case("REVERSE_SEQUENCE", Data(shape), Fed(lengths), table=table)


@trials(14, [*COMMON, "bool"])
def test_tile(rng, dtype):
    shape = random_shape(rng, 1, 4)
    Case("TILE", Data(shape), rng.integers(1, 4, len(shape), rng.choice(["int32", "int64"]))).agrees(dtype)


@pytest.mark.parametrize("multiples", [[1, 45], [45, 1], [0, 2]])
def test_many_tiles_or_none(multiples):
    Case("TILE", Data((2, 3)), multiples).agrees("int16")


@trials(14, [*COMMON, "bool"])
def test_broadcast_to(rng, dtype):
    shape = random_shape(rng, largest=8)
    source = [rng.choice([1, size]) for size in shape[rng.integers(len(shape) + 1) :]]
    Case("BROADCAST_TO", Data(source), Fed(list(shape)), version=2).agrees(dtype)


@trials(14, [*COMMON, "bool"])
def test_reverse(rng, dtype):
    shape = random_shape(rng)
    axes = rng.permutation(np.arange(rng.integers(len(shape)), len(shape))[: rng.integers(1, 4)])
    Case("REVERSE_V2", Data(shape), (axes - len(shape) * rng.integers(2)).tolist()).agrees(dtype)


@trials(15, ["float32", "uint8", "int16", "int32", "int64"])
def test_reverse_sequence(rng, dtype):
    shape = random_shape(rng, 2, 4)
    seq_dim, batch_dim = rng.choice(len(shape), 2, replace=False).tolist()
    lengths = rng.integers(0, shape[seq_dim] + 1, shape[batch_dim], rng.choice(["int32", "int64"]))
    reverse_sequence(shape, lengths, seq_dim, batch_dim).agrees(dtype)


def test_a_sequence_longer_than_its_axis_fails():
    reverse_sequence((2, 3), [1, 4], 1, 0).is_refused("a length is 4", "failed")


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("TILE", Data((2, 3)), [2]), "there are 1 multiples"),
        (Case("TILE", Data((2,)), [-1]), "repeated -1 times"),
        (Case("BROADCAST_TO", Data((2,)), [3]), "does not broadcast"),
        (Case("BROADCAST_TO", Data((1, 2)), [2]), "does not broadcast"),
        (Case("REVERSE_V2", Data((2,)), [1]), "axis 1 does not exist"),
        (Case("REVERSE_V2", Data((2, 2, 2)), [0, 2]), "neighbours"),
        (reverse_sequence((2, 3), [1, 1], 0, 0), "must be two of"),
        (reverse_sequence((2, 3), [1, 1], 2, 0), "must be two of"),
        (reverse_sequence((2, 3), [1], 1, 0), "list of lengths"),
    ],
)
def test_malformed(case, message):
    case.is_refused(message)


def test_a_huge_output_is_refused():
    Case("TILE", Data((2, 2)), [2**29, 2**29]).is_refused("limit", "unsupported")
