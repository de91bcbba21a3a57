"""The shapes of masks: their outlines, bounds and distances."""

import math

import cv2
import numpy as np

from segcli.arrays import Bools, ClassMap, Floats, Ints, Window
from segcli.imaging.tiles import widened


def outline(mask: Bools | ClassMap | Ints) -> Bools:
    """Return the pixels that have a 4-neighbour of another label, or of another object's number."""
    edge = np.zeros_like(mask, bool)
    for axis in range(mask.ndim):
        view, source = edge.swapaxes(0, axis), mask.swapaxes(0, axis)
        differs = source[1:] != source[:-1]
        view[1:] |= differs
        view[:-1] |= differs
    return edge


def contacts(numbers: Ints, class_map: ClassMap) -> Bools:
    """Return the pixels at which two objects of one class touch."""
    return outline(numbers) & ~outline(class_map)


def dilate(mask: Bools, radius: int) -> Bools:
    """Grow a mask by a square, or a stack's by a cube."""
    if mask.ndim == 3:
        from scipy.ndimage import maximum_filter

        return np.asarray(maximum_filter(mask, 2 * radius + 1))
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return np.asarray(cv2.dilate(mask.view(np.uint8), square)).view(bool)


def bounds(mask: Bools, margin: float = 0.0) -> Window:
    """Return the smallest window that holds a mask, widened by a share of its longest side."""
    others = ({*range(mask.ndim)} - {axis} for axis in range(mask.ndim))
    spans = [np.flatnonzero(mask.any(tuple(axes)))[[0, -1]].tolist() for axes in others]
    pad = math.ceil(margin * max(last - first + 1 for first, last in spans))
    return widened(tuple(slice(first, last + 1) for first, last in spans), pad, mask.shape)


def distance_to(mask: Bools) -> Floats:
    """Return each pixel's Euclidean distance to the mask. To an empty mask it is huge."""
    rough = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV's last digits are inexact, which would break ties. The squares are whole numbers.
    squares = np.square(rough, dtype=float)
    return np.asarray(np.sqrt(np.rint(squares, out=squares), out=squares))


def depth(region: Bools) -> Floats:
    """Return each pixel's distance to the outside of the region or of the picture."""
    return distance_to(~np.pad(region, 1))[1:-1, 1:-1]
