from functools import cache

import numpy as np
import pytest
from scipy.ndimage import binary_erosion, distance_transform_edt, gaussian_filter

from segcli.imaging.matting import alpha as matting
from segcli.imaging.matting import foreground
from segcli.imaging.matting.alpha import matte
from segcli.imaging.matting.foreground import soft_cutout
from segcli.imaging.matting.laplacian import Laplacian

SHAPE = (200, 280)
ORANGE, BLUE = np.array([220, 140, 60]), np.array([40, 90, 170])


@cache
def composite(hairy, seed=0):
    """A textured disc on another texture: the picture, its true alpha and the object's colours."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices(SHAPE) - np.reshape(SHAPE, (2, 1, 1)) / 2
    radius, angle = np.hypot(rows, columns), np.arctan2(rows, columns)
    alpha = (80.5 - radius).clip(0, 1)
    if hairy:
        alpha = np.maximum(alpha, ((88 - radius) / 8).clip(0, 1) * np.sin(30 * angle) ** 2)
    front, back = (
        c + gaussian_filter(rng.normal(0, 80, (*SHAPE, 3)), (3, 3, 0)) for c in (ORANGE, BLUE)
    )
    blend = back + alpha[..., None] * (front - back) + rng.normal(0, 1, front.shape)
    return blend.round().clip(0, 255).astype(np.uint8), alpha, front


def trimap_of(alpha):
    sure = [binary_erosion(side, iterations=5, border_value=1) for side in (alpha == 1, alpha == 0)]
    return np.select(sure, [255, 0], 128).astype(np.uint8)


def solved(picture, mask, marks=None, is_trimap=False):
    """Alpha from 0 to 1, for inputs that may not be written to."""
    marks = np.full(mask.shape, 128, np.uint8) if marks is None else marks
    inputs = [
        picture.copy(),
        mask.copy(),
        np.where(mask, 0.9, 0.1).astype(np.float32),
        marks.copy(),
    ]
    for each in inputs:
        each.flags.writeable = False
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        alpha = matte(*inputs, is_trimap=is_trimap)
    assert alpha.dtype == np.uint8 and alpha.shape == mask.shape
    assert (alpha == marks)[marks != 128].all()
    return alpha / 255


@pytest.fixture(params=["whole", "shrunk"])
def size(request, monkeypatch):
    """Also as a picture that is too large to take whole."""
    if request.param == "shrunk":
        monkeypatch.setattr(matting, "_PIXELS", 8000)
        monkeypatch.setattr(foreground, "_PIXELS", 8000)


@pytest.mark.parametrize("is_trimap", [True, False])
def test_hair_is_recovered(size, is_trimap):
    picture, truth, _ = composite(hairy=True)
    trimap, mask = trimap_of(truth), truth > 0.5
    alpha = solved(picture, mask, trimap if is_trimap else None, is_trimap)
    assert np.abs(alpha - truth).sum() < 0.4 * np.abs(mask - truth).sum()


def test_a_trimap_lets_colour_overrule_the_mask():
    picture, truth, _ = composite(hairy=False)
    alpha = solved(picture, np.roll(truth > 0.5, 4, axis=1), trimap_of(truth), is_trimap=True)
    assert np.abs(alpha - truth).max() < 0.25


def test_a_crisp_object_gets_an_antialiased_edge_and_no_haze(size):
    picture, truth, _ = composite(hairy=False)
    mask = truth > 0.5
    alpha, rim = solved(picture, mask), (truth > 0) & (truth < 1)
    assert (alpha == mask)[distance_transform_edt(~rim) > 6].all()
    assert np.abs(alpha - truth)[rim].mean() < 0.08


@pytest.mark.parametrize("contrast", [0, 1])
def test_small_and_thin_parts_stay(size, contrast):
    mask = composite(hairy=False)[1] > 0.5
    cell, leg, hole = np.s_[10:12, 10:12], np.s_[100:102, 225:275], np.s_[90:92, 140:142]
    mask[cell], mask[100:102, 200:275], mask[hole] = True, True, False
    alpha = solved((BLUE + contrast * mask[..., None] * (ORANGE - BLUE)).astype(np.uint8), mask)
    assert alpha[cell].min() > 0.9 and alpha[leg].min() > 0.9 and alpha[hole].max() < 0.1


def test_where_colour_says_nothing_the_mask_stands():
    mask = composite(hairy=False)[1] > 0.5
    alpha = solved(np.full((*SHAPE, 3), 90, np.uint8), mask)
    assert ((alpha > 0.5) != mask).mean() < 0.002


@pytest.mark.parametrize("is_trimap", [True, False])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 2), (23, 31)])
@pytest.mark.parametrize("pixels", [20, 10**6])
def test_any_picture_mask_and_marks_will_do(monkeypatch, pixels, shape, is_trimap):
    monkeypatch.setattr(matting, "_PIXELS", pixels)
    monkeypatch.setattr(foreground, "_PIXELS", pixels)
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, (*shape, 3), np.uint8)
    marks = rng.choice(np.array([0, 128, 128, 255], np.uint8), shape)
    for picture in (noise, noise[..., [0, 0, 0]], noise * 0, noise | 255):
        mask = rng.random(shape) < 0.5
        solved(picture, mask, None, is_trimap)
        alpha = solved(picture, (mask | (marks == 255)) & (marks != 0), marks, is_trimap)
        soft_cutout(picture, np.rint(255 * alpha).astype(np.uint8))
    for whole in (np.zeros(shape, bool), np.ones(shape, bool)):
        assert (solved(noise, whole, None, is_trimap) == whole).all()
    solved(noise, marks == 255, marks // 255 * np.uint8(255), is_trimap)


def test_the_same_input_gives_the_same_matte():
    picture, truth, _ = composite(hairy=True)
    assert (solved(picture, truth > 0.5) == solved(picture, truth > 0.5)).all()


def test_the_laplacian_finds_an_alpha_that_is_linear_in_colour():
    colours = np.random.default_rng(0).random((3, 12, 12), np.float32)
    truth = (colours[0] - colours[1] + colours[2] + 1) / 3
    unknown = np.pad(np.ones((6, 6), bool), 3)
    nothing = np.zeros(36, np.float32)
    alpha = Laplacian(colours, unknown, truth).solve(nothing, nothing)
    assert np.abs(alpha - truth[unknown]).max() < 0.02


def test_the_cutout_holds_none_of_the_old_background(size):
    picture, truth, front = composite(hairy=True)
    alpha = np.rint(255 * truth).astype(np.uint8)
    rgba = soft_cutout(picture, alpha)
    assert (rgba[..., 3] == alpha).all() and (rgba[..., :3] == picture)[alpha == 255].all()
    blended = (alpha > 0) & (alpha < 255)
    assert np.abs(picture - front)[blended].mean() > 50
    assert np.abs(rgba[..., :3] - front)[blended].mean() < 8
    assert np.abs(rgba[alpha == 0, :3] - ORANGE).max() < 30


@pytest.mark.parametrize("level", [0, 3, 128, 255])
def test_an_even_alpha_is_kept(level):
    picture = composite(hairy=False)[0]
    with np.errstate(divide="raise", invalid="raise"):
        assert (soft_cutout(picture, np.full(SHAPE, level, np.uint8))[..., 3] == level).all()
