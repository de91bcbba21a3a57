"""Tidying a mask: removing its specks and filling its holes, but never against a mark."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, Bools, Bytes, ClassMap, Floats
from segcli.imaging.classes import histogram
from segcli.imaging.components import components
from segcli.imaging.morphology import bounds, dilate
from segcli.model.confidence import confidence_in
from segcli.model.segmentation import Segmentation


@dataclass(frozen=True)
class Cleanup:
    min_area: int = 0
    """Islands of fewer pixels go."""
    fill_holes: int = 0
    """Holes of up to this many pixels are filled."""
    largest: bool = False
    """Of each class, only the largest island stays."""

    def __bool__(self) -> bool:
        return bool(self.min_area or self.fill_holes or self.largest)

    def __call__(self, found: Segmentation, marks: Bytes) -> Segmentation:
        """An island or a hole that holds a mark stays, whole."""
        if not (self and found.mask.any()):
            return found
        # The margin holds the background round the outermost islands.
        window, labels = bounds(found.mask, margin=0.01), found.labels.copy()
        inside, marks = labels[window], marks[window]
        _absorb(inside, self._specks(inside, marks))
        if self.fill_holes:
            _absorb(inside, self._holes(inside, marks))
        return relabelled(found, labels)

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
        # Islands connect at corners, so holes do not. The padding joins all that lies outside.
        padded, _ = components(np.pad(labels == 0, 1, constant_values=True), at_corners=False)
        numbers, goes = padded[1:-1, 1:-1], np.bincount(padded.ravel()) <= self.fill_holes
        goes[[0, padded[0, 0]]] = goes[numbers[marks == BACKGROUND]] = False
        holes: Bools = goes[numbers]
        return holes


def relabelled(found: Segmentation, labels: ClassMap) -> Segmentation:
    """With other labels, and a confidence that agrees with them."""
    return replace(
        found,
        mask=labels > 0,
        class_map=None if found.class_map is None else labels,
        find_confidence=partial(_confidence, found, labels),
    )


def _confidence(found: Segmentation, labels: ClassMap) -> Floats:
    chance = found.confidence()
    if found.class_map is None:
        return confidence_in(labels > 0, chance)
    return np.where(labels == found.class_map, chance, np.minimum(chance, 1 - chance))


def _absorb(labels: ClassMap, going: Bools) -> None:
    """Each patch takes the commonest label round it, so a speck inside a cell leaves no hole."""
    from scipy.ndimage import find_objects

    if labels.max() <= 1:  # there is only one other
        labels ^= going
        return
    numbers, _ = components(going)
    for number, spans in enumerate(find_objects(numbers), 1):
        window = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in spans)
        own, near = numbers[window] == number, labels[window]
        around = near[dilate(own, 1) & ~own]
        near[own] = np.bincount(around[~np.isin(around, near[own])], minlength=1).argmax()
