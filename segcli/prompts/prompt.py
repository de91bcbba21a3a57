"""What a user says about a picture: a trimap, a box, strokes, clicks or a probability map."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Floats, Labels, Shape, Window
from segcli.errors import InputError
from segcli.imaging.resize import resize, resize_labels
from segcli.prompts.marks import shrink_marks

KINDS = ("prior", "trimap", "box", "scribbles", "clicks")
"""Of several hints, the first in this order picks the weights."""


class Box(NamedTuple):
    """In pixels; `x1` and `y1` are exclusive."""

    x0: int
    y0: int
    x1: int
    y1: int


class Click(NamedTuple):
    x: int
    y: int
    foreground: bool = True


@dataclass(frozen=True, kw_only=True, eq=False)
class Prompt:
    """Any mix of hints about one object. Maps have the picture's height and width.

    `trimap` and `scribbles` hold 0 for background, 255 for foreground and 128 elsewhere.
    `prior` holds P(foreground), from any other model.
    """

    trimap: Labels | None = None
    box: Box | None = None
    scribbles: Labels | None = None
    clicks: tuple[Click, ...] = ()
    prior: Floats | None = None

    @property
    def kind(self) -> str:
        """Which of a model's sets of weights serves this prompt."""
        for name in KINDS[:-1]:
            if getattr(self, name) is not None:
                return name
        if self.clicks:
            return "clicks"
        raise InputError("no prompt: give a trimap, a box, scribbles, a click or a prior")

    def marks(self, shape: tuple[int, ...]) -> Labels:
        """The pixels that are decided. Strokes and clicks win over the trimap and the box."""
        self._check(shape)
        marks = np.full(shape[:2], UNKNOWN, np.uint8) if self.trimap is None else self.trimap.copy()
        if self.box is not None:
            x0, y0, x1, y1 = (max(side, 0) for side in self.box)
            marks[:y0] = marks[y1:] = marks[:, :x0] = marks[:, x1:] = BACKGROUND
        if self.scribbles is not None:
            np.copyto(marks, self.scribbles, where=self.scribbles != UNKNOWN)
        for x, y, foreground in self.clicks:
            marks[y, x] = FOREGROUND if foreground else BACKGROUND
        return marks

    def _check(self, shape: tuple[int, ...]) -> None:
        height, width = shape[:2]
        size = f"the {width}×{height} picture"
        for name in ("trimap", "scribbles", "prior"):
            layer = getattr(self, name)
            if layer is not None and layer.shape != (height, width):
                found = "×".join(map(str, layer.shape[::-1]))
                raise InputError(f"a {name} map of {found} does not fit {size}")
        for layer in (self.trimap, self.scribbles):
            if layer is not None and not _holds_labels(layer):
                raise InputError("a trimap or scribbles must be uint8 and hold only 0, 128 and 255")
        if self.prior is not None:
            check_probabilities(self.prior)
        if self.box is not None:
            x0, y0, x1, y1 = self.box
            if max(x0, 0) >= min(x1, width) or max(y0, 0) >= min(y1, height):
                raise InputError(f"the box {x0},{y0},{x1},{y1} holds no pixel of {size}")
        for x, y, _ in self.clicks:
            if not (0 <= x < width and 0 <= y < height):
                raise InputError(f"the click {x},{y} lies outside {size}")


def check_probabilities(prior: Floats) -> None:
    """A blur or a sum can round to just outside [0, 1]. Logits lie far outside."""
    low, top = float(prior.min()), float(prior.max())
    if not -1e-3 <= low <= top <= 1 + 1e-3:
        raise InputError(f"a prior's values must lie in [0, 1], but run from {low:g} to {top:g}")


def _holds_labels(layer: Labels) -> bool:
    known = (layer == BACKGROUND) | (layer == UNKNOWN) | (layer == FOREGROUND)
    return layer.dtype == np.uint8 and bool(known.all())


def window_of(box: Box) -> Window:
    x0, y0, x1, y1 = (max(side, 0) for side in box)
    return np.s_[y0:y1, x0:x1]


def resize_prompt(prompt: Prompt, old: Shape, new: Shape) -> Prompt:
    """The same hints, for the picture at another size."""
    if old[:2] == new[:2]:
        return prompt
    down, across = new[0] / old[0], new[1] / old[1]
    box = prompt.box
    if box is not None:
        low, high = np.reshape(box, (2, 2)) * [across, down]
        box = Box(*map(int, np.floor(low)), *map(int, np.ceil(high)))
    return Prompt(
        trimap=None if prompt.trimap is None else resize_labels(prompt.trimap, new),
        box=box,
        scribbles=None if prompt.scribbles is None else shrink_marks(prompt.scribbles, new[:2]),
        clicks=tuple(
            Click(int((x + 0.5) * across), int((y + 0.5) * down), side)
            for x, y, side in prompt.clicks
        ),
        prior=None if prompt.prior is None else resize(prompt.prior, new[:2]).clip(0, 1),
    )
