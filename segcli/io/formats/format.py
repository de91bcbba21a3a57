"""What a format of labels offers: reading true masks, writing them, and perhaps reading boxes.

docs/architecture.md shows how to add one.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from segcli.arrays import Shape
from segcli.errors import InputError
from segcli.imaging.class_list import Category, Classes
from segcli.imaging.geometry import NOWHERE, Geometry
from segcli.imaging.labels import Labels
from segcli.io.atomic import Content, utf8
from segcli.io.formats import predictions
from segcli.io.formats.copies import Levels
from segcli.io.formats.entry import Entry
from segcli.io.formats.shapes import Shapes
from segcli.io.labels.class_lists import FILE_NAME, classes_text
from segcli.io.layout.tree import without_part_folders
from segcli.io.origin import Origin
from segcli.io.text import read_text


class Reader(NamedTuple):
    """How to find and read one kind of file: a format's boxes, or its shapes."""

    ending: str
    load: Callable[[Path], Any]
    """This parses a file, which gives its document."""
    read: Callable[[Any, Path], Mapping[str, Entry]]
    """This turns a document into entries, by the name that the file gives each picture."""
    folder: str = ""
    """The format's data sets keep such files in this folder."""
    key: str = ""
    """Where formats share an ending, only this one's documents hold this key or text."""
    is_optional: bool = False
    """If so, a picture with no object needs no file."""

    @classmethod
    def of_labels(
        cls, ending: str, read: Callable[[Path], Labels], folder: str = "", key: str = ""
    ) -> "Reader":
        """Make the reader of files that each hold all of one picture's `Labels`.

        An ending that another format has too, such as `.json`, needs a `key`: any text that occurs
        in all of this format's files, and in no other's.
        """

        def entries(_: object, path: Path) -> dict[str, Shapes]:
            return {path.stem: Shapes.of_file(path, partial(_checked, read))}

        return cls(ending, read_text if key else str, entries, folder, key)


def _checked(read: Callable[[Path], Labels], path: Path) -> Labels:
    try:
        labels = read(path)
        class_map = labels.class_map.astype(np.uint8)
        if class_map.ndim != 2 or (class_map != labels.class_map).any():
            raise ValueError("its class map must have two axes, and numbers from 0 to 255")
        labels = Labels(class_map, labels.known_objects, tuple(labels.classes))
        return replace(labels, known_objects=labels.all_objects)
    except (InputError, OSError):
        raise
    except KeyError as error:
        raise InputError(f"it lacks the key {error}") from error
    except Exception as error:  # Each library has its own exceptions for a damaged file.
        raise InputError(f"damaged, or in another format ({error})") from error


class Labelled(NamedTuple):
    """A picture to export."""

    name: str
    """The name includes any folders, and no ending."""
    image: Path
    labels: Labels
    """If the format `uses_class_map`, these always name their classes, the background first."""
    source: Entry
    """This is what the file that the labels came from said of the picture."""
    split: str | None
    origin: Origin | None
    """This is set if the labels are an unreviewed prediction, which the export must say too."""
    geometry: Geometry = NOWHERE

    @property
    def shape(self) -> Shape:
        return self.labels.class_map.shape


class Exported(NamedTuple):
    """What is remembered of an exported picture, for the files that the whole set shares."""

    name: str
    split: str | None
    summary: Any


Encoders = dict[Path, Callable[[Labelled], bytes]]


@dataclass(frozen=True)
class Format:
    """The class describes a format, and an instance writes one export in it.

    By default an export holds a copy of each picture, with one file of labels beside it.
    """

    shapes: ClassVar[Reader]
    """It reads the files as true masks."""
    boxes: ClassVar[Reader | None] = None
    """It reads them as prompts, if the format has boxes."""
    cannot_hold: ClassVar[tuple[Literal["void", "touching objects", "overlaps"], ...]] = ()
    """What its files lose. If that includes void, `export` refuses a partly labelled picture."""
    uses_class_map: ClassVar[bool] = True
    """A format that writes only the objects is not limited to the 254 classes of a class map."""
    stamps_origin: ClassVar[bool] = False
    """Whether each file says itself that it is a prediction. If not, one list does."""
    has_slices: ClassVar[bool] = False
    """Whether it can hold the labels of a stack."""

    output: Path
    categories: tuple[Category, ...]
    """The first is the background."""
    polygons: bool = False
    has_predictions: bool = False
    levels: Levels = Levels()  # noqa: RUF009 (it is a tuple)

    def write(self, picture: Labelled) -> bytes:
        """Encode a picture's labels as the file that `shapes` reads."""
        raise NotImplementedError

    def files(self, name: str, image: Path) -> Encoders:
        """Say which files a picture gets, and what makes each.

        All paths are known before any work starts, so that no input is overwritten.
        """
        return {self.place("", name, image.suffix): copy, self.labels_path(name): self.write}

    def summary(self, picture: Labelled, files: Mapping[Path, bytes]) -> Any:
        """Give what `shared_files` needs of a picture. By default that is its origin's record."""
        if picture.origin and not self.stamps_origin:
            return predictions.record(picture.origin, files[self.labels_path(picture.name)])
        return None

    def shared_files(self, pictures: Iterable[Exported]) -> dict[Path, Content]:
        """Make the files of the whole set. The pictures come one by one, as they are done."""
        files = self.list_of_predictions(pictures)
        if len(self.classes) > 2:  # The list keeps the classes in their order.
            files[self.output / FILE_NAME] = utf8(classes_text(Classes(self.classes)))
        return files

    def converts(self, image: Path) -> bool:
        """Tell whether the copy of this picture is encoded anew, in 8 bits scaled by `levels`."""
        return False

    def name_in(self, split: str, name: str) -> str:
        """Give a picture's name in a set that has several splits."""
        return name

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.categories)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """All classes but the background are numbered from 1."""
        return {name: number for number, name in enumerate(self.classes[1:], 1)}

    @cached_property
    def shared_paths(self) -> list[Path]:
        return [*self.shared_files([])]

    def place(self, folder: str, name: str, ending: str) -> Path:
        """`train/images/a` becomes `train/a`, since the format has its own folder for pictures."""
        return self.output / folder / f"{without_part_folders(name)}{ending}"

    def labels_path(self, name: str) -> Path:
        return self.place(self.shapes.folder, name, self.shapes.ending)

    def list_of_predictions(self, pictures: Iterable[Exported]) -> dict[Path, Content]:
        path = self.output / predictions.FILE_NAME
        if self.stamps_origin or not (self.has_predictions or path.exists()):
            return {}
        return {path: predictions.list_file((each.name, each.summary) for each in pictures)}


def copy(picture: Labelled) -> bytes:
    return picture.image.read_bytes()
