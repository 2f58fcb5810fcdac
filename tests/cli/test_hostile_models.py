"""Files that are well-formed and lie. None may crash tqlint or hang it."""

import json
import shutil

import numpy as np
import pytest
from command import execute, tqlint
from graphs import Graph, options, schema
from layers import Layers
from paths import FIXTURES

SENSOR = [FIXTURES / "jobs/sensor.tflite", "--data", FIXTURES / "jobs/sensor_calib.npy"]
SHAPE = [1, 4, 4, 2]
FORCED = ["--data", "x.npy", "--force", "--fix"]


def make_sparse(graph, tensor, stored):
    """Of the 32 elements, the first `stored` are there."""

    def vector(values):
        return schema.Int32VectorT(np.array(values, "i4"))

    kind = schema.SparseIndexVector.Int32Vector
    level = schema.DimensionMetadataT(1, 0, kind, vector([0, stored]), kind, vector(range(stored)))
    graph.graph.tensors[tensor].shape = [32]
    graph.graph.tensors[tensor].sparsity = schema.SparsityParametersT([0], None, [level])
    return tensor


def sparse_input_with_no_bytes(net, x):
    return net.layer("RELU", make_sparse(net, x, 0))


def sparse_output(net, x):
    net.ending(make_sparse(net, net.constant([1], "f4"), 1))
    return net.layer("RELU", x)


def sparse_weights_rounded_in_training(net, x):
    weights = make_sparse(net, net.constant([1], "f4"), 1)
    net.ending(net.layer("FAKE_QUANT", weights, table=options("FakeQuantOptions", min=-1, max=1, num_bits=8)))
    return net.layer("RELU", x)


def sparse_result_of_a_layer(net, x):
    return net.layer("RELU", make_sparse(net, net.layer("TANH", x), 0))


def half_precision_input_with_a_scale(net, x):
    real = net.layer("DEQUANTIZE", net.input(SHAPE, "float16", (0.1, 0)), dtype="float32")
    net.ending(net.layer("FAKE_QUANT", real, table=options("FakeQuantOptions", min=-1, max=1, num_bits=8)))
    return net.layer("RELU", x)


def fake_quant_of_nothing(net, x):
    net.op("FAKE_QUANT", [], net.output(shape=SHAPE), options("FakeQuantOptions", min=-1, max=1, num_bits=8))
    return net.layer("RELU", x)


def variable_of_two_sizes(net, x):
    state = net.tensor(shape=[1], variable=True)
    net.op("TILE", [x, net.ints([1, 100, 100, 1])], state)
    net.op("RELU", [x], state)
    return net.layer("RELU", state)


def padding_that_circles_in_a_variable(net, x):
    padded = net.pad("PADV2", x, [[0, 0], [1, 1], [1, 1], [0, 0]], net.constant(-3e38, "f4"))
    state = net.tensor(shape=net.shape(padded), variable=True)
    for source in (padded, state):
        net.op("TRANSPOSE", [source, net.ints([0, 2, 1, 3])], state)
    return net.layer("RELU", x)


def variable_cast_onto_itself(net, x):
    state = net.tensor(shape=SHAPE, variable=True)
    net.op("CAST", [state], state)
    return net.arithmetic("ADD", x, state)


def known_variable_reshaped_onto_itself(net, x):
    state = net.tensor("int32", shape=[4], variable=True)
    net.op("SHAPE", [x], state, options("ShapeOptions", out_type=schema.TensorType.INT32))
    net.op("RESHAPE", [state, net.ints([4])], state)
    return net.layer("RELU", x)


def half_precision_bias(net, x):
    rounded = net.layer("FAKE_QUANT", x, table=options("FakeQuantOptions", min=-1, max=1, num_bits=8))
    return net.dense(rounded, 4, bias=net.constant(np.ones(4), "f2"))


def empty_layer_on_integers(net, x):
    operands = net.ints([1, 2]), net.values([3, 128], x), net.bias(3, x)
    return net.layer("FULLY_CONNECTED", *operands, shape=[0, 3], dtype="float32")


def computed_weights_of_a_negative_size(net, x):
    weights = net.layer("TANH", x, shape=[-2, 1, 1, 2])
    return net.layer("CONV_2D", x, weights, -1, table=options("Conv2DOptions", stride_w=1, stride_h=1))


def calls_that_double(net, x):
    table = [options("IfOptions", then_subgraph_index=depth, else_subgraph_index=depth) for depth in range(1, 50)]
    graph, source, ends = net, x, []
    for branch in table:
        for _ in range(2):
            source, before = graph.tensor(shape=SHAPE), source
            graph.op("IF", [graph.constant([True], "bool"), before], source, branch)
        ends.append(source)
        graph.graph.outputs = [] if graph is net else [source]
        graph = Graph(net.model)
        source = graph.input(SHAPE)
    graph.graph.outputs = [source]
    return ends[0]


