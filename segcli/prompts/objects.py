"""Dealing a picture's marks out to its boxes, each of which is one object."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from segcli.arrays import FOREGROUND, UNKNOWN
from segcli.prompts.boxes import Box, window_of
from segcli.prompts.prompt import Click, Prompt


def object_prompts(prompt: Prompt) -> Sequence[Prompt]:
    """One for each box, or just this one."""
    return _BoxPrompts(prompt) if len(prompt.boxes) > 1 else [prompt]


class _BoxPrompts(Sequence[Prompt]):
    """Foreground strokes and clicks that lie only in other boxes belong to those objects.

    Each prompt is made when asked for, since it holds a map of the whole picture.
    """

    def __init__(self, shared: Prompt) -> None:
        self._shared, boxes = shared, shared.boxes
        self._free_clicks = {
            click for click in shared.clicks if not any(_holds(box, click) for box in boxes)
        }
        self._free_strokes = None if shared.scribbles is None else shared.scribbles.copy()
        if self._free_strokes is not None:
            for box in boxes:
                inside = self._free_strokes[window_of(box)]
                inside[inside == FOREGROUND] = UNKNOWN

    def __len__(self) -> int:
        return len(self._shared.boxes)

    def __getitem__(self, index: Any) -> Any:
        box, shared, strokes = self._shared.boxes[index], self._shared, None
        if self._free_strokes is not None and shared.scribbles is not None:
            strokes = self._free_strokes.copy()
            strokes[window_of(box)] = shared.scribbles[window_of(box)]
        clicks = (each for each in shared.clicks if each in self._free_clicks or _holds(box, each))
        return replace(shared, box=box, scribbles=strokes, clicks=tuple(clicks))


def _holds(box: Box, click: Click) -> bool:
    return box.x0 <= click.x < box.x1 and box.y0 <= click.y < box.y1
