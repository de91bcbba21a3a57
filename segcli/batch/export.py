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
from segcli.imaging.class_list import Category, Classes, is_background
from segcli.imaging.instances import UNNAMED
from segcli.imaging.labels import Labels
from segcli.imaging.morphology import dilate
from segcli.io.atomic import from_start, remove_drafts
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.loader import Dataset
from segcli.io.datasets.objects import box_classes, labels_of
from segcli.io.formats.copies import Levels, levels_of
from segcli.io.formats.entry import Entry, class_order
from segcli.io.formats.format import Exported, Format, Labelled, copy
from segcli.io.formats.shapes import class_map, with_void
from segcli.io.layout.folders import visible_files, with_ending
from segcli.io.layout.tree import split_of, top_folder
from segcli.io.origin import stamped
from segcli.io.overwriting import check_output_folders, check_outputs, write_output
from segcli.warnings import some, warn
from segcli.workers.monitor import Failure
from segcli.workers.pool import Workers

_RIM = 3  # Void within this many pixels of a label only marks an uncertain border.


@dataclass(frozen=True)
class Task:
    example: FileExample
    name: str
    split: str | None
    paths: list[Path]

    def __str__(self) -> str:
        return str(self.example)


def classes_of(dataset: Dataset) -> tuple[Category, ...]:
    """List the classes, the background first. Masks without classes take those of their boxes."""
    classes = dataset.classes
    ids = dict(classes.categories)
    if classes.names and not is_background(first := classes.names[0]):
        warn(first, "the first class is the background, and makes no objects")
    names = [*(classes.names[1:] or (ids if dataset.shapes else ()))]
    if not names:
        boxed = class_order(map(box_classes, dataset.examples)) or [UNNAMED]
        names = [*dict.fromkeys(classes.titles[1] if each == UNNAMED else each for each in boxed)]
    return Category(classes.titles[0]), *(Category(n, ids.get(n)) for n in names)


def plan(dataset: Dataset, format: Format) -> list[Task]:
    """Decide every file's path, and refuse an export that cannot work or would replace an input."""
    if format.uses_class_map:
        Classes.checked(format.classes, source="the classes for this format")
    tasks, splits = [], [*map(_split_of, dataset.examples)]
    is_split = len({each or "train" for each in splits}) > 1
    for example, split in zip(dataset.examples, splits, strict=True):
        name = format.name_in(split or "train", example.name) if is_split else example.name
        files, image = format.files(name, example.image), example.image.resolve()
        # A picture that already lies where its copy would go needs none.
        paths = [path for path in files if not (files[path] is copy and path.resolve() == image)]
        tasks.append(Task(example, name, split, paths))
    paths = [path for task in tasks for path in task.paths]
    _warn_of_mixing(dataset, format, paths)
    check_output_folders([] if format.shared_paths == [format.output] else [format.output], [])
    check_outputs(format.shared_paths, dataset.inputs, *paths)
    return tasks


def export(
    format: Format, tasks: Sequence[Task], workers: Workers, keeps_void: bool = True
) -> Iterator[Exported | Failure]:
    """Write each picture's own files, and yield one outcome for each task."""
    remove_drafts(path for task in tasks for path in task.paths)
    format = replace(format, levels=_shared_levels(format, tasks, workers))
    for outcome in workers.map(partial(_encode, format, keeps_void), tasks):
        if isinstance(outcome, Failure):
            yield outcome
        else:
            files, exported = outcome
            yield write_files(files) or exported


def finish(format: Format, pictures: Iterator[Exported]) -> None:
    """Write the files that the whole set shares, unless every picture failed."""
    if (first := next(pictures, None)) is None:
        return
    files = format.shared_files(chain([first], pictures))
    deque(pictures, 0)  # Each picture is exported when it is asked for, which the format may skip.
    for path, content in files.items():
        with from_start(content) as file:
            write_output(path, file)


def _split_of(example: FileExample) -> str | None:
    return _entry_of(example).split or split_of(top_folder(example.name))


def _entry_of(example: FileExample) -> Entry:
    with suppress(InputError):  # Reading the picture's labels will report it.
        return example.read_shapes() if example.shapes else example.listed_boxes()
    return Entry()


def _warn_of_mixing(dataset: Dataset, format: Format, paths: Sequence[Path]) -> None:
    """Tools read whole folders, so whatever else lies in one joins the data set."""
    endings = {path.suffix for path in paths}
    known = {*paths, *format.shared_paths, *dataset.inputs}
    for folder in filter(Path.is_dir, sorted({path.parent for path in paths})):
        for file in with_ending(visible_files(folder), endings):
            if file not in known:
                warn(file, "lies among the exported files, but is not of this export")
    pictures, output = dataset.pictures, format.output.resolve()
    if paths and pictures.is_nested and pictures.folder.resolve() in output.parents:
        warn(format.output, "lies among the pictures, so --recursive will take its copies too")


def _shared_levels(format: Format, tasks: Sequence[Task], workers: Workers) -> Levels:
    """Find one black and one white for all the deep pictures that the format needs in 8 bits."""
    images = [task.example.image for task in tasks if format.converts(task.example.image)]
    found = [each for each in workers.map(levels_of, images) if isinstance(each, Levels)]
    blacks, whites = zip(*found or [Levels()], strict=True)
    return Levels(min(blacks), max(whites))


def _encode(format: Format, keeps_void: bool, task: Task) -> tuple[Mapping[Path, bytes], Exported]:
    example = task.example
    image = example.view().image
    if image.is_stack and not format.has_slices:
        raise InputError(f"{example}: this format cannot hold a stack; use geojson or imagej")
    labels = labels_of(example, image.shape)
    if not keeps_void:
        labels = replace(labels, class_map=np.where(labels.class_map == VOID, 0, labels.class_map))
    is_unnamed = any(each.label == UNNAMED for each in labels.all_objects)
    if is_unnamed and len(format.numbers) > 1 and not example.classes.names:
        warn(example, f"no box gives its class, so that is {UNNAMED}; name them with --boxes")
    with naming(example):
        labels, origin = _for(format, labels), example.origin
        origin = origin and replace(origin, output="export")
        picture = Labelled(
            task.name, example.image, labels, _entry_of(example), task.split, origin, image.geometry
        )
        encoders = format.files(task.name, example.image)
        files = {path: encoders[path](picture) for path in task.paths}
        if origin and format.stamps_origin:
            path = format.labels_path(task.name)
            files[path] = stamped(files[path], origin)
        return files, Exported(task.name, task.split, format.summary(picture, files))


def _for(format: Format, labels: Labels) -> Labels:
    """Check that the format can hold the labels, and number them by the export's classes."""
    if unnamed := {each.label for each in labels.all_objects} - format.numbers.keys():
        raise InputError(f"it holds {some(sorted(unnamed))}, which is not among the classes")
    if "void" in format.cannot_hold and not dilate(labels.class_map != VOID, _RIM).all():
        raise InputError(
            "parts of it are not labelled, which this format would call background; "
            "label them, or give --mixed background"
        )
    if not format.uses_class_map:
        return labels
    numbered = class_map(with_void(labels), labels.class_map.shape, Classes(format.classes))
    return Labels(numbered, labels.all_objects, format.classes)
