"""What a data set's labels mean: which list names their classes, and how its masks are read."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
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
from segcli.io.datasets.sources import EDITS, FORMER_NAMES, SETTLED, Sources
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
from segcli.io.labels.legend import Legend
from segcli.io.labels.settling import as_one_class, fits, holds_class_numbers, settle, summaries_of
from segcli.io.labels.summary import Summary
from segcli.io.labels.unlisted import Use
from segcli.io.text import T, parse_json, typed
from segcli.warnings import warn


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
    """`masks` and `shapes` are those of every split, so that all splits are read alike.

    `expected` are the classes of a model to score. They name what the set itself leaves unnamed.
    """
    if sources.foreground:
        if shapes and not masks:
            raise InputError(
                "--foreground names values in pictures of masks; name their own folder"
            )
        return Legend(foreground=sources.foreground)
    summaries, settled = summaries_of(masks), read_settled(sources.data)
    if settled.are_objects:  # as for 16 bits, so that erasing an object raises no new doubt
        summaries = [replace(each, is_deep=True) for each in summaries]
    if shapes:
        legend = _of_shapes(sources, _entries(shapes, settled), summaries, use, expected)
    elif sources.classes:
        legend = settle(summaries, _renaming(named_classes(sources.classes), summaries), use)
    else:
        legend = _of_masks(sources, summaries, use, expected)
    is_drawn_on = use == "edit" and sources.data and any(sources.data.glob(f"{EDITS}/*.json"))
    return legend if is_drawn_on and not settled.is_reordered else _in_order(legend, expected)


def list_files(sources: Sources, masks: Iterable[Path] = ()) -> list[Path]:
    """The lists that lie with a set. Data folders side by side each have their own."""
    nested = sorted({mask.parent for mask in masks}) if sources.recursive else []
    folders = [sources.data, sources.masks, *(f for each in nested for f in (each.parent, each))]
    files = [folder / FILE_NAME for folder in folders if folder]
    if sources.masks and sources.masks.name == "labelsTr":  # nnU-Net's
        files.append(sources.masks.with_name("dataset.json"))
    return [file for file in dict.fromkeys(files) if file.is_file()]


def former_names(root: Path | None) -> dict[str, int]:
    """The names that the editor has replaced there, with the number of each one's class."""
    return read_editors_file(root and root / FORMER_NAMES, dict[str, int])


def read_settled(root: Path | None) -> Settled:
    return read_editors_file(root and root / SETTLED, Settled)


def read_editors_file(path: Path | None, schema: type[T]) -> T:
    """One of the tables in `edits/classes`. It is empty until the editor first writes it."""
    if not (path and path.exists()):
        return typed({}, schema)
    with naming(path), naming("damaged (move it away to start afresh)"):
        return typed(parse_json(path.read_bytes()), schema, str_keys=True)


def _of_masks(
    sources: Sources, summaries: Sequence[Summary], use: Use, expected: tuple[str, ...] | None
) -> Legend:
    listed = _chosen([*_fitting(sources, summaries, use)], summaries, sources, use)
    if listed is None and expected == ():  # the model knows one object, whatever the masks hold
        drawn = settle([each for each in summaries if not each.names], None, "object")
        return Legend() if drawn.form == "classes" else drawn
    if listed is None and expected and fits(of_model := _of_model(expected), summaries, use):
        listed = of_model if any(each.marks and not each.is_plain for each in summaries) else None
    legend = settle(summaries, listed, use)
    return legend if listed and listed.values else as_one_class(legend)


def _fitting(sources: Sources, summaries: Sequence[Summary], use: Use) -> Iterator[Classes]:
    for file in list_files(sources, (each.path for each in summaries)):
        try:
            listed = _read(file, sources)
        except InputError:  # another tool's list need not be a valid one of ours
            text = file.read_bytes()
            if b"=" in text or any(holds_class_numbers(e, text.count(b"\n")) for e in summaries):
                raise
            continue
        if fits(listed, summaries, use):
            yield listed
        elif any(each.marks and not each.is_soft and each.names is None for each in summaries):
            warn(file, f"not used, since the masks hold no class numbers; {NAME_VALUES}")


def _read(file: Path, sources: Sources) -> Classes:
    classes = read_classes(file)
    former = former_names(sources.data).items()
    return replace(classes, former=tuple(each for each in former if 0 <= each[1] < classes.count))


def _chosen(
    lists: Sequence[Classes], summaries: Sequence[Summary], sources: Sources, use: Use
) -> Classes | None:
    """Predictions name their own classes, and the editor keeps to the data folder's list.

    For any other mask there is no telling which of two lists it was made by.
    """
    if not lists:
        return None
    first, is_drawn = lists[0], any(each.names is None for each in summaries)
    for other in lists[1:] if is_drawn and not (sources.is_edited or use == "edit") else ():
        if first.names[: other.count] != other.names[: first.count]:
            both = f"{first.source} and {other.source}"
            raise InputError(f"{both} differ; name the masks' own with --classes")
    return first


