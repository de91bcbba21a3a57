"""What the values in one set's masks mean, and reading a mask by that."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from segcli.arrays import VOID, ClassMap
from segcli.errors import InputError, naming
from segcli.imaging.class_list import BY_VALUES, Classes
from segcli.imaging.classes import as_classes
from segcli.io.images.raster import Raster
from segcli.io.images.source import Reading
from segcli.io.labels import levels
from segcli.io.labels.class_lists import value_text
from segcli.io.labels.classes import decode_classes
from segcli.io.labels.masks import decode_object, read_mask
from segcli.io.labels.own_names import has_our_palette, own_names
from segcli.warnings import some, warn

Form = Literal["object", "numbers", "classes"]
"""A mask shows one object on its background, or numbers its objects, or gives each its class."""


Use = Literal["object", "classes", "export", "edit"]
"""This is what a command needs of the masks. A prompt needs only the object. The editor never asks:
it shows each doubtful value as a class of its own, which loses nothing whatever the value means."""


@dataclass(frozen=True)
class Legend:
    classes: Classes = field(default_factory=Classes)
    form: Form = "object"
    foreground: tuple[int, ...] = ()
    """The user has named these values as the object's."""
    lines: tuple[str, ...] = ()
    """The names are in the order of their list here, which masks in segcli's palette follow."""
    clear: int = VOID
    """A transparent pixel gets this class."""
    is_for_one_object: bool = False
    """If so, the classes need not be told apart, so a number that the list lacks does no harm."""
    is_partial: bool = False
    """If so, what is not labelled is void. A mask's background then needs a value but 0."""
    empty_slices: str | None = "background"
    """A stack's empty slices are that or "void". None means that the user has not said."""

    def __str__(self) -> str:
        classes, title = self.classes, self.classes.titles[1]
        if self.form == "classes":
            named = f"{classes.count} classes ({some(classes.names)}), named by {classes.source}"
            return f"{named}; white is {_meaning_of_white(classes)}"
        name = "" if title == Classes().titles[1] else f", which {classes.source} calls {title}"
        void = "".join(f"; {value_text(each)} is void" for each in classes.void or ())
        if self.form == "numbers" and not self.foreground:
            return f"numbered objects of one class{name}{void or '; 255 is a number too'}"
        values = f"the values {some(self.foreground)} are" if self.foreground else "white is"
        return f"one class{name}; {values} the object{void}"

    def partial(self) -> "Legend":
        """The same meaning for labels that cover only parts of their pictures."""
        classes = self.classes
        if self.form == "classes" and 0 not in classes.stored:
            void = (VOID,) * (VOID not in classes.stored) if classes.void is None else classes.void
            classes = replace(classes, void=(*void, 0))
        return replace(self, classes=classes, is_partial=True)

    def class_map(self, path: Path, reading: Reading | None = None) -> ClassMap:
        class_map = self._lenient_class_map(path, reading)
        has_background = self.form == "classes" and self.classes.stored[0] != 0
        if self.is_partial and not has_background:
            return np.where(class_map == 0, np.uint8(VOID), class_map)
        return class_map

    def _lenient_class_map(self, path: Path, reading: Reading | None) -> ClassMap:
        try:
            return self._class_map(path, reading)
        except InputError as error:
            with suppress(InputError):
                if self.is_for_one_object and self.form == "classes" and not self.classes.values:
                    class_map = as_classes(read_mask(path))
                    warn(path, f"{error.__cause__}; all but its background is the object")
                    return class_map
            raise

    def _class_map(self, path: Path, reading: Reading | None) -> ClassMap:
        with naming(path):
            raster = levels.read_labels(path, reading)
            if raster.valid is None or raster.values.ndim == 3 or not self._is_void(raster):
                return raster.unfolded(self._decoded(path, raster))
            void = (*(self.classes.void or [VOID] * (VOID not in self.classes.stored)), 0)
            is_named = 0 in self.classes.stored or self.form != "classes"
            legend = self if is_named else replace(self, classes=replace(self.classes, void=void))
            if raster.zero_is_no_data and is_named:
                warn(
                    path,
                    "its 0 is no-data, so unlabelled; to make it a class, name it with --classes",
                )
            known = legend._decoded(path, raster)
            return raster.unfolded(np.where(raster.valid, known, np.uint8(VOID)))

    def _is_void(self, raster: Raster) -> bool:
        """GDAL's tools call 0 no-data even in a mask of objects, whose background it is."""
        is_unnamed = self.classes.source == BY_VALUES or 0 not in self.classes.stored
        return not raster.zero_is_no_data or (self.form == "classes" and is_unnamed)

    def _decoded(self, path: Path, raster: Raster) -> ClassMap:
        if self.form != "classes":
            void = [each for each in self.classes.void or () if isinstance(each, int)]
            return decode_object(raster, self.foreground, void, self.form == "numbers")
        names = own_names(path, raster)
        if names is None and self.lines and has_our_palette(raster):
            names = self.lines
        if names is None:
            return decode_classes(raster, self.classes, self.clear)
        return renumbered(indices_of(raster, names), names, self.classes)


def indices_of(raster: Raster, names: tuple[str, ...] | None = None) -> ClassMap:
    """Return the class numbers in a mask that segcli wrote. Its black and white are 0 and 1."""
    has_classes = names or raster.palette is not None
    values = raster.values if has_classes else raster.values.clip(max=1)
    return np.asarray(values, np.uint8)


def match_classes(
    class_map: ClassMap, source: Classes, target: Classes
) -> tuple[ClassMap, list[str]]:
    """Renumber a class map from the source's classes to the target's of the same names.

    Void stays void. Classes that the target lacks become background, and their names are returned.
    """
    if source.former:  # The target may use names that the source has since replaced.
        pairs = [(own, number) for number, own in enumerate(source.matching(target.titles))]
    else:
        pairs = [*enumerate(target.matching(source.titles))]  # type: ignore[list-item]
    numbers = dict(pairs) | {VOID: VOID}
    titles = dict(enumerate(source.titles))
    lost = [own for own in levels.present(class_map) if numbers.get(own) is None]
    table = [numbers.get(own) or 0 for own in range(256)]
    return levels.look_up(class_map, table), [titles.get(own, str(own)) for own in lost]


def renumbered(indices: ClassMap, names: tuple[str, ...], classes: Classes) -> ClassMap:
    """Match a model's classes to a set's, which must have all those that the mask holds."""
    class_map, lost = match_classes(indices, Classes(names), classes)
    if lost:
        raise InputError(f"it holds {some(lost)}, which {classes.source} does not name")
    return class_map


def _meaning_of_white(classes: Classes) -> str:
    if VOID in classes.values:
        return classes.names[classes.values.index(VOID)]
    return "void" if VOID in (classes.void or (VOID,)) else "no class"
