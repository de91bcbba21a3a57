"""From a cascade's cuts to a probability for each pixel, and one number for the whole mask."""

from collections.abc import Sequence

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, ClassMap, Floats
from segcli.imaging.classes import histogram
from segcli.imaging.filters import sigmoid
from segcli.imaging.resize import resize
from segcli.inference.in_face import in_face_logits
from segcli.model.region import Cut, Placement

_MAX_CUTS = 6
_CERTAIN = 6.0
"""Log-odds beyond this look alike in an 8-bit map."""


def cut_logits(cut: Cut, ceiling: float = np.inf) -> Floats:
    """For each pixel, how far its unary could fall before the cut gives it up."""
    unary, strength = cut.energy.potentials(cut.weights)
    nodes, edges = cut.scene.grid.nodes, cut.energy.edges
    found, _ = in_face_logits(unary, edges, strength, cut.mask.take(nodes), _MAX_CUTS, ceiling)
    logits: Floats = np.where(cut.scene.marks == FOREGROUND, np.inf, -np.inf)
    logits.put(nodes, found)
    return logits


def confidence_map(
    mask: Bools, placement: Placement, cuts: Sequence[Cut], temperatures: Sequence[float]
) -> Floats:
    """P(foreground) over the whole picture. The first cut must cover every open pixel."""
    result, window = mask.astype(np.float32), placement.window
    chance = resize(_probability(cuts, temperatures), mask[window].shape)
    sided = confidence_in(mask[window], chance)
    np.copyto(result[window], sided, where=placement.marks[window] == UNKNOWN)
    return result


def _probability(cuts: Sequence[Cut], temperatures: Sequence[float]) -> Floats:
    """Over the last cut's scene."""
    shape = cuts[-1].scene.shape
    chances = [
        resize(sigmoid(cut_logits(cut, _CERTAIN * temperature) / temperature), shape)
        for cut, temperature in zip(cuts, temperatures, strict=True)
    ]
    says = [resize(cut.scene.marks == UNKNOWN, shape) for cut in cuts]
    return pooled(np.array(chances), np.array(says))


def pooled(chances: Floats, says: Floats | Bools) -> Floats:
    """The mean over the cuts that had a say in each pixel, as the first always has."""
    mean: Floats = (chances[0] + (says * chances)[1:].sum(axis=0)) / (1 + says[1:].sum(axis=0))
    return mean


def doubt(probability: Floats) -> float:
    """The PASCAL loss that a confidence map expects of its own mask."""
    mask = probability > 0.5
    missed = probability.sum(where=~mask, dtype=float)
    extra = np.count_nonzero(mask) - probability.sum(where=mask, dtype=float)
    return float((missed + extra) / (np.count_nonzero(mask) + missed)) if mask.any() else 1.0


def class_doubt(sureness: Floats, labels: ClassMap) -> float:
    """The same among classes, if each loses to the others as many pixels as it wrongly takes."""
    sums, areas = np.zeros(256), histogram(labels)
    for row, chances in zip(labels, sureness, strict=True):  # NumPy would widen both, whole
        sums += np.bincount(row, chances, 256)
    right = sums[areas > 0] / areas[areas > 0]
    return float(1 - np.mean(right / (2 - right)))


def confidence_in(mask: Bools, chance: Floats) -> Floats:
    """P(foreground), made to agree with a mask: about ½ where the two disagree."""
    return np.where(mask, chance.clip(0.502, 1), chance.clip(0, 0.498))
