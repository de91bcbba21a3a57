"""Reading boxes: from a picture of them, a CSV table, or COCO or labelme JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segcli.arrays import Bools
from segcli.errors import InputError, naming
from segcli.files import levels
from segcli.files.raster import Raster, read_raster
from segcli.vision.prompt import Box

TABLE_ENDINGS = frozenset({".csv", ".tsv", ".txt", ".json"})


class Category(NamedTuple):
    name: str = "object"
    id: int | None = None  # where a COCO file gave one


class Object(NamedTuple):
    box: Box | None
    category: Category = Category()


@dataclass
class Boxes:
    """What one file says of one picture."""

    objects: list[Object] = field(default_factory=list)
    size: tuple[int, int] | None = None  # the width and height that it believes the picture has
    image_id: int | None = None  # COCO's
    error: str | None = None  # a bad entry costs its own picture, not the whole table


def box_of(corners: Sequence[float]) -> Box:
    """The nearest whole pixels to (x0, y0, x1, y1)."""
    shown = ",".join(f"{value:g}" for value in corners)
    if not all(map(math.isfinite, corners)):
        raise InputError(f"the box {shown} is not made of finite numbers")
    if max(corners) <= 1 and any(value % 1 for value in corners):
        raise InputError(f"the box {shown} is in fractions of the picture; give it in pixels")
    if corners[2] <= corners[0] or corners[3] <= corners[1]:
        raise InputError(f"the box {shown} is empty: it is X0,Y0,X1,Y1, not a width and height")
    x0, y0, x1, y1 = (math.floor(value + 0.5) for value in corners)
    return Box(x0, y0, max(x1, x0 + 1), max(y1, y0 + 1))


def read_box_picture(path: Path) -> Boxes:
    """One box round each bright shape, filled or outlined."""
    with naming(path):
        inside = _inside(read_raster(path))
        height, width = inside.shape
        if not inside.any():
            raise InputError("it shows no box; draw it white on black")
        boxes = _bounding_boxes(inside)
        if Box(0, 0, width, height) in boxes and not inside.all():
            raise InputError("it is bright all round a dark shape; draw the box white on black")
        return Boxes([Object(box) for box in boxes], (width, height))


def read_box_json(path: Path) -> dict[str, Boxes]:
    """By the name that the file gives each picture."""
    with naming(path):
        try:
            document = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise InputError(f"not valid JSON ({error})") from error
        try:
            if "shapes" in document:
                return {str(document.get("imagePath") or path.stem): _labelme(document, path)}
            if "annotations" in document:
                return _coco(document, path)
        except KeyError as error:
            raise InputError(f"an entry lacks the key {error}") from error
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"an entry has the wrong form ({error})") from error
        raise InputError("neither COCO JSON (no 'annotations') nor labelme JSON (no 'shapes')")


def _inside(raster: Raster) -> Bools:
    values = levels.grey_of(raster) if raster.alpha is None else raster.alpha
    if values is None:
        colours = raster.values if raster.palette is None else raster.palette[raster.values]
        values = colours.max(axis=2)
    grey = levels.eight_bits(values)
    top = int(grey.max())
    levels.refuse_lossy_codes(raster, top)
    if top <= levels.MAX_CODE:
        return grey > 0
    # GrabCut's boxes are 128, inside a strip of 64.
    inside = grey > (96 if 120 <= top <= 180 else top // 2)
    if len(levels.present(grey)) > 4:
        inside = levels.despeckle(levels.labels_of(inside)) > 0
    return inside


def _bounding_boxes(inside: Bools) -> list[Box]:
    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    box = Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
    if inside[box.y0 : box.y1, box.x0 : box.x1].all():
        return [box]  # the usual case, without SciPy's import time
    from scipy import ndimage

    shapes = ndimage.find_objects(ndimage.label(inside, np.ones((3, 3)))[0])
    if len(shapes) > 1000:
        raise InputError("this looks like a photo, not a picture of boxes")
    return [Box(x.start, y.start, x.stop, y.stop) for y, x in shapes]


def _coco(document: Any, path: Path) -> dict[str, Boxes]:
    names = {
        entry["id"]: str(entry.get("name") or "object") for entry in document.get("categories", [])
    }
    images = {
        image["id"]: Boxes(size=_size(image, "width", "height"), image_id=_whole(image["id"]))
        for image in document["images"]
    }
    for number, annotation in enumerate(document["annotations"], 1):
        boxes = images.get(annotation["image_id"])
        if boxes is None:
            raise ValueError(f"annotation {number} is of an image_id that 'images' lacks")
        if _whole(annotation.get("iscrowd")):
            continue  # a region of many objects
        category = annotation.get("category_id")
        try:
            x, y, width, height = map(float, annotation["bbox"])
            box = box_of([x, y, x + width, y + height])
            boxes.objects.append(
                Object(box, Category(names.get(category, "object"), _whole(category)))
            )
        except (KeyError, TypeError, ValueError):
            boxes.error = (
                f"{path}: annotation {number} has no 'bbox' of [x, y, width, height] in pixels"
            )
    return {str(image["file_name"]): images[image["id"]] for image in document["images"]}


def _labelme(document: Any, path: Path) -> Boxes:
    boxes = Boxes(size=_size(document, "imageWidth", "imageHeight"))
    for number, shape in enumerate(document["shapes"], 1):
        kind = shape.get("shape_type") or "polygon"
        if kind in ("point", "points", "line", "linestrip"):
            continue
        points = np.array(shape["points"], float).reshape(-1, 2)
        if kind == "circle":  # its centre, and a point on it
            points = points[0] + math.dist(*points) * np.array([[-1], [1]])
        try:
            box = box_of([*points.min(axis=0), *points.max(axis=0)])
            boxes.objects.append(Object(box, Category(str(shape.get("label") or "object"))))
        except ValueError:
            boxes.error = f"{path}: the points of shape {number} make no box"
    return boxes


def _size(entry: Any, width: str, height: str) -> tuple[int, int] | None:
    known = entry.get(width) and entry.get(height)
    return (int(entry[width]), int(entry[height])) if known else None


def _whole(value: object) -> int | None:
    digits = str(int(value) if isinstance(value, bool) else value).removesuffix(".0")
    return int(digits) if digits.isdecimal() else None
