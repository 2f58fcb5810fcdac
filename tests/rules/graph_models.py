"""Small models for the tests of the graph rules."""

import numpy as np
from graphs import Graph, options
from harness import invoke, litert

UNIT = (1 / 64, 0)


def chain(*names, shape=(1, 4), dtype="float32", signature=None):
    """Operators of one input each, in a row, with layers named as Keras would."""
    g = Graph()
    g.model.description = "MLIR Converted."
    x = g.input(shape, dtype, name="x", signature=signature)
    for number, name in enumerate(names):
        make = g.output if number == len(names) - 1 else g.tensor
        x = g.op(name, [x], make(dtype, shape=shape, name=f"model/layer_{number}/op", signature=signature))
    return g


def dense(g, x, units, depth, name="model/dense", *, make=None):
    weights = g.constant(np.random.default_rng(0).normal(size=(units, depth)), "float32")
    y = (make or g.tensor)(shape=[1, units], name=f"{name}/MatMul")
    return g.op("FULLY_CONNECTED", [x, weights, -1], y, options("FullyConnectedOptions"))


def one_operator(name, source, result, dtype="int8", table=None, arity=1):
    """A quantized operator on [1,4], with the given (scale, zero point) on each side."""
    g = Graph()
    inputs = [g.input([1, 4], dtype, source if i == 0 else result, name=f"x{i}") for i in range(arity)]
    shape = {"CONCATENATION": [arity, 4], "PACK": [arity, 1, 4]}.get(name, [1, 4])
    g.op(name, inputs, g.output(dtype, result, shape, name="model/layer/op"), table)
    return g


def litert_refuses(model):
    """The message with which LiteRT's reference kernels refuse the model, or None."""
    interpreter = litert(model)
    try:
        invoke(interpreter, [np.ones(d["shape"], d["dtype"]) for d in interpreter.get_input_details()])
    except RuntimeError as error:
        return str(error)
    return None
