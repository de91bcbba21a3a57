"""Finding each picture's mask or prompt: in a folder, in a table, or in a file of its own."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from segcli.cautions import Caution, caution, some
from segcli.errors import InputError
from segcli.io.annotations.boxes import Boxes
from segcli.io.annotations.readers import TABLE_ENDINGS, read_entries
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
from segcli.io.images.decoding import UNREAD
from segcli.io.images.formats import ENDINGS, UNREAD_ENDINGS
from segcli.io.origin import read_origin

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_MORE_ENDINGS = {"box": {".json"}, "prior": {".npy"}}


@dataclass
class Partners:
    """What one `source` holds for the pictures, by their names."""

    source: Path
    files: list[Path]  # all that were seen, used or not
    found: dict[str, list[Any]] = field(default_factory=dict)
    why_not: dict[str, list[Caution]] = field(default_factory=dict)  # where one came close
    strays: list[Caution] = field(default_factory=list)  # what belongs to no picture

    def of(self, name: str, picture: Path, what: str) -> Any:
        """The picture's one partner: a path, or its boxes."""
        if name not in self.found:
            raise no_partner(picture, what, self.source, self.why_not.get(name, []))
        first, *others = self.found[name]
        if others:
            raise InputError(f"{picture}: both {first} and {others[0]} pair with it; keep one")
        return first


def no_partner(picture: Path, what: str, source: object, why_not: list[Caution]) -> InputError:
    reason = "".join(f"; {place}: {cause}" for place, cause in why_not[:1])
    return InputError(f"{picture}: found no {what} for it in {source}{reason}")


def find_partners(
    pictures: Pictures, source: Path, part: str, *, alone: bool = False, like: Path | None = None
) -> Partners:
    """A picture that is given `alone` takes a file as it is."""
    if source.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{source}: a workbook is not read; save the sheet as CSV UTF-8")
    if source.is_dir() or not (alone or (part == "box" and _is_table(source))):
        return _in_folder(pictures, source, part, like)
    if part == "box" and _is_table(source):
        return _in_table(pictures, source, alone)
    return Partners(source, [source], {name: [source] for name in pictures.paths})


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_ENDINGS


def _in_folder(pictures: Pictures, folder: Path, part: str, like: Path | None) -> Partners:
    listing, endings = visible_files(folder, like), ENDINGS | _MORE_ENDINGS.get(part, set())
    partners = Partners(folder, with_ending(listing, endings))
    own = {path.absolute() for path in pictures.paths.values()}
    candidates = (file for file in partners.files if file.absolute() not in own)
    kind = "mask" if part == "prediction" else part
    offers, unpaired = pictures.pair(candidates, kind)
    partners.found = {name: _best(each, is_truth=part == "mask") for name, each in offers.items()}
    strays = (file for file in unpaired if not is_by_product(file))
    partners.strays = [Caution(str(file), "no picture has this name") for file in strays]
    unread, _ = pictures.pair(with_ending(listing, (UNREAD_ENDINGS | {".npy"}) - endings), kind)
    partners.why_not = {name: [Caution(str(each[0].file), UNREAD)] for name, each in unread.items()}
    return partners


def _best(offers: list[Offer], is_truth: bool) -> list[Path]:
    """A prediction that was written beside a person's mask must not be read in its place."""
    if is_truth and len(offers) > 1:
        drawn = [each for each in offers if not (each.is_foreign or read_origin(each.file))]
        offers = drawn or offers
    return [each.file for each in offers if each[:-1] == min(offers)[:-1]]


def _in_table(pictures: Pictures, table: Path, alone: bool) -> Partners:
    entries = read_entries(table, pictures)
    own, namesakes = match_entries(pictures, entries, table)
    partners = Partners(table, [table])
    if alone and table.suffix.lower() == ".json" and len(entries) == 1 and not (own or namesakes):
        own = {name: [*entries] for name in pictures.paths}
        caution(table, f"names {some(entries)}, which is taken to have been renamed")
    for name, texts in namesakes.items():
        cause = (
            f"lies in another folder than {pictures.folder}; if not, take the folder off its name"
        )
        partners.why_not[name] = [Caution(texts[0], cause)]
    for name, texts in own.items():
        boxes = _merged({text: entries[text] for text in texts})
        if boxes.objects or boxes.error:
            partners.found[name] = [boxes]
        else:
            partners.why_not[name] = boxes.cautions
    used = {text for texts in own.values() for text in texts}
    filled = (text for text, each in entries.items() if each.objects or each.error)
    if absent := [text for text in filled if text not in used]:
        partners.strays.append(Caution(str(table), f"no picture here is called {some(absent)}"))
    return partners


def _merged(spellings: Mapping[str, Boxes]) -> Boxes:
    """`a` and `images/A.jpg` are one picture. With two folders or two endings they may be two."""
    first, *others = spellings.values()
    if not others:
        return first
    parts = [path_parts(fold(text)) for text in spellings]
    endings = {os.path.splitext(each[-1])[1] for each in parts} & ENDINGS  # noqa: PTH122
    folders = sorted((each[-2::-1] for each in parts if len(each) > 1), key=len)
    if len(endings) > 1 or any(each != folders[-1][: len(each)] for each in folders):
        return Boxes(error=f"{first.source}: {' and '.join(spellings)} both match one picture")
    everyone = spellings.values()
    return replace(
        first,
        objects=[each for boxes in everyone for each in boxes.objects],
        coco_images=[each for boxes in everyone for each in boxes.coco_images],
        cautions=[each for boxes in everyone for each in boxes.cautions],
        error=next((boxes.error for boxes in everyone if boxes.error), None),
    )
