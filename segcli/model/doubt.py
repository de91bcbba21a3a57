"""One number for how much a mask needs a person's eye."""

import numpy as np

from segcli.arrays import Bools, Floats


def doubt(probability: Floats) -> float:
    """The PASCAL loss that a confidence map expects of its own mask."""
    mask = probability > 0.5
    missed = probability.sum(where=~mask, dtype=float)
    extra = np.count_nonzero(mask) - probability.sum(where=mask, dtype=float)
    return float((missed + extra) / (np.count_nonzero(mask) + missed)) if mask.any() else 1.0


def confidence_in(mask: Bools, chance: Floats) -> Floats:
    """P(foreground), made to agree with a mask: about ½ where the two disagree."""
    return np.where(mask, chance.clip(0.502, 1), chance.clip(0, 0.498))
