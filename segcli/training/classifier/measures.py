"""What a plan records of its training pictures' values and detail, to compare others with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from segcli.arrays import VOID, ClassMap, Floats, Shape
from segcli.imaging.spectrum import spectrum
from segcli.imaging.tones import Tones, tones_of
from segcli.imaging.view import View
from segcli.plan.levels import Levels
from segcli.plan.plan import Plan
from segcli.plan.prepared import CHANNELS
from segcli.plan.scale import Reference, side_of

_MOST_REFERENCES = 24
_ODD = 4
"""A picture is odd if its peak is this many times above or below the median picture's."""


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

    @classmethod
    def of(cls, view: View, classes: ClassMap) -> Self:
        image = view.image
        sample = np.zeros((1, 1)) if image.is_void else image.sample(2).clip(*image.range)
        # Noise would set the extremes, so these are quantiles.
        black, white = np.quantile(sample.repeat(CHANNELS // sample.shape[1], 1), [0.0005, 0.9995])
        background = image.values[::2, ::2][classes[::2, ::2] == 0].mean(axis=1, dtype=float)
        medians = (float(np.median(background)),) if background.size else ()
        tones = tones_of(view)
        is_blank = tones.is_blank and bool(((classes == 0) | (classes == VOID)).all())
        return cls(
            view.shape, float(black), float(white), tones, medians, spectrum(image), is_blank
        )

    def times(self, factor: float) -> Self:
        """The measures that the picture would have if its values were multiplied."""
        return replace(
            self,
            black=factor * self.black,
            white=factor * self.white,
            tones=self.tones.times(factor),
            backgrounds=tuple(factor * each for each in self.backgrounds),
            spectrum=self.spectrum + np.log2(factor),
        )


def plan_at_full_size(pictures: Sequence[Measures]) -> Plan:
    pictures = _in_one_unit(pictures)
    black, white = _limits(pictures)
    by_size = sorted(pictures, key=lambda each: side_of(each.shape))
    chosen = np.linspace(0, len(by_size) - 1, min(len(by_size), _MOST_REFERENCES)).round()
    references = tuple(_reference(by_size[int(index)]) for index in chosen)
    return Plan(black, white, levels=_levels(pictures), references=references)


def _in_one_unit(pictures: Sequence[Measures]) -> list[Measures]:
    """Bring odd pictures to the others' unit and gain, and leave out those that are blank.

    Otherwise they would widen the record until anything fitted it.
    """
    shown = [each for each in pictures if not each.is_blank] or pictures
    peak = sorted(abs(each.tones.peak) for each in shown)[len(shown) // 2]
    usual = [each for each in pictures if peak / _ODD <= abs(each.tones.peak) <= peak * _ODD]
    odd = [each for each in shown if each not in usual]
    levels, limits = _levels(usual), _limits(usual)
    return usual + [each.times(levels.gain(each.tones, *limits)) for each in odd]


def _limits(pictures: Sequence[Measures]) -> tuple[float, float]:
    black, white = min(each.black for each in pictures), max(each.white for each in pictures)
    return black, white if white > black else black + max(1, abs(black))


def _levels(pictures: Sequence[Measures]) -> Levels:
    backgrounds = [median for each in pictures for median in each.backgrounds]
    return Levels.of([each.tones for each in pictures], backgrounds)


def _reference(picture: Measures) -> Reference:
    height, width = picture.shape
    return Reference((height, width), tuple(picture.spectrum.round(2).tolist()))
