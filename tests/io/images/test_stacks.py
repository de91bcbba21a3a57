"""A TIFF's axes are what its metadata says, or are asked for. Previews are no further pictures."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from segcli.errors import InputError
from segcli.io.images.pictures import read_with_raster
from segcli.io.images.source import Reading
from segcli.io.labels.masks import read_mask
from tests.scenes import read_picture, scene

GREY = scene().picture[..., 0]
SLICES = np.array([np.roll(GREY, 25 * number, axis=(0, 1)) for number in range(5)])


def pages(path, *parts):
    """Each part is an array, or an array with the options to write it."""
    with tifffile.TiffWriter(path) as writer:
        for part in parts:
            values, options = part if isinstance(part, tuple) else (part, {})
            writer.write(values, metadata=None, **options)


def planes(path, values):
    tifffile.imwrite(path, values, photometric="minisblack", planarconfig="separate")


def interleaved(path, values):
    tifffile.imwrite(path, np.dstack(values), photometric="minisblack", planarconfig="contig")


def appended(path, slices):
    for each in slices:
        tifffile.imwrite(path, each, append=True)


def told(axes, **options):
    return lambda path, s: tifffile.imwrite(path, s, metadata={"axes": axes}, **options)


def values_in(path, axes=None, frame=None):
    return read_with_raster(path, Reading(axes, frame=frame))[0].image.values


SAYS_SLICES = {
    "shaped": told("ZYX"),
    "imagej": told("ZYX", imagej=True),
    "imagej in one page": told("ZYX", imagej=True, truncate=True),
    "ome": told("ZYX", ome=True),
    "depth": lambda path, s: pages(path, (s, {"volumetric": True, "tile": (16, 16)})),
}
SAYS_CHANNELS = {
    "imagej": told("CYX", imagej=True),
    "ome": told("CYX", ome=True, photometric="minisblack"),
    "planes": planes,
    "samples": interleaved,
}
SAYS_NOTHING = {
    "shaped": lambda path, s: tifffile.imwrite(path, s, photometric="minisblack"),
    "in one page": lambda path, s: tifffile.imwrite(
        path, s, photometric="minisblack", truncate=True
    ),
    "pages": lambda path, s: pages(path, *s),
    "appended": appended,
    "a thumbnail between": lambda path, s: pages(path, s[0], s[0, ::8, ::8], *s[1:]),
}
UNLIKE_PAGES = {
    "a thumbnail first": lambda path, s: pages(path, s[0, ::8, ::8], s[0], s[1]),
    "a narrower page": lambda path, s: pages(path, s[0], s[1, :, :60]),
    "a smaller page of something else": lambda path, s: pages(path, s[0], s[1, ::2, ::2]),
    "another type": lambda path, s: pages(path, s[0], s[1].astype(np.float32)),
}


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("layout", SAYS_SLICES)
def test_slices_are_a_stack(tmp_path, layout, dtype):
    SAYS_SLICES[layout](tmp_path / "a.tif", SLICES.astype(dtype))
    assert np.array_equal(values_in(tmp_path / "a.tif"), SLICES[..., None])


@pytest.mark.parametrize("count", [2, 3, 4, 5])
@pytest.mark.parametrize("layout", SAYS_CHANNELS)
def test_every_channel_is_read(tmp_path, layout, count):
    SAYS_CHANNELS[layout](tmp_path / "a.tif", SLICES[:count].astype(np.uint16))
    assert np.array_equal(values_in(tmp_path / "a.tif"), np.dstack(SLICES[:count]))


@pytest.mark.parametrize("count", [3, 5])
@pytest.mark.parametrize("layout", SAYS_NOTHING)
def test_pages_that_nothing_explains_are_asked_about_even_if_they_are_three(
    tmp_path, layout, count
):
    SAYS_NOTHING[layout](path := tmp_path / "a.tif", slices := SLICES[:count].astype(np.uint16))
    with pytest.raises(InputError, match=rf"a\.tif: .* {count} × .*--axes"):
        values_in(path)
    assert np.array_equal(values_in(path, "ZYX"), slices[..., None])
    assert np.array_equal(values_in(path, "CYX"), np.dstack(slices))
    assert np.array_equal(values_in(path, "TYX", frame=2), slices[2, ..., None])


def test_four_slices_that_tifffile_called_rgba_are_asked_about(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", SLICES[:4], photometric="rgb", planarconfig="separate")
    with pytest.raises(InputError, match="--axes"):
        values_in(tmp_path / "a.tif")
    assert np.array_equal(values_in(tmp_path / "a.tif", "ZYX"), SLICES[:4, ..., None])


def test_the_user_overrules_a_files_axes_but_leaves_a_photo_beside_it_alone(tmp_path):
    told("ZYX", imagej=True)(tmp_path / "a.tif", SLICES)
    tifffile.imwrite(tmp_path / "b.tif", scene().picture)
    assert np.array_equal(values_in(tmp_path / "a.tif", "CYX"), np.dstack(SLICES))
    assert np.array_equal(values_in(tmp_path / "b.tif", "CYX"), scene().picture)


def test_a_hyperstack_gives_each_frame_with_its_channels_last(tmp_path):
    values = np.random.default_rng(0).integers(0, 999, (2, 3, 4, 20, 30), np.uint16)
    told("TZCYX", imagej=True)(tmp_path / "a.tif", values)
    assert np.array_equal(values_in(tmp_path / "a.tif", frame=1), np.moveaxis(values[1], 1, -1))


@pytest.mark.parametrize("layout", UNLIKE_PAGES)
def test_pages_that_make_no_stack_are_refused(tmp_path, layout):
    UNLIKE_PAGES[layout](tmp_path / "a.tif", SLICES)
    for read in (read_picture, read_mask):
        with pytest.raises(InputError, match=r"a\.tif: it holds a stack"):
            read(tmp_path / "a.tif")


@pytest.mark.parametrize("ending", ["png", "gif", "webp"])
def test_an_animation_is_refused(tmp_path, ending):
    first, *others = map(Image.fromarray, SLICES)
    first.save(tmp_path / f"a.{ending}", save_all=True, append_images=others)
    for read in (read_picture, read_mask):
        with pytest.raises(InputError, match="it holds a stack"):
            read(tmp_path / f"a.{ending}")


REDUCED = {"subfiletype": 1}
PICTURES = {
    "one slice": lambda path, a: tifffile.imwrite(path, a[None], metadata={"axes": "ZYX"}),
    "imagej": lambda path, a: tifffile.imwrite(path, a, imagej=True),
    "ome": lambda path, a: tifffile.imwrite(path, a, ome=True),
    "thumbnail": lambda path, a: pages(path, a, np.zeros((16, 16), np.uint8)),
    "pyramid": lambda path, a: pages(path, a, (a[::2, ::2], REDUCED), (a[::4, ::4], REDUCED)),
    "unmarked pyramid": lambda path, a: pages(path, a, a[::2, ::2], a[::4, ::4]),
    "pyramid in subifds": lambda path, a: pages(path, (a, {"subifds": 1}), (a[::2, ::2], REDUCED)),
    "three grey samples": lambda path, a: interleaved(path, [a] * 3),
}


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("layout", PICTURES)
def test_one_picture_is_read_whatever_comes_with_it(tmp_path, layout, dtype):
    PICTURES[layout](tmp_path / "a.tif", GREY.astype(dtype))
    assert (read_picture(tmp_path / "a.tif") == GREY[..., None]).all()


def test_a_phones_photo_may_hold_further_frames(tmp_path):
    first, *others = (Image.fromarray(each).convert("RGB") for each in SLICES)
    first.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=others)
    assert np.abs(read_picture(tmp_path / "a.jpg")[..., 0] - GREY.astype(int)).mean() < 5
