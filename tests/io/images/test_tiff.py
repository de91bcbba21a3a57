"""tifffile reads every kind of TIFF, and gives the picture that Pillow shows."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from segcli.errors import InputError
from segcli.io.images.decoding import read_raster
from tests.scenes import read_picture, save, scene

PICTURE, MASK, *_ = scene()
KINDS = [(mode, "tiff_lzw") for mode in ("1", "L", "P", "PA", "RGB", "CMYK", "YCbCr", "LAB")]
KINDS += [(mode, "jpeg") for mode in ("L", "RGB", "CMYK", "YCbCr")]
KINDS += [("1", compression) for compression in ("group3", "group4", "tiff_ccitt", "packbits")]


@pytest.mark.parametrize(("mode", "compression"), KINDS)
def test_colour_spaces_and_compressions(tmp_path, mode, compression):
    image = Image.fromarray(PICTURE)
    image = (image.quantize() if mode == "PA" else image).convert(mode)
    path = save(tmp_path / "a.tif", image, compression=compression)
    with Image.open(path) as shown:
        assert np.abs(read_picture(path).astype(int) - shown.convert("RGB")).max() <= 1
    assert read_raster(path).lossy == (compression == "jpeg")


@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
@pytest.mark.parametrize("bits", [2, 4, 8])
def test_shallow_greys_fill_eight_bits(tmp_path, bits, photometric):
    stored = MASK >> (8 - bits)
    tifffile.imwrite(tmp_path / "a.tif", stored, bitspersample=bits, photometric=photometric)
    expected = MASK if photometric == "minisblack" else 255 - MASK
    assert np.array_equal(read_raster(tmp_path / "a.tif").values, expected)


def test_cmyk_keeps_its_alpha(tmp_path):
    samples = np.dstack([Image.fromarray(PICTURE).convert("CMYK"), MASK])
    options = {"photometric": "separated", "planarconfig": "contig", "extrasamples": ["unassalpha"]}
    tifffile.imwrite(tmp_path / "a.tif", samples, **options)
    raster = read_raster(tmp_path / "a.tif")
    assert np.array_equal(raster.values, PICTURE) and np.array_equal(raster.alpha, MASK)


@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "jpeg"])
def test_a_file_that_ends_among_its_pixels_is_refused(tmp_path, compression):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PICTURE, compression=compression)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="cut short"):
        read_picture(path)


@pytest.mark.parametrize(("dtype", "photometric"), [("uint16", "cfa"), ("complex64", "minisblack")])
def test_what_is_no_colour_is_refused(tmp_path, dtype, photometric):
    tifffile.imwrite(tmp_path / "a.tif", MASK.astype(dtype), photometric=photometric)
    with pytest.raises(InputError, match="save it as grey or RGB"):
        read_picture(tmp_path / "a.tif")
