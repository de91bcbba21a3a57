"""Correcting a mask with strokes: only where they contradict it is it cut again."""

import math

import numpy as np
from scipy import ndimage

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Bools, Floats, Labels
from segcli.imaging.morphology import dilate, islands, islands_holding, outline
from segcli.imaging.resize import resize_mask, shape_within
from segcli.model.session import Session
from segcli.prompts.marks import as_labels, impose_marks, shrink_marks
from segcli.prompts.prompt import Prompt

_PLANNING_PIXELS = 100_000
_LEAST_REACH, _MOST_REACH, _REVIEW_BAND = 0.12, 0.35, 0.02  # shares of the picture's side


def correct(session: Session, mask: Bools, strokes: Labels) -> Bools:
    """The mask obeys every stroke, and changes only in regions that join a contradicting one."""
    contradicted = impose_marks(strokes, mask) != mask
    if not contradicted.any():
        return mask
    trimap = _trimap(mask, strokes, contradicted)
    cut = session.segment(Prompt(trimap=trimap)).mask
    return mask ^ islands_holding(cut != mask, contradicted)


def boundary_trimap(mask: Bools) -> Labels:
    """A prompt that asks only whether the mask's boundary is in the right place."""
    band = dilate(outline(mask), math.ceil(_REVIEW_BAND * math.sqrt(mask.size)))
    return as_labels(mask, band)


def _trimap(mask: Bools, strokes: Labels, contradicted: Bools) -> Labels:
    """Background strokes open foreground only, and foreground strokes background only."""
    shape = shape_within(mask.shape, _PLANNING_PIXELS)
    coarse = resize_mask(mask, shape)
    against = shrink_marks(as_labels(~mask, ~contradicted), shape)
    confirmed = shrink_marks(np.where(contradicted, np.uint8(UNKNOWN), strokes), shape)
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
                trimap[side & resize_mask(dilate(region, 2), mask.shape)] = mark
    return np.where(strokes == UNKNOWN, trimap, strokes)


def _errors(side: Bools, strokes: Bools, anchors: Bools) -> tuple[Bools, Bools]:
    """What strokes of the other side may take from `side`, and what they take outright."""
    depth = ndimage.distance_transform_edt(side)
    pieces, count = islands(strokes)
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
    return islands_holding(side & near & ~core, strokes), strays


def _strays(side: Bools, strokes: Bools, depth: Floats, anchors: Bools) -> Bools:
    """The blobs or holes that a stroke goes well into, unless largest or anchored."""
    parts, count = islands(side)
    deepest, reached = np.zeros((2, count + 1))
    np.maximum.at(deepest, parts[side], depth[side])
    np.maximum.at(reached, parts[strokes], depth[strokes])
    is_stray: Bools = reached > deepest / 2
    is_stray[np.bincount(parts[side]).argmax()] = is_stray[parts[anchors]] = False
    return is_stray[parts]
