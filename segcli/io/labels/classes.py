"""Masks of several classes, and the `classes.txt` that names them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from segcli.arrays import VOID, Bytes, ClassMap, Ints
from segcli.cautions import caution, some
from segcli.errors import InputError, naming
from segcli.imaging.classes import PALETTE, as_sides
from segcli.io.images.raster import Raster
from segcli.io.labels import levels
from segcli.io.labels.instances import distinct
from segcli.io.labels.masks import pack, read_mask, voc_palette
from segcli.io.text import read_text
from segcli.training.classes import Classes, Value

FILE_NAME = "classes.txt"
_ENTRY = re.compile(r"(.*?)\s*(?:=\s*(?:(\d{1,5})|#([0-9a-fA-F]{6})))?")
_NAME_VALUES = "name each class's value, as in cytoplasm=128 or weed=#ff0000"
_WHITE = 0xFFFFFF


def named_classes(given: str) -> Classes:
    """From `--classes`: a file, or entries between commas."""
    if os.path.isfile(given) or "," not in given:  # noqa: PTH113 (a Path refuses a long list)
        return read_classes(Path(given))
    return parse_classes(given.split(","), "--classes")


def read_classes(path: Path) -> Classes:
    with naming(path):
        lines = read_text(path).strip().split("\n")
    return parse_classes(lines, str(path))


def class_file(*folders: Path | None) -> Path | None:
    """Predictions have their `classes.txt` among them, and a data folder may have it there too."""
    return next(filter(Path.is_file, (folder / FILE_NAME for folder in folders if folder)), None)


def found_classes(path: Path, masks: Iterable[Path]) -> Classes:
    """A `classes.txt` that nobody pointed to may be another tool's, so the masks must agree."""
    with naming(path):
        text = path.read_bytes()
    if b"=" in text:
        return read_classes(path)
    count, is_plain = len(text.strip().splitlines()), True
    for mask in masks if count > 1 else ():
        with suppress(InputError, OSError):  # which the picture's own turn will report
            if (top := _top_number(levels.read_labels(mask))) and top < max(count, levels.MAX_CODE):
                return read_classes(path)
            is_plain &= top == 0
    if not is_plain:
        caution(path, f"not used, since the masks hold no class numbers; {_NAME_VALUES}")
    return Classes()


def classes_text(names: Sequence[str], values: Sequence[Value] = ()) -> str:
    entries = [*names]
    for number, value in enumerate(values):
        if value != number:
            entries[number] += f"={value}" if isinstance(value, int) else f"=#{bytes(value).hex()}"
    return "".join(f"{entry}\n" for entry in entries)


def read_class_map(path: Path, classes: Classes) -> ClassMap:
    """Transparent pixels are void."""
    with naming(path):
        raster = levels.read_labels(path)
        if raster.lossy:
            raise InputError("lossy compression has blurred its classes; save it as PNG")
        hidden = None if raster.alpha is None else raster.alpha == 0
        strays: list[str] = []
        for keys, meanings, form in _readings(raster, classes):
            present = distinct(
                keys if hidden is None else np.where(hidden, -1, keys.astype(np.int32))
            )
            unnamed = [form.format(key) for key in present.tolist() if key not in {-1, *meanings}]
            if not unnamed:
                table = np.array([meanings.get(key, VOID) for key in present.tolist()], np.uint8)
                found: ClassMap = table[np.searchsorted(present, keys).clip(max=len(table) - 1)]
                return found if hidden is None else np.where(hidden, np.uint8(VOID), found)
            strays = strays or unnamed
        raise InputError(f"it holds {some(strays)}, which no class in {classes.source} names")


def read_object(path: Path, classes: Classes, foreground: Sequence[int] = ()) -> Bytes:
    """Every class but the first. That much is plain even of a mask with a class unnamed."""
    if not classes.names:
        return read_mask(path, foreground)
    try:
        return as_sides(read_class_map(path, classes))
    except InputError as error:
        with suppress(InputError):
            if not classes.values:
                sides = read_mask(path)
                caution(path, f"{error.__cause__}; all but its background is taken as the object")
                return sides
        raise


def parse_classes(entries: Iterable[str], source: str) -> Classes:
    """An entry without a value has its own number."""
    names: list[str] = []
    values: list[Value] = []
    for number, entry in enumerate(entries):
        name, grey, colour = _ENTRY.fullmatch(" ".join(entry.splitlines()).strip()).groups()  # type: ignore[union-attr]
        if "=" in name:
            raise InputError(f"{source}: cannot read {name!r}; {_NAME_VALUES}")
        names.append(name)
        red, green, blue = bytes.fromhex(colour or "000000")
        is_colour = not red == green == blue
        values.append((red, green, blue) if is_colour else red if colour else int(grey or number))
    return Classes.checked(names, () if values == [*range(len(names))] else tuple(values), source)


def _top_number(raster: Raster) -> int | None:
    """The highest class that a mask could hold; 0 for one of black and white alone."""
    grey = levels.grey_of(raster)
    if grey is not None and not {*distinct(levels.eight_bits(grey)).tolist()} - {0, 255}:
        return int(grey.max() == 1 and grey.dtype != bool and raster.palette is None)
    if raster.lossy:
        return 0 if grey is not None and not levels.plateaus(levels.eight_bits(grey), 0.2) else None
    tops = []
    for keys, meanings, _ in _readings(raster, Classes(("",) * (VOID - 1))):
        numbers = {meanings.get(key, VOID + 1) for key in distinct(keys).tolist()} - {VOID}
        tops.append(max(numbers, default=0))
    return min(tops)


def _readings(raster: Raster, classes: Classes) -> Iterator[tuple[Ints, Mapping[int, int], str]]:
    """Ways to read it, likeliest first: its keys, the class of each, and how to print one."""
    numbers = {VOID: VOID} | {number: number for number in range(classes.count)}
    values = dict(zip(classes.values, range(classes.count), strict=False)) or numbers
    greys = {VOID: VOID, 65535: VOID} | {k: v for k, v in values.items() if isinstance(k, int)}
    is_ours = raster.palette is not None and np.array_equal(raster.palette[:2], PALETTE[:2])
    if is_ours:
        yield raster.values, numbers, "{}"
    elif (grey := levels.grey_of(raster)) is not None:
        yield levels.whole(grey), {257 * k: v for k, v in greys.items()} | greys, "{}"
    elif classes.values:
        colours = {pack(np.broadcast_to(k, 3)).item(): v for k, v in values.items()}
        yield pack(levels.eight_bits(raster.colours)), {_WHITE: VOID} | colours, "#{:06x}"
    if raster.palette is not None and not is_ours:
        yield raster.values, greys, "{}"
    elif raster.values.ndim == 3 and not classes.values:
        for palette in (voc_palette(), PALETTE):  # as they come out of a conversion to RGB
            known = {int(pack(palette[number])): number for number in reversed(numbers)}
            yield pack(levels.eight_bits(raster.values)), known, "#{:06x}"
