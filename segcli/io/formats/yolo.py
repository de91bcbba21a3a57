"""YOLO's text files: a line for each object, with its class number and fractions of the picture."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from segcli.arrays import VOID, Floats
from segcli.errors import InputError, naming
from segcli.imaging.class_list import Category, is_background
from segcli.imaging.instances import Instance
from segcli.imaging.morphology import dilate
from segcli.imaging.polygons import as_one, filled, outlines
from segcli.io.atomic import Content, stamp, utf8
from segcli.io.datasets.folders import path_parts
from segcli.io.datasets.tree import is_part_folder, split_of, top_folder
from segcli.io.formats.boxes import Boxes, Object, corners_round
from segcli.io.formats.budget import Budget
from segcli.io.formats.copies import in_eight_bits
from segcli.io.formats.format import Encoders, Exported, Format, Labelled, Reader, Writer, copy
from segcli.io.formats.shapes import ONLY_A_BOX, Figure, Shapes, points_of
from segcli.io.images.encoding import png
from segcli.io.labels.class_lists import FILE_NAME, check_listed
from segcli.io.origin import Origin, origin_by, record_of
from segcli.io.text import read_json, read_text, read_yaml, typed
from segcli.warnings import warn

_LABELS, _PREDICTIONS = "labels", "segcli-predictions.json"
_LISTS = ("data.yaml", "classes.txt", "*.yaml", "*.yml", "*.names")
# Possessive, so that a line which fails is not tried again in every other way of splitting it.
_LINE = re.compile(
    r"\d{1,5}+(\.0*+)?+(?:\s++[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+){4,}+"
)
_READABLE = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_FURTHEST = 2  # a fraction beyond this is in pixels
_RIM = 3  # void that lies this near to a label only marks an uncertain border


class _Classes(NamedTuple):
    names: tuple[str, ...] = ()
    source: Path | None = None
    has_keypoints: bool = False
    splits: Mapping[tuple[str, ...], str] = {}
    """The split of each folder or picture that `data.yaml` names."""


class _Line(NamedTuple):
    place: str
    label: str
    points: Floats
    """A polygon's; or for a box two, its centre and its size."""


def is_yolo(path: Path) -> bool:
    """Tells it from a table, which may end in `.txt` too, and has a header or boxes in pixels."""
    with naming(path):
        lines = [line for line in map(str.strip, read_text(path).split("\n")) if line]
    if not (lines and _LINE.fullmatch(lines[0])):
        return not lines
    return "\t" not in lines[0] or max(map(float, lines[0].split()[1:5])) <= 1


def _read_boxes(text: str, path: Path) -> dict[str, Boxes]:
    lines, listed = _parse(text, path)
    boxes = Boxes(source=path, listed=listed, may_be_empty=True, split=_split_of(path))
    for place, label, points in lines:
        if len(points) == 2:
            corners = [*(points[0] - points[1] / 2), *(points[0] + points[1] / 2)]
        else:
            corners = corners_round(points.tolist())
        boxes.fractions.append((place, corners, Object(None, Category(label))))
    return {path.stem: boxes}


def _read_shapes(text: str, path: Path) -> dict[str, Shapes]:
    lines, listed = _parse(text, path)
    shapes = Shapes(source=path, listed=listed, split=_split_of(path))
    shapes.origin = _origin_of(text, path)
    for line in lines:
        if len(line.points) == 2:
            raise InputError(f"{line.place}: it {ONLY_A_BOX}")
        shapes.objects.append(Figure(line.place, (line.label,), partial(_draw, line)))
    return {path.stem: shapes}


def _origin_of(text: str, path: Path) -> Origin | None:
    """A text file has no room for the record of a prediction, so the set has a list of them."""
    for file in (folder / _PREDICTIONS for folder in _folders_above(path)):
        if changed := stamp(file):
            records = _records_in(file, changed).get(path.stem, [])
            return next(filter(None, (origin_by(each, text.encode()) for each in records)), None)
    return None


@lru_cache(4)
def _records_in(file: Path, _changed: object) -> dict[str, list[Any]]:
    with naming(file):
        return typed(read_json(file), dict[str, list[Any]])


def _draw(line: _Line, budget: Budget) -> list[Instance]:
    budget.outline(polygons := [line.points * budget.shape[::-1]])
    return [filled(polygons, budget.shape, line.label)]


