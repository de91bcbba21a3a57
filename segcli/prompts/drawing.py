"""What a person draws on a picture, edit by edit, and which of it is still in force."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct, structs

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, VOID, Bools, Bytes, ClassMap, Shape
from segcli.imaging.instances import Instance
from segcli.imaging.tiles import whole
from segcli.prompts.boxes import Box, scaled_box
from segcli.prompts.patches import Patch, exact_patch, polygon_patch, stroke_patch

STROKES = ("foreground", "background")
CLICKS = ("foreground-click", "background-click")
TEACH = "teach"
MARKS = (*STROKES, *CLICKS, TEACH)
EXACT = ("paint", "polygon")
ERASERS = ("erase", "rub")
REGROUPING = ("split", "merge", "delete")
ACCEPTING = ("accept", "accept-all")
BRUSHES = (*STROKES, TEACH, *ERASERS, "paint", "split", "merge")
BOXES = ("box", "extra-box", "remove-box")
TOOLS = (*MARKS, *EXACT, *BOXES, *ERASERS, *REGROUPING, "recut", "clear", "empty", *ACCEPTING)

OLD_STROKES, OLD_MASK = "old-strokes", "old-mask"
"""Steps with these tools stand for what was there before the first edit."""
_CRUMBS = 0.25
"""A mark goes whole once less than this share of it is left."""


class Part(NamedTuple):
    """A stack, a time series or a huge raster is drawn on one flat part at a time."""

    frame: int = 0
    slice: int = 0
    top: int = 0
    left: int = 0


WHOLE = Part()


class Edit(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """An edit is one gesture. docs/editor-files.md lists the tools."""

    tool: str
    points: tuple[tuple[float, float], ...] = ()
    radius: float = 0.0
    box: Box | None = None
    replaces: Box | None = None
    label: int = 1
    new: bool = False
    """Whether it starts an object of its own."""
    part: Part = WHOLE

    @property
    def painted(self) -> int:
        """The class that this edit gives to its pixels."""
        return 0 if self.tool.startswith("background") else self.label

    def scaled(self, factor: float) -> "Edit":
        points = tuple((x * factor, y * factor) for x, y in self.points)
        box, replaces = (each and scaled_box(each, factor) for each in (self.box, self.replaces))
        radius = self.radius * factor
        return structs.replace(self, points=points, radius=radius, box=box, replaces=replaces)

    @property
    def is_about_objects(self) -> bool:
        """Whether it says what no prompt can: that an object begins, ends, or is two or one."""
        return self.tool in REGROUPING or (self.new and not self.box)


Edits = tuple[Edit, ...]
RECUT = Edit("recut")


def by_part(edits: Iterable[Edit]) -> dict[Part, Edits]:
    parts: dict[Part, list[Edit]] = {}
    for edit in edits:
        parts.setdefault(edit.part, []).append(edit)
    return {part: tuple(own) for part, own in parts.items()}


class Step(Struct, frozen=True, cache_hash=True):
    """A step is an edit, with the later strokes of the eraser that took parts of it away."""

    edit: Edit
    erasers: Edits = ()
    name: str | None = None  # A box keeps the label from its file here, if that is no class.

    def scaled(self, factor: float) -> "Step":
        erasers = tuple(eraser.scaled(factor) for eraser in self.erasers)
        return Step(self.edit.scaled(factor), erasers, self.name)


@dataclass(frozen=True, eq=False)
class Drawing:
    """A drawing holds the steps that make a mask, in order.

    Erasing a stroke or moving a box changes that earlier step, as if it had been drawn so.
    """

    shape: Shape
    steps: tuple[Step, ...] = ()
    old_strokes: ClassMap | None = None
    old_mask: ClassMap | None = None
    old_objects: tuple[Instance, ...] = ()
    """The objects of the old mask, if anything but its pixels tells them apart."""
    _patches: dict[Edit, Patch] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        shape: Shape,
        boxes: Iterable[Step] = (),
        strokes: ClassMap | None = None,
        mask: ClassMap | None = None,
        objects: Iterable[Instance] = (),
    ) -> Self:
        """Start from what the folder holds. If it has no mask, the boxes and strokes are cut."""
        marks = [*boxes] + [Step(Edit(OLD_STROKES))] * (strokes is not None)
        last = Step(RECUT if mask is None else Edit(OLD_MASK))
        return cls(shape, (*marks, last), strokes, mask, tuple(objects))

    def after(self, edits: Iterable[Edit]) -> Self:
        steps = list(self.steps)
        for edit in edits:
            if edit.tool in ("clear", "empty"):
                steps = [Step(RECUT if edit.tool == "clear" else edit)]
            elif edit.tool in ERASERS:
                steps = [left for step in steps if (left := self._erased(step, edit))]
            elif edit.tool in BOXES:
                steps = _with_box(steps, edit)
            elif edit.tool == TEACH:
                steps = _with_lesson(steps, edit)
            elif edit.tool == "recut":
                steps = _cut_afresh(steps)
            elif edit.tool not in ACCEPTING:
                steps.append(Step(edit))
        return replace(self, steps=tuple(steps))

    def first(self, count: int) -> Self:
        return replace(self, steps=self.steps[:count])

    def has(self, *tools: str) -> bool:
        return any(step.edit.tool in tools for step in self.steps)

    @property
    def is_correction(self) -> bool:
        """Whether its mask rests on more than a prompt."""
        has_objects = any(step.edit.is_about_objects for step in self.steps)
        return has_objects or self.has(OLD_MASK, "empty", TEACH, *EXACT)

    @property
    def lessons(self) -> tuple[Step, ...]:
        """The strokes that teach the live classifier."""
        return tuple(step for step in self.steps if step.edit.tool == TEACH)

    @cached_property
    def boxes(self) -> Mapping[Box, Step]:
        boxes = {}
        for step in self.steps:
            if step.edit.tool == "extra-box" and step.edit.box:
                boxes[step.edit.box] = step
            elif step.edit.box:
                boxes.pop(step.edit.box, None)
        return boxes

    @cached_property
    def strokes(self) -> ClassMap:
        """The class of each stroke and click, and void elsewhere."""
        return self._layer(OLD_STROKES, *MARKS)

    @cached_property
    def held(self) -> ClassMap:
        """All the pixels whose class a person has fixed, which no cut may change."""
        return self._layer(OLD_STROKES, OLD_MASK, *MARKS, *EXACT)

    @property
    def drawn(self) -> ClassMap:
        """The held pixels that were fixed in the editor, and did not come with the folder."""
        return self._layer(*MARKS, *EXACT)

    def scribbles(self, label: int | None = None) -> Bytes | None:
        """Return the strokes as scribbles whose foreground is `label`, or any class but 0."""
        sides = np.full(256, BACKGROUND if label else FOREGROUND, np.uint8)
        sides[[0, label or 1, VOID]] = BACKGROUND, FOREGROUND, UNKNOWN
        return sides[self.strokes] if self.strokes.min() < VOID else None

    def patch(self, step: Step) -> Patch:
        """Return the pixels of a step that have not been erased."""
        window, pixels = self._covered(step.edit)
        for eraser in step.erasers:
            pixels = pixels & ~self._covered(_across(eraser, step.edit)).within(window)
        return Patch(window, pixels)

    def pixels(self, step: Step) -> Bools:
        """The same as a mask of the whole picture."""
        return self.patch(step).within(whole(self.shape))

    def _layer(self, *tools: str) -> ClassMap:
        layer = np.full(self.shape, VOID, np.uint8)
        for step in (step for step in self.steps if step.edit.tool in tools):
            if step.edit.tool == OLD_MASK:  # The old mask overrules the old strokes.
                layer[layer != self.old_mask] = VOID
            else:
                window, pixels = self.patch(step)
                old = self.old_strokes if step.edit.tool == OLD_STROKES else None
                np.copyto(layer[window], step.edit.painted if old is None else old, where=pixels)
        return layer

    def _erased(self, step: Step, eraser: Edit) -> Step | None:
        if step.edit.tool not in (OLD_STROKES, *MARKS, *EXACT * (eraser.tool == "rub")):
            return step
        window, pixels = self._covered(eraser)
        if not (self.patch(step).within(window) & pixels).any():
            return step
        left = structs.replace(step, erasers=(*step.erasers, eraser))
        has_crumbs = eraser.tool == "rub" and step.edit.tool != OLD_STROKES
        least = _CRUMBS * has_crumbs * np.count_nonzero(self._covered(step.edit).pixels)
        return left if np.count_nonzero(self.patch(left).pixels) > least else None

    def _covered(self, edit: Edit) -> Patch:
        if edit not in self._patches:
            self._patches[edit] = self._rasterised(edit)
        return self._patches[edit]

    def _rasterised(self, edit: Edit) -> Patch:
        if edit.tool == OLD_STROKES:
            return Patch(whole(self.shape), np.asarray(self.old_strokes) != VOID)
        if edit.tool == "polygon":
            return polygon_patch(edit.points, self.shape)
        if edit.tool == "paint":
            return exact_patch(edit.points, edit.radius, self.shape)
        return stroke_patch(edit.points, edit.radius * (edit.tool in BRUSHES), self.shape)


def _across(eraser: Edit, mark: Edit) -> Edit:
    """No hand follows a stroke exactly, so rubbing takes the whole width of what it touches."""
    width = 2 * mark.radius + 1 if eraser.tool == "rub" and mark.tool in BRUSHES else 0
    return structs.replace(eraser, radius=eraser.radius + width)


def _with_lesson(steps: list[Step], edit: Edit) -> list[Step]:
    """The lessons colour the whole picture anew, so every other edit is made after them."""
    steps = [step for step in steps if step.edit.tool != "recut"]
    bases = (OLD_STROKES, OLD_MASK, "empty", TEACH)
    place = max((n for n, step in enumerate(steps, 1) if step.edit.tool in bases), default=0)
    return [*steps[:place], Step(edit), *steps[place:]]


def _cut_afresh(steps: list[Step]) -> list[Step]:
    """The lessons become a prompt, and the edits of objects are made again after the cut."""
    marks = (_as_prompt(step) for step in steps if not step.edit.is_about_objects)
    return [*marks, Step(RECUT), *(step for step in steps if step.edit.is_about_objects)]


def _as_prompt(step: Step) -> Step:
    if step.edit.tool != TEACH:
        return step
    tool = "foreground" if step.edit.label else "background"
    return structs.replace(step, edit=structs.replace(step.edit, tool=tool))


def _with_box(steps: list[Step], edit: Edit) -> list[Step]:
    added = Edit("extra-box", box=edit.box, label=edit.label, new=edit.new)
    if edit.tool == "box":  # This box replaces all the other boxes, and the mask.
        name = next((step.name for step in steps if step.edit.box), None)
        marks = (step for step in steps if step.edit.tool in (OLD_STROKES, *MARKS))
        return [*marks, Step(added, name=name), Step(RECUT)]
    gone = edit.box if edit.tool == "remove-box" else edit.replaces or edit.box
    places = [place for place, step in enumerate(steps) if step.edit.box == gone]
    if not places or steps[places[-1]].edit.tool == "remove-box":
        return steps if edit.tool == "remove-box" else [*steps, Step(added)]
    before, (old, *later) = steps[: places[-1]], steps[places[-1] :]
    name = old.name if old.edit.label == edit.label else None
    new = [] if edit.tool == "remove-box" else [Step(added, name=name)]
    if any(step.edit.tool == OLD_MASK for step in later):  # That mask holds the box's object.
        return [*steps, Step(structs.replace(old.edit, tool="remove-box")), *new]
    return [*before, *new, *later]
