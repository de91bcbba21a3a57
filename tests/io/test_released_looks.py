"""Looks that 70343c2 trained on made-up pictures, each with a new picture and the mask it gave.

Their hidden layers have eight units, which keeps the files small. `sixteen` holds 12-bit counts in
16 bits, `fractions` floats from 0 to 1, and `floats` values from -150 to 750. `photos` meets a
larger picture than it was trained on.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from segcli.io.images.decoding import read_raster
from segcli.io.labels.own_names import recorded_names
from segcli.io.object_record import read_record
from segcli.io.origin import read_origin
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


@pytest.mark.parametrize("name", ["bands.tif", "scan.nii.gz"])
def test_a_saved_look_of_bands_or_stacks_gives_the_mask_that_it_gave(segcli, name, tmp_path):
    """The saved masks also still say what made them, and which objects they hold."""
    folder, (stem, ending) = SAVED.with_name("instruments-2"), name.split(".", 1)
    segcli("predict", folder / name, "--model", folder / f"{stem}.json", "-o", tmp_path)
    saved = folder / f"{stem}-mask.{ending}"
    assert np.sum(read_raster(tmp_path / name).values != read_raster(saved).values) <= 2
    assert read_origin(saved).model == f"{stem}.json" and read_record(saved).objects
    assert recorded_names(saved) == (("background", "left", "right") if stem == "scan" else None)
