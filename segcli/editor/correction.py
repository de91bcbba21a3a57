"""Correcting a mask with a stroke: only the stroke's surroundings are cut again."""

import math

import numpy as np
from scipy import ndimage

from segcli.arrays import VOID, Bools, Bytes, ClassMap, Floats, Picture
from segcli.editor.box_cut import RoughMask
from segcli.imaging.components import components, components_holding
from segcli.imaging.morphology import bounds, dilate, outline
from segcli.imaging.resize import resize_labels, resize_mask, shape_within
from segcli.model.model import Session
from segcli.prompts.marks import as_labels, shrink_marks
from segcli.prompts.prompt import Prompt

_PLANNING_PIXELS, _ROUGH_PLANNING_PIXELS = 150_000, 40_000
_LEAST_REACH, _MOST_REACH, _REVIEW_BAND = 0.07, 0.35, 0.02
"""These are shares of the picture's side."""
_DEPTHS = 3.2
"""How far a stroke reaches, in units of how deep it lies in the error."""
_SECONDED = 3
"""A stroke reaches this many times further where a second cut must agree with it."""
_ROOM = 3
"""The boundary may settle this many pixels beyond what a rough second cut agrees to."""


def correct(
    session: Session,
    labels: ClassMap,
    stroke: Bools,
    label: int,
    held: ClassMap,
    second: RoughMask | None = None,
) -> ClassMap:
    """Give `label` to the stroke, and to what joins it and looks like it.

    It takes only from the classes that it is drawn on, and no pixel that is `held` (not void).
    `second` is the object by another cut that knows the stroke. Only what both cuts give is taken.
    """
    against = stroke & (labels != label)
    if not against.any():
        return labels
    crossed = np.zeros(256, bool)
    crossed[labels[against]] = True
    side = crossed.take(labels)
    free = side & (held == VOID)
    near, blobs = _reach(side, against, side & ~free & ~against, second, is_background=not label)
    near &= free
    if label and not crossed[0] and (unlike := _unlike(session.view.picture, near, against)).any():
        near, blobs = near & ~unlike, against  # It marks a part, such as a cell's nucleus.
    agreed = free if second is None else dilate(second.mask == bool(label), second.slack)
    if second and second.slack:  # The rest would not be taken, so it need not be cut.
        near &= dilate(components_holding((near & agreed) | against, against), _ROOM)
    # The model knows an object from its background, so a background stroke is not the object.
    is_object = (labels == label) | against if label else (labels > 0) & ~against
    cut = session.segment(Prompt(trimap=as_labels(is_object, near))).mask
    flipped = near & agreed & (cut != is_object)
    if second and np.count_nonzero(blobs & second.mask) > np.count_nonzero(second.mask) / 2:
        blobs = against  # That blob is the box's own object.
    taken = components_holding(against | flipped | (blobs & free), against)
    return np.where(taken, np.uint8(label), labels)


def correct_like(
    session: Session, labels: ClassMap, label: int, held: ClassMap, small: tuple[ClassMap, ClassMap]
) -> ClassMap:
    """Repeat a correction, given as a smaller copy's labels before and after it.

    Only the new boundary is cut again, so a large picture costs little and ends as its preview did.
    """
    before, after = small
    result, changed = np.where(held == label, np.uint8(label), labels), before != after
    if not changed.any():
        return result
    region, own = dilate(changed, 2), after == label
    crossed = np.isin(np.arange(256), before[changed])
    free = resize_mask(region, labels.shape) & crossed[labels] & (held == VOID)
    near = free & resize_mask(dilate(outline(own), 1), labels.shape)
    result[free & resize_mask(own, labels.shape)] = label
    cut = session.segment(Prompt(trimap=as_labels(result == label if label else result > 0, near)))
    result[near] = np.where(cut.mask[near] == bool(label), label, labels[near])
    return result


def boundary_trimap(mask: Bools) -> Bytes:
    """A prompt that asks only whether the mask's boundary is in the right place."""
    band = dilate(outline(mask), math.ceil(_REVIEW_BAND * math.sqrt(mask.size)))
    return as_labels(mask, band)


def _unlike(picture: Picture, near: Bools, stroke: Bools) -> Bools:
    """The part of `near` that is least like the stroke, if it clearly has another colour."""
    colour, unlike = picture[stroke].mean(axis=0), np.zeros_like(near)
    own, others = (np.linalg.norm(picture[each] - colour, axis=1) for each in (stroke, near))
    if others.size:
        unlike[near] = (others >= np.quantile(others, 0.75)) & (others > 2 * own.mean())
    return np.asarray(ndimage.binary_opening(unlike))


def _reach(
    side: Bools, stroke: Bools, anchors: Bools, second: RoughMask | None, is_background: bool
) -> tuple[Bools, Bools]:
    """What a stroke may take from `side`, and what it takes outright."""
    pixels = _ROUGH_PLANNING_PIXELS if second and second.slack else _PLANNING_PIXELS
    whole, shape, times = side.shape, shape_within(side.shape, pixels), _SECONDED if second else 1
    stroke, anchors = (
        shrink_marks(as_labels(each, ~each), shape) == 255 for each in (stroke, anchors)
    )
    side = resize_mask(side, shape) | stroke
    depth, away = ndimage.distance_transform_edt(side), ndimage.distance_transform_edt(~stroke)
    # The longer a stroke is and the deeper it lies, the larger the mistake that it points at.
    deepest, length = depth[stroke].max(), math.hypot(*stroke[bounds(stroke)].shape)
    least, most = np.multiply((_LEAST_REACH, _MOST_REACH), math.sqrt(side.size))
    near = away <= min(times * max(_DEPTHS * deepest, length, least), most)
    # Something of the side stays sure, so that the model can tell what it looks like.
    core = (depth >= 0.7 * depth.max()) & (away > 1.2 * deepest)
    anchors |= away > most
    if not is_background:  # What touches the frame is no hole.
        anchors[[0, -1]] = anchors[:, [0, -1]] = True
    regions = (
        components_holding(side & near & ~core, stroke),
        _whole_blobs(side, stroke, depth, anchors),
    )
    rim = 0 if shape == whole else 1  # This makes up for what shrinking rounded away.
    near, blobs = (resize_labels(as_labels(dilate(each, rim)), whole) > 0 for each in regions)
    return near, blobs


def _whole_blobs(side: Bools, stroke: Bools, depth: Floats, anchors: Bools) -> Bools:
    """The components that a stroke goes well into, but for the largest and the anchored ones."""
    parts, count = components(side)
    deepest, reached = np.zeros((2, count + 1))
    np.maximum.at(deepest, parts[side], depth[side])
    np.maximum.at(reached, parts[stroke], depth[stroke])
    is_taken: Bools = reached > deepest / 2
    is_taken[np.bincount(parts[side]).argmax()] = is_taken[parts[anchors]] = False
    return is_taken[parts]
