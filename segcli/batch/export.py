"""Writing a data folder's masks in another tool's format, one picture at a time."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from segcli.arrays import VOID, ClassMap, Shape
from segcli.batch.writing import write_files
from segcli.cautions import caution, some
from segcli.errors import InputError, naming
from segcli.imaging.instances import UNNAMED, Instance, merged
from segcli.io.annotations.entry import class_order
from segcli.io.annotations.format import Exported, Labelled, Writer, copy
from segcli.io.annotations.shapes import BACKGROUND_NAME, IGNORED, is_background
from segcli.io.atomic import from_start, remove_drafts
from segcli.io.datasets.class_names import shape_classes
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.folders import visible_files, with_ending
from segcli.io.datasets.gathering import Dataset
from segcli.io.labels.objects import numbered_objects, objects_in
from segcli.io.object_record import ObjectRecord, read_record
from segcli.io.overwriting import write_output
from segcli.prompts.boxes import window_of
from segcli.workers.monitor import Failure
from segcli.workers.pool import Workers


@dataclass(frozen=True)
class Task:
    example: FileExample
    paths: list[Path]

    def __str__(self) -> str:
        return str(self.example)


def classes_of(dataset: Dataset) -> tuple[str, ...]:
    """The background first. Masks without classes take those of their boxes."""
    if dataset.classes.names:
        if not is_background(first := dataset.classes.names[0]):
            caution(first, "the first class is the background, and makes no objects")
        return dataset.classes.names
    names = shape_classes(dataset.examples) or class_order(map(_box_classes, dataset.examples))
    return BACKGROUND_NAME, *(names or [UNNAMED])


def plan(dataset: Dataset, writer: Writer) -> list[Task]:
    """A picture that already lies where its copy would go needs none."""
    tasks = []
    for example in dataset.examples:
        files, image = writer.files(example.name, example.image), example.image.resolve()
        paths = [path for path in files if not (files[path] is copy and path.resolve() == image)]
        tasks.append(Task(example, paths))
    _warn_of_mixing(dataset, writer, {path for task in tasks for path in task.paths})
    return tasks


def _warn_of_mixing(dataset: Dataset, writer: Writer, paths: set[Path]) -> None:
    """Tools read whole folders, so what else lies in one joins the data set."""
    endings, known = (
        {path.suffix for path in paths},
        {*paths, *writer.shared_paths, *dataset.inputs},
    )
    for folder in filter(Path.is_dir, sorted({path.parent for path in paths})):
        for file in (
            each for each in with_ending(visible_files(folder), endings) if each not in known
        ):
            caution(file, "lies among the exported files, but is not of this export")
    pictures, output = dataset.pictures, writer.output.resolve()
    if paths and pictures.is_nested and pictures.folder.resolve() in output.parents:
        caution(writer.output, "lies among the pictures, so --recursive will take its copies too")


def export(writer: Writer, tasks: Sequence[Task], workers: Workers) -> Iterator[Exported | Failure]:
    """One outcome a task, once its own files are written."""
    remove_drafts(path for task in tasks for path in task.paths)
    for outcome in workers.map(partial(_encode, writer), tasks):
        if isinstance(outcome, Failure):
            yield outcome
        else:
            files, exported = outcome
            yield write_files(files) or exported


def finish(writer: Writer, pictures: Iterator[Exported]) -> None:
    """Write what the whole set shares, unless no picture comes."""
    if (first := next(pictures, None)) is None:
        return
    contents = writer.shared(chain([first], pictures))
    deque(pictures, 0)  # a format that shares nothing has not asked for them
    for path, content in zip(writer.shared_paths, contents, strict=True):
        with from_start(content) as file:
            write_output(path, file)


def _encode(writer: Writer, task: Task) -> tuple[Mapping[Path, bytes], Exported]:
    example, shape = task.example, task.example.view().shape
    objects, void = _from_shapes(example, shape) if example.shapes else _from_mask(example, shape)
    if len(writer.classes) > 2 and any(each.label == UNNAMED for each in objects):
        caution(example, f"no box gives its class, so that is {UNNAMED}; name them with --boxes")
    with naming(example):
        if unnamed := {each.label for each in objects} - {*writer.classes[1:]}:
            raise InputError(f"it holds {some(sorted(unnamed))}, which is not among the classes")
        picture = Labelled(example.name, example.image, shape, objects, void)
        encoders = writer.files(example.name, example.image)
        files = {path: encoders[path](picture) for path in task.paths}
        return files, Exported(example.name, writer.entry(picture))


def _from_shapes(example: FileExample, shape: Shape) -> tuple[list[Instance], Instance]:
    drawn = [each for each in example.draw_shapes(shape) if each.area]
    rest = (IGNORED, *example.classes.names[:1])
    objects = [each for each in drawn if not (each.label in rest or is_background(each.label))]
    return objects, merged([each for each in drawn if each.label == IGNORED], label=IGNORED)


def _from_mask(example: FileExample, shape: Shape) -> tuple[list[Instance], Instance]:
    labels = example.class_map(shape)
    claims = _claims(example, labels)
    objects = objects_in(labels, example.classes.names, claims)
    if len(objects) < len(claims):
        caution(example, "has a box that is empty or repeats another, and so makes no object")
    return objects, Instance.of(labels == VOID, label=IGNORED)


def _claims(example: FileExample, labels: ClassMap) -> list[Instance]:
    """What tells its objects apart: the cuts that made the mask, its boxes, or its own numbers."""
    assert example.mask is not None
    boxes = [
        Instance.of(labels[window] > 0, window[0].start, window[1].start, label=each.category.name)
        for each in example.boxes(labels.shape).objects
        if each.box and (window := window_of(each.box))
    ]
    cuts = _recorded(example)
    if cuts and _are_unnamed(each.label for each in boxes):
        return cuts.objects
    if cuts and len(cuts.objects) == len(boxes) and all(map(_fits, cuts.objects, boxes)):
        return [replace(cut, label=box.label) for cut, box in zip(cuts.objects, boxes, strict=True)]
    if boxes or example.classes.names:
        return boxes
    return numbered_objects(example.mask, labels, may_be_classes=True)


def _box_classes(example: FileExample) -> tuple[Sequence[str], Sequence[str]]:
    """Those that are listed, and those that `_claims` will give."""
    with suppress(InputError):  # which the picture's own turn will report
        listed, used = example.box_classes()
        if _are_unnamed(used) and (cuts := _recorded(example)):
            return listed or cuts.listed, [each.label for each in cuts.objects]
        return listed, used if used or listed else [UNNAMED]
    return (), ()


def _recorded(example: FileExample) -> ObjectRecord | None:
    record = example.mask and read_record(example.mask)
    return record if record and record.are_boxed else None


def _are_unnamed(labels: Iterable[str]) -> bool:
    return {*labels} <= {UNNAMED}


def _fits(cut: Instance, boxed: Instance) -> bool:
    """Whether it could have come from that box."""
    return not cut.area or merged([cut, boxed]).area < cut.area + boxed.area
