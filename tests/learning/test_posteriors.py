import numpy as np
import pytest
from scipy import integrate, stats

from segcli.learning.bound import tightest
from segcli.learning.posteriors import Gamma, GammaUnderHalfNormal, Gaussian, Logistic, Product

PRIOR_MEAN = 1.3
# For each class: its width, and SciPy's posterior and prior at a given mean.
FAMILIES = {
    Gamma: (4.0, lambda m: stats.gamma(4, scale=m / 4), stats.gamma(4, scale=PRIOR_MEAN / 4)),
    GammaUnderHalfNormal: (
        4.0,
        lambda m: stats.gamma(4, scale=m / 4),
        stats.halfnorm(scale=PRIOR_MEAN * np.sqrt(np.pi / 2)),
    ),
    Gaussian: (0.5, lambda m: stats.norm(m, 0.5), stats.norm(PRIOR_MEAN, 0.5)),
    Logistic: (0.5, lambda m: stats.logistic(m, 0.5 * 3**0.5 / np.pi), stats.norm(PRIOR_MEAN, 0.5)),
}
families = pytest.mark.parametrize("family", FAMILIES)


def posterior(family, mean):
    return family(np.array([mean]), np.array([PRIOR_MEAN]), FAMILIES[family][0])


def slope(function, q):
    return (function(q.step(np.array([1e-5]))) - function(q.step(np.array([-1e-5])))) / 2e-5


@families
@pytest.mark.parametrize("mean", [0.2, PRIOR_MEAN, 3.0])
def test_kl_matches_quadrature(family, mean):
    q, p = FAMILIES[family][1](mean), FAMILIES[family][2]
    ends = q.ppf([1e-13, 1 - 1e-13])
    kl = integrate.quad(lambda x: q.pdf(x) * (q.logpdf(x) - p.logpdf(x)), *ends)[0]
    assert posterior(family, mean).kl() == pytest.approx(kl, abs=1e-6)


@families
def test_gradients_match_finite_differences(family):
    q = posterior(family, 2.0)
    assert q.kl_gradient() == pytest.approx([slope(family.kl, q)], rel=1e-6)
    score = slope(lambda moved: FAMILIES[family][1](moved.mean[0]).logpdf(1.7), q)
    assert q.score(np.array([1.7])) == pytest.approx([score], rel=1e-6)


@families
def test_samples_follow_the_density(family):
    rng, q = np.random.default_rng(0), posterior(family, 2.0)
    samples = [q.sample(rng)[0] for _ in range(2000)]
    assert stats.kstest(samples, FAMILIES[family][1](2.0).cdf).pvalue > 0.01


def test_a_product_moves_each_block_in_its_own_coordinates():
    parts = (posterior(Gamma, 2.0), posterior(Gaussian, 2.0))
    product = Product(parts)
    assert product.step(np.array([-3.0, -3.0])).mean == pytest.approx([2 * np.exp(-3), -1])
    assert product.kl() == pytest.approx(parts[0].kl() + parts[1].kl())


def test_rescaling_keeps_the_ratios_and_finds_the_least_kl():
    q = tightest(Gamma(np.array([10.0, 30.0]), np.ones(2), 10.0))
    assert q.mean == pytest.approx([0.5, 1.5], rel=1e-4)
