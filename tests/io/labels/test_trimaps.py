import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import gaussian_filter

from segcli.errors import InputError
from segcli.io.images.raster import Raster
from segcli.io.labels.trimaps import decode_trimap, read_trimap
from tests.scenes import save, scene

TRIMAP = scene().trimap
LEFT = np.indices(TRIMAP.shape)[1] < 30


def painted(background, unknown, foreground, dtype=np.uint8, trimap=TRIMAP):
    return np.array([background, unknown, foreground], dtype)[trimap // 127]


GRABCUT = np.where(LEFT & (TRIMAP == 0), 64, TRIMAP)
FORMS = {
    "plain": TRIMAP,
    "grabcut": GRABCUT,
    "grabcut without 0": painted(64, 128, 255),
    "102": painted(0, 102, 255),
    "oxford pet": painted(2, 3, 1),
    "opencv": np.where(LEFT, painted(0, 2, 1), painted(0, 3, 1)),
    "opencv without 3": painted(0, 2, 1),
    "16-bit": painted(0, 32768, 65535, np.uint16),
    "16-bit, small values": painted(0, 128, 255, np.uint16),
    "float": painted(0, 0.5, 1, np.float32),
    "rgb": np.dstack([TRIMAP] * 3),
    "oxford pet as rgb": np.dstack([painted(2, 3, 1)] * 3),
    "transparent background": np.dstack([TRIMAP, painted(0, 255, 255)]),
    "transparent unknown": np.dstack([painted(0, 0, 255), painted(255, 0, 255)]),
    "in alpha": np.dstack([0 * TRIMAP, TRIMAP]),
}


@pytest.mark.parametrize("form", FORMS)
def test_conventions(tmp_path, form):
    path = save(tmp_path / ("a.tif" if form == "float" else "a.png"), FORMS[form])
    assert (read_trimap(path) == TRIMAP).all()


def test_palettes(tmp_path):
    greys = save(tmp_path / "a.png", painted(2, 0, 1), [[128] * 3, [255] * 3, [0] * 3])
    pet = save(
        tmp_path / "b.png", painted(2, 3, 1), [[0] * 3, [200, 0, 0], [0, 200, 0], [0, 0, 99]]
    )
    assert (read_trimap(greys) == TRIMAP).all() and (read_trimap(pet) == TRIMAP).all()


@pytest.mark.parametrize("form", ["plain", "grabcut", "102", "rgb"])
@pytest.mark.parametrize("ending", ["jpg", "webp"])
def test_lossy(tmp_path, form, ending):
    assert (read_trimap(save(tmp_path / f"a.{ending}", FORMS[form])) != TRIMAP).sum() <= 2


@given(mid=st.integers(70, 200), sigma=st.floats(0.3, 1.2))
def test_soft_edges_of_any_grey(mid, sigma):
    soft = gaussian_filter(painted(0, mid, 255, float), sigma).round().astype(np.uint8)
    wrong = decode_trimap(Raster(soft)) != TRIMAP
    assert wrong.sum() <= 0.02 * (TRIMAP == 128).sum()


@given(
    trimap=arrays(np.uint8, (5, 7), elements=st.sampled_from([0, 128, 255])),
    values=st.just((2, 3, 1))
    | st.just((0, 3, 1))
    | st.integers(70, 220).map(lambda v: (0, v, 255)),
    as_rgb=st.booleans(),
)
def test_any_trimap_survives_any_convention(trimap, values, as_rgb):
    stored = painted(*values, trimap=trimap)
    raster = Raster(np.dstack([stored] * 3) if as_rgb else stored)
    assert (decode_trimap(raster) == trimap).all()


@pytest.mark.parametrize("values", [(0, 1, 2), (0, 64, 255), (0, 10, 20), (0, 1, 255)])
def test_ambiguous_values_need_the_option(tmp_path, values):
    path = save(tmp_path / "a.png", painted(*values))
    with pytest.raises(InputError, match=r"a\.png: .*--prompt-values"):
        read_trimap(path)
    assert (read_trimap(path, (values[0], values[2])) == TRIMAP).all()


@pytest.mark.parametrize(
    ("name", "pixels", "cause"),
    [
        ("a.png", FORMS["opencv"] * 85, "several greys"),
        ("a.jpg", FORMS["oxford pet"], "save it as PNG"),
        ("a.png", scene().picture, "--scribbles"),
    ],
)
def test_refusals(tmp_path, name, pixels, cause):
    with pytest.raises(InputError, match=cause):
        read_trimap(save(tmp_path / name, pixels))
