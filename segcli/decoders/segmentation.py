"""Predicted labels, with a confidence map that is worked out only when it is asked for."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from segcli.arrays import Bools, ClassMap, Floats, Shape, Window
from segcli.decoders.signals import Signals
from segcli.imaging.classes import histogram
from segcli.imaging.image import Image
from segcli.imaging.instances import Instance
from segcli.imaging.labels import Labels
from segcli.imaging.lazy import blocks, kept, mapped
from segcli.imaging.measures import Row, rows_of, table_of
from segcli.imaging.numbered import Numbered, numbered
from segcli.prompts.prompt import Prompt
from segcli.warnings import warn

EVEN = np.float32(0.502)
"""The least probability that is still above ½ in an 8-bit map."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Segmentation(Labels):
    """What `Model.segment` gives. It has no void."""

    find_confidence: Callable[[], Floats] | None = field(default=None, repr=False)
    """It computes `label_confidence`. Without it, every label is certain."""
    find_scored: Callable[[], Sequence[Instance]] | None = field(default=None, repr=False)
    """It gives the known objects with their scores, where those cost more cuts."""
    find_signals: Callable[[], Signals | None] = field(default=lambda: None, repr=False)
    """It gives what the decoder saw of its own result's quality, if the decoder tells."""
    undecided: int = 0
    """How many pixels the last cut left with both labels. Only relaxed models leave any."""
    empty: int = 0
    """How many of the prompted objects came out with no pixel."""
    image: Image | None = field(default=None, repr=False)
    """The picture, in which its objects are measured."""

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
        return found if self.classes else mapped(_at_least_even, np.float32, found)

    @cached_property
    def scored_objects(self) -> Sequence[Instance]:
        """An object that its decoder did not score gets the IoU that the confidence map expects."""
        if isinstance(objects := self.all_objects, Numbered):
            if not np.isnan(objects.scores).any():
                return objects
            right = objects.means(self.label_confidence)
            return replace(objects, scores=(right / (2 - right)).round(4))
        return [
            replace(each, score=_expected_iou(each, self.label_confidence))
            if each.score is None
            else each
            for each in (self.find_scored() if self.find_scored else self.all_objects)
        ]

    @cached_property
    def objects(self) -> list[Row]:
        """The rows of the table of objects. Their numbers are those in `instances`."""
        objects = numbered(self.scored_objects, self.class_map.shape)
        return [*rows_of(table_of(objects, self.image))]

    def object_probability(self) -> Floats:
        """(height, width): P(foreground), which is above ½ exactly on the mask."""
        chance = mapped(_at_least_even, np.float32, self.label_confidence)
        return mapped(on_side, np.float32, chance, self.class_map)

    def confidence(self) -> Floats:
        """The confidence map: P(foreground), or among classes P(each pixel's label is right)."""
        if self.classes:
            return mapped(np.copy, np.float32, self.label_confidence)
        return self.object_probability()

    def expected_loss(self) -> float:
        """The PASCAL loss that the confidence map expects of these labels."""
        if self.classes:
            return expected_class_loss(self.label_confidence, self.class_map)
        return expected_object_loss(self.object_probability())

    def relabelled(self, class_map: ClassMap, objects: Sequence[Instance] | None = None) -> Self:
        """With other labels. It has little confidence in those that changed.

        Unless the new `objects` are given, the known ones follow the change as they do an edit.
        """
        if objects is None and self.known_objects is not None:
            objects = self.changed_to(class_map, self.classes).all_objects

        def confidence() -> Floats:
            return mapped(
                _doubting_changes, np.float32, self.label_confidence, self.class_map, class_map
            )

        return self._with(class_map, objects, confidence)

    def within(self, valid: Bools | None) -> Self:
        """With every pixel that is not `valid` as background, for certain."""
        if valid is None:
            return self
        objects, valid = self.known_objects, kept(valid)
        if isinstance(objects, Numbered):
            objects = objects.cut_to(valid)
        elif objects is not None:
            cut = (each.cut_to(valid[each.window]) for each in objects)
            objects = [each for each in cut if each.area]
        return self._with(
            mapped(np.multiply, np.uint8, self.class_map, valid),
            objects,
            lambda: mapped(
                lambda e, own: np.where(own, e, 1), np.float32, self.label_confidence, valid
            ),
        )

    def warn_if_empty(self, place: object) -> None:
        if self.empty:
            what = "the mask of an object" if self.mask.any() else "the mask"
            warn(place, f"{what} came out empty; check that the prompt was read as you meant it")

    def _with(
        self, labels: ClassMap, objects: Sequence[Instance] | None, confidence: Callable[[], Floats]
    ) -> Self:
        changed = replace(self, class_map=labels, known_objects=objects)
        return replace(changed, find_confidence=confidence, find_scored=None)


