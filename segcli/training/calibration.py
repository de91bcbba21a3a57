"""Fitting the temperatures that turn a decoder's scores into probabilities."""

from collections.abc import Sequence

import numpy as np

from segcli.arrays import Floats
from segcli.decoders.decoder import Calibration


def fit_temperatures(samples: Sequence[Calibration], count: int) -> list[float]:
    """The `count` temperatures that together give the least Brier score."""
    # scikit-learn's calibrators fit one score at a time, but a cascade's stages are pooled.
    from scipy.optimize import minimize

    def brier(logs: Floats) -> float:
        errors = (each.probabilities(np.exp(logs)) - each.outcomes for each in samples)
        return float(sum(each @ each for each in errors))

    # Far from the answer the score is flat, so the search starts from the best shared temperature.
    start = min(np.linspace(-5, 7, 13)[:, None].repeat(count, axis=1), key=brier)
    best = minimize(brier, start, bounds=[(log - 2, log + 2) for log in start])
    return [float(f"{temperature:.3g}") for temperature in np.exp(best.x)]
