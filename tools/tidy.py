"""Runs clang-tidy on the given files, except those that have passed in the same state before.

A file's state is its text, that of every header of ours that it includes, its flags, the configuration and
clang-tidy's version. None of these holds the checkout's path, so all checkouts share what has passed.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tqlint" / "tidy"
INCLUDE = re.compile(rb'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
# The flags are GCC's, and warnings are the compiler's job.
OPTIONS = ("--quiet", "--extra-arg=-w")


@dataclass(frozen=True)
class Unit:
    """A source file as the build compiles it. For most, that is a generated one which includes a folder's."""

    source: Path
    arguments: tuple[str, ...]

    @functools.cached_property
    def files(self) -> frozenset[Path]:
        """The source and every file that it may include with quotes, whatever the conditions."""
        folders = [Path(argument[2:]) for argument in self.arguments if argument.startswith("-I")]
        folders += [Path(folder) for flag, folder in pairwise(self.arguments) if flag == "-isystem"]
        found, pending = {self.source}, [self.source]
        while pending:
            file = pending.pop()
            for name in includes_of(file):
                header = next(filter(None, (lookup(folder, name) for folder in (file.parent, *folders))), None)
                if header and header not in found:
                    found.add(header)
                    pending.append(header)
        return frozenset(found)

    def state(self, tool_state: str) -> str:
        # Include folders matter only through the files found in them.
        flags = [argument for argument in self.arguments if not argument.startswith("-I")]
        texts = sorted(f"{file} {digest_of(file)}" for file in self.files if file.suffix != ".cxx")
        return hashlib.sha256("\n".join([tool_state, *flags, *texts]).replace(str(ROOT), "").encode()).hexdigest()


@functools.cache
def includes_of(file: Path) -> list[str]:
    return [name.decode() for name in INCLUDE.findall(file.read_bytes())]


@functools.cache
def lookup(folder: Path, name: str) -> Path | None:
    return (folder / name).resolve() if (folder / name).is_file() else None


@functools.cache
def digest_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def our_units(build: Path) -> list[Unit]:
    entries = json.loads((build / "compile_commands.json").read_text())
    units = (Unit(Path(entry["file"]).resolve(), tuple(shlex.split(entry["command"]))) for entry in entries)
    return [unit for unit in units if not unit.source.is_relative_to(build.resolve() / "generated")]


def units_for(files: list[Path], units: list[Unit]) -> list[Unit]:
    """Each source among `files`, and for each other file that none of those includes, one source that does."""
    chosen = [unit for unit in units if unit.source in files]
    for file in files:
        if any(file in unit.files for unit in chosen):
            continue
        users = [unit for unit in units if file in unit.files]
        if users:
            chosen.append(min(users, key=lambda unit: len(unit.files)))
        else:
            print(f"clang-tidy: {os.path.relpath(file)} is no part of this build, so it is not checked")
    return chosen


def passes(tool: str, build: Path, unit: Unit, stamp: Path) -> bool:
    command = [tool, "-p", str(build), *OPTIONS, str(unit.source)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode == 0:
        stamp.touch()
        return True
    # Headers are reached through links in the build folder: name them as an editor knows them.
    findings = re.sub(r"^/[^:\n]+(?=:\d)", lambda path: os.path.realpath(path[0]), done.stdout, flags=re.MULTILINE)
    print(findings or done.stderr, end="", flush=True)
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="clang-tidy")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()

    version = subprocess.run([options.tool, "--version"], capture_output=True, text=True, check=True).stdout
    release = [line for line in version.splitlines() if "version" in line]  # Other lines describe the host.
    tool_state = " ".join([*release, *OPTIONS, digest_of(ROOT / ".clang-tidy")])
    units = units_for([file.resolve() for file in options.files], our_units(options.build))
    stamps = {unit: CACHE / unit.state(tool_state) for unit in units}
    changed = [unit for unit in units if not stamps[unit].exists()]

    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda unit: passes(options.tool, options.build, unit, stamps[unit]), changed))
    print(f"clang-tidy: {len(changed)} checked, {len(units) - len(changed)} unchanged, {results.count(False)} faulty")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
