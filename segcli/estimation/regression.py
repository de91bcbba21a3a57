"""The regression estimator of a total (Cochran, chapter 7), with a bootstrap-t interval.

Every picture has a predicted value, and those of a simple random sample also have a true one.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from segcli.arrays import Floats

LEAST_SAMPLE = 10
"""A smaller sample says too little of its own errors to give an interval."""
_TAIL, _RESAMPLES = 0.025, 1000
_PRIOR_PICTURES, _PRIOR_DEVIATION = 2, 1.0
"""The slope is drawn towards 1 as if by this many pictures, and is that uncertain without any."""
_MOST_LEVERAGE = 0.9


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def unchecked_total(
    predicted: Floats, true: Floats, rest: float, unchecked: int, least_error: float
) -> Interval:
    """The true total of the `unchecked` pictures, whose predicted total is `rest`, at 95%.

    `predicted` and `true` are the sample's values. `least_error` is that of missing one object.
    """
    from scipy.special import stdtrit

    size, population = len(true), len(true) + unchecked
    # A sample may miss a rare failure, so allow for one more picture whose mask says nothing.
    unseen = max(float(true.std()), least_error) / size
    overall = (rest + predicted.sum()) / population
    (mean,), (error,) = _fit(np.ones((1, size)), predicted, true, overall, unseen)
    means, errors = _fit(_resamples(size), predicted, true, predicted.mean(), unseen)
    # Errors are skewed, so the bootstrap may lengthen either side of Student's interval.
    below, above = np.quantile((means - true.mean()) / errors, [_TAIL, 1 - _TAIL])
    student = stdtrit(size - 2, 1 - _TAIL)
    total = population * mean - true.sum()
    error *= population * math.sqrt(unchecked / population)
    return Interval(
        total, total - max(above, student) * error, total + max(-below, student) * error
    )


def more_to_halve(size: int, unchecked: int) -> int:
    """How many more checked pictures would halve an interval's width."""
    population = size + unchecked
    return math.ceil(4 * size * population / (population + 3 * size)) - size


def _fit(
    counts: Floats, x: Floats, y: Floats, overall: float, unseen: float
) -> tuple[Floats, Floats]:
    """For each row of (resamples, pictures) counts, the line at `overall` and its standard error.

    The error allows each picture a variance of its own, since crowded ones go further wrong.
    """
    size = len(x)
    x_means, y_means = (counts @ each[:, None] / size for each in (x, y))
    dx, dy, gaps = x - x_means, y - y_means, overall - x_means
    prior = _PRIOR_PICTURES * x.var() or unseen**2
    squares = (counts * dx * dx).sum(axis=1, keepdims=True) + prior
    slopes = ((counts * dx * dy).sum(axis=1, keepdims=True) + prior) / squares
    influences = (1 / size + gaps * dx / squares) * (dy - slopes * dx)
    leverages = np.minimum(1 / size + dx * dx / squares, _MOST_LEVERAGE)
    variances = (counts * influences**2 / (1 - leverages)).sum(axis=1, keepdims=True)
    variances += unseen**2 + (_PRIOR_DEVIATION * gaps * prior / squares) ** 2
    return (y_means + slopes * gaps)[:, 0], np.sqrt(variances[:, 0])


@lru_cache(1)
def _resamples(size: int) -> Floats:
    """How often each picture is drawn. The seed is fixed, so that a result can be repeated."""
    rng = np.random.default_rng(0)
    return rng.multinomial(size, np.full(size, 1 / size), _RESAMPLES).astype(float)
