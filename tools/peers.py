"""Quantizes a float .tflite file to int8 with another tool, for accuracy.py, which runs this in that tool's Python.

peers.py TensorFlow|ai-edge-quantizer MODEL DATA.npz OUT
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np


def by_tensorflow(model: Path, arrays: dict[str, Any]) -> bytes:
    """The two steps that TFLiteConverter runs on its own float file; there is no public way to start from one."""
    import tensorflow as tf
    from tensorflow.lite.python import convert
    from tensorflow.lite.python.optimize import calibrator

    content = calibrator.add_intermediate_tensors(model.read_bytes())
    calibrated = calibrator.Calibrator(content).calibrate(lambda: map(list, zip(*arrays.values(), strict=True)))
    return bytes(convert.mlir_quantize(calibrated, input_data_type=tf.int8, output_data_type=tf.int8))


def by_edge_quantizer(model: Path, arrays: dict[str, Any]) -> bytes:
    from ai_edge_quantizer import quantizer, recipe

    samples = [dict(zip(arrays, sample, strict=True)) for sample in zip(*arrays.values(), strict=True)]
    tool = quantizer.Quantizer(str(model), recipe.static_wi8_ai8())
    return bytes(tool.quantize(tool.calibrate({"main": samples})).quantized_model)


def main() -> None:
    name, model, data, out = sys.argv[1:]
    quantize = by_tensorflow if name == "TensorFlow" else by_edge_quantizer
    Path(out).write_bytes(quantize(Path(model), dict(np.load(data))))


if __name__ == "__main__":
    main()
