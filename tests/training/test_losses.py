import numpy as np
import pytest

from segcli.batch.losses import load_loss
from segcli.decoders.segmentation import expected_object_loss
from segcli.errors import InputError
from segcli.imaging.classes import as_classes
from segcli.metrics.losses import LOSSES, boundary, grabcut, pascal, takes_objects
from segcli.metrics.truth import Truth

LABELS = np.uint8([[255, 255, 255, 128, 128, 0, 0, 0]])
MARKS = np.uint8([[255, 128, 128, 128, 128, 128, 128, 0]])
MASK = np.array([[1, 0, 1, 1, 1, 1, 0, 0]], bool)


@pytest.mark.parametrize(
    ("mixed", "wrong_share", "iou"),
    [("ignore", 2 / 4, 2 / 4), ("background", 4 / 6, 2 / 6), ("foreground", 2 / 6, 4 / 6)],
)
def test_each_convention_for_mixed_pixels(mixed, wrong_share, iou):
    truth = Truth(as_classes(LABELS, mixed), marks=MARKS)
    assert truth.score(grabcut, MASK) == pytest.approx(wrong_share)
    assert truth.score(pascal, MASK) == pytest.approx(1 - iou)


@pytest.mark.parametrize("loss", [grabcut, pascal, boundary])
def test_nothing_to_find_and_nothing_found_is_no_loss(loss):
    empty = np.zeros((5, 5), np.uint8)
    assert Truth(empty, marks=empty).score(loss, empty > 0) == 0


@pytest.mark.parametrize(("shift", "expected"), [(0, 0), (2, 0), (3, 0.5), (4, 1)])
def test_outlines_match_within_two_pixels(shift, expected):
    columns = np.tile(np.arange(30), (10, 1))
    assert boundary(columns >= 10 + shift, columns >= 10) == expected


@pytest.mark.parametrize("value", [-0.1, 1.5, np.nan, None, "0.5", np.zeros(2)])
def test_a_loss_must_be_a_number_from_zero_to_one(value):
    with pytest.raises(InputError, match=r"returned .* \[0, 1\]"):
        Truth(as_classes(LABELS), marks=MARKS).score(lambda mask, truth: value, MASK)


def test_a_plain_loss_sees_no_error_on_ignored_pixels():
    assert Truth(as_classes(LABELS), marks=MARKS).score(lambda m, t: np.mean(m != t), MASK) == 2 / 8


@pytest.mark.parametrize("name", ["iou", "no_such_module:loss", "math:nothing", "math:pi"])
def test_a_loss_that_cannot_be_found_is_named(name):
    with pytest.raises(InputError, match=name):
        load_loss(name)


def test_a_loss_that_works_in_place_spoils_nothing():
    def careless(mask, truth, unknown):
        unknown &= mask != truth
        return unknown.mean()

    truth = Truth(as_classes(LABELS), marks=MARKS)
    truth.score(careless, MASK)
    assert truth.score(grabcut, MASK) == 2 / 4


def test_brier_counts_the_open_unmixed_pixels():
    chances = np.array([[0, 0.5, 1, 0, 0, 0.5, 0, 1]])
    assert Truth(as_classes(LABELS), marks=MARKS).brier(np.ones_like(MARKS), chances) == 0.5 / 4


def test_doubt_is_the_expected_pascal_loss():
    assert expected_object_loss(np.array([1, 0.75, 0.25, 0])) == pytest.approx(0.5 / 2.25)
    assert expected_object_loss(np.array([1.0, 0])) == 0
    assert expected_object_loss(np.zeros(3)) == 1


@pytest.mark.parametrize(
    ("loss", "is_of_objects"),
    [
        (lambda mask, truth: mask.mean(), False),
        (lambda mask, truth: min(abs(mask.sum() - truth.sum()) / truth.sum(), 1), False),
        (lambda mask, truth: np.mean(mask != truth), False),
        (lambda found, true: abs(found.max() - true.max()) / 100, True),
        (LOSSES["objects"], True),
        (LOSSES["count"], True),
    ],
)
def test_a_loss_of_objects_is_told_from_one_of_masks(loss, is_of_objects):
    assert takes_objects(loss) == is_of_objects
