"""What a worker does with one picture for `eval`: score each model and each other tool's mask."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segcli.arrays import UNKNOWN, VOID, ClassMap, Shape
from segcli.batch.thumbnails import Thumbnails, thumbnails
from segcli.batch.writing import mask_file, origin_of
from segcli.decoders.segmentation import Segmentation
from segcli.errors import InputError, naming
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.loader import Dataset
from segcli.io.datasets.pairing import Paired, find_paired
from segcli.io.labels.class_lists import FILE_NAME, read_classes
from segcli.io.labels.legend import Legend, renumbered
from segcli.io.labels.masks import read_prediction
from segcli.io.labels.settling import settle, summaries_of
from segcli.io.origin import stamped
from segcli.training.scores import Result
from segcli.training.scoring import Scorer


class OtherMask(NamedTuple):
    """Another tool's mask and, where classes are scored, what its values mean."""

    path: Path
    legend: Legend | None


@dataclass(frozen=True)
class Task:
    example: FileExample
    predictions: Mapping[str, OtherMask]
    """Each other tool's mask, by the name of its row."""
    targets: Mapping[str, Path]
    """Where to write each model's mask, by the name of its row."""

    def __str__(self) -> str:
        return str(self.example)


@dataclass(frozen=True)
class Scored:
    name: str
    results: Mapping[str, Result]
    mostly_mixed: bool
    files: Mapping[Path, bytes] = field(default_factory=dict)
    thumbnails: Thumbnails | None = None


def tasks_for(
    dataset: Dataset,
    predictions: Mapping[str, Path],
    folders: Mapping[str, Path],
    has_classes: bool,
) -> list[Task]:
    """A task for each example. One that lacks a prediction joins `dataset.left_out` instead."""
    found = {
        row: find_paired(dataset.pictures, path, "prediction") for row, path in predictions.items()
    }
    dataset.inputs += [file for each in found.values() for file in each.files]
    legends = {row: _legend(found[row], dataset) if has_classes else None for row in found}
    tasks = []
    for example in dataset.examples:
        try:
            masks = {row: found[row].of(example.name, example.image, "prediction") for row in found}
        except InputError as error:
            dataset.left_out.append(str(error))
            continue
        targets = {row: folder / f"{example.name}.png" for row, folder in folders.items()}
        tasks.append(Task(example, {r: OtherMask(masks[r], legends[r]) for r in masks}, targets))
    return tasks


def _legend(masks: Paired, dataset: Dataset) -> Legend:
    """Another tool's values mean what the true masks' do, unless its folder has its own list."""
    files, own = [each[0] for each in masks.found.values()], masks.source / FILE_NAME
    listed = read_classes(own) if own.is_file() else dataset.classes
    return settle(summaries_of(files), replace(listed, void=listed.void or None), "classes")


def score_picture(scorer: Scorer, illustrate: bool, task: Task) -> Scored:
    """If any row fails, the picture is dropped from all."""
    example, comparison = task.example, scorer.compare(task.example)
    shape = comparison.marks.shape
    for row, file in task.predictions.items():
        theirs = _read_other(example, file, shape)
        with naming(example):
            scorer.add(comparison, row, theirs)
    # The true mask is behind a prediction only where the prompt was made from it.
    source = example if scorer.simulated else replace(example, mask=None, shapes=None)
    files = {}
    for row, path in task.targets.items():
        origin = origin_of(row, scorer.models[row], source, scorer.simulated)
        files[path] = stamped(mask_file(comparison.labels[row]), origin)
    mostly_mixed = not example.classes.names and _is_mostly_void(example.class_map(shape))
    pictures = (
        thumbnails(comparison, bool(example.hints or scorer.simulated)) if illustrate else None
    )
    return Scored(example.name, comparison.results, mostly_mixed, files, pictures)


def _is_mostly_void(class_map: ClassMap) -> bool:
    """Whether over a third of what is not background is void."""
    return bool(3 * np.count_nonzero(class_map == VOID) > np.count_nonzero(class_map))


def _read_other(example: FileExample, theirs: OtherMask, shape: Shape) -> Segmentation:
    path, legend = theirs
    if legend is None:
        sides = read_prediction(path, example.legend.foreground)
        return Segmentation.of_mask(example.fitted(sides, path, shape) >= UNKNOWN)
    indices = example.fitted(legend.class_map(path), path, shape)
    with naming(path):
        labels = renumbered(indices, legend.classes.names, example.classes)
    labels[labels == VOID] = 0
    return Segmentation(labels, classes=example.classes.names)
