"""One picture's result, cleaned, and its objects. Every output of `predict` is made from this."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, VOID, Bytes, ClassMap, Floats, Generator
from segcli.batch.targets import Task
from segcli.decoders.segmentation import Part, Segmentation, expected_object_loss, union
from segcli.errors import naming
from segcli.imaging.class_list import Classes
from segcli.imaging.instances import Instance, divided_among
from segcli.imaging.labels import Labels, unclaimed_components
from segcli.imaging.morphology import dilate
from segcli.io.labels.legend import match_classes
from segcli.io.object_record import ObjectRecord
from segcli.model.cleanup import Cleanup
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
        self._kept = _editors_labels(task, session, self.prompt) if task.kept else None
        self._boxed: list[Instance] = []
        self._changed = np.zeros(shape, bool)
        with naming(example):
            found = union(self._parts(), shape, confidence=with_confidence or scored)
        self.result = found if self._kept is None else found.relabelled(self._kept)
        if not (task.kept or self._is_blank):
            self.result.warn_if_empty(example)

    @cached_property
    def record(self) -> ObjectRecord:
        if not self.is_boxed:
            return ObjectRecord(self._with_scores([*self.result.all_objects]))
        objects = self._boxed
        if self._kept is not None:  # A person may have painted beyond the boxes.
            objects, rest = divided_among(self.result.mask, objects)
            objects += self._with_scores(unclaimed_components(rest, objects))
        return ObjectRecord(objects, True, self.boxes.listed)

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
        """The cleaned parts. They are not kept, so each box's object is noted as it goes by."""
        for number, part in enumerate(self._session.model.parts(self._session.view, self.prompt)):
            if self._kept is None and self._cleanup:
                before, part = part.found.mask, self._cleaned(part)
                self._changed[part.window] |= before != part.found.mask
            if part.prompt.boxes:
                self._note_object(part, self.boxes.objects[number].category.name)
            yield part

    def _cleaned(self, part: Part) -> Part:
        if not self._cleanup:
            return part
        found = self._cleanup(part.found, part.prompt.marks(part.found.mask.shape))
        valid = self._session.view.valid  # A hole that holds no data stays open.
        return part._replace(found=found.within(None if valid is None else valid[part.window]))

    def _note_object(self, part: Part, label: str) -> None:
        (rows, columns), own, found = part
        mask = found.mask
        if self._kept is not None:
            window = window_of(own.boxes[0]) if len(self.prompt.boxes) > 1 else np.s_[:, :]
            mask = np.zeros_like(mask)
            mask[window] = self._kept[rows, columns][window] > 0
        score = None
        if self._scored:
            chance = found.relabelled(mask.view(np.uint8)).object_probability()
            score = round(1 - expected_object_loss(chance), 4)
        self._boxed.append(Instance.of(mask, rows.start, columns.start, label=label, score=score))

    def _with_scores(self, objects: list[Instance]) -> list[Instance]:
        if not self._scored:
            return objects
        return [replace(each, score=_score(each, self.result.label_confidence)) for each in objects]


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


def _score(instance: Instance, confidence: Floats) -> float:
    """The IoU to expect, if the object lacks as many pixels as it wrongly holds."""
    right = float(confidence[instance.window].mean(where=instance.pixels, dtype=float))
    return round(right / (2 - right), 4)
