"""Work that goes block by block gives what libraries give for the whole."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import gaussian_filter
from skimage.measure import regionprops

from segcli.imaging import lazy
from segcli.imaging.classes import resize_classes
from segcli.imaging.components import numbered_components
from segcli.imaging.image import Image
from segcli.imaging.measures import table_of
from segcli.imaging.numbered import connected
from segcli.imaging.resize import resize, resize_labels, resize_values
from segcli.imaging.rings import polygons_of
from segcli.imaging.tiles import whole

RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(lazy.BLOCK_SIDES, 2, 7), patch.setitem(lazy.BLOCK_SIDES, 3, 6)
        yield


def windowed(values, axes):
    return lazy.lazy(values.shape[:axes], values.dtype, values.__getitem__, values.shape[axes:])


def blobs(shape):
    smooth = gaussian_filter(RNG.normal(size=shape), 1.2)
    return np.digitize(smooth / smooth.std(), [0.6, 1.3]).astype(np.uint8)


@pytest.mark.parametrize("shape", [(12, 9), (40, 31), (77, 100), (40, 9)])
def test_resizing_by_window_gives_pillows_numbers(shape):
    colours, floats = RNG.integers(0, 256, (40, 31, 3), np.uint8), RNG.random((40, 31), np.float32)
    labels = blobs((40, 31))
    for function, values in (
        (resize_values, colours),
        (resize_classes, labels),
        (resize_labels, labels),
    ):
        assert np.array_equal(
            lazy.in_memory(function(windowed(values, 2), shape)), function(values, shape)
        )
    assert np.allclose(lazy.in_memory(resize(windowed(floats, 2), shape)), resize(floats, shape))


@pytest.mark.parametrize("shape", [(50, 61), (15, 20, 17)])
@pytest.mark.parametrize("at_corners", [True, False])
def test_components_are_neither_cut_nor_counted_twice(shape, at_corners):
    labels = blobs(shape)
    found = connected(windowed(labels, len(shape)), ("none", "a", "b"), at_corners)
    numbers = lazy.in_memory(found.numbers)
    assert np.array_equal(numbers, numbered_components(labels, at_corners))
    assert [*found.labels] == ["-ab"[labels.flat[each]] for each in found.firsts]


@pytest.mark.parametrize("shape", [(50, 61), (15, 20, 17)])
def test_measures_are_those_of_regionprops(shape):
    objects, values = connected(blobs(shape), ()), RNG.integers(0, 999, (*shape, 2))
    table, regions = table_of(objects, Image(values)), regionprops(objects.numbers, values)
    names = {
        "x": lambda e: e.centroid[-1],
        "y": lambda e: e.centroid[-2],
        "x1": lambda e: e.bbox[-1],
    }
    names |= {"mean_2": lambda e: e.intensity_mean[1], "major_axis": lambda e: e.axis_major_length}
    names |= {"diameter": lambda e: e.equivalent_diameter_area}
    if len(shape) == 2:
        names |= {"area": lambda e: e.area, "perimeter": lambda e: e.perimeter}
        names |= {"minor_axis": lambda e: e.axis_minor_length}
    else:
        names |= {"volume": lambda e: e.area, "z": lambda e: e.centroid[0]}
    for name, measure in names.items():
        assert np.allclose(table[name], [*map(measure, regions)], atol=0.006), name
    inner = objects.numbers[(slice(1, -1),) * len(shape)]
    assert [*table["touches_edge"]] == [(inner == e.label).sum() < e.area for e in regions]


@given(arrays(bool, (9, 10), fill=st.nothing()))
def test_outlines_are_valid_polygons_that_cover_exactly_their_pixels(mask):
    polygons = polygons_of(mask, True, whole(mask.shape))
    found = shapely.MultiPolygon([(each[0], each[1:]) for each in polygons])
    y, x = np.indices(mask.shape) + 0.5
    assert found.is_valid and found.area == mask.sum()
    assert np.array_equal(shapely.contains_xy(found, x, y), mask)


def test_a_lazy_array_refuses_to_be_used_whole():
    values = windowed(np.zeros((3, 3)), 2)
    for use in np.asarray, np.sum, lambda each: each == 0:
        with pytest.raises(TypeError, match="by window"):
            use(values)
