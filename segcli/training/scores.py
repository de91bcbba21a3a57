"""One model's scores on some pictures, and their statistics."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from segcli.arrays import Ints
from segcli.metrics.objects import MEANS, TOTALS
from segcli.metrics.truth import class_ious
from segcli.training.copied_masks import Outline

Scores: TypeAlias = dict[str, float]
"""The measures of one mask and, where objects are scored, their figures."""

CLICKS = ("clicks_85", "clicks_90")
"""The measures that are counts. All others lie between 0 and 1."""
_LIMITS = dict.fromkeys([*CLICKS, "count_error"], (0, np.inf)) | {"count_bias": (-1, np.inf)}
_RESAMPLES = 2000
_LEAST_TO_RESAMPLE = 10
"""With fewer pictures, a bootstrap interval is far too narrow."""


class Result(NamedTuple):
    """How one row did on one picture."""

    scores: Scores
    confusion: Mapping[tuple[int, int], int]
    """Where there are classes, the pixels counted by their true and their given class."""
    has_labels: bool
    exact_match: Outline | None
    """The mask's outline, if it equals the truth pixel for pixel."""


@dataclass(frozen=True)
class Row:
    """Every picture has the same measures. A picture and its copies count as one."""

    name: str
    classes: tuple[str, ...]
    results: Mapping[str, Result]
    copies: Mapping[str, str] = field(default_factory=dict)
    """For each copy, the first picture of its kind."""
    trained_on: Sequence[str] = ()
    """The scored pictures that taught the model. With any, the scores are no validation."""

    @cached_property
    def per_image(self) -> dict[str, Scores]:
        return {name: each.scores for name, each in self.results.items()}

    @property
    def count(self) -> int:
        """How many different pictures it has."""
        return len(self.results) - len(self.copies)

    @cached_property
    def confusion(self) -> Ints:
        """All the pictures' pixels: by their true class, then by the one that they were given."""
        confusion = np.zeros((len(self.classes),) * 2, int)
        for name in self.results.keys() - self.copies.keys():
            for cell, pixels in self.results[name].confusion.items():
                confusion[cell] += pixels
        return confusion

    @property
    def ious(self) -> dict[str, float | None]:
        """Each class's IoU over the whole set, or None if neither truths nor masks hold it."""
        pairs = zip(self.classes, class_ious(self.confusion).tolist(), strict=True)
        return {name: None if np.isnan(iou) else iou for name, iou in pairs}

    @property
    def mean_iou(self) -> float | None:
        known = [iou for iou in self.ious.values() if iou is not None]
        return float(np.mean(known)) if known else None

    @property
    def has_objects(self) -> bool:
        return MEANS[0] in next(iter(self.per_image.values()))

    @property
    def measures(self) -> list[str]:
        """The losses and the like, for which lower is better."""
        return [each for each in next(iter(self.per_image.values())) if each not in MEANS + TOTALS]

    @property
    def objects(self) -> dict[str, float]:
        """The figures of its objects: means over the pictures, and then totals."""
        means = {each: self.mean(each) for each in MEANS}
        return means | {each: round(sum(self.values(each))) for each in TOTALS}

    def values(self, measure: str) -> list[float]:
        """A value for each different picture, which is the mean over its copies."""
        groups = defaultdict(list)
        for name, scores in self.per_image.items():
            groups[self.copies.get(name, name)].append(float(scores[measure]))
        return [each[0] if len(set(each)) == 1 else fmean(each) for each in groups.values()]

    def mean(self, measure: str) -> float:
        return float(np.mean(self.values(measure)))

    def interval(self, measure: str) -> list[float] | None:
        """The mean's 95% interval. One score, or equal ones, show nothing of how scores vary."""
        values = self.values(measure)
        if self.trained_on or len(set(values)) == 1:
            return None
        from scipy import stats

        if len(values) < _LEAST_TO_RESAMPLE:
            ends = stats.t.interval(0.95, len(values) - 1, np.mean(values), stats.sem(values))
            return [*map(float, np.clip(ends, *_LIMITS.get(measure, (0, 1))))]
        options = {"n_resamples": _RESAMPLES, "batch": 100, "method": "percentile", "rng": 0}
        return [*map(float, stats.bootstrap([values], np.mean, **options).confidence_interval)]

    def document(self) -> dict[str, Any]:
        """The row as plain data, which is the same for Python and for JSON."""
        classes = {
            "iou": self.ious,
            "mean_iou": self.mean_iou,
            "confusion": self.confusion.tolist(),
        }
        means: dict[str, Any] = {measure: self.mean(measure) for measure in self.measures}
        if self.has_objects:  # The loss of this name moves in among the figures.
            means["objects"] = self.objects | {"loss": means["objects"]}
        averaged = [*MEANS * self.has_objects, *self.measures]
        return {
            "name": self.name,
            "images": self.count,
            **means,
            **(classes if self.classes else {}),
            "intervals": {measure: self.interval(measure) for measure in averaged},
            "per_image": self.per_image,
            "copies": dict(self.copies),
            "trained_on": list(self.trained_on),
        }