def _parse(text: str, path: Path) -> tuple[list[_Line], tuple[str, ...]]:
    """The objects, and the list of classes. Without one, a class is named by its number."""
    classes, lines = _classes_for(path), []
    names = classes.names
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        with naming(place := f"line {number}"):
            index, points = _numbers(line, classes.has_keypoints)
        if classes.source and index >= len(classes.names):
            warn(classes.source, f"has no name for class {index}, which goes by its number")
        if classes.source and classes.source.name == FILE_NAME and is_background(names[0]):
            raise InputError(
                f"{classes.source} starts with the background, which YOLO's lists do not; "
                "name the classes from 0 in a data.yaml"
            )
        check_listed(range(index + 1))
        names += tuple(map(str, range(len(names), index + 1)))
        lines.append(_Line(place, names[index], points))
    return lines, names


def _numbers(line: str, has_keypoints: bool) -> tuple[int, Floats]:
    if not _LINE.fullmatch(line):
        raise InputError("expected a class number, then a box or a polygon, between spaces")
    index, *numbers = map(float, line.split())
    # A predicted box may end with its confidence and its track, and then looks like a triangle.
    x, y, width, height = numbers[:4]
    could_be_box = width / 2 <= min(x, 1 - x) + 0.01 and height / 2 <= min(y, 1 - y) + 0.01
    is_tracked = (
        len(numbers) == 6 and could_be_box and line.split()[-1].isdecimal() and numbers[-1] > 0
    )
    is_box = has_keypoints or is_tracked or len(numbers) < 6
    points = points_of(numbers[: 4 if is_box else len(numbers) // 2 * 2])
    if points.max() > _FURTHEST:
        raise InputError("it is in pixels, where YOLO has fractions of the picture's size")
    return int(index), points


def _classes_for(path: Path) -> _Classes:
    for folder in _folders_above(path):
        files = _lists_in(folder, folder.stat().st_mtime_ns)
        lists = (_class_list(file, file.stat().st_mtime_ns) for file in files)
        if found := [each for each in lists if each.names]:
            first, *others = found
            # A data folder's own list starts with the background, and is not YOLO's.
            for other in (
                each for each in others if first.names not in (each.names, each.names[1:])
            ):
                cause = f"names other classes than {first.source}"
                if first.source and first.source.name not in _LISTS:
                    raise InputError(f"{other.source} {cause}; call the right one data.yaml")
                warn(other.source, f"{cause}, which is the one used")
            return first
    return _Classes()


def _folders_above(path: Path) -> Sequence[Path]:
    """Nearest first, up to the data set's root, which holds `labels` or `train/labels`."""
    folders = path.absolute().parents
    names = [folder.name.casefold() for folder in folders]
    root = names.index(_LABELS) + 1 if _LABELS in names[:4] else 1
    root += any(map(split_of, names[root : root + 1]))
    return folders[: root + 1]


@lru_cache(64)
def _lists_in(folder: Path, _changed: int) -> list[Path]:
    return [file for name in _LISTS for file in sorted(folder.glob(name)) if file.is_file()]


@lru_cache(16)
def _class_list(file: Path, _changed: int) -> _Classes:
    with naming(file):
        if file.suffix not in (".yaml", ".yml"):
            lines = read_text(file).rstrip().splitlines()
            return _Classes(_distinct([line.strip() for line in lines]), file)
        document = read_yaml(file) if b"names" in file.read_bytes() else None  # else another's
        document = document if isinstance(document, dict) else {}
        names = document.get("names")
        if isinstance(names, dict) and all(re.fullmatch(r"\d{1,5}", key) for key in names):
            given = {int(key): name for key, name in names.items()}
            names = [given.get(n, str(n)) for n in range(max(given, default=-1) + 1)]
        if names and not (isinstance(names, list) and all(isinstance(n, str) for n in names)):
            raise InputError("its names must be a list, or numbered as in 0: cat")
        if not names:
            return _Classes()
        return _Classes(_distinct(names), file, "kpt_shape" in document, _splits(document, file))


def _splits(document: dict[str, Any], file: Path) -> dict[tuple[str, ...], str]:
    """Each split names folders of pictures, or text files that list pictures."""
    places: dict[tuple[str, ...], str] = {}
    for split in ("test", "val", "train"):  # what both trains and validates is for training
        given = document.get(split)
        for text in map(str, given if isinstance(given, list) else filter(None, [given])):
            if (listing := file.with_name(path_parts(text)[-1] or "_")).suffix != ".txt":
                places[_place(text)] = split
            elif listing.is_file():
                lines = filter(None, map(str.strip, read_text(listing).split("\n")))
                places |= {_place(line.rpartition(".")[0]): split for line in lines}
    return places


def _place(path: str) -> tuple[str, ...]:
    """The end of a path, without what differs between a picture's and that of its labels."""
    return tuple(e for e in path_parts(path) if e.strip(".") and not is_part_folder(e))[-2:]


def _split_of(path: Path) -> str | None:
    places, own = _classes_for(path).splits, path.absolute().with_suffix("")
    ends = (_place(str(each))[start:] for each in (own, own.parent) for start in (0, 1))
    return next((places[end] for end in ends if end and end in places), None)


def _distinct(names: list[str]) -> tuple[str, ...]:
    """A name that is empty or repeated gets its number, so that the classes stay apart."""
    check_listed(names)
    firsts = {name: number for number, name in reversed([*enumerate(names)])}
    return tuple(
        name if name and firsts[name] == number else f"{name} {number}".strip()
        for number, name in enumerate(names)
    )


class _Writer(Writer):
    def converts(self, image: Path) -> bool:
        return image.suffix.lower() not in _READABLE

    def name_in(self, split: str, name: str) -> str:
        return name if split_of(top_folder(name)) == split else f"{split}/{name}"

    def files(self, name: str, image: Path) -> Encoders:
        ending, encode = (".png", self._png) if self.converts(image) else (image.suffix, copy)
        picture = self.place("images", name, ending)
        return {picture: encode, self.place(_LABELS, name, ".txt"): self._text}

    def _png(self, picture: Labelled) -> bytes:
        return png(*in_eight_bits(picture.image, self.levels))

    def _text(self, picture: Labelled) -> bytes:
        if not dilate(picture.labels.class_map != VOID, _RIM).all():
            raise InputError(
                "parts of it are not labelled, which YOLO would learn as background; "
                "label them, or give --mixed background"
            )
        digits, lines = max(6, len(str(max(picture.shape))) + 2), []
        for each in picture.labels.objects:
            points = as_one(outlines(each)) / picture.shape[::-1]
            numbers = " ".join(f"{value:.{digits}f}" for value in points.ravel().tolist())
            lines.append(f"{self.numbers[each.label] - 1} {numbers}\n")
        return "".join(lines).encode()

    def entry(self, picture: Labelled) -> dict[str, str] | None:
        return record_of(picture.origin, self._text(picture)) if picture.origin else None

    @property
    def shared_paths(self) -> list[Path]:
        listed = self.output / _PREDICTIONS
        return [self.output / "data.yaml", *[listed] * (self.has_predictions or listed.exists())]

    def shared(self, pictures: Iterable[Exported]) -> list[Content]:
        folders, records = set[str](), dict[str, list[Any]]()
        for each in pictures:
            folders.add(top_folder(each.name))
            if each.entry:
                records.setdefault(Path(each.name).name, []).append(each.entry)
        contents: list[Content] = [self._yaml(sorted(folders)), json.dumps(records).encode()]
        return contents[: len(self.shared_paths)]

    def _yaml(self, folders: list[str]) -> bytes:
        """Without a `path`, Ultralytics starts from this file's folder, so the set can be moved."""
        import yaml

        splits: dict[str, list[str]] = {}
        for folder in folders if all(folders) and any(map(split_of, folders)) else ():
            splits.setdefault(split_of(folder) or "train", []).append(f"images/{folder}")
        if not {"train", "val"} <= splits.keys():
            cause = "validates on its training pictures; to split, export folders train and val"
            warn(self.shared_paths[0], cause)
        train = splits.get("train", ["images"])
        splits = {"train": train, "val": train} | splits
        document = {key: each[0] if len(each) == 1 else each for key, each in splits.items()}
        names = {"names": dict(enumerate(self.classes[1:]))}
        return utf8(yaml.safe_dump(document | names, allow_unicode=True, sort_keys=False))


FORMAT = Format(
    Reader(".txt", _read_boxes, read_text, _LABELS),
    Reader(".txt", _read_shapes, read_text, _LABELS, is_optional=True),
    _Writer,
)
