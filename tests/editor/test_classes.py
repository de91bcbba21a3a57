import json

import numpy as np
import pytest

from segcli.io.layout.sources import Sources
from tests.editor.gestures import box, contents, stroke
from tests.loading import to_score
from tests.scenes import BOX, SHAPE, load, save, scene

SPOT = stroke("paint", (70, 5), radius=3, label=2)


def test_masks_from_before_there_were_classes_keep_their_meaning(window, photos):
    mixed = scene(1).mask
    mixed[0] = 128
    original = save(photos / "masks/b.png", mixed).read_bytes()
    page = window(photos, "a.png")
    page.save(box())
    plain = (photos / "masks/a.png").read_bytes()
    page.send("/classes", name="spot")
    page.beside("c.png").save(box(), SPOT)

    assert (photos / "masks/a.png").read_bytes() == plain
    assert (photos / "masks/b.png").read_bytes() == original
    dataset = to_score(Sources(photos), "none", may_simulate=True)
    assert dataset.classes.names == ("background", "object", "spot")
    held = [np.unique(each.class_map(SHAPE)).tolist() for each in dataset.examples]
    assert held == [[0, 1], [0, 1, 255], [0, 1, 2]]


def test_a_renamed_class_is_renamed_in_box_files_and_undo_still_works(window, photos):
    page = window(photos, "a.png")
    page.save(box())
    page.send("/classes", number=1, name="disc")
    assert json.loads((photos / "boxes/a.json").read_text())["shapes"][0]["label"] == "disc"
    assert window(photos, "a.png").edits == [box()]


def test_classes_with_values_and_void_pixels_are_kept(window, photos):
    greys = np.zeros(SHAPE, np.uint8)
    greys[:20], greys[50:] = 128, 255
    save(photos / "masks/a.png", greys)
    (photos / "classes.txt").write_text("ground\nsky=128\n")
    page = window(photos, "a.png")
    page.send("/classes", name="sun")
    page.save(SPOT)
    assert (photos / "classes.txt").read_text() == "ground\nsky=128\nsun\n"
    assert load(photos / "masks/a.png")[[30, 15, 5, 55], 70].tolist() == [0, 128, 2, 255]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "object"}, "two classes"),
        ({"name": " "}, "cannot name a class"),
        ({"name": "a=1"}, "cannot name a class"),
        ({"number": 2, "name": "x"}, "no class 2"),
        ({"number": 1, "colour": "red"}, "colour"),
    ],
)
def test_a_bad_change_is_refused_and_writes_nothing(window, photos, change, cause):
    before = contents(photos)
    assert cause in window(photos, "a.png").send("/classes", 422, **change).json["error"]
    assert contents(photos) == before


def test_another_tools_class_file_is_neither_used_nor_replaced(window, folder):
    (folder / "classes.txt").write_text("cat\ndog\n")
    page = window(folder, "a.png")
    assert [each["name"] for each in page.opened.json["classes"]] == ["background", "object"]
    assert "move it away" in page.send("/classes", 422, name="spot").json["error"]


def test_the_users_own_boxes_keep_their_class_when_it_is_renamed(window, photos):
    (photos / "classes.txt").write_text("ground\ncat\ndog\n")
    shape = {"label": "dog", "shape_type": "rectangle", "points": [BOX[:2], BOX[2:]]}
    (photos / "boxes").mkdir()
    (photos / "boxes/a.json").write_text(json.dumps({"shapes": [shape]}))
    window(photos, "a.png").send("/classes", number=2, name="puppy")
    assert window(photos, "a.png").labels()[28, 36] == 2


def test_predictions_of_one_object_leave_the_classes_in_force(window, photos, segcli):
    page = window(photos, "a.png")
    page.send("/classes", name="spot")
    page.draw(SPOT)
    segcli("predict", photos, "--box", "14,6,62,52", "-o", photos / "masks", "--jobs", 1)
    window(photos, "a.png").post("save")
    assert load(photos / "masks/a.png").max() == 2