def _of_model(names: tuple[str, ...]) -> Classes:
    """A model that learned from masks with no list calls its classes by their values."""
    values = [value_of(name) for name in names[1:]]
    known = (0, *(each for each in values if each is not None))
    return Classes(names, known if None not in values else (), "the model")


def _renaming(classes: Classes, summaries: Sequence[Summary]) -> Classes:
    """`--classes` may give one model's classes new names, in their order."""
    lists = {each.names for each in summaries if each.names}
    if len(lists) != 1:
        return classes
    (own,) = lists
    pairs = enumerate(zip(own, classes.names, strict=False))
    former = ((old, n) for n, (old, new) in pairs if old not in classes.names and new not in own)
    return replace(classes, former=tuple(former))


def _in_order(legend: Legend, expected: tuple[str, ...] | None) -> Legend:
    """As the model has them; or else with the background first, wherever the list has it."""
    names = legend.classes.names
    if legend.form != "classes":
        return legend
    is_the_models = expected and sorted(expected) == sorted(names)
    order = expected if expected and is_the_models else background_first(names)
    return replace(legend, classes=legend.classes.in_order(order))


def _of_shapes(
    sources: Sources,
    entries: Sequence[Shapes],
    summaries: Sequence[Summary],
    use: Use,
    expected: tuple[str, ...] | None,
) -> Legend:
    """`summaries` are of the masks that the editor has saved in place of some of the shapes."""
    names = _without_reserved(class_order((each.listed, each.labels) for each in entries))
    used = _without_reserved(class_order(((), each.labels) for each in entries)) or names
    if sources.classes:
        classes = named_classes(sources.classes)
    else:
        lists = [*_lists_with(names, sources), *_holding(used, expected)]
        classes = lists[0] if lists else _listed_by_shapes(names, used, summaries, use, expected)
    tables = {id(each.ids): each.ids for each in entries}  # a file's entries share one
    ids = {name: number for table in tables.values() for name, number in table.items()}
    legend = settle(summaries, classes if classes.names else None, use)
    categories = tuple(Category(classes.current(name), ids.get(name)) for name in names)
    source = legend.classes.source if legend.classes.names else "the annotations"
    return replace(legend, classes=replace(legend.classes, categories=categories, source=source))


def _lists_with(names: Sequence[str], sources: Sources) -> Iterator[Classes]:
    """A `classes.txt` gives the shapes' order if it has them all, after a background."""
    for file in list_files(sources):
        with suppress(InputError):  # then it is another tool's
            listed = _read(file, sources)
            later = [name for name in names if not listed.number_of(name)]
            if not later:
                yield listed
            elif sources.is_edited and file.parent == sources.masks:  # the editor wrote it
                yield _with_more(listed, later)


def _with_more(classes: Classes, names: Sequence[str]) -> Classes:
    free = (value for value in count(classes.count) if value not in classes.values)
    values = classes.values and (*classes.values, *islice(free, len(names)))
    more = Classes.checked([*classes.names, *names], values, classes.source)
    return replace(classes, names=more.names, values=values)


def _holding(used: Sequence[str], expected: tuple[str, ...] | None) -> list[Classes]:
    is_enough = expected and {*used} <= {*expected[1:]}
    return [Classes(expected, source="the model")] if expected and is_enough else []


def _listed_by_shapes(
    names: list[str],
    used: list[str],
    summaries: Sequence[Summary],
    use: Use,
    expected: tuple[str, ...] | None,
) -> Classes:
    """One class alone is just the object, unless a model that has other classes is to be scored."""
    if len(names) < 2 and not (expected and names != [UNNAMED]):
        return Classes()
    if len(names) >= VOID - 1:  # an export keeps each object's own name, however many there are
        if use in ("object", "export"):
            return Classes()
        names = used
    # The editor once saved masks of 0 and 255 here, which do not say which class they show.
    is_white = any(
        each.is_plain and VOID in each.values and each.names is None for each in summaries
    )
    if is_white and UNNAMED not in names:
        values = (*range(len(names) + 1), VOID)
        return Classes.checked([BACKGROUND_NAME, *names, UNNAMED], values, "the annotations")
    return Classes.checked([BACKGROUND_NAME, *names], source="the annotations")


def _entries(shapes: Iterable[Path | Shapes], settled: Settled) -> list[Shapes]:
    entries = [Shapes(listed=settled.shapes)]
    for each in shapes:
        with suppress(InputError):  # which the picture's own turn will report
            entries.append(read_shapes(each) if isinstance(each, Path) else each)
    return entries


def _without_reserved(names: Iterable[str]) -> list[str]:
    return [name for name in names if name != IGNORED and not is_background(name)]
