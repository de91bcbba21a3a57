import numpy as np
import pytest

from segcli.io.models.file import load_model
from segcli.model.correction import correct

ROWS, COLUMNS = np.indices((150, 200))


def disc(x, y, radius):
    return np.hypot(COLUMNS - x, ROWS - y) < radius


OBJECT, FAR_SPECK = disc(70, 75, 40), disc(190, 8, 5)


def corrected(mask, stroke, label):
    colours = np.where(OBJECT[..., None], (220, 150, 60), (25, 40, 90))
    picture = (colours + np.random.default_rng(0).normal(0, 6, colours.shape)).clip(0, 255)
    strokes = np.where(stroke, label, 128).astype(np.uint8)
    return correct(load_model().open(picture.astype(np.uint8)), mask, strokes)


@pytest.mark.parametrize(
    ("error", "stroke", "label"),
    [
        pytest.param(disc(160, 110, 28), disc(160, 110, 1), 0, id="stray blob"),
        pytest.param(disc(115, 75, 18) & ~OBJECT, disc(120, 75, 3), 0, id="bulge"),
        pytest.param(disc(70, 75, 20), disc(72, 70, 1), 255, id="hole"),
        pytest.param(disc(35, 75, 18) & OBJECT, disc(42, 75, 3), 255, id="bite"),
    ],
)
def test_one_stroke_mends_its_error_and_no_other(error, stroke, label):
    expected = OBJECT | FAR_SPECK
    result = corrected(expected ^ error, stroke, label)
    assert np.count_nonzero(result != expected) <= 0.02 * error.sum()
    assert result[FAR_SPECK].all()


def test_a_stray_blob_goes_whole_even_if_it_looks_like_the_object():
    other = disc(160, 90, 20)
    picture = np.where((OBJECT | other)[..., None], (220, 150, 60), (25, 40, 90)).astype(np.uint8)
    strokes = np.where(disc(160, 90, 1), 0, 128).astype(np.uint8)
    assert np.array_equal(correct(load_model().open(picture), OBJECT | other, strokes), OBJECT)
    strokes[disc(172, 90, 3)] = 255
    assert correct(load_model().open(picture), OBJECT | other, strokes)[disc(172, 90, 6)].all()


def test_a_stroke_that_agrees_changes_nothing():
    mask = OBJECT | disc(115, 75, 18)
    assert np.array_equal(corrected(mask, disc(100, 75, 3), 255), mask)


def test_a_stroke_is_obeyed_against_the_evidence():
    stroke = disc(105, 75, 3)
    result = corrected(OBJECT, stroke, 0)
    assert not result[stroke].any()
    assert result[disc(60, 75, 25)].all()


def test_an_empty_mask_grows_from_a_stroke():
    result = corrected(np.zeros_like(OBJECT), (abs(ROWS - 75) < 2) & disc(70, 75, 30), 255)
    assert np.mean(result != OBJECT) < 0.01
