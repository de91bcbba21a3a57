import numpy as np
import pytest

from segcli.editor.correction import correct
from segcli.model.loading import load_model

ROWS, COLUMNS = np.indices((150, 200))


def disc(x, y, radius):
    return np.hypot(COLUMNS - x, ROWS - y) < radius


OBJECT, FAR_SPECK = disc(70, 75, 40), disc(190, 8, 5)


def mended(picture, labels, stroke, label, held=None):
    held = np.where(stroke, label, 255 if held is None else held).astype(np.uint8)
    session = load_model().open(picture.astype(np.uint8))
    return correct(session, labels.astype(np.uint8), stroke, label, held)


def corrected(mask, stroke, label):
    colours = np.where(OBJECT[..., None], (220, 150, 60), (25, 40, 90))
    picture = (colours + np.random.default_rng(0).normal(0, 6, colours.shape)).clip(0, 255)
    return mended(picture, mask, stroke, label) > 0


@pytest.mark.parametrize(
    ("error", "stroke", "label"),
    [
        pytest.param(disc(160, 110, 28), disc(160, 110, 1), 0, id="stray blob"),
        pytest.param(disc(115, 75, 18) & ~OBJECT, disc(120, 75, 3), 0, id="bulge"),
        pytest.param(disc(70, 75, 20), disc(72, 70, 1), 1, id="hole"),
        pytest.param(disc(35, 75, 18) & OBJECT, disc(42, 75, 3), 1, id="bite"),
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
    assert np.array_equal(mended(picture, OBJECT | other, disc(160, 90, 1), 0), OBJECT)
    held = np.where(disc(172, 90, 3), 1, 255)
    assert mended(picture, OBJECT | other, disc(160, 90, 1), 0, held)[disc(172, 90, 3)].all()


def test_a_stroke_that_agrees_changes_nothing():
    mask = OBJECT | disc(115, 75, 18)
    assert np.array_equal(corrected(mask, disc(100, 75, 3), 1), mask)


def test_a_stroke_is_obeyed_against_the_evidence():
    stroke = disc(105, 75, 3)
    result = corrected(OBJECT, stroke, 0)
    assert not result[stroke].any()
    assert result[disc(60, 75, 25)].all()


def test_an_empty_mask_grows_from_a_stroke():
    result = corrected(np.zeros_like(OBJECT), (abs(ROWS - 75) < 2) & disc(70, 75, 30), 1)
    assert np.mean(result != OBJECT) < 0.01


def test_a_stroke_of_another_class_takes_a_part_that_looks_different_or_else_the_whole():
    nucleus, other = disc(70, 75, 18), disc(160, 90, 20)
    colours = np.array([(25, 40, 90), (220, 150, 60), (120, 20, 110)])
    picture = colours[(OBJECT | other).astype(int) + nucleus]
    assert np.mean((mended(picture, OBJECT, disc(70, 75, 4), 2) == 2) != nucleus) < 0.001
    assert np.array_equal(mended(picture, OBJECT | other, disc(160, 90, 3), 2) == 2, other)
