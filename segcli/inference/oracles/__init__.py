"""MAP oracles, each in a module of its own. Each function here builds an `Oracle`."""

from segcli.inference.oracles.base import Oracle
from segcli.inference.oracles.chu_liu_edmonds import chu_liu_edmonds
from segcli.inference.oracles.graph_cut import graph_cut
from segcli.inference.oracles.hungarian import hungarian
from segcli.inference.oracles.integer_program import integer_program
from segcli.inference.oracles.local_polytope import local_polytope
from segcli.inference.oracles.max_product import max_product
from segcli.inference.oracles.roof_duality import roof_duality
from segcli.inference.oracles.viterbi import viterbi

__all__ = [
    "Oracle",
    "chu_liu_edmonds",
    "graph_cut",
    "hungarian",
    "integer_program",
    "local_polytope",
    "max_product",
    "roof_duality",
    "viterbi",
]
