"""The integer forms of the operators that move elements, and the evidence where there is none."""

import numpy as np
import pytest
from graphs import Graph, options, schema
from harness import invoke, litert
from movement import Case, Data, Fed

IMAGE = Data((1, 4, 6, 8))
SCALAR = Data(())
CONDITION = np.arange(192).reshape(IMAGE.shape) % 3 == 0
MARGINS = [[0, 0], [1, 2], [2, 1], [0, 0]]

INT8_AND_INT16 = [
    Case("BATCH_TO_SPACE_ND", Data((4, 3, 5, 2)), [2, 2], [[0, 1], [1, 0]]),
    Case("BATCH_TO_SPACE_ND", Data((2, 5, 8)), [2], [[0, 1]]),
    Case("BROADCAST_TO", IMAGE, [2, 4, 6, 8], version=2),
    Case("CONCATENATION", IMAGE, Data(IMAGE.shape, constant=True), table=options("ConcatenationOptions", axis=3)),
    Case("DILATE", IMAGE, [1, 2, 2, 1], SCALAR),
    Case("DYNAMIC_UPDATE_SLICE", IMAGE, Data((1, 2, 2, 8)), [0, 1, 1, 0]),
    Case("EMBEDDING_LOOKUP", Fed([3, 0, 7]), Data((9, 16), constant=True)),
    Case("EXPAND_DIMS", IMAGE, 1),
    Case("FILL", [3, 4], SCALAR),
    Case("GATHER", Data((9, 16), constant=True), Fed([3, 0, 7]), table=options("GatherOptions")),
    Case("GATHER_ND", IMAGE, [[0, 3], [0, 1]]),
    Case("MATRIX_SET_DIAG", IMAGE, Data((1, 4, 6))),
    Case("MIRROR_PAD", IMAGE, MARGINS, table=options("MirrorPadOptions")),
    Case("PACK", IMAGE, IMAGE, table=options("PackOptions", values_count=2)),
    Case("PAD", IMAGE, MARGINS),
    Case("PADV2", IMAGE, MARGINS, Data((), constant=True)),
    Case("RESHAPE", IMAGE, [1, -1]),
    Case("REVERSE_V2", IMAGE, [2]),
    Case("SELECT", CONDITION, IMAGE, IMAGE),
    Case("SELECT_V2", CONDITION, IMAGE, Data((), constant=True)),
    Case("SLICE", IMAGE, [0, 1, 1, 0], [1, 2, -1, 8]),
    Case("SPACE_TO_BATCH_ND", IMAGE, [2, 2], [[1, 1], [2, 0]]),
    Case("SPLIT", 3, IMAGE, table=options("SplitOptions", num_splits=2), outputs=[None] * 2),
    Case("SPLIT_V", IMAGE, [3, 5], 3, table=options("SplitVOptions", num_splits=2), outputs=[None] * 2),
    Case("SQUEEZE", IMAGE, table=options("SqueezeOptions")),
    Case("STRIDED_SLICE", IMAGE, [0, 1], [1, 4], [1, 2], table=options("StridedSliceOptions")),
    Case("TILE", IMAGE, [1, 2, 1, 1]),
    Case("TRANSPOSE", IMAGE, [0, 3, 1, 2]),
    Case("UNPACK", IMAGE, table=options("UnpackOptions", num=4, axis=1), outputs=[None] * 4),
    Case("UNIQUE", Data((3,)), table=options("UniqueOptions"), outputs=[None, "int32"]),
    Case("SHAPE", IMAGE, table=options("ShapeOptions", out_type=schema.TensorType.INT32), outputs=["int32"]),
    Case("RANK", IMAGE, outputs=["int32"]),
]
INT8_ONLY = [
    Case("DEPTH_TO_SPACE", IMAGE, table=options("DepthToSpaceOptions", block_size=2)),
    Case("ONE_HOT", Fed([3, 0]), 5, *[Data((), constant=True)] * 2, table=options("OneHotOptions", axis=-1)),
    Case("SPACE_TO_DEPTH", IMAGE, table=options("SpaceToDepthOptions", block_size=2)),
    Case("SPARSE_TO_DENSE", [4, 1, 2], [6], Data((3,)), SCALAR, table=options("SparseToDenseOptions")),
]
MATRIX_DIAG = Case("MATRIX_DIAG", IMAGE)
REVERSE_SEQUENCE = Case("REVERSE_SEQUENCE", IMAGE, [3], table=options("ReverseSequenceOptions", seq_dim=1))
SCATTER_ND = Case("SCATTER_ND", [[2]], Data((1, 8)), [4, 8])
ZEROS_LIKE = Case("ZEROS_LIKE", IMAGE)


def name_of(value):
    return getattr(value, "name", None)


@pytest.mark.parametrize("case", INT8_AND_INT16 + INT8_ONLY, ids=name_of)
def test_int8(case):
    case.quantizes("int8")


@pytest.mark.parametrize("case", [*INT8_AND_INT16, MATRIX_DIAG, REVERSE_SEQUENCE], ids=name_of)
def test_int16(case):
    case.quantizes("int16")


def run_in_litert(case, dtype):
    rng = np.random.default_rng(0)
    interpreter = litert(case.model(rng, dtype))
    invoke(interpreter, case.inputs(rng, dtype))
    detail = interpreter.get_output_details()[0]
    return interpreter.get_tensor(detail["index"]), detail["quantization"][1]


@pytest.mark.parametrize(
    ("case", "dtype"),
    [(case, "int16") for case in [*INT8_ONLY, SCATTER_ND, ZEROS_LIKE]]
    + [(REVERSE_SEQUENCE, "int8"), (ZEROS_LIKE, "int8")],
    ids=name_of,
)
def test_litert_has_no_kernel(case, dtype):
    run_in_litert(case, "float32")
    with pytest.raises(RuntimeError, match=case.name):
        run_in_litert(case, dtype)


@pytest.mark.parametrize("case", [MATRIX_DIAG, SCATTER_ND], ids=name_of)
def test_litert_fills_with_a_stored_zero(case):
    output, zero_point = run_in_litert(case, "int8")
    assert output.flat[1] == 0 != zero_point


def test_litert_finds_a_real_zero_to_be_true():
    graph = Graph()
    graph.op("WHERE", [graph.input((1,), "int8", (0.1, 5))], graph.output("int64"))
    interpreter = litert(graph)
    invoke(interpreter, [np.array([5], np.int8)])
    assert interpreter.get_tensor(graph.graph.outputs[0]).tolist() == [[0]]
