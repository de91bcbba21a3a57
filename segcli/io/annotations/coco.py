"""COCO JSON, with what CVAT and Detectron2 add to it."""

import json
import math
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar

from segcli.arrays import Shape
from segcli.cautions import caution
from segcli.errors import InputError
from segcli.imaging.instances import UNNAMED, Instance
from segcli.imaging.polygons import filled, outlines
from segcli.io.annotations import run_lengths
from segcli.io.annotations.boxes import Boxes, Category, Object, corners_round, raised_flag
from segcli.io.annotations.entry import size_of
from segcli.io.annotations.format import Exported, Format, Labelled, Reader, Writer
from segcli.io.annotations.shapes import IGNORED, ONLY_A_BOX, Figure, Shapes, points_of
from segcli.io.atomic import Content, names_folder
from segcli.io.text import read_json

Kind = TypeVar("Kind", Boxes, Shapes)

INFO = {"description": "Masks from segcli"}
_CORNERS_MODE = 0  # Detectron2's `bbox_mode` for x0, y0, x1, y1


def _read(
    kind: type[Kind], add: Callable[[Kind, str, Any, Object], None], document: Any, path: Path
) -> dict[str, Kind]:
    entries: dict[str, Kind] = {}
    images: dict[str, tuple[Any, Kind]] = {}
    categories = {
        id_key(each["id"]): category_of(each) for each in document.get("categories") or []
    }
    listed = _listed(document, categories)
    for image in document["images"]:
        # Label Studio lists a picture once for each person who labelled it.
        entry = entries.setdefault(str(image["file_name"]), kind(source=path, listed=listed))
        entry.size = size_of(image, "width", "height") or entry.size
        entry.coco_images.append(image)
        if images.setdefault(id_key(image["id"]), (image["id"], entry))[1] is not entry:
            raise InputError(f"two images have the id {image['id']}")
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
        add(image[1], place, annotation, details)
    return entries


def _listed(document: Any, categories: dict[str, Category]) -> tuple[str, ...]:
    """Roboflow lists the whole project as a category 0, above the others."""
    above = [each.get("supercategory") for each in document.get("categories") or []]
    if "0" in categories and above[1:] and all(name == categories["0"].name for name in above[1:]):
        categories = {key: each for key, each in categories.items() if key != "0"}
    return tuple(each.name.strip() for each in categories.values())


def category_of(entry: Any) -> Category:
    if isinstance(entry["id"], list | dict):
        raise TypeError("a category's id is not a number or a text")
    return Category(str(entry.get("name") or UNNAMED), entry["id"])


def id_key(value: object) -> str:
    """The same for 7, 7.0 and "7"."""
    return str(value).removesuffix(".0")


def _add_box(boxes: Boxes, place: str, annotation: Any, details: Object) -> None:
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


def _add_shape(shapes: Shapes, place: str, annotation: Any, details: Object) -> None:
    """A crowd is still of its class. What is flagged in another way is void."""
    flag = raised_flag(annotation | {"iscrowd": 0}, annotation.get("attributes"))
    label = IGNORED if flag else details.category.name.strip()
    if outline := annotation.get("segmentation"):
        shapes.objects.append(Figure(place, (label,), partial(_draw, outline, label)))
    elif annotation.get("area") != 0 and not flag:
        shapes.error = f"{shapes.source}, {place}: it {ONLY_A_BOX}"


def _draw(outline: Any, label: str, shape: Shape) -> list[Instance]:
    if isinstance(outline, list):
        rings = outline if isinstance(outline[0], list) else [outline]
        return [filled(map(points_of, rings), shape, label)]
    if not isinstance(outline, dict) or outline.get("size") != list(shape):
        raise InputError("its segmentation is no polygon, nor run lengths of the picture's size")
    return [run_lengths.decode(outline.get("counts"), shape, label)]


def annotation(instance: Instance, shape: Shape, polygons: bool = False) -> dict[str, Any]:
    """The keys that follow from an object's pixels."""
    x0, y0, x1, y1 = instance.corners if instance.pixels.size else (0, 0, 0, 0)
    outline = (
        [each.round(2).ravel().tolist() for each in outlines(instance)]
        if polygons
        else run_lengths.encode(instance, shape)
    )
    box = [x0, y0, x1 - x0, y1 - y0]
    keys = {"segmentation": outline, "area": instance.area, "bbox": box, "iscrowd": 0}
    return keys if instance.score is None else keys | {"score": instance.score}


class _Writer(Writer):
    @property
    def shared_paths(self) -> list[Path]:
        return [self.output / "annotations.json" if names_folder(self.output) else self.output]

    def entry(self, picture: Labelled) -> Any:
        file = Path(picture.name).with_name(picture.image.name).as_posix()
        image = {"file_name": file, "width": picture.shape[1], "height": picture.shape[0]}
        return image, [
            {"category_id": self.classes.index(each.label, 1)}
            | annotation(each, picture.shape, self.polygons)
            for each in picture.objects
        ]

    def shared(self, pictures: Iterable[Exported]) -> list[Content]:
        """The annotations wait on the disk, so memory does not grow with their number."""
        images, ids, document = [], count(1), TemporaryFile()  # noqa: SIM115 (its writer closes it)
        with TemporaryFile() as waiting:
            for number, (_, (image, annotations)) in enumerate(pictures, 1):
                images.append({"id": number} | image)
                for each in annotations:
                    line = json.dumps({"id": next(ids), "image_id": number} | each)
                    waiting.write(f"{',' if waiting.tell() else ''}\n{line}".encode())
            categories = [{"id": n, "name": name} for n, name in enumerate(self.classes)][1:]
            head = {"info": INFO, "licenses": [], "images": images, "categories": categories}
            document.write(f'{json.dumps(head)[:-1]}, "annotations": ['.encode())
            waiting.seek(0)
            shutil.copyfileobj(waiting, document)
        document.write(b"]}\n")
        return [document]


FORMAT = Format(
    Reader(".json", partial(_read, Boxes, _add_box), read_json, key="annotations"),
    Reader(".json", partial(_read, Shapes, _add_shape), read_json, key="annotations"),
    _Writer,
)
