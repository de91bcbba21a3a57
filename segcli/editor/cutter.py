"""A picture with all that is known of it, at one size: edits in, classes and objects out."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from msgspec import structs

from segcli.arrays import FOREGROUND, UNKNOWN, VOID, Bools, Bytes, ClassMap, Shape
from segcli.editor import finding, objects
from segcli.editor.box_cut import BoxCut, RoughMask
from segcli.editor.correction import correct, correct_like
from segcli.imaging.classes import histogram, resize_classes
from segcli.imaging.components import components_holding
from segcli.imaging.labels import Labels
from segcli.imaging.resize import resize_labels, shape_within
from segcli.model.model import Session
from segcli.prompts.boxes import Box, window_of
from segcli.prompts.clicks import with_strokes
from segcli.prompts.drawing import (
    CLICKS,
    EXACT,
    MARKS,
    OLD_MASK,
    REGROUPING,
    TEACH,
    Drawing,
    Edit,
    Edits,
    Step,
)
from segcli.prompts.prompt import Prompt

Steps = tuple[Step, ...]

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
    colouring: Callable[[Drawing], Labels | None] = lambda _: None
    """It gives the picture's labels by a classifier that has learned a drawing's lessons."""
    scale: float = 1.0
    """The size of this picture, relative to the one that edits are drawn on."""
    preview: "Cutter | None" = None
    """A smaller copy, whose corrections this one follows."""
    _recent: dict[Steps, Labels | None] = field(default_factory=dict)
    _saved: dict[Steps, Labels | None] = field(default_factory=dict)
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
        old = tuple(objects.resized(start.old_objects, start.shape, shape))
        small = Drawing(shape, steps, strokes, mask, old)
        return type(self)(session, given, small, self.colouring, scale)

    def drawing(self, edits: Edits) -> Drawing:
        return self.start.after(edit.scaled(self.scale) for edit in edits)

    def settle(self, edits: Edits, saved: Labels) -> None:
        """From now on these edits give the mask that was saved, whatever the model would cut."""
        self._recent.clear()
        self._saved.clear()
        self._saved[self.drawing(edits).steps] = _resized(saved, self.start.shape)

    def labels(self, edits: Edits) -> Labels | None:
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

    def _labels_of(self, drawing: Drawing) -> Labels | None:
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

    def _step(self, drawing: Drawing, before: Labels | None) -> Labels | None:
        """`before` are the labels before the drawing's last step."""
        step = drawing.steps[-1]
        edit = step.edit
        if edit.tool == OLD_MASK:
            return _old_labels(drawing)
        if edit.tool == TEACH:
            return self._coloured(drawing)
        if edit.tool in REGROUPING:
            return before and _regrouped(drawing, before, step)
        if edit.tool in ("empty", *EXACT) or edit.is_about_objects:
            blank = Labels(np.zeros(drawing.shape, np.uint8), [])
            return self._drawn_on(drawing, before or blank, step)
        if before is None or _starts_afresh(drawing) or _has_flooded(drawing, before.class_map):
            after = self._cut_together(drawing)
        elif edit.tool in MARKS:
            after = self._with_stroke(drawing, before, step)
        elif edit.tool == "remove-box":
            after = objects.followed(before, _vacated(drawing, before.class_map, edit))
        else:
            after = self._with_box(drawing, before, edit)
        if after and (dab := _dab(drawing, step, after.class_map)):
            return self._with_stroke(replace(drawing, steps=(*drawing.steps, dab)), after, dab)
        return after

    def _coloured(self, drawing: Drawing) -> Labels | None:
        """Until two classes are taught, the lessons are painted on the old mask, or else cut."""
        if self.preview:
            found = self.preview._labels_of(self._scaled(drawing.steps))
        else:
            found = self.colouring(drawing)
        found = found and _resized(found, drawing.shape, resize_classes)
        found = found or (_old_labels(drawing) if drawing.has(OLD_MASK) else None)
        if found is None:
            return self._cut_together(drawing)
        drawn = drawing.drawn
        return objects.followed(found, np.where(drawn == VOID, found.class_map, drawn))

    def _drawn_on(self, drawing: Drawing, before: Labels, step: Step) -> Labels:
        """Paint exactly, or start a new object."""
        edit = step.edit
        if not edit.points:
            return before
        pixels = drawing.pixels(step)
        if not (edit.new and edit.label and pixels.any()):
            painted = np.where(pixels, np.uint8(edit.label), before.class_map)
            return objects.followed(before, painted, drawing.boxes)
        if edit.tool not in EXACT:
            pixels = finding.at_mark(self.session, before, pixels, edit.label, drawing.held)
            if dab := _dab(drawing, step, pixels * np.uint8(edit.label)):
                pixels |= drawing.pixels(dab)
        return objects.with_object(before, pixels, edit.label)

    def _scaled(self, steps: Steps) -> Drawing:
        """The preview's drawing of these steps."""
        assert self.preview
        scaled = tuple(each.scaled(self.preview.scale) for each in steps)
        return replace(self.preview.start, steps=scaled)

    def _cut_together(self, drawing: Drawing) -> Labels | None:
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
        held = np.where(drawing.held == VOID, labels, drawing.held)
        boxes = {box: step.edit for box, step in drawing.boxes.items()}
        found = objects.by_boxes(held, {box: edit.label for box, edit in boxes.items()})
        for box, edit in boxes.items():
            if edit.new and finding.are_specks(labels > 0, box):
                found = self._with_box(drawing, found, edit)
        return found

    def _with_stroke(self, drawing: Drawing, before: Labels, step: Step) -> Labels:
        corrected = self._corrected(drawing, before.class_map, step)
        return objects.followed(before, corrected, drawing.boxes)

    def _corrected(self, drawing: Drawing, labels: ClassMap, step: Step) -> ClassMap:
        label = step.edit.painted
        if self.preview:
            both = (self._scaled(each) for each in (drawing.steps[:-1], drawing.steps))
            before, after = map(self.preview._labels_of, both)
            if before and after:
                small = before.class_map, after.class_map
                return correct_like(self.session, labels, label, drawing.held, small)
        stroke = drawing.pixels(step)
        crossed = histogram(labels[stroke & (labels != label)])
        if not crossed.any():
            return labels
        # Between an object and the background, the cut of the object's box must agree.
        sides, second = {label, int(crossed.argmax())}, None
        boxes = (each.edit for each in drawing.boxes.values() if {0, each.edit.label} == sides)
        if box := next((e for e in boxes if e.box and stroke[window_of(e.box)].any()), None):
            second = self._box_cut_again(drawing, box)
        return correct(self.session, labels, stroke, label, drawing.held, second)

    def _with_box(self, drawing: Drawing, before: Labels, edit: Edit) -> Labels:
        """Put a box's object on top of other classes, except what lies wholly in the box."""
        assert edit.box
        box, label, held = edit.box, edit.label, drawing.held
        strokes, inside = _strokes_in(drawing, edit), _inside(drawing, [edit])
        others = drawing.boxes.keys() - {box}
        old = finding.in_box(before, box, label, others)
        if edit.new:
            taken = finding.box_cut(self.session, box, strokes, old)
        else:
            taken = self.session.segment(Prompt(box=box, scribbles=strokes)).mask
        taken = taken & ((held == VOID) | (held == label))
        mistaken = finding.of_another_class(before, taken, label, others) if edit.new else []
        before, old = objects.without(before, mistaken), old + mistaken
        labels = before.class_map
        for other in set(np.flatnonzero(histogram(labels[taken])).tolist()) - {0, label, VOID}:
            taken &= (labels != other) | components_holding(labels == other, ~inside)
        if edit.new and finding.are_specks(taken, box):
            taken[:] = False
        if not (edit.new and taken.any()):
            # A box round a part of one object has nothing to cut along, and takes that part.
            taken |= inside & objects.mask_of(finding.guides(old, box), drawing.shape)
        outdated = finding.outdated(old, box, taken)
        if not edit.new:  # A box of format 2 only adds to the mask.
            taken |= objects.mask_of(outdated, drawing.shape)
        cleared = objects.without(before, outdated, held == label)
        own = objects.yielding(cleared, taken, label, others)
        after = objects.with_object(cleared, own, label) if own.any() else before
        return objects.followed(after, np.where(taken, np.uint8(label), after.class_map))

    def _box_cut_again(self, drawing: Drawing, edit: Edit) -> RoughMask:
        """Strokes tend to follow each other in one box, so the last box's cues are kept."""
        strokes = _strokes_in(drawing, edit)
        assert edit.box and strokes is not None
        if edit.box not in self._box_cuts:
            self._box_cuts.clear()
            self._box_cuts[edit.box] = BoxCut(self.session, edit.box)
        return self._box_cuts[edit.box].given(strokes)


