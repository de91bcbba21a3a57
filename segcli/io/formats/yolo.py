"""YOLO's text files: a line for each object, with its class number and fractions of the picture."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from segcli.arrays import Floats
from segcli.errors import InputError, naming
from segcli.imaging.class_list import Category, is_background
from segcli.imaging.instances import Instance
from segcli.imaging.polygons import as_one, outlines
from segcli.io.atomic import Content, stamp, utf8
from segcli.io.formats.boxes import Boxes, Object, corners_round
from segcli.io.formats.copies import in_eight_bits
from segcli.io.formats.format import Encoders, Exported, Format, Labelled, Reader, copy
from segcli.io.formats.shapes import ONLY_A_BOX, Canvas, Figure, Shapes, points_of
from segcli.io.images.encoding import png
from segcli.io.labels.class_lists import FILE_NAME, check_listed
from segcli.io.layout.folders import path_parts
from segcli.io.layout.tree import is_part_folder, split_of, top_folder
from segcli.io.text import read_text, read_yaml
from segcli.warnings import warn

_LABELS, _DATA = "labels", "data.yaml"
_LISTS = (_DATA, FILE_NAME, "*.yaml", "*.yml", "*.names")
# The quantifiers are possessive, so that a bad line is not tried again in every way to split it.
_LINE = re.compile(
    r"\d{1,5}+(\.0*+)?+(?:\s++[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+){4,}+"
)
_READABLE = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_LARGEST_FRACTION = 2


class _Set(NamedTuple):
    """What a data set's `data.yaml`, or its plain list of classes, says."""

    names: tuple[str, ...] = ()
    source: Path = Path()
    has_keypoints: bool = False
    splits: Mapping[tuple[str, ...], str] = {}  # The keys are folders and pictures, by `_path_end`.


def _read_boxes(text: str, path: Path) -> dict[str, Boxes]:
    lines, listed, split = _parse(text, path)
    boxes = Boxes(source=path, listed=listed, may_be_empty=True, split=split)
    for place, label, points in lines:
        if len(points) == 2:
            centre, size = points
            corners = [*(centre - size / 2), *(centre + size / 2)]
        else:
            corners = corners_round(points.tolist())
        boxes.fractions.append((place, corners, Object(None, Category(label))))
    return {path.stem: boxes}


def _read_shapes(text: str, path: Path) -> dict[str, Shapes]:
    lines, listed, split = _parse(text, path)
    shapes = Shapes(source=path, listed=listed, split=split)
    for place, label, points in lines:
        if len(points) == 2:
            raise InputError(f"{place}: it {ONLY_A_BOX}")
        shapes.objects.append(Figure(place, (label,), partial(_draw, label, points)))
    return {path.stem: shapes}


def _draw(label: str, points: Floats, canvas: Canvas) -> list[Instance]:
    return [replace(canvas.fill([points * canvas.shape[::-1]]), label=label)]


def _parse(
    text: str, path: Path
) -> tuple[list[tuple[str, str, Floats]], tuple[str, ...], str | None]:
    """Give each line's place, class and points, then the set's classes and the picture's split."""
    data, lines = _set_of(path), []
    names = data.names
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        with naming(place := f"line {number}"):
            index, points = _numbers(line, data.has_keypoints)
        if data.names and index >= len(data.names):
            warn(data.source, f"has no name for class {index}, which goes by its number")
        check_listed(range(index + 1))
        names += tuple(map(str, range(len(names), index + 1)))
        lines.append((place, names[index], points))
    if lines and data.source.name == FILE_NAME and is_background(names[0]):
        raise InputError(
            f"{data.source} starts with the background, which YOLO's lists do not; "
            f"name the classes from 0 in a {_DATA}"
        )
    own = path.absolute().with_suffix("")
    ends = (_path_end(str(each))[start:] for each in (own, own.parent) for start in (0, 1))
    return lines, names, next((data.splits[e] for e in ends if e and e in data.splits), None)


