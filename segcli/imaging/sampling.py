"""Drawing labelled pixels and windows at random, so that rare classes come up more often."""

import numpy as np

from segcli.arrays import VOID, ClassMap, Floats, Generator, Ints, Shape, Window
from segcli.imaging.classes import histogram
from segcli.imaging.excerpts import as_sheet


def rarity_of(shares: Floats) -> Floats:
    """How eagerly each of the 256 values is drawn: by the root of its rarity, and void never."""
    rarity = np.zeros(VOID + 1)
    np.divide(1, np.sqrt(shares), out=rarity[: len(shares)], where=shares > 0)
    return rarity


def draw_pixels(classes: ClassMap, rarity: Floats, count: int, rng: Generator) -> tuple[Ints, ...]:
    """The coordinates of `count` labelled pixels, or of none if none is labelled."""
    total = np.cumsum(rarity[classes])
    drawn = np.searchsorted(total, rng.random(count if total[-1] else 0) * total[-1], "right")
    return np.unravel_index(drawn, classes.shape)


def crop(classes: ClassMap, rarity: Floats, side: int | Shape, rng: Generator) -> Window:
    """Draw a window round a labelled pixel."""
    odds, sides = rarity * histogram(classes), np.broadcast_to(side, classes.ndim)
    if not odds.any():
        return tuple(slice(0, each) for each in sides.tolist())
    own = classes == rng.choice(len(odds), p=odds / odds.sum())
    by_row = np.count_nonzero(rows := as_sheet(own), axis=1)
    row = rng.choice(len(rows), p=by_row / by_row.sum())
    centre = [*np.unravel_index(row, own.shape[:-1]), rng.choice(np.flatnonzero(rows[row]))]
    corner = (centre - sides // 2).clip(0, np.maximum(own.shape - sides, 0))
    return tuple(map(slice, corner.tolist(), (corner + sides).tolist()))
