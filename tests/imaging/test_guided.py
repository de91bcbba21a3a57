import cv2
import numpy as np

from segcli.imaging.guided import guided

ROWS, COLUMNS = np.indices((96, 120))
DISC = np.hypot(ROWS - 48, COLUMNS - 60) < 30


def coarse(mask):
    cells = cv2.resize(np.float32(mask), (30, 24), interpolation=cv2.INTER_AREA)
    return np.array([1 - cells, cells])


def test_a_border_that_is_a_little_off_moves_to_the_edge_of_the_colours():
    colours = np.float32(np.where(DISC, [[[0.7]], [[0.3]], [[0.5]]], [[[0.3]], [[0.7]], [[0.5]]]))
    found = guided(coarse(np.roll(DISC, 3, axis=1)), colours)
    assert np.array_equal(found.argmax(axis=0), DISC) and found.min() >= 0


def test_with_no_edge_to_follow_a_border_stays_where_it_is():
    found = guided(coarse(COLUMNS >= 60), np.full((3, *DISC.shape), 0.5, np.float32))
    assert np.array_equal(found.argmax(axis=0), COLUMNS >= 60)
    assert np.allclose(found.sum(axis=0), 1, atol=1e-3)
