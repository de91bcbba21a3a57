"""PASCAL VOC: boxes in XML, and masks as one picture of classes and one of objects."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from segcli.arrays import VOID
from segcli.errors import InputError, naming
from segcli.imaging.class_list import (
    BACKGROUND_NAME,
    Category,
    Classes,
    background_first,
    is_background,
)
from segcli.imaging.instances import number_map
from segcli.imaging.labels import Labels
from segcli.io.atomic import Content, stamp, utf8
from segcli.io.formats.boxes import Boxes, Object
from segcli.io.formats.copies import in_eight_bits
from segcli.io.formats.entry import class_name, size_of
from segcli.io.formats.format import Encoders, Exported, Format, Labelled, Reader, copy
from segcli.io.formats.shapes import Figure, Shapes, draw_labels
from segcli.io.images import encoding
from segcli.io.images.decoding import is_upright_jpeg
from segcli.io.images.formats import JPEG_ENDINGS
from segcli.io.labels.class_lists import FILE_NAME, parse_classes, read_classes
from segcli.io.labels.classes import decode_classes
from segcli.io.labels.levels import read_labels
from segcli.io.labels.objects import numbered_objects
from segcli.io.labels.values import VOC_PALETTE
from segcli.io.layout.tree import without_part_folders
from segcli.io.text import read_text, read_xml
from segcli.warnings import warn

_BOXES, _CLASSES, _OBJECTS = "Annotations", "SegmentationClass", "SegmentationObject"
_LABEL_MAP = "labelmap.txt"
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FROM_ONE = (1, 1, 0, 0)  # VOC counts pixels from 1, and a box includes its last.
_TWENTY = (
    "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike "
    "person pottedplant sheep sofa train tvmonitor"
)


def _read_boxes(root: Element, path: Path) -> dict[str, Boxes]:
    if root.tag != "annotation":
        raise InputError(f"not PASCAL VOC's XML, which starts with <annotation>, but <{root.tag}>")
    size = size_of({each.tag: each.text for each in root.iterfind("size/*")}, "width", "height")
    boxes = Boxes(size=size, source=path, may_be_empty=True, split=_split_of(path, _BOXES))
    for number, each in enumerate(root.iterfind("object"), 1):
        place, label = f"object {number}", class_name(each.findtext("name"))
        try:
            corners = [float(each.findtext(f"bndbox/{tag}", "")) for tag in _CORNERS]
        except ValueError:
            boxes.leave_out(place, f"it has no bndbox of four numbers {', '.join(_CORNERS)}")
        else:
            corners = np.subtract(corners, _FROM_ONE).clip(0).tolist()
            boxes.add(place, corners, Object(None, Category(label)))
    return {path.stem: boxes}


def _read_shapes(_: object, path: Path) -> dict[str, Shapes]:
    """`path` is the picture of classes. It is not decoded until it is drawn."""
    folder = next(each for each in path.absolute().parents if each.name == _CLASSES)
    classes = _background_first(_classes_in(folder.parent))
    numbers = folder.with_name(_OBJECTS) / path.absolute().relative_to(folder)
    figure = Figure("", (), partial(draw_labels, path, partial(_read_labels, classes, numbers)))
    split = _split_of(path, _CLASSES)
    shapes = Shapes([figure], source=path, listed=classes.names[1:], split=split)
    return {path.stem: replace(shapes, has_objects=numbers.exists())}


def _read_labels(classes: Classes, numbers: Path, path: Path) -> Labels:
    with naming(path):
        class_map = decode_classes(read_labels(path), classes)
    objects = numbered_objects(numbers, class_map) if numbers.exists() else []
    return Labels.of(class_map, classes.names, objects)


def _split_of(path: Path, folder: str) -> str | None:
    """Look in `ImageSets`. A picture that both trains and validates is for training."""
    if not (inside := next((e for e in path.absolute().parents if e.name == folder), None)):
        return None
    name = path.absolute().relative_to(inside).with_suffix("").as_posix()
    for task in ("Segmentation", "Main"):
        for split in ("train", "val", "test"):
            file = inside.with_name("ImageSets") / task / f"{split}.txt"
            if (changed := stamp(file)) and name in _names_in(file, changed):
                return split
    return None


@lru_cache(16)
def _names_in(file: Path, _changed: object) -> frozenset[str]:
    with naming(file):
        return frozenset(map(str.strip, read_text(file).split("\n")))


def _classes_in(root: Path) -> Classes:
    """CVAT lists the classes with their colours, and labelme without. VOC itself has no list."""
    if (root / _LABEL_MAP).is_file():
        return _read_label_map(root / _LABEL_MAP)
    for file in filter(Path.is_file, (root / "class_names.txt", root / FILE_NAME)):
        return read_classes(file)
    warn(root, f"has no {_LABEL_MAP} or {FILE_NAME}, so its classes are taken to be VOC's own")
    return Classes((BACKGROUND_NAME, *_TWENTY.split()), source="PASCAL VOC")


def _read_label_map(file: Path) -> Classes:
    with naming(file):
        lines = [line for line in read_text(file).split("\n") if line.strip()]
        rows = [line.rsplit(":", 3) for line in lines if not re.match(r"# *label", line)]
        names, colours = [row[0] for row in rows], [_colour(r, n) for n, r in enumerate(rows)]
    if b"".join(colours) == VOC_PALETTE[: len(rows)].tobytes():
        return parse_classes(names, str(file))
    entries = [f"{name}=#{each.hex()}" for name, each in zip(names, colours, strict=True)]
    if bytes(3) not in colours and not any(map(is_background, names)):
        entries.insert(0, f"{BACKGROUND_NAME}=#000000")
    return parse_classes(entries, str(file))


def _colour(row: list[str], number: int) -> bytes:
    if len(row) < 2 or not row[1].strip():
        return bytes(VOC_PALETTE[number % 256].tolist())
    try:
        red, green, blue = map(int, row[1].split(","))
        return bytes([red, green, blue])
    except ValueError:
        raise InputError(f"{row[0]} has no colour of the form {row[0]}:128,0,0::") from None


def _background_first(classes: Classes) -> Classes:
    """CVAT lists the background anywhere. It is the class of that name, or else the black one."""
    black_first = sorted(classes.names, key=lambda n: classes.stored[classes.names.index(n)] != 0)
    return classes.in_order(background_first(black_first))


class Voc(Format):
    shapes = Reader(".png", str, _read_shapes, _CLASSES)
    boxes = Reader(".xml", read_xml, _read_boxes, _BOXES)
    cannot_hold = ("overlaps",)
    stamps_origin = True

    def write(self, picture: Labelled) -> bytes:
        return encoding.indexed_png(picture.labels.class_map, VOC_PALETTE)

    def files(self, name: str, image: Path) -> Encoders:
        return {
            self.place("JPEGImages", name, ".jpg"): self._jpeg,
            self.labels_path(name): self.write,
            self.place(_OBJECTS, name, ".png"): _object_png,
            self.place(_BOXES, name, ".xml"): _xml,
        }

    def shared_files(self, pictures: Iterable[Exported]) -> dict[Path, Content]:
        colours = zip(self.classes, VOC_PALETTE.tolist(), strict=False)
        rows = [f"{name}:{red},{green},{blue}::\n" for name, (red, green, blue) in colours]
        files = super().shared_files([])
        files[self.output / _LABEL_MAP] = utf8("# label:color_rgb:parts:actions\n" + "".join(rows))
        named = [(each.split or "train", without_part_folders(each.name)) for each in pictures]
        for title in ("train", "val", "trainval", "test"):
            lines = "".join(f"{name}\n" for split, name in named if split in title)
            files[self.place("ImageSets/Segmentation", title, ".txt")] = utf8(lines)
        return files

    def converts(self, image: Path) -> bool:
        return image.suffix.lower() not in JPEG_ENDINGS

    def _jpeg(self, picture: Labelled) -> bytes:
        """VOC's readers look for a JPEG, and do not turn it upright."""
        if is_upright_jpeg(picture.image):
            return copy(picture)
        return encoding.jpeg(*in_eight_bits(picture.image, self.levels), quality=95)


