"""One model's scores on some pictures, and their statistics."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

Scores: TypeAlias = dict[str, float]
"""The measures of one mask."""

_RESAMPLES = 2000


@dataclass
class Row:
    """Every picture has the same measures."""

    name: str
    per_image: dict[str, Scores] = field(default_factory=dict)

    @property
    def measures(self) -> list[str]:
        return list(next(iter(self.per_image.values())))

    def mean(self, measure: str) -> float:
        return float(np.mean(self._values(measure)))

    def interval(self, measure: str) -> list[float]:
        """The mean's 95% percentile bootstrap interval. All are resampled alike, so it repeats."""
        values = self._values(measure)
        if len(set(values)) == 1:  # which SciPy refuses, or warns of
            return [values[0]] * 2
        from scipy.stats import bootstrap

        options = {"n_resamples": _RESAMPLES, "batch": 100, "method": "percentile", "rng": 0}
        return [*map(float, bootstrap([values], np.mean, **options).confidence_interval)]

    def document(self) -> dict[str, Any]:
        """As plain data, the same for Python and for JSON."""
        return {
            "name": self.name,
            "images": len(self.per_image),
            **{measure: self.mean(measure) for measure in self.measures},
            "intervals": {measure: self.interval(measure) for measure in self.measures},
            "per_image": self.per_image,
        }

    def _values(self, measure: str) -> list[float]:
        return [float(scores[measure]) for scores in self.per_image.values()]
