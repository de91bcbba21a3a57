import json
import shutil

import numpy as np
import pytest
from PIL import Image

from segcli.editor import sheet
from segcli.editor.folder.workspace import Workspace
from segcli.model.loading import load_model
from tests.editor.gestures import (
    CLEAR,
    EMPTY,
    OFF_DISC,
    ON_DISC,
    QUICKLY,
    RECUT,
    box,
    click,
    contents,
    stroke,
)
from tests.scenes import BOX, SHAPE, load, save, scene

PROMPTS = {
    "box": [box()],
    "box and strokes": [box(), stroke("background", (36, 14), (36, 20))],
    "strokes": [ON_DISC, OFF_DISC],
    "clicks": [click("foreground", 36, 28), click("background", 70, 50)],
    "click and stroke": [click("foreground", 36, 28), OFF_DISC],
    "two boxes": [box((14, 6, 38, 52)), box((30, 6, 62, 52)), ON_DISC],
    "erased": [box(), ON_DISC, stroke("erase", (30, 28), (42, 28), radius=4)],
}


def test_predict_gives_the_masks_that_were_cut_afresh(window, segcli, tmp_path):
    folder, shown = tmp_path / "photos", {}
    for name, edits in PROMPTS.items():
        save(folder / f"{name}.png", scene().picture)
        page = window(folder, f"{name}.png")
        page.draw(*edits, RECUT)
        shown[name] = page.mask()
        page.post("save")
    segcli("predict", folder, "-o", tmp_path / "out", "--jobs", 1)
    for name, mask in shown.items():
        assert mask.any()
        assert np.array_equal(load(folder / "masks" / f"{name}.png"), mask * 255)
        assert np.array_equal(load(tmp_path / "out" / f"{name}.png"), mask * 255)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prompts", "kind"),
    [(["strokes", "strokes", "clicks"], "scribbles"), (["box", "clicks", "clicks"], "clicks")],
)
def test_train_learns_the_commonest_prompt(window, photos, segcli, tmp_path, prompts, kind):
    for name, prompt in zip("abc", prompts, strict=True):
        page = window(photos, f"{name}.png")
        page.draw(*PROMPTS[prompt])
        page.post("save")
    save(photos / "unmarked.png", scene().picture)
    result = segcli("train", photos, "-o", tmp_path / "mine.json", *QUICKLY)
    assert "unmarked.png: no mask saved" in result.stderr
    assert load_model(tmp_path / "mine.json").fits[kind].record["images"] == ["a", "b", "c"]


def test_clicks_are_read_back_as_clicks(window, photos):
    page = window(photos, "a.png")
    page.draw(*PROMPTS["clicks"])
    page.post("save")
    prompt = Workspace(photos).scan().examples[0].prompt(SHAPE)
    assert (prompt.kind, prompt.clicks) == ("clicks", ((36, 28, True), (70, 50, False)))


def test_a_draft_survives_a_restart_and_touches_no_other_file(window, photos):
    before = contents(photos)
    window(photos, "a.png").draw(box(), ON_DISC)
    page = window(photos, "a.png")
    assert (page.edits, page.listed["state"]) == ([box(), ON_DISC], "draft")
    assert contents(photos).items() - before.items() == {
        ("edits/a.json", (photos / "edits/a.json").read_bytes())
    }


def test_undo_reaches_past_a_save(window, photos):
    page = window(photos, "a.png")
    page.draw(box())
    boxed = page.mask()
    page.draw(stroke("background", (36, 14), (36, 20)))
    page.post("save")
    page = window(photos, "a.png")
    assert page.listed["state"] == "reviewed"
    page.edits.pop()
    page.draw()
    page.post("save")
    assert np.array_equal(load(photos / "masks/a.png") > 0, boxed)
    assert not list(photos.glob("scribbles/*"))


def test_background_alone_gives_no_mask_to_save(window, photos):
    page = window(photos, "a.png")
    page.draw(OFF_DISC)
    assert page.labels() is None
    assert "mark the object first" in page.post("save", 422).json["error"]


def test_a_corrected_mask_replaces_the_users_own_which_is_kept(window, photos):
    truth = scene().mask
    wrong = truth.copy()
    wrong[48:58, 62:76], wrong[0, :5] = 255, 128
    original = save(photos / "masks/a_mask.bmp", wrong).read_bytes()
    page = window(photos, "a.png")
    assert np.array_equal(page.mask(), wrong == 255)
    page.draw(stroke("background", (66, 53), (71, 53)))
    assert "edits/originals" in page.post("save").json["note"]
    truth[0, :5] = 128
    assert np.array_equal(load(photos / "masks/a_mask.bmp"), truth)
    assert (photos / "edits/originals/masks/a_mask.bmp").read_bytes() == original
    assert not (photos / "scribbles").exists()  # a correction is no prompt to train on
    page = window(photos, "a.png")
    page.edits = []
    assert np.array_equal(page.mask(), wrong == 255)


