"""What the values in one set's masks mean, and reading a mask by that."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from segcli.arrays import VOID, Bytes, ClassMap
from segcli.errors import InputError, naming
from segcli.imaging.class_list import Classes
from segcli.imaging.classes import as_classes, as_sides
from segcli.io.images.raster import Raster
from segcli.io.labels import levels
from segcli.io.labels.class_lists import value_text
from segcli.io.labels.classes import decode_classes
from segcli.io.labels.masks import decode_mask, decode_numbers
from segcli.io.labels.own_names import has_our_palette, own_names
from segcli.warnings import some, warn

Form = Literal["object", "numbers", "classes"]
"""A mask shows one object on its background, or numbers its objects, or gives each its class."""


@dataclass(frozen=True)
class Legend:
    classes: Classes = field(default_factory=Classes)
    form: Form = "object"
    foreground: tuple[int, ...] = ()
    """The object's values, where the user has named them."""
    lines: tuple[str, ...] = ()
    """The names in the order of their list, by which the editor's palette numbers the classes."""
    clear: int = VOID
    """The class of a transparent pixel."""

    def __str__(self) -> str:
        classes, title = self.classes, self.classes.titles[1]
        if self.form == "classes":
            named = f"{classes.count} classes ({some(classes.names)}), named by {classes.source}"
            return f"{named}; {self._white()}"
        name = "" if title == Classes().titles[1] else f", which {classes.source} calls {title}"
        void = "".join(f"; {value_text(each)} is void" for each in classes.void or ())
        if self.form == "numbers":
            return f"numbered objects of one class{name}{void or '; white is a number too'}"
        values = f"the values {some(self.foreground)} are" if self.foreground else "white is"
        return f"one class{name}; {values} the object{void}"

    def class_map(self, path: Path) -> ClassMap:
        with naming(path):
            raster = levels.read_labels(path)
            return self.decode(raster, own_names(path, raster))

    def decode(self, raster: Raster, names: tuple[str, ...] | None = None) -> ClassMap:
        """`names` are those of the model that made it, if one did."""
        if names is None and self.lines and has_our_palette(raster):
            names = self.lines
        if self.form == "classes" and names is not None:
            return renumbered(indices_of(raster), names, self.classes)
        if self.form == "classes":
            return decode_classes(raster, self.classes, self.clear)
        void = [each for each in self.classes.void or () if isinstance(each, int)]
        if self.form == "numbers":
            return as_classes(decode_numbers(raster, void))
        return as_classes(decode_mask(raster, self.foreground, void))

    def sides(self, path: Path) -> Bytes:
        """Every class but the first. That much is plain even of a mask with a class unnamed."""
        try:
            return as_sides(self.class_map(path))
        except InputError as error:
            with suppress(InputError):
                if self.form == "classes" and not self.classes.values:
                    sides = decode_mask(levels.read_labels(path))
                    warn(path, f"{error.__cause__}; all but its background is the object")
                    return sides
            raise

    def _white(self) -> str:
        classes = self.classes
        if VOID in classes.values:
            return f"white is {classes.names[classes.values.index(VOID)]}"
        return "white is void" if VOID in (classes.void or (VOID,)) else "white is no class"


def indices_of(raster: Raster) -> ClassMap:
    """Of a mask that segcli wrote: its class numbers, or 0 and 1 for its black and white."""
    values = raster.values if raster.palette is not None else raster.values.clip(max=1)
    return np.asarray(values, np.uint8)


def renumbered(indices: ClassMap, names: tuple[str, ...], classes: Classes) -> ClassMap:
    """From a model's classes to a set's, which must have all those that the mask holds."""
    numbers = dict(enumerate(classes.matching(names))) | {VOID: VOID}
    titles = dict(enumerate(names or Classes().titles))
    held = levels.present(indices)
    if unnamed := [titles.get(each, each) for each in held if numbers.get(each) is None]:
        raise InputError(f"it holds {some(unnamed)}, which {classes.source} does not name")
    return np.array([numbers.get(each) or 0 for each in range(256)], np.uint8)[indices]
