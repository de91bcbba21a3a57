"""The linear program over the local polytope, for any regions and labels (HiGHS)."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import optimize, sparse

from segcli.arrays import Floats
from segcli.errors import InputError
from segcli.inference.network import MarkovNetwork
from segcli.inference.oracles.base import ImpossibleError, Oracle

_OUT_OF_TIME, _INFEASIBLE = 1, 2
_ROUNDING = 1e-9


def local_polytope(network: MarkovNetwork) -> Oracle:
    """Each region is a distribution that agrees with the regions inside it."""
    constraints = consistency(network)

    def maximise(scores: Floats) -> Floats:
        vertex = highs(scores, constraints).x
        return np.where(vertex > _ROUNDING, vertex, 0)

    return Oracle(maximise, exact=True)


def highs(scores: Floats, constraints: Any, **settings: Any) -> Any:
    """SciPy's result for the maximum of ⟨θ, μ⟩, with forbidden entries held at zero."""
    allowed = scores > -np.inf
    result = optimize.milp(
        np.where(allowed, -scores, 0),
        constraints=constraints,
        bounds=optimize.Bounds(0, allowed),
        **settings,
    )
    if result.status == _INFEASIBLE:
        raise ImpossibleError
    if not result.success and result.status != _OUT_OF_TIME:
        raise InputError(f"HiGHS could not solve the network: {result.message}")
    return result


def consistency(network: MarkovNetwork) -> Any:
    """Σ μᵢ = 1 for each variable, and μₛ summed down to r equals μᵣ for each r inside s."""
    entries = network.tables(np.arange(len(network.scores)))
    count = len(network.sizes)
    rows = [np.repeat(np.arange(count), network.sizes)]
    columns, signs = [np.arange(len(rows[0]))], [np.ones(len(rows[0]))]
    height = count
    for small, large in _nested(network):
        axes = [network.scopes[large].index(i) for i in network.scopes[small]]
        size = entries[small].size
        summed = np.moveaxis(entries[large], axes, range(len(axes))).reshape(size, -1)
        block = np.column_stack([entries[small].ravel(), summed])
        rows.append(np.repeat(height + np.arange(size), block.shape[1]))
        columns.append(block.ravel())
        signs.append(np.tile([-1.0] + [1.0] * summed.shape[1], size))
        height += size
    # Older SciPy hands HiGHS the indices as they are, and it takes only 32 bits.
    places = tuple(np.concatenate(part).astype(np.int32) for part in (rows, columns))
    matrix = sparse.csc_array((np.concatenate(signs), places), (height, len(network.scores)))
    totals = (np.arange(height) < count).astype(float)
    return optimize.LinearConstraint(matrix, totals, totals)


def _nested(network: MarkovNetwork) -> Iterator[tuple[int, int]]:
    """Every region with every other that contains it."""
    around = defaultdict(set)
    for region, scope in enumerate(network.scopes):
        for i in scope:
            around[i].add(region)
    for small, scope in enumerate(network.scopes):
        for large in sorted(set.intersection(*(around[i] for i in scope)) - {small}):
            yield small, large
