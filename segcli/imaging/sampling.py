"""Drawing labelled pixels and windows at random, so that rare classes come up more often."""

import numpy as np

from segcli.arrays import VOID, ClassMap, Floats, Generator, Ints, Window
from segcli.imaging.classes import histogram


def rarity_of(shares: Floats) -> Floats:
    """How eagerly each of the 256 values is drawn: by the root of its rarity, and void never."""
    rarity = np.zeros(VOID + 1)
    np.divide(1, np.sqrt(shares), out=rarity[: len(shares)], where=shares > 0)
    return rarity


def draw_pixels(classes: ClassMap, rarity: Floats, count: int, rng: Generator) -> tuple[Ints, Ints]:
    """The rows and columns of `count` labelled pixels, or of none if none is labelled."""
    total = np.cumsum(rarity[classes])
    drawn = np.searchsorted(total, rng.random(count if total[-1] else 0) * total[-1], "right")
    return np.divmod(drawn, classes.shape[1])


def crop(classes: ClassMap, rarity: Floats, side: int, rng: Generator) -> Window:
    """Draw a window round a labelled pixel."""
    odds = rarity * histogram(classes)
    if not odds.any():
        return np.s_[:side, :side]
    own = classes == rng.choice(len(odds), p=odds / odds.sum())
    by_row = np.count_nonzero(own, axis=1)
    y = rng.choice(len(own), p=by_row / by_row.sum())
    centre = np.array([y, rng.choice(np.flatnonzero(own[y]))])
    top, left = (centre - side // 2).clip(0, np.maximum(np.subtract(own.shape, side), 0))
    return np.s_[top : top + side, left : left + side]
