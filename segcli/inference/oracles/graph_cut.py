"""Exact MAP for binary pairwise networks whose edges all attract."""

import numpy as np

from segcli.arrays import Floats
from segcli.errors import InputError
from segcli.inference import cuts
from segcli.inference.network import MarkovNetwork
from segcli.inference.oracles.base import Oracle, finite
from segcli.inference.oracles.binary import cut_terms, edges_of, vertex_of


def graph_cut(network: MarkovNetwork) -> Oracle:
    """Refuses a repulsive edge. The gradient of an edge entropy makes some: use `node_only`."""
    edges = edges_of(network)

    def maximise(scores: Floats) -> Floats:
        unary, strength = cut_terms(scores, edges)
        # A table that is a sum of two unaries has strength 0, give or take rounding.
        rounding = 4 * np.spacing(np.abs(finite(scores)).max())
        for i, j in edges.T[strength < -rounding]:
            raise InputError(f"a graph cut cannot take the repulsive edge {i}–{j}")
        labels = cuts.graph_cut(unary, edges, np.maximum(strength, 0))
        return vertex_of(labels.astype(float), edges, strength)

    return Oracle(maximise, exact=True)