def _old_labels(drawing: Drawing) -> Labels:
    assert drawing.old_mask is not None
    return Labels(drawing.old_mask, drawing.old_objects)


def _resized(
    labels: Labels, shape: Shape, resize: Callable[[ClassMap, Shape], ClassMap] = resize_labels
) -> Labels:
    if labels.class_map.shape == shape:
        return labels
    known = objects.resized(labels.known_objects or (), labels.class_map.shape, shape)
    nearest = Labels(resize_labels(labels.class_map, shape), known)
    return objects.followed(nearest, resize(labels.class_map, shape))


def _regrouped(drawing: Drawing, before: Labels, step: Step) -> Labels:
    edit, line = step.edit, drawing.pixels(step)
    if edit.tool == "delete":
        return objects.without(before, objects.touched(before, line)[0])
    if edit.tool == "merge":
        return objects.joined(before, line)
    return objects.split(before, line, drawing.pixels(Step(_extended(edit, max(drawing.shape)))))


def _extended(line: Edit, length: int) -> Edit:
    """The same line, going straight on at both ends."""
    points = np.array(line.points)
    inner = min(max(len(points) // 4, 1), len(points) - 1)
    ways = points[[0, -1]] - points[[inner, -1 - inner]]
    ends = points[[0, -1]] + length * ways / np.hypot(*ways.T).clip(1e-6)[:, None]
    first, last = map(tuple, ends.tolist())
    return structs.replace(line, points=(first, *line.points, last))


def _dab(drawing: Drawing, step: Step, labels: ClassMap) -> Step | None:
    """A click that gave only a speck or a pinhole counts as a round stroke of its radius."""
    edit = step.edit
    if not (edit.tool in CLICKS and edit.radius):
        return None
    region = components_holding(labels == edit.painted, drawing.pixels(step))
    dab = structs.replace(edit, tool=edit.tool.removesuffix("-click"))
    return Step(dab) if np.count_nonzero(region) < edit.radius**2 else None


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
    if last.tool in ("recut", "empty", OLD_MASK, TEACH):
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