def on_side(chance: Floats, class_map: ClassMap) -> Floats:
    """Turn P(foreground) into the probability that a label is right, or the reverse."""
    return np.subtract(1, chance, out=chance.copy(), where=class_map == 0)


def _at_least_even(chance: Floats) -> Floats:
    return np.maximum(chance, EVEN)


def _doubting_changes(chance: Floats, before: ClassMap, after: ClassMap) -> Floats:
    return np.where(before == after, chance, np.minimum(chance, 1 - chance))


class Part(NamedTuple):
    """One prompted object. Its prompt and labels cover a window, outside which it has no pixel."""

    window: Window
    prompt: Prompt
    found: Segmentation

    def as_object(self, *, scored: bool) -> Instance:
        """All that was found, even if that is nothing or has several connected components."""
        (rows, columns), found = self.window, self.found
        score = round(1 - expected_object_loss(found.object_probability()), 4) if scored else None
        return Instance.of(found.mask, rows.start, columns.start, score=score)

    def alone(self) -> Segmentation:
        """The result for a picture's only box. Unlike `union`, it can score that on demand."""
        return replace(
            self.found,
            known_objects=[self.as_object(scored=False)],
            find_scored=lambda: [self.as_object(scored=True)],
        )


def union(parts: Iterable[Part], shape: Shape, *, confidence: bool = False) -> Segmentation:
    """Each box gives one object, and these may overlap.

    The parts are not kept, so their `confidence` and scores must be asked for now or never.
    """
    mask, chance = np.zeros(shape, bool), np.zeros(shape, np.float32) if confidence else None
    objects, undecided, empty = [], 0, 0
    for part in parts:
        window, prompt, each = part
        if not prompt.boxes:  # Only boxes give several parts.
            return each
        mask[window] |= each.mask
        objects.append(part.as_object(scored=confidence))
        undecided, empty = undecided + each.undecided, empty + each.empty
        if chance is not None:
            np.maximum(chance[window], each.object_probability(), out=chance[window])
    find = None if chance is None else lambda: np.where(mask, chance, 1 - chance)
    return Segmentation.of_mask(
        mask, known_objects=objects, find_confidence=find, undecided=undecided, empty=empty
    )


def expected_object_loss(probability: Floats) -> float:
    """The PASCAL loss that a map of P(foreground) expects of its own mask."""
    area = missed = right = 0.0
    for block in (probability[window] for window in blocks(probability.shape)):
        mask = block > 0.5
        area += int(np.count_nonzero(mask))
        missed += float(block.sum(where=~mask, dtype=float))
        right += float(block.sum(where=mask, dtype=float))
    return (missed + area - right) / (area + missed) if area else 1.0


def _expected_iou(instance: Instance, label_confidence: Floats) -> float:
    """The IoU to expect, if the object lacks as many pixels as it wrongly holds."""
    chances = label_confidence[instance.window][instance.where]
    right = float(chances.mean(dtype=float)) if instance.area else 0.0
    return round(right / (2 - right), 4)


def expected_class_loss(label_confidence: Floats, class_map: ClassMap) -> float:
    """The PASCAL loss to expect if each class misses as many pixels as it wrongly takes."""
    sums, areas = np.zeros((2, 256))
    for window in blocks(class_map.shape):
        sums += np.bincount(
            (labels := class_map[window]).ravel(), label_confidence[window].ravel(), 256
        )
        areas += histogram(labels)
    right = sums[areas > 0] / areas[areas > 0]
    return float(1 - np.mean(right / (2 - right)))
