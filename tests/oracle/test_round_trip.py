"""What tqlint reads and writes back is, to LiteRT, the same model."""

import inspect
import io
import subprocess
import zipfile

import numpy as np
import pytest
from graphs import Graph, options, parse, schema
from harness import invoke, litert
from paths import BUILD, FIXTURES, SHARED, needs_shared

WEIGHTS = np.arange(1, 9, dtype=np.float32)
INLINE_LIMITS = pytest.mark.parametrize("limit", [1 << 30, 0], ids=["inline", "offsets"])


@pytest.fixture
def run(tmp_path):
    def run(content, *arguments):
        (tmp_path / "m.tflite").write_bytes(content)
        command = [BUILD / "tests/rewrite_model", "m.tflite", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def rewrite(run, tmp_path):
    def rewrite(content, *limit):
        done = run(content, "out.tflite", *limit)
        assert done.returncode == 0, done.stderr
        return (tmp_path / "out.tflite").read_bytes()

    return rewrite


@pytest.fixture
def refusal(run, tmp_path):
    def refusal(content):
        done = run(content, "refused.tflite")
        assert done.returncode == 2
        assert done.stderr.count("\n") == 1
        assert not (tmp_path / "refused.tflite").exists()
        return done.stderr

    return refusal


def plain(value):
    """An object of LiteRT's API as dicts and lists, without what is empty or missing."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list):
        return [plain(item) for item in value]
    if not hasattr(value, "Pack"):
        return value
    fields = {name: plain(field) for name, field in vars(value).items()}
    return {name: field for name, field in fields.items() if field not in (None, [], b"")}


def meaning(content):
    """A model with each buffer and operator code put in the place of its index."""
    model = parse(content)

    def stored(data, offset, size):
        return content[offset : offset + size] if offset > 1 else b"" if data is None else bytes(data)

    buffers = [stored(buffer.data, buffer.offset, buffer.size) for buffer in model.buffers]
    for graph in model.subgraphs:
        for tensor in graph.tensors or []:
            tensor.buffer = buffers[tensor.buffer]
            tensor.quantization = tensor.quantization or schema.QuantizationParametersT()
        for op in graph.operators or []:
            code = model.operatorCodes[op.opcodeIndex]
            op.opcodeIndex = (max(code.builtinCode, code.deprecatedBuiltinCode), code.customCode, code.version)
            op.customOptions = stored(op.customOptions, op.largeCustomOptionsOffset, op.largeCustomOptionsSize)
            op.largeCustomOptionsOffset = op.largeCustomOptionsSize = None
    model.metadata = [(m.name, buffers[m.buffer]) for m in model.metadata or [] if m.name != b"buffer_location"]
    model.metadataBuffer = [buffers[index] for index in plain(model.metadataBuffer) or []]
    model.buffers = model.operatorCodes = None
    return plain(model)


def adder():
    graph = Graph()
    graph.op("ADD", [graph.input([8]), graph.constant(WEIGHTS)], graph.output(shape=[8]), options("AddOptions"))
    return graph


def assert_adds(content):
    interpreter = litert(content)
    invoke(interpreter, [np.ones(8, np.float32)])
    np.testing.assert_array_equal(interpreter.get_tensor(2), WEIGHTS + 1)


def filled(table):
    """An options table with every field off its default, and numbers that tell the fields apart."""
    made = options(table)
    for number, (name, default) in enumerate(vars(made).copy().items(), start=2):
        accessor = name[0].upper() + name[1:]
        source = inspect.getsource(getattr(getattr(schema, table), accessor))
        if ".String(" in source:
            value = f"text {number}"
        elif "Vector(" in source:
            value = [True, False, True] if "BoolFlags" in source else [number, 1]
        else:
            value = not default if isinstance(default, bool) else number + (0.5 if "Float32Flags" in source else 0)
        setattr(made, name, value)
    return made


def test_every_field_of_every_options_table(rewrite):
    graph = Graph()
    for union in (schema.BuiltinOptions, schema.BuiltinOptions2):
        for table in vars(union):
            if table.endswith("Options"):
                graph.op("ADD", [], graph.output(), filled(table))
    assert len(graph.graph.operators) >= 149
    assert meaning(rewrite(graph.build())) == meaning(graph.build())


def everything():
    """A model that sets every field of the container."""
    graph = adder()
    model, main = graph.model, graph.graph
    model.description, main.name, main.debugMetadataIndex = "described", "main", 3
    state = graph.tensor("int8", ([0.5, 0.25], [1, -1], 1), [1, 2], signature=[-1, 2], variable=True)
    main.tensors[state].hasRank = True
    main.tensors[state].quantization.min, main.tensors[state].quantization.max = [-1.0], [2.0]
    main.tensors[graph.tensor(schema.TensorType.VARIANT)].variantTensors = [
        options("VariantSubType", shape=[-1, 3], type=schema.TensorType.INT64, has_rank=True)
    ]
    for kind, fields in {
        "CustomQuantization": {"custom": [1, 2, 3]},
        "BlockwiseQuantization": {"scales": 1, "zero_points": -1, "block_size": 2, "block_shape": [1, 2]},
        "MultiAxisQuantization": {"scales": 1, "zero_points": 2, "block_size": 4, "quantized_dimensions": [0]},
    }.items():
        main.tensors[graph.constant([1, 2], "int8")].quantization = options(
            "QuantizationParameters",
            details_type=getattr(schema.QuantizationDetails, kind),
            details=options(kind, **fields),
        )
    for kind, column in {"Uint8Vector": 255, "Uint16Vector": 256, "Int32Vector": 65536}.items():
        rows = options("DimensionMetadata", dense_size=1)
        columns = options(
            "DimensionMetadata",
            format=schema.DimensionType.SPARSE_CSR,
            array_segments_type=schema.SparseIndexVector.Uint8Vector,
            array_segments=options("Uint8Vector", values=[0, 1]),
            array_indices_type=getattr(schema.SparseIndexVector, kind),
            array_indices=options(kind, values=[column]),
        )
        sparse = main.tensors[graph.constant([[1, 2]], "float32")]
        sparse.shape = [2, 70000]
        sparse.sparsity = options(
            "SparsityParameters",
            traversal_order=[0, 1, 2],
            block_map=[0],
            dim_metadata=[rows, columns, options("DimensionMetadata", dense_size=2)],
        )

    graph.op("Mine", [state, -1], graph.output(), version=3, custom_options=b"\1\2\3", intermediates=[graph.tensor()])
    main.operators[-1].mutatingVariableInputs, main.operators[-1].debugMetadataIndex = [True, False], 0
    model.buffers.append(options("Buffer", data=list(b"2.19\0\0")))
    model.metadata = [options("Metadata", name="min_runtime_version", buffer=len(model.buffers) - 1)]
    model.metadataBuffer = [len(model.buffers) - 1]
    second = graph.subgraph()
    ports = [
        [options("TensorMap", name=name, tensor_index=index)]
        for name, index in [("a", second.input([1])), ("b", second.output())]
    ]
    model.signatureDefs = [
        options("SignatureDef", inputs=ports[0], outputs=ports[1], signature_key="key", subgraph_index=1)
    ]
    return graph.build()


@INLINE_LIMITS
def test_every_field_of_the_container(rewrite, limit):
    assert meaning(rewrite(everything(), limit)) == meaning(everything())


def assert_survives(rewrite, path):
    content = path.read_bytes()
    written = rewrite(content)
    assert meaning(written) == meaning(content), path
    assert rewrite(written) == written, path
    assert archived(written) == archived(content), path
    model = schema.Model.GetRootAs(written)
    start = np.frombuffer(written, np.uint8).ctypes.data
    for buffer in map(model.Buffers, range(model.BuffersLength())):
        assert buffer.DataLength() == 0 or (buffer.DataAsNumpy().ctypes.data - start) % 16 == 0, path


def test_the_fixtures(rewrite):
    paths = sorted(FIXTURES.rglob("*.tflite"))
    assert paths
    for path in paths:
        assert_survives(rewrite, path)


@needs_shared
def test_the_corpus(rewrite):
    paths = sorted(SHARED.rglob("*.tflite"))
    assert paths
    for path in paths:
        assert_survives(rewrite, path)


def test_codes_and_constants_are_stored_once(rewrite):
    graph = Graph()
    for name, version in [("GELU", 1), ("ABS", 1), ("GELU", 2), ("GELU", 1)]:
        graph.op(name, [graph.constant(WEIGHTS)], graph.output(), version=version)
    graph.model.operatorCodes[1].builtinCode = 0  # As converters wrote it before there were two fields.
    model = parse(rewrite(graph.build()))
    codes = [(code.deprecatedBuiltinCode, code.builtinCode, code.version) for code in model.operatorCodes]
    assert codes == [(127, 150, 1), (101, 101, 1), (127, 150, 2)]
    assert [buffer.data is None for buffer in model.buffers] == [True, False]


def test_buffer_zero_is_never_data(rewrite):
    graph = adder()
    graph.model.buffers[0].data = [1, 2, 3]
    assert_adds(rewrite(graph.build()))


def test_empty_vectors_that_litert_needs_are_kept(rewrite):
    graph = Graph()
    graph.op("RESHAPE", [graph.input([1]), graph.constant([], "int32")], graph.output())
    graph.op("BUCKETIZE", [0], graph.output("int32"), options("BucketizeOptions", boundaries=[]))
    lists = dict.fromkeys(["edge_padding_low", "edge_padding_high", "interior_padding"], ())
    graph.op("STABLEHLO_PAD", [2, 2], graph.output(), options("StablehloPadOptions", **lists))
    written = rewrite(graph.build())
    litert(written)
    model = parse(written)
    assert model.buffers[model.subgraphs[0].tensors[1].buffer].data is not None


def with_offset_buffer(offset):
    graph = adder()
    graph.model.buffers[1] = options("Buffer", offset=offset, size=WEIGHTS.nbytes)
    graph.model.buffers.append(options("Buffer", data=list(b"outside flatbuffers")))
    graph.model.metadata = [options("Metadata", name="buffer_location", buffer=2)]
    return graph.build().ljust(offset, b"\0") + WEIGHTS.tobytes()


@pytest.mark.parametrize("offset", [1024, 1025])
def test_buffers_behind_the_flatbuffer_are_written_inside_it(rewrite, offset):
    written = rewrite(with_offset_buffer(offset))
    assert_adds(written)
    assert not parse(written).metadata
    assert not any(buffer.offset for buffer in parse(written).buffers)


def test_a_file_too_large_for_a_flatbuffer_keeps_its_buffers_behind_it(rewrite):
    written = rewrite(adder().build(), 0)
    assert_adds(written)
    model = parse(written)
    assert [entry.name for entry in model.metadata] == [b"buffer_location"]
    assert all(buffer.offset > 1 and buffer.offset % 16 == 0 for buffer in model.buffers[1:])
    assert rewrite(written) == rewrite(adder().build())


def with_external_buffer(name, offset=4, packing="unpacked"):
    graph = adder()
    graph.graph.tensors[1].buffer, graph.graph.tensors[1].externalBuffer = 0, 7
    graph.model.externalBufferGroups = [options("ExternalBufferGroup", name=name)]
    graph.model.externalBuffers = [
        options("ExternalBuffer", id=7, offset=offset, length=WEIGHTS.nbytes, packing=packing)
    ]
    return graph.build()


def test_weights_in_another_file_are_written_inside_the_model(rewrite, refusal, tmp_path):
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights/w.bin").write_bytes(b"head" + WEIGHTS.tobytes())
    assert_adds(rewrite(with_external_buffer("weights/w.bin")))
    assert "truncated" in refusal(with_external_buffer("weights/w.bin", offset=5))
    assert "packed as 'tiled'" in refusal(with_external_buffer("weights/w.bin", packing="tiled"))
    assert "'w.bin', and there is no such file" in refusal(with_external_buffer("w.bin"))


def test_weights_outside_the_folder_are_not_followed(refusal, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "w.bin"
    outside.write_bytes(b"head" + WEIGHTS.tobytes())
    (tmp_path / "link").symlink_to(outside)
    for name in (str(outside), f"../{outside.parent.name}/w.bin", "link"):
        assert "outside the model's folder" in refusal(with_external_buffer(name))


def archived(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return None
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return archive.comment, {name: archive.read(name) for name in archive.namelist()}


def with_archive(content):
    file = io.BytesIO(content)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
        archive.writestr("vocabulary.txt", "word\n" * 99, zipfile.ZIP_DEFLATED)
        archive.comment = b"a comment"
    return file.getvalue()


@INLINE_LIMITS
@pytest.mark.parametrize("style", ["appended", "concatenated", "zip64"])
def test_the_archive_moves_with_the_end_of_the_model(rewrite, monkeypatch, style, limit):
    if style == "zip64":
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    model = with_offset_buffer(2048)
    content = model + with_archive(b"") if style == "concatenated" else with_archive(model)
    written = rewrite(content, limit)
    assert_adds(written)
    assert archived(written) == archived(content)
    # zipfile makes up for offsets that are all wrong alike. Other readers do not.
    directory = int.from_bytes(written[written.rindex(b"PK\5\6") + 16 :][:4], "little")
    assert directory == written.index(b"PK\1\2")


@INLINE_LIMITS
def test_an_archive_that_is_cut_short_is_refused(rewrite, refusal, limit):
    assert "zip archive of labels" in refusal(with_archive(rewrite(adder().build(), limit))[:-40])


@INLINE_LIMITS
def test_a_constant_that_holds_a_zip_file_is_no_archive(rewrite, limit):
    graph = Graph()
    graph.constant(list(with_archive(b"")), "uint8")
    assert rewrite(rewrite(graph.build(), limit)).count(b"PK\5\6") == 1


class NewerOptions:
    """AddOptions with a field that no schema has yet."""

    def Pack(self, builder):
        builder.StartObject(4)
        builder.PrependInt32Slot(3, 1, 0)
        return builder.EndObject()


@pytest.mark.parametrize(
    ("change", "loss"),
    [
        ({"builtinOptions": NewerOptions()}, "field 3 of AddOptions"),
        ({"builtinOptionsType": 200}, "member 200 of BuiltinOptions"),
        ({"customOptionsFormat": 1}, "a format of custom options"),
    ],
)
def test_a_newer_model_is_read_but_not_written(run, refusal, change, loss):
    graph = adder()
    vars(graph.graph.operators[0]).update(change)
    assert run(graph.build()).returncode == 0
    assert f"would lose {loss}" in refusal(graph.build())


def test_indices_that_the_container_lies_about(refusal):
    graph = adder()
    graph.graph.tensors[1].buffer = 2
    assert "refers to buffer 2" in refusal(graph.build())
    graph = adder()
    graph.graph.operators[0].opcodeIndex = 1
    assert "refers to operator code 1" in refusal(graph.build())
    graph = adder()
    graph.model.buffers[1] = options("Buffer", offset=2**64 - 8, size=32)
    assert "truncated" in refusal(graph.build())
    graph.model.version = 2
    assert "version 2" in refusal(graph.build())


class Repeated:
    """A table that is stored once however often it is listed."""

    def __init__(self, table):
        self.table, self.offset = table, None

    def Pack(self, builder):
        self.offset = self.offset or self.table.Pack(builder)
        return self.offset


def test_a_small_file_cannot_unfold_into_a_huge_model(refusal):
    graph = adder()
    graph.graph.tensors += [Repeated(options("Tensor", name="n" * 100_000))] * 10_000
    assert "expansion limit" in refusal(graph.build())


def zipped(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, "")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "a Git LFS pointer; fetch"),
        (b"\xef\xbb\xbf\n\n<!DOCTYPE HTML><title>", "an HTML page"),
        (b'{"version": 3}', "JSON"),
        (b"Not Found", "plain text"),
        (b"\x89HDF\r\n\x1a\n", "a Keras"),
        (zipped("model.weights.h5"), "a Keras"),
        (zipped("archive/data.pkl"), "a PyTorch"),
        (b"\x80\x02\x8a\x0a", "a PyTorch"),
        (b"\x08\x08\x12\x07pytorch", "an ONNX"),
        (b"\x08\x01\x12\x80\x01\x0a", "a TensorFlow SavedModel"),
        (b"\x0a\x81\x01\x0a\x01x\x12\x0bPlaceholder", "a frozen"),
        (b"\x93NUMPY\x01\x00", "NumPy"),
        (zipped("x.npy"), "NumPy"),
        (b"\x1f\x8b\x08", "a gzip"),
        (zipped("model.tflite"), "a zip"),
        (bytes(64), "of an unknown format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_is_named_for_what_it_is(refusal, content, kind):
    assert refusal(content).startswith(f"m.tflite: not a .tflite model: the file is {kind}")


def test_a_directory_is_named_for_what_it_is(tmp_path):
    def message():
        return subprocess.run(
            [BUILD / "tests/rewrite_model", tmp_path], capture_output=True, text=True, check=False
        ).stderr

    assert "is a directory" in message()
    (tmp_path / "saved_model.pb").touch()
    assert "SavedModel" in message()
