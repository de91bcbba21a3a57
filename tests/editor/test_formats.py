"""Folders as each release saved them. `shown/` has the masks that their drafts gave then."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.editor.gestures import RECUT, stored, stroke
from tests.scenes import BOX, load, save, snapshot

HERE = Path(__file__).parent
MODEL_1 = HERE.parent / "io/models-1/local.json"


@pytest.fixture
def copied(tmp_path):
    return lambda name: shutil.copytree(HERE / name, tmp_path / name)


def test_a_mask_saved_in_format_1_is_left_alone(segcli, copied):
    folder = copied("saved-1")
    before = snapshot(folder)
    assert "1 saved in the editor" in segcli("predict", folder, "-o", folder / "masks").stderr
    assert snapshot(folder) == before


def test_a_folder_saved_in_format_1_still_opens(window, copied):
    folder = copied("saved-1")
    page = window(folder, "a.png")  # with another model than the one that saved it
    assert page.edits == [stroke("background", (36, 14), (36, 20))]
    assert np.array_equal(page.mask()[35:], load(folder / "masks/a.png")[35:] > 0)

    page = window(folder, "a.png", MODEL_1)
    assert [edit for edit in page.edits if edit != RECUT] == stored(folder)
    assert page.mask()[30, 36]
    page.edits = []
    assert page.post("marks").json["boxes"] == [{"box": [*BOX], "label": 1}]


def test_saving_again_mends_a_box_file_of_format_1(window, copied):
    folder = copied("saved-1")
    window(folder, "a.png").post("save")
    assert json.loads((folder / "boxes/a.json").read_text())["imagePath"] == "../a.png"


def test_work_of_format_1_stays_with_its_picture_beside_a_new_namesake(window, copied):
    folder = copied("saved-1")
    save(folder / "a.bmp", load(folder / "a.png"))
    assert window(folder, "a.bmp").labels() is None
    assert window(folder, "a.png").edits and (folder / "masks/a.png.png").exists()


@pytest.mark.parametrize("version", [1, 2])
def test_drafts_give_the_masks_that_they_gave(window, copied, version):
    folder = copied(f"drafts-{version}")
    masks = sorted(folder.glob("shown/*.png"))
    assert masks
    for mask in masks:
        page = window(folder, mask.name, MODEL_1)
        assert page.listed["state"] == "draft"
        shown = page.labels()
        assert np.mean(shown != load(mask)) < 0.001  # rounding differs between machines
        page.post("save")
        assert np.array_equal(window(folder, mask.name).labels(), shown)
