"""Telling a soft mask, whose levels give each pixel's coverage, from one that numbers things."""

import numpy as np

from segcli.arrays import Ints
from segcli.imaging.image import full_scale
from segcli.io.labels import levels


def are_soft_greys(greys: Ints, present: Ints) -> bool:
    """`present` are the distinct greys, of which there are at least three."""
    if len(present) > levels.FEW or present[-1] > 255:
        return not are_instances(greys, present)
    # Classes fill areas of their own, while the levels of a soft edge do not.
    return present[-1] >= 128 and not levels.plateaus(levels.eight_bits(greys), 0.1)


def are_instances(values: Ints, present: Ints) -> bool:
    """Decide whether many values number objects. `present` are the distinct ones."""
    top, white = int(present[-1]), full_scale(int(present[-1]))
    count_up = 2 * len(present) > top - int(present[1])
    # Ranks make the tests below the same for any way of numbering.
    ranks = np.searchsorted(present, values).astype(np.int32)
    areas = np.bincount(ranks.ravel())[1:]
    is_patchy = _is_patchy(ranks, len(present) - 1)
    reaches_white = top <= 255 or 0.9 * min(white, 2**15) <= top <= 65535
    if count_up and not reaches_white and (is_patchy or areas.max() < 4):
        return True
    low, high = _borders(ranks)
    on_background = (low == 0) & (present[0] == 0)
    if 2 * on_background.sum() >= len(low) and 10 * areas[-1] < areas.sum():
        return True  # Each value stands alone, and the brightest is no solid core.
    is_faint = white in (255, 4095, 65535) and present[1] < top / 10
    is_solid = 2 * areas[present[1:] >= 0.9 * white].sum() > areas.sum()
    if (is_faint and is_solid and not count_up) or not is_patchy:
        return False
    # A soft mask falls to 0 through its low levels, in small steps. An object ends at once.
    steps = (high[on_background], high - low)
    if any(len(each) and np.median(each) > len(present) / 4 for each in steps):
        return True
    return count_up and _are_blobs(ranks, areas)


def _borders(ranks: Ints) -> tuple[Ints, Ints]:
    """Return the lower and the higher of each two neighbours that differ."""
    pairs = ((ranks[:, :-1], ranks[:, 1:]), (ranks[:-1], ranks[1:]))
    first, second = np.hstack([[a[a != b], b[a != b]] for a, b in pairs])
    return np.minimum(first, second), np.maximum(first, second)


def _is_patchy(ranks: Ints, top: int) -> bool:
    """The levels between the extremes are patches in objects, and scattered along a soft edge."""
    inner = ranks[:-1, :-1]
    has_twin = (inner == ranks[:-1, 1:]) & (inner == ranks[1:, :-1])
    between = (inner > 0) & (inner < top)
    return bool(6 * np.count_nonzero(has_twin & between) > np.count_nonzero(between))


def _are_blobs(ranks: Ints, areas: Ints) -> bool:
    """An object fills much of its bounding box. A soft mask's level runs round the whole object."""
    from scipy.ndimage import find_objects

    sides = np.array([[span.stop - span.start for span in box] for box in find_objects(ranks)])
    is_blob = (5 * areas >= sides.prod(axis=1)) & (sides.max(axis=1) <= 10 * sides.min(axis=1))
    return bool(is_blob.mean() > 0.75)
