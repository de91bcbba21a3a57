"""Scoring models, and other tools' masks, against the true masks."""

import heapq
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segcli.arrays import UNKNOWN, VOID, ClassMap, Shape
from segcli.batch.thumbnails import Thumbnails, thumbnails
from segcli.batch.writing import mask_file, origin_of, write_files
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
from segcli.prompts.kinds import NONE, kind_of
from segcli.training.guarantee import Guarantee
from segcli.training.scores import Result, Row
from segcli.training.scoring import Scorer
from segcli.training.tally import Tally
from segcli.workers.monitor import Failure, Monitor
from segcli.workers.pool import Workers

GALLERY_SIZE = 100


@dataclass
class Evaluation:
    """What the reports are made from. All rows cover the same pictures."""

    prompt: str
    mixed: str
    rows: list[Row] = field(default_factory=list)
    gallery: dict[str, Thumbnails] = field(default_factory=dict)
    """The worst pictures come first."""
    mostly_mixed: list[str] = field(default_factory=list)
    """The pictures in which 128 may really be a class."""
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """All that qualifies the figures."""
    guarantee: Guarantee | None = None

    @property
    def headline(self) -> str:
        """The loss that the field ranks by: GrabCut's needs a prompt that bounds the object."""
        return "grabcut" if {"trimap", "box"} & {*self.prompt.split()} else "pascal"

    @property
    def measures(self) -> list[str]:
        """The columns. Only relaxed models leave pixels undecided, so that one is often dropped."""
        measures = dict.fromkeys(measure for row in self.rows for measure in row.measures)
        if not any(each["undecided"] for row in self.rows for each in row.per_image.values()):
            del measures["undecided"]
        return list(measures)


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


def row_names(sources: Sequence[str]) -> list[str]:
    """The shortest of stem, path and numbered path that tells each model or folder apart."""
    paths = [Path(source).absolute() for source in sources]
    stems = [path.stem if path.suffix == ".json" else path.name for path in paths]
    names = [s if stems.count(s) == 1 else whole for s, whole in zip(stems, sources, strict=True)]
    counts = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [name if n == 1 else f"{name} ({n})" for name, n in zip(names, counts, strict=True)]


def mask_folders(output: Path | None, rows: Sequence[str]) -> dict[str, Path]:
    """One model's masks go into `output`; several models get a folder each inside it."""
    if output is None or len(rows) == 1:
        return dict.fromkeys(rows, output) if output else {}
    return {row: output / re.sub(r"[/\\:]+", "-", row).strip(".-") for row in rows}


def plan(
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


def prepare(
    scorer: Scorer, dataset: Dataset, tasks: Sequence[Task], workers: Workers, tally: Tally
) -> None:
    """Fail now if a model cannot answer the prompts, or cannot be certified on these pictures."""
    kinds = {kind_of([*task.example.hints, scorer.simulated or ""]) or NONE for task in tasks}
    for row, model in scorer.models.items():
        model.prepare(kinds, row)
    tally.catalogue.read(dataset.examples, workers, Monitor())
    tally.exclude_training(scorer.models, kinds, [task.example.name for task in tasks])


def score(
    scorer: Scorer, tasks: Sequence[Task], workers: Workers, illustrate: bool
) -> Iterator[Scored | Failure]:
    """Yield each task's outcome, once its masks are written."""
    for outcome in workers.map(partial(_score, scorer, illustrate), tasks):
        yield outcome if isinstance(outcome, Failure) else write_files(outcome.files) or outcome


def _score(scorer: Scorer, illustrate: bool, task: Task) -> Scored:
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


def collect(outcomes: Iterable[Scored], prompt: str, scorer: Scorer, tally: Tally) -> Evaluation:
    """Keep every score, but thumbnails only of the pictures that the first row does worst on."""
    evaluation = Evaluation(prompt, scorer.mixed)
    worst: list[tuple[float, str, Thumbnails]] = []
    for scored in outcomes:
        if not tally.add(scored.name, scored.results):
            continue
        if scored.mostly_mixed:
            evaluation.mostly_mixed.append(scored.name)
        if scored.thumbnails:
            loss = next(iter(scored.results.values())).scores[evaluation.headline]
            heapq.heappush(worst, (loss, scored.name, scored.thumbnails))
            if len(worst) > GALLERY_SIZE:
                heapq.heappop(worst)
    evaluation.rows = tally.rows(scorer.classes, scorer.models)
    for _, name, pictures in sorted(worst, reverse=True):
        if name in evaluation.rows[0].results:
            evaluation.gallery[name] = pictures
    return evaluation
