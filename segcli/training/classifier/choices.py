"""The parts of a plan that validation decides: the levels, filters in 3-D, and voxels' places."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from segcli.plan.plan import Plan
from segcli.training.classifier.measures import band_levels
from segcli.training.classifier.statistics import Statistics

_VARIED, _VARIED_COLOURS, _UNRELATED = 1.5, 3, 10
"""Pictures whose levels or contrasts are the first or second factor apart may each need their own.
Where both are the third factor apart, they most likely have no unit in common."""
_CLEARLY = 0.9
"""The less safe choice must leave no more than this share of the errors."""
_THICK = 3
_LEAST_FRAMED, _SAME_FRAME = 4, 2


class Choices(NamedTuple):
    own_levels: bool = False
    in_depth: bool = False
    places: bool = False

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(bool(plan.least_clarity), bool(plan.thickness), bool(plan.frame))

    def applied(self, plan: Plan, pictures: Sequence[Statistics]) -> Plan:
        measures = [each.measures for each in pictures]
        if self.own_levels:
            clarity = min(each.measures.clarity for each in _with_objects(pictures))
            plan = replace(plan, least_clarity=max(clarity / 1.5, 1e-3), least_contrast=UNSET)
        if self.in_depth:
            # Shrinking along Z would lose the labels of single slices.
            is_full = all(each.is_on_every_slice for each in pictures)
            apart = _thickness(pictures) * plan.zoom
            plan = replace(
                plan,
                bands=plan.bands or band_levels(measures),
                channels=(max(plan.channels or [1]),),
                thickness=round(min(max(apart, 1), 1e4), 3),
                depth_zoom=round(apart, 3) if is_full and apart < 0.85 else UNSET,
                least_contrast=UNSET,
            )
        if self.places:
            shapes = [plan.shape(each.shape, each.measures.geometry) for each in pictures]
            plan = replace(plan, frame=tuple(np.median(shapes, axis=0).tolist()))
        return plan


def validated(
    pictures: Sequence[Statistics], plan: Plan, error: Callable[[Choices], float], separate: bool
) -> Choices:
    """Begin with the likelier choices, and change one at a time if held-out labels favour that."""
    are_stacks = all(len(each.shape) == 3 for each in pictures)
    tones = [each.measures.tones for each in _with_objects(pictures)]
    spreads = [_spread([abs(e.median) for e in tones]), _spread([e.contrast for e in tones])]
    # Flat pictures of objects may have levels of their own already, which no crowding moves.
    has_levels = bool(plan.least_contrast) and not are_stacks
    is_unrelated = len(tones) > 2 and min(spreads) > _UNRELATED and not has_levels
    best = Choices(is_unrelated, are_stacks and _thickness(pictures) < _THICK)
    is_colour = not (are_stacks or plan.bands) and plan.white <= 255
    is_varied = spreads[1] > _VARIED_COLOURS if is_colour else max(spreads) > _VARIED
    doubts = {
        "own_levels": is_varied and not has_levels,
        "in_depth": are_stacks,
        "places": are_stacks and not separate and _are_framed(pictures),
    }
    for name in (name for name, is_open in doubts.items() if is_open):
        other = best._replace(**{name: not getattr(best, name)})
        if error(other) < (1 if name == "in_depth" else _CLEARLY) * error(best) - 1e-3:
            best = other
    return best


def _are_framed(stacks: Sequence[Statistics]) -> bool:
    sides = zip(*(each.shape for each in stacks), strict=True)
    return len(stacks) >= _LEAST_FRAMED and max(map(_spread, sides)) < _SAME_FRAME


def _with_objects(pictures: Sequence[Statistics]) -> Sequence[Statistics]:
    return [each for each in pictures if each.areas[1:].any()] or pictures


def _spread(values: Sequence[float]) -> float:
    return max(values) / min(values) if min(values) > 0 else math.inf if max(values) > 0 else 1


def _thickness(pictures: Sequence[Statistics]) -> float:
    known = [found for each in pictures if (found := each.measures.geometry.thickness)]
    return float(np.median(known or [1]))
