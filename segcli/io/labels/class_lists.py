"""Lists of classes: `classes.txt`, the text of `--classes`, and nnU-Net's `dataset.json`."""

import os
import re
from collections.abc import Iterable, Sized
from dataclasses import replace
from pathlib import Path

from segcli.errors import InputError, naming
from segcli.imaging.class_list import Classes, Value
from segcli.io.text import read_json, read_text, typed

FILE_NAME = "classes.txt"
IGNORED = "__ignore__"
"""Lists and shapes use labelme's name for what nobody labelled."""
NAME_VALUES = "name each class's value, as in cytoplasm=128 or weed=#ff0000"
MOST_LISTED = 15_000
"""Another tool's list may have this many classes. The largest public set of objects has 13,204."""

_VALUE = re.compile(r"(\d{1,5})|#([0-9a-fA-F]{6})")


def named_classes(given: str) -> Classes:
    """Read `--classes`, which names a file or lists entries between commas."""
    if os.path.isfile(given) or "," not in given:  # noqa: PTH113 (a Path refuses a long list)
        return read_classes(Path(given))
    return parse_classes(given.split(","), "--classes")


def read_classes(path: Path) -> Classes:
    with naming(path):
        lines = (
            _nnunet_lines(path) if path.suffix == ".json" else read_text(path).strip().split("\n")
        )
    return parse_classes(lines, str(path))


def parse_classes(entries: Iterable[str], source: str) -> Classes:
    """An entry without a value gets its place in the list as its value."""
    names: list[str] = []
    values: list[Value] = []
    void: list[Value] = []
    for entry in entries:
        name, has_value, text = (
            part.strip() for part in " ".join(entry.splitlines()).partition("=")
        )
        value = value_of(text) if has_value else len(names)
        if value is None:
            raise InputError(f"{source}: cannot read {entry.strip()[:80]!r}; {NAME_VALUES}")
        if name != IGNORED:
            names.append(name)
            values.append(value)
        elif has_value:
            void.append(value)
    classes = Classes.checked(names, () if values == [*range(len(names))] else (*values,), source)
    return replace(classes, void=tuple(void) or None)


def classes_text(classes: Classes) -> str:
    named = enumerate(zip(classes.titles, classes.stored, strict=True))
    lines = [name if value == n else f"{name}={value_text(value)}" for n, (name, value) in named]
    lines += [f"{IGNORED}={value_text(value)}" for value in classes.void or ()]
    return "".join(f"{line}\n" for line in lines)


def value_of(text: str) -> Value | None:
    if not (found := _VALUE.fullmatch(text)):
        return None
    return int(found[1]) if found[1] else colour_value(bytes.fromhex(found[2]))


def colour_value(rgb: Iterable[int]) -> Value:
    red, green, blue = rgb
    return red if red == green == blue else (red, green, blue)


def value_text(value: Value) -> str:
    return str(value) if isinstance(value, int) else f"#{bytes(value).hex()}"


def check_listed(names: Sized) -> None:
    if len(names) > MOST_LISTED:
        raise InputError(f"it lists {len(names):,} classes, over the limit of {MOST_LISTED:,}")


def _nnunet_lines(path: Path) -> list[str]:
    document = read_json(path)
    given = document.get("labels") if isinstance(document, dict) else None
    if isinstance(given, dict) and all(key.isdecimal() for key in given):
        # The first nnU-Net mapped numbers to names.
        given = {name: int(number) for number, name in typed(given, dict[str, str]).items()}
    with naming("its labels must each be one number, or else be named with --classes"):
        labels = typed(given, dict[str, int])
    names = sorted(labels, key=labels.__getitem__)
    return [f"{IGNORED if name == 'ignore' else name}={labels[name]}" for name in names]
