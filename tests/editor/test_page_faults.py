"""Gestures that are easy to get wrong, in headless Chromium. Some need the public pictures."""

import json
import shutil
from urllib.parse import urlsplit

import numpy as np
import pytest

from segcli.imaging.components import components
from tests.editor.gestures import stored, stored_tools
from tests.scenes import BOX, load, save, scene

TABLET = {"width": 768, "height": 1024, "has_touch": True}


@pytest.fixture
def public(shared, tmp_path, user):
    """Copies one picture to a folder of its own."""

    def copy(pattern):
        path = shutil.copy(next(shared.glob(pattern)), tmp_path)
        user.size = load(path).shape[1::-1]
        return tmp_path

    return copy


def test_a_click_on_a_shadow_takes_the_shadow_round_it(user, serving, public):
    with serving(folder := public("grabcut/data/banana1.*")) as address:
        user.open(address)
        user.drag("r", (21, 26), (613, 429))
        user.press("c"), user.press("0")
        for point in ((485.5, 380.5), (469.5, 389.5)):
            user.drag(None, point)
        user.save()
    mask = load(folder / "masks/banana1.png") > 0
    outside, _ = components(~mask)
    assert outside[380, 485] == outside[389, 469] == outside[0, 0] and mask[350, 460]


def test_a_stray_click_gives_an_object_that_can_be_seen(user, serving, public, segcli):
    with serving(folder := public("sets/nuclei/test/images/test08.*")) as address:
        user.open(address)
        user.drag("c", (120.5, 120.5))
        count = user.count()
        user.save()
    segcli("export", folder, "--to", "coco", "-o", folder / "out.json", "--jobs", 1)
    areas = [each["area"] for each in json.loads((folder / "out.json").read_text())["annotations"]]
    assert len(areas) == count and min(areas, default=12) >= 12


def test_a_box_on_a_faint_nucleus_finds_it_or_is_marked_empty(user, serving, public):
    with serving(public("sets/nuclei/test/images/test03.*")) as address:
        user.open(address)
        user.drag("r", (56, 90), (65, 99))
        user.drag("r", (57, 175), (67, 185))
        user.drag("r", (130, 220), (145, 235))
        empty = 3 - user.count()
        assert empty and f"Nothing was found in {empty} red box" in user.text("#hint")


def test_a_drag_inside_a_selected_box_draws_a_second(user, serving, photos):
    with serving(photos) as address:
        user.open(address)
        user.drag("r", BOX[:2], BOX[2:])
        user.drag(None, (36, 28))
        user.drag(None, (30, 20), (70, 55))
        user.wait("draft")
    assert [each.get("replaces") for each in stored(photos)] == [None, None]


def test_one_rub_along_a_stroke_takes_all_its_effect(user, serving, public):
    with serving(public("grabcut/data/banana1.*")) as address:
        user.open(address)
        user.drag("r", (21, 26), (613, 429))
        before = user.canvas()
        user.drag("f", (150, 120), (260, 150))
        assert user.canvas() != before
        user.drag("e", (156, 125), (255, 145))
        assert user.canvas() == before


def test_the_eraser_takes_paint_and_a_miss_costs_no_undo(user, serving, photos):
    with serving(photos) as address:
        user.open(address)
        user.drag("r", BOX[:2], BOX[2:])
        before = user.canvas()
        user.drag("d", (66, 5), (76, 5))
        user.drag("e", (66, 5), (76, 5))
        assert user.canvas() == before
        user.drag("e", (66, 50), (76, 50))
        user.page.wait_for_selector("#toast:has-text('no mark there')")
        user.wait()
    assert stored_tools(photos) == ["extra-box", "paint", "rub"]


def test_a_finger_moves_a_small_box_by_its_middle(users, serving, photos):
    user = users(**TABLET)
    with serving(photos) as address:
        user.open(address)
        x, y = user.place(40, 30)
        user.touch([(x - 15, y - 15)], [(x + 15, y + 15)])
        user.wait("draft")
        user.press("v")
        user.touch([(x, y)], [(x + 60, y + 40)])
        user.wait()
    first, moved = (np.reshape(each["box"], (2, 2)) for each in stored(photos))
    assert (np.diff(first, axis=0) == np.diff(moved, axis=0)).all() and (moved > first).all()


def test_the_hint_says_which_class_will_be_painted(user, serving, photos):
    with serving(photos) as address:
        user.open(address)
        for key, name in (("b", "background"), ("f", "object")):
            user.press(key), user.press("d")
            assert user.text("#hint").startswith(f"Paints {name}")
            user.press("g")
            assert user.text("#hint").startswith(f"Fills with {name}")


def test_a_tablet_has_no_hint_of_a_mouse_and_no_small_control(users, serving, photos):
    user = users(**TABLET)
    small = """() => [...document.querySelectorAll("button, input:not([type=checkbox]), select")]
      .filter((control) => control.checkVisibility())
      .filter(({ offsetWidth, offsetHeight }) => Math.min(offsetWidth, offsetHeight) < 36)
      .map((control) => control.outerHTML)"""
    with serving(photos) as address:
        user.open(address)
        for tool in user.page.locator(
            "#tools > button:not(#add-class):visible, #object-tools button"
        ).all():
            tool.tap()
            assert not any(
                word in user.text("#hint").lower() for word in ("right", "click ", "space")
            )
        user.page.tap("#view"), user.page.tap("#add-class")
        assert user.page.evaluate(small) == []


def test_learning_outlasts_a_killed_server_and_leaves_the_tool_alone(user, running, photos):
    save(photos / "masks/a.png", scene().mask)
    with running(photos) as address:
        user.open(address)
        user.drag("d", (5, 5), (15, 5))
        draft = user.canvas()
        user.press("l")
        user.page.wait_for_selector("#cancel")
    user.page.wait_for_selector("#troubles:has-text('The server stopped')")
    with running(photos, urlsplit(address).port) as address:
        user.open(address)
        assert user.canvas() == draft
        user.press("ArrowRight")
        user.wait("unmarked", "c.png")
        user.page.select_option("#effort", "quick")
        user.press("r"), user.press("l")
        user.page.wait_for_selector("#state[data-state=suggested]", timeout=180_000)
        assert user.page.get_attribute("#box", "aria-pressed") == "true"


def test_kept_edits_are_sent_however_the_folder_is_spelled(user, running, photos, tmp_path):
    (tmp_path / "link").symlink_to(photos)
    with running(photos) as address:
        user.open(address)
    user.drag("d", (5, 5), (15, 5))
    user.wait("unsent")
    user.page.goto("about:blank")
    with running(photos / "../link", urlsplit(address).port) as address:
        user.open(address)
        user.wait("draft", "a.png")
    assert stored_tools(photos) == ["paint"]