DEEP = [1, 2, 2, 2, 2, 2, 1]


def of_unknown_shape(net, x):
    """Inference passes over the operator that reads this."""
    return net.op("Unknown", [x], net.tensor(shape=DEEP, signature=[-1, *DEEP[1:]]))


def signature_longer_than_its_shape(net, x):
    result = net.tensor(shape=DEEP, signature=[1] * 64)
    return net.op("SOFTMAX", [net.reshape(x, DEEP)], result, options("SoftmaxOptions", beta=1.0))


def unchecked_axis(net, x):
    return net.layer("CONCATENATION", of_unknown_shape(net, x), table=options("ConcatenationOptions", axis=-8))


def unchecked_second_output(net, x):
    results = [net.tensor(shape=[32, 3]), net.tensor(shape=[32, 3])]
    net.op("FULLY_CONNECTED", [of_unknown_shape(net, x), net.values([3, 1], x)], results)
    return results[0]


def unchecked_padding_of_nothing(net, x):
    return net.op("PAD", [-1, net.layer("CAST", x, dtype="int32")], net.tensor(shape=DEEP))


def unchecked_options_before_a_variable(net, x):
    state = net.tensor(shape=SHAPE, variable=True)
    net.op("Convolution2DTransposeBias", [x], state)
    net.op("RELU", [x], state)
    return net.layer("RELU", state)


def unchecked_permutation_before_a_variable(net, x):
    net.graph.tensors[x].shapeSignature = [-1, *SHAPE[1:]]
    operands = [x, net.ints([1 << 30, 0, 1, 2]), net.tensor(shape=[1])]
    return net.op("TRANSPOSE", operands, net.tensor(shape=SHAPE, variable=True))


def mask_that_is_summed_into_two_outputs(net, x):
    mask = net.layer("CAST", net.layer("LESS", x, net.constant(0, "f4"), dtype="bool"), dtype="int32")
    sums = [net.tensor("int32", shape=[1, 4, 4]), net.tensor("int32", shape=[1, 4, 4])]
    net.op("SUM", [mask, net.ints([3])], sums)
    return net.layer("CAST", sums[0], dtype="float32")


def conversion_of_nothing_that_is_never_called(net, x):
    Graph(net.model).op("QUANTIZE", [], [])
    return net.layer("RELU", x)


LIES = [
    signature_longer_than_its_shape,
    unchecked_axis,
    unchecked_second_output,
    unchecked_padding_of_nothing,
    unchecked_options_before_a_variable,
    unchecked_permutation_before_a_variable,
    mask_that_is_summed_into_two_outputs,
    conversion_of_nothing_that_is_never_called,
    sparse_input_with_no_bytes,
    sparse_output,
    sparse_result_of_a_layer,
    sparse_weights_rounded_in_training,
    half_precision_input_with_a_scale,
    fake_quant_of_nothing,
    variable_of_two_sizes,
    padding_that_circles_in_a_variable,
    variable_cast_onto_itself,
    known_variable_reshaped_onto_itself,
    half_precision_bias,
    empty_layer_on_integers,
    computed_weights_of_a_negative_size,
    calls_that_double,
]


@pytest.mark.parametrize("lie", LIES)
def test_a_lying_model_gets_an_answer(lie, tmp_path):
    net = Layers()
    (tmp_path / "m.tflite").write_bytes(net.ending(lie(net, net.real(*SHAPE))).build())
    np.save(tmp_path / "x.npy", np.ones([2, *SHAPE], "f4"))
    for words in ([], ["--data", "x.npy", "--force"], FORCED):
        run = tqlint("m.tflite", *words, cwd=tmp_path, timeout=300)
        assert "a fault in tqlint" not in run.report.get("error", "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a." * 200_000 + "a = 1", "limit of 1000 parts"),
        ('"a,".' * 200_000 + "a = 1", "limit of 1000 parts"),
        (f'[[model]]\npath = "{"*/../" * 12}x"', "limit of 100,000 paths"),
    ],
    ids=["key", "quoted key", "pattern"],
)
def test_a_configuration_without_end_is_refused(text, cause, tmp_path):
    (tmp_path / "tqlint.toml").write_text(text)
    for name in "abcd":
        (tmp_path / name).mkdir()
    done = execute(cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda report: report.pop("bytes"), "bytes"), (lambda report: report["inputs"][0].update(scale=1e300), "scale")],
)
def test_a_spoiled_baseline_is_refused(spoil, cause, tmp_path):
    report = tqlint(*SENSOR).report
    spoil(report)
    (tmp_path / "baseline.json").write_text(json.dumps(report))
    run = tqlint(*SENSOR, "--baseline", tmp_path / "baseline.json")
    assert run.status == 2 and cause in run.report["error"]


