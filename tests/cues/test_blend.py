import numpy as np
import pytest

from segcli.cues.blend import blend
from segcli.cues.scene import Scene
from segcli.imaging.view import View

COLUMNS = np.tile(np.arange(40), (30, 1))
MARKS = np.select([COLUMNS < 14, COLUMNS < 26], [255, 128]).astype(np.uint8)


def scores(greys, previous):
    picture = np.dstack([greys] * 3).astype(np.uint8)
    scene = Scene(View(picture), MARKS, np.zeros(MARKS.shape), previous.astype(np.float32))
    return blend(scene).reshape(30, 12)


@pytest.mark.parametrize("last_cut", [18, 20, 22])
@pytest.mark.parametrize(("inside", "outside"), [(200, 60), (60, 200)])
def test_it_finds_the_edge_beside_the_last_cut(last_cut, inside, outside):
    found = scores(np.where(COLUMNS < 20, inside, outside), last_cut > COLUMNS)
    assert np.array_equal(found > 0, COLUMNS[:, 14:26] < 20)


def test_it_is_silent_on_a_flat_picture():
    assert np.abs(scores(np.full(MARKS.shape, 90), COLUMNS < 20)).max() < 0.05
