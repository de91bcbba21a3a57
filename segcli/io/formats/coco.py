"""COCO JSON as a format of labels, with what CVAT and Detectron2 add to it."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from segcli.errors import InputError
from segcli.imaging.class_list import Category
from segcli.imaging.instances import Instance
from segcli.io.atomic import Content, names_folder
from segcli.io.formats import run_lengths
from segcli.io.formats.boxes import Boxes, Object, corners_round
from segcli.io.formats.coco_document import (
    CocoImage,
    Keys,
    annotation,
    category_of,
    id_key,
    write_coco,
)
from segcli.io.formats.entry import is_brushed_in_cvat, raised_flag, size_of
from segcli.io.formats.format import Encoders, Exported, Format, Labelled, Reader
from segcli.io.formats.shapes import ONLY_A_BOX, Canvas, Figure, Shapes, points_of
from segcli.io.labels.class_lists import IGNORED, check_listed
from segcli.io.layout.tree import split_of, split_of_file
from segcli.io.origin import origin_by, record_of
from segcli.io.text import read_json
from segcli.warnings import warn

Kind = TypeVar("Kind", Boxes, Shapes)

_COMPUTED = ("segmentation", "area", "bbox", "bbox_mode", "image_id", "category_id")
_VOID = {"iscrowd": 1, "attributes": {"ignore": True}}  # Detectron2 refuses `ignore` as a key.
_FEW_CLASSES = 32
_CORNERS_MODE = 0  # With this `bbox_mode`, Detectron2's box is x0, y0, x1, y1.


def _read(
    kind: type[Kind], add: Callable[[Kind, str, Keys, Object], None], document: Keys, path: Path
) -> dict[str, Kind]:
    check_listed(listed := document.get("categories") or [])
    categories = {id_key(each["id"]): category_of(each) for each in listed}
    blank = partial(kind, source=path, listed=_class_names(listed), ids=dict(categories.values()))
    entries: dict[str, Kind] = {}
    images: dict[str, Keys] = {}
    for image in document["images"]:
        # Label Studio lists a picture once for each person who labelled it.
        name, split = str(image["file_name"]), split_of(str(image.get("split")))
        entry = entries.setdefault(name, blank(split=split or split_of_file(path)))
        entry.size = size_of(image, "width", "height") or entry.size
        entry.coco_images.append(image)
        if str(images.setdefault(id_key(image["id"]), image)["file_name"]) != name:
            raise InputError(f"two images have the id {image['id']}")
    contents = defaultdict(list)
    for number, keys in enumerate(document["annotations"], 1):
        place = f"annotation {number if keys.get('id') is None else keys['id']}"
        if (image := images.get(id_key(keys.get("image_id")))) is None:
            warn(f"{path}, {place}", "left out, since 'images' lacks its image_id")
            continue
        name, given = str(image["file_name"]), keys.get("category_id")
        unlisted = Category(id=given if isinstance(given, int | str) else None)
        category = categories.get(id_key(given), unlisted)
        add(entries[name], place, keys, Object(None, category, keys.get("id"), image["id"]))
        contents[name].append((category.name, keys.get("segmentation")))
    for name, entry in entries.items():
        if record := entry.coco_images[0].get("origin"):
            entry.origin = origin_by(record, _content(contents[name]))
    return entries


def _content(objects: Iterable[tuple[str, Any]]) -> bytes:
    """A picture counts as reviewed once the class or the outline of any object has changed."""
    return json.dumps([*objects], sort_keys=True).encode()


def _class_names(listed: list[Keys]) -> tuple[str, ...]:
    """Roboflow lists the whole project as a category 0 above the others, which is no class."""
    names = {id_key(each["id"]): category_of(each).name for each in listed}
    parents = [each.get("supercategory") for each in listed[1:]]
    if "0" in names and parents and all(each == names["0"] for each in parents):
        del names["0"]
    return tuple(names.values())


def _add_box(boxes: Boxes, place: str, keys: Keys, details: Object) -> None:
    attributes = keys["attributes"] if isinstance(keys.get("attributes"), dict) else {}
    if is_brushed_in_cvat(keys) and isinstance(keys.get("segmentation"), dict):
        keys = keys | {"iscrowd": 0}
        boxes.warn(place, "taken for one object, since CVAT marks every brushed mask iscrowd")
    if flag := raised_flag(keys, attributes):
        boxes.leave_out(place, f"it is marked {flag}")
        return
    try:
        boxes.add(place, _corners(keys, attributes), details)
    except (TypeError, ValueError, OverflowError):
        boxes.leave_out(place, "it has no 'bbox' of [x, y, width, height], and no polygon")


def _corners(keys: Keys, attributes: Keys) -> list[float]:
    outline = keys.get("segmentation")
    if not keys.get("bbox") and outline and isinstance(outline, list):
        return corners_round(point for ring in outline for point in points_of(ring).tolist())
    x, y, width, height = map(float, keys.get("bbox") or ())
    if keys.get("bbox_mode") == _CORNERS_MODE:
        width, height = width - x, height - y
    # CVAT gives a rotated rectangle as it was before it was turned about its centre.
    angle = 0 if outline else math.radians(float(attributes.get("rotation") or 0))
    if angle and width > 0 and height > 0:
        cosine, sine = abs(math.cos(angle)), abs(math.sin(angle))
        across, down = width * cosine + height * sine, width * sine + height * cosine
        x, y, width, height = x + (width - across) / 2, y + (height - down) / 2, across, down
    return [x, y, x + width, y + height]


def _add_shape(shapes: Shapes, place: str, keys: Keys, details: Object) -> None:
    """A crowd is still of its class. What is flagged in any other way is void."""
    flag = raised_flag(keys | {"iscrowd": 0}, keys.get("attributes"))
    label = IGNORED if flag else details.category.name
    if keys.get("segmentation"):
        shapes.objects.append(Figure(place, (label,), partial(_draw, keys, label)))
    elif keys.get("area") != 0 and not flag:
        shapes.error = f"{shapes.source}, {place}: it {ONLY_A_BOX}"


def _draw(keys: Keys, label: str, canvas: Canvas) -> list[Instance]:
    outline = keys["segmentation"]
    if isinstance(outline, list):
        rings = outline if isinstance(outline[0], list) else [outline]
        drawn = canvas.fill([*map(points_of, rings)])
    elif isinstance(outline, dict) and outline.get("size") == list(canvas.shape):
        drawn = run_lengths.decode(outline.get("counts"), canvas)
    else:
        raise InputError("its segmentation is no polygon, nor run lengths of the picture's size")
    source = {key: value for key, value in keys.items() if key not in _COMPUTED}
    return [replace(drawn, label=label, source=source)]


class Coco(Format):
    shapes = Reader(".json", read_json, partial(_read, Shapes, _add_shape), key="annotations")
    boxes = Reader(".json", read_json, partial(_read, Boxes, _add_box), key="annotations")
    uses_class_map = False

    @property
    def shared_paths(self) -> list[Path]:
        return [self.output / "annotations.json" if names_folder(self.output) else self.output]

    def files(self, name: str, image: Path) -> Encoders:
        return {}

    def summary(self, picture: Labelled, files: Mapping[Path, bytes]) -> CocoImage:
        instances = [*picture.labels.all_objects, *self._void(picture)]
        objects = [
            Object(None, self.categories[self.numbers[each.label]], each.source.get("id"))
            for each in instances
        ]
        annotations = [annotation(each, picture.shape, self.polygons) for each in instances]
        given = next(iter(picture.source.coco_images), {})
        image = {key: value for key, value in given.items() if key != "origin"}
        image["file_name"] = Path(picture.name).with_name(picture.image.name).as_posix()
        image["width"], image["height"] = picture.shape[::-1]
        if picture.split:
            image["split"] = picture.split
        if picture.origin:
            pairs = zip(instances, annotations, strict=True)
            content = _content((each.label, keys["segmentation"]) for each, keys in pairs)
            image["origin"] = record_of(picture.origin, content)
        return CocoImage(
            [image], objects, annotations, (), picture.source.source if given else None
        )

    def shared_files(self, pictures: Iterable[Exported]) -> dict[Path, Content]:
        listed = self.categories[1:]
        images = (each.summary._replace(categories=listed) for each in pictures)
        return {self.shared_paths[0]: write_coco(images)}

    def _void(self, picture: Labelled) -> list[Instance]:
        """Void is a crowd of each class, since COCO's tools neither learn from nor score crowds."""
        void, held = picture.labels.void, dict.fromkeys(e.label for e in picture.labels.all_objects)
        names = self.numbers if len(self.numbers) <= _FEW_CLASSES else held or self.classes[1:2]
        return [replace(void, label=name, source=_VOID) for name in names if void.area]
