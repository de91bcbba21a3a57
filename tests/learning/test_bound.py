import math

import pytest
from scipy import stats

from segcli.learning.bound import catoni, certify


def test_catoni_matches_a_worked_example():
    z = 2 * 0.1 + (5 + math.log(20)) / 25
    assert catoni(0.1, 5, 25, 2, 0.05) == pytest.approx((1 - math.exp(-z)) / (1 - math.exp(-2)))


@pytest.mark.parametrize("errors", [0, 3, 20])
def test_the_bound_is_never_below_the_exact_binomial_limit(errors):
    """At zero KL and 0/1 losses, nothing valid can beat Clopper and Pearson."""
    certificate = certify([1.0] * errors + [0.0] * (100 - errors), kl=0, examples=100)
    assert certificate.risk == errors / 100
    assert stats.beta.ppf(0.95, errors + 1, 100 - errors) < certificate.bound < 0.6


def test_the_bound_pays_for_kl_for_few_images_and_for_few_draws():
    bound = certify([0.1] * 1000, 5, 100).bound
    assert certify([0.1] * 1000, 20, 100).bound > bound
    assert certify([0.1] * 1000, 5, 25).bound > bound
    assert certify([0.1] * 100, 5, 100).bound > bound
    assert certify([1.0] * 10, 1e4, 2).bound == 1
