from pathlib import Path

import numpy as np

from segcli import Box, Prompt, load_model
from segcli.cues.palette import Palette
from segcli.editor.box_cut import BoxCut

ROWS, COLUMNS = np.indices((240, 320))
BODY = np.hypot(COLUMNS - 150, ROWS - 120) < 70
PATCH = np.hypot(COLUMNS - 130, ROWS - 110) < 22
COLOURS = np.select(
    [PATCH[..., None], BODY[..., None]], [(200, 170, 90), (220, 150, 60)], (25, 40, 90)
)
PICTURE = (COLOURS + np.random.default_rng(0).normal(0, 2, COLOURS.shape)).astype(np.uint8)
BOX = Box(65, 35, 235, 205)


def stroke(x, y, value):
    return np.where(np.hypot(COLUMNS - x, ROWS - y) < 9, value, 128).astype(np.uint8)


def test_a_stroke_draws_its_smooth_patch_and_no_more():
    opinions = BoxCut(load_model().open(PICTURE), BOX)
    agreeing, against = opinions.given(stroke(180, 140, 255)), opinions.given(stroke(130, 110, 0))
    assert np.mean(agreeing.mask != BODY) < 0.01
    assert np.mean(against.mask != (BODY & ~PATCH)) < 0.01
    assert against.slack == 2


def test_a_further_stroke_computes_no_palette(monkeypatch):
    opinions = BoxCut(load_model().open(PICTURE), BOX)
    first = opinions.given(stroke(130, 110, 0))
    monkeypatch.delattr(Palette, "of")
    assert not np.array_equal(opinions.given(stroke(180, 140, 255)).mask, first.mask)
    assert np.array_equal(opinions.given(stroke(130, 110, 0)).mask, first.mask)


def test_a_model_with_no_pull_cuts_the_box_and_its_strokes_afresh():
    session = load_model(Path(__file__).parents[1] / "io/models-1/local.json").open(PICTURE)
    strokes = stroke(130, 110, 0)
    mask, slack = BoxCut(session, BOX).given(strokes)
    assert np.array_equal(mask, session.segment(Prompt(box=BOX, scribbles=strokes)).mask)
    assert slack == 0
