"""Choosing the reader for a file of boxes or shapes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from segcli.errors import InputError, naming
from segcli.io.datasets.folders import Pictures
from segcli.io.formats.boxes import Boxes
from segcli.io.formats.format import Reader
from segcli.io.formats.picture import read_box_picture
from segcli.io.formats.registry import formats
from segcli.io.formats.shapes import Shapes
from segcli.io.formats.table import read_box_table
from segcli.io.formats.yolo import is_yolo

Kind = Literal["boxes", "shapes"]

_TABLE_ENDINGS = frozenset({".csv", ".tsv", ".txt", ".prn", ".json"})


def readers(kind: Kind) -> list[Reader]:
    return [getattr(each, kind) for each in formats().values()]


def is_table(path: Path, alone: bool) -> bool:
    """Whether a file names its pictures. That of a picture which is given `alone` need not."""
    ending = path.suffix.lower()
    return ending in _TABLE_ENDINGS and not (alone and ending == ".txt" and is_yolo(path))


def read_table(path: Path, kind: Kind, pictures: Pictures) -> Mapping[str, Any]:
    """By the name that the file gives each picture."""
    is_json = path.suffix.lower() == ".json"
    return read_entries(path, kind) if is_json else read_box_table(path, pictures)


def read_boxes(path: Path) -> Boxes:
    """A file that holds the boxes of one picture."""
    boxes: Boxes = _one(path, "boxes") if is_annotation(path) else read_box_picture(path)
    return boxes


def read_shapes(path: Path) -> Shapes:
    shapes: Shapes = _one(path, "shapes")
    return shapes


def is_annotation(path: Path) -> bool:
    """As opposed to a picture of boxes."""
    return any(reader.ending == path.suffix.lower() for reader in readers("boxes"))


def read_entries(path: Path, kind: Kind = "boxes") -> Mapping[str, Any]:
    offers = [reader for reader in readers(kind) if reader.ending == path.suffix.lower()]
    with naming(path):
        document = offers[0].load(path)
        keys = ["", *document] if isinstance(document, dict) else [""]
        reader = next((each for each in offers if each.key in keys), None)
        if reader is None:
            raise InputError(
                "neither COCO JSON (no 'annotations') nor labelme JSON (no 'shapes'); "
                "export it as one of those"
            )
        try:
            return reader.read(document, path)
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"an entry lacks the key {error}") from error
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"an entry has the wrong form ({error})") from error


def _one(path: Path, kind: Kind) -> Any:
    entries = list(read_entries(path, kind).values())
    if len(entries) != 1:
        raise InputError(f"{path}: expected the {kind} of one picture")
    return entries[0]
