import numpy as np
import pytest
from graphs import options
from movement import COMMON, Case, Data, Fed, random_shape, trials


def strided_slice(shape, begin, end, strides, **masks):
    return Case("STRIDED_SLICE", Data(shape), begin, end, strides, table=options("StridedSliceOptions", **masks))


def subscripted(shape, subscripts):
    """The operator for x[subscripts], as TensorFlow encodes it."""

    def mask(holds):
        return sum(1 << i for i, subscript in enumerate(subscripts) if holds(subscript))

    ranges = [s if isinstance(s, slice) else slice(s if isinstance(s, int) else 0, 0) for s in subscripts]
    return strided_slice(
        shape,
        [r.start or 0 for r in ranges],
        [r.stop or 0 for r in ranges],
        [r.step or 1 for r in ranges],
        begin_mask=mask(lambda s: isinstance(s, slice) and s.start is None),
        end_mask=mask(lambda s: isinstance(s, slice) and s.stop is None),
        ellipsis_mask=mask(lambda s: s is Ellipsis),
        new_axis_mask=mask(lambda s: s is None),
        shrink_axis_mask=mask(lambda s: isinstance(s, int)),
    )


def random_subscript(rng, size):
    if rng.random() < 0.25:
        return int(rng.integers(-size, size))
    step = int(rng.choice([1, 1, 2, 3, -1, -2]))
    ends = sorted(rng.choice(np.arange(size + 2), 2, replace=False).tolist(), reverse=step < 0)
    return slice(*(rng.choice([None, end, end - size]) for end in ends), step)


@trials(70, [*COMMON, "bool"])
def test_strided_slice(rng, dtype):
    shape = random_shape(rng, largest=7)
    subscripts = [random_subscript(rng, size) for size in shape]
    first = rng.integers(len(shape))
    if rng.random() < 0.4:
        subscripts[first : first + rng.integers(1, 3)] = [...]
    elif rng.random() < 0.3:
        del subscripts[first + 1 :]
    if rng.random() < 0.4:
        subscripts.insert(rng.integers(len(subscripts) + 1), None)
    source, *_, result = subscripted(shape, subscripts).agrees(dtype).values()
    np.testing.assert_array_equal(result, source[tuple(subscripts)])


@pytest.mark.parametrize(
    "case",
    [
        strided_slice((6, 5), Fed([1, -3]), [4, 2], [2, 1], offset=True),
        strided_slice((6, 5), Fed([1, 0]), Fed([4, 5]), Fed([1, 2])),
        strided_slice((6,), [-(2**31)], [2**31 - 1], [2**31 - 1]),
        strided_slice((0, 3), [0, 0], [0, 2], [1, 1]),
        strided_slice((4,), [0, 1], [0, 2], [1, 1], ellipsis_mask=1),
    ],
    ids=["lengths", "computed", "extremes", "empty", "needless ellipsis"],
)
def test_unusual_strided_slices(case):
    case.agrees()


@trials(12)
def test_slice(rng, dtype):
    shape = np.array(random_shape(rng))
    starts = rng.integers(0, shape)
    sizes = np.where(rng.random(len(shape)) < 0.3, -1, rng.integers(1, shape - starts + 1))
    Case("SLICE", Data(shape), starts.tolist(), sizes.tolist()).agrees(dtype)
    Case("SLICE", Data(shape), Fed(starts), sizes).agrees(dtype)


@trials(14, [*COMMON, "bool"])
def test_dynamic_update_slice(rng, dtype):
    shape = np.array(random_shape(rng))
    starts = rng.integers(-1, shape + 1).astype(rng.choice(["int32", "int64"]))
    Case("DYNAMIC_UPDATE_SLICE", Data(shape), Data(rng.integers(1, shape + 1)), Fed(starts)).agrees(dtype)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (strided_slice((4,), [0], [4], [0]), "stride is 0"),
        (strided_slice((4,), [0], [4], []), "1 starts but 0 strides"),
        (strided_slice((4,), [0], [4, 4], [1]), "list of ends"),
        (strided_slice((4,), [4], [5], [1], shrink_axis_mask=1), "index 4 is outside"),
        (strided_slice((4, 4), [0, 0], [1, 1], [1, 1], ellipsis_mask=3), "more than one ellipsis"),
        (Case("SLICE", Data((4,)), [2], [3]), "2:5 does not lie within"),
        (Case("SLICE", Data((4,)), [-1], [1]), "does not lie within"),
        (Case("SLICE", Data((4,)), [5], [-1]), "does not lie within"),
        (Case("SLICE", Data((4, 4)), [0], [1]), "the slice describes 1"),
        (Case("DYNAMIC_UPDATE_SLICE", Data((4,)), Data((5,)), [0]), "does not fit"),
        (Case("DYNAMIC_UPDATE_SLICE", Data((4,)), Data((2,)), [0, 0]), "list of starts"),
    ],
)
def test_malformed(case, message):
    case.is_refused(message)
