"""Nested folders: walking them, and what their names say."""

import os
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from segcli.errors import naming
from segcli.io.images.formats import ENDINGS, ending_of, is_zarr
from segcli.io.labels.photos import is_photo
from segcli.io.layout.folders import Pictures, fold
from segcli.io.layout.names import ASIDE, AUDIT, EDITS, LAYOUTS
from segcli.warnings import warn

_TRIED = 3
_SPLIT = re.compile(r"(train|val|test)(ing|id|idation)?\d*")

_OF_OTHER_TOOLS = {
    "masks": ("labels", "annotations"),
    "boxes": ("labels", "annotations"),
    "": ("SegmentationClass", "SegmentationObject", EDITS, ASIDE),
}
_FOLDERS = {
    part: {fold(name) for name in (*LAYOUTS.get(part, ()), *_OF_OTHER_TOOLS.get(part, ()))}
    for part in (*LAYOUTS, "")
}
_PART_FOLDERS = set().union(*_FOLDERS.values())


def walk(root: Path, part: str, used: Collection[Path] = ()) -> Iterator[Path]:
    """Give `root` and the folders below it that could hold a data set's part, such as "masks".

    Links are followed, but not in circles. Folders that are `used` otherwise are passed over.
    """
    foreign = _PART_FOLDERS - _FOLDERS[part] - _FOLDERS["images"]
    waiting = [(root, {path.resolve() for path in used})]
    while waiting:
        folder, seen = waiting.pop()
        yield folder
        seen = seen | {folder.resolve()}
        with naming(folder), os.scandir(folder) as entries:
            names = [each.name for each in entries if each.name[0] != "." and each.is_dir()]
        names = [name for name in names if not is_zarr(folder / name)]
        is_data_folder = any(map(is_picture_folder, names))
        for name in sorted(names, reverse=True):
            if (folder / name).resolve() in seen:
                continue
            if fold(name) not in foreign or (part == "images" and holds_photos(folder / name)):
                waiting.append((folder / name, seen))
            elif part == "images" and not is_data_folder and name not in (EDITS, ASIDE):
                warn(folder / name, "not searched for pictures, since it holds labels")


def holds_photos(folder: Path) -> bool:
    """Whether a folder that is named like labels holds photos, as one called `boxes` may."""
    is_audited = folder.name == EDITS and (folder.parent / AUDIT).is_dir()
    if is_audited or folder.name in (ASIDE, *LAYOUTS["priors"]):
        return False
    files = (path for path in folder.rglob("[!.]*") if ending_of(path) in ENDINGS)
    tried = [*islice(files, _TRIED)]
    return 2 * sum(map(is_photo, tried)) > len(tried)


def is_part_folder(name: str) -> bool:
    return fold(name) in _PART_FOLDERS


def is_picture_folder(name: str) -> bool:
    return fold(name) in _FOLDERS["images"]


def without_part_folders(name: str) -> str:
    """Give `train/a` for `train/images/a`, and for `labels/train/a`."""
    *folders, last = name.split("/")
    return "/".join([*(each for each in folders if not is_part_folder(each)), last])


def mirrored(root: Path, part: str, pictures: Pictures) -> Iterator[tuple[Path, Pictures]]:
    """Give each folder of a part's files, with the pictures that it serves.

    Those lie at the same place or else, as `train/images` does for `train/labels`, one like it.
    """
    if not pictures.is_nested:
        yield root, pictures
        return
    alike: dict[str, list[str]] = {}
    for place in pictures.places:
        alike.setdefault(fold(without_part_folders(place)), []).append(place)
    for folder in walk(root, part):
        names = folder.relative_to(root).parts
        place = "".join(f"{name}/" for name in names)
        others = alike.get(fold(without_part_folders(place)), [])
        holds_copies = any(map(is_picture_folder, names))
        if place not in pictures.places and len(others) == 1 and not holds_copies:
            place = others[0]
        yield folder, pictures.at(place)


def top_folder(name: str) -> str:
    """Give the first folder in a picture's name, or "" if it lies in none."""
    folder, slash, _ = without_part_folders(name).partition("/")
    return folder if slash else ""


def split_of_file(table: Path) -> str | None:
    """Give the split in a name such as `instances_val2017.json`."""
    return split_of(table.stem.rpartition("_")[2])


def split_of(folder: str) -> str | None:
    """Give train, val or test for a folder with a name such as `Valid` or `train2017`."""
    found = _SPLIT.fullmatch(fold(folder))
    return found[1] if found else None