def test_saved_samples_never_replace_the_model(tmp_path):
    model = shutil.copyfile(SENSOR[0], tmp_path / "x.npy")
    assert tqlint(model, *SENSOR[1:], "--save-samples", tmp_path).status == 2
    assert model.read_bytes() == SENSOR[0].read_bytes()


def test_a_pattern_may_go_up_a_folder(tmp_path):
    for name in ("a/sub", "b"):
        (tmp_path / name).mkdir(parents=True)
        shutil.copy(SENSOR[0], tmp_path / name[0] / "m.tflite")
    (tmp_path / "tqlint.toml").write_text('[[model]]\npath = "*/sub/../*.tflite"')
    assert tqlint(cwd=tmp_path).report["model"] == "a/m.tflite"


def test_sparse_constants_have_a_limit_together(tmp_path):
    net = Layers()
    weights = make_sparse(net, net.constant([1], "f4"), 1)
    net.graph.tensors[weights].shape = [1 << 28]
    for _ in range(5):
        net.ending(net.layer("DENSIFY", weights))
    (tmp_path / "m.tflite").write_bytes(net.build())
    run = tqlint(tmp_path / "m.tflite")
    assert run.status == 2 and "sparse constants expand past the limit" in run.report["error"]


@pytest.fixture(scope="module")
def wrong_operands(tmp_path_factory):
    """A folder with every builtin operator, each with operands missing in four ways and mistyped in three."""
    folder = tmp_path_factory.mktemp("operands")
    np.save(folder / "x.npy", np.ones([2, *SHAPE], "f4"))
    for code in filter(str.isupper, dir(schema.BuiltinOperator)):
        for way in range(7):
            net = Layers()
            x, y = net.tensor(shape=SHAPE, name="before"), net.tensor(shape=SHAPE)
            net.op("TANH", [net.real(*SHAPE)], x)
            net.ending(net.layer("RELU", x))
            whole, spare = net.layer("CAST", x, shape=SHAPE, dtype="uint8"), net.tensor("int32", shape=SHAPE)
            inputs = [[], [-1, net.ints([0, 2, 3, 1])], [x, -1, -1], [x, x], [whole], [x, whole], [x]][way]
            net.op(code, inputs, {3: [], 6: [spare]}.get(way, [y]))
            (folder / f"{code}_{way}.tflite").write_bytes(net.ending(net.pool("MAX_POOL_2D", y, 1)).build())
    return folder


@pytest.mark.parametrize("target", ["litert", "micro", "edgetpu", "ethos-u"])
@pytest.mark.parametrize(
    "words",
    [
        [],
        FORCED,
        [*FORCED, "--inputs", "before"],
        [*FORCED, "--outputs", "before"],
        [*FORCED, "--activations", "dynamic", "--weights", "int4"],
    ],
)
def test_any_operator_may_lack_operands(wrong_operands, target, words):
    models = sorted(path.name for path in wrong_operands.glob("*.tflite"))
    done = execute(*models, *words, "--target", target, "--threads", 1, cwd=wrong_operands)
    assert done.returncode in (1, 2)
    assert [line for line in done.stderr.splitlines() if "a fault in tqlint" in line] == []


@pytest.mark.parametrize("form", ["text", "json", "sarif", "markdown"])
def test_a_name_is_no_command_for_a_ci_runner(form, tmp_path):
    net = Layers()
    x = net.input(SHAPE, name="::error::forged ##[error]x")
    net.op("TANH", [x], net.output(shape=SHAPE, name="::error::forged ##[error]y"))
    (tmp_path / "m.tflite").write_bytes(net.build())
    np.save(tmp_path / "x.npy", np.ones([2, *SHAPE], "f4"))
    text = execute("m.tflite", "--data", "x.npy", "--format", form, cwd=tmp_path).stdout
    assert "forged" in text and "##[" not in text
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())
    if form == "json":
        assert json.loads(text)["outputs"][0]["tensor"] == "::error::forged ##[error]y"


def test_a_sparse_output_is_written_with_all_its_elements(tmp_path):
    net = Layers()
    (tmp_path / "m.tflite").write_bytes(net.ending(sparse_output(net, net.real(*SHAPE))).build())
    assert tqlint("fix", "m.tflite", "-o", "f.tflite", cwd=tmp_path).status == 0
    model = schema.ModelT.InitFromPackedBuf((tmp_path / "f.tflite").read_bytes())
    tensor = model.subgraphs[0].tensors[model.subgraphs[0].outputs[0]]
    assert tensor.sparsity is None and list(model.buffers[tensor.buffer].data.view("f4")) == [1] + [0] * 31


def test_a_pattern_that_ends_in_a_slash_matches_only_folders(tmp_path):
    shutil.copytree(FIXTURES / "source/gelu", tmp_path / "exported/gelu")
    (tmp_path / "exported/README").write_text("Models")
    (tmp_path / "tqlint.toml").write_text('[[model]]\npath = "exported/*/"')
    assert tqlint(cwd=tmp_path).report["model"] == "exported/gelu/"
