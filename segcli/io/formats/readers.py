"""Choosing the reader for a file of boxes or shapes."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, cast

from segcli.errors import InputError, naming
from segcli.io.formats.boxes import Boxes
from segcli.io.formats.format import Reader
from segcli.io.formats.picture import read_box_picture
from segcli.io.formats.predictions import listed_origin
from segcli.io.formats.registry import FORMATS
from segcli.io.formats.shapes import Shapes
from segcli.io.formats.table import ENDINGS, has_bare_numbers, read_box_table
from segcli.io.layout.folders import Pictures

Kind = Literal["boxes", "shapes"]


def readers(kind: Kind) -> list[Reader]:
    return [*_by_name(kind).values()]


def is_annotation(path: Path) -> bool:
    """Tell a format's file of boxes from a picture of boxes."""
    return bool(_by_name("boxes", path))


def is_table(path: Path, alone: bool) -> bool:
    """Tell whether a file of boxes names its pictures. For a picture given `alone`, it need not."""
    if path.suffix.lower() in ENDINGS:
        return not (alone and is_annotation(path) and has_bare_numbers(path))
    return path.suffix.lower() == ".json"


def read_table(path: Path, kind: Kind, pictures: Pictures) -> Mapping[str, Any]:
    """Read a file that serves many pictures, by the name that it gives each."""
    is_sheet = kind == "boxes" and path.suffix.lower() in ENDINGS
    return read_box_table(path, pictures) if is_sheet else read_entries(path, kind)


def read_boxes(path: Path) -> Boxes:
    if is_annotation(path):
        return cast(Boxes, _only_entry(path, "boxes"))
    return read_box_picture(path)


def read_shapes(path: Path) -> Shapes:
    shapes = cast(Shapes, _only_entry(path, "shapes"))
    shapes.origin = shapes.origin or listed_origin(path)
    return shapes


def read_entries(path: Path, kind: Kind = "boxes") -> Mapping[str, Any]:
    with naming(path):
        reader, document = recognise(path, kind)
        try:
            return reader.read(document, path)
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"an entry lacks the key {error}") from error
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"an entry has the wrong form ({error})") from error


def recognise(path: Path, kind: Kind) -> tuple[Reader, Any]:
    """Find a file's reader by its ending, and then by its key. Also give the loaded document."""
    candidates, loaded = _by_name(kind, path), cache(lambda load: load(path))
    for reader in sorted(candidates.values(), key=lambda each: not each.key):
        document = loaded(reader.load)
        if not reader.key or (isinstance(document, dict | str) and reader.key in document):
            return reader, document
    lacking = " or ".join(f"{name} (no {each.key!r})" for name, each in candidates.items())
    raise InputError(f"not a file of {lacking}; export it in a format that segcli reads")


def _by_name(kind: Kind, like: Path | None = None) -> dict[str, Reader]:
    """List the formats' readers, or only those for files with the ending of `like`."""
    offered = {name: reader for name, each in FORMATS.items() if (reader := getattr(each, kind))}
    return {
        n: each for n, each in offered.items() if not like or each.ending == like.suffix.lower()
    }


def _only_entry(path: Path, kind: Kind) -> object:
    entries = [*read_entries(path, kind).values()]
    if len(entries) != 1:
        raise InputError(f"{path}: expected the {kind} of one picture")
    return entries[0]
