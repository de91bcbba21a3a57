"""The default decoder for no prompt: a contrast-sensitive Potts model, cut by expansion moves."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from segcli.arrays import UNKNOWN, Bools, ClassMap, Floats, Picture
from segcli.cues.registry import EDGE_CUES
from segcli.cues.scene import Scene
from segcli.decoders.decoder import LOOK, Query, check_cues
from segcli.decoders.segmentation import Segmentation
from segcli.decoders.tiled import ClassEnergy, TiledDecoder
from segcli.imaging.grid import Grid
from segcli.imaging.view import View
from segcli.inference.expansion import alpha_expansion, first_match

_EDGES = {"length": 0.1, "faint_step": 0.5, "strong_step": 0.3}
"""These first weights are too light to erase a line that the classifier sees.

Each cue prices an edge by its two ends alone, and at no more than 1 / its length.
"""
_EDGES_AROUND = 4 + 4 / 2**0.5
"""The most that all the edges of one pixel can cost in its slice, under one of those cues."""
_ROUNDING = 1e-3
"""A margin on that bound, so that rounding leaves out no pixel that could move."""
_BIAS = 1.5
"""What a class's bias weight of 1 is worth, beside the classifier's log-probabilities."""
_VETO = 4.0
"""No edge can give a pixel a class that is this far behind its best, in log-odds.

That keeps thin structures which the classifier is sure of, and leaves most pixels out of most cuts.
"""
_SWEEPS = 1


class Potts(TiledDecoder):
    """It learns how far to trust the classifier, a bias for each class, and the edges' prices."""

    @classmethod
    def first_weights(cls, classes: int) -> tuple[dict[str, float], dict[str, float]]:
        return {LOOK: 1.0} | {f"bias_{number}": 1.0 for number in range(classes)}, _EDGES

    def energy(self, picture: Picture, logits: Floats) -> "PottsEnergy":
        return PottsEnergy(self.stages[0], picture, logits)

    def check(self, classes: int | None) -> None:
        super().check(classes)
        check_cues(self.stages[0].edges, EDGE_CUES)

    def decode(
        self, query: Query, weights: Sequence[Floats], temperatures: Sequence[float]
    ) -> Segmentation:
        if query.maps and query.maps.is_substitute:  # The biases were learned for another.
            weights = [weights[0].copy()]
            weights[0][1 : len(self.stages[0].unaries)] = 1
        return super().decode(query, weights, temperatures)


class PottsEnergy(ClassEnergy):
    """Σ (trust·logit + bias) of each pixel's class − Σ strength·[yᵢ ≠ yⱼ]."""

    def scores(self, weights: Floats) -> Floats:
        trust, *biases = weights[: 1 + len(self.logits)].astype(np.float32)
        scores: Floats = trust * self.logits
        scores += _BIAS * np.array(biases)[:, None]
        return scores

    def decode(self, weights: Floats, bonus: Floats | None = None) -> ClassMap:
        """An edge that would repel costs nothing."""
        unary = self.scores(weights) if bonus is None else self.scores(weights) + bonus
        edge_weights = weights[len(self.stage.unaries) :].astype(np.float32)
        best, veto = unary.max(axis=0), _VETO * abs(weights[0])
        labels = first_match(unary, best)
        grid, cues = self.edges_at(self._contested(unary, best, veto, edge_weights))
        unary = unary.take(grid.pixels, axis=1)
        unary[unary < best.take(grid.pixels) - veto] = -np.inf
        strength = np.maximum(edge_weights @ cues, 0)
        labels[grid.pixels] = alpha_expansion(unary, grid.ends, strength, _SWEEPS)
        return labels

    def features(self, chosen: Floats) -> Floats:
        labels, has_class = chosen.argmax(axis=0), chosen.max(axis=0) > 0
        grid, cues = self._all_edges
        first, second = grid.pairs
        cut = (labels[first] != labels[second]) & has_class[first] & has_class[second]
        unaries = [np.vdot(self.logits, chosen), *(_BIAS * chosen.sum(axis=1))]
        return np.array([*unaries, *(-cues @ cut)], float)

    def edges_at(self, pixels: Bools) -> tuple[Grid, Floats]:
        """The edges that end at any of these pixels, and their (cues, edges) prices."""
        marks = (pixels * np.uint8(UNKNOWN)).reshape(self._view.shape)
        nothing = np.broadcast_to(np.float32(0), marks.shape)
        scene = Scene(self._view, marks, nothing, nothing, thickness=self.thickness)
        prices = [EDGE_CUES[name](scene) for name in self.stage.edges]
        return scene.grid, np.array(prices, np.float32)

    @cached_property
    def _view(self) -> View:
        return View(self.picture)

    @cached_property
    def _all_edges(self) -> tuple[Grid, Floats]:
        return self.edges_at(np.ones(self.logits.shape[1], bool))

    def _contested(self, unary: Floats, best: Floats, veto: float, edge_weights: Floats) -> Bools:
        """The pixels with a second class so close to their best that edges could prefer it."""
        if not _EDGES.keys() >= set(self.stage.edges):
            return np.ones(len(best), bool)
        around = _EDGES_AROUND + 2 / self.thickness
        reach = min(veto, around * edge_weights.clip(0).sum())
        rivals = (unary >= best - np.float32(reach + _ROUNDING)).sum(axis=0, dtype=np.uint8)
        contested: Bools = rivals > 1
        return contested
