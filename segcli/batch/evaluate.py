"""Scoring models, and other tools' masks, against the true masks."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from segcli.arrays import BACKGROUND, UNKNOWN, Bools, Labels, Picture
from segcli.batch.thumbnails import Thumbnails, thumbnails
from segcli.batch.writing import origin_of, write_files
from segcli.errors import InputError, naming
from segcli.io.datasets.dataset import Dataset
from segcli.io.datasets.example import Example
from segcli.io.datasets.partners import find_partners
from segcli.io.images.encoding import mask_png
from segcli.io.labels.masks import read_prediction
from segcli.io.origin import stamped
from segcli.model.segmentation import Union, caution_if_empty, joint_marks, segment_objects
from segcli.model.segmenter import Segmentation, Segmenter
from segcli.prompts.marks import as_labels
from segcli.prompts.prompt import Click, Prompt
from segcli.training.clicks import clicks_to_reach
from segcli.training.losses import Truth, resolve_loss
from segcli.training.scores import Evaluation, Row, Scores
from segcli.workers.pool import Failure, Workers

GALLERY_SIZE = 100
_CLICK_TARGETS = {"clicks_85": 0.85, "clicks_90": 0.90}


@dataclass(frozen=True)
class Task:
    example: Example
    predictions: Mapping[str, Path]  # by row: another tool's mask
    targets: Mapping[str, Path]  # by row: where to write the model's mask

    def __str__(self) -> str:
        return str(self.example)


@dataclass(frozen=True)
class Scored:
    name: str
    scores: Mapping[str, Scores]  # by row
    mostly_mixed: bool
    files: Mapping[Path, bytes] = field(default_factory=dict)
    thumbnails: Thumbnails | None = None


@dataclass(frozen=True)
class Scorer:
    """What a worker does with one task. If any row fails, the picture is dropped from all."""

    models: Mapping[str, Segmenter]
    kind: str | None
    mixed: str = "ignore"
    losses: Sequence[str] = ("grabcut", "pascal", "boundary")
    brier: bool = False
    illustrate: bool = False

    def __call__(self, task: Task) -> Scored:
        example = task.example
        picture = example.picture()
        labels, prompts = example.truth(picture.shape), example.prompts(picture.shape)
        marks = joint_marks(prompts, picture.shape)
        truth = Truth.of(labels, marks, self.mixed)
        scores, masks = {}, {}
        for row, (result, extras) in self._results(task, picture, prompts, labels):
            with naming(example):
                scores[row], masks[row] = self._scores(result, truth) | extras, result.mask
        return Scored(
            example.name,
            scores,
            mostly_mixed=bool(3 * np.sum(labels == UNKNOWN) > np.sum(labels != BACKGROUND)),
            files={
                path: self._file(row, example, masks[row]) for row, path in task.targets.items()
            },
            thumbnails=thumbnails(picture, marks, truth, masks) if self.illustrate else None,
        )

    def _file(self, row: str, example: Example, mask: Bools) -> bytes:
        """The true mask is behind a prediction only where the prompt was made from it."""
        simulated = "clicks" if self.kind == "clicks" else example.simulated
        example = replace(example, simulated=simulated, mask=example.mask if simulated else None)
        return stamped(mask_png(mask), origin_of(row, self.models[row], example))

    def _results(
        self, task: Task, picture: Picture, prompts: Sequence[Prompt], labels: Labels
    ) -> Iterator[tuple[str, tuple[Union, Scores]]]:
        for row, model in self.models.items():
            with naming(task):
                if self.kind == "clicks":
                    outcome = self._click(model, picture, prompts[0], labels)
                else:
                    outcome = segment_objects(model, picture, prompts, confidence=self.brier), {}
            caution_if_empty(task, outcome[0])
            yield row, outcome
        for row, path in task.predictions.items():
            theirs = read_prediction(path, task.example.foreground)
            mask = task.example.fitted(theirs, path, picture.shape) >= UNKNOWN
            yield row, (Union(mask), {})

    def _click(
        self, model: Segmenter, picture: Picture, prompt: Prompt, labels: Labels
    ) -> tuple[Union, Scores]:
        last: Segmentation | None = None

        def segment(clicks: tuple[Click, ...]) -> Bools:
            nonlocal last
            last = model.segment(picture, replace(prompt, clicks=clicks))
            return last.mask

        if self.mixed != "ignore":
            labels = as_labels(Truth.of(labels, labels, self.mixed).foreground)
        counts, mask = clicks_to_reach(segment, labels, tuple(_CLICK_TARGETS.values()))
        confidence = last.confidence() if last and self.brier else None
        return Union(mask, confidence), dict(zip(_CLICK_TARGETS, counts, strict=True))

    def _scores(self, result: Union, truth: Truth) -> Scores:
        scores = {name: truth.score(resolve_loss(name), result.mask) for name in self.losses}
        if self.brier:  # a mask without a confidence map is sure of itself
            chance = result.mask if result.confidence is None else result.confidence
            scores["brier"] = truth.brier(chance.astype(np.float32, copy=False))
        scores["undecided"] = min(result.undecided / max(int(truth.unknown.sum()), 1), 1.0)
        return scores


def row_names(sources: Sequence[str]) -> list[str]:
    """The shortest of stem, path and numbered path that tells each model or folder apart."""
    paths = [Path(source).absolute() for source in sources]
    stems = [path.stem if path.suffix == ".json" else path.name for path in paths]
    names = [s if stems.count(s) == 1 else whole for s, whole in zip(stems, sources, strict=True)]
    counts: Counter[str] = Counter()
    numbered = []
    for name in names:
        counts[name] += 1
        numbered.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return numbered


def mask_folders(output: Path | None, rows: Sequence[str]) -> dict[str, Path]:
    """One model's masks go into `output`; several models get a folder each inside it."""
    if output is None or len(rows) == 1:
        return dict.fromkeys(rows, output) if output else {}
    return {row: output / re.sub(r"[/\\:]+", "-", row).strip(".-") for row in rows}


