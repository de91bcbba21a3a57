"""Folders that the released editors saved, with the class numbers that each picture showed then.

- `touched-1` (f710f7d): a corrected mask of another tool, and a mask cut from a box.
- `touched-2` (70343c2): a corrected mask of another tool, beside one that was left alone.
- `touched-objects-2`: the same with 16-bit numbered objects, which that release saved as 0 and 255.
- `classes-2`: `a` and `b` were saved before a class was added, and `c` after. Then a class was
  renamed and a model was learned. `d` is a draft on its suggestion, and `e` is its prediction.
- `instruments-2`: two OME-TIFFs, of which one is a draft, and a GeoTIFF.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.editor.gestures import contents, stroke
from tests.scenes import load

HERE = Path(__file__).parent
STATES = {
    "touched-1": ["reviewed", "reviewed"],
    "touched-2": ["reviewed", "reviewed"],
    "touched-objects-2": ["reviewed", "reviewed"],
    "classes-2": ["reviewed", "reviewed", "reviewed", "draft", "suggested"],
}
LEARNED = "edits/model/learned.json"


@pytest.fixture
def copied(tmp_path):
    return lambda name: shutil.copytree(HERE / name / "folder", tmp_path / name)


def shown(name, picture):
    return load(HERE / name / "shown" / picture)


@pytest.mark.parametrize("name", STATES)
def test_each_picture_shows_what_it_showed(window, copied, name):
    folder = copied(name)
    masks = contents(folder / "masks")
    for picture, state in zip(sorted(folder.glob("*.png")), STATES[name], strict=True):
        page = window(folder, picture.name)
        assert page.listed["state"] == state
        labels = page.mask() if name.startswith("touched") else page.labels()
        assert np.array_equal(labels, shown(name, picture.name))
    assert contents(folder / "masks") == masks


@pytest.mark.parametrize("name", ["touched-1", "touched-2", "touched-objects-2"])
def test_another_touch_up_keeps_the_first_and_the_original(window, copied, name):
    folder = copied(name)
    original = (folder / "edits/originals/masks/a.png").read_bytes()
    page = window(folder, "a.png")
    page.save(stroke("paint", (50.5, 35.5), radius=0.5))
    expected = shown(name, "a.png") > 0
    expected[35, 50] = True
    assert np.array_equal(load(folder / "masks/a.png") > 0, expected)
    assert (folder / "edits/originals/masks/a.png").read_bytes() == original


def test_a_draft_on_a_suggestion_is_saved_with_its_classes(window, copied):
    folder = copied("classes-2")
    page = window(folder, "d.png")
    assert [each["name"] for each in page.opened.json["classes"]] == ["background", "disc", "spot"]
    page.post("save")
    assert np.array_equal(window(folder, "d.png").labels(), shown("classes-2", "d.png"))


def test_the_learned_model_gives_its_mask_and_spares_the_users(segcli, copied):
    folder = copied("classes-2")
    before = contents(folder / "masks")
    segcli("predict", folder, "--model", folder / LEARNED, "-o", folder / "masks", "--jobs", 1)
    assert np.sum(load(folder / "masks/e.png") != shown("classes-2", "e.png")) <= 2
    after = contents(folder / "masks")
    assert all(after[name] == before[name] for name in ("a.png", "b.png", "c.png"))


def test_masks_from_before_and_after_a_new_class_export_alike(segcli, copied, tmp_path):
    segcli("export", copied("classes-2"), "--to", "coco", "-o", tmp_path / "a.json", "--jobs", 1)
    coco = json.loads((tmp_path / "a.json").read_text())
    pictures = {each["id"]: Path(each["file_name"]).stem for each in coco["images"]}
    classes = {each["id"]: each["name"] for each in coco["categories"]}
    areas = {
        (pictures[each["image_id"]], classes[each["category_id"]]): each["area"]
        for each in coco["annotations"]
    }
    saved = {key: area for key, area in areas.items() if key[0] in "abc"}
    assert saved == {("a", "disc"): 305, ("b", "disc"): 305, ("c", "disc"): 305, ("c", "spot"): 109}


def test_work_on_ome_files_and_maps_stays_with_its_picture(window, segcli, copied):
    """That release called `a.ome.tif` `a.ome`, and gave a map a PNG."""
    folder = copied("instruments-2")
    for name, state in {"a.ome.tif": "reviewed", "b.ome.tif": "draft", "c.tif": "reviewed"}.items():
        page = window(folder, name)
        assert page.listed["state"] == state
        assert np.array_equal(page.mask(), shown("instruments-2", f"{name[0]}.png"))
    before = contents(folder / "masks")
    said = segcli("predict", folder, "--box", "1,1,9,9", "-o", folder / "masks", "--jobs", 1).stderr
    assert contents(folder / "masks") == before and "b.ome.tif: has a draft" in said


def test_a_maps_prediction_is_suggested_and_a_persons_mask_takes_its_place(window, segcli, copied):
    folder = copied("instruments-2")
    shutil.copy(folder / "c.tif", folder / "d.tif")
    segcli("predict", folder / "d.tif", "--box", "14,6,62,52", "-o", folder / "masks")
    page = window(folder, "d.tif")
    assert page.listed["state"] == "suggested"
    assert np.array_equal(page.mask(), load(folder / "masks/d.tif") > 0)
    page.save(stroke("paint", (5, 5), (20, 5)))
    again = window(folder, "d.tif")
    assert again.listed["state"] == "reviewed" and np.array_equal(again.mask(), page.mask())
    assert again.mask()[5, 10]
