import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy.ndimage import gaussian_filter

from segcli.errors import InputError
from segcli.io.images.raster import Raster
from segcli.io.labels.scribbles import decode_scribbles, read_scribbles, scribbles_png
from tests.scenes import STROKE_COLOURS, save, scene

STROKES = scene().strokes
MEANINGS = np.array([128, 255, 0], np.uint8)
MARKS = MEANINGS[STROKES]


def painted(*colours):
    return np.array(colours, np.uint8)[STROKES]


FORMS = {
    "numbers": STROKES,
    "numbers as rgb": np.dstack([STROKES] * 3),
    "palette as rgb": painted(*STROKE_COLOURS),
    "reordered palette": Image.fromarray(painted(*STROKE_COLOURS)).quantize(3),
    "on grey": MARKS,
    "on white": painted((255, 255, 255), (0, 128, 0), (0, 0, 0)),
    "light and dark layer": painted((0, 0), (255, 255), (0, 255)),
    "faint layer": painted((255, 255, 255, 0), (0, 255, 0, 90), (255, 0, 0, 90)),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(tmp_path, form):
    assert (read_scribbles(save(tmp_path / "a.png", FORMS[form])) == MARKS).all()


@pytest.mark.parametrize("palette", [STROKE_COLOURS, [(9, 9, 9), (255, 0, 0), (0, 0, 255)]])
def test_palette_indices(tmp_path, palette):
    assert (read_scribbles(save(tmp_path / "a.png", STROKES, palette)) == MARKS).all()


@pytest.mark.parametrize("form", ["palette as rgb", "on white", "on grey"])
def test_fading_rims_never_change_side(tmp_path, form):
    soft = gaussian_filter(FORMS[form], 0.8, axes=(0, 1))
    for path in (save(tmp_path / "a.png", soft), save(tmp_path / "a.jpg", FORMS[form])):
        marks = read_scribbles(path)
        assert ((marks == MARKS) | (marks == 128)).all()
        assert all((marks == side).sum() > 0.7 * (side == MARKS).sum() for side in (0, 255))


@given(
    strokes=arrays(np.uint8, (5, 7), elements=st.integers(0, 2)),
    light=st.sampled_from([(255, 255, 255), (255, 255, 0), (0, 255, 0), (0, 128, 0), (200,) * 3]),
    dark=st.sampled_from([(0, 0, 0), (255, 0, 0), (128, 0, 0), (0, 0, 255), (60, 60, 60)]),
    hidden=st.tuples(*[st.integers(0, 255)] * 3),
    opacity=st.integers(60, 255),
)
def test_any_strokes_on_a_transparent_layer(strokes, light, dark, hidden, opacity):
    colours = np.array([hidden, light, dark], np.uint8)[strokes]
    raster = Raster(colours, alpha=(strokes > 0) * np.uint8(opacity))
    assert (decode_scribbles(raster) == MEANINGS[strokes]).all()


@pytest.mark.parametrize("marks", [MARKS, np.where(MARKS == 128, 0, MARKS), 0 * MARKS + 255])
def test_written_strokes_read_back(tmp_path, marks):
    (tmp_path / "a.png").write_bytes(scribbles_png(marks))
    assert (read_scribbles(tmp_path / "a.png") == marks).all()


def test_ambiguous_strokes_need_the_option(tmp_path):
    red_first = save(tmp_path / "a.png", STROKES, [(0, 0, 0), (128, 0, 0), (0, 128, 0)])
    greys = save(tmp_path / "b.png", painted(0, 255, 128))
    for path, values in ((red_first, (2, 1)), (greys, (128, 255))):
        with pytest.raises(InputError, match="--prompt-values"):
            read_scribbles(path)
        assert (read_scribbles(path, values) == MARKS).all()


def test_strokes_on_the_photo_are_refused(tmp_path):
    drawn = np.where(STROKES[..., None], painted(*STROKE_COLOURS), scene().picture)
    with pytest.raises(InputError, match="transparent layer"):
        read_scribbles(save(tmp_path / "a.png", drawn))
