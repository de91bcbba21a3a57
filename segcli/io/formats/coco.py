"""COCO JSON, with what CVAT and Detectron2 add to it."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from segcli.errors import InputError
from segcli.imaging.class_list import Category
from segcli.imaging.instances import Instance
from segcli.imaging.polygons import filled
from segcli.io.atomic import Content, names_folder
from segcli.io.datasets.tree import split_of, split_of_file
from segcli.io.formats import run_lengths
from segcli.io.formats.boxes import Boxes, Object, corners_round, raised_flag
from segcli.io.formats.budget import Budget
from segcli.io.formats.coco_output import CocoImage, category_of, id_key, write_coco
from segcli.io.formats.coco_output import annotation as annotation_of
from segcli.io.formats.entry import size_of
from segcli.io.formats.format import Exported, Format, Labelled, Reader, Writer
from segcli.io.formats.shapes import ONLY_A_BOX, Figure, Shapes, points_of
from segcli.io.labels.class_lists import IGNORED, check_listed
from segcli.io.origin import origin_by, record_of
from segcli.io.text import read_json
from segcli.warnings import warn

Kind = TypeVar("Kind", Boxes, Shapes)

_WORKED_OUT = ("segmentation", "area", "bbox", "bbox_mode", "image_id", "category_id")
_VOID = {"iscrowd": 1, "attributes": {"ignore": True}}  # Detectron2 refuses `ignore` as a key
_FEW_CLASSES = 32
_CORNERS_MODE = 0  # Detectron2's `bbox_mode` for x0, y0, x1, y1


def _read(
    kind: type[Kind], add: Callable[[Kind, str, Any, Object], None], document: Any, path: Path
) -> dict[str, Kind]:
    entries: dict[str, Kind] = {}
    images: dict[str, tuple[Any, Kind]] = {}
    outlines: dict[int, list[tuple[str, Any]]] = defaultdict(list)
    check_listed(given_categories := document.get("categories") or [])
    categories = {id_key(each["id"]): category_of(each) for each in given_categories}
    listed = _listed(document, categories)
    ids = {each.name.strip(): each.id for each in categories.values()}
    for image in document["images"]:
        # Label Studio lists a picture once for each person who labelled it.
        split = split_of(str(image.get("split"))) or split_of_file(path)
        fresh = kind(source=path, listed=listed, ids=ids, split=split)
        entry = entries.setdefault(str(image["file_name"]), fresh)
        entry.size = size_of(image, "width", "height") or entry.size
        entry.coco_images.append(image)
        if images.setdefault(id_key(image["id"]), (image["id"], entry))[1] is not entry:
            raise InputError(f"two images have the id {image['id']}")
    for number, annotation in enumerate(document["annotations"], 1):
        place = f"annotation {number if annotation.get('id') is None else annotation['id']}"
        if (image := images.get(id_key(annotation.get("image_id")))) is None:
            warn(f"{path}, {place}", "left out, since 'images' lacks its image_id")
            continue
        given = annotation.get("category_id")
        unlisted = Category(id=given if isinstance(given, int | str) else None)
        details = Object(
            None, categories.get(id_key(given), unlisted), annotation.get("id"), image[0]
        )
        add(image[1], place, annotation, details)
        outlines[id(image[1])].append((details.category.name, annotation.get("segmentation")))
    for entry in (each for each in entries.values() if "origin" in each.coco_images[0]):
        entry.origin = origin_by(entry.coco_images[0]["origin"], _content(outlines[id(entry)]))
    return entries


def _content(outlines: Iterable[tuple[str, Any]]) -> bytes:
    """All that a reviewer could change of one picture: its objects' classes and outlines."""
    return json.dumps([*outlines], sort_keys=True).encode()


def _listed(document: Any, categories: dict[str, Category]) -> tuple[str, ...]:
    """Roboflow lists the whole project as a category 0, above the others."""
    above = [each.get("supercategory") for each in document.get("categories") or []]
    if "0" in categories and above[1:] and all(name == categories["0"].name for name in above[1:]):
        categories = {key: each for key, each in categories.items() if key != "0"}
    return tuple(each.name.strip() for each in categories.values())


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
    source = {key: value for key, value in annotation.items() if key not in _WORKED_OUT}
    if outline := annotation.get("segmentation"):
        shapes.objects.append(Figure(place, (label,), partial(_draw, outline, label, source)))
    elif annotation.get("area") != 0 and not flag:
        shapes.error = f"{shapes.source}, {place}: it {ONLY_A_BOX}"


def _draw(outline: Any, label: str, source: dict[str, Any], budget: Budget) -> list[Instance]:
    shape = budget.shape
    if isinstance(outline, list):
        rings = [*map(points_of, outline if isinstance(outline[0], list) else [outline])]
        budget.outline(rings)
        return [replace(filled(rings, shape, label), source=source)]
    if not isinstance(outline, dict) or outline.get("size") != list(shape):
        raise InputError("its segmentation is no polygon, nor run lengths of the picture's size")
    return [replace(run_lengths.decode(outline.get("counts"), budget, label), source=source)]


class _Writer(Writer):
    @property
    def shared_paths(self) -> list[Path]:
        return [self.output / "annotations.json" if names_folder(self.output) else self.output]

    def entry(self, picture: Labelled) -> CocoImage:
        instances = [*picture.labels.objects, *self._void(picture)]
        objects = [
            Object(None, self.categories[self.numbers[each.label]], each.source.get("id"))
            for each in instances
        ]
        annotations = [annotation_of(each, picture.shape, self.polygons) for each in instances]
        image = _image_entry(picture)
        if picture.origin:
            pairs = zip(instances, annotations, strict=True)
            content = _content((each.label, keys["segmentation"]) for each, keys in pairs)
            image["origin"] = record_of(picture.origin, content)
        source = picture.source.source if picture.source.coco_images else None
        return CocoImage([image], objects, annotations, source=source)

    def _void(self, picture: Labelled) -> list[Instance]:
        """A crowd of each class, since that is what COCO's tools neither learn from nor score."""
        void, held = picture.labels.void, dict.fromkeys(e.label for e in picture.labels.objects)
        names = self.numbers if len(self.numbers) <= _FEW_CLASSES else held or self.classes[1:2]
        return [replace(void, label=name, source=_VOID) for name in names if void.area]

    def shared(self, pictures: Iterable[Exported]) -> list[Content]:
        listed = self.categories[1:]
        return [write_coco(each.entry._replace(categories=listed) for each in pictures)]


def _image_entry(picture: Labelled) -> dict[str, Any]:
    given, (height, width) = next(iter(picture.source.coco_images), {}), picture.shape
    file = Path(picture.name).with_name(picture.image.name).as_posix()
    own = {"file_name": file, "width": width, "height": height}
    kept = {key: value for key, value in given.items() if key != "origin"}
    return kept | own | ({"split": picture.split} if picture.split else {})


FORMAT = Format(
    Reader(".json", partial(_read, Boxes, _add_box), read_json, key="annotations"),
    Reader(".json", partial(_read, Shapes, _add_shape), read_json, key="annotations"),
    _Writer,
)
