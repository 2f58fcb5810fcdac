"""Fuzzes tqlint's readers, and all that runs behind them: ./dev fuzz [TARGET...] [--minutes N]

Seeds come from the fixtures and the tests. The corpus and any faults stay in the fuzzer's build folder, under fuzz/.
"""

import argparse
import io
import os
import random
import subprocess
import sys
import tempfile
import wave
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "fixtures"
FAULTS = ROOT / "tests/fuzz/faults"  # A folder for each target, of inputs that once failed. They are run first.
LARGEST_SEED = 40_000

Seeds = Iterator[bytes]


def models() -> Seeds:
    """The fixtures, and what the tests of operators and repairs build."""
    with tempfile.TemporaryDirectory() as folder:
        tests = [sys.executable, "-m", "pytest", "-q", "tests/oracle/ops", "tests/oracle/repairs"]
        subprocess.run(tests, cwd=ROOT, env={**os.environ, "TQLINT_SEEDS": folder}, check=False)
        for path in sorted([*FIXTURES.rglob("*.tflite"), *Path(folder).iterdir()]):
            yield path.read_bytes()


def graphs() -> Seeds:
    return (path.read_bytes() for path in sorted(FIXTURES.rglob("*.pb")))


def written(write: Callable[..., object], *arguments: object, **keywords: object) -> bytes:
    file = io.BytesIO()
    write(file, *arguments, **keywords)
    return file.getvalue()


def arrays() -> Iterator[np.ndarray]:
    for name in ("jobs/sensor_calib", "generator/images_nhwc", "generator/images_nchw", "batch/samples"):
        samples = np.load(FIXTURES / f"{name}.npy")[:3]
        yield from (samples, np.asfortranarray(samples), samples.astype(">f8"), samples.clip(0, 9).astype(np.uint8))


def npy_files() -> Seeds:
    return (written(np.save, array) for array in arrays())


def npz_files() -> Seeds:
    for array in arrays():
        yield written(np.savez, x=array, y=np.arange(3))
        yield written(np.savez_compressed, array)


def tables() -> Seeds:
    rows = "".join(f"{i / 7:.2f},{-i},1e{i % 3},{i % 5},{i % 2}\n" for i in range(30))
    text = f'a,b,"c ""d""",e,y\n{rows}'
    yield from (rows.encode(), text.encode(), text.encode("utf-16"), text.replace(",", "\t").encode("utf-8-sig"))
    yield text.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode()


def recordings() -> Seeds:
    for channels, width in ((1, 1), (1, 2), (2, 2), (2, 3), (4, 4)):
        file = io.BytesIO()
        with wave.open(file, "wb") as sound:
            sound.setparams((channels, width, 16000, 0, "NONE", ""))
            sound.writeframes(random.randbytes(60 * channels * width))
        yield file.getvalue()


def images() -> Seeds:
    image = Image.frombytes("RGB", (9, 5), random.randbytes(135))
    turned = Image.Exif()
    turned[0x0112] = 6
    for kind, modes in (
        ("PNG", "RGB RGBA P LA"),
        ("BMP", "RGB RGBA P 1"),
        ("JPEG", "RGB L CMYK"),
        ("WEBP", "RGB RGBA"),
    ):
        yield from (written(image.convert(mode).save, kind, exif=turned) for mode in modes.split())


def configurations() -> Seeds:
    for page in sorted((ROOT / "docs").glob("*.md")):
        yield from (block.split("```")[0].encode() for block in page.read_text().split("```toml\n")[1:])
    yield b'mean = [1, 2.5]\nwindow = "8,2"\nrange = { x = [0, 1] }\nmax-size = "1M"\nfix = true\ninput-shape = "1,2"\n'


def saved_by_tqlint(flag: str) -> Seeds:
    job = [f"{ROOT}/build/tqlint", f"{FIXTURES}/jobs/sensor.tflite", f"--data={FIXTURES}/jobs/sensor_calib.npy"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "saved.json")
        for target in ("litert", "micro"):
            subprocess.run([*job, "--force", "--target", target, flag, path], capture_output=True, check=False)
            yield path.read_bytes()


TARGETS: dict[str, Callable[[], Seeds]] = {
    "model": models,
    "graph": graphs,
    "npy": npy_files,
    "npz": npz_files,
    "csv": tables,
    "wav": recordings,
    "image": images,
    "configuration": configurations,
    "baseline": lambda: saved_by_tqlint("--report"),
    "ranges": lambda: saved_by_tqlint("--save-ranges"),
}


def sow(target: str, corpus: Path) -> None:
    """Each input starts with the two bytes that choose its options."""
    seeds = [seed for seed in TARGETS[target]() if len(seed) <= LARGEST_SEED]
    corpus.mkdir(parents=True)
    for i in range(max(len(seeds), 100)):
        (corpus / f"seed-{i}").write_bytes(random.randbytes(2) + seeds[i % len(seeds)])


def fuzz(build: Path, target: str, minutes: float) -> bool:
    """Returns whether it found nothing."""
    folder = build / "fuzz" / target
    if not (folder / "corpus").exists():
        sow(target, folder / "corpus")
    limits = [f"-max_total_time={round(60 * minutes)}", f"-max_len={LARGEST_SEED}", "-timeout=60", "-rss_limit_mb=4096"]
    with (folder / "log").open("w") as log:
        command = [str(build / "tests/fuzz"), "corpus", *map(str, FAULTS.glob(target)), *limits]
        done = subprocess.run(command, cwd=folder, env={**os.environ, "TQLINT_FUZZ": target}, stderr=log, check=False)
    last_line = (folder / "log").read_text(errors="replace").splitlines()[-1]
    print(f"{target}: {f'a fault; see {log.name}' if done.returncode else last_line}", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"{', '.join(TARGETS)} (default: all)")
    parser.add_argument("--minutes", type=float, help="for each (default: 20 for models, 5 for the others)")
    parser.add_argument("--build", type=Path, default=ROOT / "build-address")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - TARGETS.keys():
        parser.error(f"there is no target {unknown.pop()}")
    random.seed(0)
    clean = [
        fuzz(arguments.build.resolve(), target, arguments.minutes or (20 if target == "model" else 5))
        for target in arguments.targets or TARGETS
    ]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
