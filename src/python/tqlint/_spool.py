"""Samples on their way to the library: in files, so that memory does not grow with their number."""

import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tqlint._items import Array, Shape

Form = tuple[tuple[str, Shape, str], ...]  # For each input: its name, a sample's shape and its type.


@dataclass
class _Pile:
    """Samples of one form: a file of raw rows for each input."""

    files: list[Path]
    counts: list[int]


class Spool:
    """Collects rows by input name. An array has one shape, so a signature's commonest form is the one kept."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._piles: dict[tuple[str, Form], _Pile] = {}

    def add(self, signature: str, rows: dict[str, Array]) -> None:
        form = tuple((name, array.shape[1:], array.dtype.str) for name, array in rows.items())
        files = [self._folder / f"{len(self._piles)}-{n}" for n in range(len(rows))]
        pile = self._piles.setdefault((signature, form), _Pile(files, [0] * len(rows)))
        for n, array in enumerate(rows.values()):
            with pile.files[n].open("ab") as file:
                file.write(array.tobytes())
            pile.counts[n] += len(array)

    def _kept(self) -> list[tuple[Form, _Pile]]:
        kept: dict[str, tuple[Form, _Pile]] = {}
        for (signature, form), pile in self._piles.items():
            if signature not in kept or pile.counts > kept[signature][1].counts:
                kept[signature] = form, pile
        return list(kept.values())

    def count(self, signature: str | None = None) -> int:
        return sum(pile.counts[0] for (key, _), pile in self._piles.items() if signature in (None, key))

    def count_kept(self) -> int:
        return sum(pile.counts[0] for _, pile in self._kept())

    def save(self, path: Path) -> None:
        """Writes an .npz file with an array for each input."""
        with zipfile.ZipFile(path, "w") as archive:
            for form, pile in self._kept():
                for (name, shape, dtype), file, count in zip(form, pile.files, pile.counts, strict=True):
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member, file.open("rb") as rows:
                        header = {"descr": dtype, "fortran_order": False, "shape": (count, *shape)}
                        np.lib.format.write_array_header_1_0(member, header)
                        shutil.copyfileobj(rows, member)
                    file.unlink()
