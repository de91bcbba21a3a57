"""Finding each picture's mask or prompt: in a folder, in a table, or in a file of its own."""

import filecmp
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from segcli.errors import InputError
from segcli.io.datasets.entries import match_entries
from segcli.io.datasets.folders import (
    Offer,
    Pictures,
    fold,
    is_by_product,
    path_parts,
    visible_files,
    with_ending,
)
from segcli.io.datasets.sources import PARTS
from segcli.io.datasets.tree import mirrored, split_of, split_of_file, top_folder
from segcli.io.formats.boxes import Boxes
from segcli.io.formats.readers import Kind, is_table, read_table, readers
from segcli.io.formats.shapes import Shapes
from segcli.io.images.decoding import UNREAD
from segcli.io.images.formats import ENDINGS, UNREAD_ENDINGS
from segcli.io.labels.class_lists import FILE_NAME
from segcli.io.origin import read_origin
from segcli.warnings import InputWarning, some, warn

AnyEntry = TypeVar("AnyEntry", Boxes, Shapes)

_COCO_NAMES = (
    "*annotations*.json",
    "instances*.json",
    "annotations/instances*.json",
    "result.json",
)
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass
class Partners:
    """What one `source` holds for the pictures, by their names."""

    source: Path
    files: list[Path]  # all that were seen, used or not
    found: dict[str, list[Any]] = field(default_factory=dict)
    why_not: dict[str, list[InputWarning]] = field(default_factory=dict)  # where one came close
    strays: list[InputWarning] = field(default_factory=list)  # what belongs to no picture
    folders: list[Path] = field(default_factory=list)  # that the files were listed in

    def of(self, name: str, picture: Path, what: str) -> Any:
        """The picture's one partner: a path, or its entry in a table."""
        if name not in self.found:
            raise no_partner(picture, what, self.source, self.why_not.get(name, []))
        first, *others = self.found[name]
        if others:
            raise InputError(f"{picture}: both {first} and {others[0]} pair with it; keep one")
        return first


def no_partner(picture: Path, what: str, source: object, why_not: list[InputWarning]) -> InputError:
    reason = "".join(f"; {place}: {cause}" for place, cause in why_not[:1])
    return InputError(f"{picture}: found no {what} for it in {source}{reason}")


def find_partners(
    pictures: Pictures, source: Path, part: str, *, alone: bool = False, like: Path | None = None
) -> Partners:
    """A picture that is given `alone` takes a file as it is."""
    if source.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{source}: a workbook is not read; save the sheet as CSV UTF-8")
    if part == "box":
        return _find_boxes(pictures, data_set(source), alone, like)
    if alone and not source.is_dir():
        return Partners(source, [source], {name: [source] for name in pictures.paths})
    return in_folder(
        pictures, source, part, ENDINGS | ({".npy"} if part == "prior" else set()), like
    )


def format_folder(root: Path, kind: Kind) -> tuple[Path, str] | None:
    """Where a data set of YOLO's or VOC's keeps its boxes or shapes, and those files' ending."""
    for reader in (reader for reader in readers(kind) if reader.folder):
        for folder in (root / reader.folder, root / reader.folder.lower()):
            if any(file.name != FILE_NAME for file in folder.rglob(f"*{reader.ending}")):
                return folder, reader.ending
    return None


def data_set(source: Path) -> Path:
    """YOLO's `data.yaml` stands for its folder."""
    is_yaml = source.suffix.lower() in (".yaml", ".yml") and source.is_file()
    return source.parent if is_yaml else source


def has_partners(pictures: Pictures, partners: Partners) -> bool:
    """A data set may hold copies of the pictures, which are no masks and no boxes."""
    pairs = ((pictures.paths[name], files[0]) for name, files in partners.found.items())
    return not all(_is_copy(file, picture) for picture, file in pairs)


def _find_boxes(pictures: Pictures, source: Path, alone: bool, like: Path | None) -> Partners:
    if not source.is_dir() and is_table(source, alone):
        return in_table(pictures, source, "boxes", alone)
    if not source.is_dir() and alone:
        return Partners(source, [source], {name: [source] for name in pictures.paths})
    if source.is_file():
        raise InputError(f"{source}: several pictures need a folder, a table or COCO JSON")
    endings = ENDINGS | {reader.ending for reader in readers("boxes")}
    partners = in_folder(pictures, source, "box", endings, like)
    if not has_partners(pictures, partners):
        if inner := format_folder(source, "boxes"):
            return in_folder(pictures, inner[0], "box", inner[1:], like)
        return in_coco_files(pictures, source, "boxes") or partners
    files = {name: each[0] for name, each in partners.found.items()}
    empty = {name for name, file in files.items() if file.suffix == ".txt" and _is_empty(file)}
    if empty and not any(files[name].suffix == ".txt" for name in files.keys() - empty):
        # Among other files than YOLO's, an empty note does not say that there is no object.
        partners.found = {name: partners.found[name] for name in files.keys() - empty or files}
    return partners


def _is_empty(file: Path) -> bool:
    return file.exists() and not file.stat().st_size


