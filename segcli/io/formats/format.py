"""What a format offers: reading boxes, reading true masks, and writing masks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from segcli.arrays import Shape
from segcli.imaging.class_list import Category, Classes
from segcli.imaging.labels import Labels
from segcli.io.atomic import Content, utf8
from segcli.io.datasets.tree import without_part_folders
from segcli.io.formats.boxes import Boxes
from segcli.io.formats.copies import Levels
from segcli.io.formats.entry import Entry
from segcli.io.formats.shapes import Shapes
from segcli.io.labels.class_lists import FILE_NAME, classes_text
from segcli.io.origin import Origin, stamped


class Labelled(NamedTuple):
    """A picture to export. Its `name` includes any folders."""

    name: str
    image: Path
    labels: Labels
    source: Entry
    """What the file that its labels came from said of it."""
    split: str | None
    origin: Origin | None
    """What made its labels, if they are an unreviewed prediction. The export must say so too."""

    @property
    def shape(self) -> Shape:
        return self.labels.class_map.shape


class Exported(NamedTuple):
    name: str
    split: str | None
    entry: Any
    """Its share of the files that the whole set has in common."""


Encoders = Mapping[Path, Callable[[Labelled], bytes]]


@dataclass(frozen=True)
class Writer:
    """Paths are told before any work, so that none turns out to be an input."""

    output: Path
    categories: tuple[Category, ...]
    """The first is the background."""
    polygons: bool = False
    has_predictions: bool = False
    levels: Levels = field(default_factory=Levels)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.categories)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Of all classes but the background, from 1."""
        return {name: number for number, name in enumerate(self.classes[1:], 1)}

    def check(self) -> None:
        """Refuse classes that the format cannot hold."""

    def converts(self, image: Path) -> bool:
        """Whether its copy of this picture has 8 bits, whatever the picture has."""
        return False

    def name_in(self, split: str, name: str) -> str:
        """A picture's name in a set that has several splits."""
        return name

    def files(self, name: str, image: Path) -> Encoders:
        """A picture's own files, and what makes each."""
        return {}

    def entry(self, picture: Labelled) -> Any:
        return None

    @property
    def shared_paths(self) -> list[Path]:
        """The files of the whole set: by default, one that keeps several classes in their order."""
        return [self.output / FILE_NAME] if len(self.classes) > 2 else []

    def shared(self, pictures: Iterable[Exported]) -> list[Content]:
        """What those files hold. The pictures come one by one, as they are done."""
        return [utf8(classes_text(Classes(self.classes)))] if len(self.classes) > 2 else []

    def place(self, folder: str, name: str, ending: str) -> Path:
        """`train/images/a` becomes `train/a`, since the format has its own folder for pictures."""
        return self.output / folder / f"{without_part_folders(name)}{ending}"


class Reader(NamedTuple):
    ending: str
    read: Callable[[Any, Path], Mapping[str, Boxes | Shapes]]
    """From a file's document to its entries, by the name that it gives each picture."""
    load: Callable[[Path], Any]
    folder: str = ""
    """Where the format's data sets keep such files."""
    key: str = ""
    """Among formats in JSON, a key that only this one has."""
    is_optional: bool = False
    """Whether a picture with no object may do without a file."""


class Format(NamedTuple):
    boxes: Reader
    shapes: Reader
    writer: type[Writer]


def with_origin(data: bytes, picture: Labelled) -> bytes:
    """For a file that holds one picture's labels, and has room for the record of a prediction."""
    return stamped(data, picture.origin) if picture.origin else data


def copy(picture: Labelled) -> bytes:
    return picture.image.read_bytes()
