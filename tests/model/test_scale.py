"""A picture's own detail says whether it is the same view at another size, or a wider field."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import segcli
from segcli import InputError
from segcli.imaging.image import Image as Stored
from segcli.imaging.spectrum import spectrum
from segcli.plan.scale import Reference, magnification
from tests.fields import discs, iou, learn


def textured(seed, count=3, shape=(72, 96)):
    """Only their grain tells the discs from their background."""
    mask = discs(seed, count, shape)
    values = np.random.default_rng(seed).normal(128, np.where(mask, 30, 8))
    return values.clip(0, 255).astype(np.uint8), mask


def crop(seed):
    """A faint disc in the middle of a mottled square."""
    rng, (rows, columns) = np.random.default_rng(seed), np.indices((64, 64))
    mask = np.hypot(rows - 32, columns - 32) < rng.uniform(14, 22)
    mottle = gaussian_filter(rng.normal(size=mask.shape), 3)
    return rng.normal(110 + 19 * mottle / mottle.std() + 25 * mask, 6).astype(np.uint8), mask


def resized(picture, mask, factor):
    size = tuple(round(factor * side) for side in mask.shape[::-1])
    return tuple(np.asarray(Image.fromarray(each).resize(size)) for each in (picture, mask))


def score(model, picture, mask):
    return iou(model.segment(picture).mask, mask)


@pytest.fixture(scope="module")
def fields():
    return learn(map(textured, range(4)))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    path = tmp_path_factory.mktemp("photos") / "m.json"
    learn(map(crop, range(8)), photos=True).save(path)
    return segcli.load_model(path)


@pytest.mark.parametrize("factor", [2, 3.5, 6])
def test_an_enlarged_field_is_the_same_view(fields, factor):
    assert score(fields, *resized(*textured(9), factor)) > score(fields, *textured(9)) - 0.08 > 0.8


def test_an_enlarged_field_need_not_have_the_same_frame(fields):
    assert score(fields, *resized(*textured(9, 4, (60, 200)), 3)) > 0.75


@pytest.mark.parametrize(("count", "shape"), [(30, (216, 288)), (2, (288, 384)), (1, (36, 48))])
def test_a_wider_or_narrower_field_keeps_its_scale(fields, count, shape):
    assert score(fields, *textured(9, count, shape)) > 0.8


@pytest.mark.parametrize("blur", [0.8, 1.2])
@pytest.mark.parametrize("shape", [(144, 192), (216, 288)])
def test_a_soft_wider_field_is_no_enlargement(blur, shape):
    def spotted(seed, shape):
        count = shape[0] * shape[1] // 3000
        mask = discs(seed, count, shape) | discs(seed + 50, 4 * count, shape, radius=3)
        return np.random.default_rng(seed).normal(60 + 100 * mask, 8)[..., None]

    references = [
        Reference((72, 96), tuple(spectrum(Stored(spotted(seed, (72, 96)))))) for seed in range(4)
    ]
    soft = spectrum(Stored(gaussian_filter(spotted(9, shape), blur)))
    assert magnification(soft, shape, references, least=0) == 1


@pytest.mark.parametrize("shape", [(288, 384), (36, 48), (45, 60)])
def test_a_blank_field_of_any_size_is_empty(fields, shape):
    assert not fields.segment(textured(9, 0, shape)[0]).mask.any()


def test_a_smaller_copy_that_has_lost_the_grain_is_refused(fields):
    with pytest.raises(InputError, match="at 50% of their size, without the fine detail"):
        fields.segment(resized(*textured(9), 0.5)[0])


@pytest.mark.slow
def test_a_smaller_copy_is_enlarged_where_that_is_enough():
    model = learn(map(crop, range(8)), photos=False)
    small, whole = (
        np.mean([score(model, *resized(*crop(seed), factor)) for seed in range(10, 14)])
        for factor in (0.7, 1)
    )
    assert small > whole - 0.1


def test_a_look_for_photos_takes_a_slide_as_more_of_the_same(photos):
    crops = [crop(seed) for seed in range(10, 26)]
    slide = (np.block([[crops[4 * y + x][n] for x in range(4)] for y in range(4)]) for n in (0, 1))
    assert score(photos, *slide) > np.mean([score(photos, *each) for each in crops]) - 0.15 > 0.5


@pytest.mark.parametrize("factor", [0.5, 4])
def test_a_resized_photo_is_the_same_view(photos, factor):
    assert np.mean([score(photos, *resized(*crop(seed), factor)) for seed in range(10, 16)]) > 0.5


def test_a_large_pictures_spectrum_is_that_of_its_parts():
    noise = np.random.default_rng(0).normal(size=(1200, 1200, 1))
    whole, part = (spectrum(Stored(each)) for each in (noise, noise[:400, :400]))
    assert np.allclose(whole[:9], part[:9], atol=0.2)
