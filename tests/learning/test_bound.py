import math
from functools import cache

import numpy as np
import pytest
from scipy import stats

from segcli.learning import bound
from segcli.learning.bound import (
    betting_bound,
    catoni,
    certify,
    examples_to_halve,
    pac_bayes_bound,
)

# A way to draw losses, and their true mean.
SOURCES = {
    "coin": (lambda rng, n: 1.0 * (rng.random(n) < 0.5), 0.5),
    "steady": (lambda rng, n: rng.beta(2, 6, n), 0.25),
    "skewed": (lambda rng, n: rng.beta(0.1, 0.9, n), 0.1),
    "rare disasters": (lambda rng, n: np.where(rng.random(n) < 0.04, 1, 0.02), 0.0592),
    "mostly wrong": (lambda rng, n: rng.beta(0.9, 0.1, n), 0.9),
}


def failure_rate(upper_bound, source, count, trials=400):
    rng, (draw, mean) = np.random.default_rng(0), SOURCES[source]
    return np.mean([upper_bound(draw(rng, count)) < mean for _ in range(trials)])


@pytest.mark.slow
@pytest.mark.parametrize("count", [5, 25, 150, 1100])
@pytest.mark.parametrize("source", SOURCES)
def test_the_betting_bound_fails_at_most_one_time_in_twenty(source, count):
    assert failure_rate(betting_bound, source, count) <= 0.05


def normal_approximation(losses):
    return losses.mean() + 1.645 * stats.sem(losses)


@pytest.mark.parametrize("broken", [normal_approximation, lambda x: betting_bound(np.tile(x, 4))])
def test_the_simulation_catches_a_broken_bound(broken):
    assert failure_rate(broken, "rare disasters", 25) > 0.1


def test_the_best_of_many_rows_needs_the_correction():
    rng = np.random.default_rng(0)
    fewest_errors = rng.binomial(100, 0.3, (1000, 50)).min(axis=1)
    found = cache(lambda errors, delta: betting_bound(np.arange(100) < errors, delta))
    plain, corrected = (
        np.mean([found(each, delta) < 0.3 for each in fewest_errors]) for delta in (0.05, 0.05 / 50)
    )
    assert corrected <= 0.05 < plain


def test_the_betting_bound_matches_a_worked_example():
    found = betting_bound([0.0, 0.5])
    wealth = [
        (1 + stake * found / (1 - found)) * (1 + stake * (found - 0.5) / (1 - found))
        for stake in (0.25, 0.5, 0.75, 1)
    ]
    assert np.mean(wealth) == pytest.approx(20, rel=1e-4)
    assert betting_bound([0.5, 0.0]) == found
    assert (betting_bound([1.0, 1.0]), examples_to_halve([1.0, 1.0])) == (1, 0)


@pytest.mark.parametrize("count", [10, 200, 3000])
@pytest.mark.parametrize("source", SOURCES)
def test_so_many_more_examples_halve_the_margin(source, count):
    losses = SOURCES[source][0](np.random.default_rng(1), count)
    times = 1 + examples_to_halve(losses) / count
    margin, too_few, enough = (
        betting_bound(np.tile(losses, each)) - losses.mean()
        for each in (1, math.floor(times - 1e-9), math.ceil(times))
    )
    assert enough <= margin / 2 + 2e-6 and too_few >= margin / 2 - 2e-6


def certificate_failure_rate(chance, count, pays_kl=True, predictors=10**7, trials=100):
    """All predictors fail with this chance. The posterior keeps the one that seems best."""
    rng = np.random.default_rng(0)
    fewest_errors = stats.binom.ppf(rng.beta(1, predictors, trials), count, chance)
    kl, risk = math.log(predictors) * pays_kl, 0.02 + 0.98 * chance
    losses = (np.where(np.arange(count) < each, 1, 0.02).repeat(16) for each in fewest_errors)
    return np.mean([certify(each, kl, count).bound < risk for each in losses])


@pytest.mark.slow
@pytest.mark.parametrize("count", [30, 300])
@pytest.mark.parametrize("chance", [0.04, 0.5, 0.9])
@pytest.mark.parametrize("predictors", [1, 10**7])
def test_the_certificate_fails_at_most_one_time_in_twenty(chance, count, predictors):
    assert certificate_failure_rate(chance, count, predictors=predictors) <= 0.05


@pytest.mark.parametrize("count", [30, 300])
def test_the_simulation_catches_a_certificate_that_ignores_the_kl(count):
    assert certificate_failure_rate(0.5, count, pays_kl=False) > 0.5


def test_catoni_matches_a_worked_example():
    z = 2 * 0.1 + (5 + math.log(20)) / 25
    assert catoni(0.1, 5, 25, 2, 0.05) == pytest.approx((1 - math.exp(-z)) / (1 - math.exp(-2)))


def test_pac_bayes_kl_matches_a_worked_example():
    """With two examples, Maurer's constant is 1 + ½ + 1."""
    found = pac_bayes_bound(0.1, 0.5, 2, 0.05)
    assert stats.entropy([0.1, 0.9], [found, 1 - found]) == pytest.approx(
        (0.5 + math.log(2.5 / 0.05)) / 2, rel=1e-4
    )


@pytest.mark.parametrize("examples", [12, 75, 1000, 10_000])
def test_the_tighter_of_the_two_bounds_is_used(examples, monkeypatch):
    found, lambdas = pac_bayes_bound(0.2, 3, examples, 0.05), bound._LAMBDAS
    by_catoni = min(catoni(0.2, 3, examples, each, 0.05 / len(lambdas)) for each in lambdas)
    monkeypatch.setattr(bound, "_LAMBDAS", range(10**6))
    assert found == min(by_catoni, pac_bayes_bound(0.2, 3, examples, 0.05))


@pytest.mark.parametrize("errors", [0, 3, 20])
def test_no_bound_is_below_the_exact_binomial_limit(errors):
    """At zero KL and 0/1 losses, nothing valid can beat Clopper and Pearson."""
    losses = [1.0] * errors + [0.0] * (100 - errors)
    certificate, limit = certify(losses, 0, 100), stats.beta.ppf(0.95, errors + 1, 100 - errors)
    assert certificate.risk == errors / 100
    assert limit < betting_bound(losses) < certificate.bound < 0.6


def test_the_certificate_pays_for_kl_for_few_images_and_for_few_draws():
    found = certify([0.1] * 1000, 5, 100).bound
    assert certify([0.1] * 1000, 20, 100).bound > found
    assert certify([0.1] * 1000, 5, 25).bound > found
    assert certify([0.1] * 100, 5, 100).bound > found
    assert certify([1.0] * 10, 1e4, 2).bound == 1
