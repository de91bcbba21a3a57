"""A stage's cut on one picture, posed as a problem for a learner."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import FOREGROUND, Bools, Floats, Ints, Labels, Window
from segcli.cues.scene import Scene
from segcli.imaging.resize import resize, resize_mask
from segcli.model.cascade import Region
from segcli.model.energy import Energy
from segcli.prompts.marks import impose_marks
from segcli.training.losses import Loss, Truth


@dataclass(frozen=True, eq=False)
class CutProblem:
    """The loss is always that of the whole picture's mask, however coarse the cut."""

    energy: Energy
    truth: Floats
    nodes: Ints
    marked: Bools
    """The scene's foreground outside its open pixels."""
    marks: Labels
    window: Window
    answer: Truth
    measure: Loss

    @classmethod
    def of(
        cls, energy: Energy, scene: Scene, region: Region, marks: Labels, answer: Truth, loss: Loss
    ) -> Self:
        truth = scene.at_nodes(resize(answer.soft(region.window), scene.shape))
        marked = scene.marks == FOREGROUND
        return cls(energy, truth, scene.grid.nodes, marked, marks, region.window, answer, loss)

    @property
    def nbytes(self) -> int:
        parts = (self, self.energy, self.answer)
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
        mask = np.zeros(self.marks.shape, bool)
        mask[self.window] = resize_mask(cut, mask[self.window].shape)
        return impose_marks(self.marks, mask)
