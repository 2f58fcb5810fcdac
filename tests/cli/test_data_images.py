"""Images are decoded and resized as Pillow does it."""

import struct
import zlib

import numpy as np
import pytest
from data_support import Bench, passthrough
from numpy.testing import assert_allclose, assert_array_equal
from paths import SHARED, needs_shared
from PIL import Image, ImageOps

BILINEAR = Image.Resampling.BILINEAR


def picture(width=37, height=23, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 2 + 1, width // 2 + 1, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, passthrough([1, 23, 37, 3]))


@pytest.mark.parametrize(
    "name, mode, options",
    [
        *[("x.png", mode, {}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]],
        ("x.png", "P", {"transparency": 0}),
        *[("x.bmp", mode, {}) for mode in ["1", "L", "P", "RGB", "RGBA"]],
        *[("x.jpg", mode, {}) for mode in ["L", "RGB", "CMYK"]],
        ("x.JPEG", "RGB", {"progressive": True}),
        ("x.jpg", "RGB", {"format": "PNG"}),
        ("x.jfif", "RGB", {}),
        *[("x.webp", mode, {"lossless": lossless}) for mode in ["RGB", "RGBA"] for lossless in [False, True]],
        ("x.webp", "RGB", {"lossless": True, "save_all": True, "append_images": [picture(seed=2)]}),
    ],
)
def test_every_variety(bench, name, mode, options):
    image = picture().convert(mode)
    if "A" in mode:
        image.putalpha(picture(seed=1).convert("L"))
    image.save(bench.folder / name, **options)
    wanted = Image.open(bench.folder / name).convert("RGB")
    lossy = name.endswith(("jpg", "JPEG", "jfif"))  # two builds of libjpeg may round differently
    assert_allclose(bench.seen("--data", name)[0], np.asarray(wanted), atol=int(lossy))


def test_sixteen_bits_are_scaled_to_eight(bench):
    deep = np.random.default_rng(0).integers(0, 65536, (23, 37), np.uint16)
    Image.fromarray(deep).save(bench.folder / "x.png")
    assert_array_equal(bench.seen("--data", "x.png")[0], np.dstack([deep >> 8] * 3))


def test_a_top_down_bmp_with_bit_fields(bench):
    rows = np.random.default_rng(0).integers(0, 65536, (23, 38)).astype("<u2").tobytes()
    header = struct.pack("<IiiHHI20x3I", 40, 37, -23, 1, 16, 3, 0xF800, 0x7E0, 0x1F)
    (bench.folder / "x.bmp").write_bytes(b"BM" + struct.pack("<I4xI", 66 + len(rows), 66) + header + rows)
    assert_array_equal(bench.seen("--data", "x.bmp")[0], np.asarray(Image.open(bench.folder / "x.bmp")))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name, order", [("x.jpg", "<"), ("x.png", ">"), ("x.webp", "<")])
def test_photos_are_turned_upright(tmp_path, orientation, name, order):
    exif = Image.Exif()
    exif[0x112], exif.endian = orientation, order
    picture().save(tmp_path / name, exif=exif)
    wanted = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / name)))
    assert_allclose(Bench(tmp_path, passthrough([1, -1, -1, 3])).seen("--data", name)[0], wanted, atol=1)


