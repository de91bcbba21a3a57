"""labelme's JSON, which is one file for each picture."""

import base64
import io
import json
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from segcli.errors import InputError, naming
from segcli.imaging.class_list import Category
from segcli.imaging.instances import Instance, instances_in
from segcli.imaging.polygons import outlines
from segcli.io.formats.boxes import Boxes, Object, corners_round
from segcli.io.formats.entry import Size, class_name, raised_flag, size_of
from segcli.io.formats.format import Format, Labelled, Reader
from segcli.io.formats.shapes import Canvas, Figure, Shapes, points_of, with_void
from segcli.io.labels.class_lists import IGNORED
from segcli.io.layout.tree import split_of
from segcli.io.text import read_json
from segcli.prompts.boxes import Box, has_area

_VERSION = "5.5.0"
_LINES, _POINTS = ("line", "linestrip"), ("point", "points")
_LINE_WIDTH, _POINT_RADIUS = 10, 5  # labelme draws them so.
_MOST_STEPS = 2_000_000_000
"""Pillow looks at each of a polygon's points in each row, and compares those that share a row."""

_Key = tuple[str, object]


def _read_boxes(document: Any, path: Path) -> dict[str, Boxes]:
    boxes = Boxes(size=size_of(document, "imageWidth", "imageHeight"), source=path)
    groups: dict[_Key, tuple[str, list[list[float]]]] = {}
    for place, key, shape in _shapes_in(document):
        if key[0] in (IGNORED, "_background_"):
            boxes.leave_out(place, f"its label is {key[0]}")
        elif flag := raised_flag(shape, shape.get("flags"), shape.get("attributes")):
            boxes.leave_out(place, f"it is marked {flag}")
        elif shape.get("shape_type") in _LINES + _POINTS:
            boxes.leave_out(place, "a point or a line makes no box")
        elif not has_area(corners := _corners(shape)):
            boxes.leave_out(place, "it has no area")
        else:
            groups.setdefault(key, (place, []))[1].extend([corners[:2], corners[2:]])
    for (label, _), (place, points) in groups.items():
        boxes.add(place, corners_round(points), Object(None, Category(label)))
    return {str(document.get("imagePath") or path.stem): boxes}


def _read_shapes(document: Any, path: Path) -> dict[str, Shapes]:
    shapes = Shapes(size=size_of(document, "imageWidth", "imageHeight"), source=path)
    if isinstance(flags := document.get("flags"), dict):
        shapes.split = next(filter(None, (split_of(key) for key in flags if flags[key])), None)
    if drawn := _shapes_in(document):
        labels = tuple(label for _, (label, _), _ in drawn)
        shapes.objects.append(Figure("", labels, partial(_draw, drawn, path)))
        shapes.are_rectangles = all(each.get("shape_type") == "rectangle" for *_, each in drawn)
    if shapes.are_rectangles:
        shapes.warn("its rectangles", "taken for masks; segcli predict --box cuts masks in boxes")
    return {str(document.get("imagePath") or path.stem): shapes}


def _shapes_in(document: Any) -> list[tuple[str, _Key, Any]]:
    """List each shape's place and object. Shapes that share a label and a group are one object."""
    shapes: list[tuple[str, _Key, Any]] = []
    for number, shape in enumerate(document["shapes"], 1):
        group = number if shape.get("group_id") in (None, "") else str(shape["group_id"])
        shapes.append((f"shape {number}", (class_name(shape.get("label")), group), shape))
    return shapes


def _corners(shape: Any) -> list[float]:
    try:
        points = [(float(x), float(y)) for x, y in shape["points"]]
        if shape.get("shape_type") == "circle":  # The points are its centre and one on it.
            (x, y), radius = points[0], math.dist(*points)
            points = [(x - radius, y - radius), (x + radius, y + radius)]
        elif shape.get("shape_type") == "mask":  # The points are its first and last pixel.
            points.append((points[1][0] + 1, points[1][1] + 1))
        elif shape.get("shape_type") == "polygon" and len(points) < 3:
            points = []
    except (KeyError, IndexError, TypeError, ValueError):
        points = []
    return corners_round(points)


