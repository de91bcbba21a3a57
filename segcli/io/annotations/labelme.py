"""labelme's JSON: reading its shapes as boxes, and writing boxes."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from segcli.io.annotations.boxes import Boxes, Category, Object, corners_round, raised_flag, size_of
from segcli.prompts.boxes import Box, has_area

_VERSION = "5.5.0"
_NOT_OBJECTS = ("__ignore__", "_background_")  # the labels that labelme's exporters reserve
_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def read_labelme(document: Any, path: Path) -> dict[str, Boxes]:
    """Shapes that share a label and a `group_id` are the parts of one object."""
    boxes = Boxes(size=size_of(document, "imageWidth", "imageHeight"), source=path)
    groups: dict[tuple[str, object], tuple[str, list[list[float]]]] = {}
    for number, shape in enumerate(document["shapes"], 1):
        place, label = f"shape {number}", str(shape.get("label") or "object")
        if reason := _why_no_object(shape, label):
            boxes.leave_out(place, reason)
        elif not has_area(corners := _corners(shape)):
            boxes.leave_out(place, "it has no area")
        else:
            group = number if shape.get("group_id") in (None, "") else str(shape["group_id"])
            groups.setdefault((label, group), (place, []))[1].extend([corners[:2], corners[2:]])
    for (label, _), (place, points) in groups.items():
        boxes.add(place, corners_round(points), Object(None, Category(label)))
    return {str(document.get("imagePath") or path.stem): boxes}


def labelme_json(boxes: Mapping[Box, str], picture: str, size: tuple[int, int] | None) -> bytes:
    """With every key that labelme expects. `picture` is a path from the file's own folder."""
    unused: dict[str, Any] = {"group_id": None, "description": "", "flags": {}, "mask": None}
    shapes = [
        {"label": label, "shape_type": "rectangle", "points": [box[:2], box[2:]]} | unused
        for box, label in boxes.items()
    ]
    width, height = size or (None, None)
    image = {"imagePath": picture, "imageData": None, "imageWidth": width, "imageHeight": height}
    document = {"version": _VERSION, "flags": {}, "shapes": shapes} | image
    return (json.dumps(document) + "\n").encode()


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
