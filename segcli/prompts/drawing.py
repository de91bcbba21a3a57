"""What a person draws on a picture, edit by edit, and the prompt that it adds up to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from msgspec import Struct
from PIL import Image, ImageDraw

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Labels, Shape
from segcli.prompts.boxes import Box, scaled_box, window_of

BRUSHES = {"foreground": FOREGROUND, "background": BACKGROUND, "erase": UNKNOWN}
CLICKS = {"foreground-click": FOREGROUND, "background-click": BACKGROUND}
BOXES = ("box", "extra-box")
TOOLS = (*BRUSHES, *CLICKS, *BOXES, "clear")


class Edit(Struct, frozen=True, omit_defaults=True):
    """One gesture. The centre of the top left pixel is (0.5, 0.5)."""

    tool: str
    points: tuple[tuple[float, float], ...] = ()
    radius: float = 0.0
    box: Box | None = None
    replaces: Box | None = None

    def scaled(self, factor: float) -> "Edit":
        points = tuple((x * factor, y * factor) for x, y in self.points)
        box, replaces = (each and scaled_box(each, factor) for each in (self.box, self.replaces))
        return Edit(self.tool, points, self.radius * factor, box, replaces)


@dataclass(frozen=True, eq=False)
class Drawing:
    """Marks on a picture and, where they correct a mask instead of making one, that mask."""

    shape: Shape
    boxes: Mapping[Box, str] = field(default_factory=dict)  # each with its object's label
    scribbles: Labels | None = None  # a click is one pixel of these
    mask: Labels | None = None
    uncut: frozenset[Box] = frozenset()  # boxes whose objects are yet to join the mask

    def after(self, edits: Iterable[Edit]) -> Self:
        drawing = self
        strokes: list[Edit] = []
        for edit in edits:
            if edit.tool == "clear":
                drawing, strokes = type(self)(self.shape), []
            elif edit.tool in BOXES:
                drawing = drawing._with_box(edit)
            else:
                strokes.append(edit)
        return drawing._with_strokes(strokes) if strokes else drawing

    def _with_box(self, edit: Edit) -> Self:
        """A box starts the mask afresh. An extra box leaves the other objects as they are."""
        assert edit.box is not None
        if edit.tool == "box":
            label = next(iter(self.boxes.values()), "object")
            return type(self)(self.shape, {edit.box: label}, self.scribbles)
        boxes, mask = dict(self.boxes), self.mask
        label = boxes.pop(edit.replaces, "object") if edit.replaces else "object"
        if mask is not None and edit.replaces:
            vacated = self._inside([edit.replaces]) > self._inside(boxes)
            mask = np.where(vacated, np.uint8(BACKGROUND), mask)
        boxes[edit.box] = label
        uncut = frozenset(boxes) & {*self.uncut, edit.box}
        return replace(self, boxes=boxes, mask=mask, uncut=uncut)

    def _with_strokes(self, strokes: list[Edit]) -> Self:
        if self.scribbles is None:
            layer = Image.new("L", self.shape[1::-1], UNKNOWN)  # type: ignore[arg-type]
        else:
            layer = Image.fromarray(self.scribbles).copy()
        for stroke in strokes:
            _paint(layer, stroke)
        is_blank = layer.getextrema() == (UNKNOWN, UNKNOWN)
        return replace(self, scribbles=None if is_blank else np.asarray(layer))

    def _inside(self, boxes: Iterable[Box]) -> Labels:
        inside = np.zeros(self.shape, np.uint8)
        for box in boxes:
            inside[window_of(box)] = 1
        return inside


def _paint(layer: Image.Image, edit: Edit) -> None:
    pen, level = ImageDraw.Draw(layer), (BRUSHES | CLICKS)[edit.tool]
    pixels = [(int(x // 1), int(y // 1)) for x, y in edit.points]
    radius = int(edit.radius) if edit.tool in BRUSHES else 0
    pen.point(pixels, level)
    pen.line(pixels, level, width=2 * radius + 1)
    for pixel in pixels if radius else ():
        pen.circle(pixel, radius, level)
