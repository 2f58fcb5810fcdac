"""Operators that combine two broadcast inputs."""

import itertools

import numpy as np
import pytest
from arithmetic import ACTIVATIONS, BROADCASTS, QUANTIZED, Batch, every_value
from graphs import options, random_values

COMPARISONS = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]


def fused(name, activation=0, **fields):
    return options(f"{name.title()}Options", fused_activation_function=activation, **fields)


def cases(types_by_name):
    return [(name, dtype) for name, types in types_by_name.items() for dtype in types.split()]


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64", *QUANTIZED])
@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL"])
def test_fused_arithmetic(name, dtype):
    batch = Batch()
    for shapes, activation in itertools.product(BROADCASTS, ACTIVATIONS):
        inputs = [batch.random(shape, dtype) for shape in shapes]
        batch.op(name, inputs, dtype, batch.quantization(dtype), fused(name, activation))
    batch.check()


@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL", "SQUARED_DIFFERENCE", "PRELU"])
def test_every_pair_of_int8(name):
    """Scales that are powers of two make ties; small output scales make factors above 1."""
    batch, values = Batch(), every_value("int8")
    for scales in [(0.5, 0.25, 1), (2**-4, 2**-4, 2**-7), (0.031, 0.0007, 0.04), (0.1, 0.2, 0.011), (0.02, 0.03, 0.1)]:
        first, second, output = ((scale, int(batch.rng.integers(-128, 128))) for scale in scales)
        inputs = [batch.feed(np.tile(values, (256, 1)), first), batch.feed(values[:, None], second)]
        batch.op(name, inputs, "int8", output, fused(name) if len(name) == 3 else None)
    batch.check()


@pytest.mark.parametrize("name", ["ADD", "SUB"])
@pytest.mark.parametrize("shifts", [False, True])
def test_int16_scales_that_are_powers_of_two(name, shifts):
    batch = Batch()
    for first, second in [(2**-12, 2**-15), (2**-13, 2**-12), (2**-12, 2**-12)]:
        inputs = [batch.random((500,), "int16", (scale, 0)) for scale in (first, second)]
        batch.op(name, inputs, "int16", (2**-12, 0), fused(name, pot_scale_int16=shifts))
    batch.check()


@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL", "DIV", "PRELU"])
def test_last_bits_of_int16_factors(name):
    """It takes this many results to tell a factor worked out in float from one in double."""
    batch, dtype = Batch(), "int8" if name == "PRELU" else "int16"
    for _ in range(6):
        second = batch.feed(np.array([101 if name == "PRELU" else 9001], dtype), (batch.quantization(dtype)[0], 0))
        inputs = [batch.feed(every_value("int16"), batch.quantization("int16")), second]
        batch.op(name, inputs, "int16", batch.quantization("int16"), fused(name) if len(name) == 3 else None)
    batch.check()


def test_complex_product():
    batch = Batch()
    values = batch.rng.standard_normal((2, 5, 6), np.float32).view(np.complex64)
    batch.op("MUL", [batch.feed(values), batch.feed(values[0] * 2)], "complex64", table=fused("MUL"))
    batch.check()


@pytest.mark.parametrize(
    ("name", "dtype"),
    cases(
        {
            "MAXIMUM": "float32 int8 uint8 int16 int32 int64",
            "MINIMUM": "float32 int8 uint8 int16 int32 int64",
            "SQUARED_DIFFERENCE": "float32 int8 int32",
            "LOGICAL_AND": "bool",
            "LOGICAL_OR": "bool",
            "BITWISE_XOR": "int8 uint16 int32 uint32",
        }
    ),
)
def test_plain(name, dtype):
    batch = Batch()
    for shapes in BROADCASTS:
        batch.op(name, [batch.random(shape, dtype) for shape in shapes], dtype, batch.quantization(dtype, 30))
    batch.check()


@pytest.mark.parametrize(
    ("name", "dtype"),
    cases(
        {
            "DIV": "float32 int32",
            "FLOOR_DIV": "float32 int8 int16 int32",
            "FLOOR_MOD": "float32 int8 int16 int32 int64",
            "RIGHT_SHIFT": "int8 uint8 int16 uint16 int32 uint32",
        }
    ),
)
def test_second_operand_of_either_sign(name, dtype):
    batch = Batch()
    for first, second in BROADCASTS:
        values = np.asarray(batch.rng.choice([-7.5, -2, -1, 1, 2.25, 3, 40], second))
        values = values.astype(dtype) if dtype == "float32" else values.astype("int64").astype(dtype)
        inputs = [batch.feed(random_values(batch.rng, first, dtype)), batch.feed(values)]
        batch.op(name, inputs, dtype, table=fused(name) if name == "DIV" else None)
    batch.check()


