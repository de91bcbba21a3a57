import numpy as np
import pytest
import tifffile

from segcli.errors import InputError
from segcli.io.labels.priors import read_prior
from tests.scenes import save, scene

PICTURE = scene().picture
GREY = PICTURE[..., 0]
CHANCE = (GREY / 255).astype(np.float32)
PAIR = np.stack([1 - CHANCE, CHANCE])
LAST = np.moveaxis(PAIR, 0, 2)


def test_priors(tmp_path):
    np.save(tmp_path / "a.npy", CHANCE[None, None])
    forms = {"a.png": GREY, "b.png": GREY * np.uint16(257), "c.tif": CHANCE}
    forms["d.png"] = np.dstack([PICTURE, GREY])
    for path in [tmp_path / "a.npy", *(save(tmp_path / n, each) for n, each in forms.items())]:
        prior = read_prior(path)
        assert prior.dtype == np.float32 and np.allclose(prior, CHANCE)
    assert read_prior(save(tmp_path / "e.png", scene().mask // 255)).max() == 1


def tiff(values, **options):
    return lambda path: tifffile.imwrite(path, values, **{"photometric": "minisblack"} | options)


CHANNELS = {
    "samples.tif": tiff(LAST, planarconfig="contig"),
    "bytes.tif": tiff(np.dstack([255 - GREY, GREY]), planarconfig="contig"),
    "planes.tif": tiff(PAIR, planarconfig="separate"),
    "pages.tif": tiff(PAIR),
    "imagej.tif": tiff(PAIR, imagej=True, metadata={"axes": "CYX"}),
    "six.tif": tiff(np.tile(LAST, 3), planarconfig="contig"),
    "called-alpha.tif": tiff(LAST, planarconfig="contig", extrasamples=["unassalpha"]),
    "four.tif": tiff(np.tile(LAST, 2), photometric="rgb"),
    "called-alpha.png": lambda path: save(path, np.dstack([255 - GREY, GREY])),
    "rgb.png": lambda path: save(path, np.dstack([255 - GREY, GREY, 0 * GREY])),
    "first.npy": lambda path: np.save(path, PAIR[None]),
    "last.npy": lambda path: np.save(path, LAST),
}


@pytest.mark.parametrize("name", CHANNELS)
def test_one_of_several_channels_must_be_named(tmp_path, name):
    CHANNELS[name](path := tmp_path / name)
    assert np.allclose(read_prior(path, 2), CHANCE)
    assert np.allclose(read_prior(path, 1), 1 - CHANCE, atol=1e-6)
    for channel in (None, 7):
        with pytest.raises(InputError, match="--prior-channel"):
            read_prior(path, channel)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (GREY - 99.0, r"lie in \[0, 1\]"),
        (GREY * np.nan, r"lie in \[0, 1\]"),
        (GREY[0], "shape"),
        (np.array([{}]), "not a NumPy array"),
    ],
)
def test_priors_that_are_no_probabilities(tmp_path, values, cause):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(InputError, match=cause):
        read_prior(tmp_path / "a.npy")
