"""PASCAL VOC: boxes in XML, and masks as one picture of classes and one of objects."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from segcli.arrays import VOID, ClassMap, Ints
from segcli.errors import InputError, naming
from segcli.imaging.class_list import (
    BACKGROUND_NAME,
    Category,
    Classes,
    background_first,
    is_background,
)
from segcli.imaging.instances import UNNAMED, Instance, number_map
from segcli.imaging.labels import Labels
from segcli.io.atomic import Content, stamp, utf8
from segcli.io.datasets.tree import without_part_folders
from segcli.io.formats.boxes import Boxes, Object
from segcli.io.formats.budget import Budget
from segcli.io.formats.copies import in_eight_bits
from segcli.io.formats.entry import size_of
from segcli.io.formats.format import (
    Encoders,
    Exported,
    Format,
    Labelled,
    Reader,
    Writer,
    copy,
    with_origin,
)
from segcli.io.formats.shapes import Figure, Shapes, class_map
from segcli.io.images import encoding
from segcli.io.images.decoding import is_upright_jpeg
from segcli.io.images.formats import JPEG_ENDINGS
from segcli.io.labels.class_lists import FILE_NAME, IGNORED, parse_classes, read_classes
from segcli.io.labels.classes import decode_classes
from segcli.io.labels.levels import read_labels
from segcli.io.labels.masks import voc_palette
from segcli.io.labels.objects import numbered_objects
from segcli.io.text import read_text, read_xml
from segcli.warnings import warn

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_BOXES, _CLASSES, _OBJECTS = "Annotations", "SegmentationClass", "SegmentationObject"
_LABEL_MAP = "labelmap.txt"
_SPLITS = ("train", "val", "test")
_LISTS = ("train", "val", "trainval", "test")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FROM_ONE = (1, 1, 0, 0)  # VOC counts pixels from 1, and a box includes its last
_TWENTY = (
    "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike "
    "person pottedplant sheep sofa train tvmonitor"
)


def _read_boxes(root: "Element", path: Path) -> dict[str, Boxes]:
    if root.tag != "annotation":
        raise InputError(f"not PASCAL VOC's XML, which starts with <annotation>, but <{root.tag}>")
    size = size_of({each.tag: each.text for each in root.iterfind("size/*")}, "width", "height")
    boxes = Boxes(size=size, source=path, may_be_empty=True, split=_split_of(path, _BOXES))
    for number, each in enumerate(root.iterfind("object"), 1):
        place, label = f"object {number}", each.findtext("name", "").strip() or UNNAMED
        try:
            corners = [float(each.findtext(f"bndbox/{tag}", "")) for tag in _CORNERS]
        except ValueError:
            boxes.leave_out(place, f"it has no bndbox of four numbers {', '.join(_CORNERS)}")
        else:
            corners = [max(value - one, 0) for value, one in zip(corners, _FROM_ONE, strict=True)]
            boxes.add(place, corners, Object(None, Category(label)))
    return {path.stem: boxes}


def _read_shapes(_: object, path: Path) -> dict[str, Shapes]:
    """`path` is the picture of classes."""
    folder = next(each for each in path.absolute().parents if each.name == _CLASSES)
    classes = _classes_in(folder.parent)
    numbers = folder.with_name(_OBJECTS) / path.absolute().relative_to(folder)
    shapes = Shapes(source=path, listed=classes.names[1:], split=_split_of(path, _CLASSES))
    shapes.objects.append(Figure("", (), partial(_draw, path, numbers, classes)))
    return {path.stem: shapes}


def _draw(path: Path, numbers: Path, classes: Classes, budget: Budget) -> list[Instance]:
    labels = _read_classes(path, classes)
    known = numbered_objects(numbers, labels) if numbers.exists() else []
    if labels.shape != budget.shape:
        raise InputError(
            f"{path}: is {labels.shape[1]}×{labels.shape[0]}, which its picture is not"
        )
    found = Labels.of(labels, classes.names, known)
    return [*found.objects, replace(found.void, label=IGNORED)]


def _read_classes(path: Path, classes: Classes) -> ClassMap:
    with naming(path):
        return decode_classes(read_labels(path), classes)


def _split_of(path: Path, folder: str) -> str | None:
    """By the lists in `ImageSets`. A picture that both trains and validates is for training."""
    if not (inside := next((e for e in path.absolute().parents if e.name == folder), None)):
        return None
    name = path.absolute().relative_to(inside).with_suffix("").as_posix()
    for task in ("Segmentation", "Main"):
        lists = (inside.with_name("ImageSets") / task / f"{split}.txt" for split in _SPLITS)
        if found := next((each for each in lists if name in _names_in(each, stamp(each))), None):
            return found.stem
    return None


@lru_cache(16)
def _names_in(file: Path, changed: object) -> frozenset[str]:
    with naming(file):
        return frozenset(map(str.strip, read_text(file).split("\n") if changed else ()))


def _classes_in(root: Path) -> Classes:
    """CVAT lists them with their colours, and labelme without. VOC itself has no list."""
    if (file := root / _LABEL_MAP).is_file():
        with naming(file):
            lines = [line for line in read_text(file).split("\n") if line.strip()]
            rows = [line.rsplit(":", 3) for line in lines if not re.match(r"# *label", line)]
            colours = [_colour(row, number) for number, row in enumerate(rows)]
        named = [f"{row[0]}=#{each.hex()}" for row, each in zip(rows, colours, strict=True)]
        if b"".join(colours) == voc_palette()[: len(rows)].tobytes():
            named = [row[0] for row in rows]
        elif bytes(3) not in colours and not any(is_background(row[0]) for row in rows):
            named.insert(0, f"{BACKGROUND_NAME}=#000000")
        return _background_first(parse_classes(named, str(file)))
    for file in filter(Path.is_file, (root / "class_names.txt", root / FILE_NAME)):
        return _background_first(read_classes(file))
    warn(root, f"has no {_LABEL_MAP} or {FILE_NAME}, so its classes are taken to be VOC's own")
    return Classes((BACKGROUND_NAME, *_TWENTY.split()), source="PASCAL VOC")


def _background_first(classes: Classes) -> Classes:
    """CVAT lists it anywhere. It is the class of that name, or else the black one."""
    black_first = sorted(classes.names, key=lambda n: classes.stored[classes.names.index(n)] != 0)
    return classes.in_order(background_first(black_first))


def _colour(row: list[str], number: int) -> bytes:
    if len(row) < 2 or not row[1].strip():
        return bytes(voc_palette()[number % 256].tolist())
    try:
        red, green, blue = map(int, row[1].split(","))
        return bytes([red, green, blue])
    except ValueError:
        raise InputError(f"{row[0]} has no colour of the form {row[0]}:128,0,0::") from None


class _Writer(Writer):
    def check(self) -> None:
        Classes.checked(self.classes, source="the classes for VOC")

    def converts(self, image: Path) -> bool:
        return image.suffix.lower() not in JPEG_ENDINGS

    def files(self, name: str, image: Path) -> Encoders:
        return {
            self.place("JPEGImages", name, ".jpg"): self._jpeg,
            self.place(_CLASSES, name, ".png"): self._class_png,
            self.place(_OBJECTS, name, ".png"): _object_png,
            self.place(_BOXES, name, ".xml"): _xml,
        }

    def _jpeg(self, picture: Labelled) -> bytes:
        """VOC's readers look for a JPEG, and do not turn it upright."""
        if is_upright_jpeg(picture.image):
            return copy(picture)
        return encoding.jpeg(*in_eight_bits(picture.image, self.levels), quality=95)

    def _class_png(self, picture: Labelled) -> bytes:
        objects = [*picture.labels.objects, replace(picture.labels.void, label=IGNORED)]
        labels = class_map(objects, picture.shape, Classes(self.classes))
        return with_origin(encoding.indexed_png(labels, voc_palette()), picture)

    @property
    def shared_paths(self) -> list[Path]:
        lists = self.output / "ImageSets" / "Segmentation"
        own = [self.output / _LABEL_MAP, *(lists / f"{each}.txt" for each in _LISTS)]
        return [*own, *super().shared_paths]

    def shared(self, pictures: Iterable[Exported]) -> list[Content]:
        """A picture is for training unless its set says otherwise."""
        lists = defaultdict(list)
        for each in pictures:
            for name in (name for name in _LISTS if (each.split or "train") in name):
                lists[name].append(f"{without_part_folders(each.name)}\n")
        colours = zip(self.classes, voc_palette().tolist(), strict=False)
        rows = [f"{name}:{red},{green},{blue}::\n" for name, (red, green, blue) in colours]
        header = "# label:color_rgb:parts:actions\n"
        texts = [header + "".join(rows), *("".join(lists[name]) for name in _LISTS)]
        return [*map(utf8, texts), *super().shared([])]