@pytest.mark.parametrize("dtype", QUANTIZED)
def test_quantized_division(dtype):
    """The wide outputs are those on which LiteRT shifts by more than 31 bits."""
    batch = Batch()
    for extent, activation in itertools.product([2, 10, 300], ACTIVATIONS):
        divisor = batch.quantization(dtype)
        values = random_values(batch.rng, (300,), dtype)
        inputs = [batch.random((40, 1), dtype), batch.feed(values[values != divisor[1]], divisor)]
        batch.op("DIV", inputs, dtype, batch.quantization(dtype, extent), fused("DIV", activation))
    batch.check()


def test_powers_and_angles():
    batch = Batch()
    bases = batch.feed(batch.rng.uniform(0.1, 3, (4, 9)).astype("float32"))
    batch.op("POW", [bases, batch.random((9,), "float32")], "float32")
    batch.op("POW", [batch.feed(np.arange(-6, 7, dtype="int32")[:, None]), batch.constant(range(9))], "int32")
    batch.op("ATAN2", [batch.random((30,), "float32"), batch.random((30,), "float32")], "float32")
    batch.check()


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_add_n(dtype):
    batch = Batch()
    for count in (2, 5):
        batch.op("ADD_N", [batch.random((3, 11), dtype) for _ in range(count)], dtype)
    batch.check()


@pytest.mark.parametrize(("dtype", "slopes"), [("float32",) * 2, ("int8",) * 2, ("uint8",) * 2, ("int16", "int8")])
def test_prelu(dtype, slopes):
    batch = Batch()
    for shape, slope_shape in [((2, 3, 4, 21), (1, 1, 21)), ((5, 3), (5, 3)), ((2, 9, 3), (9, 1))]:
        inputs = [batch.random(shape, dtype), batch.random(slope_shape, slopes)]
        batch.op("PRELU", inputs, dtype, batch.quantization(dtype))
    batch.check()


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64", *QUANTIZED])
def test_comparisons(dtype):
    batch = Batch()
    for name, shapes, extent in itertools.product(COMPARISONS, BROADCASTS, [0.05, 6, 700]):
        values = [np.asarray(batch.rng.integers(0, 6, shape), dtype) for shape in shapes]
        inputs = [batch.feed(value, (extent / 255, 0) if dtype in QUANTIZED else None) for value in values]
        batch.op(name, inputs, "bool")
        batch.op(name, [batch.random(shape, dtype, batch.quantization(dtype, extent)) for shape in shapes], "bool")
    batch.check()


def test_nan_is_unordered():
    batch = Batch()
    values = np.array([np.nan, 0, np.inf], "float32")
    for name in COMPARISONS:
        batch.op(name, [batch.feed(values), batch.feed(values[:, None])], "bool")
    batch.check()


@pytest.mark.parametrize(
    ("name", "first", "second", "kind", "cause"),
    [
        ("ADD", np.ones(3, "float32"), np.ones(4, "float32"), "invalid", "do not broadcast"),
        ("ADD", np.ones(3, "float32"), np.ones(3, "int8"), "unsupported", "no kernel"),
        ("MUL", np.ones(3, "int8"), np.ones(3, "int8"), "invalid", "needs one scale"),
        ("ADD_N", np.ones(3, "float32"), np.ones(1, "float32"), "invalid", "input 1 has shape"),
        ("PRELU", np.ones(1, "float32"), np.ones(3, "float32"), "invalid", "slopes of shape"),
        ("DIV", np.int32([1]), np.int32([0]), "failed", "divisor is zero"),
        ("FLOOR_DIV", np.float32([1]), np.float32([0]), "failed", "divisor is zero"),
        ("FLOOR_MOD", np.int64([1]), np.int64([0]), "failed", "divisor is zero"),
        ("POW", np.int32([2]), np.int32([-1]), "failed", "power of -1"),
    ],
)
def test_refused(name, first, second, kind, cause):
    batch = Batch()
    batch.op(name, [batch.feed(first), batch.feed(second)], first.dtype)
    batch.refused(kind, cause)


def test_output_scale_on_which_litert_aborts():
    batch = Batch()
    batch.op("ADD", [batch.random((3,), "int8", (1, 0))] * 2, "int8", (2**-19, 0), fused("ADD"))
    batch.refused("invalid", "must be above")


def test_divisor_at_its_zero_point():
    batch = Batch()
    batch.op("DIV", [batch.feed(np.int8([5]), (0.1, 5))] * 2, "int8", (0.1, 0))
    batch.refused("failed", "rounds to zero")


@pytest.mark.parametrize(("name", "expected"), [("DIV", -(2**31)), ("FLOOR_MOD", 0)])
def test_lowest_integer_over_minus_one_does_not_trap(name, expected):
    batch = Batch()
    output = batch.op(name, [batch.feed(np.int32(-(2**31))), batch.feed(np.int32(-1))], "int32")
    assert batch.run()[output] == expected
