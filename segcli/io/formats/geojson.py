"""GeoJSON: in longitude and latitude for a map (RFC 7946), and otherwise in pixels, for QuPath."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from segcli.arrays import Floats
from segcli.errors import InputError, needing
from segcli.imaging.geometry import Geometry
from segcli.imaging.rings import signed_area
from segcli.io.atomic import stamp
from segcli.io.formats.entry import class_name
from segcli.io.formats.format import Format, Labelled, Reader
from segcli.io.formats.outlines import Outline, check_takes_outlines, shapes_of, traced
from segcli.io.formats.shapes import Canvas, Shapes, with_void
from segcli.io.images.formats import stem_of
from segcli.io.text import read_json

_CLASS_KEYS = ("classification", "class", "class_name", "classname", "label", "category")
_OTHER_KEYS = ("objecttype", "object", "z", "t")
_LONGITUDES = "OGC:CRS84"
_AT_ONCE, _DECIMALS = 2000, 9
"""Nine decimals of a degree are a tenth of a millimetre."""
_LONGEST_SIDE = 64
"""A side that is straight on the map bends in degrees, so a longer one gets points between."""


def _load(path: Path) -> tuple[list[Outline], Any]:
    return _loaded(path, path.absolute(), stamp(path))


@lru_cache(2)
def _loaded(path: Path, *_changes_with: object) -> tuple[list[Outline], Any]:
    """Each tile of a large picture asks for the same file."""
    document = read_json(path)
    if isinstance(document, dict) and document.get("type") == "Feature":
        document = [document]
    if isinstance(document, list):  # QuPath can also write a bare list.
        document = {"features": document}
    if not isinstance(document, dict) or not isinstance(document.get("features"), list):
        raise InputError("not GeoJSON, since it has no features")
    try:
        return [*filter(None, map(_outline, document["features"]))], document
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"a feature has the wrong form ({error})") from error


def _outline(feature: Any) -> Outline | None:
    geometry, told = feature["geometry"] or {}, _properties(feature)
    polygons = [[*map(_ring, rings)] for rings in _polygons(geometry) if rings]
    label = next((told[key] for key in _CLASS_KEYS if told.get(key) is not None), None)
    if isinstance(label, dict):  # QuPath's classes may have several names.
        label = label.get("name") or ": ".join(label.get("names", ()))
    plane, number = geometry.get("plane") or {}, told.get("object")
    z, t = (int(plane.get(key, told.get(key) if number else 0) or 0) for key in "zt")
    name = class_name(label if label is None else str(label))
    return (
        Outline(name, polygons, number if isinstance(number, int) else None, z, t)
        if polygons
        else None
    )


def _properties(feature: Any) -> dict[str, Any]:
    return {key.lower(): each for key, each in (feature.get("properties") or {}).items()}


def _polygons(geometry: Any) -> list[Any]:
    kind = geometry.get("type")
    if kind == "GeometryCollection":
        return [polygon for each in geometry["geometries"] for polygon in _polygons(each)]
    if kind == "Polygon":
        return [geometry["coordinates"]]
    return [*geometry["coordinates"]] if kind == "MultiPolygon" else []


def _ring(points: Any) -> Floats:
    ring = np.array([point[:2] for point in points], float)
    if ring.shape[1:] != (2,) or not (np.abs(ring) < 2**31).all():
        raise ValueError("its points must be pairs of numbers")
    return ring


def _read(loaded: tuple[list[Outline], Any], path: Path) -> dict[str, Shapes]:
    outlines, document = loaded
    shapes = shapes_of(path, outlines, partial(_placed, path))
    shapes.listed = tuple(map(class_name, document.get("classes", ())))
    if others := len(document["features"]) - len(outlines):
        shapes.leave_out(f"{others} of its features", "points and lines cover no area")
    if key := _likely_class_key([*map(_properties, document["features"])]):
        shapes.error = (
            f"{path}: its field {key} could be the class; if it is, call it class, and if not, "
            "add a field called class"
        )
    return {stem_of(path): shapes}


def _likely_class_key(properties: Sequence[Mapping[str, Any]]) -> str | None:
    """A field whose few texts or codes repeat, in a file that has no field of a known name."""
    if not properties or any(key in each for each in properties for key in _CLASS_KEYS):
        return None
    for key, first in properties[0].items():
        most = len(properties) - 1 if isinstance(first, str) else len(properties) // 2
        is_plain = type(first) in (str, int) and key not in _OTHER_KEYS
        if is_plain and 1 < len({str(each.get(key)) for each in properties}) <= most:
            return key
    return None


def _placed(path: Path, canvas: Canvas) -> Sequence[Outline]:
    return _in_pixels(path, stamp(path), canvas.picture if canvas.geometry.crs else None)


@lru_cache(2)
def _in_pixels(path: Path, _changed: object, scene: Path | None) -> Sequence[Outline]:
    """A file from before RFC 7946 may name another system, as QGIS's still do."""
    outlines, document = _load(path)
    named = ((document.get("crs") or {}).get("properties") or {}).get("name")
    is_qupaths = any("objecttype" in _properties(each) for each in document["features"][:1])
    if named and not scene:
        raise InputError(f"its points are in {named}, but its picture has no place on a map")
    if not scene or (is_qupaths and not named):
        return outlines
    with _rasterio(scene) as (map_, warp):

        def to_pixels(points: Floats) -> Floats:
            if not named and (np.abs(points) > (360, 90)).any():
                raise InputError("its points are no longitudes and latitudes; save it in EPSG:4326")
            places = np.array(warp.transform(named or _LONGITUDES, map_.crs, *points.T))
            return np.column_stack(~map_.transform * (*places,)).round(3)

        return [*_moved(outlines, to_pixels)]


