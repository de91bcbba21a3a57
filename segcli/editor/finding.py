"""Finding the new object that a box, a click or a stroke points at, among those that are there."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from segcli.arrays import VOID, Bools, Bytes, ClassMap, Window
from segcli.editor import objects
from segcli.editor.objects import FIXED, share_in
from segcli.imaging.components import components_holding
from segcli.imaging.image import rescale
from segcli.imaging.instances import Instance, components_of
from segcli.imaging.labels import Labels
from segcli.imaging.morphology import bounds, depth, dilate, distance_to
from segcli.imaging.resize import resize_mask, stretched
from segcli.imaging.tiles import shape_of, widened
from segcli.imaging.view import View
from segcli.model.model import Session
from segcli.prompts.boxes import Box, window_of
from segcli.prompts.clicks import with_strokes
from segcli.prompts.marks import as_labels
from segcli.prompts.prompt import Prompt

_REPLACED, _GUIDING = 2 / 3, 0.4
"""An object with so much of it in a box gives way to the box's cut, or only guides that."""
_SAME = 0.7
"""A cut and an object are the same if each has this share of the other."""
_TRUST = 0.75
"""The cut takes a guiding object to be right with this probability."""
_CLOSE_UP_SIDE, _LEAST_CONTRAST = 96, 2.5
_TOO_LARGE = 3
"""A click's object is cut again from close up if it has so many times the usual area."""


def in_box(labels: Labels, box: Box, label: int, others: Collection[Box]) -> list[Instance]:
    """The objects that a box is drawn on. What a person made counts only if the box fits it."""
    inside = np.zeros(labels.class_map.shape, bool)
    inside[window_of(box)] = labels.class_map[window_of(box)] == label

    def is_meant(each: Instance) -> bool:
        fit = _overlap(box, each)
        is_best = fit > 0.5 and all(_overlap(other, each) < fit for other in others)
        return is_best or not each.source[FIXED]

    return [*filter(is_meant, objects.touched(labels, inside)[0])]


def of_another_class(
    labels: Labels, cut: Bools, label: int, boxes: Collection[Box]
) -> list[Instance]:
    """The objects that a cut finds again, which have another class but no box of their own."""
    found = objects.touched(labels, cut & (labels.class_map != label))[0]
    loose = (each for each in found if not any(_overlap(box, each) > 0.5 for box in boxes))
    least = _SAME * np.count_nonzero(cut)
    return [e for e in loose if objects.share(e, cut) * e.area > max(least, _SAME * e.area)]


def guides(old: Sequence[Instance], box: Box) -> list[Instance]:
    return [each for each in old if share_in(each, box) > _GUIDING]


