"""What every picture format in `FORMATS` must do. A format is tested by being registered.

Its test file is `image_samples/picture.png` as Pillow saves it. For a format that Pillow cannot
write, save that picture without loss as `image_samples/picture.ENDING`, in colour or in grey.
"""

import io
import pickle
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from segcli.errors import InputError
from segcli.io.images.formats import FORMATS as ALL_FORMATS
from segcli.io.images.formats import UNREAD_ENDINGS
from segcli.io.images.pictures import read_with_raster
from tests.scenes import read_picture

FORMATS = {name: each for name, each in ALL_FORMATS.items() if name != "ZARR"}
"""An OME-Zarr is a folder, and has tests of its own."""
SAMPLES = Path(__file__).with_name("image_samples")
PICTURE = Image.open(SAMPLES / "picture.png").convert("RGB")


def encoded(name):
    for ending in FORMATS[name].endings.split():
        if (sample := SAMPLES / f"picture{ending}").exists():
            return sample.read_bytes()
    Image.init()
    assert name in Image.SAVE, f"Pillow cannot write {name}, so add a sample to {SAMPLES}"
    PICTURE.save(file := io.BytesIO(), name)
    return file.getvalue()


@pytest.fixture(params=FORMATS)
def name(request):
    return request.param


@pytest.fixture
def path(name, tmp_path):
    path = tmp_path / f"a{FORMATS[name].endings.split()[0]}"
    path.write_bytes(encoded(name))
    return path


def test_its_endings_are_its_own(name):
    others = " ".join(each.endings for other, each in FORMATS.items() if other != name).split()
    for ending in FORMATS[name].endings.split():
        assert ending.startswith(".") and ending.islower()
        assert ending not in {*others, *UNREAD_ENDINGS}


def test_it_gives_the_picture_upright_and_in_rgb_order(path):
    view, stored = read_with_raster(path)
    expected = PICTURE if stored.colours.ndim == 3 else PICTURE.convert("L").convert("RGB")
    assert view.picture.dtype == np.uint8 and view.picture.shape == np.shape(expected)
    assert view.image.shape == view.shape and view.valid is None
    is_exact = not stored.lossy and stored.palette is None
    assert np.abs(view.picture.astype(int) - expected).mean() <= (0 if is_exact else 8)


def test_the_picture_can_be_sent_to_a_worker(path):
    view = read_with_raster(path)[0]
    assert np.array_equal(pickle.loads(pickle.dumps(view)).image.values, view.image.values)


def test_it_is_read_under_any_name(name, path):
    expected = read_picture(path)
    for ending in [*FORMATS[name].endings.upper().split(), ".jpg", ".tif", ""]:
        path = path.rename(path.with_name(f"b{ending}"))
        assert np.array_equal(read_picture(path), expected)


def test_its_reader_leaves_other_formats_alone(name):
    reader = FORMATS[name].reader
    foreign = [encoded(other) for other, each in FORMATS.items() if each.reader != reader]
    for data in [b"", b"<html>404</html>", *foreign]:
        assert import_module(f"segcli.io.images.{reader}").read(io.BytesIO(data)) is None


@pytest.mark.parametrize("share", [0, 0.02, 0.5])
def test_a_file_that_was_cut_short_is_refused_by_name(path, share):
    data = path.read_bytes()
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(InputError, match=path.name):
        read_picture(path)


def test_a_damaged_file_raises_nothing_but_an_input_error(path, monkeypatch):
    monkeypatch.setattr("segcli.imaging.lazy.MOST_IN_MEMORY", 10**6)
    data, rng = np.fromfile(path, np.uint8), np.random.default_rng(0)
    for place in rng.integers(0, len(data), 20):
        damaged = data.copy()
        damaged[place] ^= 255
        damaged.tofile(path)
        with suppress(InputError):
            assert read_picture(path).ndim == 3


def test_a_picture_over_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr("segcli.imaging.lazy.MOST_IN_MEMORY", 100)
    with pytest.raises(InputError, match="over the limit"):
        read_picture(path)
