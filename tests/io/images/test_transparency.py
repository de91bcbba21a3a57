"""A channel is alpha where the file says so, in each way that TIFF and PNG have of saying it."""

import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

from segcli.errors import InputError
from segcli.io.images.decoding import read_raster
from segcli.io.labels.masks import read_mask
from segcli.io.labels.priors import read_prior
from segcli.io.labels.scribbles import read_scribbles
from segcli.warnings import collecting
from tests.scenes import raw_png, read_picture, save, scene

PICTURE, MASK, _, STROKES = scene()
WHITES = [np.uint8(255), np.uint16(65535), np.float32(1)]


def write_tiff(path, colours, extras, kinds, white, planar, compression=None):
    samples = np.dstack([colours, *extras]) / 255 * white
    samples = (samples if white == 1 else samples.round()).astype(white.dtype)
    tifffile.imwrite(
        path,
        samples if planar == "contig" else np.moveaxis(samples, 2, 0),
        photometric="rgb" if colours.ndim == 3 else "minisblack",
        planarconfig=planar,
        extrasamples=kinds,
        compression=compression,
    )
    return path


@pytest.mark.parametrize("white", WHITES)
@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("colours", [PICTURE, PICTURE[..., 0]], ids=["rgb", "grey"])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_tiffs_extra_samples(tmp_path, colours, white, planar, compression):
    def read(stored, extras, *kinds):
        path = write_tiff(tmp_path / "a.tif", stored, extras, kinds, white, planar, compression)
        with collecting() as warnings:
            error = np.abs(read_picture(path).astype(int) - np.atleast_3d(colours)).max(axis=2)
        return error, read_raster(path).alpha, len(warnings)

    error, alpha, warnings = read(colours, [MASK], "unspecified")
    assert (error.max(), alpha, warnings) == (0, None, 1)

    cover = np.where(MASK, 255, 128)
    premultiplied = colours * (cover[..., None] if colours.ndim == 3 else cover) / 255
    for error, alpha, _ in (
        read(colours, [cover], "unassalpha"),
        read(premultiplied, [cover], "assocalpha"),
        read(colours, [255 - MASK, cover], "unspecified", "unassalpha"),
        read(colours, [cover, 255 - MASK], "unassalpha", "unspecified"),
    ):
        assert error.max() <= 2 and np.allclose(alpha / white, cover / 255, atol=0.01)


def test_a_fourth_sample_that_no_tag_describes_is_not_alpha(tmp_path):
    path = save(tmp_path / "a.tif", np.dstack([PICTURE, MASK]))
    extra_samples, private = (struct.pack("<HH", tag, 3) for tag in (338, 65000))
    path.write_bytes(path.read_bytes().replace(extra_samples, private, 1))
    assert (read_picture(path) == PICTURE).all()


def test_a_mask_of_two_channels_is_refused(tmp_path):
    path = write_tiff(tmp_path / "a.tif", 255 - MASK, [MASK], [0], np.uint8(255), "contig")
    with pytest.raises(InputError, match="two channels"):
        read_mask(path)


@pytest.mark.parametrize("white", [np.True_, *WHITES])
def test_a_map_that_shows_zero_as_white_means_what_it_stores(tmp_path, white):
    tifffile.imwrite(tmp_path / "a.tif", (MASK > 0) * white, photometric="miniswhite")
    assert (read_mask(tmp_path / "a.tif") == MASK).all()
    assert (read_prior(tmp_path / "a.tif") == (MASK > 0)).all()


@pytest.mark.parametrize(
    ("depth", "channels"), [(1, 1), (2, 1), (4, 1), (8, 1), (16, 1), (8, 3), (16, 3)]
)
def test_a_png_may_name_one_transparent_colour(tmp_path, depth, channels):
    key = {1: 1, 16: 0x0102}.get(depth, 2)
    values = np.full((60, 80, channels), key)
    values[MASK > 0, -1] = key - 1  # in 16 bits, only the low byte of one channel differs
    bits = (values[..., None] >> np.arange(depth)[::-1] & 1).reshape(60, -1)
    transparency = b"tRNS" + struct.pack(">H", key) * channels
    path = tmp_path / "a.png"
    path.write_bytes(raw_png(80, 60, depth, channels - 1, np.packbits(bits, axis=1), transparency))
    assert (read_raster(path).alpha == MASK).all() and (read_picture(path)[MASK == 0] == 128).all()


@pytest.mark.parametrize("name", ["a.png", "a.gif"])
def test_a_cutout_with_a_transparent_colour_or_index(tmp_path, name):
    flat = Image.fromarray(np.where(MASK[..., None], PICTURE // 64 * 64, np.uint8([0, 255, 0])))
    indexed = flat.quantize()
    path = save(tmp_path / name, indexed, transparency=indexed.getpixel((0, 0)))
    keyed = save(tmp_path / "b.png", flat, transparency=(0, 255, 0))
    assert (read_mask(path) == MASK).all() and (read_mask(keyed) == MASK).all()


def test_transparent_black_changes_no_labels(tmp_path):
    strokes = save(tmp_path / "s.png", STROKES, transparency=0)
    assert (read_scribbles(strokes) == np.uint8([128, 255, 0])[STROKES]).all()
    chance = PICTURE[..., 0] * (MASK > 0)
    assert np.allclose(read_prior(save(tmp_path / "p.png", chance, transparency=0)), chance / 255)


def test_an_alpha_of_zero_throughout(tmp_path):
    def hidden(colours):
        return save(tmp_path / "a.png", np.dstack([colours, 0 * MASK]))

    for colours in (PICTURE, PICTURE[..., 0], np.full_like(PICTURE, 255)):
        assert not read_mask(hidden(colours)).any()  # an empty cutout or layer
    assert (read_mask(hidden(MASK)) == MASK).all() and (
        read_picture(hidden(PICTURE)) == PICTURE
    ).all()
    assert (read_scribbles(hidden(0 * PICTURE)) == 128).all()
