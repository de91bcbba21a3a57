"""What a plan records of its training pictures' values and detail, to compare others with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from msgspec import UNSET

from segcli.arrays import VOID, ClassMap, Floats, Shape
from segcli.imaging.geometry import Geometry
from segcli.imaging.spectrum import spectrum
from segcli.imaging.tones import Tones, tones_of
from segcli.imaging.view import View
from segcli.plan.channels import channel_count, own_statistics, with_channels
from segcli.plan.levels import Levels
from segcli.plan.plan import Plan
from segcli.plan.prepared import CHANNELS
from segcli.plan.scale import Reference, side_of

_MOST_REFERENCES = 24
_ODD = 4
"""A picture is odd if its peak is this many times above or below the median picture's."""
_ENDS = (0.0005, 0.9995)
_UNLIKE = 4
"""Three channels are no colours if their ranges are this factor apart."""

Bands = tuple[tuple[float, float], ...]


@dataclass(frozen=True, eq=False)
class Measures:
    """The values and the detail of one picture's valid pixels."""

    shape: Shape
    black: float
    white: float
    tones: Tones
    backgrounds: tuple[float, ...]
    """The median of the first class, if the picture holds it."""
    spectrum: Floats
    is_blank: bool
    """Whether it shows only noise, and has no object labelled."""
    limits: Floats
    """(channels, 2): each channel's own black and white."""
    clarity: float
    """The least ratio of a channel's standard deviation to its noise."""
    channels: int
    """How many its file has, before any were chosen."""
    chosen: tuple[int, ...]
    geometry: Geometry

    @classmethod
    def of(cls, view: View, classes: ClassMap, chosen: tuple[int, ...] = ()) -> Self:
        """`chosen` are the channels to learn from, if not all."""
        channels = view.image.stored_channels if chosen else channel_count(view)
        view = with_channels(view, chosen) if chosen else view
        image = view.image.excerpt
        sample = (
            np.zeros((1, image.channels)) if image.is_void else image.sample(2).clip(*image.range)
        )
        # Noise would set the extremes, so these are quantiles.
        black, white = np.quantile(sample.repeat(CHANNELS if image.channels == 1 else 1, 1), _ENDS)
        limits = np.quantile(sample[:: 1 + len(sample) // 100_000], _ENDS, axis=0).T
        some = (slice(None, None, 2),) * classes.ndim
        background = view.image.values[some][classes[some] == 0].mean(axis=1, dtype=float)
        medians = (float(np.median(background)),) if background.size else ()
        tones = tones_of(view)
        is_blank = tones.is_blank and bool(((classes == 0) | (classes == VOID)).all())
        detail = np.zeros(0) if view.image.is_stack else spectrum(view.image)
        _, spread, noise = own_statistics(view)
        clarity = float((spread[noise > 0] / noise[noise > 0]).min(initial=1e3))
        own = limits[: len(chosen) or channels], clarity, channels, chosen, view.image.geometry
        return cls(view.shape, float(black), float(white), tones, medians, detail, is_blank, *own)

    def times(self, factor: float) -> Self:
        """The measures that the picture would have if its values were multiplied."""
        return replace(
            self,
            black=factor * self.black,
            white=factor * self.white,
            tones=self.tones.times(factor),
            backgrounds=tuple(factor * each for each in self.backgrounds),
            spectrum=self.spectrum + np.log2(factor),
            limits=factor * self.limits,
        )


def plan_at_full_size(pictures: Sequence[Measures]) -> Plan:
    counts, bands = sorted({each.channels for each in pictures}), _bands(pictures)
    first, size = pictures[0], _pixel_size(pictures)
    pictures = _in_one_unit(pictures)
    black, white = _limits(pictures)
    by_size = sorted((e for e in pictures if len(e.shape) == 2), key=lambda e: side_of(e.shape))
    chosen = np.linspace(0, len(by_size) - 1, min(len(by_size), _MOST_REFERENCES)).round()
    references = tuple(_reference(by_size[int(index)]) for index in chosen)
    return Plan(
        black,
        white,
        levels=_levels(pictures),
        references=references,
        channels=tuple(counts),
        chosen=first.chosen or UNSET,
        bands=bands or UNSET,
        pixel_size=size or UNSET,
    )


def _pixel_size(pictures: Sequence[Measures]) -> tuple[float, ...]:
    """The median along each axis, from X backwards, that all the known sizes have."""
    sizes = (each.geometry.size.metres[::-1] for each in pictures if each.geometry.size)
    return tuple(float(np.median(axis)) for axis in zip(*sizes, strict=False))[::-1]


def _bands(pictures: Sequence[Measures]) -> Bands | None:
    """Grey and RGB are colours, unless one channel would be lost beside the others."""
    if {len(each.limits) for each in pictures} not in ({1}, {1, CHANNELS}):
        levels = band_levels(pictures)
        spans = np.ptp(levels, axis=1)
        if len(levels) != CHANNELS or spans.max() > _UNLIKE * spans.min():
            return levels
    return None


def band_levels(pictures: Sequence[Measures]) -> Bands:
    count = max(len(each.limits) for each in pictures)
    limits = np.array([np.broadcast_to(e.limits, (count, 2)) for e in _in_one_unit(pictures)])
    return tuple(map(_apart, limits[..., 0].min(axis=0), limits[..., 1].max(axis=0)))


def _in_one_unit(pictures: Sequence[Measures]) -> list[Measures]:
    """Bring odd pictures to the others' unit and gain, and leave out those that are blank.

    Otherwise they would widen the record until anything fitted it.
    """
    shown = [each for each in pictures if not each.is_blank] or pictures
    peak = sorted(abs(each.tones.peak) for each in shown)[len(shown) // 2]
    usual = [each for each in pictures if peak / _ODD <= abs(each.tones.peak) <= peak * _ODD]
    odd = [each for each in shown if each not in usual]
    levels, limits = _levels(usual), _limits(usual)
    gain = partial(levels.gain, black=limits[0], white=limits[1])
    factor = gain if len(pictures[0].limits) in (1, CHANNELS) else levels.conversion
    return usual + [each.times(factor(each.tones)) for each in odd]


def _limits(pictures: Sequence[Measures]) -> tuple[float, float]:
    return _apart(min(each.black for each in pictures), max(each.white for each in pictures))


def _apart(black: float, white: float) -> tuple[float, float]:
    return float(black), float(white if white > black else black + max(1, abs(black)))


def _levels(pictures: Sequence[Measures]) -> Levels:
    backgrounds = [median for each in pictures for median in each.backgrounds]
    return Levels.of([each.tones for each in pictures], backgrounds)


def _reference(picture: Measures) -> Reference:
    height, width = picture.shape
    return Reference((height, width), tuple(picture.spectrum.round(2).tolist()))
