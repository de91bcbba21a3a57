import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from segcli.errors import InputError
from tests.scenes import raw_png, read_picture, save, scene

PICTURE = scene().picture
GREY = PICTURE[..., 0]


def distance(found, wanted):
    assert found.dtype == np.uint8 and found.shape == (*wanted.shape[:2], 3)
    return np.abs(found.astype(int) - np.atleast_3d(wanted)).mean()


@pytest.mark.parametrize(
    ("name", "mode", "error"),
    [
        ("a.png", "RGB", 0),
        ("a.BMP", "RGB", 0),
        ("a.tiff", "RGB", 0),
        ("a.png", "RGBA", 0),
        ("a.tif", "CMYK", 0),
        ("a.JPG", "RGB", 7),
        ("a.jpeg", "CMYK", 7),
        ("a.webp", "RGB", 7),
        ("a.png", "P", 20),
        ("a.avif", "RGB", 7),
        ("a.jpe", "RGB", 7),
    ],
)
def test_formats_and_modes(tmp_path, name, mode, error):
    path = save(tmp_path / name, Image.fromarray(PICTURE).convert(mode))
    assert distance(read_picture(path), PICTURE) <= error


@pytest.mark.parametrize("mode", ["L", "LA"])
def test_grey(tmp_path, mode):
    path = save(tmp_path / "a.png", Image.fromarray(GREY).convert(mode))
    assert distance(read_picture(path), GREY) == 0


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations(tmp_path, ending, orientation):
    image = Image.fromarray(PICTURE)
    image.getexif()[0x0112] = orientation
    upright = np.asarray(ImageOps.exif_transpose(image))
    path = save(tmp_path / f"a.{ending}", image, exif=image.getexif())
    assert distance(read_picture(path), upright) < 7


def test_damaged_exif_is_passed_over(tmp_path):
    path = save(tmp_path / "a.png", PICTURE, exif=b"Exif\0\0nonsense")
    assert distance(read_picture(path), PICTURE) == 0


DEPTHS = [(np.uint16, 65535), (np.uint16, 4095), (np.uint16, 1023), (np.int32, 65535)]
DEPTHS += [(np.float32, 1), (np.float32, 255), (np.float64, 1)]


@pytest.mark.parametrize("clean", [GREY, PICTURE], ids=["grey", "rgb"])
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(("dtype", "white"), DEPTHS)
def test_deep_tiffs_are_scaled(tmp_path, clean, compression, dtype, white):
    options = {"photometric": "rgb" if clean.ndim == 3 else None, "compression": compression}
    tifffile.imwrite(tmp_path / "a.tif", (clean / 255 * white).astype(dtype), **options)
    assert distance(read_picture(tmp_path / "a.tif"), clean) == 0


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_tiff_with_a_plane_for_each_channel(tmp_path, dtype, compression):
    planes = np.moveaxis(PICTURE, 2, 0).astype(dtype) * (16 if dtype == np.uint16 else 1)
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": compression}
    tifffile.imwrite(tmp_path / "a.tif", planes, **options)
    assert distance(read_picture(tmp_path / "a.tif"), PICTURE) < 1


@pytest.mark.parametrize("white", [4095, 65535])
@pytest.mark.parametrize(("colour_type", "channels"), [(0, [0]), (4, [0, 3]), (2, [0, 1, 2])])
def test_deep_pngs_keep_their_low_bytes(tmp_path, white, colour_type, channels):
    pixels = np.dstack([PICTURE, np.full_like(GREY, 255)])[..., channels] / 255 * white
    (tmp_path / "a.png").write_bytes(raw_png(80, 60, 16, colour_type, pixels.astype(">u2")))
    assert distance(read_picture(tmp_path / "a.png"), PICTURE if colour_type == 2 else GREY) == 0


@pytest.mark.parametrize(
    "values",
    [
        GREY.astype(np.uint16) + 30000,
        GREY.astype(np.int16) - 100,
        (GREY - 128).view(np.int8),
        GREY / np.float32(1e5),
    ],
    ids=["offset", "signed", "signed bytes", "tiny"],
)
def test_data_that_would_vanish_or_clip_is_stretched(tmp_path, values):
    tifffile.imwrite(tmp_path / "a.tif", values)
    stretched = (GREY - GREY.min()) / np.ptp(GREY) * 255
    assert distance(read_picture(tmp_path / "a.tif"), stretched) < 0.5


@pytest.mark.parametrize("dtype", [">f4", ">i2", ">u2", "<u4"])
def test_compressed_tiffs_of_either_byte_order(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", GREY.astype(dtype), byteorder=dtype[0], compression="zlib")
    assert distance(read_picture(tmp_path / "a.tif"), GREY) == 0


def test_flat_and_missing_data(tmp_path):
    values = np.full((4, 4), 0.2, np.float32)
    values[0, 0] = np.nan
    assert (read_picture(save(tmp_path / "a.tif", values)) == 51).all()


def test_what_lies_under_transparency_is_unseen(tmp_path):
    alpha = scene().mask
    pictures = [
        np.dstack([np.where(alpha[..., None], PICTURE, hidden), alpha]) for hidden in (0, 9)
    ]
    first, second = (read_picture(save(tmp_path / "a.png", each)) for each in pictures)
    assert (first == second).all() and (first[alpha > 0] == PICTURE[alpha > 0]).all()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: b"<html>404</html>", "not a readable"),
        (lambda data: data[: len(data) * 3 // 4], "cut short"),
        (lambda data: raw_png(20000, 12501, 8, 0, []), "20000×12501 is over the limit of 250"),
    ],
)
def test_bad_files_are_named(tmp_path, damage, cause):
    path = save(tmp_path / "a.jpg", PICTURE)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=rf"a\.jpg: .*{cause}"):
        read_picture(path)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_a_stack_is_refused(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", np.array([GREY] * 5, dtype))
    with pytest.raises(InputError, match="stack"):
        read_picture(tmp_path / "a.tif")
