"""Stacks, time series and huge rasters, which are drawn on by slice, frame and tile."""

import io
import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile

from segcli.arrays import VOID
from segcli.imaging import lazy
from segcli.io.datasets import layout
from segcli.io.layout.sources import Sources
from tests.editor.gestures import CLEAR, EMPTY, box, lesson, line, polygon
from tests.loading import to_teach
from tests.scenes import SHAPE, discs, load, scene, write

SPOTS = discs(1, 1, 1, 1)
NOISE = np.random.default_rng(0).integers(0, 60, (7, *SHAPE))
STACK = np.uint16(300 + 900 * SPOTS.astype(int) + NOISE)
MODEL = Path(__file__).parents[1] / "io/models-2/look.json"
SQUARE = polygon(10, 10, 30, 20)


def save_stack(path, values=STACK, axes="ZYX"):
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, values, imagej=True, metadata={"axes": axes})
    return path


def on(z, *edits, frame=0, top=0, left=0):
    return [each | {"part": [frame, z, top, left]} for each in edits]


def taught(folder):
    examples = to_teach(Sources(folder)).examples
    return [each.class_map(each.view().shape) for each in examples]


@pytest.fixture
def measured(segcli):
    def count(folder):
        said = segcli("measure", folder, "--json", "-", "--jobs", 1).stdout
        return json.loads(said)["quantities"]["count"]["predicted"]

    return count


@pytest.mark.parametrize("name", ["a.tif", "a.nii.gz"])
def test_a_stack_is_labelled_on_a_few_slices_and_the_others_are_void(window, tmp_path, name):
    if name == "a.tif":
        save_stack(tmp_path / name)
    else:
        nibabel.save(nibabel.Nifti1Image(STACK.T, np.diag([-1, 1, 2, 1])), tmp_path / name)
    page = window(tmp_path, name)
    assert page.part == [0, 3, 0, 0] and page.labels() is None
    page.save(*on(1, SQUARE), *on(4, EMPTY))
    (labels,) = taught(tmp_path)
    assert [np.unique(each).tolist() for each in labels[:5]] == [
        [VOID],
        [0, 1],
        [VOID],
        [VOID],
        [0],
    ]
    assert labels[1, 10:20, 10:30].sum() == labels[1].sum() == 200

    page = window(tmp_path, name)
    assert page.listed["state"] == "reviewed" and page.part[1] == 4
    page.edits = page.edits[:1]
    page.save(*on(2, SQUARE))
    assert [z for z, each in enumerate(taught(tmp_path)[0]) if each.min() < VOID] == [1, 2]


def test_totals_never_rest_on_a_stack_that_is_labelled_in_part(window, tmp_path, segcli):
    save_stack(tmp_path / "a.tif")
    window(tmp_path, "a.tif").save(*on(1, SQUARE))
    said = segcli("measure", tmp_path, "--jobs", 1, status=1).stderr
    assert "only some of its slices" in said


def test_strokes_on_one_slice_colour_the_others_and_teach(window, tmp_path):
    save_stack(tmp_path / "a.tif")
    page = window(tmp_path, "a.tif")
    page.draw(*on(2, lesson(1, (9, 30), (15, 30))), *on(5, lesson(0, (21, 5), (21, 55))))
    assert page.count() == 4
    assert taught(tmp_path)[0][[2, 5, 3], 30, [12, 21, 12]].tolist() == [1, 0, VOID]
    shown = page.labels()
    page.save(*on(3, {"tool": "accept"}))
    assert np.array_equal(taught(tmp_path)[0][3], shown)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_another_tools_stack_changes_only_where_it_was_drawn_on(window, tmp_path, measured, dtype):
    old = np.repeat(
        [discs(1, 1, 1, 1) if dtype == np.uint8 else discs(300, 7, 9, dtype=dtype)], 7, 0
    )
    save_stack(tmp_path / "a.tif")
    path, before = save_stack(tmp_path / "masks/a.tif", old), measured(tmp_path)
    outline = polygon(60, 2, 70, 8, new=True)
    window(tmp_path, "a.tif").save(
        *on(1, outline), *on(2, outline, polygon(70, 2, 76, 8, new=True))
    )
    new = tifffile.imread(path)
    assert new.dtype == dtype and np.count_nonzero(new != old) == 60 + 60 + 36
    assert measured(tmp_path) == before + 2


def test_a_time_series_keeps_each_frames_objects(window, tmp_path, measured):
    save_stack(tmp_path / "a.tif", STACK[:2], "TYX")
    split = line("split", (20, 5), (20, 25))
    window(tmp_path, "a.tif").save(*on(0, SQUARE), *on(0, SQUARE, split, frame=1))
    assert measured(tmp_path) == 3


