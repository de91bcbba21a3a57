"""Predicted labels, with a confidence map that is worked out only when it is asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from segcli.arrays import Bools, ClassMap, Floats, Shape, Window
from segcli.imaging.classes import histogram
from segcli.imaging.labels import Labels
from segcli.prompts.prompt import Prompt
from segcli.warnings import warn

EVEN = np.float32(0.502)
"""The least probability that is still above ½ in an 8-bit map."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Segmentation(Labels):
    """What `Model.segment` gives. It has no void."""

    find_confidence: Callable[[], Floats] | None = field(default=None, repr=False)
    """It computes `label_confidence`. Without it, every label is certain."""
    undecided: int = 0
    """How many pixels the last cut left with both labels. Only relaxed models leave any."""
    empty: int = 0
    """How many of the prompted objects came out with no pixel."""

    @classmethod
    def of_mask(cls, mask: Bools, **fields: Any) -> Self:
        return cls(mask.view(np.uint8), **fields)

    @property
    def labels(self) -> ClassMap:
        """(height, width): each pixel's class, which without classes is 1 on the object."""
        return self.class_map

    @cached_property
    def mask(self) -> Bools:
        """(height, width): True on every class but the first."""
        return self.class_map > 0 if self.classes else self.class_map.view(bool)

    @cached_property
    def label_confidence(self) -> Floats:
        """(height, width): the probability that each pixel's label is right."""
        if self.find_confidence is None:
            return np.ones(self.class_map.shape, np.float32)
        found = self.find_confidence()
        return found if self.classes else np.maximum(found, EVEN)

    def object_probability(self) -> Floats:
        """(height, width): P(foreground), which is above ½ exactly on the mask."""
        chance: Floats = np.maximum(self.label_confidence, EVEN)
        return np.subtract(1, chance, out=chance, where=~self.mask)

    def confidence(self) -> Floats:
        """The confidence map: P(foreground), or among classes P(each pixel's label is right)."""
        return self.label_confidence.copy() if self.classes else self.object_probability()

    def relabelled(self, class_map: ClassMap) -> Self:
        """With other labels. It has little confidence in those that changed."""

        def confidence() -> Floats:
            old = self.label_confidence
            return np.where(class_map == self.class_map, old, np.minimum(old, 1 - old))

        return replace(self, class_map=class_map, find_confidence=confidence)

    def within(self, valid: Bools | None) -> Self:
        """With every pixel that is not `valid` as background, for certain."""
        if valid is None:
            return self
        return replace(
            self,
            class_map=self.class_map * valid,
            find_confidence=lambda: np.where(valid, self.label_confidence, np.float32(1)),
        )

    def warn_if_empty(self, place: object) -> None:
        if self.empty:
            what = "the mask of an object" if self.mask.any() else "the mask"
            warn(place, f"{what} came out empty; check that the prompt was read as you meant it")


class Part(NamedTuple):
    """One prompted object. Its prompt and labels cover a window, outside which it has no pixel."""

    window: Window
    prompt: Prompt
    found: Segmentation


def union(parts: Iterable[Part], shape: Shape, *, confidence: bool = False) -> Segmentation:
    """The parts are not kept, so their `confidence` must be asked for now or never."""
    mask, chance = np.zeros(shape, bool), np.zeros(shape, np.float32) if confidence else None
    undecided = empty = 0
    for window, prompt, each in parts:
        if not prompt.boxes:  # Only boxes give several parts.
            return each
        mask[window] |= each.mask
        undecided, empty = undecided + each.undecided, empty + each.empty
        if chance is not None:
            np.maximum(chance[window], each.object_probability(), out=chance[window])
    find = None if chance is None else lambda: np.where(mask, chance, 1 - chance)
    return Segmentation.of_mask(mask, find_confidence=find, undecided=undecided, empty=empty)


def expected_object_loss(probability: Floats) -> float:
    """The PASCAL loss that a map of P(foreground) expects of its own mask."""
    mask = probability > 0.5
    missed = probability.sum(where=~mask, dtype=float)
    extra = np.count_nonzero(mask) - probability.sum(where=mask, dtype=float)
    return float((missed + extra) / (np.count_nonzero(mask) + missed)) if mask.any() else 1.0


def expected_class_loss(label_confidence: Floats, class_map: ClassMap) -> float:
    """The PASCAL loss to expect if each class misses as many pixels as it wrongly takes."""
    sums, areas = np.zeros(256), histogram(class_map)
    # Going row by row spares NumPy a copy of both maps in 64 bits.
    for row, chances in zip(class_map, label_confidence, strict=True):
        sums += np.bincount(row, chances, 256)
    right = sums[areas > 0] / areas[areas > 0]
    return float(1 - np.mean(right / (2 - right)))
