"""Telling a map of numbered objects from a soft mask. Both may hold any number of levels."""

import numpy as np

from segcli.arrays import Ints
from segcli.imaging.pictures import full_scale


def distinct(values: Ints) -> Ints:
    """Sorted. Runs of one value are long, so their starts are few and hold every value."""
    changes = values[:, 1:] != values[:, :-1]
    return np.unique(np.concatenate([values[:, 0], values[:, 1:][changes]]))


def are_instances(values: Ints, numbers: Ints) -> bool:
    """`numbers` are its distinct values, of which there are at least three."""
    top, white = int(numbers[-1]), full_scale(int(numbers[-1]))
    count_up = 2 * len(numbers) > top - int(numbers[1])
    # Ranks make the tests below the same for any way of numbering.
    ranks = np.searchsorted(numbers, values).astype(np.int32)
    areas = np.bincount(ranks.ravel())[1:]
    is_patchy = _is_patchy(ranks, len(numbers) - 1)
    reaches_white = top <= 255 or 0.9 * min(white, 2**15) <= top <= 65535
    if count_up and not reaches_white and (is_patchy or areas.max() < 4):
        return True
    low, high = _borders(ranks)
    on_background = (low == 0) & (numbers[0] == 0)
    if 2 * on_background.sum() >= len(low) and 10 * areas[-1] < areas.sum():
        return True  # each stands alone, and the last is no larger than the others
    is_faint = white in (255, 4095, 65535) and numbers[1] < top / 10
    is_solid = 2 * areas[numbers[1:] >= 0.9 * white].sum() > areas.sum()
    if (is_faint and is_solid and not count_up) or not is_patchy:
        return False
    # A soft mask falls to 0 through its low levels, in small steps. An object ends at once.
    steps = (high[on_background], high - low)
    if any(len(each) and np.median(each) > len(numbers) / 4 for each in steps):
        return True
    return count_up and _are_blobs(ranks, areas)


def _borders(ranks: Ints) -> tuple[Ints, Ints]:
    """The lower and the higher of each two neighbours that differ."""
    pairs = ((ranks[:, :-1], ranks[:, 1:]), (ranks[:-1], ranks[1:]))
    first, second = np.hstack([[a[a != b], b[a != b]] for a, b in pairs])
    return np.minimum(first, second), np.maximum(first, second)


def _is_patchy(ranks: Ints, top: int) -> bool:
    """Whether the levels between the extremes form patches, and are not scattered along an edge."""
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
