"""The file `edits/NAME.json` holds all that was drawn on one picture; see docs/editor-files.md."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from segcli.arrays import VOID, Shape
from segcli.errors import InputError, naming
from segcli.io.atomic import write_text
from segcli.io.layout.names import history_file
from segcli.io.text import parse_json, typed, version_of
from segcli.prompts.boxes import Box, overlaps
from segcli.prompts.drawing import (
    BOXES,
    BRUSHES,
    CLICKS,
    TOOLS,
    Drawing,
    Edit,
    Edits,
    Part,
    by_part,
)

FORMAT, VERSION = "segcli-edits", 3
Size = tuple[int, int]


class LabelledBox(Struct, frozen=True):
    box: Box
    label: str


class Start(Struct, frozen=True):
    """The folder held these before the first edit. Paths are relative to the folder."""

    mask: str | None
    scribbles: str | None
    boxes: tuple[LabelledBox, ...]


class Save(Struct, frozen=True, omit_defaults=True):
    """`edits`, drawn on `start`, gave the files that have this digest."""

    edits: Edits
    start: Start
    files: str
    time: float = 0.0
    changed: float | None = None
    """The user had to correct this share of the suggestion."""
    model: str | None = None
    """Format 1 stored a digest of the model."""
    partial: bool = False
    """Whether some of its slices, frames or tiles were left unlabelled."""


@dataclass(frozen=True)
class History:
    size: Size
    revision: int
    """It grows with each change, so that a stale window cannot undo a newer one's work."""
    edits: Edits
    saved: Save | None = None
    picture: str | None = None
    suggestion: str | None = None
    """The edits are drawn on the suggestion that is kept at this path."""
    on_labels: bool | None = None
    """The edits are drawn on labels from outside `masks/`."""
    tile: int | None = None
    """If the picture is drawn on by tiles, this is their side."""
    version: int = VERSION

    @property
    def is_draft(self) -> bool:
        return self.edits != (self.saved.edits if self.saved else ())

    def shape_of(self, part: Part) -> Shape:
        """A tile at the picture's edge is smaller than the others."""
        height, width = self.size[1] - part.top, self.size[0] - part.left
        return min(height, self.tile or height), min(width, self.tile or width)

    def drawings(self) -> dict[Part, Drawing]:
        """What is drawn on each part, without the labels that it was drawn on."""
        parts = by_part(self.edits).items()
        return {part: Drawing.of(self.shape_of(part)).after(edits) for part, edits in parts}

    def rebased(self) -> "History":
        """Keep only the edits since the last save, to be drawn on the files as they now are."""
        edits = since(self.saved.edits if self.saved else (), self.edits)
        return replace(self, edits=edits, saved=None)


def since(earlier: Edits, edits: Edits) -> Edits:
    """Return `edits` without the beginning that they share with `earlier`."""
    while edits and edits[:1] == earlier[:1]:
        edits, earlier = edits[1:], earlier[1:]
    return edits


def read_history(path: Path) -> History | None:
    damaged = "damaged (move it away to start afresh)"
    with naming(path):
        if not path.exists():
            return None
        data = path.read_bytes()
        with naming(damaged):
            document = parse_json(data)
        version = version_of(document, FORMAT, VERSION)
        with naming(damaged):
            history = typed(document | {"version": version}, History)
            for edit in history.edits + (history.saved.edits if history.saved else ()):
                _check(edit, history)
        return history


def history_of(root: Path, name: str) -> History | None:
    """For other commands than the editor, which itself reports a damaged history."""
    with suppress(InputError, OSError):
        return read_history(history_file(root, name))
    return None


def write_history(path: Path, history: History) -> None:
    write_text(path, history_text(history))


def history_text(history: History) -> str:
    parts = {key: part for key, part in msgspec.to_builtins(history).items() if part is not None}
    return json.dumps({"format": FORMAT, "version": history.version} | parts) + "\n"


def parse_edits(document: Any, history: History, classes: int) -> Edits:
    """They must fit the picture that has this history, and this number of classes."""
    with naming("an edit is malformed"):
        edits = typed(document, Edits)
        for edit in edits:
            _check(edit, history, classes)
    return edits


def _check(edit: Edit, history: History, classes: int = VOID) -> None:
    size, longest = history.shape_of(edit.part)[::-1], max(history.size)
    if min(edit.part) < 0 or min(size) < 1:
        raise InputError("its part lies outside the picture")
    if edit.tool not in TOOLS:
        raise InputError(f"there is no tool {edit.tool!r}")
    if (edit.tool in BOXES) != (edit.box is not None):
        raise InputError("it has no box" if edit.box is None else "its tool takes no box")
    if not all(overlaps(box, *size) for box in (edit.box, edit.replaces) if box):
        raise InputError("a box holds no pixel of the picture")
    if not (edit.tool in BOXES) <= edit.label < classes:
        raise InputError(f"it cannot have the class {edit.label}")
    fewest = 3 if edit.tool == "polygon" else edit.tool in (*BRUSHES, *CLICKS, "delete")
    if len(edit.points) < fewest or (edit.tool in CLICKS and len(edit.points) > 1):
        raise InputError(f"it has {len(edit.points)} points")
    # A stroke may run off the picture, by up to the length of its longer side.
    if not all(-longest <= value <= 2 * longest for point in edit.points for value in point):
        raise InputError("it lies far outside the picture")
    if not 0 <= edit.radius <= longest or (edit.tool in BRUSHES and not edit.radius):
        raise InputError(f"its radius is {edit.radius}")
