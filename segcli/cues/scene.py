"""A picture and what is known of it, at one resolution: all that a cue may look at."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from segcli.arrays import (
    BACKGROUND,
    FOREGROUND,
    UNKNOWN,
    Bools,
    Bytes,
    Floats,
    Shape,
    Window,
)
from segcli.imaging.grid import Grid
from segcli.imaging.morphology import dilate
from segcli.imaging.view import View, cached

_FEW = 0.001
"""Marks on less of the scene than this, such as clicks, show too little of their side."""


class Detail(Struct, frozen=True, forbid_unknown_fields=True):
    """This sets how much work the cues do. Saved models that omit it rely on these defaults."""

    colours: Annotated[int, Meta(ge=2, le=256)] = 96
    """A palette has this many entries."""
    cells: Annotated[int, Meta(ge=1, le=128)] = 32
    """Local colours are counted in this many cells along the scene's longer side."""
    samples: Annotated[int, Meta(ge=100, le=10**6)] = 12_000
    """About this many pixels are counted. Palettes and mixtures are fitted to a share of them."""


@dataclass(frozen=True, eq=False)
class Scene:
    view: View
    marks: Bytes
    logits: Floats
    """These are a classifier's or a prior's log-odds of foreground, or 0 if there is neither."""
    previous: Floats
    """This is the last stage's mask, soft where it was enlarged, or at first the marks."""
    is_box: bool = False
    """Whether the open pixels fill a box, and so are themselves mostly the object."""
    detail: Detail = field(default_factory=Detail)
    cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    """Stages that differ only in `previous` share this, so nothing in it may depend on that."""
    thickness: float = math.inf
    """In a stack, the length of an edge between two slices."""

    @property
    def shape(self) -> Shape:
        return self.marks.shape

    @property
    def grid(self) -> Grid:
        return _grid(self)

    def crop(self, window: Window) -> "Scene":
        view, marks = View(self.view.picture[window].copy()), self.marks[window].copy()
        logits, previous = self.logits[window].copy(), self.previous[window].copy()
        return Scene(view, marks, logits, previous, detail=self.detail)

    def at_nodes(self, values: Floats | Bools) -> Floats:
        return values.take(self.grid.nodes).astype(np.float32, copy=False)

    def as_map(self, chances: Floats) -> Floats:
        """Return P(foreground) everywhere, given its values at the nodes."""
        everywhere: Floats = (self.marks == FOREGROUND).astype(np.float32)
        everywhere.put(self.grid.nodes, chances)
        return everywhere

    def paint(self, labels: Bools) -> Bools:
        """Return the mask that gives the open pixels these labels."""
        mask: Bools = self.marks == FOREGROUND
        mask.put(self.grid.nodes, labels)
        return mask


@cached
def _grid(scene: Scene) -> Grid:
    return Grid.of(scene.marks, scene.thickness)


def frame(scene: Scene) -> Bools:
    """Return the outermost pixels not marked as foreground, which are usually background."""
    edge = np.ones(scene.shape, bool)
    edge[1:-1, 1:-1] = False
    edge &= scene.marks != FOREGROUND
    return edge


@cached
def seeds(scene: Scene) -> tuple[Bools, Bools]:
    """Choose where to learn each side's colours: at its marks, and at a guess if those are few."""
    front, back = scene.marks == FOREGROUND, scene.marks == BACKGROUND
    is_open, few = scene.marks == UNKNOWN, _FEW * scene.marks.size
    if scene.is_box or not front.any():
        front = front | is_open  # A mark in a box corrects one place, and shows too little.
    elif np.count_nonzero(front) < few:
        front = front | (dilate(front, 2) & is_open)
    if np.count_nonzero(back) < few:
        back = back | (dilate(back, 2) & is_open) | frame(scene)
    return front, back
