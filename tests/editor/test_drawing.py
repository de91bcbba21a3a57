"""What each tool does to the mask."""

import shutil

import numpy as np
import pytest

from tests.editor.gestures import OFF_DISC, ON_DISC, RECUT, box, click, stroke
from tests.scenes import BOX, SHAPE, load, save, scene

ROWS, COLUMNS = np.indices(SHAPE) + 0.5
LEFT, RIGHT = (2, 14, 36, 46), (44, 14, 78, 46)


@pytest.fixture
def pair(window, tmp_path):
    """A page on two discs, with a box round each."""
    discs = np.hypot(ROWS - 30, abs(COLUMNS - 40) - 21) < 12
    noise = np.random.default_rng(0).integers(0, 20, (*SHAPE, 3))
    save(tmp_path / "a.png", (np.where(discs[..., None], 200, 40) + noise).astype(np.uint8))
    page = window(tmp_path, "a.png")
    page.draw(box(LEFT), box(RIGHT))
    assert np.mean(page.mask() != discs) < 0.01
    return page


@pytest.mark.parametrize("radius", [2, 4])
def test_a_short_stroke_leaves_the_far_side_of_a_real_object_alone(
    window, shared, tmp_path, radius
):
    shutil.copy(shared / "grabcut/data/153093.jpg", tmp_path)
    page = window(tmp_path, "153093.jpg")
    page.draw(box((6, 49, 358, 291)))
    before = page.mask()
    page.draw(stroke("background", (290, 168), (306, 168), radius=radius))
    changed = page.mask() != before
    truth = load(next(shared.glob("grabcut/segmentation/153093.*"))) == 255
    assert not changed[:, :240].any() and np.mean(truth[changed]) < 0.2


def test_the_exact_brush_changes_just_the_pixels_under_it(pair):
    before = pair.mask()
    pair.draw(stroke("paint", (10, 30), (30, 30), radius=2.9, label=0))
    under = np.hypot(COLUMNS - COLUMNS.clip(10, 30), ROWS - 30) <= 2.9
    assert np.array_equal(pair.mask(), before & ~under)
    pair.draw(click("foreground", 19, 22), RECUT)
    assert not pair.mask()[under].any()


def test_a_polygon_fills_just_what_it_encloses(window, photos):
    page = window(photos, "a.png")
    page.draw({"tool": "polygon", "points": [[-10, 0], [40.2, 0], [-10, 50.2]]})
    assert np.array_equal(page.mask(), ROWS + COLUMNS < 40.2)


@pytest.mark.parametrize("is_from_files", [False, True])
def test_deleting_a_box_takes_only_its_own_object(pair, window, tmp_path, is_from_files):
    both = pair.mask()
    if is_from_files:
        pair.post("save")
        (tmp_path / "edits/a.json").unlink()
        pair = window(tmp_path, "a.png")
    pair.draw(box(LEFT, "remove-box"))
    assert np.array_equal(pair.mask(), both & (COLUMNS > 40))
    assert pair.post("marks").json["boxes"] == [{"box": [*RIGHT], "label": 1}]


def test_a_moved_box_keeps_the_strokes_that_came_after_it(pair):
    pair.draw(stroke("background", (61, 20), (61, 23)), box((42, 12, 80, 48), replaces=RIGHT))
    assert pair.mask()[[21, 36, 30], [61, 61, 19]].tolist() == [False, True, True]


def test_an_erased_stroke_is_as_if_never_drawn(pair):
    before = pair.mask()
    pair.draw(stroke("background", (19, 20), (19, 24)))
    assert not np.array_equal(pair.mask(), before)
    pair.draw(stroke("erase", (19, 22), radius=6))
    assert np.array_equal(pair.mask(), before) and pair.post("marks").json["strokes"] is None


def test_long_strokes_alone_are_cut_together(window, photos):
    page = window(photos, "a.png")
    page.draw(stroke("foreground", (24, 28), (48, 28)), OFF_DISC)
    together = page.mask()
    page.draw(RECUT)
    assert np.array_equal(page.mask(), together)


def test_a_first_box_bounds_what_strokes_had_found(window, photos):
    page = window(photos, "a.png")
    page.draw(ON_DISC, box((14, 6, 44, 52)))
    assert not page.mask()[:, 44:].any()


@pytest.mark.parametrize("order", [1, -1])
def test_a_part_stays_on_top_of_its_whole_in_either_order(window, tmp_path, order):
    picture = scene().picture
    picture[22:34, 30:42] = (120, 20, 110)
    save(tmp_path / "a.png", picture)
    (tmp_path / "classes.txt").write_text("ground\ncell\nnucleus")
    page = window(tmp_path, "a.png")
    page.draw(*[box(BOX), box((27, 19, 45, 37), label=2)][::order])
    assert page.labels()[[2, 15, 28], 36].tolist() == [0, 1, 2]


def test_a_first_box_leaves_an_object_that_was_clicked_elsewhere(pair):
    both, pair.edits = pair.mask(), []
    pair.draw(click("foreground", 19, 30), box(RIGHT))
    assert np.mean(pair.mask() != both) < 0.01
