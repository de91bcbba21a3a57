import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from segcli.imaging.cutout import cutout
from segcli.imaging.labels import Labels
from segcli.imaging.overlay import OUTLINE, overlay
from tests.scenes import scene

PICTURE, MASK = scene().picture, scene().mask > 0


def test_a_light_object_on_black_keeps_no_dark_fringe():
    cover = gaussian_filter(MASK.astype(float), 0.8)
    picture = (cover[..., None] * (240, 220, 200)).astype(np.uint8)
    rgba = cutout(picture, MASK)
    assert picture[MASK].min() < 130
    assert np.abs(rgba[..., :3] - np.array([240, 220, 200])).max() < 25  # transparent pixels too


@pytest.mark.parametrize("mask", [MASK, MASK & False, MASK | True, np.eye(60, 80, dtype=bool)])
def test_alpha_follows_the_mask(mask):
    alpha = cutout(PICTURE, mask)[..., 3]
    assert (alpha[mask] >= 128).all() and not alpha[~mask].any()


def test_the_inside_is_untouched():
    rgba = cutout(PICTURE, MASK)
    opaque = rgba[..., 3] == 255
    assert opaque[scene().trimap == 255].all() and (rgba[opaque, :3] == PICTURE[opaque]).all()


def test_tiles_leave_no_seams():
    """Some of these copies lie across a tile's edge."""
    copies = cutout(np.tile(PICTURE, (6, 5, 1)), np.tile(MASK, (6, 5))).astype(int)
    whole = np.tile(cutout(PICTURE, MASK), (6, 5, 1))
    assert np.abs(copies - whole)[whole[..., 3] > 0].max() <= 1


def test_overlay_dims_the_background_and_outlines_the_object():
    drawn, trimap = overlay(PICTURE, Labels(np.uint8(MASK))), scene().trimap
    assert (drawn[trimap == 255] == PICTURE[trimap == 255]).all()
    assert drawn[trimap == 0].mean() < 0.8 * PICTURE[trimap == 0].mean()
    assert tuple(drawn[28, 36 + 15]) == OUTLINE
