"""Each arithmetic operator that has an integer form is quantized, and LiteRT runs the result as tqlint does."""

import numpy as np
import pytest
from graphs import Graph, options, parse, schema
from harness import assert_agrees, assert_quantizes, encoded, quantize

SHAPE = (1, 6, 6, 8)
RECENT = ("--runtime-version", "2.23")
POOL = options("Pool2DOptions", filter_height=2, filter_width=2, stride_h=2, stride_w=2)
REDUCER = options("ReducerOptions")
OTHER = object()  # Stands for a second float input.

# An operator's further inputs, its options, and the version that it must get in int8 and, if it has one, in int16.
FORMS = {
    "ADD": ([OTHER], options("AddOptions", pot_scale_int16=False), 2, 3),
    "SUB": ([OTHER], options("SubOptions", pot_scale_int16=False), 2, 5),
    "MUL": ([OTHER], options("MulOptions"), 2, 4),
    "DIV": ([OTHER], options("DivOptions"), 1, 1),
    "SQUARED_DIFFERENCE": ([OTHER], None, 2),
    "MAXIMUM": ([OTHER], None, 2, 4),
    "MINIMUM": ([np.float32(0.5)], None, 2, 4),
    "PRELU": ([np.linspace(-0.2, 0.5, 8, dtype="float32")], None, 1),
    "RELU": ([], None, 2, 3),
    "RELU6": ([], None, 2, 3),
    "RELU_N1_TO_1": ([], None, 1),
    "RELU_0_TO_1": ([], None, 1),
    "LEAKY_RELU": ([], options("LeakyReluOptions", alpha=0.2), 1, 2),
    "HARD_SWISH": ([], None, 1),
    "GELU": ([], options("GeluOptions"), 2, 1),
    "ELU": ([], None, 1),
    "LOGISTIC": ([], None, 2, 3),
    "TANH": ([], None, 2, 3),
    "ABS": ([], None, 2, 3),
    "EXP": ([], None, 2, 2),
    "LOG": ([], None, 2, 2),
    "SQRT": ([], None, 2, 2),
    "RSQRT": ([], None, 2, 3),
    "SOFTMAX": ([], options("SoftmaxOptions", beta=1), 2, 3),
    "LOG_SOFTMAX": ([], None, 2),
    "L2_NORMALIZATION": ([], options("L2NormOptions"), 2),
    "MEAN": ([np.int32([1, 2])], REDUCER, 2, 3),
    "SUM": ([np.int32([3])], REDUCER, 2, 1),
    "REDUCE_PROD": ([np.int32([1])], REDUCER, 2, 2),
    "REDUCE_MAX": ([np.int32([1])], REDUCER, 2, 3),
    "REDUCE_MIN": ([np.int32([1])], REDUCER, 2, 3),
    "TOPK_V2": ([np.int32(3)], None, 2, 3),
    "AVERAGE_POOL_2D": ([], POOL, 2, 3),
    "MAX_POOL_2D": ([], POOL, 2, 3),
    "RESIZE_BILINEAR": ([np.int32([9, 12])], options("ResizeBilinearOptions", half_pixel_centers=True), 3, 4),
    "RESIZE_NEAREST_NEIGHBOR": ([np.int32([9, 12])], options("ResizeNearestNeighborOptions"), 2, 4),
}
POSITIVE = {"DIV", "LOG", "SQRT", "RSQRT", "REDUCE_PROD"}
NOT_IN_2_19 = {
    ("DIV", "int8"),
    ("DIV", "int16"),
    ("SQRT", "int8"),
    ("SQRT", "int16"),
    ("GELU", "int16"),
    ("SUM", "int16"),
}


def model_and_samples(name, operands, table, result="float32"):
    graph, rng = Graph(), np.random.default_rng(0)
    inputs = [graph.input(SHAPE)] + [graph.input(SHAPE) if x is OTHER else graph.constant(x) for x in operands]
    outputs = [graph.output(result)] + ([graph.tensor("int32")] if name == "TOPK_V2" else [])
    graph.op(name, inputs, outputs, table)
    low = 0.7 if name in POSITIVE else -2
    return graph, [[rng.uniform(low, 2, SHAPE).astype("float32") for _ in graph.graph.inputs] for _ in range(8)]


def version_of(content, name):
    code = getattr(schema.BuiltinOperator, name)
    (version,) = {entry.version for entry in parse(content).operatorCodes if entry.builtinCode == code}
    return version


@pytest.mark.parametrize(
    ("name", "dtype", "version"),
    [(name, *pair) for name, form in FORMS.items() for pair in zip(["int8", "int16"], form[2:], strict=False)],
)
def test_quantizes(name, dtype, version):
    graph, samples = model_and_samples(name, *FORMS[name][:2])
    flags = ("--activations", dtype)
    if (name, dtype) in NOT_IN_2_19:
        report, written = quantize(graph, samples, *flags)
        assert written is None and report["status"] == "failed", report
        flags += RECENT
    _, quantized = assert_quantizes(graph, samples, *flags)
    assert version_of(quantized, name) == version


@pytest.mark.parametrize(
    "name", ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "ARG_MAX", "ARG_MIN"]
)
def test_decisions_survive(name):
    if name.startswith("ARG"):
        table = options(f"Arg{name[4:].title()}Options", output_type=schema.TensorType.INT32)
        graph, samples = model_and_samples(name, [np.int32(3)], table, "int32")
    else:
        graph, samples = model_and_samples(name, [OTHER], None, "bool")
    report, quantized = quantize(graph, samples)
    assert quantized, report
    assert version_of(quantized, name) == 2
    real = assert_agrees(graph, samples[0])[graph.graph.outputs[0]]
    stored = assert_agrees(quantized, encoded(quantized, samples[0]))[parse(quantized).subgraphs[0].outputs[0]]
    assert np.mean(real == stored) > 0.9


@pytest.mark.parametrize(
    ("dtype", "interface", "versions"),
    [
        ("int8", "float32", {"QUANTIZE": 1, "DEQUANTIZE": 2}),
        ("int16", "float32", {"QUANTIZE": 2, "DEQUANTIZE": 3}),
        ("int8", "uint8", {"QUANTIZE": 1}),
    ],
)
def test_versions_of_inserted_conversions(dtype, interface, versions):
    graph, samples = model_and_samples("TANH", [], None)
    _, quantized = quantize(
        graph, samples, "--activations", dtype, "--input-type", interface, "--output-type", interface
    )
    assert {name: version_of(quantized, name) for name in versions} == versions
    assert_agrees(quantized, encoded(quantized, samples[0]))
