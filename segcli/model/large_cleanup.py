"""The clean-up of a mask that is too large for memory, one speck or hole at a time."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bools, ClassMap, Window
from segcli.decoders.segmentation import Segmentation
from segcli.imaging.lazy import blocks, mapped, zeros
from segcli.imaging.morphology import dilate
from segcli.imaging.numbered import Numbered, connected
from segcli.imaging.tiles import widened
from segcli.model.cleanup import Cleanup, absorb


def cleaned(found: Segmentation, cleanup: Cleanup) -> Segmentation:
    objects = cast(Numbered, found.all_objects)
    goes = objects.areas < cleanup.min_area
    for label in {*objects.labels} if cleanup.largest else ():
        (own,) = np.nonzero(objects.labels == label)
        goes[np.delete(own, objects.areas[own].argmax())] = True
    if found.known_objects is not None:
        return _of_objects(found, objects.only(np.flatnonzero(~goes)), cleanup.fill_holes)
    labels = _absorbed(found.class_map, objects.only(np.flatnonzero(goes)), len(found.classes))
    if cleanup.fill_holes:
        labels = _absorbed(labels, _holes(labels, cleanup.fill_holes), len(found.classes))
    return found.relabelled(labels)


def _of_objects(found: Segmentation, kept: Numbered, most: int) -> Segmentation:
    """A removed object leaves background, and a gap between several objects stays open."""
    labels = mapped(lambda own, each: own * (each > 0), np.uint8, found.class_map, kept.numbers)
    if not most:
        return found.relabelled(labels, kept)
    holes, labels, numbers = _holes(labels, most), _writable(labels), _writable(kept.numbers)
    for window, hole in _patches(holes):
        rim = dilate(hole, 1) & ~hole & (numbers[window] > 0)
        if np.ptp(numbers[window][rim]) == 0:
            for each in labels, numbers:
                each[window] = np.where(hole, each[window][rim][0], each[window])
    return found.relabelled(labels, Numbered.of(numbers, [*kept.labels], kept.scores))


def _holes(labels: ClassMap, most: int) -> Numbered:
    gaps = connected(mapped(np.logical_not, np.uint8, labels), (), at_corners=False)
    is_inside = ((gaps.bounds[0] > 0) & (labels.shape > gaps.bounds[1].T).T).all(axis=0)
    return gaps.only(np.flatnonzero(is_inside & (gaps.areas <= most)))


def _absorbed(labels: ClassMap, going: Numbered, classes: int) -> ClassMap:
    if classes <= 2:
        return mapped(lambda own, each: own ^ (each > 0), np.uint8, labels, going.numbers)
    labels = _writable(labels)
    for window, patch in _patches(going):
        absorb(near := labels[window], patch)
        labels[window] = near
    return labels


def _patches(objects: Numbered) -> Iterator[tuple[Window, Bools]]:
    for index in range(len(objects)):
        window = widened(objects.window(index), 1, objects.numbers.shape)
        yield window, objects.numbers[window] == index + 1


def _writable(values: NDArray[Any]) -> NDArray[Any]:
    copy = zeros(values.shape, values.dtype, on_disk=True)
    for block in blocks(values.shape):
        copy[block] = values[block]
    return copy
