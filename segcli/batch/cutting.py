"""One picture's result, cleaned, and its objects. Every output of `predict` is made from this."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, VOID, Bytes, ClassMap, Generator
from segcli.batch.targets import Task
from segcli.decoders.segmentation import Part, Segmentation, union
from segcli.errors import naming
from segcli.imaging.class_list import Classes
from segcli.imaging.instances import UNNAMED, divided_among
from segcli.imaging.labels import Labels, unclaimed_components
from segcli.imaging.morphology import dilate
from segcli.imaging.numbered import Numbered, numbered
from segcli.io.datasets.objects import labels_of
from segcli.io.labels.legend import match_classes
from segcli.io.object_record import ObjectRecord
from segcli.io.origin import Review
from segcli.model.cleanup import Cleanup
from segcli.model.large_cleanup import cleaned
from segcli.model.model import Session
from segcli.prompts.boxes import window_of
from segcli.prompts.prompt import Prompt
from segcli.warnings import some, warn

_RIM = 3
"""A removed component's soft edge may have reached this many pixels round it."""


class CutPicture:
    """Objects are `scored`, and a confidence is kept, only on request, as both cost more cuts."""

    def __init__(
        self, task: Task, session: Session, cleanup: Cleanup, scored: bool, with_confidence: bool
    ) -> None:
        example, shape = task.example, session.view.shape
        self._session, self._cleanup, self._scored = session, cleanup, scored
        self.boxes = example.boxes(shape)
        self._is_blank = self.boxes.may_be_empty and not self.boxes.objects
        self.prompt = (
            replace(example.layers(shape), trimap=np.full(shape, BACKGROUND, np.uint8))
            if self._is_blank
            else example.prompt(shape)
        )
        self.is_boxed = bool(self.prompt.boxes) or self._is_blank
        self._example = example
        self._kept = _editors_labels(task, session, self.prompt) if task.kept else None
        self._changed = np.zeros(() if session.view.image.is_lazy else shape, bool)
        with naming(example):
            found = union(self._parts(), shape, confidence=with_confidence or scored)
        self.is_separated = found.known_objects is not None and not self.is_boxed
        found = self._named(found) if self.is_boxed else found
        self.result = found if self._kept is None else self._as_kept(found, self._kept)
        if not (task.kept or self._is_blank):
            self.result.warn_if_empty(example)

    @cached_property
    def record(self) -> ObjectRecord:
        objects = self.result.scored_objects if self._scored else self.result.all_objects
        listed = self.boxes.listed if self.is_boxed else ()
        return ObjectRecord(objects, self.is_boxed, listed, self.is_separated)

    @cached_property
    def numbered(self) -> Numbered:
        return numbered(self.record.objects, self._session.view.shape)

    def review(self, needs_loss: bool) -> Review:
        """A model that has not learned its losses goes by the confidence map, if one is needed."""
        model, view = self._session.model, self._session.view
        review = model.review(view, self.result)
        review = review or Review(round(self.result.expected_loss(), 4) if needs_loss else None)
        learned = model.fit_for(self.prompt.kind).learned_from(self._example.name, view)
        review = replace(review, learned=learned, separated=self.is_separated)
        # Nobody need look again at a mask that a person saved.
        return review if self._kept is None else replace(review, expected_loss=0.0, unfamiliar="")

    def sample(self, rng: Generator) -> Segmentation:
        parts = self._session.model.parts(self._session.view, self.prompt, rng)
        return union(map(self._cleaned, parts), self._session.view.shape)

    def alpha(self) -> Bytes:
        """The matte. What the clean-up has changed counts as marked."""
        from segcli.imaging.matting.alpha import matte

        mask, marks = self.result.mask, self.prompt.marks(self._session.view.shape)
        is_open = (marks != FOREGROUND) & (marks != BACKGROUND)
        settled = dilate(self._changed, _RIM) & is_open
        marks[settled & ~mask & ~dilate(mask, 1)] = BACKGROUND
        marks[settled & ~dilate(~mask, 1)] = FOREGROUND
        chance = self.result.object_probability()
        is_trimap = self.prompt.trimap is not None
        view = self._session.view
        alpha = matte(view.picture, mask, chance, marks, is_trimap=is_trimap)
        return alpha if view.valid is None else alpha * view.valid

    def _parts(self) -> Iterator[Part]:
        for part in self._session.model.parts(self._session.view, self.prompt):
            if self._cleanup and self._session.view.image.is_lazy:
                part = part._replace(
                    found=cleaned(part.found, self._cleanup).within(self._session.view.valid)
                )
            elif self._kept is None and self._cleanup:
                before, part = part.found.mask, self._cleaned(part)
                self._changed[part.window] |= before != part.found.mask
            elif self._kept is not None and part.prompt.boxes:
                part = self._kept_part(part, self._kept)
            yield part

    def _cleaned(self, part: Part) -> Part:
        if not self._cleanup:
            return part
        found = self._cleanup(part.found, part.prompt.marks(part.found.mask.shape))
        valid = self._session.view.valid  # A hole that holds no data stays open.
        return part._replace(found=found.within(None if valid is None else valid[part.window]))

    def _named(self, found: Segmentation) -> Segmentation:
        """Give each box's object the box's class."""
        pairs = zip(found.known_objects or (), self.boxes.objects, strict=False)
        named = [replace(each, label=box.category.name) for each, box in pairs]
        return replace(found, known_objects=named)

    def _kept_part(self, part: Part, kept: ClassMap) -> Part:
        """A box's object is what the person's mask holds in it."""
        window = window_of(part.prompt.boxes[0]) if len(self.prompt.boxes) > 1 else np.s_[:, :]
        mask = np.zeros_like(part.found.labels)
        mask[window] = kept[part.window][window] > 0
        return part._replace(found=part.found.relabelled(mask))

    def _as_kept(self, found: Segmentation, kept: ClassMap) -> Segmentation:
        """Divide a person's mask into objects. The model's serve only if the mask has none."""
        if self.is_boxed:  # They may have painted beyond the boxes.
            objects, rest = divided_among(kept > 0, found.all_objects)
            return found.relabelled(kept, objects + unclaimed_components(rest, objects))
        if self.is_separated:
            own = labels_of(self._example, kept.shape).all_objects
            seeds = [replace(each, label=UNNAMED) for each in own]
            objects = [*Labels.of(kept, found.classes, seeds).all_objects]
            if len(objects) > len(Labels(kept).all_objects):
                return found.relabelled(kept, objects)
        return found.relabelled(kept)


def _editors_labels(task: Task, session: Session, prompt: Prompt) -> ClassMap:
    """In the model's classes, where the run has them. One that the model lacks is left out."""
    example, shape, names = task.example, session.view.shape, session.model.classes
    if prompt.hints or not names:
        example = replace(example, legend=replace(example.legend, is_for_one_object=True))
        return Labels(example.class_map(shape)).mask.view(np.uint8)
    labels, lost = match_classes(example.class_map(shape), example.classes, Classes(names))
    if lost:
        warn(example, f"its mask has {some(lost)}, which the model lacks; no output shows that")
    return np.where(labels == VOID, np.uint8(0), labels)
