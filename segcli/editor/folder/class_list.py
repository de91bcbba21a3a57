"""A folder's classes as the editor changes them: names in `classes.txt`, and their colours.

No mask is ever rewritten for that. The list takes the values that the masks already hold.
"""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from segcli.arrays import UNKNOWN, VOID
from segcli.editor.folder.workspace import Workspace
from segcli.errors import InputError, naming
from segcli.imaging.class_list import BACKGROUND_NAME, Classes, Value, background_first
from segcli.imaging.classes import PALETTE
from segcli.io.atomic import write_text
from segcli.io.datasets.meaning import former_names, read_editors_file
from segcli.io.labels.class_lists import FILE_NAME, classes_text
from segcli.io.labels.legend import Legend
from segcli.io.labels.settling import summaries_of
from segcli.io.layout.names import EDITS, FORMER_NAMES
from segcli.io.text import typed

COLOURS, UNDO = Path(EDITS, "classes", "colours.json"), Path(EDITS, "classes", "undo")
_Colours = dict[int, Annotated[str, Meta(pattern=r"^#[0-9a-f]{6}\Z")]]
_FIRST_COLOURS = ("#ff7043", "#2fd39a")


class ClassList:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def write(self, names: list[str], *, are_renamed: bool = True, has_void: bool = False) -> None:
        """`names` has the existing classes, perhaps renamed, and then any new ones."""
        old, file = self._workspace.legend, self.file()
        titles = old.classes.titles
        self._check_reuse(names, old.classes)
        new = Classes.checked(names, self._values(old, len(names)))
        # The lines keep their order, wherever the background is, since palette masks go by it.
        order = [*map(titles.index, old.lines or titles), *range(len(titles), len(names))]
        new = replace(new, void=old.classes.void)
        listed = new.in_order([names[n] for n in order])
        listed = replace(listed, void=void_for(new)) if has_void else listed
        was_first = background_first(old.lines or titles) == [*titles]
        if was_first and background_first(listed.names) != names:
            raise InputError(
                f"the name {BACKGROUND_NAME} says which class that is, so it must stay"
            )
        renamed = {titles[n]: line for line, n in enumerate(order[: len(titles)])}
        renamed = {was: line for was, line in renamed.items() if was != listed.names[line]}
        if are_renamed and renamed:
            self._store(FORMER_NAMES, former_names(self._workspace.root) | renamed)
        if names != [*titles]:  # The last change of classes can no longer be undone.
            shutil.rmtree(self._workspace.path(UNDO), ignore_errors=True)
        write_text(file, classes_text(listed))

    def with_void(self) -> Legend:
        """Name the value of void in the list, or wide areas of it could be taken for a class."""
        self.write([*self._workspace.scan().classes.titles], has_void=True)
        return self._workspace.legend

    def colours(self, classes: Classes) -> list[str]:
        usual = [*_FIRST_COLOURS, *(f"#{bytes(colour).hex()}" for colour in PALETTE[3:])]
        chosen = self._chosen_colours()
        return [chosen.get(number, usual[number]) for number in range(classes.count)]

    def recolour(self, number: int, colour: Any) -> None:
        with naming("the colour"):
            chosen = typed({number: colour}, _Colours)
        self._store(COLOURS, self._chosen_colours() | chosen)

    def _check_reuse(self, names: list[str], old: Classes) -> None:
        """Files of shapes are never rewritten, so a name that they use must stay with its class."""
        for name, number in old.former if self._workspace.has_shapes else ():
            if name in names and names.index(name) != number:
                raise InputError(f"the folder's shapes still use {name} for {old.titles[number]}")

    def _values(self, legend: Legend, wanted: int) -> tuple[Value, ...]:
        """Return the values that the masks hold, and a free one for each new class."""
        values = legend.classes.stored if legend.form == "classes" else self._two_values(legend)
        if values is None and wanted > 2:
            held = "number their objects" if legend.form == "numbers" else "have no flat values"
            raise InputError(
                f"{self._workspace.root}: its masks {held}, so they hold one class only"
            )
        while values and len(values) < wanted:
            values = (*values, _free_value(values, legend.classes.void or ()))
        return values or ()

    def _two_values(self, legend: Legend) -> tuple[Value, ...] | None:
        """Return values for the background and the object that keep every mask's meaning."""
        summaries = summaries_of(each.mask for each in self._workspace.examples if each.mask)
        drawn = [each for each in summaries if each.names is None]
        void = {0, *(legend.classes.void or ())}
        held = Counter(v for each in drawn for v in (each.marks - void or each.values - void))
        values = (0, held.most_common(1)[0][0] if held else 1)
        listed = Legend(
            replace(legend.classes, names=legend.classes.titles, values=values), "classes"
        )
        is_same = legend.form == "object" and all(_agree(legend, listed, e.path) for e in drawn)
        return values if is_same else None

    def file(self) -> Path:
        """Beside shapes, a list in the folder itself would be taken for theirs."""
        workspace = self._workspace
        own, usual = Path(workspace.legend.classes.source), workspace.root / FILE_NAME
        if own.name == FILE_NAME:
            return workspace.inside(own)
        if workspace.has_shapes:
            return workspace.inside(workspace.folder("mask") / FILE_NAME)
        if usual.exists():
            raise InputError(f"{usual}: does not name the masks' classes; move it away first")
        return workspace.inside(usual)

    def _store(self, name: Path, table: dict[Any, Any]) -> None:
        write_text(self._workspace.path(name), json.dumps(table) + "\n")

    def _chosen_colours(self) -> _Colours:
        return read_editors_file(self._workspace.path(COLOURS), _Colours)


def void_for(classes: Classes) -> tuple[Value, ...]:
    """Its values for void or, if it has none, one that is free."""
    free = (each for each in (VOID, UNKNOWN, *range(VOID, 0, -1)) if each not in classes.stored)
    return classes.void or (next(free),)


def _agree(old: Legend, new: Legend, mask: Path) -> bool:
    """A mask that cannot be read at all has no meaning to keep."""
    with suppress(InputError):
        before = old.class_map(mask)
        with suppress(InputError):
            return np.array_equal(before, new.class_map(mask))
        return False
    return True


def _free_value(values: Sequence[Value], void: Sequence[Value]) -> Value:
    if any(isinstance(each, tuple) for each in values):
        colours = ((red, green, blue) for red, green, blue in PALETTE[1:].tolist())
        return next(each for each in colours if each not in values)
    return next(each for each in count(len(values)) if each not in (*values, *void, VOID))
