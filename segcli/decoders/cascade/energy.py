"""A picture's score for each labelling of its open pixels. It is linear in the weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import Floats, Ints
from segcli.imaging.grid import Grid
from segcli.inference.cuts import graph_cut, roof_duality


@dataclass(frozen=True, eq=False)
class CutEnergy:
    """Σ unary·y − Σ strength·|yᵢ − yⱼ|. The weights list the unary cues, then the edge cues."""

    unary_cues: Floats
    """(weights, nodes). An edge to a marked pixel acts on its open end alone, and is folded in."""
    edge_cues: Floats
    """(edge weights, edges)."""
    edges: Ints

    @classmethod
    def of(cls, grid: Grid, unaries: Sequence[Floats], edges: Sequence[Floats]) -> Self:
        folded = [
            np.bincount(grid.rim_nodes, cue[grid.rim] * grid.rim_signs, len(grid.nodes))
            for cue in edges
        ]
        inner = np.array([cue.take(grid.inner) for cue in edges], np.float32)
        return cls(np.array([*unaries, *folded], np.float32), inner, grid.links)

    def potentials(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each node's score for foreground, and each edge's price for being cut."""
        single = weights.astype(np.float32)
        return single @ self.unary_cues, single[-len(self.edge_cues) :] @ self.edge_cues

    def decode(self, weights: Floats, bonus: Floats | None = None) -> Floats:
        """The best labels. Only a repulsive edge can leave a pixel undecided, at ½."""
        unary, strength = self.potentials(weights)
        solve = roof_duality if (strength < 0).any() else graph_cut
        labels = solve(unary if bonus is None else unary + bonus, self.edges, strength)
        return labels.astype(np.float32)

    def features(self, labels: Floats) -> Floats:
        features = (self.unary_cues @ labels).astype(float)
        cut = np.abs(labels[self.edges[0]] - labels[self.edges[1]])
        features[-len(self.edge_cues) :] -= self.edge_cues @ cut
        return features
