"""Exact MAP for any network, by branch and cut (HiGHS). The worst case is exponential."""

from typing import Any

import numpy as np

from segcli.arrays import Floats
from segcli.inference.network import MarkovNetwork, decode
from segcli.inference.oracles.base import Oracle
from segcli.inference.oracles.local_polytope import consistency, highs


def integer_program(network: MarkovNetwork) -> Oracle:
    """The local polytope's whole-numbered points, which are the labellings."""
    constraints = consistency(network)

    def maximise(scores: Floats) -> Floats:
        result = branch_and_cut(scores, constraints)
        return network.vertex(decode(network, result.x))

    return Oracle(maximise, exact=True)


def branch_and_cut(scores: Floats, constraints: Any, seconds: float = np.inf) -> Any:
    """SciPy's result. By default HiGHS would stop 0.01% short of the optimum."""
    options = {"mip_rel_gap": 0, "time_limit": seconds}
    return highs(scores, constraints, integrality=np.ones(len(scores)), options=options)
