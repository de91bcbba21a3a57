"""Listing folders, and the rules by which a file's name ties it to a picture."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from segcli.errors import naming
from segcli.io.images.formats import ENDINGS, USUAL_ENDINGS, ending_of, is_zarr, stem_of

# A mask or prompt may add these to its picture's name. Some are Cellpose's and ilastik's defaults.
_SUFFIXES = {
    "mask": "alpha|anno|annotation|(cp_)?masks?|gt|labels?|matte|pred|seg"
    "|((simple|multicut)[ _])?segmentation|object[ _](predictions|identities)",
    "trimap": "trimap",
    "box": "box|boxes|rect",
    "scribbles": "anno|annotation|labels?|scribbles?",
    "prior": "pred|prior|prob|(object[ _])?probabilities",
}
_PICTURE_SUFFIX = re.compile(r"_(img|image|raw|sat|0000)$")
_BY_PRODUCTS = "cp_output|(cp_)?outlines|(cp_)?flows|dp|cellprob|uncertainty|features"
_SYSTEM_FILES = frozenset({"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r"})
_UNUSUAL_ENDINGS = ENDINGS - USUAL_ENDINGS
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio adds this.


@cache
def _suffix(*choices: str) -> re.Pattern[str]:
    return re.compile(rf"[-_. ]({'|'.join(choices)})( stage \d)?$")


def visible_files(folder: Path, like: Path | None = None) -> list[Path]:
    """List the files in order, with any broken links, so that a warning can name those.

    `like` keeps only the files whose names could tie them to that picture.
    """
    with naming(folder), os.scandir(folder) as entries:
        names = [entry.name for entry in entries if _is_file_or_broken(entry)]
    if like:
        stem = base_name(like)
        names = [name for name in names if stem in fold(name)]
    return [
        folder / name
        for name in sorted(names)
        if not name.startswith((".", "~$")) and name.lower() not in _SYSTEM_FILES
    ]


def _is_file_or_broken(entry: os.DirEntry[str]) -> bool:
    """Only a link costs a call to the disk, since the listing tells what all else is."""
    is_broken = entry.is_symlink() and not Path(entry).exists()
    return is_broken or entry.is_file() or is_zarr(Path(entry))


def with_ending(files: Iterable[Path], endings: Collection[str] = ENDINGS) -> list[Path]:
    return [file for file in files if ending_of(file) in endings]


def named_after_others(files: Collection[Path]) -> set[Path]:
    """Of a folder that holds both `a.jpg` and `a_trimap.png`, give the latter."""
    stems = {stem for file in files for stem in (fold(stem_of(file)), base_name(file))}

    def owners(file: Path) -> list[str]:
        made_from = (
            [_suffix(_BY_PRODUCTS).sub("", fold(stem_of(file)))] if is_by_product(file) else []
        )
        return [*_stems(file)][1:] + made_from

    return {file for file in files if not stems.isdisjoint(owners(file))}


def is_mask(file: Path) -> bool:
    """Whether its name says that it is a mask."""
    return _has_suffix(file, "mask")


def is_by_product(file: Path) -> bool:
    """Whether it is named like what Cellpose and ilastik write beside their masks."""
    return _suffix(_BY_PRODUCTS).search(fold(stem_of(file))) is not None


def is_tool_output(file: Path) -> bool:
    """Whether it is named like a by-product or a prior, either of which may look like a photo."""
    return is_by_product(file) or _has_suffix(file, "prior")


def fold(name: str) -> str:
    """Make names equal that differ in case, or in how an accent or a space is encoded."""
    with suppress(UnicodeError):  # Under an ASCII locale, a file's name comes as escaped bytes.
        name = name.encode("utf-8", "surrogateescape").decode()
    return unicodedata.normalize("NFC", name).casefold().replace("\xa0", " ")


def path_parts(text: str) -> list[str]:
    """Split a path or an address from any system."""
    return re.split(r"/\?d=|[/\\]", text)


class Candidate(NamedTuple):
    """A file that could pair with a picture. The flags count against it, the gravest first."""

    is_foreign: bool  # Its suffix is that of another part.
    is_unusual: bool  # Its format is a rare one.
    is_shared: bool  # It fits several pictures.
    has_suffix: bool
    file: Path


class Pictures:
    """The pictures of a folder, found by any name that a paired file or a table may use.

    With a `root` they are nested below it, and each one's name starts with its place, as `val/`.
    With `like`, only files that are named like that picture are looked at. A picture `is_single`
    if it was given by its own path.
    """

    def __init__(
        self,
        files: Collection[Path],
        root: Path | None = None,
        like: Path | None = None,
        is_single: bool = False,
    ) -> None:
        self.is_nested, self.like, self.is_single = root is not None, like, is_single
        self.folder = root or next((file.parent for file in files), Path())
        self.places: dict[str, list[Path]] = {}
        for file in files:
            folders = file.parent.relative_to(root).parts if root else ()
            self.places.setdefault("".join(f"{each}/" for each in folders), []).append(file)
        named = ((place, _by_name(each)) for place, each in self.places.items())
        self.paths = dict(
            sorted((place + name, path) for place, each in named for name, path in each.items())
        )
        self._at: dict[str, Pictures] = {}
        self._exact: dict[str, list[str]] = defaultdict(list)
        self._loose: dict[str, list[str]] = defaultdict(list)
        for name, path in self.paths.items():
            for key in {path.name, path.stem, stem_of(path)}:
                self._exact[key].append(name)
                self._loose[fold(key)].append(name)
            if re.fullmatch(r"0[0-9]+", stem_of(path)):  # A spreadsheet saves 007 as 7.
                self._loose[f"/{int(stem_of(path))}"].append(name)
            self._loose[f"//{base_name(path)}"].append(name)

    def at(self, place: str) -> "Pictures":
        """Give the nested pictures that lie in one folder."""
        if place not in self._at:
            self._at[place] = Pictures(self.places.get(place, []), self.folder)
        return self._at[place]

    def called(self, text: str) -> list[str]:
        """Give the names that a table's entry may mean, whatever its folder and its ending."""
        given = path_parts(text)[-1]
        plain = _UPLOAD_PREFIX.sub("", unquote(given)).removesuffix(".0")  # pandas saves 7 as 7.0.
        title = given.partition(":")[0]  # ImageJ adds the name of a region
        for file in dict.fromkeys((given, unquote(given), plain, title)):
            stem, ending = os.path.splitext(file)  # noqa: PTH122 (a Path refuses some entries)
            stem = stem if ending.lower() in ENDINGS else file
            if names := self._find(file) or self._find(stem) or self._loose.get(f"/{file}"):
                return names
        return []

    def pair(
        self, files: Iterable[Path], part: str
    ) -> tuple[dict[str, list[Candidate]], list[Path]]:
        """Give the files that could be each picture's `part`, and those that fit no picture."""
        candidates: dict[str, list[Candidate]] = defaultdict(list)
        unpaired = []
        for file in files:
            for strips, stem in enumerate(_stems(file)):
                if names := self._find(stem) or self._loose.get(f"//{fold(stem)}"):
                    is_foreign = strips > 0 and not _has_suffix(file, part)
                    is_unusual = _is_unusual(file) or ending_of(file) in (".txt", ".xml")
                    candidate = Candidate(is_foreign, is_unusual, len(names) > 1, strips > 0, file)
                    for name in names:
                        candidates[name].append(candidate)
                    break
            else:
                unpaired.append(file)
        return dict(candidates), unpaired

    def _find(self, key: str) -> list[str]:
        return self._exact.get(key) or self._loose.get(fold(key), [])


