"""A mask, with a confidence map that is worked out only when it is asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from segcli.arrays import Bools, ClassMap, Floats
from segcli.cautions import caution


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

    def caution_if_empty(self, place: object) -> None:
        if self.empty:
            what = "the mask of an object" if self.mask.any() else "the mask"
            caution(place, f"{what} came out empty; check that the prompt was read as you meant it")


def union(objects: Iterable[Segmentation], *, confidence: bool = False) -> Segmentation:
    """Objects are not held, so their confidence is asked for now or never."""
    mask: Any = False
    chance: Any = np.float32(0)
    undecided = empty = 0
    for each in objects:
        if each.class_map is not None:  # which comes alone
            return each
        mask, undecided, empty = mask | each.mask, undecided + each.undecided, empty + each.empty
        chance = np.maximum(chance, each.confidence()) if confidence else chance
    return Segmentation(mask, chance.copy if confidence else None, undecided, empty)
