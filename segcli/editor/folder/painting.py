"""Writing classes into a mask's own pixels, in the values that it and its siblings use."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import UNKNOWN, VOID, Bools, ClassMap
from segcli.editor.folder.stored import Stored, open_stored
from segcli.errors import InputError, naming
from segcli.imaging.class_list import Value
from segcli.imaging.classes import PALETTE
from segcli.imaging.instances import Instance
from segcli.io.labels.legend import Legend
from segcli.io.labels.values import VOC_PALETTE

Pixel = NDArray[Any]
"""A file stores a number for each pixel, or one for each of its channels."""


class Mask(NamedTuple):
    """A mask pairs a file's pixels with the class that each means."""

    stored: Stored
    classes: ClassMap

    @classmethod
    def read(cls, path: Path, legend: Legend) -> "Mask":
        classes = legend.class_map(path)
        with naming(path):
            return cls(open_stored(path), classes)


def paint_class(
    mask: Mask, where: Bools, number: int, legend: Legend, others: Iterable[Mask]
) -> None:
    """Paint with the pixel that stands for the class in this mask, or else in the `others`."""
    for each in chain([mask], others):
        if (held := each.classes == number).any() and each.stored.is_like(mask.stored):
            pixel = commonest(each.stored.pixels[held])
            break
    else:
        pixel = pixel_for(_value_of(number, legend), mask.stored)
    mask.stored.pixels[where] = pixel


def paint_objects(mask: Mask, changed: Bools, objects: Sequence[Instance]) -> None:
    """A number stays with the object that has most of its pixels, and others get free ones."""
    pixels, unused, taken = mask.stored.pixels, _unused(mask.stored), set()
    olds = [pixels[each.window][each.pixels & ~changed[each.window]] for each in objects]
    for each, old in sorted(zip(objects, olds, strict=True), key=lambda pair: -len(pair[1])):
        is_new = not len(old) or (pixel := commonest(old)).tobytes() in taken
        pixel = next(unused) if is_new else pixel
        taken.add(pixel.tobytes())
        pixels[each.window][each.where] = pixel


def commonest(pixels: NDArray[Any]) -> Pixel:
    values, counts = np.unique(pixels[:: 1 + len(pixels) // 10_000], axis=0, return_counts=True)
    return np.asarray(values[counts.argmax()])


def pixel_for(value: Value, stored: Stored) -> Pixel:
    """Return how the file stores a value, extending its palette or its 1-bit depth if need be."""
    array = stored.array
    if array.dtype == bool and value not in (0, VOID):
        stored.array = array * np.uint8(255)
    if stored.palette is not None:
        return np.asarray(_index_for(value, stored))
    if array.ndim == 2:
        return np.asarray(value)
    colours = array[..., : 1 if array.shape[2] == 2 else 3]
    is_numbered = isinstance(value, int) and (colours != colours[..., :1]).any()
    colour = np.broadcast_to(VOC_PALETTE[value] if is_numbered else value, colours.shape[2])
    return np.array([*colour, 255][: array.shape[2]])


def _index_for(value: Value, stored: Stored) -> int:
    palette, used = stored.palette, np.unique(stored.array)
    assert palette is not None
    is_grey = (palette[used] == palette[used, :1]).all() and palette[used].any()
    if isinstance(value, int) and not is_grey:
        index, colour = value, palette[value] if value < len(palette) else PALETTE[0]
        colour = colour if colour.any() or not value else PALETTE[value]
    else:
        colour = np.broadcast_to(value, 3)
        free = next(index for index in count() if index not in used)
        index = next(iter(np.flatnonzero((palette == colour).all(axis=1)).tolist()), free)
    stored.palette = np.pad(palette, ((0, max(index + 1 - len(palette), 0)), (0, 0)))
    stored.palette[index] = colour
    return index


def _value_of(number: int, legend: Legend) -> Value:
    has_classes = legend.form == "classes"
    if number == VOID:
        return (legend.classes.void or (VOID if has_classes else UNKNOWN,))[0]
    return legend.classes.stored[number] if has_classes else 255 * number


def _unused(stored: Stored) -> Iterator[Pixel]:
    """Yield the next objects' numbers and, once the file cannot hold those, the free ones."""
    array = stored.array
    if array.ndim == 3:
        used = {*map(tuple, np.unique(array.reshape(-1, array.shape[2]), axis=0)[:, :3].tolist())}
        colours = ((255, number // 256, number % 256) for number in count())
        yield from (pixel_for(each, stored) for each in colours if each not in used)
    top = np.iinfo(array.dtype).max if array.dtype.kind in "iu" else 2**24
    taken = {*np.unique(array).tolist()} - ({VOID} if top == VOID else set())
    last = int(max(taken, default=0))
    for number in chain(range(last + 1, top), range(1, last)):
        if number not in taken:
            yield pixel_for(number, stored)
    raise InputError("it has no number left for another object; save it in 16 bits")
