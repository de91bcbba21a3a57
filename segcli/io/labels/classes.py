"""Reading a mask of several classes, given the value of each."""

from collections.abc import Iterator, Mapping

import numpy as np

from segcli.arrays import VOID, Bools, ClassMap, Ints
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.imaging.classes import PALETTE
from segcli.io.images.raster import Raster
from segcli.io.labels import levels
from segcli.io.labels.class_lists import IGNORED
from segcli.io.labels.instances import distinct
from segcli.io.labels.masks import is_voc, pack, voc_palette
from segcli.warnings import some

_HIDDEN = -1
_Reading = tuple[Ints, Mapping[int, int], str]
"""A key for each pixel, the class of each key, and how to print a key."""


def decode_classes(raster: Raster, classes: Classes, clear: int = VOID) -> ClassMap:
    """`clear` is the class of a transparent pixel."""
    if raster.lossy:
        raise InputError("lossy compression has blurred its classes; save it as PNG")
    strays: list[str] = []
    for keys, meanings, form in _readings(raster, classes):
        if (hidden := _hidden(raster, keys)) is not None:
            keys = np.where(hidden, _HIDDEN, keys.astype(np.int32))
        present = distinct(keys).tolist()
        unnamed = [form.format(key) for key in present if key != _HIDDEN and key not in meanings]
        if not unnamed:
            table = np.array([meanings.get(key, clear) for key in present], np.uint8)
            found: ClassMap = table[np.searchsorted(np.array(present, keys.dtype), keys)]
            return found
        strays = strays or unnamed
    cause = f"it holds {some(strays)}, which no class in {classes.source} names"
    hint = f"; name it, as in weed={strays[0]}, or {IGNORED}={strays[0]} for void"
    objects = "; if the values number objects, give them with --foreground"
    raise InputError(cause + (hint if len(strays) == 1 else "") + objects * (classes.count == 2))


def _hidden(raster: Raster, keys: Ints) -> Bools | None:
    """Programs make a palette's first entry transparent for display. It is still the background."""
    if raster.alpha is None:
        return None
    is_indexed = raster.palette is not None and keys is raster.values
    hidden: Bools = (raster.alpha == 0) & ~(is_indexed & (keys == 0))
    return hidden


def _readings(raster: Raster, classes: Classes) -> Iterator[_Reading]:
    """The ways to read a mask, likeliest first."""
    void = dict.fromkeys((VOID,) if classes.void is None else classes.void, VOID)
    values = void | {value: number for number, value in enumerate(classes.stored)}
    numbers = {value: number for value, number in values.items() if isinstance(value, int)}
    if not is_voc(raster.palette) and (grey := levels.grey_of(raster)) is not None:
        deep = {257 * value: number for value, number in numbers.items()}
        yield levels.whole(grey), deep | numbers, "{}"
    elif classes.values and (raster.palette is None or len(numbers) < len(values)):
        colours = {pack(np.broadcast_to(k, 3)).item(): v for k, v in values.items()}
        yield pack(levels.eight_bits(raster.colours)), colours, "#{:06x}"
    if raster.palette is not None:
        yield raster.values, numbers, "{}"
    elif raster.values.ndim == 3:
        for palette in (voc_palette(), PALETTE):  # as they come out of a conversion to RGB
            known = {int(pack(palette[k])): v for k, v in reversed(numbers.items()) if k <= VOID}
            yield pack(levels.eight_bits(raster.values)), known, "#{:06x}"
