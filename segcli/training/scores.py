"""One model's scores on some pictures, and their statistics."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from segcli.arrays import Ints
from segcli.training.truth import class_ious

Scores: TypeAlias = dict[str, float]
"""The measures of one mask."""

_RESAMPLES = 2000


@dataclass
class Row:
    """Every picture has the same measures."""

    name: str
    classes: tuple[str, ...] = ()
    per_image: dict[str, Scores] = field(default_factory=dict)
    confusion: Ints = field(init=False)
    """Of all the pictures' pixels: by their true class, then by the one that they were given."""

    def __post_init__(self) -> None:
        self.confusion = np.zeros((len(self.classes),) * 2, int)

    def add(self, image: str, scores: Scores, confusion: Ints | None = None) -> None:
        self.per_image[image] = scores
        self.confusion += 0 if confusion is None else confusion

    @property
    def ious(self) -> dict[str, float | None]:
        """Over the whole set. None for a class that neither the truths nor the masks hold."""
        pairs = zip(self.classes, class_ious(self.confusion).tolist(), strict=True)
        return {name: None if np.isnan(iou) else iou for name, iou in pairs}

    @property
    def mean_iou(self) -> float | None:
        known = [iou for iou in self.ious.values() if iou is not None]
        return float(np.mean(known)) if known else None

    @property
    def measures(self) -> list[str]:
        return list(next(iter(self.per_image.values())))

    def mean(self, measure: str) -> float:
        return float(np.mean(self.values(measure)))

    def interval(self, measure: str) -> list[float]:
        """The mean's 95% percentile bootstrap interval. All are resampled alike, so it repeats."""
        values = self.values(measure)
        if len(set(values)) == 1:  # which SciPy refuses, or warns of
            return [values[0]] * 2
        from scipy.stats import bootstrap

        options = {"n_resamples": _RESAMPLES, "batch": 100, "method": "percentile", "rng": 0}
        return [*map(float, bootstrap([values], np.mean, **options).confidence_interval)]

    def document(self) -> dict[str, Any]:
        """As plain data, the same for Python and for JSON."""
        classes = {
            "iou": self.ious,
            "mean_iou": self.mean_iou,
            "confusion": self.confusion.tolist(),
        }
        return {
            "name": self.name,
            "images": len(self.per_image),
            **{measure: self.mean(measure) for measure in self.measures},
            **(classes if self.classes else {}),
            "intervals": {measure: self.interval(measure) for measure in self.measures},
            "per_image": self.per_image,
        }

    def values(self, measure: str) -> list[float]:
        return [float(scores[measure]) for scores in self.per_image.values()]
