"""Fitting a look's framing to a picture whose size or values are unlike the training set's."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict, replace

from segcli.appearance import scale
from segcli.appearance.framing import Framing, Relit
from segcli.appearance.levels import Levels, tones_of
from segcli.arrays import Ints, Window
from segcli.errors import InputError
from segcli.imaging.spectrum import spectrum
from segcli.imaging.view import View

_TRIAL_SIDE = 256
_SPECKS, _DISAGREEMENT = 0.003, 0.3
"""Two labellings agree if they differ on no more than these shares of the window and objects."""

Classify = Callable[[Framing, Window], Ints]
"""The classifier's labels for a window of the picture, under some framing."""


def with_scale_of(view: View, framing: Framing) -> Framing:
    """Photos are the same view, and fields of view are not, unless the spectrum says otherwise."""
    shape, references = view.image.shape, framing.references or ()
    if scale.is_usual(shape, references):
        return framing
    found = spectrum(view.image) + math.log2(framing.factor(view))
    field = scale.as_field(found, references)
    same = scale.as_same_view(found, shape, references, any_frame=bool(framing.pixels))
    if framing.pixels:
        if field.clearly_beats(same) and math.isfinite(same.misfit):
            return replace(framing, pixels=None, zoom=math.sqrt(framing.pixels) / field.side)
        return framing
    scale.check_no_other_scale(found, references, min(field, same))
    if same.clearly_beats(field):
        return replace(framing, zoom=framing.zoom * same.side / scale.side_of(shape))
    return framing


def with_levels_of(view: View, framing: Framing, classify: Classify) -> Framing:
    """Undo a plain change of gain. Refuse other values that are far off, if that matters."""
    factor = framing.factor(view)
    if (levels := framing.levels) is UNSET:
        return framing
    tones = tones_of(view).times(factor)
    if (gain := levels.gain(tones)) != 1:
        return Relit(**asdict(framing), gain=factor * gain)
    is_far = levels.is_far(tones, framing.black, framing.white)
    is_detail = _is_small(view, framing) and framing.black <= tones.median <= framing.white
    if is_far and not is_detail and _levels_matter(view, framing, levels, classify):
        raise InputError(
            f"its values, mostly {tones_of(view)}, are far from the training pictures', which "
            f"lie around {levels.usual:.4g}; save it as those were saved, or train on pictures "
            "like it"
        )
    return framing


def _is_small(view: View, framing: Framing) -> bool:
    """A small crop may lie wholly inside an object."""
    sides = (scale.side_of(each.shape) for each in framing.references or ())
    return scale.side_of(view.image.shape) < min(sides, default=0) / 2


def _levels_matter(view: View, framing: Framing, levels: Levels, classify: Classify) -> bool:
    """Whether the labels change when the picture is given a training picture's level and spread.

    If it seems empty, its negative must be so too, or it may just be inverted.
    """
    tones, window = tones_of(view), _busiest_window(view, framing)
    gain = levels.spread[0] / tones.spread if tones.spread and levels.spread[0] else 1
    labels = classify(framing, window)
    is_empty = _agree(labels, np.zeros_like(labels))
    trials = (
        Relit(**asdict(framing), gain=each, offset=levels.usual - each * tones.median)
        for each in ([gain, -gain] if is_empty else [gain])
    )
    return not all(_agree(labels, classify(each, window)) for each in trials)


def _busiest_window(view: View, framing: Framing) -> Window:
    values = framing.values(view)
    starts = (
        np.linspace(0, max(side - _TRIAL_SIDE, 0), math.ceil(side / _TRIAL_SIDE)).astype(int)
        for side in values.shape[:2]
    )
    windows = (np.s_[y : y + _TRIAL_SIDE, x : x + _TRIAL_SIDE] for y, x in product(*starts))
    return max(windows, key=lambda window: float(values[window].std(dtype=float)))


def _agree(first: Ints, second: Ints) -> bool:
    allowed = _SPECKS + _DISAGREEMENT * np.mean((first > 0) | (second > 0))
    return bool(np.mean(first != second) <= allowed)
