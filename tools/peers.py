"""Quantizes a float .tflite file to int8 with another tool, for accuracy.py, which runs this in that tool's Python.

peers.py TensorFlow|ai-edge-quantizer MODEL DATA.npz OUT
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np


def with_float32_weights(content: bytes) -> bytes:
    """Neither tool takes float16 weights, which the converter would not have given it."""
    from tensorflow.lite.python import schema_py_generated as schema
    from tensorflow.lite.tools import flatbuffer_utils

    model = flatbuffer_utils.convert_bytearray_to_object(bytearray(content))
    (graph,) = model.subgraphs
    for op in [op for op in graph.operators if graph.tensors[op.inputs[0]].type == schema.TensorType.FLOAT16]:
        halves = model.buffers[graph.tensors[op.inputs[0]].buffer].data
        model.buffers.append(schema.BufferT())
        model.buffers[-1].data = np.frombuffer(bytes(halves), np.float16).astype(np.float32).view(np.uint8)
        graph.tensors[op.outputs[0]].buffer = len(model.buffers) - 1
        graph.operators.remove(op)
    used = sorted({op.opcodeIndex for op in graph.operators})
    model.operatorCodes = [model.operatorCodes[index] for index in used]
    for op in graph.operators:
        op.opcodeIndex = used.index(op.opcodeIndex)
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def by_tensorflow(model: Path, arrays: dict[str, Any]) -> bytes:
    """The two steps that TFLiteConverter runs on its own float file; there is no public way to start from one."""
    import tensorflow as tf
    from tensorflow.lite.python import convert
    from tensorflow.lite.python.optimize import calibrator

    content = calibrator.add_intermediate_tensors(with_float32_weights(model.read_bytes()))
    calibrated = calibrator.Calibrator(content).calibrate(lambda: map(list, zip(*arrays.values(), strict=True)))
    return bytes(convert.mlir_quantize(calibrated, input_data_type=tf.int8, output_data_type=tf.int8))


def by_edge_quantizer(model: Path, arrays: dict[str, Any]) -> bytes:
    from ai_edge_litert.interpreter import Interpreter
    from ai_edge_quantizer import quantizer, recipe

    interpreter = Interpreter(model_path=str(model))
    key = next(iter(interpreter.get_signature_list()), None)
    if key is None:
        names = {name: name for name in arrays}
    else:
        names = {name: port["name"] for name, port in interpreter.get_signature_runner(key).get_input_details().items()}
    count = len(next(iter(arrays.values())))
    samples = [{name: arrays[tensor][index] for name, tensor in names.items()} for index in range(count)]
    tool = quantizer.Quantizer(str(model), recipe.static_wi8_ai8())
    return bytes(tool.quantize(tool.calibrate({key: samples})).quantized_model)


def main() -> None:
    name, model, data, out = sys.argv[1:]
    quantize = by_tensorflow if name == "TensorFlow" else by_edge_quantizer
    Path(out).write_bytes(quantize(Path(model), dict(np.load(data))))


if __name__ == "__main__":
    main()
