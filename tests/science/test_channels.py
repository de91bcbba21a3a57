"""Any number of channels, and the levels that they are seen in."""

import numpy as np
import pytest

import segcli
from segcli import InputError, as_picture
from tests.instruments import balls, banded, column, lit, overlap, save_imagej, table
from tests.scenes import load, save

TRAIN = "train set --quick --iterations 5 -o m.json"


def write_set(channels):
    for seed in range(4):
        values, numbers = banded(seed, channels)
        (
            save_imagej(f"set/images/{seed}.tif", values, "CYX"),
            save(f"set/masks/{seed}.png", numbers > 0),
        )


@pytest.mark.parametrize("channels", [2, 4, 12])
def test_every_channel_is_learned_from_and_measured(command, channels):
    write_set(channels)
    assert f"from {channels} channels. Normalisation: one scale" in command(TRAIN).stdout
    values, numbers = banded(9, channels)
    save_imagej("new/a.tif", values, "CYX", (0.5, 0.5))
    command("predict new --model m.json -o out --objects o.csv --min-area 9")
    assert overlap(load("out/a.png"), numbers) > 0.9
    assert np.allclose(column("o.csv", f"mean_{channels}"), 900, rtol=0.05)
    assert column("o.csv", "area_um2") == [each / 4 for each in column("o.csv", "area")]
    save_imagej("other.tif", banded(9, 3)[0], "CYX")
    said = command("predict other.tif --model m.json -o other.png", status=1).stderr
    assert f"it has 3 channels, but the model learned from pictures with {channels}" in said


def test_chosen_channels_are_the_only_ones_seen(command):
    write_set(4)
    assert "channel 4 of 4" in command(f"{TRAIN} --channels 4").stdout
    values, numbers = banded(9, 4)
    values[:3] = 60_000 - values[:3]
    save_imagej("a.tif", values, "CYX")
    command("predict a.tif --model m.json -o a.png --objects o.csv")
    assert overlap(load("a.png"), numbers) > 0.9 and "mean_1" in table("o.csv")[0]
    assert "no channel 5, only 4" in command(f"{TRAIN} --channels 2,5", status=1).stderr


def test_a_set_must_agree_on_its_channels(command):
    write_set(2)
    save_imagej("set/images/3.tif", banded(3, 5)[0], "CYX")
    said = command(TRAIN, status=1).stderr
    assert "has 2" in said and "3.tif has 5" in said


def test_a_model_of_colours_refuses_grey_and_one_of_grey_refuses_colours():
    colours, masks = zip(*(banded(seed, 3) for seed in range(3)), strict=True)
    colours, masks = [np.dstack(each) for each in colours], [each > 0 for each in masks]
    greys = [each[..., 2] for each in colours]
    for own, other, counts in (colours, greys, "1 channel.* 3"), (greys, colours, "3 channels.* 1"):
        with pytest.raises(InputError, match=counts):
            segcli.train(own, masks, quick=True, iterations=1).segment(other[0])


def test_a_dim_channel_counts_beside_bright_ones():
    def picture(seed):
        values, numbers = banded(seed, 3)
        return as_picture(values * np.array([50, 50, 1])[:, None, None], "CYX"), numbers > 0

    model = segcli.train(*zip(*map(picture, range(4)), strict=True), quick=True, iterations=5)
    assert overlap(model.segment(picture(9)[0]).mask, picture(9)[1]) > 0.9


def test_values_that_mean_nothing_between_pictures_get_their_own_levels():
    def scan(seed, gain, offset):
        return gain * lit(mask := balls(seed) > 0, seed).astype(np.float32) + offset, mask

    levels = [(1, 0), (1, 900), (3, 0), (0.5, 2000), (2, 300), (4, 900)]
    pictures, masks = zip(*(scan(n, *each) for n, each in enumerate(levels)), strict=True)
    model = segcli.train(pictures, masks, quick=True, iterations=5)
    assert model.classifier.plan.least_clarity
    for picture, mask in scan(9, 1e-3, 0), scan(10, 500, 1e6):
        assert overlap(model.segment(picture).mask, mask) > 0.9
    assert not model.segment(lit(np.zeros((64, 80)))).mask.any()


def test_values_that_mean_the_same_everywhere_keep_one_scale():
    def scene(seed, land, patches):
        discs = balls(seed) > 0
        values = [lit(discs, seed + n, patches, land) for n in range(2)]
        return as_picture(values, "CYX"), np.where(discs, patches, land) < 400

    levels = [(900, 200), (1500, 200), (2000, 900), (3000, 1500), (2500, 800), (800, 200)]
    pictures, masks = zip(*(scene(n, *each) for n, each in enumerate(levels)), strict=True)
    model = segcli.train(pictures, masks, quick=True, iterations=5)
    assert not model.classifier.plan.least_clarity
    assert not model.segment(scene(9, 2200, 1000)[0]).mask.any()
    assert overlap(model.segment(scene(9, 1000, 200)[0]).mask, balls(9)) > 0.9
