"""A stage's cut on one picture, posed as a problem for a learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import FOREGROUND, Bools, Floats, Ints
from segcli.decoders.cascade.energy import CutEnergy
from segcli.decoders.cascade.region import Placement, Region, energy_of
from segcli.imaging.resize import resize
from segcli.metrics.losses import Loss
from segcli.metrics.truth import Truth


@dataclass(frozen=True, eq=False)
class CutProblem:
    """The loss is always that of the whole picture's mask, however coarse the cut."""

    energy: CutEnergy
    truth: Floats
    nodes: Ints
    marked: Bools
    """The scene's pixels that are marked as foreground."""
    placement: Placement
    answer: Truth
    measure: Loss

    @classmethod
    def of(cls, region: Region, earlier: Sequence[Floats], answer: Truth, loss: Loss) -> Self:
        """The problem for the stage that follows those whose weights are `earlier`."""
        scene, placement = region.scene_after(region.cuts(earlier)), region.placement
        energy = energy_of(region.cascade.stages[len(earlier)], scene)
        truth = scene.at_nodes(resize(answer.soft(placement.window), scene.shape))
        marked = scene.marks == FOREGROUND
        return cls(energy, truth, scene.grid.nodes, marked, placement, answer, loss)

    @property
    def nbytes(self) -> int:
        parts = (self, self.energy, self.placement, self.answer)
        return sum(getattr(value, "nbytes", 0) for part in parts for value in vars(part).values())

    def decode(self, weights: Floats, bonus: Floats | None = None) -> Floats:
        return self.energy.decode(weights, bonus)

    def features(self, labels: Floats) -> Floats:
        return self.energy.features(labels)

    def loss(self, labels: Floats) -> float:
        """With undecided pixels, the mean of the losses with all of them in and all of them out.

        For a loss that counts wrong pixels, that is half an error for each.
        """
        readings = [labels > 0, labels == 1] if (labels == 0.5).any() else [labels == 1]
        return float(np.mean([self.answer.score(self.measure, self._mask(r)) for r in readings]))

    def _mask(self, labels: Bools) -> Bools:
        cut = self.marked.copy()
        cut.put(self.nodes, labels)
        return self.placement.whole_mask(cut)
