"""`edits/NAME.json`: all that was drawn on one picture. The format is in docs/editor.md."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from segcli.errors import InputError, naming
from segcli.io.atomic import write_text
from segcli.io.text import parse_json
from segcli.prompts.drawing import BOXES, BRUSHES, CLICKS, TOOLS, Edit
from segcli.prompts.prompt import Box

FORMAT, VERSION = "segcli-edits", 1
Edits = tuple[Edit, ...]
Size = tuple[int, int]

_MALFORMED = (KeyError, TypeError, ValueError, AttributeError, OverflowError)


@dataclass(frozen=True)
class Start:
    """What the folder held before the first edit. Paths are relative to the folder."""

    mask: str | None = None
    scribbles: str | None = None
    boxes: Mapping[Box, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Save:
    """`edits`, drawn on `start`, gave these files with this model. Both are digests."""

    edits: Edits
    start: Start
    files: str
    model: str


@dataclass(frozen=True)
class History:
    size: Size
    revision: int = 0  # grows with each change, so that a stale window cannot undo a newer one's
    edits: Edits = ()
    saved: Save | None = None

    @property
    def is_draft(self) -> bool:
        return self.edits != (self.saved.edits if self.saved else ())

    def rebased(self) -> "History":
        """Only the edits since the last save, to be drawn on the files as they now are."""
        edits, earlier = self.edits, self.saved.edits if self.saved else ()
        while edits and edits[:1] == earlier[:1]:
            edits, earlier = edits[1:], earlier[1:]
        return History(self.size, self.revision, edits)


def read_history(path: Path) -> History | None:
    with naming(path):
        if not path.exists():
            return None
        try:
            document = parse_json(path.read_bytes())
        except InputError as error:
            raise InputError(f"damaged: {error}; move it away to start afresh") from error
        try:
            return _history(document)
        except InputError:
            raise
        except _MALFORMED as error:
            raise InputError(f"damaged ({error}); move it away to start afresh") from error


def write_history(path: Path, history: History) -> None:
    document: dict[str, Any] = {"format": FORMAT, "version": VERSION, "size": history.size}
    document |= {"revision": history.revision, "edits": edits_document(history.edits)}
    if saved := history.saved:
        boxes = [{"box": box, "label": label} for box, label in saved.start.boxes.items()]
        start = vars(saved.start) | {"boxes": boxes}
        document["saved"] = vars(saved) | {"edits": edits_document(saved.edits), "start": start}
    write_text(path, json.dumps(document) + "\n")


def edits_document(edits: Sequence[Edit]) -> list[dict[str, Any]]:
    return [{key: value for key, value in edit._asdict().items() if value} for edit in edits]


def parse_edits(document: Any, size: Size) -> Edits:
    """`size` is the picture's width and height."""
    try:
        return tuple(_edit(entry, size) for entry in list.copy(document))
    except _MALFORMED as error:
        raise InputError(f"an edit is malformed ({error})") from error


def _history(document: Any) -> History:
    if document["format"] != FORMAT:
        raise ValueError("not a file of segcli's edits")
    if document["version"] != VERSION:
        raise InputError(
            f"it has format version {document['version']!r}, and this segcli reads "
            f"version {VERSION}; upgrade segcli"
        )
    width, height = map(int, document["size"])
    size = (width, height)
    saved = _save(document["saved"], size) if "saved" in document else None
    return History(size, int(document["revision"]), parse_edits(document["edits"], size), saved)


def _save(document: Any, size: Size) -> Save:
    start = document["start"]
    mask, scribbles = (start[key] and str(start[key]) for key in ("mask", "scribbles"))
    boxes = {_box(entry["box"], size): str(entry["label"]) for entry in start["boxes"]}
    edits = parse_edits(document["edits"], size)
    return Save(edits, Start(mask, scribbles, boxes), document["files"], document["model"])


def _edit(entry: Any, size: Size) -> Edit:
    tool = entry["tool"]
    if tool not in TOOLS:
        raise ValueError(f"there is no tool {tool!r}")
    if tool in BOXES:
        replaces = _box(entry["replaces"], size) if entry.get("replaces") else None
        return Edit(tool, box=_box(entry["box"], size), replaces=replaces)
    if tool == "clear":
        return Edit(tool)
    points = tuple((float(x), float(y)) for x, y in entry["points"])
    radius = float(entry["radius"]) if tool in BRUSHES else 0.0
    if not points or (tool in CLICKS and len(points) > 1):
        raise ValueError(f"it has {len(points)} points")
    # A stroke may run off the picture, by up to the length of its longer side.
    if not all(-max(size) <= value <= 2 * max(size) for point in points for value in point):
        raise ValueError("it lies far outside the picture")
    if tool in BRUSHES and not 0 < radius <= max(size):
        raise ValueError(f"its radius is {radius}")
    return Edit(tool, points, radius)


def _box(corners: Any, size: Size) -> Box:
    box = Box(*map(int, corners))
    if max(box.x0, 0) >= min(box.x1, size[0]) or max(box.y0, 0) >= min(box.y1, size[1]):
        raise ValueError("a box holds no pixel of the picture")
    return box
