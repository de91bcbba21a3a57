import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from segcli.decoders.segmentation import Segmentation
from segcli.model.cleanup import Cleanup

OPEN = np.full((12, 12), 128, np.uint8)
masks = arrays(bool, OPEN.shape, fill=st.nothing())


def picture_of(text):
    return np.array([[int(c.replace(".", "0")) for c in row] for row in text.split()], np.uint8)


@given(masks, st.integers(0, 6), st.integers(0, 6), st.booleans())
def test_no_speck_or_small_hole_is_left(mask, least, hole, largest):
    result = Cleanup(least, hole, largest)(Segmentation.of_mask(mask), OPEN)
    components, count = ndimage.label(result.mask, np.ones((3, 3)))
    holes, _ = ndimage.label(ndimage.binary_fill_holes(result.mask) & ~result.mask)
    assert (np.bincount(components.ravel())[1:] >= least).all() and (count <= 1 or not largest)
    assert (np.bincount(holes.ravel())[1:] > hole).all()
    assert ((result.confidence() > 0.5) == result.mask).all()


@given(masks, masks)
def test_no_mark_is_overruled(mask, marked):
    marks = np.where(marked, mask * np.uint8(255), OPEN)
    result = Cleanup(500, 500, largest=True)(Segmentation.of_mask(mask), marks)
    assert (result.mask == mask)[marked].all()


@pytest.mark.parametrize(
    ("cleanup", "before", "after"),
    [
        (Cleanup(min_area=2), "1.11 ....", "..11 ...."),
        (Cleanup(min_area=2), "1... .1..", "1... .1.."),  # corners connect
        (Cleanup(fill_holes=1), "111111 1.1..1 111111", "111111 111..1 111111"),
        (Cleanup(fill_holes=9), "1.1 111", "1.1 111"),  # a bay is no hole
        (Cleanup(min_area=2), "111 121 111", "111 111 111"),
        (Cleanup(fill_holes=9), "11111 12221 12.21 12221", "11111 12221 12221 12221"),
        (Cleanup(largest=True), "11.1.2.22", "11.....22"),
    ],
)
def test_examples(cleanup, before, after):
    labels = picture_of(before)
    found = Segmentation(labels, classes=("a", "b", "c"))
    assert (cleanup(found, np.full_like(labels, 128)).labels == picture_of(after)).all()
