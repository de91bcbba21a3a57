"""Tractable stand-ins for the entropy of a distribution with given marginals."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from segcli.arrays import Floats
from segcli.inference.forests import even_appearance, is_forest
from segcli.inference.line_search import Line, Slope, Term
from segcli.inference.network import MarkovNetwork

__all__ = ["bethe", "bethe_permanent", "independent_choices", "node_only", "tree_reweighted"]


class Entropy(Term, Protocol):
    @property
    def bounds_log_z(self) -> bool:
        """Whether it is concave, and never below the true entropy."""


def tree_reweighted(network: MarkovNetwork) -> Entropy:
    """The mean entropy of some spanning forests (Wainwright, Jaakkola and Willsky, 2005)."""
    return reweighted(network, even_appearance(network), bounds_log_z=True)


def bethe(network: MarkovNetwork) -> Entropy:
    """It is exact on a forest. With cycles it is not concave, and bounds nothing."""
    appearance = np.ones(len(network.factor_scopes))
    return reweighted(network, appearance, bounds_log_z=is_forest(network))


def node_only(network: MarkovNetwork) -> Entropy:
    """Σ H(μᵢ): loose, but its gradient leaves the edges alone, as a graph cut needs."""
    return reweighted(network, np.zeros(len(network.factor_scopes)), bounds_log_z=True)


def independent_choices() -> Entropy:
    """−Σ μ log μ, for structures made of choices: a parent for each node, a column for each row."""
    return _Weighted(np.ones(1), bounds_log_z=True)


def bethe_permanent() -> Entropy:
    """Σ −μ log μ + (1−μ) log(1−μ), for matchings. Concave and close, but no upper bound."""
    return _BethePermanent()


def reweighted(network: MarkovNetwork, appearance: Floats, *, bounds_log_z: bool) -> Entropy:
    """Each factor's entropy weighs its ρ, and each variable's 1 − Σρ over its factors."""
    nodes = np.ones(len(network.sizes))
    for scope, share in zip(network.factor_scopes, appearance, strict=True):
        nodes[list(scope)] -= share
    weights = np.repeat(np.concatenate([nodes, appearance]), np.diff(network.offsets))
    return _Weighted(weights, bounds_log_z)


@dataclass(frozen=True, eq=False)
class _Weighted:
    """−Σ w·μ log μ, with a weight for each entry or one for all."""

    weights: Floats
    bounds_log_z: bool

    def value(self, marginals: Floats) -> float:
        return -float((self.weights * marginals) @ _log(marginals))

    def gradient(self, marginals: Floats) -> Floats:
        return -self.weights * (_log(marginals) + 1)

    def slope(self, line: Line) -> Slope:
        weights = np.broadcast_to(self.weights, line.origin.shape)
        origin, velocity = line.origin[line.touched], line.velocity[line.touched]
        weighted = weights[line.touched] * velocity
        # The untouched entries scale by c = 1 + γ·growth, and log cμ = log c + log μ.
        rest = line.growth * weights * line.origin
        rest[line.touched] = 0
        mass = rest.sum()
        constant = rest @ _log(line.origin) + mass + weighted.sum()

        def slope(length: float) -> float:
            touched = weighted @ _log(origin + length * velocity)
            return -float(constant + mass * math.log1p(length * line.growth) + touched)

        return slope


class _BethePermanent:
    bounds_log_z = False

    def value(self, marginals: Floats) -> float:
        return float((1 - marginals) @ _log(1 - marginals) - marginals @ _log(marginals))

    def gradient(self, marginals: Floats) -> Floats:
        return -_log(marginals) - _log(1 - marginals) - 2

    def slope(self, line: Line) -> Slope:
        # log(1 − cμ) does not split, but n² entries cost less than the oracle's n³.
        return lambda length: float(self.gradient(line.at(length)) @ line.velocity)


def _log(values: Floats) -> Floats:
    """It is finite at zero, since an unused entry stays zero whatever its gradient."""
    return np.log(np.maximum(values, 1e-300))
