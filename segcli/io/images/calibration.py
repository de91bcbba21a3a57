"""What a TIFF says of its place on the map, or of the size of its pixels."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from segcli.arrays import Floats
from segcli.imaging.geometry import METRES, NOWHERE, Geometry, PixelSize, unit_named

_SCALE, _TIE_POINTS, _MATRIX = 33550, 33922, 34264
PLACE_TAGS = (_SCALE, _TIE_POINTS, _MATRIX, 34735, 34736, 34737, 50844)
"""GeoTIFF's tags, and that of a satellite's camera model. Copied as they are, they lose nothing."""
_GEOGRAPHIC, _PIXEL_IS_POINT, _CUSTOM, _WEB_MERCATOR = 2, 2, 32767, 3857
_LINEAR_UNITS = {9001: "m", 9002: "ft", 9003: "ft", 9036: "km"}
_IN_METRES = (_WEB_MERCATOR, *range(32601, 32761))
_PRINTED = 1e-5
"""Pixels of more metres than this, given per inch or centimetre, are a size for printing."""


def geometry_of(tiff: Any) -> Geometry:
    page = tiff.pages.first
    if any(code in page.tags for code in PLACE_TAGS):
        return _on_the_map(page)
    with suppress(ValueError, TypeError, SyntaxError, ZeroDivisionError):
        return Geometry(_of_ome(tiff.ome_metadata) if tiff.is_ome else _of_resolution(tiff))
    return NOWHERE


def _of_ome(description: str) -> PixelSize | None:
    from defusedxml.ElementTree import fromstring

    pixels = fromstring(description).find(".//{*}Pixels")
    told = {} if pixels is None else pixels.attrib
    units = [unit_named(told.get(f"PhysicalSize{axis}Unit", "um")) for axis in "ZYX"]
    spacing = [
        float(told[f"PhysicalSize{axis}"]) * (METRES[unit] / METRES[units[-1]])
        for axis, unit in zip("ZYX", units, strict=True)
        if unit and units[-1] and f"PhysicalSize{axis}" in told
    ]
    return PixelSize.of((*spacing,), units[-1]) if len(spacing) > 1 else None


def _of_resolution(tiff: Any) -> PixelSize | None:
    """ImageJ may name a unit for each axis, and leaves out a spacing of 1."""
    page, imagej = tiff.pages.first, tiff.imagej_metadata or {}
    unit = unit_named(imagej.get("unit", {2: "in", 3: "cm"}.get(page.resolutionunit)))
    if not unit or "XResolution" not in page.tags:
        return None
    width, height = (1 / each for each in page.resolution)
    if unit in ("in", "cm") and (unit == "in" or not imagej):
        sides = [each * METRES[unit] for each in (height, width)]
        return PixelSize.of((*(1e6 * e for e in sides),), "um") if sides[1] < _PRINTED else None
    z_unit, y_unit = (unit_named(imagej.get(key, unit)) or unit for key in ("zunit", "yunit"))
    depth = abs(float(imagej.get("spacing", 1))) * (METRES[z_unit] / METRES[unit])
    height *= METRES[y_unit] / METRES[unit]
    return PixelSize.of((depth, height, width) if depth else (height, width), unit)


def _on_the_map(page: Any) -> Geometry:
    tags = tuple(page.tags[code].astuple() for code in PLACE_TAGS if code in page.tags)
    keys, affine = page.geotiff_tags or {}, _affine(page)
    is_geographic = keys.get("GTModelTypeGeoKey") == _GEOGRAPHIC
    code = int(
        keys.get("GeographicTypeGeoKey" if is_geographic else "ProjectedCSTypeGeoKey", _CUSTOM)
    )
    crs = f"EPSG:{code}" if code != _CUSTOM else "custom" * ("GTModelTypeGeoKey" in keys)
    geometry = Geometry(None, affine, crs, None, "geotiff", tags)
    if affine is None:
        return geometry
    if keys.get("GTRasterTypeGeoKey") == _PIXEL_IS_POINT:
        affine[:2, 2] -= affine[:2, :2].sum(axis=1) / 2
    unit = _LINEAR_UNITS.get(keys.get("ProjLinearUnitsGeoKey", 9001 if code in _IN_METRES else 0))
    steps = affine[:2, :2]
    if is_geographic or code == _WEB_MERCATOR:
        geometry, unit = replace(geometry, ground="degrees" if is_geographic else "mercator"), "m"
        steps = steps * np.c_[[*geometry.ground_scale(page.imagewidth / 2, page.imagelength / 2)]]
    width = float(np.hypot(*steps[:, 0]))
    height = abs(steps[0, 0] * steps[1, 1] - steps[0, 1] * steps[1, 0]) / (width or 1)
    return replace(geometry, size=PixelSize.of((height, width), unit))


def _affine(page: Any) -> Floats | None:
    """A picture that is placed only by control points has none."""
    scale, tie, matrix = (page.tags.valueof(code) for code in (_SCALE, _TIE_POINTS, _MATRIX))
    if scale is not None and tie is not None:
        column, row, _, east, north = tie[:5]
        rows = [scale[0], 0, east - column * scale[0]], [0, -scale[1], north + row * scale[1]]
        return np.array([*rows, [0, 0, 1]], float)
    return None if matrix is None else np.reshape(matrix, (4, 4))[[0, 1, 3]][:, [0, 1, 3]]
