"""Adding, deleting, splitting and merging objects. What the page counts is what is read back."""

import json

import numpy as np
import pytest

from segcli.editor.finding import are_specks
from segcli.io.datasets.objects import labels_of
from segcli.io.layout.sources import Sources
from segcli.prompts.boxes import Box
from tests.editor.gestures import CLEAR, RECUT, box, click, line, polygon, stroke
from tests.loading import to_export, to_score
from tests.scenes import PAIR_BOXES, SHAPE, discs, load, pair, save, scene, write

PICTURE, DISCS = pair()
SPLIT, MERGE = line("split", (38.5, 20), (38.5, 40)), line("merge", (24, 30), (53, 30))
ADD = [click("foreground", x, 30, radius=2, new=True) for x in (24, 53)]
DELETE = {"tool": "delete", "points": [[24, 30]]}
WHITE = np.uint8(DISCS > 0) * 255


def read_back(folder):
    """The numbers that `export` finds, which those that `train` finds must match."""
    numbers = labels_of(to_export(Sources(folder)).examples[0], SHAPE).instances
    learned = to_score(Sources(folder), "none").examples[0].numbers(SHAPE)
    assert learned is None or is_same_division(learned, numbers)
    return numbers


def is_same_division(first, second):
    pairs = np.unique([first.ravel(), second.ravel()], axis=1).shape[1]
    return pairs == len(np.unique(first)) == len(np.unique(second))


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "a.png", PICTURE)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        *((f"a.{ending}", WHITE) for ending in ("png", "tif", "bmp", "jpg", "gif")),
        ("a.png", np.uint16(DISCS > 0) * 7 + np.pad([[9]], [(0, 59), (0, 79)]).astype(np.uint16)),
    ],
)
def test_a_split_and_a_merge_are_saved_in_any_format(window, folder, name, pixels):
    save(folder / "masks" / name, pixels)
    page = window(folder, "a.png")
    count = page.count()
    for edit, more in ((SPLIT, 1), (MERGE, 0)):
        page.save(edit)
        numbers, page = read_back(folder), window(folder, "a.png")
        assert page.count() == numbers.max() == count + more
        assert is_same_division(page.labels(layer="objects"), numbers)
        assert (numbers[30, 24] != numbers[30, 53]) == more


def test_a_split_that_ends_inside_goes_straight_on(window, folder):
    save(folder / "masks/a.png", WHITE)
    page = window(folder, "a.png")
    page.draw(line("split", (20, 26), (26, 32)))
    assert page.count() == 2 and np.array_equal(page.mask(), DISCS > 0)


