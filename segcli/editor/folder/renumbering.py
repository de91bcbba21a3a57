"""Removing, merging and reordering classes: the new contents of every file that holds a number.

Predictions, boxes, shapes and models name their classes, so a former name is enough for those.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from msgspec import structs

from segcli.arrays import VOID, ClassMap
from segcli.editor.folder.mask_files import check_reading
from segcli.editor.folder.painting import Mask, pixel_for
from segcli.editor.folder.parted_masks import recoded, value_table
from segcli.editor.folder.workspace import Workspace
from segcli.errors import naming
from segcli.imaging.class_list import Classes, Value
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.layout import Layout
from segcli.io.edits import history_of, history_text, read_history
from segcli.io.images import encoding
from segcli.io.images.decoding import read_raster
from segcli.io.labels import levels
from segcli.io.labels.own_names import has_our_palette, recorded_names, with_names
from segcli.io.layout.names import EDITS
from segcli.io.object_record import read_record, with_separated
from segcli.prompts.drawing import BOXES, EXACT, MARKS, Edits

Files = dict[Path, bytes]


@dataclass(frozen=True)
class Renumbering:
    workspace: Workspace
    new: Classes
    numbers: Sequence[int | None]
    """Each old class's new number, or None if it is removed."""
    rest: int = 0
    """The pixels of a removed class become this one, which may be void."""

    def files(self) -> Files:
        edits, masks = self.workspace.root / EDITS, persons_masks(self.workspace)
        histories = [*edits.glob("[!.]*.json"), *edits.glob("conflicts/*/[!.]*.json")]
        files = {each.mask: data for each in masks if each.mask and (data := self._mask(each))}
        files |= {path: self._history(path) for path in histories}
        files |= {path: self._suggestion(path) for path in edits.glob("suggestions/**/[!.]*.png")}
        return {self.workspace.inside(path): data for path, data in files.items()}

    @property
    def _table(self) -> ClassMap:
        numbers = [self.rest if each is None else each for each in self.numbers]
        return np.array([*numbers, *[0] * (VOID - len(numbers)), VOID], np.uint8)

    def _value(self, number: int) -> Value:
        """The new value of an old class."""
        new = int(self._table[number])
        return (self.new.void or (VOID,))[0] if new == VOID else self.new.stored[new]

    def _mask(self, example: FileExample) -> bytes | None:
        """Give None if the mask means the right classes as it is."""
        assert example.mask is not None
        path, old = example.mask, example.classes
        repainted = [n for n in range(old.count) if self._value(n) != old.stored[n]]
        layout = Layout.of(example, history_of(self.workspace.root, example.name))
        if is_in_our_palette(example):
            data = encoding.classes_png(self._table[example.legend.class_map(path)])
            is_named = recorded_names(path) or self.workspace.has_shapes
            return _with_objects(with_names(data, self.new.names) if is_named else data, path)
        if not repainted:
            return None
        if layout:
            values = value_table(self.new.stored, self.new.void)[self._table]
            return _with_objects(recoded(example, layout, values), path)
        mask = Mask.read(path, example.legend)
        if not np.isin(mask.classes, repainted).any():
            return None
        for number in repainted:
            mask.stored.pixels[mask.classes == number] = pixel_for(self._value(number), mask.stored)
        data, legend = mask.stored.encoded(), replace(example.legend, classes=self.new)
        with naming(path):
            check_reading(data, self._table[mask.classes], replace(legend, lines=self.new.names))
        return _with_objects(data, path)

    def _suggestion(self, path: Path) -> bytes:
        with naming(path):
            classes = self._table[read_raster(path).values.astype(np.uint8)]
        return _with_objects(encoding.classes_png(classes % VOID), path)

    def _history(self, path: Path) -> bytes:
        """A kept original holds the old numbers, so its picture goes on from its last save."""
        history = read_history(path)
        assert history is not None
        saved = history.saved
        if saved and saved.start.mask:
            history, saved = history.rebased(), None
        saved = saved and structs.replace(saved, edits=self._edits(saved.edits))
        edits, revision = self._edits(history.edits), history.revision + 1
        return history_text(replace(history, revision=revision, edits=edits, saved=saved)).encode()

    def _edits(self, edits: Edits) -> Edits:
        """The edits of a removed class go, as if they had never been made."""
        kept = []
        for edit in edits:
            has_class = edit.tool in (*MARKS, *EXACT, *BOXES) and edit.tool != "remove-box"
            if not (has_class and 0 < edit.painted < len(self.numbers)):
                kept.append(edit)
            elif number := self.numbers[edit.label]:
                kept.append(structs.replace(edit, label=number))
            elif gone := edit.box and (edit.replaces or edit.box):  # It may have had another class.
                kept.append(
                    structs.replace(edit, tool="remove-box", box=gone, replaces=None, label=1)
                )
        return tuple(kept)


def persons_masks(workspace: Workspace) -> list[FileExample]:
    return [each for each in workspace.examples if each.mask and not each.is_predicted]


def is_in_our_palette(example: FileExample) -> bool:
    """Such a mask holds the classes' numbers, whatever values their list gives."""
    assert example.mask is not None
    with naming(example.mask):
        return example.mask.suffix.lower() == ".png" and has_our_palette(
            levels.read_labels(example.mask)
        )


def _with_objects(data: bytes, old: Path) -> bytes:
    record = read_record(old)
    return with_separated(data, record.objects if record and record.are_separated else ())
