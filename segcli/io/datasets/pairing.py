"""Pairing each picture with its mask or prompt, from a folder, a table or a single file."""

import filecmp
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from segcli.errors import InputError
from segcli.io.formats.boxes import Boxes
from segcli.io.formats.readers import Kind, is_table, read_table, readers
from segcli.io.formats.shapes import Shapes
from segcli.io.images.decoding import UNREAD
from segcli.io.images.formats import ENDINGS, UNREAD_ENDINGS, is_folder
from segcli.io.labels.class_lists import FILE_NAME
from segcli.io.layout.entries import match_entries
from segcli.io.layout.folders import (
    Candidate,
    Pictures,
    fold,
    is_by_product,
    path_parts,
    visible_files,
    with_ending,
)
from segcli.io.layout.names import PARTS
from segcli.io.layout.tree import mirrored, split_of, split_of_file, top_folder
from segcli.io.origin import read_origin
from segcli.warnings import InputWarning, some, warn

AnyEntry = TypeVar("AnyEntry", Boxes, Shapes)

_COCO_NAMES = ("*annotations*", "instances*", "annotations/instances*", "result")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass
class Paired:
    """What one `source` holds for the pictures, by their names: paths, or entries of a table."""

    source: Path
    files: list[Path]  # All of these were seen, whether used or not.
    found: dict[str, list[Any]] = field(default_factory=dict)  # Several may fit equally.
    why_not: dict[str, list[InputWarning]] = field(default_factory=dict)  # Some nearly fit.
    unpaired: list[InputWarning] = field(default_factory=list)  # These fit no picture.
    folders: list[Path] = field(default_factory=list)  # The files were listed in these.

    @property
    def firsts(self) -> list[Any]:
        return [each[0] for each in self.found.values()]

    def of(self, name: str, picture: Path, what: str) -> Any:
        """Give the picture's one file or entry, or say why it has not exactly one."""
        if name not in self.found:
            raise not_found(picture, what, self.source, self.why_not.get(name, []))
        first, *others = self.found[name]
        if others:
            raise InputError(f"{picture}: both {first} and {others[0]} pair with it; keep one")
        return first


def not_found(picture: Path, what: str, source: object, why_not: list[InputWarning]) -> InputError:
    reason = "".join(f"; {place}: {cause}" for place, cause in why_not[:1])
    return InputError(f"{picture}: found no {what} for it in {source}{reason}")


def find_paired(pictures: Pictures, source: Path, part: str) -> Paired:
    """Find a prompt or a "prediction" for each picture. A single picture takes any one file."""
    if source.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{source}: a workbook is not read; save the sheet as CSV UTF-8")
    source = data_set(source) if part == "box" else source
    if part == "box" and not source.is_dir() and is_table(source, pictures.is_single):
        return in_table(pictures, source, "boxes", pictures.is_single)
    if pictures.is_single and not is_folder(source):
        return Paired(source, [source], {name: [source] for name in pictures.paths})
    if part == "box":
        return _boxes_in_folder(pictures, source)
    return in_folder(pictures, source, part, ENDINGS | {".npy"} if part == "prior" else ENDINGS)


def data_set(source: Path) -> Path:
    """YOLO's `data.yaml` stands for its folder."""
    is_yaml = source.suffix.lower() in (".yaml", ".yml") and source.is_file()
    return source.parent if is_yaml else source


def format_folder(root: Path, kind: Kind) -> tuple[Path, str] | None:
    """Give the folder in which a YOLO or VOC set keeps its boxes or shapes, and their ending."""
    for reader in (reader for reader in readers(kind) if reader.folder):
        for folder in (root / reader.folder, root / reader.folder.lower()):
            if any(file.name != FILE_NAME for file in folder.rglob(f"*{reader.ending}")):
                return folder, reader.ending
    return None


def holds_labels(pictures: Pictures, paired: Paired) -> bool:
    """A data set may hold copies of the pictures, which are neither masks nor boxes."""
    return not all(_is_copy(each[0], pictures.paths[name]) for name, each in paired.found.items())


def _boxes_in_folder(pictures: Pictures, folder: Path) -> Paired:
    if folder.is_file():
        raise InputError(f"{folder}: several pictures need a folder, a table or COCO JSON")
    paired = in_folder(pictures, folder, "box", ENDINGS | {e.ending for e in readers("boxes")})
    if not holds_labels(pictures, paired):
        if inner := format_folder(folder, "boxes"):
            return in_folder(pictures, inner[0], "box", inner[1:])
        return in_coco_files(pictures, folder, "boxes") or paired
    # Only among YOLO's files does an empty text file say that there is no object.
    others = {name: each for name, each in paired.found.items() if not _is_empty_text(each[0])}
    if others and not any(each[0].suffix == ".txt" for each in others.values()):
        paired.found = others
    return paired


