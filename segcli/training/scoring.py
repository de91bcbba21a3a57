"""Scoring masks against the truth, one picture at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from segcli.arrays import Bools, Bytes, ClassMap, Ints, Picture
from segcli.errors import naming
from segcli.imaging.view import View
from segcli.model.model import Model
from segcli.model.segmentation import Segmentation, union
from segcli.training.clicking import clicks_to_reach
from segcli.training.examples import Example, read_example, valid_classes
from segcli.training.losses import Loss
from segcli.training.scores import Scores
from segcli.training.truth import ClassTruth, Truth, truth_of


@dataclass(frozen=True, eq=False)
class Comparison:
    """One picture, with each row's mask and scores."""

    picture: Picture
    labels: Bytes
    marks: Bytes
    truth: Truth | ClassTruth
    masks: dict[str, Bools | ClassMap] = field(default_factory=dict)
    confusions: dict[str, Ints] = field(default_factory=dict)
    scores: dict[str, Scores] = field(default_factory=dict)


@dataclass(frozen=True)
class Scorer:
    models: Mapping[str, Model]
    """By the name of their row."""
    losses: Mapping[str, Loss]
    simulated: str | None = None
    """The kind of prompt to make up, or "none". Clicks come one by one, on the worst error."""
    mixed: str = "ignore"
    brier: bool = False
    classes: tuple[str, ...] = ()
    """With no prompt, those to tell apart."""

    def compare(self, example: Example) -> Comparison:
        is_clicked = self.simulated == "clicks"
        view, labels, prompt = read_example(example, None if is_clicked else self.simulated)
        marks = prompt.marks(view.shape)
        sides = Truth.of(labels, marks, self.mixed, view.valid)
        truth = truth_of(valid_classes(example, view), self.classes) if self.classes else sides
        comparison = Comparison(view.picture, labels, marks, truth)
        for row, model in self.models.items():
            with naming(example):
                session = model.open(View(view.picture, view.source))  # with a cache of its own
                if is_clicked:
                    counts, result = clicks_to_reach(session.segment, prompt, sides)
                else:
                    parts = session.objects(prompt)
                    counts, result = {}, union(parts, view.shape, confidence=self.brier)
                self.add(comparison, row, result)
            comparison.scores[row] |= counts
            result.warn_if_empty(example)
        return comparison

    def add(self, comparison: Comparison, row: str, result: Segmentation) -> None:
        truth = comparison.truth
        mask = result.labels if isinstance(truth, ClassTruth) else result.mask
        scores = {name: truth.score(loss, mask) for name, loss in self.losses.items()}
        if isinstance(truth, ClassTruth):
            comparison.confusions[row] = truth.confusion(result.labels)
        if self.brier:
            scores["brier"] = truth.of_being_right(mask).brier(result.sureness())
        scores["undecided"] = min(result.undecided / max(int(truth.unknown.sum()), 1), 1.0)
        comparison.masks[row], comparison.scores[row] = mask, scores
