"""What any file of annotations says of one picture, be it boxes or shapes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from segcli.io.origin import Origin
from segcli.warnings import InputWarning

Size = tuple[int, int]
"""A width and a height."""


@dataclass
class Entry:
    objects: list[Any] = field(default_factory=list)
    size: Size | None = None  # that the file believes the picture has
    source: Path | None = None  # None for boxes that were typed
    coco_images: list[dict[str, Any]] = field(default_factory=list)  # its entries, as they came
    warnings: list[InputWarning] = field(default_factory=list)
    error: str | None = None  # a bad entry costs its own picture, not the whole table
    listed: tuple[str, ...] = ()  # the data set's classes in their order, if it has a list
    ids: Mapping[str, Any] = field(default_factory=dict)  # of those classes, if it gives them any
    split: str | None = None  # train, val or test, if it says which the picture is in
    origin: Origin | None = None  # what made its objects, if they are an unreviewed prediction
    may_be_empty: bool = False  # having no object says that the picture shows none

    def leave_out(self, place: str, reason: str) -> None:
        self.remark(place, f"left out, since {reason}")

    def remark(self, place: str, cause: str) -> None:
        """Kept, not raised: it is shown only if this picture is used."""
        self.warnings.append(InputWarning(f"{self.source}, {place}", cause))


def size_of(entry: Mapping[str, Any], width: str, height: str) -> Size | None:
    """None where a file leaves it open, as with 0 or null."""
    try:
        size = int(float(entry[width])), int(float(entry[height]))
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return size if min(size) > 0 else None


def class_order(pictures: Iterable[tuple[Iterable[str], Iterable[str]]]) -> list[str]:
    """From each picture's listed and used classes: the listed keep their order, then the rest."""
    lists: dict[tuple[str, ...], None] = {}
    others: set[str] = set()
    for listed, used in pictures:
        lists[tuple(listed)] = None
        others.update(used)
    order = dict.fromkeys(name for each in lists for name in each)
    return [*order, *sorted(others - order.keys())]
