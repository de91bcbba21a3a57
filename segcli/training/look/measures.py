"""What a look records of its training pictures' values and detail, to compare others with."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from segcli.appearance.framing import Framing
from segcli.appearance.levels import Levels
from segcli.appearance.scale import Reference, side_of
from segcli.arrays import ClassMap, Floats, Shape
from segcli.imaging.spectrum import spectrum
from segcli.imaging.tones import Tones, tones_of
from segcli.imaging.view import View

_MOST_REFERENCES = 24


@dataclass(frozen=True, eq=False)
class Measures:
    """Of one picture's valid pixels."""

    shape: Shape
    black: float
    white: float
    tones: Tones
    backgrounds: tuple[float, ...]
    """The median of the first class, if the picture holds it."""
    spectrum: Floats

    @classmethod
    def of(cls, view: View, classes: ClassMap) -> Self:
        image = view.image
        sample = image.sample(2).clip(*image.range) if not image.is_void else np.zeros((1, 3))
        # Not the extremes, which noise would set.
        black, white = np.quantile(sample.repeat(3 // sample.shape[1], 1), [0.0005, 0.9995])
        background = image.values[::2, ::2][classes[::2, ::2] == 0].mean(axis=1, dtype=float)
        medians = (float(np.median(background)),) if background.size else ()
        return cls(view.shape, float(black), float(white), tones_of(view), medians, spectrum(image))

    def times(self, factor: float) -> Self:
        return replace(
            self,
            black=factor * self.black,
            white=factor * self.white,
            tones=self.tones.times(factor),
            backgrounds=tuple(factor * each for each in self.backgrounds),
            spectrum=self.spectrum + np.log2(factor),
        )

    @property
    def depth(self) -> int:
        """0, 1 or 2: whether its numbers seem to be shares of white, of 8 bits or of more."""
        return int(self.white > 1.5) + int(self.white > 255)


def framing_at_full_size(pictures: Sequence[Measures]) -> Framing:
    pictures = _in_one_unit(pictures)
    black, white = min(each.black for each in pictures), max(each.white for each in pictures)
    by_size = sorted(pictures, key=lambda each: side_of(each.shape))
    chosen = np.linspace(0, len(by_size) - 1, min(len(by_size), _MOST_REFERENCES)).round()
    references = tuple(_reference(by_size[int(index)]) for index in chosen)
    white = white if white > black else black + max(1, abs(black))
    return Framing(black, white, levels=_levels(pictures), references=references)


def _in_one_unit(pictures: Sequence[Measures]) -> list[Measures]:
    """Where a set mixes 8 bits, 16 bits and floats, the commonest sets the unit."""
    counts = Counter(each.depth for each in pictures)
    depth = max(counts, key=lambda each: (counts[each], each))
    levels = _levels([each for each in pictures if each.depth == depth])
    return [each.times(levels.conversion(each.tones)) for each in pictures]


def _levels(pictures: Sequence[Measures]) -> Levels:
    backgrounds = [median for each in pictures for median in each.backgrounds]
    return Levels.of([each.tones for each in pictures], backgrounds)


def _reference(picture: Measures) -> Reference:
    height, width = picture.shape
    return Reference((height, width), tuple(picture.spectrum.round(2).tolist()))
