"""A mask, with a confidence map that is worked out only when it is asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from segcli.arrays import Bools, ClassMap, Floats, Shape, Window
from segcli.prompts.prompt import Prompt
from segcli.warnings import warn


@dataclass(frozen=True, eq=False)
class Segmentation:
    mask: Bools
    """(height, width): True on the object."""
    find_confidence: Callable[[], Floats] | None = field(default=None, repr=False)
    undecided: int = 0
    """Pixels that the last cut left with both labels. Only relaxed models leave any."""
    empty: int = 0
    """Objects of which no pixel was found."""
    class_map: ClassMap | None = None
    """Where there are several classes. The object is then every class but the first."""

    @property
    def labels(self) -> ClassMap:
        """(height, width): each pixel's class, which without classes is 1 on the object."""
        return self.mask.astype(np.uint8) if self.class_map is None else self.class_map

    @property
    def written(self) -> Bools | ClassMap:
        """What its file holds."""
        return self.mask if self.class_map is None else self.class_map

    def confidence(self) -> Floats:
        """P(foreground), above ½ exactly on the mask; with classes, P(each pixel's class)."""
        if self.find_confidence:
            return self.find_confidence()
        return (self.mask | (self.class_map is not None)).astype(np.float32)

    def sureness(self) -> Floats:
        """P(each pixel's label is right)."""
        chance = self.confidence()
        return np.where(self.mask, chance, 1 - chance) if self.class_map is None else chance

    def warn_if_empty(self, place: object) -> None:
        if self.empty:
            what = "the mask of an object" if self.mask.any() else "the mask"
            warn(place, f"{what} came out empty; check that the prompt was read as you meant it")


class Part(NamedTuple):
    """One object. Its prompt and its result cover only a window, outside which it has no pixel."""

    window: Window
    prompt: Prompt
    found: Segmentation


def union(parts: Iterable[Part], shape: Shape, *, confidence: bool = False) -> Segmentation:
    """Parts are not held, so their confidence is asked for now or never."""
    mask, chance = np.zeros(shape, bool), np.zeros(shape, np.float32) if confidence else None
    undecided = empty = 0
    for window, _, each in parts:
        if each.class_map is not None:  # which comes alone
            return each
        mask[window] |= each.mask
        undecided, empty = undecided + each.undecided, empty + each.empty
        if chance is not None:
            np.maximum(chance[window], each.confidence(), out=chance[window])
    return Segmentation(mask, None if chance is None else chance.copy, undecided, empty)
