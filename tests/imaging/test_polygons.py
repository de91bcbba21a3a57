import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageDraw
from pycocotools import mask as reference

from segcli.imaging.instances import Instance, components_of, number_map
from segcli.imaging.polygons import as_one, filled, outlines

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def drawn(polygons, shape):
    return number_map([filled(polygons, shape)], shape) > 0


def by_pycocotools(polygons, shape):
    lists = [each.ravel().tolist() for each in polygons]
    return reference.decode(reference.merge(reference.frPyObjects(lists, *shape))) > 0


def by_pillow(polygons, shape):
    canvas = Image.new("1", shape[::-1])
    for each in polygons:
        ImageDraw.Draw(canvas).polygon(each.ravel().tolist(), fill=1, outline=1)
    return np.asarray(canvas)


@settings(max_examples=200)
@given(
    arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12), fill=st.nothing()).filter(
        np.any
    ),
    st.sampled_from([1, 3]),
)
def test_every_reader_gets_the_same_pixels_back(cells, zoom):
    mask = cells.repeat(zoom, 0).repeat(zoom, 1)
    polygons = [each.round(2) for each in outlines(Instance.of(mask))]
    assert len(polygons) == len(components_of(mask))
    for draw in (drawn, by_pycocotools, by_pillow):
        assert (draw(polygons, mask.shape) == mask).all()
    assert (drawn([as_one(polygons)], mask.shape) == mask).all()


def test_a_straight_side_needs_two_points():
    (polygon,) = outlines(Instance(np.ones((50, 90), bool), top=5, left=7))
    assert len(polygon) == 8
    assert np.allclose([polygon.min(0), polygon.max(0)], [[7, 5], [97, 55]], atol=0.05)


def test_a_polygon_that_leaves_the_picture_is_drawn_as_pycocotools_does():
    triangle = [np.array([[-20.3, 5.1], [70.2, -9.4], [31.7, 66.6]])]
    ours, theirs = drawn(triangle, (40, 50)), by_pycocotools(triangle, (40, 50))
    assert ours.sum() > 1000 and (ours != theirs).sum() < 10
