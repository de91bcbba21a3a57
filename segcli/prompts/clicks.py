"""Clicks in a layer of strokes, where files and the editor keep them as single pixels."""

from dataclasses import replace
from itertools import product

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bytes
from segcli.prompts.prompt import Click, Prompt


def with_strokes(prompt: Prompt, strokes: Bytes | None) -> Prompt:
    """Add a layer to a prompt as its scribbles or, if it holds only lone pixels, as clicks."""
    if strokes is not None and (clicks := lone_pixels(strokes, only=True)):
        return replace(prompt, scribbles=None, clicks=clicks + prompt.clicks)
    return replace(prompt, scribbles=strokes)


def lone_pixels(scribbles: Bytes, *, only: bool = False) -> tuple[Click, ...]:
    """Return the marks that touch no other. With `only`, return none if any two marks touch."""
    marked = np.pad(scribbles != UNKNOWN, 1)
    rows, columns = np.divmod(np.flatnonzero(marked), marked.shape[1])
    for down, right in set(product((-1, 0, 1), repeat=2)) - {(0, 0)}:
        is_alone = ~marked[rows + down, columns + right]
        if only and not is_alone.all():
            return ()
        rows, columns = rows[is_alone], columns[is_alone]
    places = zip((columns - 1).tolist(), (rows - 1).tolist(), strict=True)
    return tuple(Click(x, y, bool(scribbles[y, x] == FOREGROUND)) for x, y in places)