def test_saving_an_untouched_picture_changes_nothing(window, folder):
    before = contents(folder)
    window(folder, "a.png").post("save")
    assert contents(folder) == before


def test_the_users_strokes_are_added_to(window, folder):
    original = (folder / "scribbles/a.png").read_bytes()
    page = window(folder, "a.png")
    page.draw(stroke("background", (70, 5), radius=0.5))
    page.post("save")
    expected = scene().strokes
    expected[5, 70] = 2
    assert np.array_equal(load(folder / "scribbles/a.png"), expected)
    assert (folder / "edits/originals/scribbles/a.png").read_bytes() == original
    assert not (folder / "boxes").exists()


def test_a_new_box_leaves_the_table_and_the_other_pictures_boxes(window, folder):
    table = (folder / "boxes.csv").read_bytes()
    page = window(folder, "a.png")
    page.draw(box((10, 5, 60, 50), replaces=BOX))
    assert "boxes.csv" in page.post("save").json["note"]
    boxes = [each.prompt(SHAPE).boxes[0] for each in Workspace(folder).scan().examples]
    assert boxes == [(10, 5, 60, 50), BOX, BOX]
    assert (folder / "boxes.csv").read_bytes() == table


def test_starting_over_drops_the_mask_and_the_prompts(window, folder):
    shutil.rmtree(folder / "trimaps")
    page = window(folder, "a.png")
    page.draw(CLEAR)
    assert page.labels() is None
    page.draw(ON_DISC)
    page.post("save")
    first, second, _ = Workspace(folder).scan().examples
    assert (first.box, second.prompt(SHAPE).boxes[0]) == (None, BOX)


def test_an_extra_box_adds_its_object_to_an_existing_mask(window, photos):
    corner = np.zeros(SHAPE, np.uint8)
    corner[54:, 70:] = 255
    save(photos / "masks/a.png", corner)
    page = window(photos, "a.png")
    page.draw(box())
    assert page.mask()[[57, 28, 2], [75, 36, 2]].tolist() == [True, True, False]


def test_a_mask_changed_by_another_program_is_shown_before_it_is_replaced(window, photos):
    page = window(photos, "a.png")
    page.draw(box())
    page.post("save")
    page.draw(ON_DISC)
    theirs = save(photos / "masks/a.png", scene(2).mask).read_bytes()
    page.post("save", 409)
    page = window(photos, "a.png")
    assert page.edits == [ON_DISC]
    assert np.array_equal(page.mask(), scene(2).mask > 0)
    page.post("save")
    assert (photos / "edits/originals/masks/a.png").read_bytes() == theirs


@pytest.mark.parametrize("prompt", [[], ["--box", "14,6,62,52"]])
def test_predict_leaves_saved_masks_alone_and_shows_them(window, segcli, folder, prompt):
    line = ["predict", folder, "-o", folder / "masks", "--model", "paper", "--jobs", 1, *prompt]
    segcli(*line)
    window(folder, "b.png").post("save")  # accepted as it is
    page = window(folder, "a.png")
    page.draw(stroke("background", (26, 28), (46, 28)))
    page.post("save")
    saved = [(folder / f"masks/{name}.png").read_bytes() for name in "ab"]

    assert "1 written, 2 saved in the editor and left alone" in segcli(*line).stderr
    extras = ["--cutout", folder / "cut", "--confidence", folder / "p", "--coco", folder / "c.json"]
    assert "2 saved in the editor" in segcli(*line, *extras).stderr
    one = segcli("predict", folder / "images/a.png", "--click", "36,28", "-o", folder / "masks")
    assert "left alone" in one.stderr
    assert [(folder / f"masks/{name}.png").read_bytes() for name in "ab"] == saved
    mask = load(folder / "masks/a.png") > 0
    assert not mask[28, 36] and ((load(folder / "cut/a.png")[..., 3] > 0) == mask).all()
    assert ((load(folder / "p/a.png") >= 128) == mask).all()
    assert json.loads((folder / "c.json").read_text())["annotations"][0]["area"] == mask.sum()


def test_opening_a_picture_says_what_was_left_out(window, folder):
    (folder / "boxes.csv").write_text("a,14,6,62,52\na,9,9,9,20")
    assert "line 2: left out, since it has no area" in window(folder, "a.png").opened.json["note"]


def test_a_failed_save_can_be_tried_again(window, photos):
    page = window(photos, "a.png")
    page.draw(box())
    (photos / "masks/a.png").mkdir(parents=True)
    assert "masks/a.png" in page.post("save", 500).json["error"]
    (photos / "masks/a.png").rmdir()
    page.post("save")
    assert page.listed["state"] == "reviewed"


