"""A folder's classes as the editor changes them: names in `classes.txt`, and their colours."""

import json
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from segcli.arrays import FOREGROUND
from segcli.errors import InputError, naming
from segcli.imaging.classes import PALETTE, as_classes
from segcli.io.atomic import write_text
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.sources import EDITS
from segcli.io.datasets.workspace import Workspace
from segcli.io.images.encoding import mask_png
from segcli.io.labels.classes import (
    FILE_NAME,
    class_file,
    classes_text,
    found_classes,
    read_class_map,
    read_classes,
)
from segcli.io.labels.masks import read_mask
from segcli.io.origin import read_origin
from segcli.io.text import T, parse_json, typed
from segcli.training.classes import Classes

UNNAMED = ("background", "object")
_COLOURS, _FORMER = "colours.json", "former-names.json"
_Numbers = dict[str, int]
_Colours = dict[int, Annotated[str, Meta(pattern=r"^#[0-9a-f]{6}\Z")]]
_FIRST_COLOURS = ("#ff7043", "#2fd39a")


class ClassList:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._text: bytes | None = None
        self._classes = Classes()

    def read(self, examples: Iterable[FileExample]) -> Classes:
        """As `train` finds them, except that no mask need hold a class yet."""
        file = self._file()
        text = file.read_bytes() if file else None
        if text != self._text:
            masks = [each.mask for each in examples if each.mask]
            classes = found_classes(file, masks) if file else Classes()
            drawn = (mask for mask in masks if not read_origin(mask))
            with suppress(InputError):  # then the file is another tool's
                if file and not classes.names and not any(read_mask(m).any() for m in drawn):
                    classes = read_classes(file)
            self._text, self._classes = text, classes
        return self._classes

    def write(self, names: list[str], examples: list[FileExample]) -> None:
        """The classes that there are, perhaps renamed, and then any new ones."""
        old, file = self.read(examples), self._file()
        if file and not old.names:
            raise InputError(f"{file}: does not name the masks' classes; move it away first")
        # Masks that were saved before there were classes stay as they are, with 255 as class 1.
        plain = [] if old.names else [each for each in examples if each.mask]
        values = [*(old.values or ((0, FOREGROUND) if plain else ()))]
        while values and len(values) < len(names):
            values.append(next(value for value in count(len(values)) if value not in values))
        new = Classes.checked(names, tuple(values))
        for example in plain:
            self._convert(example, new)
        renamed = {name: n for n, name in enumerate(old.names) if name != names[n]}
        if renamed:
            self._store(_FORMER, self._load(_FORMER, _Numbers) | renamed)
        write_text(self._path(FILE_NAME), classes_text(new.names, new.values))

    def numbers(self, classes: Classes) -> dict[str, int]:
        """Of the classes that a box may have, also by the names that older files give them."""
        known = self._load(_FORMER, _Numbers) | {name: n for n, name in enumerate(classes.names)}
        return {name: number for name, number in known.items() if 0 < number < classes.count}

    def colours(self, classes: Classes) -> list[str]:
        usual = [*_FIRST_COLOURS, *(f"#{bytes(colour).hex()}" for colour in PALETTE[3:])]
        chosen = self._load(_COLOURS, _Colours)
        return [chosen.get(number, usual[number]) for number in range(classes.count)]

    def recolour(self, number: int, colour: Any) -> None:
        with naming("the colour"):
            chosen = typed({number: colour}, _Colours)
        self._store(_COLOURS, self._load(_COLOURS, _Colours) | chosen)

    def _store(self, name: str, table: dict[Any, Any]) -> None:
        write_text(self._path(EDITS, "classes", name), json.dumps(table) + "\n")

    def _load(self, name: str, schema: type[T]) -> T:
        path = self._path(EDITS, "classes", name)
        with naming(path), naming("damaged (move it away to start afresh)"):
            return typed(
                parse_json(path.read_bytes()) if path.exists() else {}, schema, str_keys=True
            )

    def _convert(self, example: FileExample, classes: Classes) -> None:
        """Only a mask that would change its meaning, as one with mixed pixels would."""
        assert example.mask is not None
        with suppress(InputError):  # which opening the picture will report
            labels = as_classes(read_mask(example.mask))
            with suppress(InputError):
                if np.array_equal(labels, read_class_map(example.mask, classes)):
                    return
            self._workspace.keep(example.mask)
            self._workspace.put(example, "mask", mask_png(labels))

    def _file(self) -> Path | None:
        file = class_file(self._workspace.root, self._workspace.located().masks)
        return file and self._workspace.inside(file)

    def _path(self, *parts: str) -> Path:
        return self._workspace.inside(self._workspace.root.joinpath(*parts))
