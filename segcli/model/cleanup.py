"""Tidying a mask: removing its specks and filling its holes, but never against a mark."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, Bools, Bytes, ClassMap
from segcli.decoders.segmentation import Segmentation
from segcli.imaging.classes import histogram
from segcli.imaging.components import components
from segcli.imaging.instances import Instance
from segcli.imaging.morphology import bounds, dilate


@dataclass(frozen=True)
class Cleanup:
    """It acts on each object where those are known, and otherwise on each connected component."""

    min_area: int = 0
    """Objects of fewer pixels are removed."""
    fill_holes: int = 0
    """Holes of up to this many pixels are filled."""
    largest: bool = False
    """Of each class, only the largest object stays."""

    def __bool__(self) -> bool:
        return bool(self.min_area or self.fill_holes or self.largest)

    def __call__(self, found: Segmentation, marks: Bytes) -> Segmentation:
        """An object or a hole that holds a mark stays, whole."""
        if not (self and found.mask.any()):
            return found
        if found.known_objects is not None:
            return self._of_objects(found, marks)
        # The margin holds the background round the outermost components.
        window, labels = bounds(found.mask, margin=0.01), found.labels.copy()
        inside, marks = labels[window], marks[window]
        absorb(inside, self._specks(inside, marks))
        if self.fill_holes:
            absorb(inside, self._holes(inside, marks))
        return found.relabelled(labels)

    def _of_objects(self, found: Segmentation, marks: Bytes) -> Segmentation:
        """A removed object leaves background, so that no neighbour's measures change."""
        kept, labels = self._kept(found.all_objects, marks), np.zeros_like(found.labels)
        for each in kept:
            labels[each.window][each.where] = found.labels[each.window][each.where]
        if self.fill_holes:  # An object that lies in another's hole fills its own first.
            for place, each in sorted(enumerate(kept), key=lambda pair: pair[1].cover.size):
                kept[place] = self._filled(each, labels[each.window], marks[each.window])
        return found.relabelled(labels, kept)

    def _kept(self, objects: Sequence[Instance], marks: Bytes) -> list[Instance]:
        objects = [each for each in objects if each.area]
        largest: dict[str, Instance] = {}
        for each in sorted(objects, key=lambda each: -each.area):
            largest.setdefault(each.label, each)

        def stays(each: Instance) -> bool:
            is_outdone = self.largest and each is not largest[each.label]
            is_marked = (marks[each.window][each.where] == FOREGROUND).any()
            return bool(is_marked or not (is_outdone or each.area < self.min_area))

        return [*filter(stays, objects)]

    def _filled(self, each: Instance, labels: ClassMap, marks: Bytes) -> Instance:
        """Fill its holes, also in its window's `labels`. A gap between objects is no one's hole."""
        holes = self._holes(each.pixels.view(np.uint8), marks) & (labels == 0)
        labels[holes] = labels[each.pixels][0]
        return replace(each, cover=each.pixels | holes)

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


def absorb(labels: ClassMap, going: Bools) -> None:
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