def _is_empty_text(file: Path) -> bool:
    return file.suffix == ".txt" and file.exists() and not file.stat().st_size


def in_folder(pictures: Pictures, root: Path, part: str, endings: Collection[str]) -> Paired:
    paired, kind = Paired(root, []), "mask" if part == "prediction" else part
    candidates: dict[str, list[Candidate]] = {}
    own = {path.absolute() for path in pictures.paths.values()}
    for folder, here in mirrored(root, PARTS[kind], pictures):
        listing = visible_files(folder, pictures.like)
        files = with_ending(listing, endings)
        paired.files += files
        by_name, rest = here.pair((each for each in files if each.absolute() not in own), kind)
        for name, found in by_name.items():
            candidates.setdefault(name, []).extend(found)
        if here.paths or root != pictures.folder:  # Other things lie among the pictures too.
            paired.folders.append(folder)
            for file in (each for each in rest if not is_by_product(each)):
                if file.name != FILE_NAME:
                    paired.unpaired.append(InputWarning(str(file), "no picture has this name"))
        unread, _ = here.pair(with_ending(listing, (UNREAD_ENDINGS | {".npy"}) - {*endings}), kind)
        for name, found in unread.items():
            paired.why_not[name] = [InputWarning(str(found[0].file), UNREAD)]
    for name, found in candidates.items():
        paired.found[name] = _best(found, pictures.paths[name], is_truth=part == "mask")
    return paired


def _best(found: list[Candidate], picture: Path, is_truth: bool) -> list[Path]:
    """A copy of the picture loses to any other file, and a prediction to a person's mask."""
    if len(found) > 1:
        found = [each for each in found if not _is_copy(each.file, picture)] or found
    if is_truth and len(found) > 1:
        found = [each for each in found if not (each.is_foreign or read_origin(each.file))] or found
    return [each.file for each in found if each[:-1] == min(found)[:-1]]


def _is_copy(file: Path, picture: Path) -> bool:
    return file.is_file() and picture.is_file() and filecmp.cmp(file, picture, shallow=False)


def in_coco_files(pictures: Pictures, root: Path, kind: Kind) -> Paired | None:
    """A COCO file serves the pictures beside it, or those of the split in its name, or else all."""
    tables = {
        table: here if here.paths and folder != root else _of_split(pictures, table)
        for folder, here in mirrored(root, "boxes", pictures)
        for name in _COCO_NAMES
        for table in sorted(folder.glob(f"{name}.json"))
    }
    paired = Paired(root, [*tables])
    for table, served in tables.items():
        own = in_table(served, table, kind)
        is_a_part = len(tables) == 1 or served.is_nested or split_of_file(table)
        if not (is_a_part and paired.found.keys().isdisjoint(own.found)):
            raise InputError(f"{root}: holds {some(tables)}; name one of them")
        paired.found |= own.found
        paired.unpaired += own.unpaired
    return paired if paired.found else None


def _of_split(pictures: Pictures, table: Path) -> Pictures:
    split = split_of_file(table)
    files = [path for name, path in pictures.paths.items() if split_of(top_folder(name)) == split]
    return Pictures(files, pictures.folder) if split and files else pictures


def in_table(pictures: Pictures, table: Path, kind: Kind, may_be_renamed: bool = False) -> Paired:
    """A picture that `may_be_renamed` takes the only entry of a JSON file, whatever that names."""
    entries = read_table(table, kind, pictures)
    own, elsewhere = match_entries(pictures, entries, table)
    paired = Paired(table, [table])
    is_only_entry = table.suffix.lower() == ".json" and len(entries) == 1
    if may_be_renamed and is_only_entry and not (own or elsewhere):
        own = {name: [*entries] for name in pictures.paths}
        warn(table, f"names {some(entries)}, which is taken to have been renamed")
    for name, texts in elsewhere.items():
        folder = pictures.paths[name].parent
        cause = f"lies in another folder than {folder}; if not, take the folder off its name"
        if pictures.is_nested:
            cause = f"is not known to lie in {folder}; put the right folder in its name"
        paired.why_not[name] = [InputWarning(texts[0], cause)]
    for name, texts in own.items():
        entry = _merged({text: entries[text] for text in texts})
        if entry.objects or entry.error or entry.may_be_empty:
            paired.found[name] = [entry]
        else:
            paired.why_not[name] = entry.warnings
    used = {text for texts in own.values() for text in texts}
    if absent := [
        t for t, each in entries.items() if (each.objects or each.error) and t not in used
    ]:
        paired.unpaired.append(
            InputWarning(str(table), f"no picture here is called {some(absent)}")
        )
    return paired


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
    entries = spellings.values()
    return replace(
        first,
        objects=[each for entry in entries for each in entry.objects],
        coco_images=[each for entry in entries for each in entry.coco_images],
        warnings=[each for entry in entries for each in entry.warnings],
        error=next((entry.error for entry in entries if entry.error), None),
    )
