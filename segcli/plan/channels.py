"""Which of a picture's channels a model sees, and the levels that each picture has of its own."""

from collections.abc import Sequence

import numpy as np

from segcli.arrays import Floats
from segcli.errors import InputError
from segcli.imaging.image import Image
from segcli.imaging.tones import noise_of
from segcli.imaging.view import View, cached

_TINT = 0.04
"""Three channels are one grey if they differ by less than this share of their range."""
_BELOW, _ABOVE = 2, 3
"""A picture's own black and white lie so many standard deviations from its mean."""


def channel_count(view: View) -> int:
    """Grey counts as one channel, also if it was saved as RGB."""
    image = view.image
    if image.stored_channels != 3:
        return image.stored_channels
    if image.is_void:
        return 1
    sample = _sample(image)
    return 1 if np.quantile(np.ptp(sample, axis=1), 0.999) <= _TINT * np.ptp(sample) else 3


def check_channels(view: View, known: Sequence[int]) -> None:
    count = view.image.stored_channels
    if count not in known and channel_count(view) not in known:
        raise InputError(
            f"it has {count} channel{'s' * (count > 1)}, but the model learned from pictures "
            f"with {' or '.join(map(str, known))}"
        )


@cached
def with_channels(view: View, chosen: tuple[int, ...]) -> View:
    """They count from 1."""
    if max(chosen) > (count := view.image.stored_channels):
        raise InputError(f"it has no channel {max(chosen)}, only {count}")
    return View(view.picture, view.image.with_channels([each - 1 for each in chosen]))


@cached
def own_statistics(view: View) -> tuple[Floats, Floats, Floats]:
    """Each channel's mean, standard deviation and noise."""
    image = view.image.excerpt
    sample = np.zeros((1, image.channels)) if image.is_void else _sample(image).clip(*image.range)
    noise = [noise_of(image.with_channels([each])) for each in range(image.channels)]
    return sample.mean(axis=0), sample.std(axis=0), np.array(noise)


def own_levels(view: View, least_clarity: float) -> tuple[Floats, Floats]:
    """Its noise is never stretched much further than a training picture's, so a blank stays one."""
    mean, spread, noise = own_statistics(view)
    spread = np.maximum(spread, least_clarity * noise)
    spread = np.where(spread > 0, spread, 1)
    return mean - _BELOW * spread, mean + _ABOVE * spread


def _sample(image: Image) -> Floats:
    excerpt = image.excerpt
    return excerpt.sample(1 + int((excerpt.values.size / 500_000) ** 0.5))