def test_pictures_that_share_a_stem_keep_masks_of_their_own(window, photos):
    save(photos / "a.jpg", scene().picture)
    shared = save(photos / "masks/a.bmp", scene().mask)
    page = window(photos, "a.jpg")
    page.draw(box())
    page.post("save")
    masks = [each.mask for each in Workspace(photos).scan().examples[:2]]
    assert masks == [photos / "masks/a.jpg.bmp", shared]


def test_a_rotated_photo_is_marked_upright(window, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    save(tmp_path / "a.jpg", np.rot90(scene().picture), exif=exif, quality=95)
    page = window(tmp_path, "a.jpg")
    page.draw(box(), ON_DISC)
    page.post("save")
    assert page.opened.json["size"] == [80, 60]
    assert np.mean(load(tmp_path / "masks/a.png") != scene().mask) < 0.03


def test_a_large_picture_is_previewed_small_and_saved_whole(window, photos, monkeypatch):
    monkeypatch.setattr(sheet, "LARGE", 2000)
    monkeypatch.setattr(sheet, "PREVIEW_PIXELS", 1200)
    page = window(photos, "a.png")
    page.draw(box(), ON_DISC)
    assert np.mean(page.mask("preview") != (scene().mask[::2, ::2] > 0)) < 0.05
    page.post("save")
    assert np.array_equal(load(photos / "masks/a.png"), scene().mask)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "damaged"),
        (json.dumps({"format": "segcli-edits", "version": 4}), "upgrade segcli"),
        (
            '{"format": "segcli-edits", "version": 1, "size": [8, 6], "revision": 1, "edits": []}',
            "drawn on a 8×6 picture",
        ),
    ],
)
def test_edits_that_cannot_be_used_are_named_and_left_alone(window, photos, text, cause):
    (photos / "edits").mkdir()
    (photos / "edits/a.json").write_text(text)
    page = window(photos, "a.png")
    assert cause in page.opened.json["error"]
    page.post("draft", 422)
    assert (photos / "edits/a.json").read_text() == text


def test_nothing_here_is_saved_and_learned_from(window, photos, segcli, tmp_path):
    window(photos, "a.png").save(box())
    page = window(photos, "b.png")
    page.save(box(), EMPTY)
    assert page.listed["state"] == "reviewed" and not load(photos / "masks/b.png").any()
    assert not (photos / "boxes/b.json").exists()
    segcli("train", photos, "-o", tmp_path / "m.json", "--prompt", "none", "--quick", *QUICKLY)
    assert load_model(tmp_path / "m.json").fits["none"].seen == {"a", "b"}


def test_another_model_changes_no_saved_mask(window, photos):
    save(photos / "a.png", np.random.default_rng(0).integers(0, 255, (*SHAPE, 3), np.uint8))
    window(photos, "a.png").save(box(), ON_DISC)
    saved, page = load(photos / "masks/a.png") > 0, window(photos, "a.png", "paper")
    page.draw(stroke("paint", (2.5, 2.5), radius=0.5))
    assert np.argwhere(page.mask() != saved).tolist() == [[2, 2]]


@pytest.mark.parametrize("place", ["", "images"])
def test_a_box_file_has_what_labelme_reads(window, tmp_path, place):
    picture = save(tmp_path / place / "a.png", scene().picture)
    window(tmp_path, "a.png").save(box())
    document = json.loads((tmp_path / "boxes/a.json").read_text())
    assert (tmp_path / "boxes" / document["imagePath"]).samefile(picture)
    assert document["imageData"] is None and {"version", "flags"} <= document.keys()
    assert {"group_id", "flags", "shape_type"} <= document["shapes"][0].keys()


def test_work_stays_with_its_picture_when_a_namesake_comes_and_goes(window, photos):
    page = window(photos, "a.png")
    page.save(box())
    page.draw(ON_DISC)
    save(photos / "a.jpg", scene().picture)
    other = page.beside("a.jpg")
    assert (other.edits, other.labels(), other.listed["state"]) == ([], None, "unmarked")
    other.save(EMPTY)
    for _ in ("while it is there", "once it is gone"):
        again = window(photos, "a.png")
        assert (again.edits, again.opened.json["saved"]) == ([box(), ON_DISC], [box()])
        (photos / "a.jpg").unlink(missing_ok=True)
    assert load(photos / "masks/a.png").any() and not load(photos / "masks/a.jpg.png").any()


def test_a_large_picture_is_corrected_as_its_preview_was(window, photos, monkeypatch):
    monkeypatch.setattr(sheet, "LARGE", 2000)
    monkeypatch.setattr(sheet, "PREVIEW_PIXELS", 1200)
    wrong = scene().mask
    wrong[24:34, 50:60], wrong[24:33, 20:27] = 255, 0
    save(photos / "masks/a.png", wrong)
    page = window(photos, "a.png")
    page.save(stroke("background", (56, 27), (56, 31)), stroke("foreground", (24, 26), (24, 30)))
    assert np.count_nonzero(load(photos / "masks/a.png") != scene().mask) < 8
