"""Stacks and time series."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

import segcli
from segcli import InputError, as_picture
from segcli.metrics.matching import Matching
from tests.instruments import balls, column, lit, new, overlap, save_imagej, table
from tests.networks import needs_torch
from tests.scenes import load

SHAPE = (20, 40, 44)
TRAIN = "train set --quick --iterations 5 -o m.json"


def tubes_and_balls(seed):
    """In any one slice, a tube looks just like a ball."""
    mask = balls(seed, SHAPE, 3, 5) > 0
    tubes = np.any([balls(seed + n, SHAPE[1:], 1, 2 + n) > 0 for n in (1, 2, 3)], axis=0)
    return as_picture(lit(mask | tubes, seed), "ZYX"), mask & ~tubes


@pytest.mark.parametrize(
    "config", [{}, pytest.param({"features": "deep", "steps": 120}, marks=needs_torch)]
)
def test_a_stack_is_learned_in_three_dimensions(config, tmp_path):
    examples = zip(*map(tubes_and_balls, range(0, 40, 10)), strict=True)
    segcli.train(*examples, quick=True, iterations=5, **config).save(tmp_path / "m.json")
    model, (picture, mask) = segcli.load_model(tmp_path / "m.json"), tubes_and_balls(99)
    assert model.classifier.plan.thickness == 1
    assert overlap(model.segment(picture).mask, mask) > 0.8
    with pytest.raises(InputError, match="learned from stacks"):
        model.segment(lit(balls(0)))
    with pytest.raises(InputError, match="takes no prompt"):
        model.segment(picture, segcli.Prompt(box=(1, 1, 9, 9)))


def test_thick_slices_are_taken_one_by_one():
    def stack(seed):
        mask = np.array([balls(10 * seed + z) > 0 for z in range(5)])
        return as_picture(lit(mask, seed, level=380), "ZYX", "10,1,1um"), mask

    model = segcli.train(*zip(*map(stack, range(2)), strict=True), quick=True, iterations=5)
    assert not model.classifier.plan.thickness
    assert overlap(model.segment(stack(9)[0]).mask, stack(9)[1]) > 0.85


@pytest.mark.parametrize("rest", [0, 255])
def test_a_few_labelled_slices_are_enough(command, rest):
    numbers = balls(0, (24, 64, 64), 9, 7, thickness=2)
    labels = np.full(numbers.shape, rest, np.uint8)
    labels[6::6] = numbers[6::6] > 0
    save_imagej("set/images/a.tif", lit(numbers), "ZYX", (1, 0.5, 0.5))
    tifffile.imwrite(new("set/masks/a.tif"), labels)
    if not rest:
        said = command(f"{TRAIN} --classes background,cell", status=1).stderr
        assert "give --empty-slices void if nobody labelled" in said
    command(f"{TRAIN} --classes background,cell {'--empty-slices void' * (not rest)}")
    command("predict set/images --model m.json -o out --objects o.csv --overlay shown")
    with tifffile.TiffFile("out/a.tif") as file:
        assert overlap(file.asarray(), numbers) > 0.9 and file.series[0].axes == "ZYX"
        assert file.imagej_metadata["spacing"] == 1 and file.pages.first.resolution == (2, 2)
    assert column("o.csv", "diameter_um") == pytest.approx([7] * 9, rel=0.06)
    assert column("o.csv", "volume_um3") == [each / 4 for each in column("o.csv", "volume")]
    assert load("shown/a.png").shape == (256, 256, 3)
    said = command("predict set/images/a.tif --model m.json -o a.png", status=1).stderr
    assert "end the name in .tif" in said
    said = command("predict set/images --model m.json -o out --pixel-size 1um", status=1).stderr
    assert "Z,Y,X" in said


def test_what_is_found_in_the_empty_slices_of_a_whole_mask_is_an_error(command):
    true = np.zeros((6, 30, 30), np.uint8)
    true[2, 5:25, 5:25] = 255
    save_imagej("set/images/a.tif", lit(true), "ZYX"), save_imagej("set/masks/a.tif", true, "ZYX")
    save_imagej("theirs/a.tif", true | np.roll(true, 1, axis=0), "ZYX")
    line = "eval set --predictions theirs --prompt none --json -"
    assert "--empty-slices background if they" in command(line, status=1).stderr
    (row,) = json.loads(command(f"{line} --empty-slices background").stdout)["rows"]
    assert row["pascal"] == 0.5


def test_touching_objects_are_told_apart_in_three_dimensions(command):
    def write(root, seed):
        numbers = balls(seed, (26, 44, 44), 14, 7, thickness=1.5, apart=1.6)
        values = gaussian_filter(lit(numbers, seed), 0.6)
        save_imagej(f"{root}/images/{seed}.tif", values, "ZYX", (1.5, 1, 1))
        save_imagej(f"{root}/masks/{seed}.tif", numbers, "ZYX")
        return numbers

    for seed in range(3):
        write("set", seed)
    assert "separates objects" in command(TRAIN).stdout
    numbers = write("new", 9)
    command("predict new/images --model m.json -o out --instances numbers")
    assert Matching.of(tifffile.imread("numbers/9.tif"), numbers).accuracies()[0] > 0.7
    rows = json.loads(
        command("eval new --model m.json --predictions out --json - --html r.html").stdout
    )["rows"]
    assert rows[0]["objects"] == rows[1]["objects"] and rows[0]["objects"]["accuracy_50"] > 0.7


def test_a_time_series_is_learned_scored_and_masked_frame_by_frame(command):
    numbers = np.array([balls(seed, count=1 + seed) for seed in range(5)])
    save_imagej("set/images/a.tif", lit(numbers), "TYX")
    tifffile.imwrite(new("set/masks/a.tif"), numbers.clip(0, 1).astype(np.uint8))
    assert "5 training pictures" in command(TRAIN).stdout
    command("predict set/images --model m.json -o out --objects o.csv --rois rois --min-area 9")
    with tifffile.TiffFile("out/a.tif") as file:
        assert overlap(file.asarray(), numbers) > 0.9 and file.series[0].axes == "TYX"
    assert [int(row["t"]) for row in table("o.csv")] == [t for t in range(5) for _ in range(t + 1)]
    scores = json.loads(command("eval set --predictions out --prompt none --json -").stdout)
    assert [*scores["rows"][0]["per_image"]] == [f"a@t{t}" for t in range(5)]
    assert Path("rois/a.zip").exists()


def test_a_model_of_flat_pictures_masks_a_stack_once_its_axes_are_known(command, grey_model):
    numbers = balls(0, SHAPE, 3, 7)
    tifffile.imwrite("a.tif", lit(numbers))
    assert "--axes" in command("predict a.tif --model m.json -o out", status=1).stderr
    command("predict a.tif --model m.json -o out --axes zyx --objects o.csv --min-area 30")
    assert overlap(tifffile.imread("out/a.tif"), numbers) > 0.85 and len(table("o.csv")) == 3
