"""One flat picture that is drawn on: a whole one, a slice or a tile."""

import math
from dataclasses import replace

from segcli.arrays import ClassMap, Floats
from segcli.decoders.segmentation import Segmentation
from segcli.editor import objects, review
from segcli.editor.advice import Advice
from segcli.editor.cutter import Cutter
from segcli.errors import naming
from segcli.imaging.labels import Labels
from segcli.imaging.resize import resize, resize_labels
from segcli.io.edits import since
from segcli.model.model import Model
from segcli.prompts.boxes import Box
from segcli.prompts.drawing import OLD_MASK, REGROUPING, Drawing, Edits, Step
from segcli.prompts.prompt import Prompt

LARGE, PREVIEW_PIXELS = 2_000_000, 1_000_000
"""A picture of more than `LARGE` pixels is cut at the preview's size first."""


class Sheet:
    """Its methods take the edits of the whole picture, and use those of its own part."""

    def __init__(self, model: Model, advice: Advice, given: Prompt, start: Drawing) -> None:
        self.advice, view = advice, advice.place.view()
        self.is_live = False
        """Whether its old mask is the live classifier's suggestion."""
        self.is_on_labels = False
        """Whether its old mask is a person's work."""
        self._saved: Edits | None = None
        self.full = Cutter(model.open(view), given, start, advice.colouring)
        self.is_large = math.prod(view.shape) > LARGE
        self.preview = self.full.shrunk(PREVIEW_PIXELS) if self.is_large else self.full
        if self.is_large:
            self.full = replace(self.full, preview=self.preview)

    def own(self, edits: Edits) -> Edits:
        return tuple(each for each in edits if each.part == self.advice.place.part)

    def drawing(self, edits: Edits) -> Drawing:
        return self.full.drawing(self.own(edits))

    def labels(self, edits: Edits, *, preview: bool = False) -> Labels | None:
        with naming(self.advice.place.example):
            return (self.preview if preview else self.full).labels(self.own(edits))

    def settle(self, edits: Edits, labels: Labels) -> None:
        self._saved = self.own(edits)
        for cutter in {self.full, self.preview}:
            cutter.settle(self.own(edits), labels)

    def is_accepted(self, edits: Edits) -> bool:
        """Whether these edits go on from labels that a person has saved."""
        is_saved = self._saved is not None and not since(self.own(edits), self._saved)
        return self.is_on_labels or is_saved

    def teaches(self, drawing: Drawing) -> bool:
        """Whether a stroke is best taken as a lesson, since there is no other mask to correct."""
        tools = {step.edit.tool for step in drawing.steps}
        is_blank = tools == {"recut"} and self.full.prompt(drawing) is None
        return bool(drawing.lessons) or is_blank or (self.is_live and tools == {OLD_MASK})

    def is_idle(self, edits: Edits, *, preview: bool) -> bool:
        """Whether the last edit is an eraser, a split, a merge or a deletion that missed."""
        if not edits or edits[-1].part != self.advice.place.part:
            return False
        if edits[-1].tool == "rub":
            return self.drawing(edits).steps == self.drawing(edits[:-1]).steps
        return edits[-1].tool in REGROUPING and (
            self.labels(edits[:-1], preview=preview) is self.labels(edits, preview=preview)
        )

    def boxes(self, edits: Edits, labels: Labels) -> tuple[dict[Box, Step], list[Box]]:
        """The boxes but those whose object was deleted, and which of them are empty."""
        drawing = self.drawing(edits)
        found = objects.every(labels) if drawing.boxes else []
        scale = labels.class_map.shape[1] / drawing.shape[1]
        kept, empty = {}, []
        for box, step in drawing.boxes.items():
            is_empty = objects.is_empty(step.edit.scaled(scale).box or box, found)
            if not (is_empty and _is_deleted(box, drawing.steps[drawing.steps.index(step) :])):
                kept[box] = step
                empty += [box] * is_empty
        return kept, empty

    def judged(self, edits: Edits) -> tuple[ClassMap, Floats] | None:
        """The preview's mask, and how sure the model is of each pixel."""
        found, drawing = self.labels(edits, preview=True), self.preview.drawing(self.own(edits))
        if found is None:
            return None
        with naming(self.advice.place.example):
            labels, advice = found.class_map, self.advice
            is_taught = drawing.lessons or (self.is_live and drawing.has(OLD_MASK))
            predicted = advice.prediction if drawing.is_correction and not is_taught else None
            reference = _at_size(advice.taught(drawing) if is_taught else predicted, labels)
            reference = reference or review.reference_cut(self.preview, drawing, labels)
            return labels, review.label_confidence(labels, drawing.held, reference)

    def least_sure(self, edits: Edits) -> tuple[float, float] | None:
        """Where the next lesson is most needed."""
        if self.is_accepted(edits) or not self.teaches(self.drawing(edits)):
            return None
        if not self.advice.taught(self.preview.drawing(self.own(edits))):
            return None
        judged = self.judged(edits)
        place = judged and review.least_sure(judged[1])
        return place and (place[0] / self.preview.scale, place[1] / self.preview.scale)


def _is_deleted(box: Box, later: tuple[Step, ...]) -> bool:
    points = (point for step in later if step.edit.tool == "delete" for point in step.edit.points)
    return any(box.x0 <= x < box.x1 and box.y0 <= y < box.y1 for x, y in points)


def _at_size(found: Segmentation | None, like: ClassMap) -> Segmentation | None:
    return found and Segmentation(
        resize_labels(found.labels, like.shape),
        classes=found.classes,
        find_confidence=resize(found.label_confidence, like.shape).copy,
    )
