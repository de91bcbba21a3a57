"""A stack is refused however it is laid out, and a picture with previews is still one picture."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from segcli.errors import InputError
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


STACKS = {
    "shaped": tifffile.imwrite,
    "imagej": lambda path, s: tifffile.imwrite(path, s, imagej=True),
    "imagej in one page": lambda path, s: tifffile.imwrite(path, s, imagej=True, truncate=True),
    "shaped in one page": lambda path, s: tifffile.imwrite(path, s, truncate=True),
    "ome": lambda path, s: tifffile.imwrite(path, s, ome=True),
    "depth": lambda path, s: tifffile.imwrite(path, s, volumetric=True, tile=(16, 16)),
    "a thumbnail between": lambda path, s: pages(path, s[0], s[0, ::8, ::8], s[1]),
    "a thumbnail first": lambda path, s: pages(path, s[0, ::8, ::8], s[0], s[1]),
    "a narrower page": lambda path, s: pages(path, s[0], s[1, :, :60]),
    "a smaller page of something else": lambda path, s: pages(path, s[0], s[1, ::2, ::2]),
    "another type": lambda path, s: pages(path, s[0], s[1].astype(np.float32)),
    "subifds": lambda path, s: pages(path, (s[0], {"subifds": 2}), s[1], s[2]),
    "two planes": lambda path, s: planes(path, s[:2]),
    "three planes": lambda path, s: planes(path, s[:3]),
    "four planes": lambda path, s: planes(path, s[:4]),
    "four slices called RGBA": lambda path, s: tifffile.imwrite(
        path, s[:4], photometric="rgb", planarconfig="separate"
    ),
    "two samples": lambda path, s: interleaved(path, s[:2]),
    "four samples": lambda path, s: interleaved(path, s[:4]),
    "slices called colours": lambda path, s: tifffile.imwrite(
        path, s[:3], photometric="rgb", planarconfig="separate", metadata={"axes": "ZYX"}
    ),
}


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("layout", STACKS)
def test_a_tiff_stack_is_refused_as_a_picture_and_as_a_mask(tmp_path, layout, dtype):
    STACKS[layout](tmp_path / "a.tif", SLICES.astype(dtype))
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
