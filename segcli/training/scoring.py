"""Scoring masks against the truth, one picture at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from segcli.arrays import Bools, Labels, Picture
from segcli.errors import naming
from segcli.model.segmentation import Segmentation, union
from segcli.model.segmenter import Segmenter
from segcli.training.clicking import clicks_to_reach
from segcli.training.examples import Example, read_example
from segcli.training.losses import Loss, Truth
from segcli.training.scores import Scores


@dataclass(frozen=True, eq=False)
class Comparison:
    """One picture, with each row's mask and scores."""

    picture: Picture
    labels: Labels
    marks: Labels
    truth: Truth
    masks: dict[str, Bools] = field(default_factory=dict)
    scores: dict[str, Scores] = field(default_factory=dict)


@dataclass(frozen=True)
class Scorer:
    models: Mapping[str, Segmenter]
    """By the name of their row."""
    losses: Mapping[str, Loss]
    simulated: str | None = None
    """The kind of prompt to make up. Clicks come one by one, each on the worst error left."""
    mixed: str = "ignore"
    brier: bool = False

    def compare(self, example: Example) -> Comparison:
        is_clicked = self.simulated == "clicks"
        picture, labels, prompt = read_example(example, None if is_clicked else self.simulated)
        marks = prompt.marks(picture.shape)
        comparison = Comparison(picture, labels, marks, Truth.of(labels, marks, self.mixed))
        for row, model in self.models.items():
            with naming(example):
                session = model.open(picture)
                if is_clicked:
                    counts, result = clicks_to_reach(session.segment, prompt, comparison.truth)
                else:
                    counts, result = {}, union(session.objects(prompt), confidence=self.brier)
                self.add(comparison, row, result)
            comparison.scores[row] |= counts
            result.caution_if_empty(example)
        return comparison

    def add(self, comparison: Comparison, row: str, result: Segmentation) -> None:
        truth = comparison.truth
        scores = {name: truth.score(loss, result.mask) for name, loss in self.losses.items()}
        if self.brier:
            scores["brier"] = truth.brier(result.confidence())
        scores["undecided"] = min(result.undecided / max(int(truth.unknown.sum()), 1), 1.0)
        comparison.masks[row], comparison.scores[row] = result.mask, scores
