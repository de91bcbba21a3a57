"""Reading strokes: numbered 0/1/2, or painted on a transparent, black, grey or white canvas."""

from functools import reduce
from pathlib import Path

import numpy as np
from PIL import Image

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Bytes, Ints
from segcli.errors import InputError, naming
from segcli.imaging.classes import histogram
from segcli.io.images.encoding import indexed_png
from segcli.io.images.raster import Raster
from segcli.io.labels import levels
from segcli.warnings import some

PALETTE = ((0, 0, 0), (255, 255, 207), (219, 0, 0))
"""Gulshan et al. (2010) used these colours for unmarked, foreground and background pixels."""

_CODES = {0: UNKNOWN, 1: FOREGROUND, 2: BACKGROUND}
_SETTLE = "name the values of background and foreground strokes with --prompt-values BG,FG"
_COLOURS = "draw foreground light or green and background dark or red, on a transparent layer"


def read_scribbles(path: Path, values: tuple[int, int] | None = None) -> Bytes:
    """`values` are those of (background, foreground) strokes, where the user has named them."""
    with naming(path):
        raster = levels.read_labels(path)
        return decode_scribbles(raster) if values is None else levels.named_marks(raster, values)


def decode_scribbles(raster: Raster) -> Bytes:
    if raster.palette is not None and raster.values.max() <= 2:
        return _from_indices(raster, raster.palette)
    grey = levels.grey_of(raster)
    if grey is not None and raster.alpha is None:
        return _from_grey(levels.eight_bits(grey), raster)
    return _from_paint(_rgb(raster), raster.alpha)


def _from_indices(raster: Raster, palette: Bytes) -> Bytes:
    """Read indices 0/1/2, unless the colours show that a paint program has renumbered them."""
    used = levels.present(raster.values)
    colours = [tuple(palette[index]) for index in used]
    if set(colours) <= set(PALETTE) and len(set(colours)) == len(used) and raster.alpha is None:
        meanings = [_CODES[PALETTE.index(colour)] for colour in colours]
        return levels.snap(raster.values, dict(zip(used, meanings, strict=True)))
    if raster.alpha is not None or histogram(raster.values).argmax() != 0:
        return _from_paint(_rgb(raster), raster.alpha)
    first, second = _sides(palette[1:3])
    is_wrong = 1 in used and first == BACKGROUND and palette[1].max() > levels.NEAR
    if is_wrong and (2 not in used or second == FOREGROUND):
        raise InputError(f"index 1 is foreground, but has a background's colour; {_SETTLE}")
    return levels.snap(raster.values, _CODES)


def _from_grey(grey: Bytes, raster: Raster) -> Bytes:
    found = levels.present(grey)
    levels.refuse_lossy_codes(raster, found[-1])
    if found[-1] <= 2:
        return levels.snap(grey, _CODES)
    # On black or white there is no telling which side a second grey stands for.
    if 1 < len(found) <= 8:
        canvas = int(histogram(grey).argmax())
        if not levels.is_mid(canvas) and set(found) != {0, 255}:
            raise InputError(f"the values {some(found)} could mean either side; {_SETTLE}")
    return _from_paint(np.dstack([grey] * 3), None)


def _rgb(raster: Raster) -> Bytes:
    values = levels.eight_bits(raster.colours)
    return values if values.ndim == 3 else np.dstack([values] * 3)


def _from_paint(rgb: Bytes, alpha: Ints | None) -> Bytes:
    if alpha is not None:
        canvas, cover = None, levels.eight_bits(alpha)
        painted = cover > levels.NEAR
    else:
        canvas = _canvas(rgb)
        cover = _distance(rgb, canvas)
        painted = cover > 2 * levels.NEAR
        if painted.mean() > 0.15 and Image.fromarray(rgb).getcolors(200) is None:
            raise InputError(f"this looks like a picture, not strokes alone; {_COLOURS}")
    sides, cover = _sides(rgb[painted], canvas), cover[painted]
    if (sides == UNKNOWN).sum() > (0.5 if alpha is None else 0.2) * len(sides):
        raise InputError(f"some strokes are of neither side's colour; {_COLOURS}")
    for side in (BACKGROUND, FOREGROUND):  # A soft brush ends where it has half its strength.
        strokes = sides == side
        sides[strokes & (cover <= cover[strokes].max(initial=0) // 2)] = UNKNOWN
    marks = np.full(painted.shape, UNKNOWN, np.uint8)
    marks[painted] = sides
    return marks


def _canvas(rgb: Bytes) -> Bytes:
    """The canvas is the commonest black, grey or white."""
    colours, counts = np.unique(
        rgb.reshape(-1, 3)[:: rgb.size // 9973 + 1], axis=0, return_counts=True
    )
    neutral = np.ptp(colours, axis=1) <= levels.NEAR
    if counts[neutral].sum() < 0.1 * counts.sum():
        raise InputError(f"it has no plain black, grey or white canvas; {_COLOURS}")
    return np.asarray(colours[neutral][counts[neutral].argmax()])


def _distance(rgb: Bytes, canvas: Bytes) -> Bytes:
    difference = np.maximum(rgb, canvas) - np.minimum(rgb, canvas)
    return np.asarray(reduce(np.maximum, np.moveaxis(difference, 2, 0)))


def _sides(colours: Bytes, canvas: Bytes | None = None) -> Bytes:
    """Give each of (n, 3) colours a side, by its hue if red or green, and else by its lightness."""
    red, green, blue = colours.astype(np.int16).T
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    light, dark = luma >= 160, luma <= 96
    if canvas is not None:
        # The rim of a stroke fades towards the canvas, and must not pass for the other side.
        vivid = np.ptp(colours, axis=1) >= 128
        light &= vivid | (canvas.max() < 160)
        dark &= vivid | (canvas.max() > 96)
    reddish, greenish = red - np.maximum(green, blue) > 64, green - np.maximum(red, blue) > 40
    choices = [BACKGROUND, FOREGROUND, FOREGROUND, BACKGROUND]
    return np.select([reddish, greenish, light, dark], choices, UNKNOWN).astype(np.uint8)


def scribbles_png(scribbles: Bytes) -> bytes:
    """Encode strokes as palette indices, which read back unchanged however much is painted."""
    indices = (scribbles == FOREGROUND) + np.uint8(2) * (scribbles == BACKGROUND)
    return indexed_png(indices, np.array(PALETTE, np.uint8))
