"""Tidying a mask: removing its specks and filling its holes, but never against a mark."""

from dataclasses import dataclass

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, Bools, Bytes, ClassMap
from segcli.decoders.segmentation import Segmentation
from segcli.imaging.classes import histogram
from segcli.imaging.components import components
from segcli.imaging.morphology import bounds, dilate


@dataclass(frozen=True)
class Cleanup:
    min_area: int = 0
    """Connected components of fewer pixels are removed."""
    fill_holes: int = 0
    """Holes of up to this many pixels are filled."""
    largest: bool = False
    """Of each class, only the largest connected component stays."""

    def __bool__(self) -> bool:
        return bool(self.min_area or self.fill_holes or self.largest)

    def __call__(self, found: Segmentation, marks: Bytes) -> Segmentation:
        """A component or a hole that holds a mark stays, whole."""
        if not (self and found.mask.any()):
            return found
        # The margin holds the background round the outermost components.
        window, labels = bounds(found.mask, margin=0.01), found.labels.copy()
        inside, marks = labels[window], marks[window]
        _absorb(inside, self._specks(inside, marks))
        if self.fill_holes:
            _absorb(inside, self._holes(inside, marks))
        return found.relabelled(labels)

    def _specks(self, labels: ClassMap, marks: Bytes) -> Bools:
        specks = np.zeros(labels.shape, bool)
        for label in np.flatnonzero(histogram(labels)[1:]) + 1:
            numbers, _ = components(labels == label)
            areas = np.bincount(numbers.ravel())
            goes = areas < self.min_area
            if self.largest:
                goes |= np.arange(len(areas)) != 1 + areas[1:].argmax()
            goes[0] = goes[numbers[marks == FOREGROUND]] = False
            specks |= goes[numbers]
        return specks

    def _holes(self, labels: ClassMap, marks: Bytes) -> Bools:
        # Components connect at corners, so holes do not. The padding joins all that lies outside.
        padded, _ = components(np.pad(labels == 0, 1, constant_values=True), at_corners=False)
        numbers, goes = padded[1:-1, 1:-1], np.bincount(padded.ravel()) <= self.fill_holes
        goes[[0, padded[0, 0]]] = goes[numbers[marks == BACKGROUND]] = False
        holes: Bools = goes[numbers]
        return holes


def _absorb(labels: ClassMap, going: Bools) -> None:
    """Each patch takes the commonest label round it, so a speck inside a cell leaves no hole."""
    from scipy.ndimage import find_objects

    if labels.max() <= 1:  # With two classes, that is always the other one.
        labels ^= going
        return
    numbers, _ = components(going)
    for number, spans in enumerate(find_objects(numbers), 1):
        window = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in spans)
        own, near = numbers[window] == number, labels[window]
        around = near[dilate(own, 1) & ~own]
        near[own] = np.bincount(around[~np.isin(around, near[own])], minlength=1).argmax()
