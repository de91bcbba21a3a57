"""Fitting a look's framing to a picture whose size or values are unlike the training set's."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict, replace

from segcli.arrays import Ints, Window
from segcli.errors import InputError
from segcli.imaging.spectrum import spectrum
from segcli.imaging.tones import tones_of
from segcli.imaging.view import View
from segcli.plan import scale
from segcli.plan.levels import Levels
from segcli.plan.plan import Adapted, Plan

_TRIAL_SIDE = 256
_SPECKS, _DISAGREEMENT = 0.003, 0.3
"""Two labellings agree if they differ on no more than these shares of the window and objects."""

Classify = Callable[[Plan, Window], Ints]
"""The classifier's labels for a window of the picture, under some framing."""


def adapted(view: View, plan: Plan, classify: Classify) -> Plan:
    """The framing itself, unless the picture has another scale. It may raise `InputError`."""
    plain = Adapted(**asdict(plan), gain=plan.factor(view))
    if plan.levels is UNSET or view.image.is_void:
        return plan
    result = _rescaled(view, plain)
    _check_levels(view, result, plan.levels, classify)
    return plan if result == plain else result


def _rescaled(view: View, plan: Adapted) -> Adapted:
    """Photos are the same view, and fields of view are not, unless the spectrum says otherwise."""
    shape, references = view.image.shape, plan.references or ()
    is_thumbnail = plan.pixels and scale.is_smaller(shape, references)
    if is_thumbnail or scale.is_usual(shape, references):
        return plan
    found = spectrum(view.image) + math.log2(plan.gain)
    if plan.pixels:
        side = scale.side_if_wider_field(found, shape, references)
        zoom = side and math.sqrt(plan.pixels) / side
        return replace(plan, pixels=None, zoom=zoom) if zoom else plan
    if tones_of(view).is_blank:  # noise alone has no scale
        return plan
    least = plan.zoom * (plan.coarsest or 0)
    if (factor := scale.magnification(found, shape, references, least)) == 1:
        return plan
    if factor < least:
        raise InputError(
            f"it shows the training pictures' view at {factor:.0%} of their size, without the fine "
            "detail that the model needs; give it at full size, or train on pictures of this size"
        )
    return replace(plan, size=tuple(max(1, round(side / factor)) for side in shape))


def _check_levels(view: View, plan: Adapted, levels: Levels, classify: Classify) -> None:
    """Refuse values that are far from the training pictures', if the labels depend on that."""
    tones = tones_of(view).times(plan.gain)
    is_far = levels.is_far(tones, plan.black, plan.white)
    # A small crop may lie wholly inside an object.
    is_small = scale.is_smaller(view.image.shape, plan.references or (), share=0.6)
    is_detail = is_small and plan.black <= tones.median <= plan.white
    if is_far and not is_detail and _levels_matter(view, plan, levels, classify):
        raise InputError(
            f"its values, mostly {tones_of(view)}, are far from the training pictures', which "
            f"lie around {levels.usual:.4g}; save it as those were saved, or train on pictures "
            "like it"
        )


def _levels_matter(view: View, plan: Adapted, levels: Levels, classify: Classify) -> bool:
    """Whether the labels change when the picture is given the usual level and contrast.

    If it seems empty, its negative must be so too, or it may just be inverted.
    """
    tones, window = tones_of(view), _busiest_window(view, plan)
    labels = classify(plan, window)
    if tones.is_blank:
        return bool(labels.any())
    is_empty = _agree(labels, np.zeros_like(labels))
    gain = levels.contrast / tones.contrast
    trials = (
        replace(plan, gain=each, offset=levels.usual - each * tones.median)
        for each in ([gain, -gain] if is_empty else [gain])
    )
    return not all(_agree(labels, classify(each, window)) for each in trials)


def _busiest_window(view: View, plan: Plan) -> Window:
    values = plan.values(view)
    starts = (
        np.linspace(0, max(side - _TRIAL_SIDE, 0), math.ceil(side / _TRIAL_SIDE)).astype(int)
        for side in values.shape[:2]
    )
    windows = (np.s_[y : y + _TRIAL_SIDE, x : x + _TRIAL_SIDE] for y, x in product(*starts))
    return max(windows, key=lambda window: float(values[window].std(dtype=float)))


def _agree(first: Ints, second: Ints) -> bool:
    allowed = _SPECKS + _DISAGREEMENT * np.mean((first > 0) | (second > 0))
    return bool(np.mean(first != second) <= allowed)
