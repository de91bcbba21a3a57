"""How large a picture's objects are, whether they touch, and the working scale that suits them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from segcli.arrays import VOID, ClassMap, Floats, Ints
from segcli.imaging.classes import histogram
from segcli.imaging.components import consecutive
from segcli.imaging.zones import contacts, grown_into

_VOID_RIM = 3
"""Pascal VOC's masks part their objects by a band of void, which is about twice this wide."""
_THICK, THIN = 0.15, 0.4
"""Objects are resized if their outline's length over their area is outside this range. For a disc
that means a diameter of 34 to 13 pixels."""
_MOST_ZOOM = 2


class Sizes(NamedTuple):
    areas: Floats
    outlines: Floats
    """Their lengths, in sides of pixels."""
    touch: bool
    """Whether two of one class touch, or nearly do. Those of two classes need no separating."""

    @classmethod
    def of(cls, classes: ClassMap, numbers: Ints) -> Self:
        numbers = consecutive(np.where(classes == VOID, 0, numbers))
        sections = _sections(numbers)
        areas = np.bincount(sections.ravel()).astype(float)
        outlines = np.zeros(len(areas))
        for first, second in neighbours(np.pad(sections, 1)):
            differs = first != second
            outlines += np.bincount(np.append(first[differs], second[differs]), None, len(areas))
        present = np.flatnonzero(histogram(classes)[1:VOID]) + 1
        by_class = (
            grown_into(numbers * (classes == n), classes == VOID, _VOID_RIM) for n in present
        )
        return cls(areas[1:], outlines[1:], any(contacts(each).any() for each in by_class))


def neighbours(labels: Ints) -> list[tuple[Ints, Ints]]:
    """Two pairs of maps, of the pixels that lie one above the other and side by side."""
    return [(labels[..., 1:, :], labels[..., :-1, :]), (labels[..., 1:], labels[..., :-1])]


def _sections(numbers: Ints) -> Ints:
    """Number an object of a stack anew in each slice, since it may be labelled in only a few."""
    if numbers.ndim == 2:
        return numbers
    sections = np.array([*map(consecutive, numbers)])
    counts = sections.max(axis=(1, 2), keepdims=True)
    return np.where(sections > 0, sections + counts.cumsum(axis=0, dtype=np.int32) - counts, 0)


def zoom_for(
    pictures: Sequence[tuple[Sizes, float]], least: float, thin: float = THIN
) -> tuple[float, float]:
    """The zoom, and the median object's area at that zoom. Each picture first has its own scale.

    Thick objects are shrunk, so that the filters see them whole, but by no more than to `least`.
    Thin ones are enlarged, so that three pictures in four have room for their objects' zones.
    """
    areas = np.concatenate([each.areas * scale**2 for each, scale in pictures])
    thinness = [each.outlines / each.areas / scale for each, scale in pictures if len(each.areas)]
    shrunk = min(max(float(np.median(np.concatenate(thinness))) / _THICK, least), 1)
    roomy = float(np.quantile([np.median(each) for each in thinness], 0.75)) / thin
    zoom = min(max(shrunk, roomy), _MOST_ZOOM)
    zoom = 1.0 if 0.85 < zoom < 1.15 else round(zoom, 3)
    return zoom, float(np.median(areas)) * zoom**2
