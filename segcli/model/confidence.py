"""From a cascade's cuts to a probability for each pixel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Floats, Window
from segcli.imaging.filters import sigmoid
from segcli.imaging.resize import resize
from segcli.inference.in_face import in_face_logits
from segcli.model.cascade import Cut
from segcli.training.losses import Truth

_MAX_CUTS = 6
_CERTAIN = 6.0
"""Log-odds beyond this look alike in an 8-bit map."""
_SAMPLES = 3000


def _logits(cut: Cut, ceiling: float = np.inf) -> Floats:
    """For each pixel, how far its unary could fall before the cut gives it up."""
    unary, strength = cut.energy.potentials(cut.weights)
    nodes = cut.scene.grid.nodes
    found, _ = in_face_logits(
        unary, cut.energy.edges, strength, cut.mask.take(nodes), _MAX_CUTS, ceiling
    )
    logits: Floats = np.where(cut.scene.marks == FOREGROUND, np.inf, -np.inf)
    logits.put(nodes, found)
    return logits


def probability(cuts: Sequence[Cut], temperatures: Sequence[float]) -> Floats:
    """P(foreground) over the last cut's scene. The first cut must cover every open pixel."""
    shape = cuts[-1].scene.shape
    chances = [
        resize(sigmoid(_logits(cut, _CERTAIN * temperature) / temperature), shape)
        for cut, temperature in zip(cuts, temperatures, strict=True)
    ]
    says = [resize(cut.scene.marks == UNKNOWN, shape) for cut in cuts]
    return _pool(np.array(chances), np.array(says))


def _pool(chances: Floats, says: Floats | Bools) -> Floats:
    """The mean over the cuts that had a say in each pixel, as the first always has."""
    mean: Floats = (chances[0] + (says * chances)[1:].sum(axis=0)) / (1 + says[1:].sum(axis=0))
    return mean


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
    logits = [_logits(cut)[*at.T] for cut, at in zip(cuts, cells, strict=True)]
    return Evidence(np.array(logits), truth.foreground[window][*places.T])


def fit_temperatures(pictures: Sequence[Evidence]) -> list[float]:
    """One for each cut: together they give the least Brier score."""
    from scipy.optimize import minimize

    logits, truth = (np.concatenate(part, axis=-1) for part in zip(*pictures, strict=True))
    says = np.isfinite(logits)

    def brier(logs: Floats) -> float:
        errors = _pool(sigmoid(logits / np.exp(logs)[:, None]), says) - truth
        return float(np.sum(errors**2))

    # Far from the answer the score is flat, so the search starts from the best shared temperature.
    start = min(np.linspace(-5, 7, 13)[:, None].repeat(len(logits), axis=1), key=brier)
    best = minimize(brier, start, bounds=[(log - 2, log + 2) for log in start])
    return [float(f"{temperature:.3g}") for temperature in np.exp(best.x)]
