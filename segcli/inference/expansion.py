"""Potts models of many labels, by expansion moves (Boykov, Veksler and Zabih, 2001).

The score is Σᵢ unary[yᵢ, i] − Σᵢⱼ strengthᵢⱼ·[yᵢ ≠ yⱼ], where `unary` is (labels, nodes),
`edges` is (2, edges) and `strength` is (edges,) and never negative.
"""

import numpy as np

from segcli.arrays import Floats, Ints
from segcli.inference.cuts import graph_cut


def alpha_expansion(unary: Floats, edges: Ints, strength: Floats, sweeps: int = 20) -> Ints:
    """Offer each label in turn to every node, until a sweep changes nothing or `sweeps` are done.

    With two labels, one sweep gives the best score. With more, labels that no move improves lose
    at most what the best labels pay for their edges.
    """
    if (strength < 0).any():
        raise ValueError("an expansion move cannot take a repulsive edge")
    count = unary.shape[1]
    labels, own = unary.argmax(axis=0), unary.max(axis=0)
    most_saved = np.bincount(edges[0], strength, count) + np.bincount(edges[1], strength, count)
    for _ in range(sweeps):
        before = labels.copy()
        for alpha, offered in enumerate(unary):
            gain = offered - own
            # Most nodes would lose more than all their edges could save, and need no cut.
            movable = np.flatnonzero((gain + most_saved > 0) & (labels != alpha))
            moved = _best_move(alpha, labels, movable, gain[movable], edges, strength)
            labels[moved], own[moved] = alpha, offered[moved]
        if (labels == before).all():
            break
    return np.asarray(labels)


def _best_move(
    alpha: int, labels: Ints, movable: Ints, gain: Floats, edges: Ints, strength: Floats
) -> Ints:
    """Which of the `movable` nodes should take `alpha`: one binary cut."""
    if not len(movable):
        return movable
    position = np.full(len(labels), -1, np.int32)
    position[movable] = np.arange(len(movable))
    is_movable = position >= 0
    near = np.flatnonzero(is_movable.take(edges[0]) | is_movable.take(edges[1]))
    pairs, price = edges.take(near, axis=1), strength.take(near)
    ends, sides = position.take(pairs), labels.take(pairs)
    is_inner = np.minimum(*ends) >= 0
    paid = price * (sides[0] != sides[1])
    # An edge that is paid for now is saved only if both ends move: half for each, less half if
    # they part. An edge to a node that stays is saved or newly paid for by the other end alone.
    for end, other in zip(ends, sides[::-1], strict=True):
        saved = np.where(is_inner, paid / 2, paid - price * (other != alpha))
        gain = gain + np.bincount(end + 1, saved, len(movable) + 1)[1:]
    inner = np.flatnonzero(is_inner)
    return movable[graph_cut(gain, ends.take(inner, axis=1), (price - paid / 2).take(inner))]
