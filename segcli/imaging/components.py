"""The connected components of a mask."""

import cv2
import numpy as np

from segcli.arrays import VOID, Bools, ClassMap, Ints
from segcli.imaging.classes import histogram


def components(mask: Bools, *, at_corners: bool = True) -> tuple[Ints, int]:
    """Number the components from 1 in reading order. Return that map and how many there are."""
    if mask.ndim == 3:
        from scipy.ndimage import label

        found, total = label(mask, np.ones((3, 3, 3)) if at_corners else None)
        return found, total
    # Of OpenCV's algorithms, only Wu's keeps that order, which users see in their tables.
    count, numbers = cv2.connectedComponentsWithAlgorithm(
        mask.view(np.uint8), 8 if at_corners else 4, cv2.CV_32S, cv2.CCL_WU
    )
    return np.asarray(numbers, np.int32), count - 1


def numbered_components(labels: Bools | ClassMap, at_corners: bool = True) -> Ints:
    """Number the components of every class but the first, one class after another."""
    class_map, numbers, count = labels.view(np.uint8), np.zeros(labels.shape, np.int32), 0
    for label in np.flatnonzero(histogram(class_map)[1:VOID]) + 1:
        own, more = components(class_map == label, at_corners=at_corners)
        np.add(own, count, out=numbers, where=own > 0)
        count += more
    return numbers


def consecutive(numbers: Ints) -> Ints:
    """A copy in which the numbers above 0 keep their order, and run from 1 without a gap."""
    is_used = np.zeros(int(numbers.max()) + 1, bool)
    is_used[numbers] = is_used[0] = True
    return (np.cumsum(is_used, dtype=np.int32) - 1).take(numbers)


def mostly_within(numbers: Ints, region: Bools) -> Ints:
    """Keep what lies in the region of each object that is at least half in it, numbered afresh."""
    areas = np.bincount(numbers.ravel())
    is_kept = 2 * np.bincount(numbers[region], minlength=len(areas)) >= areas
    return consecutive(np.where(is_kept[numbers] & region, numbers, 0))


def components_holding(mask: Bools, seeds: Bools) -> Bools:
    """Keep only the components that hold a seed."""
    numbers, count = components(mask)
    held = np.zeros(count + 1, bool)
    held[numbers[seeds & mask]] = True
    return held[numbers]