def _is_unusual(file: Path) -> bool:
    return ending_of(file) in _UNUSUAL_ENDINGS


def base_name(file: Path) -> str:
    """Cellpose pairs `a_img.tif` with `a_masks.tif`, and nnU-Net `a_0000.png` with `a.png`."""
    return _PICTURE_SUFFIX.sub("", fold(stem_of(file)))


def _stems(file: Path) -> Iterator[str]:
    """Give its stem, and then what is left as each suffix is taken off."""
    yield stem_of(file)
    stem = fold(stem_of(file))
    while (shorter := _suffix(*_SUFFIXES.values()).sub("", stem)) != stem:
        yield (stem := shorter)


def _has_suffix(file: Path, part: str) -> bool:
    return _suffix(_SUFFIXES[part]).search(fold(stem_of(file))) is not None


def _by_name(files: Collection[Path]) -> dict[str, Path]:
    """A picture's name is its stem, or its whole file name where two would share one."""

    def taken(among: Iterable[Path]) -> Counter[str]:
        return Counter(fold(name) for file in among for name in (stem_of(file), file.name))

    by_usual, by_all = taken(with_ending(files, USUAL_ENDINGS)), taken(files)
    rivals = {
        file: (by_all if _is_unusual(file) else by_usual)[fold(stem_of(file))] for file in files
    }
    return {stem_of(file) if rivals[file] <= 1 else file.name: file for file in files}
