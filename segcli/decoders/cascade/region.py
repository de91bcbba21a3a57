"""Running a cascade on the part of a picture that one object's prompt leaves open."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Bytes, Floats, Shape, Window
from segcli.cues.registry import EDGE_CUES, UNARY_CUES
from segcli.cues.scene import Detail, Scene
from segcli.decoders.cascade.energy import CutEnergy
from segcli.decoders.cascade.windows import cropped
from segcli.decoders.decoder import LOOK, Decoder, Query, Stage
from segcli.imaging.components import components_holding
from segcli.imaging.morphology import bounds, dilate, outline
from segcli.imaging.resize import resize, resize_mask, resize_picture, shape_within
from segcli.imaging.tiles import nested, tiles
from segcli.imaging.view import View, cached
from segcli.prompts.kinds import main_hint
from segcli.prompts.marks import as_labels, impose_marks, shrink_marks


def energy_of(stage: Stage, scene: Scene) -> CutEnergy:
    unaries = [UNARY_CUES[name](scene) for name in stage.unaries]
    return CutEnergy.of(scene.grid, unaries, [EDGE_CUES[name](scene) for name in stage.edges])


@dataclass(frozen=True, eq=False)
class Cut:
    """One stage's answer. `labels` has an entry for each open pixel, which is ½ if undecided."""

    scene: Scene
    energy: CutEnergy
    weights: Floats
    labels: Floats

    @classmethod
    def of(cls, stage: Stage, scene: Scene, weights: Floats, bonus: Floats | None = None) -> Self:
        energy = energy_of(stage, scene)
        return cls(scene, energy, weights, energy.decode(weights, bonus))

    @property
    def mask(self) -> Bools:
        """An undecided pixel follows its own cues."""
        leaning = self.energy.potentials(self.weights)[0] > 0
        return self.scene.paint(np.where(self.labels == 0.5, leaning, self.labels == 1))


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a region lies in its picture. It holds no pixels, so training can keep many."""

    marks: Bytes
    """They cover the whole picture, not only the window."""
    window: Window
    marked_components_only: bool

    def whole_mask(self, region_mask: Bools) -> Bools:
        """The picture's mask, from the region's at any resolution."""
        mask: Bools = self.marks == FOREGROUND
        marks = self.marks[self.window]
        mask[self.window] = impose_marks(marks, resize_mask(region_mask, marks.shape))
        return (
            components_holding(mask, self.marks == FOREGROUND)
            if self.marked_components_only
            else mask
        )


@dataclass(frozen=True, eq=False)
class Region:
    """`view` and `logits` cover the placement's window, at full size."""

    cascade: Decoder
    placement: Placement
    view: View
    logits: Floats | None
    is_box: bool
    cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, cascade: Decoder, query: Query) -> Self:
        """The query's marks must leave some pixel open."""
        marks, settings = query.marks, cascade.settings
        window = bounds(marks == UNKNOWN, settings.margin)
        seen = nested(query.window, window)
        return cls(
            cascade,
            Placement(marks, window, settings.marked_components_only),
            cropped(query.view, seen, marks[window]),
            query.maps.object_logits(seen) if query.maps else None,
            is_box=main_hint(query.prompt.hints) == "box",
        )

    def cuts(
        self, weights: Sequence[Floats], bonus: Callable[[Scene], Floats] | None = None
    ) -> list[Cut]:
        """Run as many stages as there are weights for. A `bonus` is added to the nodes' scores."""
        cuts: list[Cut] = []
        for stage, stage_weights in zip(self.cascade.stages, weights, strict=False):
            scene = self.scene_after(cuts)
            cuts.append(Cut.of(stage, scene, stage_weights, bonus(scene) if bonus else None))
        return cuts

    def scene_after(self, cuts: Sequence[Cut]) -> Scene:
        """What the next stage sees."""
        stage = self.cascade.stages[len(cuts)]
        shape = shape_within(self.view.shape, stage.pixels)
        is_same = cuts and (cuts[-1].scene.shape, cuts[-1].scene.detail) == (shape, stage.detail)
        scene = cuts[-1].scene if is_same else self._kept_scene(shape, stage.detail)
        if cuts:
            scene = replace(scene, previous=resize(cuts[-1].mask, shape))
        if stage.band is None:
            return scene
        return self._near_boundary(scene, stage, max(2, round(stage.band * scene.marks.size**0.5)))

    def whole_mask(self, last: Cut) -> Bools:
        """Enlarge the last cut, and cut its boundary again at each tripling of the side."""
        mask, stage = last.mask, self.cascade.stages[-1]
        while mask.shape != self.view.shape:
            shape = shape_within(self.view.shape, 9 * mask.size)
            view = View(resize_picture(self.view.picture, shape))  # It is too large to cache.
            scene = self._scene(view, stage.detail, resize(mask, shape))
            scene = self._near_boundary(scene, stage, self.cascade.settings.tile_band)
            mask = self._cut_in_tiles(scene, last)
        return self.placement.whole_mask(mask)

    @cached
    def _kept_scene(self, shape: Shape, detail: Detail) -> Scene:
        """A scene is kept with its cues, so that cutting the region again costs little."""
        return self._scene(self.view.scaled(shape), detail)

    def _scene(self, view: View, detail: Detail, previous: Floats | None = None) -> Scene:
        marks = shrink_marks(self.placement.marks[self.placement.window], view.shape)
        logits = np.zeros(view.shape, np.float32) if self.logits is None else self.logits
        previous = (marks == FOREGROUND).astype(np.float32) if previous is None else previous
        return Scene(view, marks, resize(logits, view.shape), previous, self.is_box, detail)

    def _cut_in_tiles(self, scene: Scene, last: Cut) -> Bools:
        side, overlap = self.cascade.settings.tile, self.cascade.settings.tile_overlap
        mask: Bools = scene.marks == FOREGROUND
        for tile, padded, core in tiles(scene.shape, side, overlap):
            if (scene.marks[tile] == UNKNOWN).any():
                cut = Cut.of(self.cascade.stages[-1], scene.crop(padded), last.weights)
                mask[tile] = cut.mask[core]
        return mask

    def _near_boundary(self, scene: Scene, stage: Stage, radius: int) -> Scene:
        """Fix every pixel except those within `radius` of the last cut's boundary, or the logits'.

        A pixel classifier's boundary is too ragged to be worth following.
        """
        mask = impose_marks(scene.marks, scene.previous > 0.5)
        boundaries = outline(mask)
        if self.logits is not None and LOOK not in stage.unaries:
            boundaries |= outline(scene.logits > 0)
        band = dilate(boundaries, radius - 1) & (scene.marks == UNKNOWN)
        return replace(scene, marks=as_labels(mask, band), is_box=False, cache={})
