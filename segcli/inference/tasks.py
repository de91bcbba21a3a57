"""The three questions asked of a Markov network, each with the oracle that suits the network."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy.special import entr, softmax

from segcli.arrays import Floats
from segcli.errors import InputError
from segcli.inference import oracles
from segcli.inference.entropies import reweighted
from segcli.inference.forests import even_appearance, heaviest_forest, is_forest
from segcli.inference.frank_wolfe import Estimate, frank_wolfe, interior
from segcli.inference.network import MarkovNetwork, decode, uniform
from segcli.inference.oracles.base import ImpossibleError, inner
from segcli.inference.oracles.elimination import Elimination
from segcli.inference.oracles.integer_program import branch_and_cut
from segcli.inference.oracles.local_polytope import consistency

__all__ = ["best_labels", "exact_marginals", "label_sets", "marginals"]

# Up to so many table entries, elimination is worth more than the other oracle.
_NEAR_CUT = 2**17
_BEATS_LINEAR = 2**20
_BEATS_INTEGER = 2**28
# Exact marginals keep every table, at eight bytes an entry.
_FITS_MEMORY = 2**28

# The rounds that tune ρ stop at five times the gap, or after a twentieth of the calls left.
_TUNING = [(5, 0.05)] * 10


class Labelling(NamedTuple):
    labels: list[int]
    score: float
    optimal: bool


class Relaxation(NamedTuple):
    label_sets: list[list[int]]
    score: float


class Exact(NamedTuple):
    marginals: Floats
    log_z: float


class TooWideError(InputError):
    """Exact marginals are out of reach, though approximate ones are not."""


def best_labels(network: MarkovNetwork, *, seconds: float = np.inf) -> Labelling:
    """The MAP labelling, or the best found if the integer program runs out of `seconds`."""
    *_, best = labellings(network, seconds)
    return best


def labellings(network: MarkovNetwork, seconds: float) -> Iterator[Labelling]:
    """Ever better labellings: first a quick guess, then those of the integer program."""
    rest = network
    if network.is_binary_pairwise:
        # Some optimum keeps every label that roof duality decides.
        sets = label_sets(network).label_sets
        rest = network.given({i: labels[0] for i, labels in enumerate(sets) if len(labels) == 1})
    plan = Elimination(rest, _BEATS_INTEGER)
    if plan.affordable:
        yield _labelling(network, plan.oracle()(rest.scores), optimal=True)
        return
    guess = _labelling(network, oracles.max_product(rest).maximise(rest.scores), optimal=False)
    if guess.score > -np.inf:
        yield guess
    result = branch_and_cut(rest.scores, consistency(rest), seconds)
    # HiGHS's first labellings are poor, and it may have none yet.
    found = guess if result.x is None else _labelling(network, result.x, optimal=result.success)
    if max(found.score, guess.score) == -np.inf:
        raise InputError(f"no possible labelling was found in {seconds:g} seconds")
    if found.optimal or found.score >= guess.score:
        yield found


def _labelling(network: MarkovNetwork, vertex: Floats, *, optimal: bool) -> Labelling:
    labels = decode(network, vertex)
    return Labelling(labels, inner(network.scores, network.vertex(labels)), optimal)


def label_sets(network: MarkovNetwork) -> Relaxation:
    """The labels that an optimum over the local polytope uses (Hazan et al., 2013, Theorem 3)."""
    relaxed = oracles.roof_duality if network.is_binary_pairwise else oracles.local_polytope
    vertex = relaxed(network)(network.scores)
    sets = [np.flatnonzero(node).tolist() for node in network.nodes(vertex)]
    return Relaxation(sets, inner(network.scores, vertex))


def marginals(
    network: MarkovNetwork,
    *,
    gap: float | None = None,
    max_calls: int = 20_000,
    exact: bool = False,
) -> Iterator[Estimate]:
    """Frank-Wolfe under the tree-reweighted entropy, with ρ tuned to lower the bound.

    The bound is convex in ρ and its slope is minus each factor's mutual information, so ρ takes
    Frank-Wolfe steps of its own, towards the most informative forest. Every round's bound holds.
    `exact` insists on exact MAP where it is dear, which tightens frustrated networks.
    """
    gap = default_gap(network) if gap is None else gap
    oracle, appearance = _oracle(network, exact), even_appearance(network)
    solve = partial(frank_wolfe, network.scores, oracle)
    start, calls, bound = uniform(network), 0, np.inf
    if not np.isfinite(network.scores).all():
        entropy = reweighted(network, appearance, bounds_log_z=True)
        start, calls = interior(network.scores, oracle, entropy, max_calls)
        if calls >= max_calls:
            objective = inner(network.scores, start) + entropy.value(start)
            bound = _ceiling(network)
            yield Estimate(start, objective, max(bound - objective, 0), bound, calls)
            return
    for round_, (slack, share) in enumerate([*([] if is_forest(network) else _TUNING), (1, 1)]):
        entropy = reweighted(network, appearance, bounds_log_z=True)
        allowance = int(share * (max_calls - calls))
        for estimate in solve(entropy, gap=slack * gap, max_calls=allowance, start=start):
            bound = min(bound, estimate.objective + estimate.gap)
            yield replace(estimate, log_z_bound=bound, oracle_calls=calls + estimate.oracle_calls)
        calls, start = calls + estimate.oracle_calls, estimate.marginals
        if calls >= max_calls:
            return
        forest = heaviest_forest(network, _mutual_information(network, start))
        appearance = appearance + (forest - appearance) * 2 / (round_ + 6)


def exact_marginals(network: MarkovNetwork) -> Exact:
    """The true marginals, laid out like the scores, and log Z, if the network is narrow enough."""
    way_out = "Frank-Wolfe gives approximate ones"
    plan = Elimination(network, _FITS_MEMORY)
    if not plan.affordable:
        need = f"more than {8 * _FITS_MEMORY / 2**30:g} GiB of tables"
        raise TooWideError(f"the network is too wide for exact marginals ({need}); {way_out}")
    try:
        return Exact(*plan.marginals(network.scores))
    except MemoryError:
        raise TooWideError(f"there is too little memory for exact marginals; {way_out}") from None


def rough_marginals(network: MarkovNetwork) -> Estimate:
    """An answer before any oracle call: each variable follows its own table alone."""
    tables, count = network.tables(network.scores), len(network.sizes)
    if (bound := _ceiling(network)) == -np.inf:
        raise ImpossibleError
    nodes = [softmax(table) for table in tables[:count]]
    joints = [reduce(np.multiply.outer, [nodes[i] for i in scope]) for scope in network.scopes]
    independent = np.concatenate([joint.ravel() for joint in joints])
    objective = inner(network.scores, independent) + float(entr(np.concatenate(nodes)).sum())
    return Estimate(independent, objective, max(bound - objective, 0), bound, 0)


def _ceiling(network: MarkovNetwork) -> float:
    """A bound on log Z, and on every objective: with each larger factor always at its best."""
    starts, count = network.offsets[:-1], len(network.sizes)
    sums, peaks = (each.reduceat(network.scores, starts) for each in (np.logaddexp, np.maximum))
    return float(sums[:count].sum() + peaks[count:].sum())


def default_gap(network: MarkovNetwork) -> float:
    """The gap is a sum over regions, so a small network must reach a small one."""
    return min(len(network.scopes) / 2000, 0.2)


def _oracle(network: MarkovNetwork, exact: bool) -> oracles.Oracle:
    """Exact MAP where it is cheap or asked for, and otherwise the local polytope."""
    binary = network.is_binary_pairwise
    if is_forest(network):
        return oracles.roof_duality(network) if binary else oracles.viterbi(network)
    plan = Elimination(network, _BEATS_INTEGER if exact else _NEAR_CUT if binary else _BEATS_LINEAR)
    if plan.affordable:
        return plan.oracle()
    if exact:
        return oracles.integer_program(network)
    return oracles.roof_duality(network) if binary else oracles.local_polytope(network)


def _mutual_information(network: MarkovNetwork, marginals: Floats) -> Floats:
    """For each factor, its variables' entropies less its own."""
    entropy = np.add.reduceat(entr(marginals), network.offsets[:-1])
    apart = [entropy[list(scope)].sum() for scope in network.factor_scopes]
    information: Floats = apart - entropy[len(network.sizes) :]
    return information
