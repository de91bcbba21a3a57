"""The one way from folders to examples: find the pictures, pair their files, settle the labels."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.io.datasets.box_files import left_by_tools
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.finding import find_pictures, names_in_split
from segcli.io.datasets.pairing import Paired, find_paired, not_found
from segcli.io.datasets.parts import in_parts
from segcli.io.datasets.seeds import seeded
from segcli.io.datasets.truths import find_all_truths, find_masks, find_truths
from segcli.io.formats.boxes import Boxes
from segcli.io.formats.shapes import Shapes
from segcli.io.images.source import Reading
from segcli.io.labels.legend import Legend, Use
from segcli.io.layout.folders import Pictures
from segcli.io.layout.names import PARTS
from segcli.io.layout.sources import Sources
from segcli.prompts.kinds import KINDS, NONE, main_hint
from segcli.warnings import collecting, some, warn

_LABELS = ("mask", "shapes")


@dataclass(frozen=True)
class Needs:
    """What a command needs of each picture."""

    labels: Use | None = None
    """What its labels are used for. Only the editor keeps a picture that has none."""
    required: Collection[str] = ()
    """The kinds of prompt without which a picture is left out."""
    optional: Collection[str] = ()
    """The kinds of prompt that it gets if it has them."""
    teaches_classifier: bool = False
    """If so, every class counts, and strokes may stand in for a missing mask."""
    model_classes: tuple[str, ...] | None = None
    """The classes of a model to be scored, which name what the labels leave unnamed."""
    is_sparse: bool = False
    """If so, only some pictures are meant to have labels, and the others are passed over."""

    @property
    def requires_labels(self) -> bool:
        return self.labels not in (None, "edit")

    @classmethod
    def under(cls, kind: str, sources: Sources, *, may_simulate: bool, **others: Any) -> Self:
        """Ask for labels and one kind of prompt, which may be "none".

        Priors join any prompt. Strokes join a box only if their folder was named, since
        benchmarks hold both side by side.
        """
        if kind == NONE:
            return cls("classes", **others)
        priors = ["prior"] if kind == "prior" or sources.located().priors else []
        own = [kind] if kind in ("trimap", "box", "scribbles") else []
        strokes = ["scribbles"] if kind == "box" and sources.scribbles else []
        if may_simulate:
            return cls("object", priors, own + strokes, **others)
        return cls("object", priors + own, strokes, **others)


EDITING = Needs("edit", optional=KINDS)
EXPORTING = Needs("export", optional=["box"])


@dataclass
class Dataset:
    pictures: Pictures
    """The pictures of every split."""
    examples: list[FileExample] = field(default_factory=list)
    """The usable pictures of the chosen split, sorted by name."""
    left_out: list[str] = field(default_factory=list)
    """A line for each picture that is not usable, which names it and the cause."""
    inputs: list[Path] = field(default_factory=list)
    """Every file that was seen, used or not. No output may overwrite one."""
    folders: list[Path] = field(default_factory=list)
    """The folders that those files were listed in."""
    masks: list[Path] = field(default_factory=list)
    shapes: list[Path | Shapes] = field(default_factory=list)
    legend: Legend = field(default_factory=Legend)
    """What the masks and shapes of every split mean."""

    @property
    def classes(self) -> Classes:
        return self.legend.classes

    @property
    def has_objects(self) -> bool:
        """Whether its labels tell objects apart."""
        return any(each.has_objects for each in self.examples)

    @property
    def meaning(self) -> str:
        """How its labels are read, in a line for the user."""
        are_boxed = any(each.seeds is not None for each in self.examples)
        boxed, partial = "; each box is an object", "; what is not labelled is void"
        return self._form() + boxed * are_boxed + partial * self.legend.is_partial

    def _form(self) -> str:
        if not self.shapes:
            return str(self.legend) if self.masks else "strokes on and off the object"
        names = self.classes.names[1:] or [each.name for each in self.classes.categories]
        return f"objects called {some(names) or 'nothing'} by {self.classes.source}"

    def read_by(self, legend: Legend) -> None:
        self.legend = legend
        self.examples = [replace(each, legend=legend) for each in self.examples]

    def skip(self, examples: Iterable[FileExample], warning: str) -> None:
        """Take these examples out with a warning. Unlike those `left_out`, they are no failure."""
        skipped = {each.name: each for each in examples}
        for each in skipped.values():
            warn(each, warning)
        self.examples = [each for each in self.examples if each.name not in skipped]


def load(sources: Sources, needs: Needs, like: Path | None = None) -> Dataset:
    """Give the pictures of `sources`, each with the files that `needs` asks for.

    With `like`, only the files that are named like that picture are looked at. This is quick among
    thousands, but finds no shapes and settles no meaning, since those need the whole set.
    """
    sources = sources.located()
    if needs.labels == "export" and sources.masks and not sources.boxes:
        sources = replace(sources, boxes=left_by_tools(sources))  # They tell objects apart.
    dataset = pair(sources, needs, like)
    if needs.labels and not like:
        _settle(dataset, sources, needs.labels, needs)
    if needs.labels == "classes":
        dataset.examples = [*in_parts(dataset.examples, needs.teaches_classifier)]
    return dataset


def default_prompt(sources: Sources) -> str | None:
    """The kind of prompt that an option names, or else that the data folder holds, if any.

    In the editor's folder it is the commonest kind. Strokes that only stand in for masks are
    labels, and no prompt.
    """
    located, named = sources.located(), main_hint(sources.prompts.keys() - {"prior"})
    kind = named or main_hint(located.prompts)
    with collecting():  # Loading the set itself will give the warnings that apply.
        if located.is_edited and not named:
            examples = pair(located, Needs(optional=KINDS)).examples
            counts = Counter(each.marked_with() for each in examples)
            return next((each for each, _ in counts.most_common() if each), kind)
        if kind == "scribbles" and _strokes_only_stand_in(replace(located, split="all")):
            return main_hint(located.prompts.keys() & {"prior"})
    return kind


def _strokes_only_stand_in(sources: Sources) -> bool:
    examples = pair(sources, Needs(optional=["scribbles"])).examples
    stroked, masked = {each.name for each in examples if each.scribbles}, set()
    with suppress(InputError):  # It has no masks, or a fault that loading will report.
        masked = {each.name for each in pair(sources, Needs("object")).examples}
    return bool(stroked) and stroked.isdisjoint(masked)


def pair(sources: Sources, needs: Needs, like: Path | None = None) -> Dataset:
    """Do all of `load` but settle the labels' meaning. The `sources` have been located."""
    if missing := [kind for kind in needs.required if kind not in sources.prompts]:
        raise sources.missing(missing[0])
    wanted = {*needs.required, *needs.optional}
    prompts = {kind: place for kind, place in sources.prompts.items() if kind in wanted}
    strokes = sources.scribbles if needs.teaches_classifier and not sources.is_edited else None
    used = [*prompts.values(), *filter(None, [needs.labels and sources.masks, strokes])]
    pictures, files, folders, unread = find_pictures(sources, used, bool(needs.labels), like)

    found = _find_labels(sources, pictures, needs, bool(strokes)) if needs.labels else {}
    found |= {kind: find_paired(pictures, place, kind) for kind, place in prompts.items()}
    stand_ins = find_paired(pictures, strokes, "scribbles") if strokes else None
    if "box" in needs.required and not needs.labels:
        _add_yolo_backgrounds(pictures, found["box"])
    for each in found.values():
        files += each.files
        folders += each.folders
        for warning in () if pictures.is_single else each.unpaired:
            warn(*warning)
    files += stand_ins.files if stand_ins else []
    masks, shapes = (found[part].firsts if part in found else [] for part in _LABELS)
    dataset = Dataset(pictures, [], unread, files, folders, masks, shapes)
    _add_examples(dataset, sources, needs, found, stand_ins)
    return dataset


