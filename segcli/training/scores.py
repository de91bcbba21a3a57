"""The result of an evaluation, and its statistics."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from segcli.batch.thumbnails import Thumbnails

Scores: TypeAlias = dict[str, float]
"""One row's measures on one picture."""

_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A mean over pictures, and its 95% percentile bootstrap interval."""

    mean: float
    low: float
    high: float


@dataclass
class Row:
    name: str
    per_image: dict[str, Scores] = field(default_factory=dict)

    @property
    def measures(self) -> list[str]:
        return list(next(iter(self.per_image.values())))

    def estimate(self, measure: str) -> Estimate:
        """Every row and measure is resampled alike, so a table is reproducible."""
        values = np.array([scores[measure] for scores in self.per_image.values()], float)
        rng = np.random.default_rng(0)
        means = [
            values[rng.integers(len(values), size=len(values))].mean() for _ in range(_RESAMPLES)
        ]
        low, high = np.quantile(means, [0.025, 0.975])
        return Estimate(float(values.mean()), float(low), float(high))


@dataclass
class Evaluation:
    """All rows cover the same pictures."""

    prompt: str
    mixed: str
    rows: list[Row] = field(default_factory=list)
    gallery: dict[str, Thumbnails] = field(default_factory=dict)  # worst first
    mostly_mixed: list[str] = field(default_factory=list)  # where 128 may really be a class
    failures: list[str] = field(default_factory=list)

    @property
    def headline(self) -> str:
        """The loss that the field ranks by: GrabCut's needs a prompt that bounds the object."""
        return "grabcut" if self.prompt.startswith(("trimap", "box")) else "pascal"

    @property
    def measures(self) -> list[str]:
        """The columns. Only relaxed models leave pixels undecided, so that one is often dropped."""
        measures = dict.fromkeys(measure for row in self.rows for measure in row.measures)
        if not any(each["undecided"] for row in self.rows for each in row.per_image.values()):
            del measures["undecided"]
        return list(measures)
