"""A window's score for each way of giving its pixels classes. It is linear in the weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import UNKNOWN, Floats, Ints, Picture
from segcli.cues.registry import EDGE_CUES
from segcli.cues.scene import Scene
from segcli.imaging.view import View
from segcli.inference.expansion import alpha_expansion
from segcli.model.cascade import LOOK, Stage

_BIAS = 1.5
"""What a class's bias weight of 1 is worth, beside the look's log-probabilities."""
_VETO = 4.0
"""No edge can give a pixel a class that is this far behind its best, in the look's log-odds. That
keeps thin structures which the look is sure of, and leaves most pixels out of most cuts."""
_SWEEPS = 1


def class_cues(count: int) -> tuple[str, ...]:
    """The names of the unary weights."""
    return (LOOK, *(f"bias_{number}" for number in range(count)))


@dataclass(frozen=True, eq=False)
class PottsEnergy:
    """Σ (w·logit + bias) of each pixel's class − Σ strength·[yᵢ ≠ yⱼ].

    The weights list w, each class's bias, then the edge cues.
    """

    logits: Floats
    """(classes, nodes)."""
    edge_cues: Floats
    """(edge weights, edges)."""
    edges: Ints

    @classmethod
    def of(cls, stage: Stage, picture: Picture, logits: Floats) -> Self:
        nothing = np.zeros(logits.shape[1:], np.float32)
        scene = Scene(View(picture), np.full(nothing.shape, UNKNOWN, np.uint8), nothing, nothing)
        cues = np.array([EDGE_CUES[name](scene) for name in stage.edges], np.float32)
        return cls(logits.reshape(len(logits), -1), cues, scene.grid.links)

    def scores(self, weights: Floats) -> Floats:
        """(classes, nodes)."""
        trust, *biases = weights[: 1 + len(self.logits)].astype(np.float32)
        scores: Floats = trust * self.logits + _BIAS * np.array(biases)[:, None]
        return scores

    def decode(self, weights: Floats, bonus: Floats | None = None) -> Ints:
        """Each node's class. An edge that would repel costs nothing."""
        scores = self.scores(weights)
        strength = weights[-len(self.edge_cues) :].astype(np.float32) @ self.edge_cues
        unary = scores if bonus is None else scores + bonus
        unary[unary < unary.max(axis=0) - _VETO * abs(weights[0])] = -np.inf
        return alpha_expansion(unary, self.edges, np.maximum(strength, 0), _SWEEPS)

    def features(self, chosen: Floats) -> Floats:
        """Of (classes, nodes) indicators. A node with none, and its edges, count for nothing."""
        labels, has_class = chosen.argmax(axis=0), chosen.max(axis=0) > 0
        first, second = self.edges
        cut = (labels[first] != labels[second]) & has_class[first] & has_class[second]
        unaries = [np.vdot(self.logits, chosen), *(_BIAS * chosen.sum(axis=1))]
        return np.array([*unaries, *(-self.edge_cues @ cut)], float)