def box_cut(session: Session, box: Box, strokes: Bytes | None, old: Sequence[Instance]) -> Bools:
    """Cut a box with the help of the `old` objects in it. A faint one is cut from close up."""
    shape, prompt = session.view.shape, Prompt(box=box, scribbles=strokes)
    guide = objects.mask_of(guides(old, box), shape)
    if guide.any() and _overlap(box, Instance.of(guide)) > 0.5:
        prior = np.where(guide, np.float32(_TRUST), np.float32(1 - _TRUST))
        prompt = replace(prompt, prior=prior)
    cut = session.segment(prompt).mask
    if not are_specks(cut, box):
        return cut
    around = widened(window_of(box), max(box.x1 - box.x0, box.y1 - box.y0) // 2 + 2, shape)
    closer = _from_close_up(session, prompt, around)
    return closer if _stands_out(session.view.picture[around], closer[around]) else cut


def are_specks(cut: Bools, box: Box) -> bool:
    """Whether nothing spans a quarter of the box. A thin object does, however little it fills."""
    sides = (max(each.cover.shape) for each in components_of(cut[window_of(box)]))
    return 4 * max(sides, default=0) < max(box.x1 - box.x0, box.y1 - box.y0)


def outdated(old: Sequence[Instance], box: Box, cut: Bools) -> list[Instance]:
    """What a box's cut replaces. Of a clump that it takes one from, that is only the crumbs."""
    pieces = []
    for each in old:
        if share_in(each, box) > _REPLACED:
            pieces.append(each)
        elif cut[each.window][each.where].any():
            rest = components_of(each.pixels & ~cut[each.window], each.top, each.left)
            pieces += [piece for piece in rest if share_in(piece, box) > 0.5]
    return pieces


def at_mark(session: Session, labels: Labels, mark: Bools, label: int, held: ClassMap) -> Bools:
    """The new object at a click or a stroke. On a clump, that is the part which lies round it."""
    is_alike = labels.class_map == label
    if np.mean(is_alike[mark]) > 0.5:
        return _carved(objects.touched(labels, mark & is_alike)[0], mark)
    prompt = with_strokes(Prompt(), as_labels(mark, ~mark))
    free = ~is_alike & (held == VOID)

    def own(cut: Bools) -> Bools:
        """The opening takes away the rim that a cut leaves round the neighbours."""
        return components_holding(ndimage.binary_opening(cut & free) | mark, mark)

    found = own(session.segment(prompt).mask)
    areas = [each.area for each in objects.every(labels) if objects.share(each, is_alike)]
    if len(areas) > 2 and np.count_nonzero(found) > _TOO_LARGE * (usual := np.median(areas)):
        around = widened(bounds(mark), math.ceil(1.2 * math.sqrt(usual)) + 2, mark.shape)
        found = own(_from_close_up(session, prompt, around))
    return found


def _carved(clump: Sequence[Instance], mark: Bools) -> Bools:
    """Divide a clump between the disc that fits at the mark and the largest one elsewhere.

    A round object has no room for two, and stays whole.
    """
    whole = objects.mask_of(clump, mark.shape)
    window = bounds(whole)
    depths, away = depth(whole[window]), distance_to(mark[window])
    radius = depths[away <= depths[mark[window]].max()].max()
    elsewhere = depths * (away > 1.5 * radius)
    if elsewhere.max() > radius / 3:
        other = distance_to(elsewhere > 0.7 * elsewhere.max()) - 0.7 * elsewhere.max()
        whole[window] &= away - depths[mark[window]].max() <= other
    return components_holding(whole | mark, mark)


def _from_close_up(session: Session, prompt: Prompt, window: Window) -> Bools:
    """Cut a window as if it were a picture of its own, enlarged and with its contrast stretched."""
    picture, shape = session.view.picture[window], shape_of(window)
    zoom = max(_CLOSE_UP_SIDE / math.sqrt(math.prod(shape)), 1)
    larger = tuple(round(zoom * side) for side in shape)
    low, high = np.percentile(picture, (1, 99))
    view = View(stretched(rescale(picture, low, max(high, low + 8)), larger))
    own = prompt.within(window).resized(shape, larger)
    found = np.zeros(session.view.shape, bool)
    found[window] = resize_mask(session.model.segment(view, own).mask, shape)
    return found


def _stands_out(picture: Bytes, cut: Bools) -> bool:
    """Stretched noise gives a cut too, but its two sides hardly differ."""
    rest = picture[~dilate(cut, 1)]
    if not (cut.any() and rest.size):
        return False
    contrast = np.abs(picture[cut].mean(axis=0) - rest.mean(axis=0))
    return bool((contrast > _LEAST_CONTRAST * np.maximum(rest.std(axis=0), 0.5)).any())


def _overlap(box: Box, each: Instance) -> float:
    """The IoU of a box and an object's bounds."""
    both = np.array([box, each.corners])
    shared = (both[:, 2:].min(axis=0) - both[:, :2].max(axis=0)).clip(0).prod()
    return float(shared / ((both[:, 2:] - both[:, :2]).prod(axis=1).sum() - shared))
