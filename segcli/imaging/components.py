"""The connected components of a mask."""

import cv2
import numpy as np

from segcli.arrays import Bools, Ints


def components(mask: Bools, *, at_corners: bool = True) -> tuple[Ints, int]:
    """Number the components from 1 in reading order. Return that map and how many there are."""
    # Of OpenCV's algorithms, only Wu's keeps that order, which users see in their tables.
    count, numbers = cv2.connectedComponentsWithAlgorithm(
        mask.view(np.uint8), 8 if at_corners else 4, cv2.CV_32S, cv2.CCL_WU
    )
    return np.asarray(numbers, np.int32), count - 1


def components_holding(mask: Bools, seeds: Bools) -> Bools:
    """Keep only the components that hold a seed."""
    numbers, count = components(mask)
    held = np.zeros(count + 1, bool)
    held[numbers[seeds & mask]] = True
    return held[numbers]
