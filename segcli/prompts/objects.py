"""Dealing a picture's marks out to its boxes, each of which is one object."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Labels
from segcli.prompts.prompt import Box, Click, Prompt, window_of


def object_prompts(shared: Prompt, boxes: list[Box]) -> Sequence[Prompt]:
    """One for each box, or just one. Scribbles that are all lone pixels are clicks."""
    if shared.scribbles is not None and (clicks := lone_pixels(shared.scribbles, only=True)):
        shared = replace(shared, scribbles=None, clicks=clicks + shared.clicks)
    if len(boxes) > 1:
        return _BoxPrompts(shared, boxes)
    return [replace(shared, box=box) for box in boxes] or [shared]


class _BoxPrompts(Sequence[Prompt]):
    """Foreground strokes and clicks that lie only in other boxes belong to those objects.

    Each prompt is made when asked for, since it holds a map of the whole picture.
    """

    def __init__(self, shared: Prompt, boxes: list[Box]) -> None:
        self._shared, self._boxes = shared, boxes
        self._free_clicks = {
            click for click in shared.clicks if not any(_holds(box, click) for box in boxes)
        }
        self._free_strokes = None if shared.scribbles is None else shared.scribbles.copy()
        if self._free_strokes is not None:
            for box in boxes:
                inside = self._free_strokes[window_of(box)]
                inside[inside == FOREGROUND] = UNKNOWN

    def __len__(self) -> int:
        return len(self._boxes)

    def __getitem__(self, index: Any) -> Any:
        box, shared, strokes = self._boxes[index], self._shared, None
        if self._free_strokes is not None and shared.scribbles is not None:
            strokes = self._free_strokes.copy()
            strokes[window_of(box)] = shared.scribbles[window_of(box)]
        clicks = (each for each in shared.clicks if each in self._free_clicks or _holds(box, each))
        return replace(shared, box=box, scribbles=strokes, clicks=tuple(clicks))


def _holds(box: Box, click: Click) -> bool:
    return box.x0 <= click.x < box.x1 and box.y0 <= click.y < box.y1


def lone_pixels(scribbles: Labels, *, only: bool = False) -> tuple[Click, ...]:
    """Marks that touch no other. With `only`, none unless there is nothing else."""
    marked = np.pad(scribbles != UNKNOWN, 1)
    rows, columns = np.divmod(np.flatnonzero(marked), marked.shape[1])
    for down, right in set(product((-1, 0, 1), repeat=2)) - {(0, 0)}:
        is_alone = ~marked[rows + down, columns + right]
        if only and not is_alone.all():
            return ()
        rows, columns = rows[is_alone], columns[is_alone]
    places = zip((columns - 1).tolist(), (rows - 1).tolist(), strict=True)
    return tuple(Click(x, y, bool(scribbles[y, x] == FOREGROUND)) for x, y in places)
