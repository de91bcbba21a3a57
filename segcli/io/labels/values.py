"""The value that a mask stores for each pixel: a grey, a palette index or a colour."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from segcli.arrays import VOID, Bytes, Ints
from segcli.imaging.class_list import Value
from segcli.imaging.classes import PALETTE
from segcli.io.images.raster import Raster
from segcli.io.labels import levels
from segcli.io.labels.class_lists import colour_value
from segcli.io.labels.softness import are_instances, are_soft_greys

MID_GREYS = frozenset({127, 128})
PLAIN = MID_GREYS | {0, 255}
"""A plain mask holds only black, white and the grey of mixed pixels."""
_FEW_COLOURS = 32
_HIGHEST = (2**16 - 1, 2**31 - 1, 2**32 - 1)

# PASCAL VOC deals the bits of a class number out to red, green and blue, high bits first.
_BITS = [(np.arange(256)[:, None] >> 3 * bit + np.arange(3) & 1) << 7 - bit for bit in range(3)]
VOC_PALETTE = np.asarray(sum(_BITS), np.uint8)


@dataclass(frozen=True, eq=False)
class Values:
    """`keys` are indices if there is a `palette`, RGB in one number if `are_colours`, or greys."""

    raster: Raster
    keys: Ints
    palette: Bytes | None = None
    are_colours: bool = False
    are_narrowed: bool = False
    """The keys are the high bytes of 16-bit greys."""

    @property
    def are_greys(self) -> bool:
        return self.palette is None and not self.are_colours

    @cached_property
    def present(self) -> list[int]:
        """The distinct keys, sorted. Runs of one key are long, so only their starts are sorted."""
        keys = self.keys
        starts = np.concatenate([keys[:, 0], keys[:, 1:][keys[:, 1:] != keys[:, :-1]]])
        return [*np.unique(starts).tolist()]

    def value(self, key: int) -> Value:
        """Return a key as a list of classes names it."""
        return colour_value(key.to_bytes(3)) if self.are_colours else key

    def look_up(self, table: Mapping[int, int], default: int = 0) -> Bytes:
        """Replace each pixel's key by its entry in the table."""
        if self.keys.dtype == np.uint8:
            return levels.look_up(self.keys, [table.get(key, default) for key in range(256)])
        entries = np.array([table.get(key, default) for key in self.present], np.uint8)
        return entries[np.searchsorted(np.array(self.present, self.keys.dtype), self.keys)]

    @cached_property
    def is_cutout(self) -> bool:
        """The shape is in the alpha of a cutout or a painted layer, but not of a finished mask."""
        if self.raster.alpha is None or is_voc(self.raster.palette):
            return False
        if not self.are_greys:
            return True
        visible = levels.eight_bits(self.keys)[self.raster.alpha > 0]
        return not {0, 255} <= set(levels.present(visible)) <= {0, 128, 255}

    @cached_property
    def is_soft(self) -> bool:
        """A soft mask's values say how much of a pixel is the object, and name nothing."""
        if self.raster.lossy or self.raster.is_layer:
            return self.raster.lossy or self.is_cutout
        present = np.array(self.present)
        are_codes = present[present != VOID].max(initial=0) <= levels.MAX_CODE
        if len(present) <= 2 or are_codes or self.palette is not None or {*self.present} <= PLAIN:
            return False
        if self.are_greys and deep_void(self.present):
            return False
        if self.are_colours:
            return len(present) > _FEW_COLOURS and not are_instances(self.keys, present)
        return are_soft_greys(self.keys, present)


def deep_void(numbers: Collection[int]) -> int | None:
    """The highest value of a 16-bit or 32-bit type is void, if no other number comes near it."""
    others, top = sorted([0, 0, *numbers])[-2:]
    return top if top in _HIGHEST and 0 < 4 * others < top else None


def values_of(raster: Raster) -> Values:
    return next(readings(raster))


def readings(raster: Raster, prefer_colours: bool = False) -> Iterator[Values]:
    """Yield each way to take a raster's values, the likeliest first."""
    # VOC's palette holds classes even where, as for a car, their colour is grey.
    if not is_voc(raster.palette) and (grey := levels.grey_of(raster)) is not None:
        yield from _greys(Values(raster, levels.whole(grey)))
    elif prefer_colours:
        yield _colours(raster)
    if raster.palette is not None:
        yield Values(raster, raster.values, raster.palette)
    elif raster.values.ndim == 3:
        colours = _colours(raster)
        for palette in (VOC_PALETTE, PALETTE):  # A palette image may have been converted to RGB.
            indices = {key: index for index, key in reversed([*enumerate(_pack(palette).tolist())])}
            if all(key in indices for key in colours.present):
                yield Values(raster, colours.look_up(indices), palette)
        yield colours


def is_voc(palette: Bytes | None) -> bool:
    return palette is not None and np.array_equal(palette[:3], VOC_PALETTE[:3])


def _greys(stored: Values) -> list[Values]:
    """8-bit greys may have been widened to 16 bits. Only bright ones show that for certain."""
    if stored.keys.dtype == np.uint8 or stored.present[-1] > 0xFFFF:
        return [stored]
    if any(key % 257 and key not in (0x7FFF, 0x8000) for key in stored.present):
        return [stored]
    narrow = Values(stored.raster, (stored.keys >> 8).astype(np.uint8), are_narrowed=True)
    return [narrow, stored] if stored.present[-1] >= 0x7FFF else [stored, narrow]


def _colours(raster: Raster) -> Values:
    return Values(raster, _pack(levels.eight_bits(raster.colours)), are_colours=True)


def _pack(rgb: Bytes) -> Ints:
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue
