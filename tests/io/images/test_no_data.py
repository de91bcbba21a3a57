"""Pixels that hold no data, and hot pixels, set no scale for the picture on the screen."""

import numpy as np
import pytest
import tifffile

from segcli.imaging.view import as_view
from segcli.io.images.pictures import read_with_raster
from tests.fields import GDAL_NODATA, field

VALUES = field(0)[0]
VALID = np.indices(VALUES.shape)[1] < 70


def read(path, values, tag=None, **options):
    tifffile.imwrite(path, values, extratags=[(GDAL_NODATA, "s", 0, tag)] if tag else [], **options)
    return read_with_raster(path)[0]


@pytest.mark.parametrize(
    ("fill", "tag"),
    [
        (np.float32(-3.4e38), "-3.39999999999999996e+38"),
        (np.float32(-3.4e38), None),
        (np.float32(-1.1), "-1.1"),
        (np.float32("nan"), "nan"),
        (np.float64("inf"), None),
        (np.int16(-9999), "-9999"),
        (np.int16(-9999), None),
        (np.uint16(0), "0"),
        (np.uint16(65535), "65535"),
    ],
)
def test_no_data_is_invalid_and_sets_no_scale(tmp_path, fill, tag):
    view = read(tmp_path / "a.tif", np.where(VALID, VALUES.astype(fill.dtype), fill), tag)
    assert np.array_equal(view.valid, VALID)
    assert np.array_equal(view.picture[:, :70], as_view(VALUES[:, :70]).picture)


def test_a_zero_is_data_unless_the_file_says_otherwise(tmp_path):
    assert read(tmp_path / "a.tif", VALUES * VALID).valid is None
    red = np.dstack([VALUES * VALID, 0 * VALUES, 0 * VALUES])
    assert np.array_equal(read(tmp_path / "a.tif", red, "0", photometric="rgb").valid, VALID)


def test_gdals_mask_page_says_what_is_valid(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(VALUES, metadata=None)
        writer.write(VALID, subfiletype=4, photometric="mask", metadata=None)
    assert np.array_equal(read_with_raster(tmp_path / "a.tif")[0].valid, VALID)


def test_a_masked_array_says_what_is_valid():
    assert np.array_equal(as_view(np.ma.array(VALUES, mask=~VALID)).valid, VALID)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
@pytest.mark.parametrize("level", [0, 500, 4095, 65535])
@pytest.mark.parametrize("place", [np.s_[3, 90], np.s_[2:4, 90:92], np.s_[3, 70::5]])
def test_hot_and_dead_pixels_change_no_other_on_the_screen(dtype, level, place):
    clean = field(0, 200, 320, noise=3)[0].astype(dtype) + (level == 0) * 3000
    spoiled = clean.copy()
    spoiled[place] = level
    assert np.array_equal(as_view(spoiled).picture[4:], as_view(clean).picture[4:])


@pytest.mark.parametrize("level", [0, 65535])
@pytest.mark.parametrize(
    "place", [np.s_[:, 93], np.s_[2:5, 90:93], np.s_[:60:2, 80]], ids=["column", "clump", "thirty"]
)
def test_many_stuck_pixels_change_no_other_on_the_screen(level, place):
    clean = field(0, 30000, 30120, noise=8)[0]
    spoiled = clean.copy()
    spoiled[place] = level
    difference = as_view(spoiled).picture.astype(int) - as_view(clean).picture
    assert np.abs(difference[:, :80]).max() <= 1


def test_a_saturated_bead_in_noise_is_no_stuck_pixel():
    values = field(0, 1000, count=0, noise=5)[0]
    values[10:13, 10:13] = 65535
    assert as_view(values).image.range[1] == 65535


@pytest.mark.parametrize("noise", [0, 5])
@pytest.mark.parametrize("side", [1, 3])
def test_a_few_small_bright_objects_stay_visible(noise, side):
    values = field(0, 1000, count=0, noise=noise)[0]
    values[10 : 10 + side, 10 : 10 + side] = 1100
    picture = as_view(values).picture
    assert picture[10, 10, 0] == 255 and np.median(picture) < 150
