import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from segcli.prompts.patches import exact_patch, polygon_patch, stroke_patch

SHAPE, WHOLE = (20, 30), np.s_[0:20, 0:30]
CENTRES = np.argwhere(np.ones(SHAPE))[:, ::-1] + 0.5
SEEDS = st.integers(0, 10**6)


def points(seed, count):
    """Some lie off the picture."""
    return np.random.default_rng(seed).uniform(-10, 40, (count, 2))


@given(SEEDS, st.integers(3, 7))
def test_a_polygon_holds_the_centres_that_matplotlib_finds_inside(seed, count):
    corners = points(seed, count)
    expected = Path(corners).contains_points(CENTRES).reshape(SHAPE)
    assert np.array_equal(polygon_patch(corners, SHAPE).within(WHOLE), expected)


@given(SEEDS, st.floats(0.5, 9))
def test_a_brush_covers_the_centres_within_its_radius(seed, radius):
    ends = points(seed, 2)
    path = np.linspace(*ends, 2000)
    away = np.linalg.norm(CENTRES[:, None] - path, axis=2).min(axis=1).reshape(SHAPE) - radius
    for patch, slack in ((exact_patch, 0.02), (stroke_patch, 2.5)):
        covered = patch(ends, radius, SHAPE).within(WHOLE)
        assert covered[away < -slack].all() and not covered[away > slack].any()
