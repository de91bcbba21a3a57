import pickle

import numpy as np
import pytest

from segcli.imaging.tiles import tiles
from segcli.imaging.view import View

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("dtype", "bytes_a_pixel"), [(np.uint8, 3 + 1), (np.uint16, 3 + 6 + 1)])
def test_a_view_pickles_its_pixels_once_and_nothing_that_it_has_computed(dtype, bytes_a_pixel):
    view = View.of(RNG.integers(0, 256, (100, 100, 3), dtype), valid=RNG.random((100, 100)) < 0.9)
    filled, small = view.image.filled, view.scaled((50, 50))
    data = pickle.dumps(view)
    assert len(data) < bytes_a_pixel * 100**2 + 1000
    again = pickle.loads(data)
    assert np.array_equal(again.image.filled, filled)
    assert np.array_equal(again.scaled((50, 50)).picture, small.picture)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(("channels", "shown"), [(2, [0, 1, 0]), (7, [0, 1, 2])])
def test_an_image_keeps_the_channels_that_are_not_shown(dtype, channels, shown):
    values = RNG.integers(0, 256, (20, 30, channels), dtype)
    view = View.of(values)
    assert np.array_equal(view.image.values, values)
    assert np.array_equal(view.picture, values[..., shown])


@pytest.mark.parametrize("shape", [(11,), (4, 9), (5, 13, 8)])
def test_tiles_cover_each_pixel_once_in_any_dimension(shape):
    numbers, covered = np.arange(np.prod(shape)).reshape(shape), np.zeros(shape, int)
    for tile, padded, core in tiles(shape, 4, 2):
        covered[tile] += 1
        assert np.array_equal(numbers[padded][core], numbers[tile])
        assert [each.start for each in padded] == [max(each.start - 2, 0) for each in tile]
    assert (covered == 1).all()
