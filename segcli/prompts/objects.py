"""Dealing a picture's marks out to its boxes, each of which is one object."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from segcli.arrays import FOREGROUND, UNKNOWN, Bytes, Shape, Window
from segcli.imaging.morphology import bounds
from segcli.imaging.tiles import whole
from segcli.prompts.boxes import Box, window_of
from segcli.prompts.prompt import Click, Prompt


class ObjectPrompts(Sequence[Prompt]):
    """This holds a prompt for each box or, with fewer than two boxes, the given prompt alone.

    Foreground strokes and clicks that lie only in other boxes belong to those objects. Each prompt
    is made when asked for, since it holds a map of the whole picture.
    """

    def __init__(self, shared: Prompt) -> None:
        self._shared = shared

    def __len__(self) -> int:
        return len(self._shared.boxes) or 1

    def __getitem__(self, index: Any) -> Any:
        if len(self) == 1:
            return [self._shared][index]
        return _with_strokes_in_box(self._without_own_strokes(index), self._shared.scribbles)

    def nearby(self, index: int, shape: Shape) -> tuple[Window, Prompt]:
        """Return a window that holds an object and all that its cues see, and its prompt there."""
        if len(self) == 1:
            return whole(shape), self._shared
        x0, y0, x1, y1 = self._shared.boxes[index]
        widest = max(x1 - x0, y1 - y0)  # No model's margin is wider than this.
        around = Box(x0 - widest, y0 - widest, x1 + widest, y1 + widest)
        left, top, right, bottom = zip(around, *self._free_foreground, strict=True)
        window = window_of(
            Box(min(left), min(top), min(max(right), shape[1]), min(max(bottom), shape[0]))
        )
        strokes = None if self._shared.scribbles is None else self._shared.scribbles[window]
        return window, _with_strokes_in_box(
            self._without_own_strokes(index).within(window), strokes
        )

    def _without_own_strokes(self, index: int) -> Prompt:
        box, shared = self._shared.boxes[index], self._shared
        clicks = (each for each in shared.clicks if each in self._free_clicks or _holds(box, each))
        return replace(shared, box=box, scribbles=self._free_strokes, clicks=tuple(clicks))

    @cached_property
    def _free_clicks(self) -> set[Click]:
        boxes = self._shared.boxes
        return {each for each in self._shared.clicks if not any(_holds(box, each) for box in boxes)}

    @cached_property
    def _free_strokes(self) -> Bytes | None:
        if self._shared.scribbles is None:
            return None
        strokes = self._shared.scribbles.copy()
        for box in self._shared.boxes:
            inside = strokes[window_of(box)]
            inside[inside == FOREGROUND] = UNKNOWN
        return strokes

    @cached_property
    def _free_foreground(self) -> list[Box]:
        """Boxes round the foreground marks that lie in no box, and so belong to every object."""
        boxes = [Box(x, y, x + 1, y + 1) for x, y, foreground in self._free_clicks if foreground]
        if self._free_strokes is not None and (strokes := self._free_strokes == FOREGROUND).any():
            rows, columns = bounds(strokes)
            boxes.append(Box(columns.start, rows.start, columns.stop, rows.stop))
        return boxes


def _with_strokes_in_box(prompt: Prompt, strokes: Bytes | None) -> Prompt:
    if prompt.scribbles is None or strokes is None:
        return prompt
    own, window = prompt.scribbles.copy(), window_of(prompt.boxes[0])
    own[window] = strokes[window]
    return replace(prompt, scribbles=own)


def _holds(box: Box, click: Click) -> bool:
    return box.x0 <= click.x < box.x1 and box.y0 <= click.y < box.y1
