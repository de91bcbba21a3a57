"""Measuring masks that are given as arrays, or as the results of `Model.segment`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from segcli.arrays import VOID
from segcli.batch.measuring.draw import Unit
from segcli.batch.measuring.masks import MaskObjects
from segcli.batch.measuring.measurement import Measurement
from segcli.batch.measuring.picture import Measured, check_truth
from segcli.decoders.segmentation import Segmentation
from segcli.errors import InputError, naming
from segcli.imaging.class_list import Classes
from segcli.imaging.image import Image
from segcli.imaging.labels import Labels
from segcli.imaging.numbered import Numbered, numbered
from segcli.io.labels.arrays import number_objects
from segcli.training.examples import ArrayExample


def measure_arrays(
    pictures: Sequence[Any],
    masks: Any,
    checked: Mapping[int, Any],
    classes: Classes,
    separate: bool,
) -> Measurement:
    """`checked` has the true masks of a random sample, by their pictures' places."""
    if not classes.names and isinstance(first := masks[0], Segmentation):
        classes = Classes(first.classes)
    arrays = (masks[index] for index in range(len(masks)))
    of_masks, of_checked = (
        ArrayExample(pictures, own, (), 0, classes, _are_numbered(each, classes, separate))
        for own, each in ((masks, arrays), (checked, checked.values()))
    )
    measured = []
    for index in range(len(pictures)):
        example = replace(of_masks, index=index)
        picture, image = Measured(example.name), example.view().image
        picture.add(found := _objects(example, image), image)
        if index in checked:
            true = _objects(replace(of_checked, index=index), image)
            with naming(example):
                check_truth(true, classes.names)
            picture.compare(Unit(example.name, example.name), True, found, true, image)
        measured.append(picture)
    return Measurement(measured, classes.names[1:])


def _are_numbered(masks: Any, classes: Classes, separate: bool) -> bool:
    arrays = (each for each in masks if not isinstance(each, Segmentation))
    return classes.count == 2 and number_objects(arrays, separate, bool(classes.names))


def _objects(example: ArrayExample, image: Image) -> MaskObjects:
    shape, names = image.shape, example.classes.names
    if isinstance(mask := example.masks[example.index], Segmentation):
        if mask.class_map.shape != shape:
            raise InputError(f"{example}: its result is of another size")
        return MaskObjects(numbered(mask.all_objects, shape), mask.known_objects is not None)
    class_map = example.class_map(shape)
    void = float(np.mean(class_map == VOID))
    if (numbers := example.numbers(shape)) is None:
        return MaskObjects(
            numbered(Labels.of(class_map, names).all_objects, shape), False, None, void
        )
    objects = Numbered.of(numbers, [example.classes.titles[1]] * int(numbers.max()))
    return MaskObjects(objects, True, np.take(mask, objects.firsts, mode="clip").astype(int), void)
