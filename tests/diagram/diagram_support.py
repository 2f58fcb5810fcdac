"""Models for the tests of the diagram and of the page."""

import numpy as np
from graphs import Graph, options, pack, parse
from paths import FIXTURES

BROKEN = FIXTURES / "tcn/tcn_dynbatch_tf24.tflite"
LOOP = FIXTURES / "gru/gru_static_tf219.tflite"
UNROLLED = [FIXTURES / "gru/gru_unrolled_tf219.tflite", "--data", FIXTURES / "gru/samples.npy"]
DAMAGED = [FIXTURES / "fashion/joined_head.tflite", "--data", FIXTURES / "fashion/calib.npz", "--std", 255]
DAMAGED += ["--force"]  # Spares the trials for `Next:`.
SENSOR = FIXTURES / "jobs/sensor.tflite", "--data", FIXTURES / "jobs/sensor_calib.npy"

# Each name, and how it must read.
HOSTILE_NAMES = [
    (b"<script>alert(1)<script>", "<script>alert(1)<script>"),
    (b'"><img src=x onerror=alert(1)>', '"><img src=x onerror=alert(1)>'),
    (b"&amp &#0 <&>", "&amp &#0 <&>"),
    (b"\\N \\G \\l \\\\ ends in \\", "\\N \\G \\l \\\\ ends in \\"),
    (b"{{script}} <!-- --> ]]> |{x}", "{{script}} <!-- --> ]]> |{x}"),
    (b"]", "]"),
    (b"a\x00b\x1b[2J\xff\xc3", "a\\x00b\\x1b[2J\\xff\\xc3"),
    ("\uffff\ufffe".encode(), "\\uffff\\ufffe"),
    ("卷积 ü 😀".encode(), "卷积 ü 😀"),
]


def chain(path, names, codes=()):
    """Element-wise operators in a row, TANH unless `codes` maps the index to another. Returns tqlint's arguments."""
    graph = Graph()
    value = graph.input([1, 4], name="x")
    for index, name in enumerate(names):
        value = graph.op(dict(codes).get(index, "TANH"), [value], graph.tensor(shape=[1, 4], name=name))
    graph.graph.outputs.append(value)
    path.write_bytes(graph.build())
    np.save(path.with_suffix(".npy"), np.random.default_rng(0).standard_normal((40, 4), np.float32))
    return [path, "--data", path.with_suffix(".npy")]


def residual_blocks(path, count, codes=(), name="net/block_{block}/{layer}/Op"):
    """Blocks of four TANH layers and a sum that skips them. `codes` maps a block to another third operator."""
    graph = Graph()
    value = graph.input([1, 4], name="x")
    for block in range(count):
        inner = value
        for step in range(4):
            output = graph.tensor(shape=[1, 4], name=name.format(block=block, layer=f"step_{step}"))
            inner = graph.op(dict(codes).get(block, "TANH") if step == 2 else "TANH", [inner], output)
        total = graph.tensor(shape=[1, 4], name=name.format(block=block, layer="sum"))
        value = graph.op("ADD", [value, inner], total, options("AddOptions"))
    graph.graph.outputs.append(value)
    path.write_bytes(graph.build())
    return path


def renamed(source, path, name):
    """A copy of a model in which every tensor and subgraph has this name."""
    model = parse(bytearray(source.read_bytes()))
    for graph in model.subgraphs:
        graph.name = name
        for tensor in graph.tensors:
            tensor.name = name
    path.write_bytes(pack(model))
    return path
