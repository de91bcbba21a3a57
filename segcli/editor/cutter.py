"""A picture with all that is known of it, at one size: edits in, each pixel's class out."""

import math
import threading
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, VOID, Bools, Bytes, ClassMap
from segcli.editor.box_cut import BoxCut, RoughMask
from segcli.editor.correction import correct, correct_like
from segcli.imaging.classes import histogram
from segcli.imaging.components import components_holding
from segcli.imaging.resize import resize_labels, shape_within
from segcli.model.model import Session
from segcli.prompts.boxes import Box, window_of
from segcli.prompts.clicks import with_strokes
from segcli.prompts.drawing import EXACT, MARKS, OLD_MASK, Drawing, Edit, Edits, Step
from segcli.prompts.prompt import Prompt

_LONG = 0.2
"""The length of a long stroke, as a share of the picture's side."""
_KEPT_BYTES = 100_000_000
"""The memory for earlier masks, from which an undo or the next stroke goes on."""


@dataclass(frozen=True, eq=False)
class Cutter:
    """Each step of a drawing changes the mask that the steps before it gave."""

    session: Session
    given: Prompt
    """The folder's trimap and prior, which the editor has no tool for."""
    start: Drawing
    scale: float = 1.0
    """The size of this picture, relative to the one that edits are drawn on."""
    preview: "Cutter | None" = None
    """A smaller copy, whose corrections this one follows."""
    _recent: dict[tuple[Step, ...], ClassMap | None] = field(default_factory=dict)
    _saved: dict[tuple[Step, ...], ClassMap | None] = field(default_factory=dict)
    _box_cuts: dict[Box, BoxCut] = field(default_factory=dict)
    _turn: threading.Lock = field(default_factory=threading.Lock)

    def shrunk(self, pixels: int) -> Self:
        start, shape = self.start, shape_within(self.start.shape, pixels)
        scale = float(min(np.divide(shape, start.shape)))
        steps = tuple(step.scaled(scale) for step in start.steps)
        strokes, mask = (
            None if layer is None else resize_labels(layer, shape)
            for layer in (start.old_strokes, start.old_mask)
        )
        session = self.session.model.open(self.session.view.scaled(shape))
        given = self.given.resized(start.shape, shape)
        return type(self)(session, given, Drawing(shape, steps, strokes, mask), scale)

    def drawing(self, edits: Edits) -> Drawing:
        return self.start.after(edit.scaled(self.scale) for edit in edits)

    def settle(self, edits: Edits, saved: ClassMap) -> None:
        """From now on these edits give the mask that was saved, whatever the model would cut."""
        self._recent.clear()
        self._saved.clear()
        self._saved[self.drawing(edits).steps] = resize_labels(saved, self.start.shape)

    def labels(self, edits: Edits) -> ClassMap | None:
        """The labels after these edits. There are none until something says where the object is."""
        return self._labels_of(self.drawing(edits))

    def prompt(self, drawing: Drawing, label: int | None = None) -> Prompt | None:
        """The prompt for one class, or for all but the first. Background strokes make none."""
        given = self.given if label in (None, 1) else Prompt()
        boxes = [box for box, step in drawing.boxes.items() if label in (None, step.edit.label)]
        strokes = drawing.scribbles(label)
        if not (given.hints or boxes or (strokes is not None and strokes.max() == FOREGROUND)):
            return None
        return with_strokes(replace(given, box=boxes or None), strokes)

    def _labels_of(self, drawing: Drawing) -> ClassMap | None:
        with self._turn:
            known, steps = self._recent | self._saved, drawing.steps
            count = next(
                count
                for count in range(len(steps), -1, -1)
                if steps[:count] in known or not count or _starts_afresh(drawing.first(count))
            )
            if steps[:count] in known:
                labels, count = known[steps[:count]], count + 1
            else:
                labels, count = None, max(count, 1)
            for done in range(count, len(steps) + 1):
                labels = self._recent[steps[:done]] = self._step(drawing.first(done), labels)
                if len(self._recent) > max(_KEPT_BYTES // math.prod(drawing.shape), 2):
                    del self._recent[next(iter(self._recent))]
            return labels

    def _step(self, drawing: Drawing, labels: ClassMap | None) -> ClassMap | None:
        """`labels` are those before the drawing's last step."""
        step = drawing.steps[-1]
        if step.edit.tool == OLD_MASK:
            return drawing.old_mask
        if step.edit.tool in ("empty", *EXACT):
            labels = np.zeros(drawing.shape, np.uint8) if labels is None else labels.copy()
            if step.edit.points:
                window, pixels = drawing.patch(step)
                labels[window][pixels] = step.edit.label
            return labels
        if labels is None or _starts_afresh(drawing) or _has_flooded(drawing, labels):
            return self._cut_together(drawing)
        if step.edit.tool in MARKS:
            return self._with_stroke(drawing, labels, step)
        if step.edit.tool == "remove-box":
            return _vacated(drawing, labels, step.edit)
        return self._with_box(drawing, labels, step.edit)

    def _cut_together(self, drawing: Drawing) -> ClassMap | None:
        """Cut each class from all its marks. Where two overlap, the smaller lies on top."""
        marked = np.flatnonzero(histogram(drawing.strokes)[:VOID]).tolist()
        classes = {1, *marked, *(step.edit.label for step in drawing.boxes.values())} - {0}
        prompts = {label: self.prompt(drawing, label) for label in classes}
        masks = {label: self.session.segment(each).mask for label, each in prompts.items() if each}
        if not (masks or drawing.has(*EXACT)):
            return None
        labels = np.zeros(drawing.shape, np.uint8)
        for label in sorted(masks, key=lambda label: -np.count_nonzero(masks[label])):
            labels[masks[label]] = label
        return np.where(drawing.held == VOID, labels, drawing.held)

    def _with_stroke(self, drawing: Drawing, labels: ClassMap, step: Step) -> ClassMap:
        label = step.edit.painted
        if small := self.preview:
            steps = tuple(each.scaled(small.scale) for each in drawing.steps)
            both = (replace(small.start, steps=each) for each in (steps[:-1], steps))
            before, after = map(small._labels_of, both)
            if before is not None and after is not None:
                return correct_like(self.session, labels, label, drawing.held, (before, after))
        stroke, (window, pixels) = np.zeros(drawing.shape, bool), drawing.patch(step)
        stroke[window] = pixels
        crossed = histogram(labels[stroke & (labels != label)])
        if not crossed.any():
            return labels
        # Between an object and the background, the cut of the object's box must agree.
        sides, second = {label, int(crossed.argmax())}, None
        boxes = (each.edit for each in drawing.boxes.values() if {0, each.edit.label} == sides)
        if box := next((e for e in boxes if e.box and stroke[window_of(e.box)].any()), None):
            second = self._box_cut_again(drawing, box)
        return correct(self.session, labels, stroke, label, drawing.held, second)

    def _with_box(self, drawing: Drawing, labels: ClassMap, edit: Edit) -> ClassMap:
        """Put a box's object on top of the others, except those that lie wholly in the box."""
        inside = _inside(drawing, [edit])
        prompt = Prompt(box=edit.box, scribbles=_strokes_in(drawing, edit))
        taken = self.session.segment(prompt).mask & (drawing.held == VOID)
        for other in set(np.flatnonzero(histogram(labels[taken])).tolist()) - {0, VOID}:
            taken &= (labels != other) | components_holding(labels == other, ~inside)
        return np.where(taken, np.uint8(edit.label), labels)

    def _box_cut_again(self, drawing: Drawing, edit: Edit) -> RoughMask:
        """Strokes tend to follow each other in one box, so the last box's cues are kept."""
        strokes = _strokes_in(drawing, edit)
        assert edit.box and strokes is not None
        if edit.box not in self._box_cuts:
            self._box_cuts.clear()
            self._box_cuts[edit.box] = BoxCut(self.session, edit.box)
        return self._box_cuts[edit.box].given(strokes)


def _strokes_in(drawing: Drawing, box: Edit) -> Bytes | None:
    strokes = drawing.scribbles(box.label)
    return (
        None if strokes is None else np.where(_inside(drawing, [box]), strokes, np.uint8(UNKNOWN))
    )


def _starts_afresh(drawing: Drawing) -> bool:
    """Whether its last step owes nothing to the mask before it.

    A first box, or long strokes alone, still say what the object is rather than mend its mask.
    """
    last = drawing.steps[-1].edit
    if last.tool in ("recut", "empty", OLD_MASK):
        return True
    if drawing.is_correction:
        return False
    marks = [step for step in drawing.steps if step.edit.tool in MARKS]
    if last.box:  # A stroke outside the box is on another object, which must stay.
        window = window_of(last.box)
        is_boxed = (drawing.patch(each).within(window).any() for each in marks if each.edit.painted)
        return len(drawing.boxes) == 1 and all(is_boxed)
    spans = (np.ptp(each.edit.points, axis=0) for each in marks)
    least = _LONG * math.sqrt(math.prod(drawing.shape))
    return not drawing.boxes and all(np.hypot(*span) >= least for span in spans)


def _has_flooded(drawing: Drawing, labels: ClassMap) -> bool:
    """Whether strokes gave nearly the whole picture, so that there is no mask worth keeping."""
    is_stroked = not (drawing.boxes or drawing.is_correction)
    return is_stroked and bool(np.mean(labels > 0) > 0.8)


def _vacated(drawing: Drawing, labels: ClassMap, edit: Edit) -> ClassMap:
    others = [step.edit for step in drawing.boxes.values() if step.edit.label == edit.label]
    own = _inside(drawing, [edit]) & ~_inside(drawing, others) & (labels == edit.label)
    return np.where(own & (drawing.held == VOID), np.uint8(0), labels)


def _inside(drawing: Drawing, edits: list[Edit]) -> Bools:
    inside = np.zeros(drawing.shape, bool)
    for box in filter(None, (edit.box for edit in edits)):
        inside[window_of(box)] = True
    return inside