@contextmanager
def _rasterio(scene: Path) -> Iterator[tuple[Any, Any]]:
    """GDAL knows every coordinate system, also those that have no code."""
    with needing("geo", "a map's GeoJSON"):
        import rasterio
        from rasterio import warp

    try:
        with rasterio.open(scene) as map_:
            if not map_.crs or map_.transform.is_identity:
                raise InputError(f"{scene} has no affine transform to a known coordinate system")
            yield map_, warp
    except (
        rasterio.errors.RasterioError,
        rasterio.errors.CRSError,
        rasterio._err.CPLE_BaseError,
    ) as error:
        raise InputError(f"its points cannot be placed on the map ({error})") from error


def _moved(outlines: Iterable[Outline], move: Callable[[Floats], Floats]) -> Iterator[Outline]:
    """Many points go in one call, since each call sets up a projection."""
    waiting = iter(outlines)
    while batch := [*islice(waiting, _AT_ONCE)]:
        rings = [ring for each in batch for polygon in each.polygons for ring in polygon]
        points = move(np.concatenate(rings).astype(float))
        if not np.isfinite(points).all():
            raise InputError("an outline lies beyond the Earth's edge")
        new = iter(np.split(points, np.cumsum([*map(len, rings)])))
        for each in batch:
            yield each._replace(polygons=[[next(new) for _ in own] for own in each.polygons])


def write_geojson(
    file: IO[bytes],
    outlines: Iterable[Outline],
    picture: Path,
    geometry: Geometry,
    classes: Sequence[str],
) -> None:
    check_takes_outlines(geometry)
    features = _on_the_globe(outlines, picture) if geometry.crs else outlines
    start = json.dumps({"type": "FeatureCollection", "classes": [*classes], "features": []})
    file.write(start[:-2].encode())
    for index, each in enumerate(features):
        text = json.dumps(_feature(each, is_map=bool(geometry.crs)), separators=(",", ":"))
        file.write(b"," * bool(index) + b"\n" + text.encode())
    file.write(b"\n]}\n")


def _on_the_globe(outlines: Iterable[Outline], scene: Path) -> Iterator[Outline]:
    with _rasterio(scene) as (map_, warp):

        def to_degrees(points: Floats) -> Floats:
            places = warp.transform(map_.crs, _LONGITUDES, *(map_.transform * (*points.T,)))
            return np.column_stack(places).round(_DECIMALS)

        dense = (e._replace(polygons=[[*map(_dense, own)] for own in e.polygons]) for e in outlines)
        yield from _moved(dense, to_degrees)


def _dense(ring: Floats) -> Floats:
    sides = np.roll(ring, -1, axis=0) - ring
    counts = -(-np.abs(sides).max(axis=1) // _LONGEST_SIDE).astype(int)
    own = np.repeat(np.arange(len(ring)), counts)
    shares = (np.arange(len(own)) - (counts.cumsum() - counts)[own]) / counts[own]
    return np.asarray(ring[own] + sides[own] * shares[:, None])


def _feature(outline: Outline, is_map: bool) -> dict[str, Any]:
    polygons = [[_closed(ring, not n) for n, ring in enumerate(each)] for each in outline.polygons]
    geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
    if len(polygons) == 1:
        geometry = {"type": "Polygon", "coordinates": polygons[0]}
    told: dict[str, Any] = {"object": outline.number, "class": outline.label}
    place = {key: each for key, each in (("z", outline.z), ("t", outline.t)) if each is not None}
    if not is_map:
        geometry |= {"plane": {"c": -1, "z": 0, "t": 0} | place} if place else {}
        told |= {"objectType": "annotation", "classification": {"name": outline.label}}
    return {"type": "Feature", "geometry": geometry, "properties": told | place}


def _closed(ring: Floats, is_outer: bool) -> list[list[float]]:
    """An outer ring runs anticlockwise, and a hole clockwise."""
    points: list[list[float]] = (
        ring if (signed_area(ring) > 0) == is_outer else ring[::-1]
    ).tolist()
    return [*points, points[0]]


class GeoJson(Format):
    shapes = Reader(".geojson", _load, _read)
    uses_class_map = False
    stamps_origin = has_slices = True

    def write(self, picture: Labelled) -> bytes:
        outlines = traced(with_void(picture.labels))
        write_geojson(
            file := BytesIO(), outlines, picture.image, picture.geometry, self.classes[1:]
        )
        return file.getvalue()
