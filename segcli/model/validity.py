"""Keeping pixels that hold no data out of a cut, and out of its result."""

from dataclasses import replace
from functools import partial

import numpy as np

from segcli.arrays import BACKGROUND, Bools, Bytes, Floats, Picture
from segcli.imaging.image import nearest_pixels
from segcli.model.segmentation import Segmentation

_ENOUGH_BACKGROUND = 0.2
"""If less of the marked background is valid, the picture is a cutout and that may be its object."""


def with_background_colours(picture: Picture, valid: Bools, marks: Bytes) -> Picture:
    """Invalid pixels take the nearest colour that is marked as background, so teach no new one."""
    marked = marks == BACKGROUND
    sources = marked & valid
    if valid.all() or np.count_nonzero(sources) <= _ENOUGH_BACKGROUND * np.count_nonzero(marked):
        return picture
    filled = picture.copy()
    filled[~valid] = picture[*nearest_pixels(sources, ~valid)]
    return filled


def within(found: Segmentation, valid: Bools | None) -> Segmentation:
    """Every invalid pixel is background, for certain."""
    if valid is None:
        return found
    return replace(
        found,
        mask=found.mask & valid,
        class_map=None if found.class_map is None else found.class_map * valid,
        find_confidence=partial(_confidence, found, valid),
    )


def _confidence(found: Segmentation, valid: Bools) -> Floats:
    return np.where(valid, found.confidence(), np.float32(found.class_map is not None))
