"""Writing a data folder's labels in another tool's format, one picture at a time."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from segcli.arrays import VOID
from segcli.batch.writing import write_files
from segcli.errors import InputError, naming
from segcli.imaging.class_list import Category, is_background
from segcli.imaging.instances import UNNAMED
from segcli.io.atomic import from_start, remove_drafts
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.folders import visible_files, with_ending
from segcli.io.datasets.gathering import Dataset
from segcli.io.datasets.objects import box_classes, labels_of
from segcli.io.datasets.tree import split_of, top_folder
from segcli.io.formats.copies import Levels, levels_of
from segcli.io.formats.entry import Entry, class_order
from segcli.io.formats.format import Exported, Labelled, Writer, copy
from segcli.io.overwriting import write_output
from segcli.warnings import some, warn
from segcli.workers.monitor import Failure
from segcli.workers.pool import Workers


@dataclass(frozen=True)
class Task:
    example: FileExample
    name: str
    split: str | None
    paths: list[Path]

    def __str__(self) -> str:
        return str(self.example)


def classes_of(dataset: Dataset) -> tuple[Category, ...]:
    """The background first. Masks without classes take those of their boxes."""
    classes = dataset.classes
    ids = dict(classes.categories)
    if classes.names and not is_background(first := classes.names[0]):
        warn(first, "the first class is the background, and makes no objects")
    names = [*(classes.names[1:] or (ids if dataset.shapes else ()))]
    if not names:
        boxed = class_order(map(box_classes, dataset.examples)) or [UNNAMED]
        names = [*dict.fromkeys(classes.titles[1] if each == UNNAMED else each for each in boxed)]
    return Category(classes.titles[0]), *(Category(n, ids.get(n)) for n in names)


def plan(dataset: Dataset, writer: Writer) -> list[Task]:
    """A picture that already lies where its copy would go needs none."""
    tasks, splits = [], [*map(_split_of, dataset.examples)]
    is_split = len({each or "train" for each in splits}) > 1
    for example, split in zip(dataset.examples, splits, strict=True):
        name = writer.name_in(split or "train", example.name) if is_split else example.name
        files, image = writer.files(name, example.image), example.image.resolve()
        paths = [path for path in files if not (files[path] is copy and path.resolve() == image)]
        tasks.append(Task(example, name, split, paths))
    _warn_of_mixing(dataset, writer, {path for task in tasks for path in task.paths})
    return tasks


def _split_of(example: FileExample) -> str | None:
    """As its labels' format has it, or else as its folder is called."""
    return _entry_of(example).split or split_of(top_folder(example.name))


def _entry_of(example: FileExample) -> Entry:
    with suppress(InputError):  # which the picture's own turn will report
        return example.read_shapes() if example.shapes else example.listed_boxes()
    return Entry()


def _warn_of_mixing(dataset: Dataset, writer: Writer, paths: set[Path]) -> None:
    """Tools read whole folders, so what else lies in one joins the data set."""
    endings = {path.suffix for path in paths}
    known = {*paths, *writer.shared_paths, *dataset.inputs}
    for folder in filter(Path.is_dir, sorted({path.parent for path in paths})):
        for file in with_ending(visible_files(folder), endings):
            if file not in known:
                warn(file, "lies among the exported files, but is not of this export")
    pictures, output = dataset.pictures, writer.output.resolve()
    if paths and pictures.is_nested and pictures.folder.resolve() in output.parents:
        warn(writer.output, "lies among the pictures, so --recursive will take its copies too")


def export(
    writer: Writer, tasks: Sequence[Task], workers: Workers, keeps_void: bool = True
) -> Iterator[Exported | Failure]:
    """One outcome a task, once its own files are written."""
    remove_drafts(path for task in tasks for path in task.paths)
    writer = replace(writer, levels=_shared_levels(writer, tasks, workers))
    for outcome in workers.map(partial(_encode, writer, keeps_void), tasks):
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


def _shared_levels(writer: Writer, tasks: Sequence[Task], workers: Workers) -> Levels:
    """One black and one white for all the deep pictures that the format needs in 8 bits."""
    images = [task.example.image for task in tasks if writer.converts(task.example.image)]
    found = [each for each in workers.map(levels_of, images) if isinstance(each, Levels)]
    blacks, whites = zip(*found or [Levels()], strict=True)
    return Levels(min(blacks), max(whites))


def _encode(writer: Writer, keeps_void: bool, task: Task) -> tuple[Mapping[Path, bytes], Exported]:
    example, names = task.example, writer.numbers
    labels = labels_of(example, example.view().shape)
    if not keeps_void:
        labels = replace(labels, class_map=np.where(labels.class_map == VOID, 0, labels.class_map))
    is_unnamed = any(each.label == UNNAMED for each in labels.objects)
    if is_unnamed and len(names) > 1 and not example.classes.names:
        warn(example, f"no box gives its class, so that is {UNNAMED}; name them with --boxes")
    with naming(example):
        if unnamed := {each.label for each in labels.objects} - names.keys():
            raise InputError(f"it holds {some(sorted(unnamed))}, which is not among the classes")
        origin = (own := example.origin) and replace(own, output="export")
        picture = Labelled(task.name, example.image, labels, _entry_of(example), task.split, origin)
        encoders = writer.files(task.name, example.image)
        files = {path: encoders[path](picture) for path in task.paths}
        return files, Exported(task.name, task.split, writer.entry(picture))
