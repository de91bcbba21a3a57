"""Listing folders, and pairing the files in one with the pictures in another."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from segcli.errors import InputError, naming
from segcli.files.raster import ENDINGS

_SUFFIX = re.compile(
    r"[-_. ](anno|annotation|alpha|box|boxes|gt|labels?|mask|matte|pred|prior|prob|rect"
    r"|scribbles?|seg|segmentation|trimap)$"
)
_SYSTEM_FILES = frozenset({"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r"})


def visible_files(folder: Path) -> list[Path]:
    """Sorted. A broken link is listed, so that reading it fails aloud."""
    with naming(folder), os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_file() or not Path(entry).exists()]
    return [
        folder / name
        for name in sorted(names)
        if not name.startswith((".", "~$")) and name.lower() not in _SYSTEM_FILES
    ]


def with_ending(files: Iterable[Path], endings: Collection[str] = ENDINGS) -> list[Path]:
    return [file for file in files if file.suffix.lower() in endings]


def name_pictures(files: Collection[Path]) -> dict[str, Path]:
    """By name, sorted: the stem, or the whole file name where two would share one."""
    taken = Counter(fold(name) for file in files for name in (file.stem, file.name))
    named = {file.stem if taken[fold(file.stem)] == 1 else file.name: file for file in files}
    return dict(sorted(named.items()))


def without_partners(files: Collection[Path]) -> list[Path]:
    """Of a folder that holds both `a.jpg` and `a_trimap.png`, the pictures alone."""
    stems = {fold(file.stem) for file in files}
    return [file for file in files if stems.isdisjoint(list(_stems(file))[1:])]


def fold(name: str) -> str:
    """Equal for names that differ in case, or in how an accent is encoded."""
    return unicodedata.normalize("NFC", name).casefold()


class Pictures:
    """The pictures of a folder, found by any name that a partner file or a table may use."""

    def __init__(self, files: Collection[Path]) -> None:
        self.paths = name_pictures(files)
        self._exact: dict[str, list[str]] = defaultdict(list)
        self._loose: dict[str, list[str]] = defaultdict(list)
        for name, path in self.paths.items():
            for key in (path.name, path.stem):
                self._exact[key].append(name)
                self._loose[fold(key)].append(name)
            if re.fullmatch(r"0[0-9]+", path.stem):  # a spreadsheet saves 007 as 7
                self._loose[f"/{int(path.stem)}"].append(name)

    def called(self, text: str) -> list[str]:
        """The names that a table's entry may mean: it can have a folder, and any ending."""
        file = re.split(r"[/\\]", text)[-1]
        stem, ending = os.path.splitext(file)  # noqa: PTH122 (a Path refuses some entries)
        stem = stem if ending.lower() in ENDINGS else file
        return self._find(file) or self._find(stem) or self._loose.get(f"/{file}", [])

    def pair(self, files: Iterable[Path]) -> tuple[dict[str, list[Path]], list[Path]]:
        """The files that fit each name best, and those that fit no picture."""
        offers: dict[str, list[tuple[int, Path]]] = defaultdict(list)
        unpaired = []
        for file in files:
            for strips, stem in enumerate(_stems(file)):
                if names := self._find(stem):
                    for name in names:
                        offers[name].append((2 * (len(names) > 1) + (strips > 0), file))
                    break
            else:
                unpaired.append(file)
        best = {
            name: [file for rank, file in offer if rank == min(offer)[0]]
            for name, offer in offers.items()
        }
        return best, unpaired

    def _find(self, key: str) -> list[str]:
        return self._exact.get(key) or self._loose.get(fold(key), [])


def only(files: list[Path], picture: Path) -> Path:
    if len(files) > 1:
        raise InputError(f"{picture}: both {files[0]} and {files[1]} pair with it; keep one")
    return files[0]


def _stems(file: Path) -> Iterator[str]:
    yield file.stem
    stem = fold(file.stem)
    while (shorter := _SUFFIX.sub("", stem)) != stem:
        yield (stem := shorter)
