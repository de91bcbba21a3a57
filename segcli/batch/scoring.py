"""What a worker does with one picture for `eval`: score each model and each other tool's mask."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from segcli.arrays import VOID, ClassMap
from segcli.batch.in_space import mask_file
from segcli.batch.other_tools import OtherMask, legend_for
from segcli.batch.targets import map_ending
from segcli.batch.thumbnails import Thumbnails, thumbnails
from segcli.batch.writing import origin_of
from segcli.errors import InputError, naming
from segcli.io.atomic import from_start
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.loader import Dataset
from segcli.io.datasets.pairing import find_paired
from segcli.io.object_record import ObjectRecord, with_record
from segcli.io.origin import stamped
from segcli.training.scores import Result
from segcli.training.scoring import Comparison, Scorer
from segcli.warnings import warn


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
    scorer: Scorer,
) -> list[Task]:
    """A task for each example. One that lacks a prediction joins `dataset.left_out` instead."""
    found = {
        row: find_paired(dataset.pictures, path, "prediction") for row, path in predictions.items()
    }
    dataset.inputs += [file for each in found.values() for file in each.files]
    classes = dataset.classes if scorer.classes else None
    legends = {row: legend_for(found[row], classes, scorer.has_objects) for row in found}
    tasks = []
    for example in dataset.examples:
        try:
            masks = {
                row: found[row].of(example.picture_name, example.image, "prediction")
                for row in found
            }
        except InputError as error:
            dataset.left_out.append(str(error))
            continue
        targets = {row: e / (example.name + map_ending(example)) for row, e in folders.items()}
        if targets and example.reading.part:
            warn(example.image, "is scored in parts, so it gets no mask here; use predict")
            targets = {}
        tasks.append(Task(example, {r: OtherMask(masks[r], legends[r]) for r in masks}, targets))
    return tasks


def score_picture(scorer: Scorer, illustrate: bool, task: Task) -> Scored:
    """If any row fails, the picture is dropped from all."""
    example, comparison = task.example, scorer.compare(task.example)
    shape = comparison.marks.shape
    for row, file in task.predictions.items():
        theirs = file.read(example, shape, scorer.classes)
        with naming(example):
            scorer.add(comparison, row, theirs)
    # The true mask is behind a prediction only where the prompt was made from it.
    source = example if scorer.simulated else replace(example, mask=None, shapes=None)
    files = {}
    for row, path in task.targets.items():
        origin = origin_of(row, scorer.models[row], source, scorer.simulated)
        files[path] = stamped(_mask_file(path, comparison, row), origin)
    has_mixed = not (example.classes.names or example.legend.is_partial or example.has_objects)
    mostly_mixed = has_mixed and _is_mostly_void(example.class_map(shape))
    pictures = (
        thumbnails(comparison, bool(example.hints or scorer.simulated)) if illustrate else None
    )
    return Scored(example.name, comparison.results, mostly_mixed, files, pictures)


def _mask_file(path: Path, comparison: Comparison, row: str) -> bytes:
    """Where objects are scored, it records them, so that `--predictions` scores it alike."""
    labels = comparison.labels[row]
    with from_start(mask_file(path, labels, comparison.geometry)) as file:
        data = file.read()
    record = ObjectRecord([*labels.all_objects], are_separated=True) if comparison.numbers else None
    return with_record(data, record) if record else data


def _is_mostly_void(class_map: ClassMap) -> bool:
    """Whether over a third of what is not background is void."""
    return bool(3 * np.count_nonzero(class_map == VOID) > np.count_nonzero(class_map))
