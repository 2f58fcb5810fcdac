import numpy as np
import pytest
from movement import COMMON, Case, Data, Fed, random_shape, trials


@trials(14, [*COMMON, "bool"])
def test_fill(rng, dtype):
    Case("FILL", Fed(np.array(random_shape(rng), rng.choice(["int32", "int64"]))), Data(())).agrees(dtype)


@pytest.mark.parametrize("shape", [[], [0, 3]])
def test_fill_of_a_scalar_or_nothing(shape):
    Case("FILL", shape, Data(())).agrees()


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_zeros_like(dtype):
    Case("ZEROS_LIKE", Data((7, 9))).agrees(dtype)


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
@pytest.mark.parametrize("bounds", [(0, 5, 1), (3, 3, 1), (10, -7, -4), (0.1, 90.5, 1.3)])
def test_range(dtype, bounds):
    start, limit, step = np.array(bounds).astype(dtype)
    Case("RANGE", start, Fed(limit), step).agrees(dtype)


@pytest.mark.parametrize(
    ("case", "dtype", "message"),
    [
        (Case("FILL", [2, -1], Data(())), "float32", r"would have shape \[2,-1\]"),
        (Case("FILL", [2], Data((0,))), "float32", "must have 0 dimensions"),
        (Case("RANGE", 0, 5, 0), "int32", "do not lead"),
        (Case("RANGE", 5, 0, 1), "int32", "do not lead"),
        (Case("RANGE", *np.array([-(2**63), 2**63 - 1, 1])), "int64", "would have"),
        (Case("RANGE", *np.array([0, np.inf, 1], np.float32)), "float32", "would have inf"),
        (Case("RANGE", *np.array([0, np.nan, 1], np.float32)), "float32", "do not lead"),
    ],
)
def test_malformed(case, dtype, message):
    case.is_refused(message, dtype=dtype)