def _draw(shapes: list[tuple[str, _Key, Any]], path: Path, canvas: Canvas) -> list[Instance]:
    """Draw as labelme does: with Pillow, outlines included, and each shape over those before it."""
    image = Image.new("I", (canvas.shape[1], canvas.shape[0]))
    numbers: dict[_Key, int] = {}
    steps = 0.0
    for place, key, shape in shapes:
        with naming(f"{path}, {place}"):
            points, is_circle = points_of(shape.get("points")), shape.get("shape_type") == "circle"
            outline = points_of(_corners(shape)) if is_circle else points
            canvas.count_outline([outline])
            canvas.count_area(np.ptp(outline.clip(0, canvas.shape[:-3:-1]), axis=0).prod())
            rows = np.ptp(points[:, 1].clip(0, image.height)) if len(points) else 0
            if (steps := steps + len(points) * (rows + len(points) / 10)) > _MOST_STEPS:
                raise InputError("the shapes have too many points to be drawn")
            _paint(image, shape, points.ravel().tolist(), numbers.setdefault(key, len(numbers) + 1))
    crowds = {key for _, key, shape in shapes if raised_flag(shape.get("flags")) == "iscrowd"}
    details = [(key[0], {"iscrowd": 1} if key in crowds else {}) for key in numbers]
    return [
        replace(each, label=details[number - 1][0], source=details[number - 1][1])
        for number, each in instances_in(np.asarray(image))
    ]


def _paint(image: Image.Image, shape: Any, xy: list[float], number: int) -> None:
    kind, pen = shape.get("shape_type") or "polygon", ImageDraw.Draw(image)
    try:
        if kind == "mask":
            patch = Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"])
            if math.prod(patch.size) > 4 * math.prod(image.size):
                raise ValueError("it is far larger than the picture")
            inside = Image.fromarray(np.asarray(patch.convert("L")) > 0)
            image.paste(number, (int(xy[0]), int(xy[1])), inside)
        elif kind == "circle":
            if np.ptp(corners := _corners(shape)) > 100 * max(image.size):
                raise ValueError("it is far larger than the picture")
            pen.ellipse(corners, number, number)
        elif kind == "rectangle":
            pen.rectangle(_corners(shape), number, number)
        elif kind in _LINES:
            pen.line(xy, number, _LINE_WIDTH)
        elif kind in _POINTS:
            for point in zip(xy[::2], xy[1::2], strict=True):
                pen.circle(point, _POINT_RADIUS, number, number)
        elif len(xy) >= 6:
            pen.polygon(xy, number, number)
    except (OSError, KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"it cannot be drawn as a {kind}") from error


class Labelme(Format):
    shapes = Reader(".json", read_json, _read_shapes, key="shapes")
    boxes = Reader(".json", read_json, _read_boxes, key="shapes")
    cannot_hold = ("overlaps",)
    uses_class_map = False
    stamps_origin = True

    def write(self, picture: Labelled) -> bytes:
        """Large objects come first, so that they hide no small ones."""
        *objects, void = with_void(picture.labels)
        groups = sorted(enumerate(objects, 1), key=lambda pair: -pair[1].area)
        shapes = []
        for group, each in [(None, void), *groups]:
            flags = {"iscrowd": True} if each.source.get("iscrowd") else {}
            for ring in outlines(each):
                shape = _shape(each.label, "polygon", ring.round(2).tolist())
                shapes.append(shape | {"group_id": group, "flags": flags})
        beside, (height, width) = self.place("", picture.name, picture.image.suffix), picture.shape
        return _document(shapes, beside.name, (width, height), picture.split)


def labelme_json(boxes: Mapping[Box, str], picture: str, size: Size | None) -> bytes:
    """Encode boxes with their classes. `picture` is a path from the file's own folder."""
    shapes = [_shape(label, "rectangle", [box[:2], box[2:]]) for box, label in boxes.items()]
    return _document(shapes, picture, size)


def _shape(label: str, kind: str, points: list[Any]) -> dict[str, Any]:
    rest: dict[str, Any] = {"group_id": None, "description": "", "flags": {}, "mask": None}
    return {"label": label, "shape_type": kind, "points": points} | rest


def _document(
    shapes: list[dict[str, Any]], picture: str, size: Size | None, split: str | None = None
) -> bytes:
    """labelme refuses a file that lacks any of these keys."""
    (width, height), flags = size or (None, None), {split: True} if split else {}
    image = {"imagePath": picture, "imageData": None, "imageWidth": width, "imageHeight": height}
    document = {"version": _VERSION, "flags": flags, "shapes": shapes} | image
    return (json.dumps(document) + "\n").encode()
