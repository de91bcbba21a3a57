"""Reading OME-Zarr, versions 0.1 to 0.5, with zarr. Of a pyramid, the finest level is read."""

from pathlib import Path
from typing import Any

import numpy as np

from segcli.errors import InputError, needing
from segcli.imaging.geometry import METRES, Geometry, PixelSize, unit_named
from segcli.imaging.lazy import lazy
from segcli.io.images.source import UNKNOWN_AXIS, Source, decoding

_LETTERS = {"time": "T", "channel": "C"}


def read(path: Path) -> Source:
    with needing("zarr", "OME-Zarr"):
        import zarr

    with decoding():
        node: Any = zarr.open(path, mode="r")
        if isinstance(node, zarr.Array):
            return Source(_values(node), UNKNOWN_AXIS * (node.ndim - 2) + "YX")
        if "bioformats2raw.layout" in _said(node) and "1" not in node:
            node = node["0"]
        if "multiscales" not in _said(node):
            raise InputError(
                "it is no single OME-Zarr image; give the folder of one, named NAME.zarr"
            )
        scales = _said(node)["multiscales"][0]
        finest = scales["datasets"][0]
        axes = [e if isinstance(e, dict) else {"name": e} for e in scales.get("axes", "tczyx")]
        letters = "".join(_LETTERS.get(e.get("type", "")) or _letter(e["name"]) for e in axes)
        values = _values(node[finest["path"]])
        if len(letters) != values.ndim or not {*"YX"} <= {*letters}:
            raise InputError("its axes do not fit its array")
        return Source(values, letters, Geometry(_size(axes, letters, [scales, finest])))


def _said(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)


def _letter(name: str) -> str:
    return name.upper() if name.upper() in [*"TCZYX"] else UNKNOWN_AXIS


def _values(array: Any) -> Any:
    if array.dtype.kind not in "biuf" or array.ndim < 2:
        raise InputError("it holds no picture of real numbers")
    dtype = array.dtype.newbyteorder("=")
    return lazy(array.shape, dtype, lambda window: np.asarray(array[window], dtype))


def _size(axes: list[dict[str, Any]], letters: str, holders: list[Any]) -> PixelSize | None:
    """The scale of the level and that of the whole image multiply."""
    steps = (step for each in holders for step in each.get("coordinateTransformations", ()))
    scale = np.prod([np.ones(len(axes)), *(e["scale"] for e in steps if "scale" in e)], axis=0)
    units = {a: unit_named(axis.get("unit")) for a, axis in zip(letters, axes, strict=True)}
    if not ((unit := units["X"]) and units["Y"]):
        return None
    known = ((letters.index(letter), own) for letter in "ZYX" if (own := units.get(letter)))
    return PixelSize.of(tuple(scale[n] * (METRES[own] / METRES[unit]) for n, own in known), unit)
