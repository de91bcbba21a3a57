import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms
from scipy.ndimage import binary_erosion

from segcli.io.images.decoding import read_raster
from tests.scenes import load, raw_png, save, scene

PICTURE, MASK, *_ = scene()
INSIDE = MASK > 0
CORE = binary_erosion(INSIDE, iterations=2)
RGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
GREY_PROFILE = RGB_PROFILE.replace(b"RGB ", b"GRAY", 1)


@pytest.fixture
def cut_out(segcli, tmp_path):
    """Of the disc exactly, since a trimap without unknowns is the answer."""

    def run(picture, name="cut.png"):
        outputs = ["-o", tmp_path / "m.png", "--cutout", tmp_path / name]
        said = segcli(
            "predict", picture, "--trimap", save(tmp_path / "t.png", MASK), *outputs
        ).stderr
        return read_raster(tmp_path / name), said

    return run


def written(path, values):
    tifffile.imwrite(path, values, photometric="rgb" if values.ndim == 3 else None)
    return path


@pytest.mark.parametrize("name", ["cut.png", "cut.tif"])
@pytest.mark.parametrize("clean", [PICTURE, PICTURE[..., 0]], ids=["rgb", "grey"])
@pytest.mark.parametrize(("gain", "offset"), [(257, 0), (13, 5), (3, 20_000)])
def test_sixteen_bits_stay_as_they_are(cut_out, tmp_path, clean, gain, offset, name):
    values = clean * np.uint16(gain) + np.uint16(offset)
    cut, said = cut_out(written(tmp_path / "a.tif", values), name)
    assert cut.values.dtype == np.uint16 and not said
    assert (cut.values[INSIDE] == np.atleast_3d(values)[INSIDE]).all()
    assert (cut.alpha[CORE] == 65535).all() and ((cut.alpha >= 32768) == INSIDE).all()
    assert len(np.unique(cut.values[~INSIDE], axis=0)) == 1  # the background is gone, not hidden


@pytest.mark.parametrize(
    "values", [PICTURE / np.float32(7), PICTURE[..., 0].astype(np.int16) - 230]
)
def test_what_png_cannot_hold_needs_a_tiff(cut_out, tmp_path, values):
    picture = written(tmp_path / "a.tif", values)
    scaled, said = cut_out(picture)
    assert scaled.values.dtype == np.uint16 and ".tif" in said
    cut, said = cut_out(picture, "cut.tif")
    assert (cut.values[INSIDE] == np.atleast_3d(values)[INSIDE]).all() and not said
    assert cut.values.dtype == values.dtype and ((cut.alpha > 0) == INSIDE).all()


@pytest.mark.parametrize("name", ["cut.png", "cut.tif"])
@pytest.mark.parametrize(
    ("source", "image", "profile"),
    [
        ("a.jpg", Image.fromarray(PICTURE), RGB_PROFILE),
        ("a.png", Image.fromarray(PICTURE).quantize(), RGB_PROFILE),
        ("a.png", Image.fromarray(PICTURE[..., 0]), GREY_PROFILE),
        ("a.tif", Image.fromarray(PICTURE[..., 0] * np.uint16(257)), GREY_PROFILE),
    ],
    ids=["rgb", "palette", "grey", "deep grey"],
)
def test_the_profile_is_kept(cut_out, tmp_path, source, image, profile, name):
    cut, _ = cut_out(save(tmp_path / source, image, icc_profile=profile), name)
    assert cut.profile == profile and (cut.values.ndim == 2) == (profile == GREY_PROFILE)


def test_a_deep_png_keeps_its_gamma_and_its_own_transparency(cut_out, tmp_path):
    values = np.dstack([PICTURE, np.full_like(MASK, 255)]) * np.uint16(257)
    values[28, 36, 3] = 1234
    linear = b"gAMA" + (100_000).to_bytes(4)
    (tmp_path / "a.png").write_bytes(raw_png(80, 60, 16, 6, values.astype(">u2"), linear))
    cut, _ = cut_out(tmp_path / "a.png")
    assert cut.alpha[28, 36] == 1234 and Image.open(tmp_path / "cut.png").info["gamma"] == 1
    assert (load(tmp_path / "cut.png")[CORE, :3] == PICTURE[CORE]).all()  # as Pillow reads it
