"""The record of an audit's random draw. docs/audit.md describes the file.

Each picture's place in the order depends only on a secret seed and on its name. So the first few of
any set of pictures are a simple random sample of it, even after some have been added or removed.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from segcli.arrays import Window
from segcli.batch.reviewed import was_saved_in_editor
from segcli.errors import InputError, naming
from segcli.imaging.tiles import even_sides, tiles
from segcli.io.atomic import write_bytes
from segcli.io.datasets.example import FileExample
from segcli.io.layout.names import AUDIT
from segcli.io.text import parse_json, typed, version_of

FORMAT, VERSION = "segcli-audit", 1
SAMPLE, RECORD = AUDIT / "sample", AUDIT / "draw.json"

_Length = Annotated[int, Meta(ge=1, le=10**6)]


class Unit(NamedTuple):
    """What may be drawn: a picture, or one of its tiles."""

    name: str
    picture: str
    window: Window | None = None
    """A tile is checked with a margin, so that the objects on its border are seen whole."""
    core: Window | None = None
    """Where the tile itself lies within that window."""


class Draw(Struct, frozen=True, forbid_unknown_fields=True):
    format: str
    version: int
    seed: str
    size: Annotated[int, Meta(ge=1)]
    tile: Annotated[int, Meta(ge=64, le=10**6)]
    margin: Annotated[int, Meta(ge=0, le=10**6)]
    tiled: dict[str, tuple[_Length, _Length]]
    """The height and width of each picture that is sampled by tiles."""
    known: tuple[str, ...] = ()
    """These pictures had a person's labels, or no mask."""
    drawn: dict[str, str] = {}
    """A digest of the picture that each drawn unit was taken from."""

    def order(self, examples: Iterable[FileExample]) -> list[Unit]:
        """All the units of these pictures that may be in the sample, in the order of the draw."""
        units, known = list[Unit](), {*self.known}
        for each in (each for each in examples if each.name not in known):
            learned = learned_from(each)
            units += (unit for unit in self.units(each.name) if unit.name not in learned)
        return sorted(units, key=lambda e: hashlib.sha256(os.fsencode(self.seed + e.name)).digest())

    def units(self, name: str) -> Iterator[Unit]:
        if not (shape := self.tiled.get(name)):
            yield Unit(name, name)
            return
        sides = even_sides(shape, (self.tile, self.tile))
        for (rows, columns), window, core in tiles(shape, sides, self.margin):
            box = f"{columns.start},{rows.start},{columns.stop},{rows.stop}"
            yield Unit(f"{name}@{box}", name, window, core)

    def check(self, root: Path, unit: Unit, digest: str) -> None:
        if self.drawn.get(unit.name, digest) != digest:
            raise InputError(
                f"{unit.picture}: has changed since the audit drew it; put it back, or move "
                f"{root / AUDIT} away and draw a new sample"
            )

    def write(self, root: Path) -> None:
        write_bytes(root / RECORD, msgspec.json.format(msgspec.json.encode(self)) + b"\n")


def read_draw(root: Path) -> Draw | None:
    if not (path := root / RECORD).exists():
        return None
    with naming(path):
        with naming("damaged"):
            document = parse_json(path.read_bytes())
        version_of(document, FORMAT, VERSION)
        with naming("damaged"):
            return typed(document, Draw)


def learned_from(example: FileExample) -> Sequence[str]:
    """Its name, or those of its parts, if they taught the model that made its mask."""
    return origin.review.learned if (origin := example.origin) else ()


def unreviewed(examples: Sequence[FileExample]) -> list[FileExample]:
    """Those with segcli's predictions or, if there are none, with another tool's masks."""
    predicted = [each for each in examples if each.is_predicted]
    return predicted or [each for each in examples if not was_saved_in_editor(each)]
