"""One number for how much a mask needs a person's eye."""

import numpy as np

from segcli.arrays import Floats


def doubt(probability: Floats) -> float:
    """The PASCAL loss that a confidence map expects of its own mask."""
    mask = probability > 0.5
    missed = probability.sum(where=~mask, dtype=float)
    extra = np.count_nonzero(mask) - probability.sum(where=mask, dtype=float)
    return float((missed + extra) / (np.count_nonzero(mask) + missed)) if mask.any() else 1.0
