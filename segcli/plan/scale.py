"""Telling whether a picture of an unusual size is a resized view, or a wider or narrower field.

A wider field has the spectrum of a training picture. The same view has that spectrum shifted by
the ratio of their sizes.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from segcli.arrays import Floats, Shape
from segcli.imaging.spectrum import BANDS_PER_OCTAVE

_USUAL = 1.3
"""A picture's side may lie this factor beyond the training pictures' before it is examined."""
_SAME_FRAME = 1.25
"""Two pictures can show the same view if their aspect ratios are within this factor."""
_SAME_GRAIN = 0.1
"""Two pictures have the same noise if their finest bands differ by less, in octaves."""
_LEAST_BANDS = 3
_BLURRED_BANDS = 2 * BANDS_PER_OCTAVE
"""A slight blur lowers this many of the finest bands."""
_DIMMING = 0.7
"""Shrinking a picture may lower its finest band by this many octaves."""
_CONTRAST_WEIGHT = 0.1
"""A spectrum's height counts less than its form, since the number of objects changes it."""
_CLEAR_RATIO, _CLEAR_MARGIN = 0.7, 0.15
"""One misfit is clearly less than another if it is within this share, and this much lower."""
_PHOTO_MARGIN = 0.25
"""A photo's spectrum depends more on its camera, and less on its size, than a microscope's."""

_Side = Annotated[int, Meta(ge=1, le=10**9)]


class Reference(Struct, frozen=True, forbid_unknown_fields=True):
    """The size and the spectrum of one training picture."""

    shape: tuple[_Side, _Side]
    spectrum: tuple[Annotated[float, Meta(gt=-1e3, lt=1e3)], ...]


class _Match(NamedTuple):
    """How well a training picture, at some magnification, explains a new picture."""

    misfit: float
    factor: float
    """The magnification: how many of the new picture's pixels lie along one of the other's."""
    side: float
    """The side of the training picture."""

    def clearly_beats(self, other: "_Match", margin: float = _CLEAR_MARGIN) -> bool:
        return self.misfit < min(_CLEAR_RATIO * other.misfit, other.misfit - margin)


def side_of(shape: Shape) -> float:
    return math.sqrt(shape[-2] * shape[-1])


def is_usual(shape: Shape, references: Sequence[Reference]) -> bool:
    sides = [side_of(each.shape) for each in references]
    return not sides or min(sides) / _USUAL <= side_of(shape) <= max(sides) * _USUAL


def is_smaller(shape: Shape, references: Sequence[Reference], share: float = 1) -> bool:
    """Whether its side is under this share of every training picture's."""
    return all(side_of(shape) < share * side_of(each.shape) for each in references)


def side_if_wider_field(
    spectrum: Floats, shape: Shape, references: Sequence[Reference]
) -> float | None:
    """The side of the training photo that this is clearly a wider field of, if there is one."""
    field = min(_match(spectrum, each, 1) for each in references)
    same = min(_match(spectrum, each, side_of(shape) / side_of(each.shape)) for each in references)
    return field.side if field.clearly_beats(same, _PHOTO_MARGIN) else None


def magnification(
    spectrum: Floats, shape: Shape, references: Sequence[Reference], least: float
) -> float:
    """The factor by which a field of view was resized. It is 1 unless its detail clearly differs.

    A factor below `least` gets the picture refused, so it need only be the likelier explanation.
    """
    # Having fewer objects changes a spectrum as enlarging does, but leaves the pixels' own noise.
    if any(_has_the_same_grain(spectrum, each) for each in references):
        return 1
    best = field = min(_match(spectrum, each, 1) for each in references)
    frames = (
        e for e in references if 1 / _SAME_FRAME < _aspect(shape) / _aspect(e.shape) < _SAME_FRAME
    )
    same = min(
        (_match(spectrum, e, side_of(shape) / side_of(e.shape)) for e in frames), default=field
    )
    if same.clearly_beats(field) or (same.factor < least and same.misfit < field.misfit):
        best = same
    enlarged = min(_enlargements(spectrum, shape, references), default=best)
    factor = (enlarged if enlarged.clearly_beats(best) else best).factor
    return 1 if factor > 1 and _is_only_soft(spectrum, references, factor) else factor


def _is_only_soft(spectrum: Floats, references: Sequence[Reference], factor: float) -> bool:
    """Blur takes the finest detail as enlarging does, but leaves the coarse structure in place."""
    for skipped in range(_BLURRED_BANDS, 0, -1):  # Skip fewer if too few bands would be left.
        coarse = [Reference(each.shape, each.spectrum[skipped:]) for each in references]
        moved = min(_misfit(spectrum[skipped:], each, factor) for each in coarse)
        if moved < math.inf:
            return any(_misfit(spectrum[skipped:], each, 1) < moved for each in coarse)
    return False


def _has_the_same_grain(spectrum: Floats, reference: Reference) -> bool:
    gaps = [
        abs(a - b) for a, b in zip(spectrum[:BANDS_PER_OCTAVE], reference.spectrum, strict=False)
    ]
    return max(gaps, default=0) < _SAME_GRAIN


def _enlargements(
    spectrum: Floats, shape: Shape, references: Sequence[Reference]
) -> Iterator[_Match]:
    """A picture that lacks the finest detail may be an enlargement of any frame."""
    for each in references:
        if spectrum[0] < each.spectrum[0] - 1:
            octaves = math.log2(_USUAL * side_of(shape) / side_of(each.shape))
            for quarters in range(2, 1 + int(4 * octaves)):
                yield _match(spectrum, each, 2 ** (quarters / 4))


def _aspect(shape: Shape) -> float:
    return max(shape) / min(shape)


def _match(spectrum: Floats, reference: Reference, factor: float) -> _Match:
    return _Match(_misfit(spectrum, reference, factor), factor, side_of(reference.shape))


def _misfit(spectrum: Floats, reference: Reference, factor: float) -> float:
    """The root mean square difference, in octaves of contrast, over the bands that both have."""
    bands = np.arange(len(reference.spectrum)) + BANDS_PER_OCTAVE * math.log2(factor)
    shared = (bands >= 0) & (bands <= len(spectrum) - 1)
    if np.count_nonzero(shared) < _LEAST_BANDS:
        return math.inf
    found = np.interp(bands[shared], np.arange(len(spectrum)), spectrum)
    differences = found - np.array(reference.spectrum)[shared]
    if factor < 1:
        differences[0] += np.clip(np.median(differences) - differences[0], 0, _DIMMING)
    return math.sqrt(differences.var() + _CONTRAST_WEIGHT * differences.mean() ** 2)
