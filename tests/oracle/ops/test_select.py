import numpy as np
import pytest
from graphs import options, random_values, schema
from movement import COMMON, Case, Data, Fed, random_shape, trials


def condition(shape):
    return Fed(random_values(np.random.default_rng(1), shape, "bool"))


@pytest.mark.parametrize("dtype", [*COMMON, "bool"])
@pytest.mark.parametrize("shape", [(), (4,), (4, 3, 4)])
def test_select(shape, dtype):
    Case("SELECT", condition(shape), Data((4, 3, 4)), Data((4, 3, 4))).agrees(dtype)


@trials(21, [*COMMON, "bool"])
def test_select_v2(rng, dtype):
    shape = random_shape(rng)
    shapes = [[rng.choice([1, size]) for size in shape[rng.integers(len(shape) + 1) :]] for _ in range(3)]
    Case("SELECT_V2", condition(shapes[0]), Data(shapes[1]), Data(shapes[2])).agrees(dtype)


@pytest.mark.parametrize("name", ["SELECT", "SELECT_V2"])
def test_single_and_empty_choices(name):
    Case(name, condition((1, 1)), Data(()), Data((1,))).agrees()
    Case(name, condition((0, 2)), Data((0, 2)), Data((0, 2))).agrees()


@trials(12, ["bool", "float32", "int32", "int64", "int8", "uint8"])
def test_where(rng, dtype):
    values = (rng.integers(0, 2, random_shape(rng)) * -2.0).astype("float32" if dtype == "float32" else int)
    Case("WHERE", Fed(values.astype(dtype)), outputs=["int64"]).agrees()


def test_where_finds_nothing():
    Case("WHERE", Fed(np.zeros((2, 3), bool)), outputs=["int64"]).agrees()


@trials(12)
def test_unique(rng, dtype):
    index_type = rng.choice(["int32", "int64"])
    values = rng.integers(0, 9, 30).astype(dtype)
    if dtype == "float32":
        values[::2] *= -1  # Both zeros occur.
    table = options("UniqueOptions", idx_out_type=getattr(schema.TensorType, index_type.upper()))
    Case("UNIQUE", Fed(values), table=table, outputs=[dtype, index_type]).agrees()


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("SELECT", condition((3,)), Data((2, 3)), Data((2, 3))), "cannot choose"),
        (Case("SELECT", condition(()), Data((2, 3)), Data((2, 1))), "second choice"),
        (Case("SELECT_V2", condition((2,)), Data((3,)), Data((3,))), "broadcast"),
        (Case("SELECT_V2", Data((3,)), Data((3,)), Data((3,))), "condition is float32"),
        (Case("WHERE", condition(()), outputs=["int64"]), "is a scalar"),
        (Case("UNIQUE", Data((2, 2)), outputs=[None, "int32"]), "1 dimension"),
        (Case("UNIQUE", Data((2,))), "gives 2"),
    ],
)
def test_malformed(case, message):
    case.is_refused(message)
