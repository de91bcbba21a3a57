"""What the readers of labels share: finding the greys that were painted, before JPEG or a blur."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segcli.arrays import Bools, Bytes, Ints
from segcli.errors import InputError
from segcli.imaging.classes import histogram
from segcli.imaging.excerpts import as_sheet
from segcli.imaging.image import full_scale, rescale
from segcli.imaging.resize import pixels_of
from segcli.io.images.decoding import read_raster
from segcli.io.images.raster import Raster, StackError
from segcli.io.images.source import AS_SAVED, Reading
from segcli.prompts.marks import as_labels
from segcli.warnings import warn

NEAR = 24
"""Levels that are closer than this count as the same paint."""
FEW = 16
"""Up to this many values may be flat greys or classes. More are objects or a soft edge."""
MAX_CODE = 40
"""Values up to this are class numbers: as greys, nobody could tell them from black."""


def read_labels(path: Path, reading: Reading | None = None) -> Raster:
    """Read a mask or a prompt. Errors give the cause alone: call it inside `naming`.

    Only with a `reading` may it be a stack. Pixels that hold no data become 0, and stay invalid.
    """
    raster = read_raster(path, replace(reading or AS_SAVED, is_labels=True))
    if raster.depth and not reading:
        raise StackError("a stack")
    channels = np.atleast_3d(raster.values).shape[2]
    if channels not in (1, 3) or (raster.other_channels and channels == 1):
        count = "two" if channels < 3 else channels
        raise InputError(f"it has {count} channels, and none is alpha; save the labels alone")
    if raster.valid is not None and channels == 1:
        is_zero = not raster.values[~raster.valid].any()
        values = np.where(raster.valid, raster.values, 0)
        raster = replace(raster, values=values, zero_is_no_data=is_zero)
    return as_map(raster, path)


def as_map(raster: Raster, path: Path) -> Raster:
    """A map means the numbers that it stores, however a viewer would show them."""
    # tifffile saves booleans inverted, and Fiji saves masks inverted or with an inverted palette.
    is_fijis = raster.palette is not None and (np.arange(255, -1, -1) == raster.palette.T).all()
    if raster.depth and not (raster.inverted or is_fijis):
        raster = replace(raster, palette=None)  # Fiji gives a stack of labels any colours.
    if raster.inverted or is_fijis:
        warn(path, "shows 0 as white, but is read by its stored values")
        stored = 255 - raster.values if raster.inverted else raster.values
        raster = replace(raster, values=stored, palette=None)
    raster = _without_idle_alpha(raster)
    if raster.keyed and raster.alpha is not None and raster.values.ndim == 2:
        warn(path, "one of its greys is transparent, so it is read as a painted layer")
    return raster


def _without_idle_alpha(raster: Raster) -> Raster:
    """Drop transparency that would only hide what a map's greys say."""
    if raster.alpha is None or (raster.alpha.any() and not raster.keyed):
        return raster
    grey = grey_of(raster)
    if grey is None:
        return raster
    if raster.alpha.any():  # Transparent black says no more than black does.
        is_idle = not grey[raster.alpha == 0].any()
    else:  # Labels may lie under an alpha that was never set. An empty layer has none.
        is_idle = len(present(eight_bits(grey))) in (2, 3)
    return replace(raster, alpha=None) if is_idle else raster


def grey_of(raster: Raster) -> NDArray[Any] | None:
    """Return the one value that each pixel holds, or None where the image has colours."""
    values = raster.values
    if raster.palette is not None:
        used = raster.palette[present(values)]
        if len(used) > 1 and (used == used[0]).all():
            return values  # These indices were saved without a palette.
        return raster.palette[:, 1][values] if np.ptp(used, axis=1).max() <= 8 else None
    if values.ndim == 2:
        return values
    red, green, blue = np.moveaxis(values, 2, 0)
    spread = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    tolerance = float(values.max()) / (8 if raster.lossy else 32)
    return None if spread.max() > tolerance else np.asarray(green)