@pytest.mark.parametrize("size", [(640, 480), (90, 300), (7, 5), (37, 200), (1, 1)])
def test_resizing(bench, size):
    image = picture(*size)
    image.save(bench.folder / "x.png")
    # Each axis is rounded to 8 bits, and Pillow may take them in the other order.
    assert_allclose(bench.seen("--data", "x.png")[0], np.asarray(image.resize((37, 23), BILINEAR)), atol=1)

    cropped = ImageOps.fit(image, (37, 23), BILINEAR)
    assert_allclose(bench.seen("--data", "x.png", "--resize", "crop")[0], np.asarray(cropped), atol=1)

    boxed, inner = Image.new("RGB", (37, 23), (114,) * 3), ImageOps.contain(image, (37, 23), BILINEAR)
    boxed.paste(inner, ((37 - inner.width) // 2, (23 - inner.height) // 2))
    assert_allclose(bench.seen("--data", "x.png", "--resize", "letterbox")[0], np.asarray(boxed), atol=1)


@pytest.mark.parametrize("shape", [[1, 10, 12, 1], [1, 1, 10, 12], [1, 10, 12]])
def test_a_grey_model(tmp_path, shape):
    picture().save(tmp_path / "x.png")
    wanted = np.asarray(picture().convert("L").resize((12, 10), BILINEAR))
    assert_array_equal(Bench(tmp_path, passthrough(shape)).seen("--data", "x.png").squeeze(), wanted)


@pytest.mark.parametrize("shape", [[1, 24, 2], [1, 50, 3], [1, 784]])
def test_images_do_not_fit_a_model_of_sensors_or_vectors(tmp_path, shape):
    picture().save(tmp_path / "x.png")
    findings = Bench(tmp_path, passthrough(shape)).report("--data", "x.png")["findings"]
    assert "calib-shape" in [finding["rule"] for finding in findings]


@pytest.mark.parametrize(
    "flags, prepare",
    [
        (["--bgr"], lambda x: x[..., ::-1]),
        (["--normalize", "keras-tf"], lambda x: x / 127.5 - 1),
        (["--normalize", "keras-caffe"], lambda x: x[..., ::-1] - [103.939, 116.779, 123.68]),
        (["--normalize", "torchvision"], lambda x: (x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
    ],
)
def test_conventions_for_a_channels_first_model(tmp_path, flags, prepare):
    picture().save(tmp_path / "x.png")
    seen = Bench(tmp_path, passthrough([1, 3, 23, 37])).seen("--data", "x.png", *flags)
    assert_allclose(seen[0].transpose(1, 2, 0), prepare(np.asarray(picture(), float)), atol=2e-5)
    assert_array_equal(np.asarray(Image.open(tmp_path / "seen/a-0.png")), np.asarray(picture()))


def test_subfolders_are_labels_and_the_report_says_what_was_done(tmp_path):
    for name, colour in [("b", "red"), ("A", "blue"), ("a", "lime")]:
        (tmp_path / "photos" / name).mkdir(parents=True)
        Image.new("RGB", (9, 9), colour).save(tmp_path / "photos" / name / "x.png")
    (tmp_path / "photos/.DS_Store").write_bytes(b"\0")
    bench = Bench(tmp_path, passthrough([1, 4, 4, 3], classes=3))
    flags = ["--data", "photos", "--bgr", "--std", 255]
    assert bench.top1(*flags) == 1
    text = bench.text(*flags)
    steps = [text.index(step) for step in ["decode to RGB", "stretch to 4x4", "to BGR", "divide by 255"]]
    assert steps == sorted(steps) and "skipped 1 file" in text


@needs_shared
def test_the_model_s_metadata_applies_to_images_only_and_yields_to_flags(tmp_path):
    bench = Bench(tmp_path, (SHARED / "corpus/mobilenet_v1_025_224/model.tflite").read_bytes())
    picture(224, 224).save(tmp_path / "x.png")
    pixels = np.asarray(picture(224, 224), np.float32)[None]
    np.save(tmp_path / "x.npy", pixels)
    assert_array_equal(bench.seen("--data", "x.png", name="input"), (pixels - 127.5) / 127.5)
    assert_array_equal(bench.seen("--data", "x.png", "--std", 255, name="input"), pixels / 255)
    assert_array_equal(bench.seen("--data", "x.npy", name="input"), pixels)


@pytest.mark.parametrize("name", ["x.jpg", "x.png", "x.webp", "x.bmp"])
def test_an_image_that_is_cut_short_is_named(bench, name):
    picture().save(bench.folder / name)
    whole = (bench.folder / name).read_bytes()
    for size in [0, 10, 60, len(whole) - 100]:
        (bench.folder / name).write_bytes(whole[:size])
        assert bench.error("--data", name).startswith(f"{name}: ")


def test_the_limit_on_image_size(bench):
    picture().save(bench.folder / "x.png")
    content = bytearray((bench.folder / "x.png").read_bytes())
    content[16:24] = struct.pack(">II", 50000, 50000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (bench.folder / "x.png").write_bytes(content)
    assert "x.png: 50000x50000 is over the limit on image size" in bench.error("--data", "x.png")
