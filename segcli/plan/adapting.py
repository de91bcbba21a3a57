"""Preparing a new image, whose scale or values may be unlike those of the training images."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from msgspec import UNSET, structs

from segcli.arrays import Ints, Window
from segcli.errors import InputError
from segcli.imaging import lazy
from segcli.imaging.resize import resample, resize_values
from segcli.imaging.spectrum import spectrum
from segcli.imaging.tones import Tones, tones_of
from segcli.imaging.view import View
from segcli.plan import scale
from segcli.plan.levels import Levels
from segcli.plan.plan import Plan
from segcli.plan.prepared import PreparedImage

_TEST_SIDE, _MOST_TESTS = 256, 12
_SPECKS, _DISAGREEMENT = 0.003, 0.3
"""Two labellings agree if they differ on no more than these shares of the window and objects."""

Classify = Callable[[PreparedImage, Window], Ints]
"""Gives the likeliest class of each pixel in a window."""


def prepare_new(view: View, plan: Plan, classify: Classify) -> PreparedImage:
    """Bring an image to the training images' scale, or refuse it if its labels would be wrong."""
    seen = plan.seen(view)
    if plan.levels is UNSET or view.image.is_void:
        return plan.prepare(view)
    image, tones = _at_training_scale(seen, plan) or plan.prepare(view), tones_of(seen)
    if plan.least_clarity:
        return image
    converted = tones.times(image.gain)
    is_far = plan.levels.is_far(converted, plan.black, plan.white)
    # A small crop may lie wholly inside an object, and so have unusual values.
    is_small = scale.is_smaller(view.image.shape, plan.references or (), share=0.6)
    is_detail = is_small and plan.black <= converted.median <= plan.white
    if is_far and not is_detail and _levels_matter(image, tones, plan.levels, classify):
        raise InputError(
            f"its values, mostly {tones}, are far from the training pictures', which lie around "
            f"{plan.levels.usual:.4g}; save it as those were saved, or train on pictures like it"
        )
    return image


def _at_training_scale(view: View, plan: Plan) -> PreparedImage | None:
    """A photo of another size shows the same view, and a field of view shows more or less of the
    scene, unless its spectrum clearly says otherwise. None leaves the scale to the plan.
    """
    source, references = view.image, plan.references or ()
    if source.is_stack or (plan.pixel_size and source.geometry.size and not plan.pixels):
        return None
    is_vast = math.prod(source.shape) > lazy.MOST_IN_MEMORY
    if is_vast and not plan.pixels:
        return None
    is_thumbnail = plan.pixels and scale.is_smaller(source.shape, references)
    if is_thumbnail or scale.is_usual(source.shape, references):
        return None
    found = spectrum(source) + math.log2(plan.gain(view))
    side = scale.side_if_wider_field(found, source.shape, references) if plan.pixels else None
    if plan.pixels and (side := side or is_vast * scale.side_of(references[-1].shape)):
        as_field = structs.replace(plan, pixels=None, zoom=math.sqrt(plan.pixels) / side)
        return plan.normalised(as_field.resized(source.filled), view)
    if plan.pixels or tones_of(view).is_blank:  # Noise alone has no scale.
        return None
    least = plan.zoom * (plan.coarsest or 0)
    if (factor := scale.magnification(found, source.shape, references, least)) == 1:
        return None
    if factor < least:
        raise InputError(
            f"it shows the training pictures' view at {factor:.0%} of their size, without the fine "
            "detail that the model needs; give it at full size, or train on pictures of this size"
        )
    shape = tuple(max(1, round(side / factor)) for side in source.shape)
    values = resize_values(
        resample(lazy.in_memory(source.filled), shape, source.range), plan.shape(shape)
    )
    return plan.normalised(values, view)


def _levels_matter(image: PreparedImage, tones: Tones, levels: Levels, classify: Classify) -> bool:
    """Whether the labels change when the image is given the usual level and contrast.

    If it seems empty, its negative must be empty too, or else it may just be inverted.
    """
    window = _busiest_window(image)
    labels = classify(image, window)
    if tones.is_blank:
        return bool(labels.any())
    is_empty = _agree(labels, np.zeros_like(labels))
    gain = levels.contrast / tones.contrast
    variants = (
        replace(image, gain=each, offset=levels.usual - each * tones.median)
        for each in ([gain, -gain] if is_empty else [gain])
    )
    return not all(_agree(labels, classify(each, window)) for each in variants)


def _busiest_window(image: PreparedImage) -> Window:
    """Among a limited number, and in a stack within one slice."""
    sides = (1, _TEST_SIDE, _TEST_SIDE)[-len(image.shape) :]
    spans = []
    for length, side in zip(image.shape, sides, strict=True):
        count = min(math.ceil(length / side), _MOST_TESTS)
        starts = np.linspace(0, max(length - side, 0), count).astype(int).tolist()
        spans.append([slice(start, start + side) for start in starts])
    windows = product(*spans)
    return max(windows, key=lambda window: float(image.values[window].std(dtype=float)))


def _agree(first: Ints, second: Ints) -> bool:
    allowed = _SPECKS + _DISAGREEMENT * np.mean((first > 0) | (second > 0))
    return bool(np.mean(first != second) <= allowed)