def _add_examples(
    dataset: Dataset,
    sources: Sources,
    needs: Needs,
    found: Mapping[str, Paired],
    stand_ins: Paired | None,
) -> None:
    # A folder in the editor is labelled bit by bit, so a picture not yet reached is no failure.
    is_unfinished = sources.is_edited and needs.requires_labels
    for name in names_in_split(dataset.pictures, sources.split):
        image, labels = dataset.pictures.paths[name], [found[e] for e in _LABELS if e in found]
        if needs.is_sparse and not any(name in e.found or name in e.why_not for e in labels):
            continue
        try:
            files = _files_of(name, image, Needs() if is_unfinished else needs, found, stand_ins)
        except InputError as error:
            dataset.left_out.append(str(error))
            continue
        files |= {"prompt_values": sources.prompt_values, "prior_channel": sources.prior_channel}
        reading = Reading(sources.axes, sources.pixel_size)
        dataset.examples.append(FileExample(name, image, **files, reading=reading))
    unsaved = f"no {' and '.join(['mask', *needs.required])} saved"
    if is_unfinished:
        if needs.teaches_classifier and sources.data:
            dataset.examples = [each.with_strokes_in(sources.data) for each in dataset.examples]
        waiting = (
            e for e in dataset.examples if not e.has_labels or {*needs.required} - {*e.hints}
        )
        dataset.skip(waiting, f"{unsaved}; left out")
    if needs.is_sparse and not (dataset.examples or dataset.left_out):
        raise InputError(f"{sources.masks}: holds no mask that is named as one of the pictures")
    if needs.requires_labels and not dataset.examples:
        raise InputError(f"no picture is usable: {next(iter(dataset.left_out), unsaved)}")


