"""Coarse to fine: a few cuts in a row, each told what the one before it found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Floats, Labels, Picture, Shape, Window
from segcli.cues.scene import Cue, Scene
from segcli.imaging.morphology import bounds, dilate, outline
from segcli.imaging.resize import resize, resize_picture, shape_within
from segcli.model.energy import Energy
from segcli.prompts.marks import as_labels, impose_marks, shrink_marks

WORKING_PIXELS = 600_000
"""The size at which the last stage runs. Beyond it only the boundary is cut again, in tiles."""
_MARGIN = 0.15
_TILE, _TILE_OVERLAP, _TILE_BAND = 640, 16, 6


@dataclass(frozen=True)
class Stage:
    """The cues of one cut, and where it is made."""

    unaries: tuple[Cue, ...]
    edges: tuple[Cue, ...]
    pixels: int = WORKING_PIXELS
    band: float | None = None
    """How far the boundary may move, as a share of the scene's side. None: anywhere open."""

    @property
    def names(self) -> list[str]:
        return [cue.__name__ for cue in (*self.unaries, *self.edges)]

    def energy(self, scene: Scene) -> Energy:
        unaries, edges = ([cue(scene) for cue in cues] for cues in (self.unaries, self.edges))
        return Energy.of(scene.grid, unaries, edges)


def first_decisive(stages: Sequence[Stage]) -> int:
    """The last stage to see every open pixel. Those before it only advise."""
    return max(index for index, stage in enumerate(stages) if stage.band is None)


@dataclass(frozen=True, eq=False)
class Cut:
    """One stage's answer. `labels` has one entry an open pixel, ½ where undecided."""

    scene: Scene
    energy: Energy
    weights: Floats
    labels: Floats

    @classmethod
    def of(cls, stage: Stage, scene: Scene, weights: Floats) -> Self:
        energy = stage.energy(scene)
        return cls(scene, energy, weights, energy.decode(weights))

    @property
    def mask(self) -> Bools:
        """An undecided pixel follows its own cues."""
        leaning = self.energy.potentials(self.weights)[0] > 0
        return self.scene.paint(np.where(self.labels == 0.5, leaning, self.labels == 1))


@dataclass(frozen=True, eq=False)
class Region:
    """The part of a picture that holds its open pixels, at full size."""

    window: Window
    picture: Picture
    marks: Labels
    prior: Floats | None
    is_box: bool

    @classmethod
    def of(
        cls, picture: Picture, marks: Labels, prior: Floats | None = None, is_box: bool = False
    ) -> Self:
        window = bounds(marks == UNKNOWN, _MARGIN)
        prior = None if prior is None else prior[window]
        return cls(window, picture[window], marks[window], prior, is_box)

    def scene(self, stage: Stage, before: Cut | None) -> Scene:
        shape = shape_within(self.marks.shape, stage.pixels)
        if before is None:
            return self._scaled(shape)
        scene = before.scene if before.scene.shape == shape else self._scaled(shape)
        scene = replace(scene, previous=resize(before.mask, shape))
        if stage.band is None:
            return scene
        return _near_boundary(scene, max(2, round(stage.band * scene.marks.size**0.5)))

    def cuts(self, stages: Sequence[Stage], weights: Sequence[Floats]) -> Iterator[Cut]:
        cut = None
        for stage, stage_weights in zip(stages, weights, strict=True):
            cut = Cut.of(stage, self.scene(stage, cut), stage_weights)
            yield cut

    def enlarge(self, mask: Bools, stage: Stage, weights: Floats) -> Bools:
        """Bring a mask to full size, cutting its boundary again at each tripling of the side."""
        while mask.shape != self.marks.shape:
            scene = self._scaled(shape_within(self.marks.shape, 9 * mask.size))
            scene = replace(scene, previous=resize(mask, scene.shape))
            mask = _cut_in_tiles(_near_boundary(scene, _TILE_BAND), stage, weights)
        return mask

    def _scaled(self, shape: Shape) -> Scene:
        marks = shrink_marks(self.marks, shape)
        prior = np.zeros(shape, np.float32) if self.prior is None else self.prior
        picture = resize_picture(self.picture, shape)
        previous = (marks == FOREGROUND).astype(np.float32)
        return Scene(picture, marks, resize(prior, shape), previous, self.is_box)


def _near_boundary(scene: Scene, radius: int) -> Scene:
    """Take the previous mask as marked, but for a band along its boundary and the prior's."""
    mask = impose_marks(scene.marks, scene.previous > 0.5)
    boundaries = outline(mask) | outline(scene.prior > 0)
    band = dilate(boundaries, radius - 1) & (scene.marks == UNKNOWN)
    return replace(scene, marks=as_labels(mask, band), is_box=False, memory={})


def _cut_in_tiles(scene: Scene, stage: Stage, weights: Floats) -> Bools:
    mask: Bools = scene.marks == FOREGROUND
    for top in range(0, scene.shape[0], _TILE):
        for left in range(0, scene.shape[1], _TILE):
            core = np.s_[top : top + _TILE, left : left + _TILE]
            if not (scene.marks[core] == UNKNOWN).any():
                continue
            above, before = min(top, _TILE_OVERLAP), min(left, _TILE_OVERLAP)
            reach = _TILE + _TILE_OVERLAP
            tile = np.s_[top - above : top + reach, left - before : left + reach]
            cut = Cut.of(stage, scene.crop(tile), weights).mask
            mask[core] = cut[above : above + _TILE, before : before + _TILE]
    return mask
