"""What a file of annotations says of one picture, whether it holds boxes or shapes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from segcli.imaging.instances import UNNAMED
from segcli.io.origin import Origin
from segcli.warnings import InputWarning

Size = tuple[int, int]
"""A size is a width and a height."""

_FLAGS = frozenset({"ignore", "ignored", "iscrowd", "crowd", "isgroupof", "outside"})


@dataclass
class Entry:
    objects: list[Any] = field(default_factory=list)
    size: Size | None = None  # The file believes that the picture has this size.
    source: Path | None = None  # Boxes that were typed have no file.
    coco_images: list[dict[str, Any]] = field(default_factory=list)  # COCO output repeats these.
    warnings: list[InputWarning] = field(default_factory=list)  # They show if the picture is used.
    error: str | None = None  # A bad entry costs its own picture, and not the whole file.
    listed: tuple[str, ...] = ()  # The data set lists these classes, in this order.
    ids: Mapping[str, Any] = field(default_factory=dict)  # It may give each class an id.
    split: str | None = None  # This is train, val or test, if the file says so.
    origin: Origin | None = None  # This is set if the objects are an unreviewed prediction.
    may_be_empty: bool = False  # If so, having no object means that the picture shows none.

    def leave_out(self, place: str, reason: str) -> None:
        self.warn(place, f"left out, since {reason}")

    def warn(self, place: str, cause: str) -> None:
        self.warnings.append(InputWarning(f"{self.source}, {place}", cause))


def size_of(entry: Mapping[str, Any], width: str, height: str) -> Size | None:
    """Give None where the file leaves the size open, as with 0 or null."""
    try:
        size = int(float(entry[width])), int(float(entry[height]))
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return size if min(size) > 0 else None


def class_name(given: object) -> str:
    """Spaces round a name, and the NULs that databases pad it with, make no new class."""
    return str(given or "").replace("\0", "").strip() or UNNAMED


def is_flag(key: object) -> bool:
    """Tell whether a key, if it is set, says that an annotation is no single object."""
    return str(key).casefold().replace("_", "") in _FLAGS


def raised_flag(*attributes: object) -> str | None:
    """Find the first such key that is set in any of these mappings."""
    pairs = (pair for each in attributes if isinstance(each, Mapping) for pair in each.items())
    is_set = ("1", "1.0", "true", "yes")
    return next((k for k, value in pairs if is_flag(k) and str(value).lower() in is_set), None)


def class_order(pictures: Iterable[tuple[Iterable[str], Iterable[str]]]) -> list[str]:
    """Order the classes that each picture lists and uses. Unlisted ones come last, by name."""
    lists: dict[tuple[str, ...], None] = {}
    others: set[str] = set()
    for listed, used in pictures:
        lists[tuple(listed)] = None
        others.update(used)
    order = dict.fromkeys(name for each in lists for name in each)
    return [*order, *sorted(others - order.keys())]


def is_crowd(keys: Mapping[str, Any]) -> bool:
    """Whether an annotation, given by COCO's keys, covers objects that nobody told apart."""
    return bool(raised_flag({"iscrowd": keys.get("iscrowd")})) and not is_brushed_in_cvat(keys)


def is_brushed_in_cvat(keys: Mapping[str, Any]) -> bool:
    """CVAT marks every brushed mask as a crowd, and is known by an attribute that it adds."""
    attributes = keys.get("attributes")
    return bool(keys.get("iscrowd")) and isinstance(attributes, dict) and "occluded" in attributes