def _find_labels(
    sources: Sources, pictures: Pictures, needs: Needs, has_strokes: bool
) -> dict[str, Paired]:
    if pictures.like or (has_strokes and not sources.masks):
        return {"mask": find_masks(sources, pictures)}
    if needs.labels == "edit":
        return find_all_truths(sources, pictures)
    # What the editor lists as unmarked must not be learned from, or scored, as empty.
    is_complete = not needs.is_sparse and (needs.labels == "export" or not sources.is_edited)
    return find_truths(sources, is_complete, pictures)


def _add_yolo_backgrounds(pictures: Pictures, boxes: Paired) -> None:
    files = boxes.firsts
    if files and all(isinstance(each, Path) and each.suffix == ".txt" for each in files):
        for name in (name for name in pictures.paths if name not in boxes.found):
            warn(
                pictures.paths[name], "has no file of labels, which in YOLO's sets means no object"
            )
            boxes.found[name] = [Boxes(may_be_empty=True)]


def _files_of(
    name: str, image: Path, needs: Needs, found: Mapping[str, Paired], stand_ins: Paired | None
) -> dict[str, Any]:
    """Give one picture's files by the fields of `FileExample`, or say which one it lacks."""
    present = [part for part, each in found.items() if name in each.found]
    if needs.requires_labels and not {*_LABELS} & {*present}:
        labels = found.get("mask") or found["shapes"]
        if stand_ins and (name in stand_ins.found or not labels.found):
            return {"scribbles": stand_ins.of(name, image, "scribbles")}
        raise not_found(image, "mask", labels.source, labels.why_not.get(name, []))
    files = {part: found[part].of(name, image, part) for part in (*needs.required, *present)}
    for part in (part for part in found if part not in files):
        for warning in found[part].why_not.get(name, []):
            warn(*warning)
    return files


def _settle(dataset: Dataset, sources: Sources, use: Use, needs: Needs) -> None:
    from segcli.io.datasets.meaning import legend_of, list_files  # `predict` need not wait for it.

    legend = legend_of(sources, dataset.masks, dataset.shapes, use, needs.model_classes)
    legend = replace(legend, is_for_one_object=use == "object" and not needs.teaches_classifier)
    if use in ("object", "classes") and not sources.partial:  # To these, void is no background.
        legend = replace(legend, empty_slices=sources.empty_slices)
    dataset.read_by(legend.partial() if sources.partial else legend)
    if sources.partial:
        warn("--partial", "what is found outside the labels is not scored, so the scores flatter")
    if use in ("object", "classes") and dataset.masks and legend.form != "numbers":
        dataset.examples = seeded(dataset.examples, _boxes(dataset, sources), dataset.masks)
    dataset.inputs += list_files(sources, dataset.masks)
    dataset.inputs += [Path(dataset.classes.source)] if sources.classes else []
    # Prompts that this command does not use must not be overwritten either.
    for place in filter(None, (getattr(sources, each) for each in PARTS.values())):
        (dataset.folders if place.is_dir() else dataset.inputs).append(place)
    if dataset.classes.count > 2 and use != "edit":
        cause = "strokes tell only two classes; give it a mask, with void"
        dataset.left_out += [f"{each}: {cause}" for each in dataset.examples if not each.has_labels]
        dataset.examples = [each for each in dataset.examples if each.has_labels]


def _boxes(dataset: Dataset, sources: Sources) -> dict[str, Path | Boxes]:
    """Every picture's boxes. Their faults are reported only where they are the prompt."""
    if sources.boxes:
        with suppress(InputError), collecting():
            found = find_paired(dataset.pictures, sources.boxes, "box").found
            return {name: each[0] for name, each in found.items() if len(each) == 1}
    return {}
