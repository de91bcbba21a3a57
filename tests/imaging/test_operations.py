import numpy as np
import pytest
from scipy.ndimage import maximum_filter
from sklearn.mixture import GaussianMixture

from segcli.imaging.mixture import Mixture, monomials
from segcli.imaging.morphology import dilate
from segcli.prompts.marks import shrink_marks


@pytest.mark.parametrize("radius", [0, 1, 2, 5, 40])
def test_dilation_matches_scipy(radius):
    mask = np.random.default_rng(radius).random((23, 31)) < 0.01
    mask[0, 0] = True
    assert (dilate(mask, radius) == maximum_filter(mask, 2 * radius + 1)).all()


def test_single_marked_pixels_survive_shrinking():
    marks = np.full((400, 600), 128, np.uint8)
    marks[3, 11], marks[391, 592] = 255, 0
    small = shrink_marks(marks, (20, 30))
    assert (small[0, 0], small[19, 29], np.count_nonzero(small != 128)) == (255, 0, 2)


def test_the_mixture_finds_the_density_that_scikit_learn_does():
    rng = np.random.default_rng(0)
    clusters = [rng.normal(size=(400, 3)) @ rng.normal(0, 5, (3, 3)) + c for c in (30, 110, 200)]
    points = np.vstack(clusters)
    reference = GaussianMixture(3, reg_covar=4.0, random_state=0).fit(points)
    found = Mixture.fit(points.T, 3, floor=4.0).log_density(monomials(points.T))
    assert found == pytest.approx(reference.score_samples(points), abs=1e-3)


@pytest.mark.parametrize("count", [1, 3, 500])
def test_the_mixture_takes_flat_colour_and_few_points(count):
    points = np.full((3, count), 77, np.float32)
    density = Mixture.fit(points, 8, floor=4.0).log_density(monomials(points))
    assert density == pytest.approx(-1.5 * np.log(2 * np.pi * 4), abs=1e-3)
