"""From a cascade's cuts to a probability for each pixel."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Floats, Window
from segcli.decoders.cascade.region import Cut, Placement
from segcli.decoders.decoder import Calibration
from segcli.imaging.filters import sigmoid
from segcli.imaging.resize import resize
from segcli.inference.in_face import in_face_logits
from segcli.metrics.truth import Truth

_MAX_CUTS = 6
_CERTAIN = 6.0
"""Log-odds beyond this look alike in an 8-bit map."""
_CALIBRATION_PIXELS = 3000


def label_confidence(
    mask: Bools, placement: Placement, cuts: Sequence[Cut], temperatures: Sequence[float]
) -> Floats:
    """P(the mask is right) over the whole picture. The first cut must cover every open pixel."""
    result, window = np.ones(mask.shape, np.float32), placement.window
    chance = resize(_probability(cuts, temperatures), mask[window].shape).clip(0, 1)
    np.subtract(1, chance, out=chance, where=~mask[window])
    np.copyto(result[window], chance, where=placement.marks[window] == UNKNOWN)
    return result


def calibration(cuts: Sequence[Cut], truth: Truth, window: Window) -> Calibration:
    """The claim about each of some open pixels is that it is foreground."""
    unknown = truth.unknown[window]
    places = np.argwhere(unknown)
    count = _CALIBRATION_PIXELS if len(places) else 0
    places = places[np.linspace(0, len(places) - 1, count).astype(int)]
    cells = [((places + 0.5) * cut.scene.shape / unknown.shape).astype(int) for cut in cuts]
    logits = np.array([_logits(cut)[*at.T] for cut, at in zip(cuts, cells, strict=True)])
    return Calibration(partial(_tempered, logits), truth.foreground[window][*places.T])


def _logits(cut: Cut, ceiling: float = np.inf) -> Floats:
    """How far each pixel's unary could fall before the cut gives it up. A mark's is infinite."""
    unary, strength = cut.energy.potentials(cut.weights)
    nodes, edges = cut.scene.grid.nodes, cut.energy.edges
    found, _ = in_face_logits(unary, edges, strength, cut.mask.take(nodes), _MAX_CUTS, ceiling)
    logits: Floats = np.where(cut.scene.marks == FOREGROUND, np.inf, -np.inf)
    logits.put(nodes, found)
    return logits


def _probability(cuts: Sequence[Cut], temperatures: Sequence[float]) -> Floats:
    """P(foreground), at the size of the last cut."""
    shape = cuts[-1].scene.shape
    chances = [
        resize(sigmoid(_logits(cut, _CERTAIN * temperature) / temperature), shape)
        for cut, temperature in zip(cuts, temperatures, strict=True)
    ]
    is_open = [resize(cut.scene.marks == UNKNOWN, shape) for cut in cuts]
    return _pooled(np.array(chances), np.array(is_open))


def _tempered(logits: Floats, temperatures: Floats) -> Floats:
    return _pooled(sigmoid(logits / temperatures[:, None]), np.isfinite(logits))


def _pooled(chances: Floats, is_open: Floats | Bools) -> Floats:
    """The mean over the cuts in which each pixel was open. The first always counts."""
    total, count = chances[0] + (is_open * chances)[1:].sum(axis=0), 1 + is_open[1:].sum(axis=0)
    mean: Floats = total / count
    return mean
