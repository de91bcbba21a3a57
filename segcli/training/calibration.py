"""Fitting the temperatures that turn each cut's logits into probabilities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segcli.arrays import Bools, Floats, Window
from segcli.imaging.filters import sigmoid
from segcli.model.confidence import cut_logits, pooled
from segcli.model.region import Cut
from segcli.training.truth import Truth

_SAMPLES = 3000


class Evidence(NamedTuple):
    """What the cuts made of a sample of one picture's open pixels."""

    logits: Floats
    """(cuts, pixels), and infinite where a cut had no say."""
    truth: Bools


def evidence(cuts: Sequence[Cut], truth: Truth, window: Window) -> Evidence:
    unknown = truth.unknown[window]
    places = np.argwhere(unknown)
    places = places[np.linspace(0, len(places) - 1, _SAMPLES if len(places) else 0).astype(int)]
    cells = [((places + 0.5) * cut.scene.shape / unknown.shape).astype(int) for cut in cuts]
    logits = [cut_logits(cut)[*at.T] for cut, at in zip(cuts, cells, strict=True)]
    return Evidence(np.array(logits), truth.foreground[window][*places.T])


def fit_temperatures(pictures: Sequence[Evidence]) -> list[float]:
    """One for each cut: together they give the least Brier score."""
    from scipy.optimize import minimize

    logits, truth = (np.concatenate(part, axis=-1) for part in zip(*pictures, strict=True))
    says = np.isfinite(logits)

    def brier(logs: Floats) -> float:
        errors = pooled(sigmoid(logits / np.exp(logs)[:, None]), says) - truth
        return float(np.sum(errors**2))

    # Far from the answer the score is flat, so the search starts from the best shared temperature.
    start = min(np.linspace(-5, 7, 13)[:, None].repeat(len(logits), axis=1), key=brier)
    best = minimize(brier, start, bounds=[(log - 2, log + 2) for log in start])
    return [float(f"{temperature:.3g}") for temperature in np.exp(best.x)]
