"""Removing, merging and reordering classes harms no other labels, and can be undone."""

import json

import numpy as np
import pytest

from segcli.editor.folder import class_changes
from segcli.io.datasets.objects import labels_of
from segcli.io.layout.sources import Sources
from tests.editor.gestures import box, contents, polygon
from tests.loading import to_export
from tests.models import garden_model
from tests.scenes import SHAPE, discs, garden, load, save, write

NAMES = ["background", "cat", "dog", "fox"]
SQUARES = [polygon(18 * n - 10, 26, 18 * n - 2, 34, label=n) for n in (1, 2, 3)]
COLOURS = np.array([(0, 0, 0), (250, 50, 83), (61, 245, 61), (9, 9, 200)], np.uint8)
CHANGES = {
    "moved": ("move", {"number": 3, "place": 1}, ["cat", "dog", "fox"]),
    "merged": ("remove", {"number": 1, "heir": 3}, ["fox", "dog", "fox"]),
    "removed": ("remove", {"number": 2}, ["cat", "background", "fox"]),
}


def shown(page):
    names = [each["name"] for each in page.opened.json["classes"]]
    return [names[number] for number in page.labels()[30, [12, 30, 48]]]


def exported(folder):
    example = to_export(Sources(folder)).examples[0]
    return [example.classes.names[n] for n in labels_of(example, SHAPE).class_map[30, [12, 30, 48]]]


def labelled(window, folder, form):
    """`a` has a person's labels in this form, and `b` is a draft."""
    lines = NAMES
    if form == "colours":
        lines = [
            f"{name}=#{bytes(colour).hex()}" for name, colour in zip(NAMES, COLOURS, strict=True)
        ]
        save(folder / "masks/a.png", COLOURS[discs(1, 2, 3)])
    elif form in ("numbers", "palette"):
        save(folder / "masks/a.png", discs(1, 2, 3), COLOURS if form == "palette" else None)
    elif form == "shapes":
        shapes = [{"label": NAMES[e["label"]], "points": e["points"]} for e in SQUARES]
        write(folder / "a.json", json.dumps({"shapes": shapes}))
    if form != "shapes":
        write(folder / "classes.txt", "\n".join(lines) + "\n")
    window(folder, "a.png").save(*SQUARES * (form == "drawn"), polygon(1, 1, 3, 3))
    page = window(folder, "b.png")
    page.draw(*SQUARES)
    return page


@pytest.mark.parametrize("form", ["drawn", "numbers", "palette", "colours", "shapes"])
@pytest.mark.parametrize(("route", "change", "after"), CHANGES.values(), ids=CHANGES)
def test_every_label_follows_and_undoing_restores_every_file(
    window, photos, form, route, change, after
):
    page = labelled(window, photos, form)
    before = contents(photos)
    colours = {each["name"]: each["colour"] for each in page.opened.json["classes"]}
    answer = page.send(f"/classes/{route}", **change).json
    assert all(colours[each["name"]] == each["colour"] for each in answer["classes"])
    pages = [window(photos, name) for name in ("a.png", "b.png")]
    assert [*map(shown, pages), exported(photos)] == [after] * 3
    assert [each.listed["state"] for each in pages] == ["reviewed", "draft"]

    assert not pages[0].send("/classes/undo").json["undoable"]
    assert before.items() <= contents(photos).items()
    assert shown(window(photos, "a.png")) == exported(photos) == NAMES[1:]


def test_the_editors_own_masks_hold_the_new_numbers(window, photos):
    labelled(window, photos, "drawn").send("/classes/move", number=3, place=1)
    assert (photos / "classes.txt").read_text().split() == ["background", "fox", "cat", "dog"]
    assert load(photos / "masks/a.png")[30, [12, 30, 48]].tolist() == [2, 3, 1]
    assert len(window(photos, "a.png").edits) == 4


def test_undoing_keeps_what_was_saved_since(window, photos):
    labelled(window, photos, "drawn").send("/classes/remove", number=1, heir=3)
    window(photos, "b.png").post("save")
    page = window(photos, "a.png")
    page.save(polygon(70, 50, 75, 55))
    assert "a.png, b.png" in page.send("/classes/undo").json["note"]
    assert [shown(window(photos, e)) for e in ("a.png", "b.png")] == [["fox", "dog", "fox"]] * 2


def test_where_no_class_is_the_background_a_removed_one_is_unlabelled(window, photos):
    write(photos / "classes.txt", "sky\ncat\ndog\nfox\n")
    page = window(photos, "a.png")
    page.save(*SQUARES), page.send("/classes/remove", number=2)
    assert window(photos, "a.png").labels()[30, [0, 12, 30, 48]].tolist() == [0, 1, 255, 2]


def test_a_removed_class_loses_its_boxes(window, photos):
    write(photos / "classes.txt", "\n".join(NAMES))
    page = window(photos, "a.png")
    page.save(box(label=2, new=True), SQUARES[0]), page.send("/classes/remove", number=2)
    page = window(photos, "a.png")
    assert page.post("marks").json["boxes"] == [] and page.count() == 1
    page.save(SQUARES[1])
    assert exported(photos) == ["cat", "fox", "background"]


def test_a_model_and_a_kept_suggestion_follow(window, tmp_path):
    picture, truth = garden(20)
    model, folder = garden_model(tmp_path / "model.json"), tmp_path / "set"
    save(folder / "a.png", picture), save(folder / "b.png", picture)
    write(folder / "classes.txt", "ground\nberry\nleaf\n")
    page = window(folder, "a.png", model)
    page.draw(polygon(1, 1, 3, 3)), page.send("/classes/remove", number=1, heir=2)
    for name in ("a.png", "b.png"):
        page = window(folder, name, model)
        assert np.mean(page.labels() == (truth > 0)) > 0.95 and not page.opened.json["note"]


def test_a_change_that_is_cut_short_is_taken_back(window, photos, monkeypatch):
    page = labelled(window, photos, "drawn")
    before, put = contents(photos), class_changes._put

    def put_two(files):
        put(dict([*files.items()][:2]))
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(class_changes, "_put", put_two)
        page.send("/classes/move", 500, number=3, place=1)
    assert shown(window(photos, "b.png")) == NAMES[1:] and contents(photos) == before


@pytest.mark.parametrize(
    ("route", "change"),
    [
        ("remove", {"number": 0}),
        ("remove", {"number": 1, "heir": 1}),
        ("move", {"number": 1, "place": 0}),
        ("move", {"number": 1, "place": 4}),
        ("undo", {}),
    ],
)
def test_a_bad_change_writes_nothing(window, photos, route, change):
    page = labelled(window, photos, "drawn")
    before = contents(photos)
    page.send(f"/classes/{route}", 422, **change)
    assert contents(photos) == before