def _numbers(line: str, has_keypoints: bool) -> tuple[int, Floats]:
    """Give the class and the points. A box has two points, which are its centre and its size."""
    if not _LINE.fullmatch(line):
        raise InputError("expected a class number, then a box or a polygon, between spaces")
    index, *numbers = map(float, words := line.split())
    # A predicted box may end with its confidence and its track, and then looks like a triangle.
    x, y, width, height = numbers[:4]
    could_be_box = width / 2 <= min(x, 1 - x) + 0.01 and height / 2 <= min(y, 1 - y) + 0.01
    is_tracked = len(numbers) == 6 and could_be_box and words[-1].isdecimal() and numbers[-1] > 0
    is_box = has_keypoints or is_tracked or len(numbers) < 6
    points = points_of(numbers[: 4 if is_box else len(numbers) // 2 * 2])
    if points.max() > _LARGEST_FRACTION:
        raise InputError("it is in pixels, where YOLO has fractions of the picture's size")
    return int(index), points


def _set_of(path: Path) -> _Set:
    """Read the nearest list of classes, up to the root that holds `labels` or `train/labels`."""
    folders = path.absolute().parents
    names = [folder.name.casefold() for folder in folders]
    root = names.index(_LABELS) + 1 if _LABELS in names[:4] else 1
    root += any(map(split_of, names[root : root + 1]))
    for folder in folders[: root + 1]:
        lists = (_read_list(file, stamp(file)) for file in _lists_in(folder, stamp(folder)))
        if found := [each for each in lists if each.names]:
            return _chosen(*found)
    return _Set()


def _chosen(first: _Set, *others: _Set) -> _Set:
    for other in others:
        if first.names in (other.names, other.names[1:]):  # Our own list adds the background.
            continue
        cause = f"names other classes than {first.source}"
        if first.source.name not in _LISTS:
            raise InputError(f"{other.source} {cause}; call the right one {_DATA}")
        warn(other.source, f"{cause}, which is the one used")
    return first


@lru_cache(64)
def _lists_in(folder: Path, _changed: object) -> list[Path]:
    return [file for name in _LISTS for file in sorted(folder.glob(name)) if file.is_file()]


@lru_cache(16)
def _read_list(file: Path, _changed: object) -> _Set:
    with naming(file):
        if file.suffix not in (".yaml", ".yml"):
            return _Set(_distinct([e.strip() for e in read_text(file).rstrip().splitlines()]), file)
        document = read_yaml(file) if b"names" in file.read_bytes() else None
        if not (isinstance(document, dict) and (names := document.get("names"))):
            return _Set()  # The file is some other tool's.
        if isinstance(names, dict) and all(re.fullmatch(r"\d{1,5}", key) for key in names):
            given = {int(key): name for key, name in names.items()}
            names = [given.get(number, str(number)) for number in range(max(given) + 1)]
        if not (isinstance(names, list) and all(isinstance(each, str) for each in names)):
            raise InputError("its names must be a list, or numbered as in 0: cat")
        return _Set(_distinct(names), file, "kpt_shape" in document, _splits(document, file))


def _distinct(names: list[str]) -> tuple[str, ...]:
    """A name that is empty or repeated gets its number, so that the classes stay apart."""
    check_listed(names)
    firsts = {name: number for number, name in reversed([*enumerate(names)])}
    return tuple(
        name if name and firsts[name] == number else f"{name} {number}".strip()
        for number, name in enumerate(names)
    )


def _splits(document: dict[str, Any], file: Path) -> dict[tuple[str, ...], str]:
    """Each split names folders of pictures, or text files that list pictures."""
    places: dict[tuple[str, ...], str] = {}
    for split in ("test", "val", "train"):  # What both trains and validates is for training.
        given = document.get(split)
        for text in map(str, given if isinstance(given, list) else filter(None, [given])):
            if (listing := file.with_name(path_parts(text)[-1] or "_")).suffix != ".txt":
                places[_path_end(text)] = split
            elif listing.is_file():
                lines = filter(None, map(str.strip, read_text(listing).split("\n")))
                places |= {_path_end(line.rpartition(".")[0]): split for line in lines}
    return places


def _path_end(path: str) -> tuple[str, ...]:
    """Give the last two parts of a path that a picture and its labels have in common."""
    return tuple(e for e in path_parts(path) if e.strip(".") and not is_part_folder(e))[-2:]


class Yolo(Format):
    shapes = Reader(".txt", read_text, _read_shapes, _LABELS, is_optional=True)
    boxes = Reader(".txt", read_text, _read_boxes, _LABELS)
    cannot_hold = ("void",)
    uses_class_map = False

    def write(self, picture: Labelled) -> bytes:
        digits, lines = max(6, len(str(max(picture.shape))) + 2), []
        for each in picture.labels.all_objects:
            points = as_one(outlines(each)) / picture.shape[::-1]
            numbers = " ".join(f"{value:.{digits}f}" for value in points.ravel().tolist())
            lines.append(f"{self.numbers[each.label] - 1} {numbers}\n")
        return "".join(lines).encode()

    def files(self, name: str, image: Path) -> Encoders:
        ending, encode = (".png", self._png) if self.converts(image) else (image.suffix, copy)
        return {self.place("images", name, ending): encode, self.labels_path(name): self.write}

    def shared_files(self, pictures: Iterable[Exported]) -> dict[Path, Content]:
        pictures = [*pictures]
        data = self._yaml(sorted({top_folder(each.name) for each in pictures}))
        return {self.output / _DATA: data} | self.list_of_predictions(pictures)

    def converts(self, image: Path) -> bool:
        return image.suffix.lower() not in _READABLE

    def name_in(self, split: str, name: str) -> str:
        return name if split_of(top_folder(name)) == split else f"{split}/{name}"

    def _png(self, picture: Labelled) -> bytes:
        return png(*in_eight_bits(picture.image, self.levels))

    def _yaml(self, folders: list[str]) -> bytes:
        """Without a `path`, Ultralytics starts from this file's folder, so the set can be moved."""
        import yaml

        splits: dict[str, list[str]] = {}
        for folder in folders if all(folders) and any(map(split_of, folders)) else ():
            splits.setdefault(split_of(folder) or "train", []).append(f"images/{folder}")
        if folders and not {"train", "val"} <= splits.keys():
            cause = "validates on its training pictures; to split, export folders train and val"
            warn(self.output / _DATA, cause)
        train = splits.get("train", ["images"])
        splits = {"train": train, "val": train} | splits
        document = {key: each[0] if len(each) == 1 else each for key, each in splits.items()}
        names = {"names": dict(enumerate(self.classes[1:]))}
        return utf8(yaml.safe_dump(document | names, allow_unicode=True, sort_keys=False))
