"""Whether a picture of an unusual size is the same view resized, or a wider or narrower field.

A wider field has the spectrum of a training picture. The same view has that spectrum shifted by
the ratio of their sizes.
"""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from segcli.arrays import Floats, Shape
from segcli.errors import InputError
from segcli.imaging.spectrum import BANDS_PER_OCTAVE

_USUAL = 1.3
"""A picture's side may lie this factor beyond the training pictures' before it is examined."""
_SAME_FRAME = 1.25
"""Two pictures can show the same view if their aspect ratios are within this factor."""
_LEAST_BANDS = 4
_CONTRAST_WEIGHT = 0.1
"""A spectrum's height counts less than its form, since the number of objects changes it."""
_CLEAR_RATIO, _CLEAR_MARGIN = 0.7, 0.15
"""One misfit is clearly less than another if it is within this share, and this much lower."""

_Side = Annotated[int, Meta(ge=1, le=10**9)]


class Reference(Struct, frozen=True, forbid_unknown_fields=True):
    """One training picture."""

    shape: tuple[_Side, _Side]
    spectrum: tuple[Annotated[float, Meta(gt=-1e3, lt=1e3)], ...]


class Match(NamedTuple):
    """The training picture that best explains a picture under one hypothesis."""

    misfit: float
    side: float

    def clearly_beats(self, other: "Match") -> bool:
        return self.misfit < min(_CLEAR_RATIO * other.misfit, other.misfit - _CLEAR_MARGIN)


def side_of(shape: Shape) -> float:
    return math.sqrt(shape[0] * shape[1])


def is_usual(shape: Shape, references: Sequence[Reference]) -> bool:
    sides = [side_of(each.shape) for each in references]
    return not sides or min(sides) / _USUAL <= side_of(shape) <= max(sides) * _USUAL


def as_field(spectrum: Floats, references: Sequence[Reference], factor: float = 1) -> Match:
    """If its pixels are `factor` times as fine as those of training, whatever its extent."""
    return min(Match(_misfit(spectrum, each, factor), side_of(each.shape)) for each in references)


def as_same_view(
    spectrum: Floats, shape: Shape, references: Sequence[Reference], any_frame: bool
) -> Match:
    def fit(reference: Reference) -> Match:
        side = side_of(reference.shape)
        stretch = max(shape) / min(shape) * min(reference.shape) / max(reference.shape)
        is_possible = any_frame or 1 / _SAME_FRAME < stretch < _SAME_FRAME
        misfit = _misfit(spectrum, reference, side_of(shape) / side) if is_possible else math.inf
        return Match(misfit, side)

    return min(map(fit, references))


def check_no_other_scale(spectrum: Floats, references: Sequence[Reference], best: Match) -> None:
    """Refuse a picture that differs both in its extent and in the size of its pixels."""
    factors = [2 ** (step / 2) for step in range(-6, 7) if abs(step) > 1]
    other, factor = min((as_field(spectrum, references, each), each) for each in factors)
    if math.isfinite(best.misfit) and 2 * other.misfit + 2 * _CLEAR_MARGIN < best.misfit:
        raise InputError(
            f"its detail is about {factor:.2g} times the size of the training pictures', and it "
            "is not their view resized; resize it to their scale, or train on pictures like it"
        )


def _misfit(spectrum: Floats, reference: Reference, factor: float) -> float:
    """The root mean square difference, in octaves of contrast, over the bands that both have."""
    bands = np.arange(len(reference.spectrum)) + BANDS_PER_OCTAVE * math.log2(factor)
    shared = (bands >= 0) & (bands <= len(spectrum) - 1)
    if np.count_nonzero(shared) < _LEAST_BANDS:
        return math.inf
    found = np.interp(bands[shared], np.arange(len(spectrum)), spectrum)
    differences = found - np.array(reference.spectrum)[shared]
    return math.sqrt(differences.var() + _CONTRAST_WEIGHT * differences.mean() ** 2)
