"""A picture and what is known of it, at one resolution: all that a cue may look at."""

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
    """How much work the cues put in. Saved models that do not say rely on these defaults."""

    colours: Annotated[int, Meta(ge=2, le=256)] = 96
    """The entries of a palette."""
    cells: Annotated[int, Meta(ge=1, le=128)] = 32
    """Local colours are counted in so many, along the scene's longer side."""
    samples: Annotated[int, Meta(ge=100, le=10**6)] = 12_000
    """About how many pixels are counted. Palettes and mixtures are fitted to a share of that."""


@dataclass(frozen=True, eq=False)
class Scene:
    view: View
    marks: Bytes
    logits: Floats
    """The appearance model's log-odds of foreground; zero where there is none."""
    previous: Floats
    """The stage before's mask, soft where it was enlarged; the foreground marks at first."""
    is_box: bool = False
    """Whether the open pixels fill a box, and so are themselves mostly the object."""
    detail: Detail = field(default_factory=Detail)
    cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    """Shared by stages that differ only in `previous`, so nothing here may depend on that."""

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
        """P(foreground) everywhere, given its values at the nodes."""
        everywhere: Floats = (self.marks == FOREGROUND).astype(np.float32)
        everywhere.put(self.grid.nodes, chances)
        return everywhere

    def paint(self, labels: Bools) -> Bools:
        """The mask that gives the open pixels these labels."""
        mask: Bools = self.marks == FOREGROUND
        mask.put(self.grid.nodes, labels)
        return mask


@cached
def _grid(scene: Scene) -> Grid:
    return Grid.of(scene.marks)


def frame(scene: Scene) -> Bools:
    """The outermost pixels, unless marked foreground: background more often than not."""
    edge = np.ones(scene.shape, bool)
    edge[1:-1, 1:-1] = False
    edge &= scene.marks != FOREGROUND
    return edge


@cached
def seeds(scene: Scene) -> tuple[Bools, Bools]:
    """Where to learn each side's look: its marks and, if few, a guess that binds nothing."""
    front, back = scene.marks == FOREGROUND, scene.marks == BACKGROUND
    is_open, few = scene.marks == UNKNOWN, _FEW * scene.marks.size
    if scene.is_box or not front.any():
        front = front | is_open  # a mark in a box corrects one place, and does not show the object
    elif np.count_nonzero(front) < few:
        front = front | (dilate(front, 2) & is_open)
    if np.count_nonzero(back) < few:
        back = back | (dilate(back, 2) & is_open) | frame(scene)
    return front, back
