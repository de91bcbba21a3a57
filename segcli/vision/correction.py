"""Correcting a mask with strokes: only where they contradict it is it cut again."""

import math

import numpy as np
from scipy import ndimage

from segcli.arrays import Bools, Floats, Ints, Labels, Picture
from segcli.vision import raster
from segcli.vision.prompt import BACKGROUND, FOREGROUND, UNKNOWN, Prompt
from segcli.vision.segmenter import Segmenter

_PLANNING_PIXELS = 100_000
_LEAST_REACH, _MOST_REACH, _REVIEW_BAND = 0.12, 0.35, 0.02  # shares of the picture's side


def correct(segmenter: Segmenter, picture: Picture, mask: Bools, strokes: Labels) -> Bools:
    """The mask obeys every stroke, and changes only in regions that join a contradicting one."""
    contradicted = raster.obey(strokes, mask) != mask
    if not contradicted.any():
        return mask
    trimap = _trimap(mask, strokes, contradicted)
    cut = segmenter.segment(picture, Prompt(trimap=trimap)).mask
    corrected: Bools = mask ^ _joined(cut != mask, contradicted)
    return corrected


def boundary_trimap(mask: Bools) -> Labels:
    """A prompt that asks only whether the mask's boundary is in the right place."""
    band = raster.dilate(raster.outline(mask), math.ceil(_REVIEW_BAND * math.sqrt(mask.size)))
    return raster.as_labels(mask, band)


def _trimap(mask: Bools, strokes: Labels, contradicted: Bools) -> Labels:
    """Background strokes open foreground only, and foreground strokes background only."""
    shape = raster.shape_within(mask.shape, _PLANNING_PIXELS)
    coarse = raster.resize_mask(mask, shape)
    against = raster.shrink_marks(raster.as_labels(~mask, ~contradicted), shape)
    confirmed = raster.shrink_marks(np.where(contradicted, np.uint8(UNKNOWN), strokes), shape)
    frame = np.ones(shape, bool)
    frame[1:-1, 1:-1] = False
    trimap: Labels = mask * np.uint8(FOREGROUND)
    for label, side, coarse_side, anchors in (
        (BACKGROUND, mask, coarse, confirmed == FOREGROUND),
        (FOREGROUND, ~mask, ~coarse, (confirmed == BACKGROUND) | frame),
    ):
        if (cells := against == label).any():
            near, strays = _errors(coarse_side | cells, cells, anchors)
            for region, mark in ((near, UNKNOWN), (strays, label)):
                trimap[side & raster.resize_mask(raster.dilate(region, 2), mask.shape)] = mark
    return np.where(strokes == UNKNOWN, trimap, strokes)


def _errors(side: Bools, strokes: Bools, anchors: Bools) -> tuple[Bools, Bools]:
    """What strokes of the other side may take from `side`, and what they take outright."""
    depth = ndimage.distance_transform_edt(side)
    pieces, count = _components(strokes)
    away, nearest = ndimage.distance_transform_edt(~strokes, return_indices=True)
    piece = pieces[tuple(nearest)] - 1
    # The longer a stroke is and the deeper it lies, the larger the mistake that it points at.
    depths = np.array(ndimage.maximum(depth, pieces, range(1, count + 1)))
    lengths = [math.hypot(*pieces[window].shape) for window in ndimage.find_objects(pieces)]
    least, most = np.multiply((_LEAST_REACH, _MOST_REACH), math.sqrt(side.size))
    near = away <= np.maximum(2.5 * depths, lengths).clip(least, most)[piece]
    # Something of the side stays sure, so that the model can tell what it looks like.
    core = (depth >= 0.7 * depth.max()) & (away > 1.2 * depths[piece])
    strays = _strays(side, strokes, depth, anchors | (away > most))
    return _joined(side & near & ~core, strokes), strays


def _strays(side: Bools, strokes: Bools, depth: Floats, anchors: Bools) -> Bools:
    """The blobs or holes that a stroke goes well into, unless largest or anchored."""
    parts, count = _components(side)
    deepest, reached = np.zeros((2, count + 1))
    np.maximum.at(deepest, parts[side], depth[side])
    np.maximum.at(reached, parts[strokes], depth[strokes])
    is_stray: Bools = reached > deepest / 2
    is_stray[np.bincount(parts[side]).argmax()] = is_stray[parts[anchors]] = False
    return is_stray[parts]


def _joined(region: Bools, seeds: Bools) -> Bools:
    """The connected parts of a region that hold a seed."""
    parts, count = _components(region)
    is_seeded = np.zeros(count + 1, bool)
    is_seeded[parts[seeds & region]] = True
    return is_seeded[parts]


def _components(region: Bools) -> tuple[Ints, int]:
    parts, count = ndimage.label(region, np.ones((3, 3)))
    return parts, count
