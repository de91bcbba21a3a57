"""What a data set's labels mean: which list names their classes, and how its masks are read."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path

from msgspec import Struct

from segcli.arrays import VOID
from segcli.errors import InputError, naming
from segcli.imaging.class_list import (
    BACKGROUND_NAME,
    Category,
    Classes,
    background_first,
    is_background,
)
from segcli.imaging.instances import UNNAMED
from segcli.io.formats.entry import class_order
from segcli.io.formats.readers import read_shapes
from segcli.io.formats.shapes import Shapes
from segcli.io.labels.class_lists import (
    FILE_NAME,
    IGNORED,
    NAME_VALUES,
    named_classes,
    read_classes,
    value_of,
)
from segcli.io.labels.legend import Legend, Use
from segcli.io.labels.settling import as_one_class, fits, holds_class_numbers, settle, summaries_of
from segcli.io.labels.summary import Summary
from segcli.io.layout.names import EDITS, FORMER_NAMES, SETTLED
from segcli.io.layout.sources import Sources
from segcli.io.text import T, parse_json, typed
from segcli.warnings import warn

_MAY_BE_NUMBERS = "its masks may number objects; to score those too, give --loss objects"


class Settled(Struct, frozen=True, omit_defaults=True):
    """What no later edit or added file may change, since the editor's drafts rely on it."""

    shapes: tuple[str, ...] = ()
    """The classes of the folder's shapes, in the order of their numbers."""
    are_objects: bool = False
    is_reordered: bool = False
    """Whether drafts call the background 0 although its list has it later."""


def legend_of(
    sources: Sources,
    masks: Sequence[Path],
    shapes: Sequence[Path | Shapes],
    use: Use,
    expected: tuple[str, ...] | None = None,
) -> Legend:
    """Settle the meaning from the `masks` and `shapes` of every split, so that all are read alike.

    `expected` are the classes of a model to score. They name what the set itself leaves unnamed.
    """
    if sources.foreground and shapes and not masks:
        raise InputError("--foreground names values in pictures of masks; name their own folder")
    if sources.foreground:
        are_numbered = sources.are_numbered and len(sources.foreground) > 1
        return Legend(form="numbers" if are_numbered else "object", foreground=sources.foreground)
    summaries, settled = summaries_of(masks), read_settled(sources.data)
    if settled.are_objects:  # Taken as 16-bit masks, they stay objects when one is erased.
        summaries = [replace(each, is_deep=True) for each in summaries]
    if sources.are_numbered:
        summaries = [replace(each, is_numbered=True) for each in summaries]
    evidence = _Evidence(sources, summaries, use, expected)
    legend = evidence.of_shapes(_entries(shapes, settled)) if shapes else evidence.of_masks()
    is_drawn_on = use == "edit" and sources.data and any(sources.data.glob(f"{EDITS}/*.json"))
    if legend.form != "classes" or (is_drawn_on and not settled.is_reordered):
        return legend
    names = legend.classes.names
    order = expected if expected and sorted(expected) == sorted(names) else background_first(names)
    return replace(legend, classes=legend.classes.in_order(order))


def list_files(sources: Sources, masks: Iterable[Path] = ()) -> list[Path]:
    """Give the lists of classes that lie with a set. Nested data folders each have their own."""
    nested = sorted({mask.parent for mask in masks}) if sources.recursive else []
    folders = [sources.data, sources.masks, *(f for each in nested for f in (each.parent, each))]
    files = [folder / FILE_NAME for folder in folders if folder]
    if sources.masks and sources.masks.name == "labelsTr":  # This is nnU-Net's layout.
        files.append(sources.masks.with_name("dataset.json"))
    return [file for file in dict.fromkeys(files) if file.is_file()]


def former_names(root: Path | None) -> dict[str, int]:
    """Give the names that the editor has replaced there, with the number of each one's class."""
    return read_editors_file(root and root / FORMER_NAMES, dict[str, int])


def read_settled(root: Path | None) -> Settled:
    return read_editors_file(root and root / SETTLED, Settled)


def read_editors_file(path: Path | None, schema: type[T]) -> T:
    """Read a table in `edits/classes`. It is empty until the editor first writes it."""
    if not (path and path.exists()):
        return typed({}, schema)
    with naming(path), naming("damaged (move it away to start afresh)"):
        return typed(parse_json(path.read_bytes()), schema, str_keys=True)


