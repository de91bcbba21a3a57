"""Strokes in the editor's drafts as labels. Every pixel that nobody marked is void."""

from pathlib import Path

import numpy as np

from segcli.arrays import VOID, ClassMap, Shape
from segcli.errors import InputError
from segcli.imaging.tiles import whole
from segcli.io.edits import History, history_of
from segcli.io.images.source import Reading
from segcli.prompts.patches import Patch


def teaching_draft(root: Path, name: str) -> History | None:
    """The picture's history, if any of its strokes teach."""
    history = history_of(root, name)
    return history if history and any(e.lessons for e in history.drawings().values()) else None


def stroke_labels(history: History, reading: Reading, shape: Shape) -> ClassMap:
    """The marks in the frame and the window that are read, which has this shape."""
    if not reading.window and shape[-2:] != history.size[::-1]:
        raise InputError("its strokes were drawn on a {}×{} picture".format(*history.size))
    labels, window = np.full(shape, VOID, np.uint8), reading.window or whole(shape)
    slices = range(window[0].start, window[0].stop) if len(shape) == 3 else range(1)
    for part, drawing in history.drawings().items():
        if part.frame != (reading.frame or 0) or part.slice not in slices or not drawing.lessons:
            continue
        height, width = drawing.shape
        own = np.s_[part.top : part.top + height, part.left : part.left + width]
        is_here = Patch(own, np.ones(drawing.shape, bool)).within(window[-2:])
        if is_here.any():
            is_read = Patch(window[-2:], np.ones(shape[-2:], bool)).within(own)
            plane = labels.reshape(-1, *shape[-2:])[slices.index(part.slice)]
            plane[is_here] = drawing.drawn[is_read]
    return labels
