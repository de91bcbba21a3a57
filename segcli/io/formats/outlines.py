"""What GeoJSON and ImageJ's ROI sets share: exact outlines, each in one slice of one frame."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segcli.arrays import Floats
from segcli.errors import InputError, naming
from segcli.imaging.covers import Sparse
from segcli.imaging.geometry import Geometry
from segcli.imaging.instances import Instance, merged
from segcli.imaging.numbered import Numbered
from segcli.imaging.rings import polygons_of, sparse_polygons
from segcli.imaging.tiles import clipped, corner_of, shape_of, whole
from segcli.io.formats.shapes import Canvas, Figure, Shapes


class Outline(NamedTuple):
    label: str
    polygons: Sequence[Sequence[Any]]
    """Each has rings of (points, 2) x and y. A pixel is inside if an odd number of them hold it."""
    number: int | None = None
    """In a stack, the outlines of one object share it."""
    z: int | None = None
    t: int | None = None
    """Slices and frames count from 0."""


Place = Callable[[Canvas], Sequence[Outline]]
"""It gives a file's outlines in the pixels of a picture."""


def traced(objects: Sequence[Instance], frame: int | None = None) -> Iterator[Outline]:
    for index in range(len(objects)):
        for label, z, polygons in _sections(objects, index):
            if polygons:
                yield Outline(label, polygons, index + 1, z, frame)


def _sections(objects: Any, index: int) -> Iterator[tuple[str, int | None, Any]]:
    """A flat object is traced within its map, since it may be too large to cut out."""
    is_map = isinstance(objects, Numbered) and objects.numbers.ndim == 2
    if is_map and index + 1 not in objects.sparse:
        polygons = polygons_of(objects.numbers, index + 1, objects.window(index))
        yield objects.labels[index], None, polygons
        return
    each = objects[index]
    is_flat, corner = each.cover.ndim == 2, (each.left, each.top)
    if isinstance(each.cover, Sparse):
        places = each.places
        for own in np.split(places, np.flatnonzero(np.diff(places[0]) * (not is_flat)) + 1, 1):
            yield each.label, None if is_flat else int(own[0, 0]), sparse_polygons(own[-2:])
        return
    for z, pixels in [(None, each.pixels)] if is_flat else enumerate(each.pixels, each.front):
        polygons = polygons_of(pixels, True, whole(pixels.shape))
        yield each.label, z, [[np.add(ring, corner) for ring in own] for own in polygons]


def check_takes_outlines(geometry: Geometry) -> None:
    if geometry.turn:
        raise InputError("a NIfTI scan has no outlines; use a NIfTI mask")


def shapes_of(path: Path, outlines: Sequence[Outline], place: Place) -> Shapes:
    """Outlines in neighbouring slices tell objects apart only if they say which belong together."""
    figure = Figure("", tuple(each.label for each in outlines), partial(_draw, path, place))
    slices = {each.z or 0 for each in outlines}
    has_objects = all(z + 1 not in slices for z in slices) or all(e.number for e in outlines)
    return Shapes([figure] * bool(outlines), source=path, has_objects=has_objects, is_flat=False)


def _draw(path: Path, place: Place, canvas: Canvas) -> list[Instance]:
    objects, is_stack = defaultdict(list), len(canvas.shape) == 3
    with naming(path):
        check_takes_outlines(canvas.geometry)
        window = clipped(canvas.window or (), canvas.shape)[-2:]
        part, (top, left) = Canvas(shape_of(window)), corner_of(window)
        for index, each in enumerate(place(canvas)):
            if canvas.frame is not None and (each.t or 0) != canvas.frame:
                continue
            drawn = part.fill([_as_one_ring(rings) - (left, top) for rings in each.polygons])
            drawn = replace(drawn, top=drawn.top + top, left=drawn.left + left)
            key = each.number if is_stack and each.number else -index
            objects[each.label, key].append(_in_slice(drawn, each.z or 0, canvas))
        found = [
            merged(parts, label=label) if any(e.area for e in parts) else parts[0]
            for (label, _), parts in objects.items()
        ]
        if objects and not (canvas.window or any(each.area for each in found)):
            raise InputError("none of its outlines lies on the picture")
    return [each for each in found if each.area]


def _in_slice(drawn: Instance, z: int, canvas: Canvas) -> Instance:
    depth = canvas.shape[0] if len(canvas.shape) == 3 else 1
    if not 0 <= z < depth:
        raise InputError(f"it has an outline in slice {z + 1}, but the picture has {depth}")
    return replace(drawn, cover=drawn.pixels[None], front=z) if depth > 1 else drawn


def _as_one_ring(rings: Sequence[Floats]) -> Floats:
    """Go from each ring to the next and all the way back, by lines that cancel."""
    closed = [np.vstack([ring, ring[:1]]) for ring in rings]
    return np.vstack([*closed, *(ring[:1] for ring in rings[::-1])]).astype(float)
