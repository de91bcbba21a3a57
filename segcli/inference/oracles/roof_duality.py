"""The local-polytope relaxation of a binary pairwise network, by one cut."""

from segcli.arrays import Floats
from segcli.inference import cuts
from segcli.inference.network import MarkovNetwork
from segcli.inference.oracles.base import Oracle
from segcli.inference.oracles.binary import cut_terms, edges_of, vertex_of


def roof_duality(network: MarkovNetwork) -> Oracle:
    """Takes edges of either sign. Its vertices hold 0, ½ and 1."""
    edges = edges_of(network)

    def maximise(scores: Floats) -> Floats:
        unary, strength = cut_terms(scores, edges)
        return vertex_of(cuts.roof_duality(unary, edges, strength), edges, strength)

    return Oracle(maximise, exact=True)
