"""labelme's JSON: a file for each picture."""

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
from segcli.imaging.instances import UNNAMED, Instance, instances_in
from segcli.imaging.polygons import outlines
from segcli.io.datasets.tree import split_of
from segcli.io.formats.boxes import Boxes, Object, corners_round, raised_flag
from segcli.io.formats.budget import Budget
from segcli.io.formats.entry import Size, size_of
from segcli.io.formats.format import (
    Encoders,
    Format,
    Labelled,
    Reader,
    Writer,
    copy,
    with_origin,
)
from segcli.io.formats.shapes import Figure, Shapes, points_of
from segcli.io.labels.class_lists import IGNORED
from segcli.io.text import read_json
from segcli.prompts.boxes import Box, has_area

_VERSION = "5.5.0"
_NOT_OBJECTS = (IGNORED, "_background_")  # the labels that labelme's exporters reserve
_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_LINE_WIDTH, _POINT_RADIUS = 10, 5  # as labelme draws them
_MOST_STEPS = 2_000_000_000
"""Pillow looks at each of a polygon's points in each row, and compares those that share one."""

_Key = tuple[str, object]


def _read_boxes(document: Any, path: Path) -> dict[str, Boxes]:
    boxes = Boxes(size=size_of(document, "imageWidth", "imageHeight"), source=path)
    groups: dict[_Key, tuple[str, list[list[float]]]] = {}
    for number, shape in enumerate(document["shapes"], 1):
        place, key = f"shape {number}", _object_of(shape, number)
        if reason := _why_no_object(shape, key[0]):
            boxes.leave_out(place, reason)
        elif not has_area(corners := _corners(shape)):
            boxes.leave_out(place, "it has no area")
        else:
            groups.setdefault(key, (place, []))[1].extend([corners[:2], corners[2:]])
    for (label, _), (place, points) in groups.items():
        boxes.add(place, corners_round(points), Object(None, Category(label)))
    return {str(document.get("imagePath") or path.stem): boxes}


def _object_of(shape: Any, number: int) -> _Key:
    """Shapes that share a label and a `group_id` are the parts of one object."""
    group = number if shape.get("group_id") in (None, "") else str(shape["group_id"])
    return str(shape.get("label") or "").strip() or UNNAMED, group


def _why_no_object(shape: Any, label: str) -> str | None:
    if label in _NOT_OBJECTS:
        return f"its label is {label}"
    if flag := raised_flag(shape, shape.get("flags"), shape.get("attributes")):
        return f"it is marked {flag}"
    return "a point or a line makes no box" if shape.get("shape_type") in _WITHOUT_AREA else None


def _corners(shape: Any) -> list[float]:
    try:
        points = [(float(x), float(y)) for x, y in shape["points"]]
        if shape.get("shape_type") == "circle":  # its centre, and a point on it
            (x, y), radius = points[0], math.dist(*points)
            points = [(x - radius, y - radius), (x + radius, y + radius)]
        elif shape.get("shape_type") == "mask":  # the first and the last pixel of its patch
            points.append((points[1][0] + 1, points[1][1] + 1))
        elif shape.get("shape_type") == "polygon" and len(points) < 3:
            points = []
    except (KeyError, IndexError, TypeError, ValueError):
        points = []
    return corners_round(points)


def _read_shapes(document: Any, path: Path) -> dict[str, Shapes]:
    size, flags = size_of(document, "imageWidth", "imageHeight"), document.get("flags")
    raised = (key for key, is_set in flags.items() if is_set) if isinstance(flags, dict) else ()
    shapes = Shapes(size=size, source=path, split=next(filter(None, map(split_of, raised)), None))
    drawn = [
        (f"{path}, shape {number}", _object_of(shape, number), shape)
        for number, shape in enumerate(document["shapes"], 1)
    ]
    if drawn and all(shape.get("shape_type") == "rectangle" for *_, shape in drawn):
        shapes.are_rectangles = True
        shapes.remark("its rectangles", "taken for masks; segcli predict --box cuts masks in boxes")
    if drawn:
        labels = tuple(label for _, (label, _), _ in drawn)
        shapes.objects.append(Figure("", labels, partial(_draw, drawn)))
    return {str(document.get("imagePath") or path.stem): shapes}


