"""Finding the objects of a picture of any size, one block at a time.

A block is decoded with a halo round it, and keeps the objects whose first pixel it holds. So each
object comes whole, from one block. If one reaches beyond the halo, that is widened.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from segcli.arrays import Bools, ClassMap, Floats, Ints, Window
from segcli.classifiers.classifier import Maps
from segcli.decoders.objects.energy import Choice, ObjectEnergy
from segcli.imaging.lazy import zeros
from segcli.imaging.numbered import Numbered
from segcli.imaging.tiles import corner_of, shape_of, tiles, widened, within

_SIDES, _HALOS = {2: 1536, 3: 96}, {2: 5, 3: 2}
"""By the number of axes: a block's side in pixels, and its halo in sides of the usual object."""
_MOST_PIXELS = 8_000_000
_RIM = 4
"""The blurs reach this far, so an object that is nearer to the halo's edge may go on beyond it."""


class Found(NamedTuple):
    """Two maps at the working size, and then arrays by the owner's number, where 0 is nobody."""

    owners: Ints
    scores: Floats
    classes: ClassMap
    agreement: Floats
    stability: Floats


class _Block(NamedTuple):
    window: Window
    energy: ObjectEnergy
    choice: Choice
    owners: Ints
    is_own: Bools
    """By candidate, whether it is an object that begins in the block's core."""
    is_cut: Bools
    """Whether it reaches the halo's edge."""


def find_objects(maps: Maps, weights: Floats, samples: Sequence[Floats], on_disk: bool) -> Found:
    """A flat picture that is in memory is one block."""
    shape = maps.shape
    owners, scores = (zeros(shape, each, on_disk) for each in (np.int32, np.float32))
    side = _SIDES[len(shape)] if on_disk or len(shape) == 3 else max(shape)
    columns: list[tuple[Any, ...]] = [([0], [1], [np.nan])]
    count, unfinished = 0, list[int]()
    for core, _, _ in tiles(shape, side, 0):
        window, energy, choice, found, is_own, is_cut = _decoded(maps, core, weights)
        scores[core] = energy.score_map(weights)[within(core, window)]
        earlier = owners[window]
        numbers = _continued(found, len(is_own), earlier)
        (new,) = np.nonzero(is_own & (numbers[1:] == 0))
        numbers[~np.isin(numbers, unfinished)] = 0
        numbers[new + 1], count = count + 1 + np.arange(len(new)), count + len(new)
        unfinished += numbers[new[is_cut[new]] + 1].tolist()
        owners[window] = np.where(earlier > 0, earlier, numbers.take(found))
        stability = energy.stability(choice, samples)[new + 1] if samples else new * np.nan
        columns.append(
            (energy.candidates.classes[new], energy.candidates.agreement[new], stability)
        )
    classes, agreement, stability = map(np.concatenate, zip(*columns, strict=True))
    return Found(owners, scores, classes.astype(np.uint8), agreement.astype(np.float32), stability)


def _decoded(maps: Maps, core: Window, weights: Floats) -> _Block:
    halo = _RIM + math.ceil(_HALOS[len(core)] * math.sqrt(maps.object_area))
    while True:
        window = widened(core, halo, maps.shape)
        energy = ObjectEnergy.of(maps, window)
        choice = energy.decode(weights)
        owners = energy.numbers(choice._replace(inside=np.ones_like(choice.inside)))
        extents, corner = (
            Numbered.of(owners, [""] * len(choice.chosen)),
            np.c_[[*corner_of(window)]],
        )
        firsts = np.array(np.unravel_index(extents.firsts % owners.size, owners.shape)) + corner
        is_own = (extents.areas > 0) & _lie_in(firsts, firsts + 1, core)
        safe = widened(core, halo - _RIM, maps.shape)
        is_cut = ~_lie_in(extents.bounds[0] + corner, extents.bounds[1] + corner, safe)
        is_whole = not (is_own & is_cut).any()
        halo *= 2
        if is_whole or math.prod(shape_of(widened(core, halo, maps.shape))) > _MOST_PIXELS:
            return _Block(window, energy, choice, owners, is_own, is_cut)


def _lie_in(low: Ints, high: Ints, window: Window) -> Bools:
    """Whether each of the boxes, whose corners are (axes, boxes), lies within a window."""
    starts, stops = np.transpose([(span.start, span.stop) for span in window])[..., None]
    return np.asarray(((low >= starts) & (high <= stops)).all(axis=0))


def _continued(found: Ints, count: int, earlier: Ints) -> Ints:
    """By owner, the number of the earlier block's object that is the same, or else 0.

    It is not counted again. If it was larger than any halo, each block adds what it sees of it.
    """
    numbers, shared = np.zeros(count + 1, np.int32), (found > 0) & (earlier > 0)
    pairs, counts = np.unique([found[shared], earlier[shared]], axis=1, return_counts=True)
    (own, other), counts = pairs[:, np.argsort(counts)], np.sort(counts)
    seen, areas = np.unique(earlier[earlier > 0], return_counts=True)
    is_same = 2 * counts > np.minimum(
        np.bincount(found.ravel())[own], areas[seen.searchsorted(other)]
    )
    numbers[own[is_same]] = other[is_same]
    return numbers