def plan(
    dataset: Dataset, predictions: Mapping[str, Path], folders: Mapping[str, Path]
) -> list[Task]:
    """A task for each example. One that lacks a prediction joins `dataset.left_out` instead."""
    found = {
        row: find_partners(dataset.pictures, path, "prediction")
        for row, path in predictions.items()
    }
    dataset.inputs += [file for each in found.values() for file in each.files]
    tasks = []
    for example in dataset.examples:
        try:
            masks = {row: found[row].of(example.name, example.image, "prediction") for row in found}
        except InputError as error:
            dataset.left_out.append(str(error))
            continue
        targets = {row: folder / f"{example.name}.png" for row, folder in folders.items()}
        tasks.append(Task(example, masks, targets))
    return tasks


def score(scorer: Scorer, tasks: Sequence[Task], workers: Workers) -> Iterator[Scored | Failure]:
    """One outcome a task, once its masks are written."""
    for outcome in workers.map(scorer, tasks):
        yield outcome if isinstance(outcome, Failure) else write_files(outcome.files) or outcome


def collect(results: Iterable[Scored], prompt: str, mixed: str) -> Evaluation:
    """Keep every score, but thumbnails only of the pictures that the first row does worst on."""
    evaluation = Evaluation(prompt, mixed)
    rows: dict[str, Row] = {}
    worst: list[tuple[float, str, Thumbnails]] = []
    for result in results:
        for row, scores in result.scores.items():
            rows.setdefault(row, Row(row)).per_image[result.name] = scores
        if result.mostly_mixed:
            evaluation.mostly_mixed.append(result.name)
        if result.thumbnails:
            loss = next(iter(result.scores.values()))[evaluation.headline]
            heapq.heappush(worst, (loss, result.name, result.thumbnails))
            if len(worst) > GALLERY_SIZE:
                heapq.heappop(worst)
    evaluation.rows = list(rows.values())
    evaluation.gallery = {name: each for _, name, each in sorted(worst, reverse=True)}
    return evaluation
