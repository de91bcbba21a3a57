"""No-data, NaN and transparent pixels teach nothing, and are never an object."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import segcli
from segcli import Click, Prompt
from tests.fields import GDAL_NODATA, field, iou, learn
from tests.scenes import BOX, load, scene

PICTURE, TRUTH = field(9, 40, 140, 5)
ROWS, COLUMNS = np.indices(TRUTH.shape)
VALID = np.median(COLUMNS[TRUTH]) > COLUMNS


@pytest.fixture(scope="module")
def model():
    """Two of its pictures have a strip of no data, which one mask calls an object."""
    examples, strip = [field(seed, 40, 140, 5) for seed in range(4)], ROWS < 20
    for number, fill in enumerate([np.float32(-3.4e38), np.nan]):
        picture, mask = examples[number]
        examples[number] = np.where(strip, fill, picture), mask | (strip & bool(number))
    return learn(examples)


def test_no_data_sets_no_scale_and_teaches_nothing(model):
    assert 15 < model.classifier.plan.black < model.classifier.plan.white < 165
    assert iou(model.segment(PICTURE).mask, TRUTH) > 0.97


@pytest.mark.parametrize(
    "picture",
    [
        np.where(VALID, PICTURE, np.nan),
        np.where(VALID, PICTURE, np.inf),
        np.dstack([PICTURE, 255 * VALID]).astype(np.uint8),
    ],
    ids=["nan", "infinite", "transparent"],
)
def test_invalid_pixels_are_no_object_and_leave_no_halo(model, picture):
    result = model.segment(picture)
    assert iou(result.mask, TRUTH & VALID) > 0.97 and not result.confidence()[~VALID].any()
    assert not model.sample(picture, None, np.random.default_rng(0))[~VALID].any()


def test_a_picture_with_no_data_is_empty(model):
    for picture in (np.full((72, 96), np.nan), np.zeros((72, 96, 4), np.uint8)):
        assert not model.segment(picture).mask.any()
        assert not model.segment(picture, Prompt(box=BOX)).mask.any()


def test_invalid_pixels_are_not_scored(model):
    row = segcli.evaluate(model, [np.where(VALID, PICTURE, np.nan)], [TRUTH | ~VALID])
    assert row["pascal"] < 0.03


@pytest.mark.parametrize(
    "prompt",
    [Prompt(box=BOX), Prompt(trimap=scene().trimap), Prompt(clicks=[Click(30, 28)])],
    ids=["box", "trimap", "click"],
)
@pytest.mark.parametrize("kind", ["nan", "transparent", "cutout"])
def test_no_prompt_makes_them_an_object(prompt, kind):
    picture, mask, *_ = scene()
    valid = mask > 0 if kind == "cutout" else np.indices(mask.shape)[1] < 42
    given = np.dstack([picture, valid * np.uint8(255)])
    given = np.where(valid[..., None], picture, np.nan) if kind == "nan" else given
    result = segcli.load_model().segment(given, prompt)
    assert iou(result.mask, (mask > 0) & valid) > 0.97 and not result.confidence()[~valid].any()


def test_a_hole_of_no_data_stays_open_in_every_output(model, command):
    model.save("m.json")
    disc = np.hypot(ROWS - 36, COLUMNS - 48) < 12
    hole = np.hypot(ROWS - 36, COLUMNS - 48) < 3
    values = np.where(hole, 0, field(0, 40, noise=5, count=0)[0] + 100 * disc).astype(np.uint16)
    tifffile.imwrite("a.tif", values, extratags=[(GDAL_NODATA, "s", 0, "0")])
    outputs = "-o a.png --confidence c.png --matte matte.png --objects o.csv"
    command(f"predict a.tif --model m.json --fill-holes 100 {outputs}")
    mask = np.asarray(Image.open("a.png")) > 0
    assert iou(mask, disc & ~hole) > 0.97
    assert not any(load(name)[hole].any() for name in ("a.png", "c.png", "matte.png"))
    with Path("o.csv").open() as file:
        assert [int(row["area"]) for row in csv.DictReader(file)] == [mask.sum()]
