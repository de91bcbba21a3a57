"""The formats of labels, by the name that `export --to` takes."""

from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from segcli.io.formats.format import Format

# The classes are named rather than imported, because `--help` must not wait for NumPy.
FORMATS = {
    "labelme": "segcli.io.formats.labelme:Labelme",
    "coco": "segcli.io.formats.coco:Coco",
    "yolo": "segcli.io.formats.yolo:Yolo",
    "voc": "segcli.io.formats.voc:Voc",
}


@cache
def formats() -> "dict[str, type[Format]]":
    return {name: resolve_name(place) for name, place in FORMATS.items()}
