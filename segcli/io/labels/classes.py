"""Reading a mask of several classes, given the value of each."""

import numpy as np

from segcli.arrays import VOID, Bools, ClassMap
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.io.images.raster import Raster
from segcli.io.labels.class_lists import IGNORED, value_text
from segcli.io.labels.values import Values, readings
from segcli.warnings import some


def decode_classes(raster: Raster, classes: Classes, clear: int = VOID) -> ClassMap:
    """Use the first reading whose values are all named. Transparent pixels get class `clear`."""
    if raster.lossy:
        raise InputError("lossy compression has blurred its classes; save it as PNG")
    void = (VOID,) if classes.void is None else classes.void
    numbers = dict.fromkeys(void, VOID) | {
        value: number for number, value in enumerate(classes.stored)
    }
    by_colour = raster.palette is None or any(isinstance(value, tuple) for value in numbers)
    failures = []
    for values in readings(raster, prefer_colours=bool(classes.values) and by_colour):
        hidden = _hidden(values)
        keys = values.present if hidden is None else np.unique(values.keys[~hidden]).tolist()
        if not (unnamed := [each for each in map(values.value, keys) if each not in numbers]):
            class_map = values.look_up({key: numbers[values.value(key)] for key in keys})
            return class_map if hidden is None else np.where(hidden, np.uint8(clear), class_map)
        failures.append([*map(value_text, unnamed)])
    texts = failures[0]
    cause = f"it holds {some(texts)}, which no class in {classes.source} names"
    hint = f"; name it, as in weed={texts[0]}, or {IGNORED}={texts[0]} for void"
    objects = "; if the values number objects, give them with --foreground"
    raise InputError(cause + hint * (len(texts) == 1) + objects * (classes.count == 2))


def _hidden(values: Values) -> Bools | None:
    """Programs make a palette's first entry transparent for display. It is still the background."""
    raster = values.raster
    if raster.alpha is None:
        return None
    is_indexed = raster.palette is not None and values.keys is raster.values
    hidden: Bools = (raster.alpha == 0) & ~(is_indexed & (values.keys == 0))
    return hidden
