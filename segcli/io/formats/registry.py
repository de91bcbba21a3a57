"""The formats of labels, by the name that `export --to` takes. `--help` imports this."""

from typing import TYPE_CHECKING

from segcli.registry import Registry

if TYPE_CHECKING:
    from segcli.io.formats.format import Format

FORMATS: "Registry[Format]" = Registry(
    "format",
    {
        "labelme": "segcli.io.formats.labelme:Labelme",
        "coco": "segcli.io.formats.coco:Coco",
        "yolo": "segcli.io.formats.yolo:Yolo",
        "voc": "segcli.io.formats.voc:Voc",
        "geojson": "segcli.io.formats.geojson:GeoJson",
        "imagej": "segcli.io.formats.imagej:ImageJ",
    },
)
