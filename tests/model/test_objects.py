"""Many boxes on one picture, and small ones."""

import numpy as np
import pytest

import segcli
from segcli import Box, Click, Prompt, load_model
from segcli.decoders.decoder import Query
from segcli.imaging.instances import Instance, number_map
from segcli.imaging.view import View
from segcli.prompts.objects import ObjectPrompts

SHAPE = (150, 260)
ROWS, COLUMNS = np.indices(SHAPE)
CENTRES = [(8, 9), (60, 40), (78, 44), (200, 100), (252, 143)]
BOXES = [Box(x - 12, y - 12, x + 12, y + 12) for x, y in CENTRES]
TRUTH = np.any([np.hypot(COLUMNS - x, ROWS - y) < 8 for x, y in CENTRES], axis=0)
NOISE = np.random.default_rng(0).normal(0, 12, (*SHAPE, 3))
PICTURE = (np.where(TRUTH[..., None], (190, 140, 70), (50, 60, 90)) + NOISE).clip(0, 255)
PICTURE = PICTURE.astype(np.uint8)


def strokes(*marks):
    layer = np.full(SHAPE, 128, np.uint8)
    for x, y, value in marks:
        layer[y : y + 2, x : x + 5] = value
    return layer


HINTS = {
    "boxes alone": {},
    "strokes inside": {"scribbles": strokes((58, 40, 255), (198, 100, 0), (130, 5, 0))},
    "a stroke outside": {"scribbles": strokes((130, 130, 255))},
    "clicks": {"clicks": (Click(200, 100), Click(120, 10), Click(62, 40, False))},
    "a trimap": {"trimap": np.where(np.hypot(COLUMNS - 60, ROWS - 40) < 3, 255, 128)},
    "a prior": {"prior": np.where(TRUTH, 0.8, 0.3)},
}


@pytest.mark.parametrize("hints", HINTS.values(), ids=HINTS)
def test_an_object_cut_in_its_window_is_as_if_cut_in_the_whole_picture(hints):
    session, prompt = load_model().open(PICTURE), Prompt(box=BOXES, **hints)
    for part, alone in zip(
        session.model.parts(session.view, prompt), ObjectPrompts(prompt), strict=True
    ):
        expected = session.segment(alone)
        assert np.array_equal(part.found.mask, expected.mask[part.window])
        assert part.found.mask.sum() == expected.mask.sum()
        assert np.array_equal(part.found.confidence(), expected.confidence()[part.window])


def test_each_small_box_finds_its_disc_in_a_small_window():
    parts = list(load_model().parts(View(PICTURE), Prompt(box=BOXES)))
    assert max(part.found.mask.size for part in parts) <= 9 * 24**2
    found = [Instance.of(p.found.mask, p.window[0].start, p.window[1].start) for p in parts]
    assert np.count_nonzero((number_map(found, SHAPE) > 0) != TRUTH) < 0.02 * TRUTH.sum()


def test_the_size_of_a_box_chooses_the_fit():
    fit = load_model().fit_for("box")
    pixels, small = fit.small
    for width, expected in ((pixels, small), (pixels + 1, fit)):
        view, prompt = View(np.zeros((2, 2 * pixels, 3), np.uint8)), Prompt(box=(0, 0, width, 1))
        assert fit.for_query(Query(view, np.s_[:, :], prompt)) is expected


def test_a_users_box_weights_answer_for_boxes_of_every_size(tmp_path):
    load_model().save(tmp_path / "copy.json")
    assert load_model(tmp_path / "copy.json").fits["box"].small
    config = {"iterations": 2, "look": False, "start": str(tmp_path / "copy.json")}
    mine = segcli.train([PICTURE], [TRUTH], [Prompt(box=BOXES)], **config)
    assert mine.fits["box"].small is None
