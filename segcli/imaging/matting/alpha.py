"""Turning a mask into a matte."""

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Bools, Bytes, Floats, Picture
from segcli.imaging.matting.band import trimap_round
from segcli.imaging.matting.refining import refine
from segcli.imaging.matting.solver import solve_outline, solve_trimap
from segcli.imaging.morphology import bounds, dilate
from segcli.imaging.resize import resize, resize_labels, resize_mask, resize_picture, shape_within

_PIXELS = 600_000
"""A larger picture is solved at this size, and the result is then refined."""


def matte(
    picture: Picture, mask: Bools, confidence: Floats, marks: Bytes, *, is_trimap: bool
) -> Bytes:
    """Return 255 × alpha, which is 0 or 255 on the marked pixels.

    With `is_trimap`, the band is what `marks` leaves unknown. Otherwise it lies round the mask's
    outline, as it does for a trimap that lacks one side.
    """
    unknown = marks == UNKNOWN
    alpha = np.where(unknown, mask * np.uint8(FOREGROUND), marks)
    if not unknown.any() or alpha.all() or not alpha.any():
        return alpha
    is_trimap = is_trimap and BACKGROUND in marks and FOREGROUND in marks
    window = bounds(dilate(unknown if is_trimap else alpha > 0, 8), margin=0.05)
    alpha[window] = _matte(
        picture[window], alpha[window] > 0, confidence[window], marks[window], is_trimap
    )
    return alpha


def _matte(
    picture: Picture, mask: Bools, confidence: Floats, marks: Bytes, is_trimap: bool
) -> Bytes:
    shape = shape_within(mask.shape, _PIXELS)
    small, trimap = resize_picture(picture, shape), resize_labels(marks, shape)
    small_mask = resize_mask(mask, shape)
    if not is_trimap:
        trimap = np.where(trimap == UNKNOWN, trimap_round(small_mask), trimap)
    solve = solve_trimap if is_trimap else solve_outline
    alpha = solve(small, trimap, small_mask, resize(confidence, shape))
    if shape != mask.shape:
        return refine(picture, alpha, marks, None if is_trimap else mask)
    return np.where(marks == UNKNOWN, np.rint(255 * alpha).astype(np.uint8), marks)
