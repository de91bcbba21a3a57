"""Upper bounds on a mean loss in [0, 1]: by betting on held-out losses, and by PAC-Bayes."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from segcli.learning.descent import P

DELTA = 0.05
"""The chance that a bound is wrong."""
_SAMPLING_DELTA = DELTA / 5
_LAMBDAS = tuple(2 ** (power / 2) for power in range(-8, 8))
"""These are fixed before any data is seen. Taking the best of them costs a union bound."""
_MOST_RESCALING = 15
"""The logarithm of the largest factor by which a posterior is rescaled."""


@dataclass(frozen=True)
class Certificate:
    """With probability 1 − delta, the risk on new examples of the same source is below `bound`."""

    risk: float
    kl: float
    bound: float
    delta: float
    examples: int
    draws: int


def betting_bound(losses: Sequence[float], delta: float = DELTA) -> float:
    """With probability 1 − delta, the expected mean of independent `losses` is below this.

    It is the least mean that a gambler can refute, by multiplying their wealth by 1 / delta in
    bets that would be fair if it were true. By Markov's inequality luck seldom does that.
    """
    return _least(lambda mean: _log_wealth(losses, mean, len(losses)) >= -math.log(delta))


def examples_to_halve(losses: Sequence[float]) -> int:
    """How many more examples like these would halve the bound's distance from their mean."""
    halfway, count = (betting_bound(losses) + float(np.mean(losses))) / 2, len(losses)
    if halfway >= 1:
        return 0

    def suffice(more: int) -> bool:
        return _log_wealth(losses, halfway, count + more) >= -math.log(DELTA)

    return bisect_left(range(100 * count), True, key=suffice)


def _log_wealth(losses: Sequence[float], mean: float, bets: int) -> float:
    """The log of the wealth after betting so many times that such a loss lies below `mean`.

    The money is split among fixed stakes, so the order of the losses does not matter. Steady
    losses reward the whole stake, and coin flips one of about 2 / √bets.
    """
    halvings = max(2, int(math.log2(bets**0.5 / 2)))
    stakes = np.array([0.75, *0.5 ** np.arange(1 + halvings)])[:, None]
    with np.errstate(divide="ignore"):  # A loss of 1 takes the whole stake for good.
        growth = np.log(1 - stakes + stakes * (1 - np.asarray(losses)) / (1 - mean)).mean(axis=1)
    return float(np.logaddexp.reduce(bets * growth)) - math.log(len(stakes))


def certify(losses: Sequence[float], kl: float, examples: int) -> Certificate:
    """`losses` come from independent draws of the weights, equally many for each example.

    A fifth of δ pays for having sampled the risk, and the rest for the examples being few.
    """
    highest_risk = betting_bound(losses, _SAMPLING_DELTA)
    bound = pac_bayes_bound(highest_risk, kl, examples, DELTA - _SAMPLING_DELTA)
    return Certificate(float(np.mean(losses)), kl, bound, DELTA, examples, len(losses))


def pac_bayes_bound(risk: float, kl: float, examples: int, delta: float) -> float:
    """PAC-Bayes-kl, or Catoni's bound where there are so many examples that it is tighter.

    The first is the second at the best of all λ, for a price that grows with the examples. Since
    their number alone decides which is used, the choice costs nothing.
    """
    from scipy.special import rel_entr
    from scipy.stats import binom

    counts = np.arange(examples + 1)
    price = float(binom.pmf(counts, examples, counts / examples).sum())  # about √(π examples / 2)
    if price > len(_LAMBDAS):
        return min(1.0, *(catoni(risk, kl, examples, x, delta / len(_LAMBDAS)) for x in _LAMBDAS))
    budget = (kl + math.log(price / delta)) / examples
    return _least(lambda p: p > risk and rel_entr([risk, 1 - risk], [p, 1 - p]).sum() >= budget)


def catoni(risk: float, kl: float, examples: int, lam: float, delta: float) -> float:
    """Theorem 1 of the paper, before its last relaxation 1 − exp(−z) ≤ z."""
    z = lam * risk + (kl + math.log(1 / delta)) / examples
    return math.expm1(-z) / math.expm1(-lam)


def _least(holds: Callable[[float], bool]) -> float:
    """The least number in [0, 1] for which it `holds`, to a millionth. It is 1 if there is none."""
    return bisect_left(range(10**6), True, key=lambda each: holds(each / 10**6)) / 10**6


def tightest(posterior: P) -> P:
    """A multiplicative posterior, rescaled to its least KL. No MAP prediction notices the scale."""

    def scaled(share: float) -> P:
        return posterior.step(np.full(len(posterior.mean), _MOST_RESCALING * (2 * share - 1)))

    # The KL is convex in the factor's logarithm, so it is least where it stops falling.
    return scaled(_least(lambda share: scaled(share).kl_gradient().sum() >= 0))
