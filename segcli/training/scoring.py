"""Scoring labels against the truth, one picture at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from segcli.arrays import VOID, Bytes, Ints, Picture
from segcli.decoders.segmentation import Segmentation, union
from segcli.decoders.signals import Signals
from segcli.errors import naming
from segcli.imaging.geometry import NOWHERE, Geometry
from segcli.imaging.instances import number_map
from segcli.imaging.labels import Labels
from segcli.imaging.view import View
from segcli.metrics.losses import OBJECT_LOSSES, Loss, takes_objects
from segcli.metrics.matching import Matching
from segcli.metrics.objects import figures_of
from segcli.metrics.truth import Truth
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.training.clicking import clicks_to_reach
from segcli.training.copied_masks import outline_of
from segcli.training.examples import Example, read_example
from segcli.training.scores import Result, Scores


@dataclass(frozen=True, eq=False)
class Comparison:
    """One picture, with each row's labels and result."""

    picture: Picture
    marks: Bytes
    truth: Truth
    geometry: Geometry = NOWHERE
    labels: dict[str, Labels] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    numbers: dict[str, Ints] = field(default_factory=dict)
    """Where objects are scored, those of each row's that count."""
    signals: dict[str, Callable[[], Signals | None]] = field(default_factory=dict)


@dataclass(frozen=True)
class Scorer:
    models: Mapping[str, Model]
    """They are named as their rows are."""
    losses: Mapping[str, Loss]
    simulated: str | None = None
    """The kind of prompt to make up, or "none". Clicks come one by one, on the worst error."""
    mixed: str = "ignore"
    brier: bool = False
    classes: tuple[str, ...] = ()
    """The classes to tell apart. A prompt asks for one object, so under one there are none."""
    objects: bool = False
    """Whether to score objects even if no loss asks for them."""

    @property
    def has_objects(self) -> bool:
        return self.objects or any(map(takes_objects, self.losses.values()))

    def compare(self, example: Example) -> Comparison:
        is_clicked = self.simulated == "clicks"
        view, true, prompt = read_example(
            example, self.mixed, None if is_clicked else self.simulated
        )
        marks = prompt.marks(view.shape)
        numbers = example.numbers(view.shape) if self.has_objects else None
        truth = Truth.of(true, self.classes, marks, view.valid, numbers)
        comparison = Comparison(view.picture, marks, truth, view.image.geometry)
        for row, model in self.models.items():
            own = View(view.picture, view.source)  # No model's cache outlives its row.
            with naming(example):
                if is_clicked:
                    clicks, found = clicks_to_reach(model.open(own).segment, prompt, truth)
                else:
                    parts = model.parts(own, prompt)
                    clicks, found = {}, union(parts, view.shape, confidence=self.brier)
                self.add(comparison, row, found)
            comparison.results[row].scores.update(clicks)
            found.warn_if_empty(example)
        return comparison

    def add(self, comparison: Comparison, row: str, found: Segmentation) -> None:
        truth = comparison.truth
        # Where the truth has no classes, those of a model are scored as one object.
        class_map = found.labels if truth.classes else found.mask.view(np.uint8)
        objects = found.all_objects if self.has_objects else None
        labels = Labels(class_map, objects, truth.classes and (found.classes or truth.classes))
        scores: Scores = {}
        if objects is not None:
            comparison.numbers[row] = truth.scored(number_map(objects, class_map.shape))
            scores = figures_of(Matching.of(comparison.numbers[row], truth.objects))
        scores |= self._scores(truth, found, comparison.numbers.get(row))
        counts = truth.confusion(class_map) if truth.classes else np.zeros((0, 0), int)
        confusion = {(i, j): int(counts[i, j]) for i, j in np.argwhere(counts).tolist()}
        is_exact = not truth.errors(class_map).any()
        outline = outline_of(comparison.picture, class_map, truth.unknown) if is_exact else None
        has_labels = bool((truth.class_map != VOID).any())
        comparison.labels[row], comparison.signals[row] = labels, found.find_signals
        comparison.results[row] = Result(scores, confusion, has_labels, outline)

    def _scores(self, truth: Truth, found: Segmentation, numbers: Ints | None) -> Scores:
        losses = self.losses if numbers is None else {**OBJECT_LOSSES, **self.losses}
        scores = {name: truth.score(loss, found.labels, numbers) for name, loss in losses.items()}
        if self.brier:
            scores["brier"] = truth.brier(found.labels, found.label_confidence)
        scores["undecided"] = min(found.undecided / max(int(truth.unknown.sum()), 1), 1.0)
        return scores


def finds_objects(kind: str, is_simulated: bool) -> bool:
    """Whether a model is asked for each object. Any other prompt asks for them all as one."""
    return kind == NONE or (kind == "box" and not is_simulated)
