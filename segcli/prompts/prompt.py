"""What a user says about a picture: a trimap, boxes, strokes, clicks or a probability map."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Bytes, Floats, Shape, Window, numbers
from segcli.errors import InputError
from segcli.imaging.resize import resize, resize_labels
from segcli.prompts.boxes import Box, box_of, scaled_box, window_of
from segcli.prompts.kinds import KINDS, NONE, kind_of
from segcli.prompts.marks import shrink_marks


class Click(NamedTuple):
    x: int
    y: int
    foreground: bool = True


@dataclass(frozen=True, kw_only=True, eq=False)
class Prompt:
    """A prompt is any mix of hints. Its maps have the picture's height and width.

    `trimap` and `scribbles` hold 0 for background, 255 for foreground and 128 elsewhere.
    `box` is one box or several, each round an object. `prior` holds P(foreground), from any model.
    """

    trimap: Bytes | None = None
    box: Box | Sequence[Box] | None = None
    scribbles: Bytes | None = None
    clicks: tuple[Click, ...] = ()
    prior: Floats | None = None

    @property
    def hints(self) -> list[str]:
        """The names of the hints that were given."""
        given = vars(self) | {"clicks": self.clicks or None}
        return [name for name in KINDS if given[name] is not None]

    @property
    def kind(self) -> str:
        return kind_of(self.hints) or NONE

    @cached_property
    def boxes(self) -> tuple[Box, ...]:
        """The boxes, checked and rounded to whole pixels."""
        if self.box is None:
            return ()
        expected = "a box must be x0, y0, x1, y1, or a list of one or more such"
        corners = np.atleast_2d(numbers(self.box, expected))
        if corners.shape[1:] != (4,) or not corners.size:
            raise InputError(f"{expected}, not of shape {np.shape(self.box)}")
        return tuple(map(box_of, corners.tolist()))

    def marks(self, shape: Shape) -> Bytes:
        """Map the pixels that are decided. Strokes and clicks win over the trimap and the boxes."""
        marks = np.full(shape, BACKGROUND if self.boxes else UNKNOWN, np.uint8)
        for window in [*map(window_of, self.boxes)] or [np.s_[:, :]]:
            marks[window] = UNKNOWN if self.trimap is None else self.trimap[window]
        if self.scribbles is not None:
            np.copyto(marks, self.scribbles, where=self.scribbles != UNKNOWN)
        for x, y, foreground in self.clicks:
            marks[y, x] = FOREGROUND if foreground else BACKGROUND
        return marks

    def within(self, window: Window) -> "Prompt":
        """Return the same hints for a part of the picture."""
        rows, columns = window
        left, top = columns.start, rows.start
        clicks = (Click(x - left, y - top, side) for x, y, side in self.clicks)
        height, width = rows.stop - top, columns.stop - left
        return Prompt(
            trimap=None if self.trimap is None else self.trimap[window],
            box=[Box(a - left, b - top, c - left, d - top) for a, b, c, d in self.boxes] or None,
            scribbles=None if self.scribbles is None else self.scribbles[window],
            clicks=tuple(each for each in clicks if 0 <= each.x < width and 0 <= each.y < height),
            prior=None if self.prior is None else self.prior[window],
        )

    def resized(self, old: Shape, new: Shape) -> "Prompt":
        """Return the same hints for the picture at another size."""
        if old == new:
            return self
        down, across = new[0] / old[0], new[1] / old[1]
        return Prompt(
            trimap=None if self.trimap is None else resize_labels(self.trimap, new),
            box=[scaled_box(box, (across, down)) for box in self.boxes] or None,
            scribbles=None if self.scribbles is None else shrink_marks(self.scribbles, new),
            clicks=tuple(
                Click(int((x + 0.5) * across), int((y + 0.5) * down), side)
                for x, y, side in self.clicks
            ),
            prior=None if self.prior is None else resize(self.prior, new).clip(0, 1),
        )
