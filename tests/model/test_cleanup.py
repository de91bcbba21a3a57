from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from segcli.decoders.segmentation import Segmentation
from segcli.imaging.instances import instances_in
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


def with_objects(text):
    """Objects 1 to 4 are of the class b, and the others of c."""
    numbers = picture_of(text)
    labels = np.uint8(numbers > 0) + (numbers > 4)
    objects = [replace(each, label="bc"[n > 4], score=n / 10) for n, each in instances_in(numbers)]
    return Segmentation(labels, objects, ("a", "b", "c"))


def as_picture(found):
    """Each object shows its first number, which its score remembers."""
    first = [0, *(round(10 * each.score) for each in found.known_objects)]
    return np.take(first, found.instances)


@pytest.mark.parametrize(
    ("cleanup", "before", "after"),
    [
        (Cleanup(min_area=2), "1112 1133", "111. 1133"),
        (Cleanup(min_area=2), "111 151 111", "111 1.1 111"),
        (Cleanup(min_area=2, fill_holes=1), "111 151 111", "111 111 111"),
        (Cleanup(largest=True), "1222566", ".222.66"),
        (Cleanup(largest=True), "1122", "11.."),
        (Cleanup(fill_holes=1), "222111 2.21.1 222111", "222111 222111 222111"),
        (Cleanup(fill_holes=9), "112 1.2 332", "112 1.2 332"),  # a gap between objects
        (Cleanup(fill_holes=9), "1111 1.51 1111", "1111 1151 1111"),
    ],
)
def test_known_objects_are_cleaned_one_by_one(cleanup, before, after):
    found = with_objects(before)
    cleaned = cleanup(found, np.full_like(found.labels, 128))
    assert (as_picture(cleaned) == picture_of(after)).all()
    assert (cleaned.labels == with_objects(after).labels).all()


def test_a_marked_object_stays():
    marks = np.array([[128, 128, 255, 128]], np.uint8)
    assert as_picture(Cleanup(min_area=2)(with_objects("1123"), marks)).tolist() == [[1, 1, 2, 0]]


def test_known_objects_follow_validity_and_new_labels():
    found = with_objects("1122.3")
    assert as_picture(found.within(picture_of("11.11.") > 0)).tolist() == [[1, 1, 0, 2, 0, 0]]
    assert as_picture(found.relabelled(picture_of(".1111."))).tolist() == [[0, 1, 2, 2, 2, 0]]