def _object_png(picture: Labelled) -> bytes:
    """Each object's number is its place in the XML."""
    numbers: Ints = number_map(picture.labels.objects, picture.shape)
    if len(picture.labels.objects) >= VOID:
        warn(picture.image, "has more objects than VOC's palette, so their numbers are 16-bit")
        return encoding.numbers_png(numbers)
    numbers[picture.labels.class_map == VOID] = VOID
    return encoding.indexed_png(numbers.astype(np.uint8), voc_palette())


def _xml(picture: Labelled) -> bytes:
    from xml.etree import ElementTree

    def add(parent: "Element", tag: str, **children: object) -> "Element":
        element = ElementTree.SubElement(parent, tag) if tag else parent
        for name, value in children.items():  # XML cannot hold control characters
            ElementTree.SubElement(element, name).text = re.sub(r"[\0-\x1f]", " ", str(value))
        return element

    root = ElementTree.Element("annotation")
    add(root, "", folder="JPEGImages", filename=f"{without_part_folders(picture.name)}.jpg")
    add(root, "size", width=picture.shape[1], height=picture.shape[0], depth=3)
    add(root, "", segmented=1)
    for each in picture.labels.objects:
        element = add(root, "object", name=each.label, pose="Unspecified", truncated=0, difficult=0)
        corners = np.add(each.corners, _FROM_ONE).tolist()
        add(element, "bndbox", **dict(zip(_CORNERS, corners, strict=True)))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8")) + b"\n"


FORMAT = Format(
    Reader(".xml", _read_boxes, read_xml, _BOXES),
    Reader(".png", _read_shapes, str, _CLASSES),
    _Writer,
)