def _object_png(picture: Labelled) -> bytes:
    """Each object's number is its place in the XML."""
    numbers = number_map(picture.labels.all_objects, picture.shape)
    if len(picture.labels.all_objects) >= VOID:
        warn(picture.image, "has more objects than VOC's palette, so their numbers are 16-bit")
        return encoding.numbers_png(numbers)
    numbers[picture.labels.class_map == VOID] = VOID
    return encoding.indexed_png(numbers.astype(np.uint8), VOC_PALETTE)


def _xml(picture: Labelled) -> bytes:
    root = Element("annotation")
    _add(root, folder="JPEGImages", filename=f"{without_part_folders(picture.name)}.jpg")
    height, width = picture.shape
    _add(ElementTree.SubElement(root, "size"), width=width, height=height, depth=3)
    _add(root, segmented=1)
    for each in picture.labels.all_objects:
        element = ElementTree.SubElement(root, "object")
        _add(element, name=each.label, pose="Unspecified", truncated=0, difficult=0)
        corners = dict(zip(_CORNERS, np.add(each.corners, _FROM_ONE).tolist(), strict=True))
        _add(ElementTree.SubElement(element, "bndbox"), **corners)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8")) + b"\n"


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():  # XML cannot hold control characters.
        ElementTree.SubElement(parent, tag).text = re.sub(r"[\0-\x1f]", " ", str(value))