def _draw(shapes: list[tuple[str, _Key, Any]], budget: Budget) -> list[Instance]:
    """As labelme does: with Pillow, outlines included, and each shape over those before it."""
    canvas = Image.new("I", (budget.shape[1], budget.shape[0]))
    numbers: dict[_Key, int] = {}
    steps = 0.0
    for place, key, shape in shapes:
        with naming(place):
            points, is_circle = points_of(shape.get("points")), shape.get("shape_type") == "circle"
            budget.outline([points_of(_corners(shape)) if is_circle else points])
            rows = np.ptp(points[:, 1].clip(0, canvas.height)) if len(points) else 0
            if (steps := steps + len(points) * (rows + len(points) / 10)) > _MOST_STEPS:
                raise InputError("the shapes have too many points to be drawn")
            _paint(canvas, shape, points.tolist(), numbers.setdefault(key, len(numbers) + 1))
    crowds = {key for _, key, shape in shapes if raised_flag(shape.get("flags")) == "iscrowd"}
    details = [(key[0], {"iscrowd": 1} if key in crowds else {}) for key in numbers]
    return [
        replace(each, label=details[number - 1][0], source=details[number - 1][1])
        for number, each in instances_in(np.asarray(canvas))
    ]


def _paint(canvas: Image.Image, shape: Any, points: list[list[float]], number: int) -> None:
    kind, pen = shape.get("shape_type") or "polygon", ImageDraw.Draw(canvas)
    try:
        if kind == "mask":
            _paste(canvas, shape["mask"], (int(points[0][0]), int(points[0][1])), number)
        elif kind == "circle":
            if np.ptp(corners := _corners(shape)) > 100 * max(canvas.size):
                raise ValueError("it is nowhere near the picture's size")
            pen.ellipse(corners, number, number)
        elif kind == "rectangle":
            pen.rectangle(_corners(shape), number, number)
        elif kind in ("line", "linestrip"):
            pen.line([(x, y) for x, y in points], number, _LINE_WIDTH)
        elif kind in ("point", "points"):
            for x, y in points:
                pen.circle((x, y), _POINT_RADIUS, number, number)
        elif len(points) > 2:
            pen.polygon([(x, y) for x, y in points], number, number)
    except (OSError, KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"it cannot be drawn as a {kind}") from error


def _paste(canvas: Image.Image, encoded: str, corner: tuple[int, int], number: int) -> None:
    patch = Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"])
    if math.prod(patch.size) > 4 * math.prod(canvas.size):
        raise ValueError("it is far larger than the picture")
    canvas.paste(number, corner, Image.fromarray(np.asarray(patch.convert("L")) > 0))


def labelme_json(boxes: Mapping[Box, str], picture: str, size: Size | None) -> bytes:
    """`picture` is a path from the file's own folder."""
    shapes = [_shape(label, "rectangle", [box[:2], box[2:]]) for box, label in boxes.items()]
    return _document(shapes, picture, size)


def _shape(label: str, kind: str, points: list[Any], **given: Any) -> dict[str, Any]:
    rest: dict[str, Any] = {"group_id": None, "description": "", "flags": {}, "mask": None}
    return {"label": label, "shape_type": kind, "points": points} | rest | given


def _document(
    shapes: list[dict[str, Any]], picture: str, size: Size | None, split: str | None = None
) -> bytes:
    """With every key that labelme expects."""
    (width, height), flags = size or (None, None), {split: True} if split else {}
    image = {"imagePath": picture, "imageData": None, "imageWidth": width, "imageHeight": height}
    document = {"version": _VERSION, "flags": flags, "shapes": shapes} | image
    return (json.dumps(document) + "\n").encode()


class _Writer(Writer):
    def files(self, name: str, image: Path) -> Encoders:
        beside = self.place("", name, image.suffix)
        return {beside: copy, self.place("", name, ".json"): partial(self._json, beside.name)}

    def _json(self, file_name: str, picture: Labelled) -> bytes:
        """Large objects come first, so that they hide no small ones."""
        groups = sorted(enumerate(picture.labels.objects, 1), key=lambda pair: -pair[1].area)
        shapes = [
            _shape(
                each.label, "polygon", ring.round(2).tolist(), group_id=group, flags=_flags(each)
            )
            for group, each in [(None, replace(picture.labels.void, label=IGNORED)), *groups]
            for ring in outlines(each)
        ]
        size = picture.shape[1], picture.shape[0]
        return with_origin(_document(shapes, file_name, size, picture.split), picture)


def _flags(instance: Instance) -> dict[str, bool]:
    return {"iscrowd": True} if instance.source.get("iscrowd") else {}


FORMAT = Format(
    Reader(".json", _read_boxes, read_json, key="shapes"),
    Reader(".json", _read_shapes, read_json, key="shapes"),
    _Writer,
)