def whole(values: NDArray[Any]) -> Ints:
    """Convert to whole numbers from 0. Fractions of 1 become 8-bit greys."""
    if values.dtype == np.uint8:
        return values
    if not np.isfinite(values).all() or values.min() < 0:
        raise InputError("labels cannot be negative, infinite or NaN")
    if values.dtype.kind == "f" and values.max() < 1.5 and (values % 1).any():
        return rescale(values, 0, 1)
    return values.round().astype(np.uint8 if values.max() <= 255 else np.uint32)


def eight_bits(values: NDArray[Any]) -> Bytes:
    values = whole(values)
    if values.dtype == np.uint8:
        return np.asarray(values, np.uint8)
    return rescale(values, 0, full_scale(int(values.max())))


def present(grey: Bytes) -> list[int]:
    return [int(level) for level in np.flatnonzero(histogram(grey))]


def is_mid(level: int) -> bool:
    return NEAR < level < 255 - NEAR


def plateaus(grey: Bytes, share: float) -> list[int]:
    """Find the mid greys that fill areas, and hold at least `share` of all mid-grey pixels.

    A soft edge passes through every level between its two sides, but is flat at none.
    """
    needed = max(share * histogram(grey)[NEAR + 1 : -NEAR - 1].sum(), 4)
    centre = grey[2:-2, 2:-2].astype(np.int16)
    flat = np.ones(centre.shape, bool)
    for side in (grey[:-4, 2:-2], grey[4:, 2:-2], grey[2:-2, :-4], grey[2:-2, 4:]):
        flat &= np.abs(centre - side) <= 3
    counts = np.bincount(centre[flat], minlength=256)
    counts[: NEAR + 1] = counts[-NEAR - 1 :] = 0
    found = []
    while counts.any():
        level = int(counts.argmax())
        if counts[level - 3 : level + 4].sum() >= needed:
            found.append(level)
        counts[level - NEAR : level + NEAR + 1] = 0
    return sorted(found)


def snap(grey: Bytes, meanings: dict[int, int]) -> Bytes:
    """Give each pixel the meaning of the nearest level."""
    levels = np.array(sorted(meanings))
    nearest = np.abs(np.arange(256)[:, None] - levels).argmin(axis=1)
    return look_up(grey, [meanings[level] for level in levels[nearest]])


def look_up(values: NDArray[Any], table: Sequence[int]) -> Bytes:
    """Return `table[values]` for 8-bit values, which NumPy would first widen to 64 bits."""
    return pixels_of(Image.fromarray(as_sheet(values)).point(table)).reshape(values.shape)


def despeckle(labels: Bytes) -> Bytes:
    """Undo JPEG's ringing: a pixel unlike all four neighbours takes their median label."""
    padded = np.pad(labels, 1, mode="edge")
    sides = [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
    alone = np.logical_and.reduce([side != labels for side in sides])
    labels[alone] = np.sort([side[alone] for side in sides], axis=0)[1]
    return labels


def holds(raster: Raster, wanted: Sequence[int]) -> Bools:
    """Find the pixels that store one of the palette indices or greys that the user named."""
    grey = grey_of(raster)
    if raster.palette is not None:
        by_index = np.isin(raster.values, wanted)
        if grey is None or (max(wanted) <= MAX_CODE and any(wanted)):
            return by_index
    if grey is None:
        raise InputError("values name greys or palette indices, but this image holds RGB colours")
    values = whole(grey)
    if max(wanted) <= 255 and values.max() >= 0xFF00:
        values = eight_bits(values)  # The user named 16-bit greys as a viewer shows them.
    if not raster.lossy:
        return np.isin(values, wanted)
    grey = eight_bits(values)
    others = [v for v in (0, *plateaus(grey, 0.02), 255) if min(abs(v - w) for w in wanted) > NEAR]
    return despeckle(snap(grey, dict.fromkeys(others, 0) | dict.fromkeys(wanted, 1))) > 0


def named_marks(raster: Raster, values: tuple[int, int]) -> Bytes:
    """Read marks by the user's own (background, foreground) values. All else is unknown."""
    background, foreground = (holds(raster, [value]) for value in values)
    return as_labels(foreground, ~(background | foreground))


def refuse_lossy_codes(raster: Raster, top: int) -> None:
    if raster.lossy and 0 < top <= MAX_CODE:
        raise InputError("lossy compression has blurred its small label numbers; save it as PNG")