@dataclass(frozen=True)
class _Evidence:
    """Classes are named by `--classes`, or else by a list, the model, or the labels themselves."""

    sources: Sources
    masks: Sequence[Summary]
    use: Use
    expected: tuple[str, ...] | None

    def of_masks(self) -> Legend:
        masks, use = self.masks, self.use
        if self.sources.classes:
            return settle(masks, _renaming(named_classes(self.sources.classes), masks), use)
        listed = self._list_of_masks()
        if listed is None and self.expected == ():
            # The model knows one object, whatever they hold.
            unnamed = [each for each in masks if not each.names]
            drawn = settle(unnamed, None, "object")
            if drawn.form == "object" and _may_be_numbers(unnamed):
                warn(unnamed[0].path.parent, _MAY_BE_NUMBERS)
            return Legend() if drawn.form == "classes" else drawn
        if listed is None and self.expected and any(e.marks and not e.is_plain for e in masks):
            listed = own if fits(own := _of_model(self.expected), masks, use) else None
        legend = settle(masks, listed, use)
        return legend if listed and listed.values else as_one_class(legend)

    def of_shapes(self, entries: Sequence[Shapes]) -> Legend:
        """Any masks are those that the editor has saved in place of some of the shapes."""
        names = _without_reserved(class_order((each.listed, each.labels) for each in entries))
        used = _without_reserved(class_order(((), each.labels) for each in entries)) or names
        if self.sources.classes:
            classes = named_classes(self.sources.classes)
        else:
            classes = self._list_of_shapes(names) or self._named_by_shapes(names, used)
        tables = {id(each.ids): each.ids for each in entries}  # A file's entries share one.
        ids = {name: number for table in tables.values() for name, number in table.items()}
        legend = settle(self.masks, classes if classes.names else None, self.use)
        left = {classes.current(e): ids.get(e) for e in names if not classes.is_removed(e)}
        categories = tuple(Category(*each) for each in left.items())
        source = legend.classes.source if legend.classes.names else "the annotations"
        classes = replace(legend.classes, categories=categories, source=source)
        return replace(legend, classes=classes)

    def _list_of_masks(self) -> Classes | None:
        """Predictions name their own classes, and the editor keeps to the data folder's list.

        For any other mask there is no telling which of two lists it was made by, so this asks.
        """
        lists = [*self._fitting_lists()]
        is_edited = self.sources.is_edited or self.use == "edit"
        if not is_edited and any(each.names is None for each in self.masks):
            for other in lists[1:]:
                if lists[0].names[: other.count] != other.names[: lists[0].count]:
                    both = f"{lists[0].source} and {other.source}"
                    raise InputError(f"{both} differ; name the masks' own with --classes")
        return next(iter(lists), None)

    def _fitting_lists(self) -> Iterator[Classes]:
        masks = self.masks
        for file in list_files(self.sources, (each.path for each in masks)):
            try:
                listed = self._read(file)
            except InputError:  # Another tool's list need not be a valid one of ours.
                text = file.read_bytes()
                if b"=" in text or any(holds_class_numbers(e, text.count(b"\n")) for e in masks):
                    raise
                continue
            if fits(listed, masks, "edit" if self.sources.is_edited else self.use):
                yield listed
            elif any(each.marks and not each.is_soft and each.names is None for each in masks):
                warn(file, f"not used, since the masks hold no class numbers; {NAME_VALUES}")

    def _list_of_shapes(self, names: Sequence[str]) -> Classes | None:
        """A `classes.txt` gives the shapes' order if it has them all, after a background."""
        for file in list_files(self.sources):
            with suppress(InputError):  # If it cannot be read, it is another tool's.
                listed = self._read(file)
                known = {*listed.names[1:], *dict(listed.former)}
                if not (later := [name for name in names if name not in known]):
                    return listed
                if self.sources.is_edited and file.parent == self.sources.masks:
                    return _with_more(listed, later)  # The editor wrote it before those were drawn.
        return None

    def _named_by_shapes(self, names: list[str], used: list[str]) -> Classes:
        """One class alone is just the object, unless a model with classes is to be scored."""
        if self.expected and {*used} <= {*self.expected[1:]}:
            return Classes(self.expected, source="the model")
        if len(names) < 2 and not (self.expected and names != [UNNAMED]):
            return Classes()
        if len(names) >= VOID - 1:
            # An export keeps each object's own name, however many there are.
            if self.use in ("object", "export"):
                return Classes()
            names = used
        # A released editor saved masks of 0 and 255 here, which do not say which class they show.
        is_white = any(e.is_plain and VOID in e.values and e.names is None for e in self.masks)
        if is_white and UNNAMED not in names:
            values = (*range(len(names) + 1), VOID)
            return Classes.checked([BACKGROUND_NAME, *names, UNNAMED], values, "the annotations")
        return Classes.checked([BACKGROUND_NAME, *names], source="the annotations")

    def _read(self, file: Path) -> Classes:
        classes, former = read_classes(file), former_names(self.sources.data).items()
        return replace(classes, former=tuple(e for e in former if 0 <= e[1] < classes.count))


def _may_be_numbers(masks: Sequence[Summary]) -> bool:
    return settle([replace(e, is_numbered=True) for e in masks], None, "object").form == "numbers"


def _of_model(names: tuple[str, ...]) -> Classes:
    """A model that learned from masks with no list calls its classes by their values."""
    values = [value_of(name) for name in names[1:]]
    known = (0, *(each for each in values if each is not None))
    return Classes(names, known if None not in values else (), "the model")


def _renaming(classes: Classes, masks: Sequence[Summary]) -> Classes:
    """`--classes` may give one model's classes new names, in their order."""
    lists = {each.names for each in masks if each.names}
    if len(lists) != 1:
        return classes
    (own,) = lists
    pairs = enumerate(zip(own, classes.names, strict=False))
    former = ((old, n) for n, (old, new) in pairs if old not in classes.names and new not in own)
    return replace(classes, former=tuple(former))


def _with_more(classes: Classes, names: Sequence[str]) -> Classes:
    free = (value for value in count(classes.count) if value not in classes.values)
    values = classes.values and (*classes.values, *islice(free, len(names)))
    more = Classes.checked([*classes.names, *names], values, classes.source)
    return replace(classes, names=more.names, values=values)


def _entries(shapes: Iterable[Path | Shapes], settled: Settled) -> list[Shapes]:
    entries = [Shapes(listed=settled.shapes)]
    for each in shapes:
        with suppress(InputError):  # Reading the picture's labels will report it.
            entries.append(read_shapes(each) if isinstance(each, Path) else each)
    return entries


def _without_reserved(names: Iterable[str]) -> list[str]:
    return [name for name in names if name != IGNORED and not is_background(name)]
