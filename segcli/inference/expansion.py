"""Potts models of many labels, by expansion moves (Boykov, Veksler and Zabih, 2001).

The score is Σᵢ unary[yᵢ, i] − Σᵢⱼ strengthᵢⱼ·[yᵢ ≠ yⱼ], where `unary` is (labels, nodes),
`edges` is (2, edges) and `strength` is (edges,) and never negative.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats, Ints
from segcli.inference.cuts import graph_cut


def alpha_expansion(unary: Floats, edges: Ints, strength: Floats, sweeps: int = 20) -> Ints:
    """Offer each label in turn to every node, until a sweep changes nothing or `sweeps` are done.

    With two labels, one sweep gives the best score. With more, labels that no move improves lose
    at most what the best labels pay for their edges.
    """
    if (strength < 0).any():
        raise ValueError("an expansion move cannot take a repulsive edge")
    count, own = unary.shape[1], unary.max(axis=0)
    labels = first_match(unary, own)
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
    return labels.astype(int)


def first_match(unary: Floats, best: Floats) -> NDArray[Any]:
    """`argmax` along the labels, given their `max`. NumPy's own would visit node after node."""
    countdown = np.arange(len(unary), 0, -1, dtype=np.min_scalar_type(len(unary)))
    labels: NDArray[Any] = len(unary) - ((unary == best) * countdown[:, None]).max(axis=0)
    return labels


def _best_move(
    alpha: int, labels: Ints, movable: Ints, gain: Floats, edges: Ints, strength: Floats
) -> Ints:
    """Which of the `movable` nodes should take `alpha`: one binary cut."""
    if not len(movable):
        return movable
    position = np.full(len(labels), -1, np.int32)
    position[movable] = np.arange(len(movable))
    first, second = (position >= 0).take(edges)
    # An edge to a node that stays is saved or newly paid for by the other end alone.
    rim = np.flatnonzero(first ^ second)
    pairs = edges.take(rim, axis=1)
    mover = np.maximum(*position.take(pairs))
    stayer = labels.take(np.where(first.take(rim), pairs[1], pairs[0]))
    saved = (stayer == alpha).astype(np.int8) - (stayer == labels.take(movable).take(mover))
    gain = gain + np.bincount(mover, strength.take(rim) * saved, len(movable))
    # A paid edge is saved only if both ends move: half for each, less half if they part.
    inner = np.flatnonzero(first & second)
    pairs, price = edges.take(inner, axis=1), strength.take(inner).astype(float)
    ends, paid = position.take(pairs), np.flatnonzero(np.not_equal(*labels.take(pairs)))
    price[paid] /= 2
    gain += np.bincount(ends[:, paid].ravel(), np.tile(price[paid], 2), len(movable))
    return movable[graph_cut(gain, ends, price)]
