"""The objects that a mask tells apart by their numbers."""

from pathlib import Path

import numpy as np

from segcli.arrays import VOID, ClassMap
from segcli.errors import InputError, naming
from segcli.imaging.instances import Instance, components_of, instances_in
from segcli.io.labels import levels
from segcli.io.labels.instances import distinct
from segcli.io.labels.masks import stored_values


def numbered_objects(path: Path, classes: ClassMap, may_be_classes: bool = False) -> list[Instance]:
    """One for each value or colour that a picture has on these classes; none for a soft mask.

    Where 8-bit values `may_be_classes`, each connected component of a value is an object.
    """
    with naming(path):
        raster = levels.read_labels(path)
        if raster.values.shape[:2] != classes.shape:
            raise InputError("it differs in size from its picture of classes")
        keys, _ = stored_values(raster)
    if raster.lossy or raster.is_layer:
        return []
    inside, present = (classes > 0) & (classes != VOID), distinct(keys)
    outside = keys[classes == 0]
    is_binary = len(present) < 3 and (may_be_classes or present[-1] == VOID)
    if is_binary or (outside.size and outside.min() < outside.max()):
        return []
    ranks = np.where(inside, np.searchsorted(present, keys) + 1, 0)
    objects = [each for _, each in instances_in(ranks)]
    if not (may_be_classes and raster.values.dtype == np.uint8):
        return objects
    return [part for each in objects for part in components_of(each.pixels, each.top, each.left)]
