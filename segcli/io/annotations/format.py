"""What a format offers: reading boxes, reading true masks, and writing masks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from segcli.arrays import Shape
from segcli.imaging.instances import Instance
from segcli.io.annotations.boxes import Boxes
from segcli.io.annotations.shapes import Shapes
from segcli.io.atomic import Content, utf8
from segcli.io.datasets.tree import without_part_folders
from segcli.io.labels.classes import FILE_NAME, classes_text


class Labelled(NamedTuple):
    """A picture to export. Its `name` includes any folders."""

    name: str
    image: Path
    shape: Shape
    objects: list[Instance]
    void: Instance


class Exported(NamedTuple):
    name: str
    entry: Any
    """Its share of the files that the whole set has in common."""


Encoders = Mapping[Path, Callable[[Labelled], bytes]]


@dataclass(frozen=True)
class Writer:
    """Paths are told before any work, so that none turns out to be an input."""

    output: Path
    classes: tuple[str, ...]
    """The first is the background."""
    polygons: bool = False

    def check(self) -> None:
        """Refuse classes that the format cannot hold."""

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
        return [utf8(classes_text(self.classes))] if len(self.classes) > 2 else []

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


class Format(NamedTuple):
    boxes: Reader
    shapes: Reader
    writer: type[Writer]


def copy(picture: Labelled) -> bytes:
    return picture.image.read_bytes()
