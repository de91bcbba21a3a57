"""Telling a map of numbered objects from a soft mask. Both may hold any number of levels."""

import numpy as np

from segcli.arrays import Ints
from segcli.files.raster import full_scale


def distinct(values: Ints) -> Ints:
    """Sorted. Runs of one value are long, so their starts are few and hold every value."""
    changes = values[:, 1:] != values[:, :-1]
    return np.unique(np.concatenate([values[:, 0], values[:, 1:][changes]]))


def are_instances(values: Ints, numbers: Ints) -> bool:
    """`numbers` are its distinct values. Any one of three signs is enough."""
    return _count_up(numbers) or _stand_apart(values, numbers) or _are_blobs(values, numbers)


def _count_up(numbers: Ints) -> bool:
    """Most numbers are there, up to one that is no white of any bit depth."""
    top = int(numbers[-1])
    is_dense = 2 * len(numbers) > top - int(numbers[min(1, len(numbers) - 1)])
    return is_dense and top > 255 and (top > 65535 or top < 0.9 * min(full_scale(top), 2**15))


def _stand_apart(values: Ints, numbers: Ints) -> bool:
    """Each object borders on 0, and the last is as small as the others."""
    left, right = values[:, :-1], values[:, 1:]
    borders = left != right
    on_zero = borders & ((left == 0) | (right == 0))
    is_small = 10 * np.count_nonzero(values == numbers[-1]) < np.count_nonzero(values)
    return bool(is_small and 2 * on_zero.sum() >= borders.sum())


def _are_blobs(values: Ints, numbers: Ints) -> bool:
    """An object fills much of its bounding box. A soft mask's level runs along the whole edge."""
    from scipy.ndimage import find_objects

    ranks = np.searchsorted(numbers, values).astype(np.int32)
    sides = np.array([[span.stop - span.start for span in box] for box in find_objects(ranks)])
    if not len(sides):
        return False
    areas = np.bincount(ranks.ravel())[1:]
    is_blob = (5 * areas >= sides.prod(axis=1)) & (sides.max(axis=1) <= 10 * sides.min(axis=1))
    is_blob &= sides.min(axis=1) > 1
    # A soft mask that was enlarged has blobs too, but most of it is white or nearly so.
    is_white = numbers[1:] >= 0.9 * full_scale(int(numbers[-1]))
    fades = len(numbers) < numbers[-1] / 2 and 2 * areas[is_white].sum() > areas.sum()
    is_scaled = full_scale(int(numbers[-1])) in (255, 65535) and numbers[1] < numbers[-1] / 10
    return bool(is_blob.mean() > 0.5 and not (fades and is_scaled))
