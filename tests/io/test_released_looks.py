"""Looks that 70343c2 trained on made-up pictures, each with a new picture and the mask it gave.

Their hidden layers have eight units, which keeps the files small. `sixteen` holds 12-bit counts in
16 bits, `fractions` floats from 0 to 1, and `floats` values from -150 to 750. `photos` meets a
larger picture than it was trained on.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.scenes import load

SAVED = Path(__file__).parent / "looks-2"
PICTURES = ["sixteen.tif", "fractions.tif", "floats.tif", "photos.png"]


@pytest.mark.parametrize("picture", PICTURES)
def test_a_saved_look_gives_the_mask_that_it_gave(segcli, picture, tmp_path):
    name = Path(picture).stem
    segcli("predict", SAVED / picture, "--model", SAVED / f"{name}.json", "-o", tmp_path / "a.png")
    differs = load(tmp_path / "a.png") != load(SAVED / f"{name}-mask.png")
    assert differs.sum() <= 2  # rounding differs between machines


def test_a_released_prediction_is_still_known_as_one(segcli, tmp_path):
    """It carries a record of its model, so it is replaced where a person's mask would be kept."""
    mask = shutil.copy(SAVED / "photos-mask.png", tmp_path / "photos.png")
    before = load(mask)
    segcli("predict", SAVED / "photos.png", "--box", "0,0,24,24", "-o", mask)
    assert [*tmp_path.iterdir()] == [mask] and not np.array_equal(load(mask), before)
