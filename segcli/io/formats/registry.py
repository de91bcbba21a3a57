"""The formats of other tools. A new one is a module in this package, and its name here."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from segcli.io.formats.format import Format

NAMES = ("labelme", "coco", "yolo", "voc")


def formats() -> "dict[str, Format]":
    """Imported only now, since `--help` needs no more than the names."""
    return {name: import_module(f"{__package__}.{name}").FORMAT for name in NAMES}
