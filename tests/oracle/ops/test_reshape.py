import numpy as np
import pytest
from graphs import options, schema
from movement import COMMON, Case, Data, Fed, random_shape, trials


@pytest.mark.parametrize("dtype", [*COMMON, "bool"])
def test_reshape(dtype):
    Case("RESHAPE", Data((2, 3, 4)), [4, -1, 2]).agrees(dtype)


@pytest.mark.parametrize(
    ("shape", "new"), [((1, 1), []), ((), [1, -1]), ((0, 4), [-1, 2]), ((0, 4), [0, -1]), ((2, 0), [0, 7])]
)
def test_reshape_of_scalars_and_empty_tensors(shape, new):
    Case("RESHAPE", Data(shape), new).agrees()


def test_reshape_finds_its_shape_wherever_it_is():
    stored = options("ReshapeOptions", new_shape=[3, 2])
    Case("RESHAPE", Data((6,)), table=stored).agrees()
    Case("RESHAPE", Data((6,)), [2, 3], table=stored).agrees()
    Case("RESHAPE", Data((6,)), [[2, 3]], table=stored).agrees()
    Case("RESHAPE", Data((6,)), Fed([-1, 3])).agrees()
    Case("RESHAPE", Data((1,)), table=options("ReshapeOptions", new_shape=[0])).agrees()


@trials(6)
def test_expand_dims(rng, dtype):
    shape = random_shape(rng, 0)
    Case("EXPAND_DIMS", Data(shape), int(rng.integers(-len(shape) - 1, len(shape) + 1))).agrees(dtype)


@pytest.mark.parametrize("axes", [[], [0], [-2], [0, 2, 2]])
def test_squeeze(axes):
    Case("SQUEEZE", Data((1, 3, 1, 2)), table=options("SqueezeOptions", squeeze_dims=axes)).agrees("int8")


@pytest.mark.parametrize(
    ("shape", "source", "target"), [((3,), "float32", "uint32"), ((3,), "int64", "int16"), ((3, 4), "uint8", "int32")]
)
def test_bitcast(shape, source, target):
    Case("BITCAST", Data(shape), outputs=[target]).agrees(source)


@pytest.mark.parametrize("shape", [(), (2, 0), (3, 1, 4)])
@pytest.mark.parametrize("result", ["int32", "int64"])
def test_shape_and_rank(shape, result):
    table = options("ShapeOptions", out_type=getattr(schema.TensorType, result.upper()))
    Case("SHAPE", Data(shape), table=table, outputs=[result]).agrees("int8")
    Case("RANK", Data(shape), outputs=["int32"]).agrees()


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_broadcast_args(dtype):
    Case("BROADCAST_ARGS", Fed(np.array([5, 1, 0, 2], dtype)), np.array([4, 1, 2], dtype)).agrees(dtype)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("RESHAPE", Data((6,)), [-1, -1]), "more than one dimension"),
        (Case("RESHAPE", Data((6,)), [-2, -3]), "negative dimension"),
        (Case("RESHAPE", Data((6,)), [4, -1]), r"6 elements of shape \[6\] do not fit"),
        (Case("RESHAPE", Data((6,)), [0, -1]), "do not fit"),
        (Case("RESHAPE", Data((6,)), [2**30, 2**30, 2**30, -1]), "do not fit"),
        (Case("EXPAND_DIMS", Data((6,)), 2), "axis 2 does not exist"),
        (Case("EXPAND_DIMS", Data((6,)), [0, 1]), "must be one value"),
        (Case("SQUEEZE", Data((6,)), table=options("SqueezeOptions", squeeze_dims=[0])), "cannot be squeezed"),
        (Case("BITCAST", Data(()), outputs=["int64"]), "last dimension must be 2"),
    ],
)
def test_malformed(case, message):
    case.is_refused(message)


def test_an_output_of_another_type_is_refused():
    Case("RESHAPE", Data((6,)), [6], outputs=["int8"]).is_refused("no kernel takes", "unsupported")


def test_shapes_that_do_not_broadcast_fail():
    Case("BROADCAST_ARGS", Fed([2]), [3]).is_refused("2 and 3 do not broadcast", "failed", "int32")
