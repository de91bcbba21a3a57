"""A window's score for each way of giving its pixels classes. It is linear in the weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from segcli.arrays import UNKNOWN, Bools, ClassMap, Floats, Picture
from segcli.cues.registry import EDGE_CUES
from segcli.cues.scene import Scene
from segcli.imaging.grid import Grid
from segcli.imaging.view import View
from segcli.inference.expansion import alpha_expansion, first_match
from segcli.model.cascade import LOOK, Stage

_BIAS = 1.5
"""What a class's bias weight of 1 is worth, beside the look's log-probabilities."""
_VETO = 4.0
"""No edge can give a pixel a class that is this far behind its best, in the look's log-odds. That
keeps thin structures which the look is sure of, and leaves most pixels out of most cuts."""
_SWEEPS = 1
_LOCAL_CUES = frozenset({"length", "faint_step", "strong_step"})
"""They price an edge by its own two ends, and at no more than 1 / its length,"""
_EDGES_AROUND = 4 + 4 / 2**0.5
"""so all of a pixel's edges come to no more than this."""
_ROUNDING = 1e-3
"""A margin on that bound, so that rounding leaves out no pixel that could move."""


def class_cues(count: int) -> tuple[str, ...]:
    """The names of the unary weights."""
    return (LOOK, *(f"bias_{number}" for number in range(count)))


@dataclass(frozen=True, eq=False)
class PottsEnergy:
    """Σ (w·logit + bias) of each pixel's class − Σ strength·[yᵢ ≠ yⱼ].

    The weights list w, each class's bias, then the edge cues.
    """

    cues: tuple[str, ...]
    """Of the edges."""
    view: View
    logits: Floats
    """(classes, pixels)."""

    @classmethod
    def of(cls, stage: Stage, picture: Picture, logits: Floats) -> Self:
        return cls(stage.edges, View(picture), logits.reshape(len(logits), -1))

    def scores(self, weights: Floats) -> Floats:
        """(classes, pixels)."""
        trust, *biases = weights[: 1 + len(self.logits)].astype(np.float32)
        scores: Floats = trust * self.logits
        scores += _BIAS * np.array(biases)[:, None]
        return scores

    def decode(self, weights: Floats, bonus: Floats | None = None) -> ClassMap:
        """Each pixel's class. An edge that would repel costs nothing."""
        unary = self.scores(weights)
        if bonus is not None:
            unary = unary + bonus
        veto, edge_weights = _VETO * abs(weights[0]), weights[-len(self.cues) :].astype(np.float32)
        best = unary.max(axis=0)
        labels = first_match(unary, best)
        grid, cues = self.edges_at(self._contested(unary, best, veto, edge_weights))
        unary = unary.take(grid.pixels, axis=1)
        unary[unary < best.take(grid.pixels) - veto] = -np.inf
        strength = np.maximum(edge_weights @ cues, 0)
        labels[grid.pixels] = alpha_expansion(unary, grid.ends, strength, _SWEEPS)
        return labels

    def features(self, chosen: Floats) -> Floats:
        """Of (classes, pixels) indicators. A pixel with none, and its edges, count for nothing."""
        labels, has_class = chosen.argmax(axis=0), chosen.max(axis=0) > 0
        grid, cues = self._all_edges
        first, second = grid.pairs
        cut = (labels[first] != labels[second]) & has_class[first] & has_class[second]
        unaries = [np.vdot(self.logits, chosen), *(_BIAS * chosen.sum(axis=1))]
        return np.array([*unaries, *(-cues @ cut)], float)

    def edges_at(self, pixels: Bools) -> tuple[Grid, Floats]:
        """The edges that end at any of these, and their (cues, edges) prices."""
        marks = (pixels * np.uint8(UNKNOWN)).reshape(self.view.shape)
        nothing = np.broadcast_to(np.float32(0), marks.shape)
        scene = Scene(self.view, marks, nothing, nothing)
        return scene.grid, np.array([EDGE_CUES[name](scene) for name in self.cues], np.float32)

    @cached_property
    def _all_edges(self) -> tuple[Grid, Floats]:
        return self.edges_at(np.ones(self.logits.shape[1], bool))

    def _contested(self, unary: Floats, best: Floats, veto: float, edge_weights: Floats) -> Bools:
        """The pixels with a second class so close to their best that edges could prefer it."""
        if not _LOCAL_CUES.issuperset(self.cues):
            return np.ones(len(best), bool)
        reach = min(veto, _EDGES_AROUND * edge_weights.clip(0).sum())
        rivals = (unary >= best - np.float32(reach + _ROUNDING)).sum(axis=0, dtype=np.uint8)
        contested: Bools = rivals > 1
        return contested
