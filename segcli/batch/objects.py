"""A picture's objects, as they go into the files of a whole run: COCO, and the table."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from segcli.arrays import Shape
from segcli.cautions import caution
from segcli.imaging.instances import UNNAMED, Instance, merged, separated
from segcli.io.annotations.boxes import Boxes, Category, Object
from segcli.io.annotations.coco import annotation
from segcli.io.annotations.coco_output import CocoImage, coco_text
from segcli.io.atomic import utf8
from segcli.io.datasets.example import FileExample
from segcli.io.object_record import ObjectRecord
from segcli.io.origin import Origin, stamped


class Measured(NamedTuple):
    number: int
    label: str
    area: int
    centroid: tuple[float, float]
    corners: tuple[int, int, int, int]
    score: float | None


def measured(example: FileExample, shape: Shape, record: ObjectRecord) -> list[Measured]:
    """No pixel counts twice. A box in which nothing was found keeps its number, but has no row."""
    objects = separated(record.objects, shape)
    if any(cut.area and not each.area for cut, each in zip(record.objects, objects, strict=True)):
        caution(example, "has a box that repeats another, and so gets no row")
    return [
        Measured(number, each.label, each.area, each.centroid, each.corners, each.score)
        for number, each in enumerate(objects, 1)
        if each.area
    ]


def coco_image(
    example: FileExample, shape: Shape, record: ObjectRecord, classes: Sequence[str]
) -> CocoImage:
    """An annotation for each box, or one for another prompt, or with none one for each class."""
    objects, boxes, categories = record.objects, example.boxes(shape), []
    if not example.hints:
        categories = [Category(name, n) for n, name in enumerate(classes[1:] or [UNNAMED], 1)]
        groups = {key: [each for each in objects if each.label == key.name] for key in categories}
        objects = [_as_one(group) for group in groups.values() if group]
        boxes = Boxes([Object(None, key) for key, group in groups.items() if group])
    elif not record.are_boxed:
        objects = [_as_one(objects)]
    else:  # COCO's boxes bring their own list
        objects = objects[: len(boxes.objects)]
        categories = [] if boxes.coco_images else [*map(Category, boxes.listed)]
    file = PurePosixPath(example.name).with_name(example.image.name)
    return CocoImage(str(file), shape, boxes, [annotation(o, shape) for o in objects], categories)


def coco_file(images: Sequence[CocoImage], origins: Sequence[Origin]) -> bytes:
    inputs = hashlib.sha256("".join(origin.inputs for origin in origins).encode()).hexdigest()
    prompt = ", ".join(sorted({origin.prompt for origin in origins}))
    origin = replace(origins[0], prompt=prompt, inputs=inputs, output="coco")
    return stamped(utf8(coco_text(images)), origin)


def _as_one(islands: Sequence[Instance]) -> Instance:
    total, area = (
        sum(each.area * (each.score or 0) for each in islands),
        sum(i.area for i in islands),
    )
    return merged(islands, score=round(total / max(area, 1), 4))
