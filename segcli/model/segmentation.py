"""A mask, with a confidence map that is worked out only when it is asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from segcli.arrays import Bools, Floats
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

    def confidence(self) -> Floats:
        """P(foreground) for each pixel. It is above ½ exactly on the mask."""
        return self.find_confidence() if self.find_confidence else self.mask.astype(np.float32)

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
        mask, undecided, empty = mask | each.mask, undecided + each.undecided, empty + each.empty
        chance = np.maximum(chance, each.confidence()) if confidence else chance
    return Segmentation(mask, chance.copy if confidence else None, undecided, empty)
