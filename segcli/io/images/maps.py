"""Encoding a map, such as a mask, in its picture's own space. A large one goes block by block."""

import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bytes, Shape
from segcli.errors import InputError
from segcli.imaging import lazy
from segcli.imaging.geometry import Geometry
from segcli.imaging.tiles import tiles
from segcli.io.atomic import Content, content_of, spooled
from segcli.io.images import encoding, nifti, png
from segcli.io.images.formats import NIFTI_ENDING, TIFF_ENDINGS, ending_of
from segcli.io.images.source import Source
from segcli.warnings import warn

_TILE = 512


def ending_for(source: Source | None) -> str:
    """The format that can hold a picture's maps in its place."""
    if source is None:
        return ".png"
    if source.geometry.format == "nifti":
        return NIFTI_ENDING
    is_huge = math.prod(source.shape) > lazy.MOST_IN_MEMORY
    return ".tif" if source.geometry.format or source.own_axes != "YX" or is_huge else ".png"


def map_file(
    path: Path, values: NDArray[Any], axes: str, geometry: Geometry, palette: Bytes | None = None
) -> Content:
    """Encode by the path's ending. A scan's values are in the order of its file."""
    is_nifti = ending_of(path) == NIFTI_ENDING
    if is_nifti != (geometry.format == "nifti") and (is_nifti or axes != "YX"):
        raise InputError(f"{path}: a NIfTI scan's maps end in {NIFTI_ENDING}, and no others do")
    if not (is_nifti or ending_of(path) in TIFF_ENDINGS):
        return _png(path, values, axes, geometry, palette)
    file = spooled()
    if is_nifti:
        nifti.write(file, values, axes, geometry)
    else:
        _write_tiff(file, values, axes, geometry, palette)
    return content_of(file)


def _png(
    path: Path, values: NDArray[Any], axes: str, geometry: Geometry, palette: Bytes | None
) -> bytes:
    if axes != "YX":
        raise InputError(
            f"{path}: a PNG cannot hold a stack or a time series; end the name in .tif"
        )
    if geometry.format:
        warn(path, f"a PNG has no place in the world; end the name in {_placed_ending(geometry)}")
    whole = lazy.in_memory(values)
    if palette is not None:
        data = encoding.indexed_png(whole, palette)
    else:
        data = encoding.png(whole) if whole.dtype == np.uint8 else encoding.numbers_png(whole)
    counts = [round(1 / each) for each in geometry.size.metres[::-1]] if geometry.size else [0]
    if not 1000 <= min(counts) <= max(counts) < 2**31:  # It counts whole pixels to the metre.
        return data
    return png.with_chunks(data, png.chunk(b"pHYs", struct.pack(">IIB", *counts, 1)))


def _placed_ending(geometry: Geometry) -> str:
    return NIFTI_ENDING if geometry.format == "nifti" else ".tif"


def _write_tiff(
    file: IO[bytes], values: NDArray[Any], axes: str, geometry: Geometry, palette: Bytes | None
) -> None:
    import tifffile

    is_tiled = geometry.format == "geotiff" or lazy.is_large(values.shape[-2:])
    is_big = values.size * values.dtype.itemsize > 2**31
    options = _description(axes, geometry, is_for_imagej=not is_big and values.dtype.itemsize < 4)
    if geometry.format == "geotiff":
        options = {"extratags": geometry.header} | (options if axes != "YX" else {"metadata": None})
    if palette is not None and axes == "YX" and not options.get("ome"):
        options["colormap"] = palette.T * np.uint16(257)
    tifffile.imwrite(
        tifffile.FileHandle(file, "wb", name="map.tif"),
        _pieces(values, (_TILE, _TILE) if is_tiled else values.shape[-2:]),
        shape=values.shape,
        dtype=values.dtype,
        photometric="palette" if "colormap" in options else "minisblack",
        tile=(_TILE, _TILE) if is_tiled else None,
        compression="zlib",
        bigtiff=is_big,
        maxworkers=1,
        **options,
    )


def _description(axes: str, geometry: Geometry, is_for_imagej: bool) -> dict[str, Any]:
    """The axes and the pixel size in ImageJ's form or, for what that cannot hold, in OME's."""
    if geometry.size is None and axes == "YX":
        return {"metadata": None}
    spacing, unit = geometry.size or ((), "")
    sizes, told = dict(zip("XYZ", spacing[::-1], strict=False)), dict[str, Any](axes=axes)
    if not is_for_imagej:
        for axis, size in sizes.items():
            told |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": unit.replace("u", "µ")}
        return {
            "ome": True,
            "metadata": told | {"UUID": "urn:uuid:00000000-0000-0000-0000-000000000000"},
        }
    if not sizes:
        return {"imagej": True, "metadata": told}
    told |= {"unit": unit} | ({"spacing": sizes["Z"]} if "Z" in sizes else {})
    return {"imagej": True, "metadata": told, "resolution": (1 / sizes["X"], 1 / sizes["Y"])}


def _pieces(values: NDArray[Any], sides: Shape) -> Iterator[NDArray[Any]]:
    for tile, _, _ in tiles(values.shape, (*[1] * (values.ndim - 2), *sides), 0):
        piece = values[tile]
        yield np.ascontiguousarray(piece.reshape(piece.shape[-2:]))