def test_outlines_keep_their_fields_through_a_split(window, folder):
    corners = [[5, 5, 40, 5, 40, 25, 5, 25], [50, 30, 70, 30, 70, 50, 50, 50]]
    coco = {
        "images": [{"id": 1, "file_name": "a.png", "width": 80, "height": 60}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [
            {"id": 7 + n, "image_id": 1, "category_id": 1, "segmentation": [each]}
            for n, each in enumerate(corners)
        ],
    }
    write(folder / "annotations.json", json.dumps(coco))
    window(folder, "a.png").save(line("split", (30, 2), (30, 28)))
    objects = labels_of(to_export(Sources(folder)).examples[0], SHAPE).all_objects
    found = {each.source.get("id"): (each.left, each.label) for each in objects}
    assert found.keys() == {7, 8, None} and (found[7], found[8]) == ((5, "cat"), (50, "cat"))
    assert window(folder, "a.png").count() == 3 and found[None][1] == "cat"


@pytest.mark.parametrize(
    "second",
    [ADD[1], stroke("foreground", (50, 30), (58, 30), new=True), box(PAIR_BOXES[1], new=True)],
)
def test_a_new_object_starts_beside_another(window, folder, second):
    page = window(folder, "a.png")
    page.save(ADD[0], second)
    numbers = read_back(folder)
    assert page.count() == numbers.max() == 2 and numbers[30, 24] != numbers[30, 53]
    assert np.mean((numbers == numbers[30, 53]) != (DISCS == 2)) < 0.02


def test_a_polygon_joins_an_object_and_an_outline_starts_one(window, folder):
    page = window(folder, "a.png")
    page.draw(polygon(5, 5, 20, 20), polygon(20, 5, 30, 20))
    assert page.count() == 1
    page.save(polygon(28, 5, 40, 20, new=True))
    assert read_back(folder)[10, [6, 27, 28]].tolist() in ([1, 1, 2], [2, 2, 1])


def test_regions_that_nothing_tells_apart_fuse_and_are_not_learned_as_objects(window, folder):
    save(folder / "masks/a.png", discs(255, 255))
    page = window(folder, "a.png")
    page.save(stroke("paint", (12, 30), (30, 30)))
    assert page.count() == 1 and not to_score(Sources(folder), "none").has_objects


def test_deleting_an_object_takes_its_box(window, folder):
    page = window(folder, "a.png")
    page.save(*(box(each, new=True) for each in PAIR_BOXES), DELETE)
    assert page.count() == 1 and page.post("mask").json["deletedBoxes"] == [[*PAIR_BOXES[0]]]
    assert np.mean((read_back(folder) > 0) != (DISCS == 2)) < 0.01
    assert len(json.loads((folder / "boxes/a.json").read_text())["shapes"]) == 1


def test_cutting_afresh_keeps_a_split(window, folder):
    page = window(folder, "a.png")
    page.draw(box((4, 10, 74, 50), new=True), SPLIT, RECUT)
    assert page.count() == 2


@pytest.mark.parametrize(
    "edit",
    [line("split", (2, 2), (9, 2)), MERGE, stroke("rub", (2, 2)), DELETE | {"points": [[2, 2]]}],
)
def test_a_gesture_that_misses_is_said_to(window, folder, edit):
    page = window(folder, "a.png")
    page.draw(box((4, 10, 74, 50), new=True), SPLIT, MERGE)
    assert not page.post("mask").json["isIdle"]
    page.draw(edit)
    assert page.post("mask").json["isIdle"]


@pytest.fixture
def suggested(tmp_path, segcli):
    """The disc of `a.png` with a spill above it, as a prediction."""
    save(tmp_path / "a.png", scene().picture)
    trimap = np.where(np.pad(np.ones((12, 8)), [(2, 46), (32, 40)]), 255, scene().trimap)
    save(tmp_path / "other/t.png", np.uint8(trimap))
    segcli(
        "predict",
        tmp_path / "a.png",
        "--trimap",
        tmp_path / "other/t.png",
        "-o",
        tmp_path / "masks/a.png",
    )
    return tmp_path


def test_a_box_cuts_a_suggested_object_again_and_one_edit_drops_it(window, suggested):
    page = window(suggested, "a.png")
    assert page.mask()[4, 36]
    page.draw(box((18, 11, 54, 46), new=True))
    assert page.count() == 1 and np.mean(page.mask() != (scene().mask > 0)) < 0.005
    page.edits = [CLEAR]
    assert page.labels() is None


def test_a_box_of_another_class_gives_that_to_the_object(window, tmp_path):
    save(tmp_path / "a.png", scene().picture), save(tmp_path / "masks/a.png", scene().mask // 255)
    write(tmp_path / "classes.txt", "background\nobject\ndead\n")
    page = window(tmp_path, "a.png")
    page.draw(box(label=2, new=True))
    assert page.count() == 1 and np.mean(page.labels() != 2 * (scene().mask > 0)) < 0.005


def test_a_box_of_format_2_only_adds_to_a_suggestion(window, suggested):
    page = window(suggested, "a.png")
    before = page.mask()
    page.draw(box((18, 11, 54, 46)))
    assert page.mask()[before].all()


def test_a_thin_object_is_no_speck():
    cut, corners = np.eye(60, dtype=bool), Box(0, 0, 60, 60)
    assert not are_specks(cut, corners) and are_specks(cut & (np.arange(60) % 9 > 0), corners)


def test_a_box_round_noise_is_marked_empty(window, folder):
    page = window(folder, "a.png")
    page.draw(box(PAIR_BOXES[0], new=True), box((64, 48, 74, 58), new=True))
    assert page.post("mask").json["emptyBoxes"] == [[64, 48, 74, 58]] and page.count() == 1
    assert "nothing was found in 1 of its boxes" in page.post("save").json["note"]


@pytest.mark.parametrize("seed", range(9))
def test_any_gestures_are_read_back_as_they_were_shown(window, folder, seed):
    rng = np.random.default_rng(seed)
    if seed % 3 == 1:
        save(folder / "masks/a.png", np.uint16(DISCS) * 3)
    elif seed % 3 == 2:
        write(folder / "classes.txt", "background\nobject\ndead\n")
    page = window(folder, "a.png")
    page.draw(polygon(1, 1, 5, 5, new=True))
    for step in range(14):
        (x0, x1), (y0, y1) = (sorted(rng.choice(side, 2, False).tolist()) for side in SHAPE[::-1])
        ends, is_new = [(x0, y0), (x1, y1)], bool(rng.integers(2))
        edits = [
            *(line(tool, *ends) for tool in ("split", "merge")),
            *(stroke(tool, *ends) for tool in ("background", "paint", "rub")),
            stroke("foreground", *ends, new=is_new),
            box((x0, y0, x1 + 1, y1 + 1), new=True),
            polygon(x0, y0, x1, y1, new=is_new),
            click("foreground", x0, y0, radius=2, new=is_new),
            DELETE | {"points": ends[:1]},
        ]
        page.draw(edits[rng.integers(len(edits))] | {"label": 1 + (seed % 3 == 2) * step % 2})
        if step % 7 == 6:
            count, mask = page.count(), page.mask()
            page.post("save")
            numbers, page = read_back(folder), window(folder, "a.png")
            assert np.array_equal(load(folder / "masks/a.png") > 0, mask)
            assert page.count() == numbers.max() == count
