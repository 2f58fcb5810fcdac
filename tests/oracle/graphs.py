"""Builds small .tflite models with LiteRT's own schema module."""

import functools
import os
import zlib
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

TYPES = {
    np.dtype(name.lower()): getattr(schema.TensorType, name)
    for name in "FLOAT32 FLOAT16 FLOAT64 INT8 UINT8 INT16 UINT16 INT32 UINT32 INT64 BOOL COMPLEX64".split()  # noqa: SIM905
}
DTYPES = {code: dtype for dtype, code in TYPES.items()}


def options(table, **fields):
    """An options table by name, with fields in the schema's spelling: options("Conv2DOptions", stride_w=2)."""
    made = getattr(schema, f"{table}T")()
    for name, value in fields.items():
        first, *rest = name.split("_")
        attribute = first + "".join(word.title() for word in rest)
        assert hasattr(made, attribute), f"{table} has no {name}"
        setattr(made, attribute, value)
    return made


def parse(content):
    return schema.ModelT.InitFromPackedBuf(content, 0)


@functools.lru_cache(maxsize=4)
def view(content):
    """As `parse`, which is slow, for callers that change nothing."""
    return parse(content)


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    content = bytes(builder.Output())
    if folder := os.environ.get("TQLINT_SEEDS"):  # tools/fuzz.py takes one model of each make-up.
        codes = sorted({code.builtinCode for code in model.operatorCodes or []})
        types = sorted({tensor.type for graph in model.subgraphs or [] for tensor in graph.tensors or []})
        Path(folder, f"{zlib.crc32(repr((codes, types)).encode())}.tflite").write_bytes(content)
    return content


class Graph:
    """A subgraph under construction. Tensors are their indices; a quantization is (scales, zero points[, axis])."""

    def __init__(self, model=None):
        if model is None:
            model = schema.ModelT()
            model.version, model.buffers, model.subgraphs, model.operatorCodes = 3, [schema.BufferT()], [], []
        self.model, self.index, self.graph = model, len(model.subgraphs), schema.SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs, self.graph.outputs = [], [], [], []
        model.subgraphs.append(self.graph)

    def subgraph(self):
        return Graph(self.model)

    def tensor(self, dtype="float32", quantization=None, shape=(), *, name=None, signature=None, variable=False):
        """`dtype` may also be a schema.TensorType. The runtimes work out the shape of an operator's output."""
        tensor = schema.TensorT()
        tensor.name = name or f"g{self.index}t{len(self.graph.tensors)}"
        tensor.type = dtype if isinstance(dtype, int) else TYPES[np.dtype(dtype)]
        tensor.shape, tensor.shapeSignature, tensor.isVariable = [int(d) for d in shape], signature, variable
        if quantization:
            scales, zero_points, *axis = quantization
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.atleast_1d(scales).astype(np.float32)
            tensor.quantization.zeroPoint = np.broadcast_to(zero_points, np.size(scales)).astype(np.int64)
            tensor.quantization.quantizedDimension = axis[0] if axis else 0
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, shape, dtype="float32", quantization=None, **details):
        self.graph.inputs.append(self.tensor(dtype, quantization, shape, **details))
        return self.graph.inputs[-1]

    def output(self, dtype="float32", quantization=None, shape=(), **details):
        self.graph.outputs.append(self.tensor(dtype, quantization, shape, **details))
        return self.graph.outputs[-1]

    def constant(self, values, dtype=None, quantization=None, **details):
        array = np.asarray(values, dtype)
        index = self.tensor(array.dtype, quantization, array.shape, **details)
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(array.tobytes(), np.uint8)
        self.graph.tensors[index].buffer = len(self.model.buffers) - 1
        return index

    def op(self, name, inputs, outputs, table=None, *, version=1, custom_options=None, intermediates=None):
        """Adds a builtin, or a custom operator if `name` is none. Returns its first output."""
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode, code.version = min(code.builtinCode, 127), version
        code.customCode = name if code.builtinCode == schema.BuiltinOperator.CUSTOM else None
        self.model.operatorCodes.append(code)

        op = schema.OperatorT()
        op.opcodeIndex, op.intermediates = len(self.model.operatorCodes) - 1, intermediates
        op.inputs, op.outputs = list(inputs), [outputs] if isinstance(outputs, int) else list(outputs)
        op.customOptions = list(custom_options) if custom_options else None
        kind = type(table).__name__.removesuffix("T")
        if hasattr(schema.BuiltinOptions, kind):
            op.builtinOptionsType, op.builtinOptions = getattr(schema.BuiltinOptions, kind), table
        elif table is not None:
            op.builtinOptions2Type, op.builtinOptions2 = getattr(schema.BuiltinOptions2, kind), table
        self.graph.operators.append(op)
        return op.outputs[0] if op.outputs else None

    def build(self):
        return pack(self.model)


def with_external_weights(names):
    graph = Graph()
    x, weights = graph.input([1, 4]), graph.tensor(shape=[1, 4])
    graph.op("ADD", [x, weights], graph.output(shape=[1, 4]))
    graph.graph.tensors[weights].externalBuffer = 7
    graph.model.externalBufferGroups = [options("ExternalBufferGroup", name=name) for name in names]
    graph.model.externalBuffers = [options("ExternalBuffer", id=7, length=16, packing="unpacked")]
    return graph


def random_values(rng, shape, dtype="float32"):
    """Normal floats, or integers over their type's whole range."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "f":
        return np.asarray(rng.standard_normal(shape), dtype)
    return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))


def random_quantization(rng, dtype, extent=None):
    """Parameters whose range is about `extent` wide. None for a type that is not quantized."""
    extent = extent or rng.uniform(1, 12)
    match np.dtype(dtype).name:
        case "int8" | "uint8":
            return extent / 255, int(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max))
        case "int16":
            return extent / 65535, 0
    return None
