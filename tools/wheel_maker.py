"""Builds a wheel that holds every library it needs, with their licences: wheel_maker.py FOLDER"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run_module(*arguments: str | Path) -> str:
    return subprocess.check_output([sys.executable, "-m", *arguments], text=True)


def add_licences(unpacked: Path) -> None:
    (metadata,) = unpacked.glob("*.dist-info")
    (metadata / "licenses").mkdir(exist_ok=True)
    for library in (unpacked / "tqlint.libs").iterdir():
        original = re.sub(r"-[0-9a-f]{8}\.so", ".so", library.name)
        package = subprocess.check_output(["dpkg-query", "--search", f"*/{original}"], text=True).split(":")[0]
        shutil.copy(f"/usr/share/doc/{package}/copyright", metadata / "licenses" / f"{package}.txt")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_module("pip", "wheel", ROOT, "--no-deps", "-w", folder, "-C", "cmake.define.TQLINT_BUNDLE_GRAPHVIZ=ON")
        (plain,) = folder.glob("*.whl")
        run_module("auditwheel", "repair", plain, "-w", folder / "repaired")
        run_module("wheel", "unpack", *(folder / "repaired").iterdir(), "-d", folder / "unpacked")
        (unpacked,) = (folder / "unpacked").iterdir()
        add_licences(unpacked)
        print(run_module("wheel", "pack", unpacked, "-d", sys.argv[1]))


if __name__ == "__main__":
    main()