def in_coco_files(pictures: Pictures, root: Path, kind: Kind) -> Partners | None:
    """Each serves the pictures beside it, or those of the split in its name, or else all."""
    tables = {
        table: here if here.paths and folder != root else _of_split(pictures, table)
        for folder, here in mirrored(root, "boxes", pictures)
        for name in _COCO_NAMES
        for table in sorted(folder.glob(name))
    }
    partners = Partners(root, [*tables])
    for table, served in tables.items():
        own = in_table(served, table, kind)
        is_a_part = len(tables) == 1 or served.is_nested or split_of_file(table)
        if not (is_a_part and partners.found.keys().isdisjoint(own.found)):
            raise InputError(f"{root}: holds {some(tables)}; name one of them")
        partners.found |= own.found
        partners.strays += own.strays
    return partners if partners.found else None


def _of_split(pictures: Pictures, table: Path) -> Pictures:
    split = split_of_file(table)
    files = [path for name, path in pictures.paths.items() if split_of(top_folder(name)) == split]
    return Pictures(files, pictures.folder) if split and files else pictures


def in_folder(
    pictures: Pictures, root: Path, part: str, endings: Collection[str], like: Path | None = None
) -> Partners:
    partners, kind = Partners(root, []), "mask" if part == "prediction" else part
    offers: dict[str, list[Offer]] = {}
    own = {path.absolute() for path in pictures.paths.values()}
    for folder, here in mirrored(root, PARTS[kind], pictures):
        listing = visible_files(folder, like)
        files = with_ending(listing, endings)
        partners.files += files
        paired, unpaired = here.pair((each for each in files if each.absolute() not in own), kind)
        for name, found in paired.items():
            offers.setdefault(name, []).extend(found)
        if here.paths or root != pictures.folder:  # among the pictures lie other things too
            partners.folders.append(folder)
            strays = (
                file for file in unpaired if not (is_by_product(file) or file.name == FILE_NAME)
            )
            partners.strays += [
                InputWarning(str(file), "no picture has this name") for file in strays
            ]
        unread, _ = here.pair(with_ending(listing, (UNREAD_ENDINGS | {".npy"}) - {*endings}), kind)
        partners.why_not |= {
            name: [InputWarning(str(each[0].file), UNREAD)] for name, each in unread.items()
        }
    for name, found in offers.items():
        partners.found[name] = _best(found, pictures.paths[name], is_truth=part == "mask")
    return partners


def _best(offers: list[Offer], picture: Path, is_truth: bool) -> list[Path]:
    """A copy of the picture loses to any other file, and a prediction to a person's mask."""
    if len(offers) > 1:
        offers = [each for each in offers if not _is_copy(each.file, picture)] or offers
    if is_truth and len(offers) > 1:
        drawn = [each for each in offers if not (each.is_foreign or read_origin(each.file))]
        offers = drawn or offers
    return [each.file for each in offers if each[:-1] == min(offers)[:-1]]


def _is_copy(file: Path, picture: Path) -> bool:
    return file.exists() and picture.exists() and filecmp.cmp(file, picture, shallow=False)


def in_table(pictures: Pictures, table: Path, kind: Kind, alone: bool = False) -> Partners:
    entries = read_table(table, kind, pictures)
    own, namesakes = match_entries(pictures, entries, table)
    partners = Partners(table, [table])
    if alone and table.suffix.lower() == ".json" and len(entries) == 1 and not (own or namesakes):
        own = {name: [*entries] for name in pictures.paths}
        warn(table, f"names {some(entries)}, which is taken to have been renamed")
    for name, texts in namesakes.items():
        folder = pictures.paths[name].parent
        cause = f"lies in another folder than {folder}; if not, take the folder off its name"
        if pictures.is_nested:
            cause = f"is not known to lie in {folder}; put the right folder in its name"
        partners.why_not[name] = [InputWarning(texts[0], cause)]
    for name, texts in own.items():
        entry = _merged({text: entries[text] for text in texts})
        if entry.objects or entry.error or entry.may_be_empty:
            partners.found[name] = [entry]
        else:
            partners.why_not[name] = entry.warnings
    used = {text for texts in own.values() for text in texts}
    filled = (text for text, each in entries.items() if each.objects or each.error)
    if absent := [text for text in filled if text not in used]:
        partners.strays.append(
            InputWarning(str(table), f"no picture here is called {some(absent)}")
        )
    return partners


def _merged(spellings: Mapping[str, AnyEntry]) -> AnyEntry:
    """`a` and `images/A.jpg` are one picture. With two folders or two endings they may be two."""
    first, *others = spellings.values()
    if not others:
        return first
    parts = [path_parts(fold(text)) for text in spellings]
    endings = {os.path.splitext(each[-1])[1] for each in parts} & ENDINGS  # noqa: PTH122
    folders = sorted((each[-2::-1] for each in parts if len(each) > 1), key=len)
    if len(endings) > 1 or any(each != folders[-1][: len(each)] for each in folders):
        error = f"{first.source}: {' and '.join(spellings)} both match one picture"
        return type(first)(source=first.source, error=error)
    everyone = spellings.values()
    return replace(
        first,
        objects=[each for entry in everyone for each in entry.objects],
        coco_images=[each for entry in everyone for each in entry.coco_images],
        warnings=[each for entry in everyone for each in entry.warnings],
        error=next((entry.error for entry in everyone if entry.error), None),
    )
