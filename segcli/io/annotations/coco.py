"""Reading the annotations of COCO JSON as boxes, with what CVAT and Detectron2 add to them."""

import math
from pathlib import Path
from typing import Any

from segcli.cautions import caution
from segcli.errors import InputError
from segcli.io.annotations.boxes import Boxes, Category, Object, corners_round, raised_flag, size_of

_CORNERS_MODE = 0  # Detectron2's `bbox_mode` for x0, y0, x1, y1


def read_coco(document: Any, path: Path) -> dict[str, Boxes]:
    entries: dict[str, Boxes] = {}
    images: dict[str, tuple[Any, Boxes]] = {}
    for image in document["images"]:
        # Label Studio lists a picture once for each person who labelled it.
        boxes = entries.setdefault(str(image["file_name"]), Boxes(source=path))
        boxes.size = size_of(image, "width", "height") or boxes.size
        boxes.coco_images.append(image)
        if images.setdefault(id_key(image["id"]), (image["id"], boxes))[1] is not boxes:
            raise InputError(f"two images have the id {image['id']}")
    categories = {
        id_key(each["id"]): category_of(each) for each in document.get("categories") or []
    }
    for number, annotation in enumerate(document["annotations"], 1):
        place = f"annotation {number if annotation.get('id') is None else annotation['id']}"
        if (image := images.get(id_key(annotation.get("image_id")))) is None:
            caution(f"{path}, {place}", "left out, since 'images' lacks its image_id")
            continue
        given = annotation.get("category_id")
        unlisted = Category(id=given if isinstance(given, int | str) else None)
        details = Object(
            None, categories.get(id_key(given), unlisted), annotation.get("id"), image[0]
        )
        _add(image[1], place, annotation, details)
    return entries


def category_of(entry: Any) -> Category:
    if isinstance(entry["id"], list | dict):
        raise TypeError("a category's id is not a number or a text")
    return Category(str(entry.get("name") or "object"), entry["id"])


def id_key(value: object) -> str:
    """The same for 7, 7.0 and "7"."""
    return str(value).removesuffix(".0")


def _add(boxes: Boxes, place: str, annotation: Any, details: Object) -> None:
    attributes = annotation.get("attributes")
    attributes = attributes if isinstance(attributes, dict) else {}
    # CVAT, which gives every shape an `occluded`, calls each mask drawn with its brush a crowd.
    is_brushed = "occluded" in attributes and isinstance(annotation.get("segmentation"), dict)
    if is_brushed and annotation.get("iscrowd"):
        annotation = annotation | {"iscrowd": 0}
        cause = "taken for one object, since CVAT marks every brushed mask iscrowd"
        boxes.remark(place, cause)
    if flag := raised_flag(annotation, attributes):
        boxes.leave_out(place, f"it is marked {flag}")
        return
    try:
        corners = _corners(annotation, attributes)
    except (TypeError, ValueError, OverflowError):
        boxes.leave_out(place, "it has no 'bbox' of [x, y, width, height], and no polygon")
    else:
        boxes.add(place, corners, details)


def _corners(annotation: Any, attributes: dict[str, Any]) -> list[float]:
    outline = annotation.get("segmentation")
    if not annotation.get("bbox") and outline and isinstance(outline, list):
        return corners_round(
            xy for ring in outline for xy in zip(ring[::2], ring[1::2], strict=True)
        )
    x, y, width, height = map(float, annotation.get("bbox"))
    if annotation.get("bbox_mode") == _CORNERS_MODE:
        width, height = width - x, height - y
    # CVAT gives a rotated rectangle as it was before it was turned about its centre.
    angle = 0 if outline else math.radians(float(attributes.get("rotation") or 0))
    if angle and width > 0 and height > 0:
        cosine, sine = abs(math.cos(angle)), abs(math.sin(angle))
        across, down = width * cosine + height * sine, width * sine + height * cosine
        x, y, width, height = x + (width - across) / 2, y + (height - down) / 2, across, down
    return [x, y, x + width, y + height]
