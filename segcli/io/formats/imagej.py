"""ImageJ's ROI sets, which are a zip file for each picture, through roifile."""

import math
import re
import zipfile
from collections.abc import Iterable, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import numpy as np

from segcli.arrays import Floats, Shape, size_text
from segcli.errors import InputError
from segcli.imaging.geometry import Geometry
from segcli.io.formats.entry import class_name
from segcli.io.formats.format import Format, Labelled, Reader
from segcli.io.formats.outlines import Outline, check_takes_outlines, shapes_of, traced
from segcli.io.formats.shapes import Canvas, Shapes, with_void
from segcli.io.images.formats import stem_of

_MOST_BYTES, _MOST_SIDE = 200_000_000, 32_767
_MOVE, _LINE, _CLOSE = 0, 1, 4
"""The steps of a composite ROI's path, as Java numbers them."""
_AREAS = ("POLYGON", "RECT", "OVAL", "FREEHAND", "TRACED")
_PLACED_NAME = re.compile(r"(\d{4,5})-\d{4,5}-\d{4,5}")
"""The ROI Manager names a stack's ROIs by their slice, row and column."""


def _load(path: Path) -> list[Any]:
    import roifile

    roifile.logger().disabled = True  # It logs what it then raises.
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [
                e for e in archive.infolist() if re.search(r"(^|/)[^./][^/]*\.roi$", e.filename)
            ]
            if sum(each.file_size for each in entries) > _MOST_BYTES:
                raise InputError(f"its ROIs are over the limit of {_MOST_BYTES // 10**6} MB")
            if archive.infolist() and not entries:
                raise InputError("it holds no ROI of ImageJ's")
            return [roifile.ImagejRoi.frombytes(archive.read(each)) for each in entries]
    except (InputError, OSError):
        raise
    except Exception as error:  # Each library has its own exceptions for a damaged file.
        raise InputError(f"damaged, or no ROI set of ImageJ's ({error})") from error


def _read(rois: list[Any], path: Path) -> dict[str, Shapes]:
    areas = [each for each in rois if each.roitype.name in _AREAS]
    outlines = [*map(_outline, areas)]
    shapes = shapes_of(path, outlines, partial(_placed, areas, outlines))
    if len(areas) < len(rois):
        shapes.leave_out(f"{len(rois) - len(areas)} of its ROIs", "points and lines cover no area")
    return {stem_of(path): shapes}


def _outline(roi: Any) -> Outline:
    """A class is a property of the ROI, or else its group."""
    told, named = roi.properties, _PLACED_NAME.match(roi.name)
    z = roi.z_position or roi.position or (int(named[1]) if named else 0)
    label = re.search(r"^class: (.*)$", roi.props, re.MULTILINE)
    name = class_name(label[1] if label else roi.group and f"group {roi.group}")
    number = told.get("object") if isinstance(told.get("object"), int) else None
    return Outline(
        name,
        [_rings(roi)],
        number,
        z - 1 if z else None,
        roi.t_position - 1 if roi.t_position else None,
    )


def _rings(roi: Any) -> list[Floats]:
    if roi.roitype.name == "OVAL":  # roifile's own has its points on the middles of pixels.
        angles = np.linspace(0, 2 * math.pi, 360, endpoint=False)
        shares = (1 + np.column_stack([np.cos(angles), np.sin(angles)])) / 2
        return [(roi.left, roi.top) + shares * (roi.right - roi.left, roi.bottom - roi.top)]
    try:
        rings = [np.asarray(each, float) for each in roi.coordinates(multi=True) if len(each)]
    except (RuntimeError, IndexError) as error:
        raise InputError(f"the outline of {roi.name} is not read ({error})") from error
    if not (rings and all((np.abs(each) < 2**24).all() for each in rings)):
        raise InputError(f"the outline of {roi.name} has no points, or some that are no numbers")
    return rings


def _placed(rois: list[Any], outlines: list[Outline], canvas: Canvas) -> Sequence[Outline]:
    """Outside a hyperstack, a ROI has one position, along whatever axis its picture has."""
    is_stack, is_series = len(canvas.shape) == 3, canvas.frame is not None
    placed = []
    for roi, each in zip(rois, outlines, strict=True):
        if not (is_stack or roi.z_position):
            each = each._replace(z=None, t=each.z if each.t is None else each.t)
        if (is_stack and each.z is None) or (is_series and each.t is None):
            raise InputError(f"{roi.name} has no position; in the ROI Manager, give each its slice")
        placed.append(each)
    return placed


def write_rois(
    file: IO[bytes], outlines: Iterable[Outline], shape: Shape, geometry: Geometry
) -> None:
    check_takes_outlines(geometry)
    if max(shape) > _MOST_SIDE:
        raise InputError(f"{size_text(shape)} is too large for ImageJ's ROIs; use GeoJSON")
    with zipfile.ZipFile(file, "w") as archive:
        for roi in map(_roi, outlines):  # The entries have no date, so that a run is repeatable.
            archive.writestr(
                zipfile.ZipInfo(f"{roi.name}.roi"), roi.tobytes(), zipfile.ZIP_DEFLATED
            )


def _roi(outline: Outline) -> Any:
    from roifile import ROI_TYPE, ImagejRoi

    rings = [ring for polygon in outline.polygons for ring in polygon]
    (left, top), (right, bottom) = (f(np.concatenate(rings), 0).tolist() for f in (np.min, np.max))
    places = {"z": outline.z, "t": outline.t}
    name = f"{outline.number:04}" + "".join(
        f"-{k}{n + 1}" for k, n in places.items() if n is not None
    )
    roi = ImagejRoi(name=name, left=left, top=top, right=right, bottom=bottom)
    roi.props = f"class: {' '.join(outline.label.splitlines())}\nobject: {outline.number}\n"
    z, t = (0 if each is None else each + 1 for each in places.values())
    roi.position, roi.z_position, roi.t_position = 0 if z and t else z or t, z, t
    if len(rings) == 1 and len(rings[0]) <= _MOST_SIDE:
        roi.roitype, roi.n_coordinates = ROI_TYPE.TRACED, len(rings[0])
        roi.integer_coordinates = np.asarray(rings[0] - (left, top), np.int32)
    else:
        roi.roitype, roi.multi_coordinates = ROI_TYPE.RECT, np.concatenate([*map(_path, rings)])
        roi.shape_roi_size = len(roi.multi_coordinates)
    return roi


def _path(ring: Floats) -> Floats:
    steps = np.column_stack([[_MOVE, *[_LINE] * (len(ring) - 1)], ring])
    return np.append(steps, _CLOSE).astype(np.float32)


class ImageJ(Format):
    shapes = Reader(".zip", _load, _read)
    uses_class_map = False
    stamps_origin = has_slices = True

    def write(self, picture: Labelled) -> bytes:
        outlines = traced(with_void(picture.labels))
        write_rois(file := BytesIO(), outlines, picture.shape, picture.geometry)
        return file.getvalue()
