"""Float models on both sides of each trap of CMSIS-NN and ESP-NN."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from graphs import options, schema
from layers import SAME, VALID, Layers
from test_lstm import Cell, lstm_model

WIDE = ("--activations", "int16")
ACTIVATIONS = schema.ActivationFunctionType


@dataclass
class Case:
    build: Callable
    rule: str = "cmsis-nn"
    flags: tuple = ()
    severity: str = "error"


def model(shape, layer):
    def build():
        net = Layers()
        return net.ending(layer(net, net.real(*shape)))

    return build


def dense(*shape):
    return model(shape, lambda net, x: net.dense(x, 6))


def dense_after(convolutions):
    def layers(net, x):
        for _ in range(convolutions):
            x = net.conv(x)
        return net.dense(x)

    return model((1, 4, 4, 4), layers)


def conv(shape, *arguments, **details):
    return model(shape, lambda net, x: net.conv(x, *arguments, **details))


def grouped(groups):
    return conv((1, 5, 5, 2 * groups), channels=3 * groups, groups=groups)


def spread_row(stride):
    """A depthwise convolution that makes four channels of one."""

    def layer(net, x):
        table = options("DepthwiseConv2DOptions", padding=SAME, stride_h=1, stride_w=stride, depth_multiplier=4)
        operands = x, net.values([1, 1, 9, 4], x), net.bias(4, x)
        return net.layer("DEPTHWISE_CONV_2D", *operands, shape=[1, 1, 32 // stride, 4], table=table)

    return model((1, 1, 32, 1), layer)


def upsampled(net, x, kernel, stride, size, padding=SAME, *, activation=ACTIVATIONS.NONE, biased=True):
    batch, _, _, depth = net.shape(x)
    shape = [batch, *size, 4]
    table = options("TransposeConvOptions", padding=padding, fused_activation_function=activation)
    table.strideH, table.strideW = stride
    operands = [net.ints(shape), net.values([4, *kernel, depth], x), x, *[net.bias(4, x)] * biased]
    return net.layer("TRANSPOSE_CONV", *operands, shape=shape, dtype="float32", table=table, version=4)


def upsampling(*arguments, shape=(1, 4, 4, 3), **details):
    return model(shape, lambda net, x: upsampled(net, x, *arguments, **details))


def doubling(kernel=3, **details):
    return upsampling((kernel, kernel), (2, 2), (8, 8), **details)


def joined_after_relu(net, x):
    """As in a U-Net, where the skipped tensor brings negative values into the shared range."""
    rectified = upsampled(net, x, (3, 3), (2, 2), (8, 8), activation=ACTIVATIONS.RELU)
    return net.concatenate(rectified, upsampled(net, x, (3, 3), (2, 2), (8, 8)))


def binary(code, left, right, *, constant=False):
    def layer(net, x):
        other = net.constant(net.rng.normal(size=right), "float32") if constant else net.real(*right)
        if code != "BATCH_MATMUL":
            return net.layer(code, x, other, shape=np.broadcast_shapes(left, right))
        shape = (np.empty(left) @ np.zeros(right)).shape
        return net.layer(code, x, other, shape=shape, table=options("BatchMatMulOptions"))

    return model(left, layer)


def padded(shape, *pads, value=None):
    def layer(net, x):
        return net.pad("PAD", x, pads) if value is None else net.pad("PADV2", x, pads, net.values([], x, value))

    return model(shape, layer)


def transposed(shape, *order):
    return model(shape, lambda net, x: net.transpose(x, *order))


def softmax(*shape):
    return model(shape, Layers.softmax)


def lstm(steps):
    return lambda: lstm_model(np.random.default_rng(0), Cell(), [1, steps, 5])


def on_some_boards(build, rule):
    return Case(build, rule, severity="warning")


VOLUME = (2, 3, 4, 3, 2)
NONE = (0, 0)

AVOIDED = {
    "dense on a sequence": Case(dense(1, 5, 8)),
    "dense after three convolutions": Case(dense_after(3)),
    "dense on a vector": Case(dense(7)),
    "dense on a volume": Case(dense(*VOLUME), flags=WIDE),
    "16x8 groups": Case(grouped(3), flags=WIDE),
    "16x8 groups with one scale": Case(grouped(10), flags=(*WIDE, "--per-tensor", "all")),
    "4x4 upsampling": Case(doubling(4)),
    "5x5 upsampling of a batch": Case(doubling(5, shape=(2, 4, 4, 3))),
    "tall kernel on one row": Case(upsampling((7, 3), (1, 1), (1, 4), shape=(1, 1, 4, 3))),
    "wide stride": Case(upsampling((1, 2), (1, 3), (4, 12))),
    "upsampling to a short size": Case(upsampling((2, 2), (2, 2), (7, 7), shape=(2, 4, 4, 3))),
    "upsampling to a long size": Case(upsampling((3, 3), (2, 2), (10, 10), VALID)),
    "16x8 upsampling with ReLU": Case(doubling(activation=ACTIVATIONS.RELU), flags=WIDE),
    "16x8 upsampling with ReLU6 and no bias": Case(doubling(activation=ACTIVATIONS.RELU6, biased=False), flags=WIDE),
    "upsampling with ReLU into a shared range": Case(model((1, 4, 4, 3), joined_after_relu)),
    "product of volumes": Case(binary("BATCH_MATMUL", VOLUME, (2, 3, 4, 2, 5))),
    "product that broadcasts": Case(binary("BATCH_MATMUL", VOLUME, (3, 4, 2, 5))),
    "maximum of volumes": Case(binary("MAXIMUM", VOLUME, VOLUME)),
    "minimum with a constant": Case(binary("MINIMUM", VOLUME, (4, 1, 2), constant=True), flags=WIDE),
    "maximum with a column": Case(binary("MAXIMUM", (1, 3, 4, 2), (3, 1, 1))),
    "padding of a volume": Case(padded(VOLUME, NONE, (1, 2), NONE, (0, 1), NONE)),
    "padding of every axis": Case(padded(VOLUME, (1, 0), (1, 2), (2, 0), (0, 1), (1, 1), value=0.5)),
    "channel shuffle": Case(transposed((1, 4, 4, 2, 3), 0, 1, 2, 4, 3)),
    "reversal of five axes": Case(transposed(VOLUME, 4, 3, 2, 1, 0)),
    "interleaving of five axes": Case(transposed(VOLUME, 1, 3, 0, 4, 2)),
    "idle transpose": Case(transposed((3, 4), 0, 1)),
    "row with an unread end": on_some_boards(conv((1, 1, 16, 4), (1, 3), 2, VALID), "cmsis-nn"),
    "row with a long overhang": on_some_boards(conv((1, 1, 16, 2), (1, 5), 2), "cmsis-nn"),
    "row of one channel": on_some_boards(spread_row(4), "cmsis-nn"),
    "idle transpose of an image": on_some_boards(transposed((1, 2, 3, 4), 0, 1, 2, 3), "cmsis-nn"),
    "transpose of long rows": on_some_boards(transposed((8, 9363), 1, 0), "cmsis-nn"),
    "groups": on_some_boards(grouped(2), "esp-nn"),
    "uneven padding": on_some_boards(conv((1, 8, 8, 4), 5, 2), "esp-nn"),
    "softmax of a pixel": on_some_boards(softmax(1, 1, 1, 10), "esp-nn"),
    "softmax of a vector": on_some_boards(softmax(10), "esp-nn"),
}

REPORTED = {
    "16x8 dense with a scale for each channel": Case(dense(1, 8), flags=(*WIDE, "--per-tensor", "none")),
    "16x8 with eleven groups": Case(grouped(11), flags=WIDE),
    "maximum that broadcasts over every other axis": Case(binary("MAXIMUM", VOLUME, (3, 1, 3, 1))),
    "LSTM of one step": Case(lstm(1)),
    "long depthwise convolution": Case(conv((1, 1, 33000, 1), (1, 3), depthwise=True)),
    "long convolution": Case(conv((1, 1, 66000, 1), (1, 3), channels=1)),
    "eleven groups": on_some_boards(grouped(11), "esp-nn"),
    "deep dense layer": on_some_boards(dense(1, 66000), "esp-nn"),
}

SAFE = {
    "dense on a matrix": Case(dense(5, 8)),
    "dense of depth 7": Case(dense(1, 5, 7)),
    "16x8 dense on a sequence": Case(dense(1, 5, 8), flags=WIDE),
    "dense with a scale for each channel": Case(dense(1, 5, 8), flags=("--per-tensor", "none")),
    "dense after four convolutions": Case(dense_after(4)),
    "dilated groups": Case(conv((1, 5, 5, 4), dilation=2, groups=2)),
    "3x3 upsampling": Case(doubling(biased=False)),
    "6x6 upsampling": Case(doubling(6)),
    "4x4 upsampling of 17 channels": Case(doubling(4, shape=(1, 4, 4, 17))),
    "16x8 4x4 upsampling": Case(doubling(4), flags=WIDE),
    "upsampling with ReLU": Case(doubling(activation=ACTIVATIONS.RELU)),
    "product of images": Case(binary("BATCH_MATMUL", (2, 3, 4, 2), (3, 2, 5))),
    "maximum with a row": Case(binary("MAXIMUM", (1, 3, 4, 2), (3, 1, 2))),
    "padding of one volume": Case(padded((1, 3, 4, 3, 2), NONE, (1, 2), (1, 1), (0, 1), (1, 0))),
    "16x8 transpose of a volume": Case(transposed(VOLUME, 4, 3, 2, 1, 0), flags=WIDE),
    "transpose of shorter rows": Case(transposed((8, 9362), 1, 0)),
    "LSTM of six steps": Case(lstm(6)),
    "row that is read to its end": Case(conv((1, 1, 17, 4), (1, 3), 2, VALID)),
    "row with a short overhang": Case(conv((1, 1, 16, 4), (1, 3), 2)),
    "row of one channel at stride 2": Case(spread_row(2)),
    "even padding": Case(conv((1, 9, 9, 4), 5, 2)),
    "padding at the end alone": Case(conv((1, 8, 8, 8), 3, 2)),
    "softmax of a matrix": Case(softmax(1, 10)),
    "softmax of a long sequence": Case(softmax(1, 12, 10)),
}
