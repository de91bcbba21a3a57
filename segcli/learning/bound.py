"""The PAC-Bayes certificate: Catoni's bound on the risk of the randomised predictor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from segcli.learning.descent import P

DELTA = 0.05
_LAMBDAS = tuple(2 ** (power / 2) for power in range(-8, 8))
"""Fixed before any data. Taking the best of them costs a union bound."""


@dataclass(frozen=True)
class Certificate:
    """With probability 1 − delta, the risk on new examples of the same source is below `bound`."""

    risk: float
    kl: float
    bound: float
    delta: float
    examples: int
    draws: int


def certify(losses: Sequence[float], kl: float, examples: int) -> Certificate:
    """`losses` come from independent draws of the weights, equally many for each example.

    Half of δ pays for having sampled the risk, and half for Catoni's bound.
    """
    risk = sum(losses) / len(losses)
    highest_risk = _kl_inverse(risk, math.log(2 / DELTA) / len(losses))
    delta = DELTA / 2 / len(_LAMBDAS)
    bound = min(catoni(highest_risk, kl, examples, lam, delta) for lam in _LAMBDAS)
    return Certificate(risk, kl, min(bound, 1.0), DELTA, examples, len(losses))


def tightest(posterior: P) -> P:
    """A multiplicative posterior, rescaled to its least KL. No MAP prediction notices the scale."""
    from scipy.optimize import minimize_scalar

    def scaled(log_factor: float) -> P:
        return posterior.step(np.full(len(posterior.mean), log_factor))

    return scaled(minimize_scalar(lambda t: scaled(t).kl(), bounds=(-15, 15)).x)


def catoni(risk: float, kl: float, examples: int, lam: float, delta: float) -> float:
    """Theorem 1 of the paper, before its last relaxation 1 − exp(−z) ≤ z."""
    z = lam * risk + (kl + math.log(1 / delta)) / examples
    return math.expm1(-z) / math.expm1(-lam)


def _kl_inverse(mean: float, budget: float) -> float:
    """The largest p with kl(mean ‖ p) ≤ budget: Hoeffding's upper limit for a mean in [0, 1]."""
    from scipy.optimize import brentq
    from scipy.special import rel_entr

    def excess(p: float) -> float:
        return float(rel_entr(mean, p) + rel_entr(1 - mean, 1 - p) - budget)

    top = 1 - 1e-12
    return 1.0 if mean >= top or excess(top) <= 0 else float(brentq(excess, mean, top))
