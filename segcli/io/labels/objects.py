"""The objects that a mask tells apart by their numbers."""

from pathlib import Path

import numpy as np

from segcli.arrays import VOID, ClassMap
from segcli.errors import InputError, naming
from segcli.imaging.excerpts import as_sheet
from segcli.imaging.instances import Instance, components_of, instances_in
from segcli.imaging.tiles import corner_of, nested
from segcli.io.images.source import Reading
from segcli.io.labels import levels
from segcli.io.labels.values import values_of


def numbered_objects(
    path: Path, classes: ClassMap, may_be_classes: bool = False, reading: Reading | None = None
) -> list[Instance]:
    """Return an instance for each value that lies on these classes. A soft mask has none.

    Where 8-bit values `may_be_classes`, each connected component of a value is an instance.
    """
    with naming(path):
        raster = levels.read_labels(path, reading)
        if raster.values.shape[:2] != as_sheet(classes).shape:
            raise InputError("it differs in size from its picture of classes")
        values = values_of(raster)
    keys, present = raster.unfolded(values.keys), values.present
    is_white = present[-1] == VOID and (raster.values.itemsize == 1 or values.are_narrowed)
    is_binary = len(present) < 3 and (may_be_classes or is_white)
    outside = keys[classes == 0]
    if raster.lossy or raster.is_layer or is_binary or (outside != outside[:1]).any():
        return []
    ranks = np.searchsorted(np.array(present, keys.dtype), keys) + 1
    objects = [each for _, each in instances_in(ranks * ((classes > 0) & (classes != VOID)))]
    if not (may_be_classes and raster.values.dtype == np.uint8):
        return objects
    return [
        Instance.at(part.cover, corner_of(nested(each.window, part.window)))
        for each in objects
        for part in components_of(each.pixels)
    ]