@pytest.fixture
def raster(tmp_path, monkeypatch):
    monkeypatch.setattr(lazy, "LARGE", 2000), monkeypatch.setattr(layout, "TILE", 32)
    tifffile.imwrite(tmp_path / "a.tif", STACK[0], tile=(16, 16))
    return tmp_path


def test_a_huge_raster_is_labelled_by_tile(window, raster):
    page = window(raster, "a.tif")
    assert page.opened.json["layout"]["tile"] == 32
    page.save(*on(0, polygon(2, 4, 40, 8), top=32, left=64))
    mask = tifffile.imread(raster / "masks/a.tif")
    assert mask[36:40, 66:].all() and mask[32:, 64:].sum() == 56 and (mask[:32] == VOID).all()
    assert sum((each == 1).sum() for each in taught(raster)) == 56


def test_an_object_goes_on_over_a_seam_and_the_files_others_stay(window, raster, measured):
    (raster / "masks").mkdir()
    tifffile.imwrite(raster / "masks/a.tif", SPOTS * 255, tile=(16, 16))
    left, right = polygon(20, 2, 32, 8, new=True), polygon(0, 2, 9, 8, new=True)
    window(raster, "a.tif").save(
        *on(0, left, polygon(10, 2, 20, 8, new=True)), *on(0, right, left=32)
    )
    assert measured(raster) == 4 + 2


def test_a_box_on_an_object_across_a_seam_leaves_it_whole(window, raster, measured):
    (raster / "masks").mkdir()
    tifffile.imwrite(raster / "masks/a.tif", SPOTS * 255, tile=(16, 16))
    window(raster, "a.tif").save(*on(0, box((22, 22, 32, 32), new=True)))
    window(raster, "a.tif").save(*on(0, polygon(2, 2, 5, 5), left=32))
    assert measured(raster) == 4 + 1


def test_a_predicted_stack_is_true_only_where_it_was_accepted(window, tmp_path, segcli):
    folder = tmp_path / "set"
    save_stack(folder / "a.tif", np.uint8(np.repeat([scene().picture], 5, 0)), "ZYXS")
    segcli("predict", folder, "--model", MODEL, "-o", folder / "masks", "--jobs", 1)
    predicted = tifffile.imread(folder / "masks/a.tif") > 0
    window(folder, "a.tif").save(*on(1, polygon(1, 1, 3, 3)))
    assert [(each == VOID).all() for each in taught(folder)[0]] == [True, False, True, True, True]

    page = window(folder, "a.tif")
    page.part = [0, 4, 0, 0]
    assert np.array_equal(page.mask(), predicted[4]) and predicted[4].any()
    page.save(*on(4, {"tool": "accept-all"}))
    predicted[1, 1:3, 1:3] = True
    assert np.array_equal(taught(folder)[0], predicted)


def test_a_save_never_leaves_a_labelled_slice_or_a_whole_stack_void(window, tmp_path):
    save_stack(tmp_path / "a.tif"), save_stack(tmp_path / "b.tif")
    page = window(tmp_path, "a.tif")
    page.save(*on(1, SQUARE))
    page.edits = []
    page.draw()
    assert "no mask to save" in page.post("save", 422).text
    page.draw(*on(1, SQUARE, CLEAR), *on(2, SQUARE))
    assert "slice 2 has no mask" in page.post("save", 422).text


def test_a_merged_class_is_recoded_in_a_stack(window, tmp_path):
    save_stack(tmp_path / "a.tif"), write(tmp_path / "classes.txt", "background\ncat\ndog\nfox\n")
    page = window(tmp_path, "a.tif")
    page.save(*on(1, SQUARE, polygon(40, 10, 50, 20, label=2), polygon(60, 10, 70, 20, label=3)))
    page.send("/classes/remove", number=1, heir=3)
    assert taught(tmp_path)[0][[1, 1, 1, 2], 15, [20, 45, 65, 20]].tolist() == [2, 1, 2, VOID]


@pytest.mark.parametrize("part", [[0, 7, 0, 0], [1, 0, 0, 0], [0, 0, 8, 0], [0, -1, 0, 0]])
def test_a_part_that_the_picture_lacks_is_refused(window, tmp_path, part):
    save_stack(tmp_path / "a.tif")
    page = window(tmp_path, "a.tif")
    page.post("mask", 422, part=part), page.draw(SQUARE | {"part": part}, status=422)
    page.photo([0, 0, 0, 1, 0], 422), page.photo([0, 0, 9**9, 0, 0], 422)


def test_each_channel_is_stretched_between_its_own_percentiles(window, tmp_path):
    channels = np.stack([STACK[0], STACK[1] // 50])
    channels[0, 0, 0] = 60000
    save_stack(tmp_path / "a.tif", channels, "CYX")
    shown = load(io.BytesIO(window(tmp_path, "a.tif").photo().data))
    assert shown[SPOTS > 0].min() > 220 and np.percentile(shown[SPOTS == 0], 99) < 30
