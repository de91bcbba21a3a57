"""The page in headless Chromium, used with the mouse, the keyboard and fingers."""

import json
import shlex
import shutil
from urllib.parse import urlsplit

import numpy as np
import pytest

from segcli.io.labels.scribbles import read_scribbles
from segcli.model.loading import load_model
from tests.editor.gestures import QUICKLY, contents, stored, stored_tools
from tests.scenes import BOX, load, save, scene


def test_draw_correct_undo_save_reload_and_train(user, serving, photos, segcli, tmp_path):
    originals = contents(photos)
    with serving(photos) as address:
        user.open(address)
        user.drag("r", BOX[:2], BOX[2:])
        user.drag("b", (36.5, 13), (36.5, 17))
        corrected = user.canvas()
        user.drag("f", (16, 48), (22, 48))
        assert user.canvas() != corrected
        user.press("Control+z")
        assert user.canvas() == corrected
        user.save()
        user.page.reload()
        user.wait("reviewed")
        assert user.canvas() == corrected
    mask = load(photos / "masks/a.png")
    assert mask[[28, 15, 48], [36, 36, 19]].tolist() == [255, 0, 0]
    assert np.mean(mask != scene().mask) < 0.03
    assert originals.items() <= contents(photos).items()
    segcli("train", photos, "-o", tmp_path / "mine.json", *QUICKLY)
    assert load_model(tmp_path / "mine.json").fits["box"].record["images"] == ["a"]


def test_a_zoomed_click_lands_on_its_pixel(user, serving, photos):
    with serving(photos) as address:
        user.open(address)
        user.page.mouse.move(*user.place(30.5, 20.5))
        fitted = user.page.text_content("#zoom")
        user.page.mouse.wheel(0, -500)
        user.page.wait_for_selector(f"#zoom:not(:text-is('{fitted}'))")
        user.drag("h", (10, 10), (20, 15))
        user.drag("c", (40.5, 25.5))
        user.save()
    assert np.argwhere(read_scribbles(photos / "scribbles/a.png") == 255).tolist() == [[20, 30]]


def test_strokes_made_while_a_mask_is_awaited_all_count(user, serving, photos):
    with serving(photos) as address:
        user.open(address)
        held = []
        user.page.route("**/preview", lambda route: held.append(route), times=1)
        for row in (4, 50, 56):
            user.drag("f", (5, row), (15, row))
        [request] = held
        request.continue_()
        shown = user.canvas()
        user.page.reload()
        assert user.canvas() == shown
    assert stored_tools(photos) == ["teach"] * 3


def test_pictures_are_ranked_and_their_names_stay_text(user, serving, photos):
    (photos / "<img src=x>.jpg").write_text("not a picture")
    (photos / "c.png").unlink()
    save(photos / "masks/a.png", scene(0).mask)
    save(photos / "masks/b.png", np.roll(scene(1).mask, 3, axis=0))
    with serving(photos) as address:
        user.open(address)
        assert "<img src=x>.jpg: not a readable" in user.page.text_content("#problem")
        user.press("o")
        user.page.wait_for_selector("#name:text-is('b.png')")
        assert user.names() == ["b.png", "a.png", "<img src=x>.jpg"]
        plain = user.canvas()
        user.press("m")
        assert user.canvas() != plain
        user.press("Enter")
        user.page.wait_for_selector("#name:text-is('a.png')")


def test_label_learn_accept_mend_and_restart(user, running, photos, segcli):
    for seed, name in enumerate("de", 3):
        save(photos / f"{name}.png", scene(seed).picture)
    with running(photos) as address:
        user.open(address)
        user.drag("r", BOX[:2], BOX[2:])
        user.press("Enter")
        user.wait("unmarked", "b.png")
        user.page.select_option("#effort", "quick")
        user.press("l")
        user.page.wait_for_selector("#cancel")
        user.drag("d", (5, 5), (15, 5))  # drawing goes on, and the new model leaves it alone
        draft = user.canvas()
        user.page.wait_for_selector("#learned", timeout=180_000)
        assert user.canvas() == draft

        user.page.click("#pictures li:has-text('c.png')")
        user.wait("suggested", "c.png")
        user.press("Enter")
        user.page.wait_for_selector("#verdict:has-text('took 1 unchanged')")
        user.page.click("#pictures li:has-text('d.png')")
        user.wait("suggested", "d.png")
        user.drag("d", (66, 50), (76, 50))
        mended = user.canvas()
    with running(photos, urlsplit(address).port) as address:
        user.open(f"{address}#{urlsplit(user.page.url).fragment}")
        user.wait("draft", "d.png")
        assert user.canvas() == mended
        user.save()
        user.page.wait_for_selector("#verdict:has-text('last 2 suggestions')")
        assert "changed 0.0%" not in user.text("#verdict")
        command = shlex.split(user.text("#command"))
    assert np.mean(load(photos / "masks/c.png") != scene(2).mask) < 0.02
    assert load(photos / "masks/d.png")[[28, 50], [36, 70]].all()
    assert "1 written, 3 saved in the editor" in segcli(*command[1:], "--jobs", 1).stderr


def test_classes_are_added_renamed_recoloured_and_chosen_by_key(user, serving, photos):
    with serving(photos) as address:
        user.open(address)
        user.type_name("#add-class", "<b>spot</b>")
        user.type_name("#classes li:nth-child(2) .rename", "disc")
        user.press("1")
        user.drag("r", BOX[:2], BOX[2:])
        user.press("2")
        for corner in [(66, 4), (76, 4), (76, 14), (66, 14), (66, 4)]:
            user.drag("g", corner)
        before = user.canvas()
        with user.page.expect_response("**/classes"):
            user.page.fill("#classes li:nth-child(3) input", "#0000ff")
        user.save()
        user.page.reload()
        assert user.canvas() != before
        assert user.page.input_value("#classes li:nth-child(3) input") == "#0000ff"
        assert user.text("#classes li:nth-child(3) span") == "<b>spot</b>"
    labels = load(photos / "masks/a.png")
    assert labels[28, 36] == 1 and (labels[4:14, 66:76] == 2).all() and (labels == 2).sum() == 100
    assert (photos / "classes.txt").read_text() == "background\ndisc\n<b>spot</b>\n"


def test_boxes_are_moved_resized_and_deleted(user, serving, photos):
    with serving(photos) as address:
        user.open(address)
        user.drag("r", (2, 2), (12, 12))
        user.drag("r", (20, 10), (60, 50))
        user.drag("v", (40, 30), (36, 28))
        user.drag(None, (56, 48), (62, 52))
        user.drag("r", (7, 7))
        user.press("Delete")
        user.save()
    [shape] = json.loads((photos / "boxes/a.json").read_text())["shapes"]
    assert shape["points"] == [[16, 8], [62, 52]]
    assert np.mean(load(photos / "masks/a.png") != scene().mask) < 0.01


@pytest.mark.parametrize(("away", "is_gone"), [(0.4, True), (1, False)])
def test_the_page_shows_a_click_just_if_it_is_in_force(user, serving, photos, away, is_gone):
    with serving(photos) as address:
        user.open(address)
        user.drag("r", BOX[:2], BOX[2:])
        without = user.canvas()
        user.drag("c", (36.5, 28.5))
        user.drag("e", (36.5 + away, 28.5))
        assert (user.canvas() == without) == is_gone
        user.save()
    assert (photos / "scribbles/a.png").exists() != is_gone


def test_two_tabs_both_keep_their_strokes(users, serving, photos):
    first = users()
    second = users(first.page.context)
    with serving(photos) as address:
        first.open(address)
        second.open(address)
        first.drag("r", BOX[:2], BOX[2:])
        first.wait("draft")
        for row in (4, 56):
            second.drag("d", (5, row), (15, row))
        second.page.wait_for_selector("#conflict")
        assert stored_tools(photos)[0] == "extra-box"
        second.page.click("#merge")
        second.page.wait_for_selector("#conflict", state="hidden")
        second.save()
    assert load(photos / "masks/a.png")[[28, 4], [36, 10]].all()


def test_an_open_page_goes_on_once_the_new_address_is_opened(users, running, photos):
    user = users()
    with running(photos) as address:
        user.open(address)
    user.drag("d", (5, 5), (15, 5))
    with running(photos, urlsplit(address).port) as address:
        user.wait("unsent", "a.png")
        users(user.page.context).open(address)
        user.page.wait_for_selector("#state[data-state=draft]")
    assert stored_tools(photos) == ["paint"]


def test_a_killed_server_loses_nothing_and_is_not_said_to_have_saved(user, running, photos):
    with running(photos) as address:
        user.open(address)
        user.drag("r", BOX[:2], BOX[2:])
        user.save()
    saved = contents(photos)
    user.drag("d", (5, 5), (15, 5))
    user.press("Enter")
    user.wait("unsent", "a.png")
    assert "does not answer" in user.text("#toast")
    user.page.goto("about:blank")
    with running(photos, urlsplit(address).port) as address:
        user.open(address)
        user.page.click("#pictures li:has-text('a.png')")
        user.wait("draft", "a.png")
    assert stored_tools(photos) == ["extra-box", "paint"]
    assert contents(photos)["masks/a.png"] == saved["masks/a.png"]


def test_one_finger_draws_and_two_move_the_picture(users, serving, photos):
    user = users(width=768, height=1024, has_touch=True)
    with serving(photos) as address:
        user.open(address)
        user.touch([user.place(*BOX[:2])], [user.place(*BOX[2:])])
        user.wait("draft")
        fitted, (x, y) = int(user.text("#zoom")[:-1]), user.place(30.5, 20.5)
        # Twice as far apart, about a middle that moves down.
        start, end = [(x - 30, y), (x + 30, y)], [(x - 60, y + 90), (x + 60, y + 90)]
        user.touch(start[:1], start, end)
        user.page.wait_for_function(
            f"() => Math.abs(parseInt(zoom.textContent) - {2 * fitted}) < 3"
        )
        user.page.tap("#click")
        user.touch([(x, y + 90)])
        user.wait()
        user.page.tap("#zoom")
        assert user.text("#zoom") == "100%"
    box, click = stored(photos)
    assert (box["box"], click["points"]) == ([*BOX], [[30.5, 20.5]])


def test_a_trackpad_pans_without_zooming(user, serving, photos):
    with serving(photos) as address:
        user.open(address)
        fitted, (x, y) = user.text("#zoom"), user.place(30.5, 20.5)
        user.page.mouse.move(x, y)
        before = user.page.evaluate("canvas.toDataURL()")
        user.page.mouse.wheel(24, 12)
        user.page.wait_for_function("before => canvas.toDataURL() !== before", arg=before)
        user.press("c")
        user.page.mouse.click(x - 24, y - 12)
        user.wait("draft")
        assert user.text("#zoom") == fitted
    assert stored(photos)[0]["points"] == [[30.5, 20.5]]


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (1024, 768), (768, 1024)])
def test_every_control_is_in_view(users, serving, photos, width, height):
    user = users(width=width, height=height, has_touch=width < 1280)
    covered = """() => [...document.querySelectorAll("button, input, select")]
      .filter((control) => control.checkVisibility() && !control.closest("#pictures"))
      .filter((control) => {
        const { x, y, width, height } = control.getBoundingClientRect();
        return !control.contains(document.elementFromPoint(x + width / 2, y + height / 2));
      })
      .map((control) => control.outerHTML)"""
    with serving(photos) as address:
        user.open(address)
        assert user.page.evaluate(covered) == []


def test_a_long_list_is_searched_and_filtered(user, serving, photos):
    for number in range(300):
        shutil.copy(photos / "a.png", photos / f"Slide {number:03}.png")
    save(photos / "masks/Slide 217.png", scene().mask)
    with serving(photos) as address:
        user.open(address)
        assert len(user.names()) < 30
        user.press("/")
        user.page.keyboard.type("slide 21")
        assert user.names() == [f"Slide 21{digit}.png" for digit in range(10)]
        user.page.select_option("#filter", "reviewed")
        assert user.names() == ["Slide 217.png"]


def test_a_window_catches_up_with_what_changed_behind_it(user, serving, photos):
    with serving(photos) as address:
        user.open(address)
        user.drag("r", BOX[:2], BOX[2:])
        user.save()
        with user.page.expect_response("**/open"):  # its box file now has the new name
            user.type_name("#classes li:nth-child(2) .rename", "disc")
        user.wait()
        for corner in [(66, 4), (76, 4), (76, 14)]:
            user.drag("g", corner)
        with user.page.expect_response("**/save"):
            user.press("Control+s")
        assert stored_tools(photos) == ["extra-box", "polygon"]
        shown = user.canvas()
        save(photos / "masks/a.png", np.zeros_like(scene().mask), [(0, 0, 0)])
        with user.page.expect_response("**/open"):
            user.page.evaluate("dispatchEvent(new Event('focus'))")
        assert user.canvas() != shown


def test_edits_that_the_disk_refused_are_kept_until_it_takes_them(user, serving, photos):
    with serving(photos) as address:
        user.open(address)
        (photos / "edits").write_text("in the way")
        user.drag("r", BOX[:2], BOX[2:])
        user.wait("unsent")
        for key, name in (("ArrowRight", "b.png"), ("ArrowLeft", "a.png")):
            user.press(key)
            user.wait(name=name)
        assert "not stored yet" in user.text("#toast")
        (photos / "edits").unlink()
        user.drag("d", (5, 5), (15, 5))
        user.wait("draft")
        user.page.reload()
        user.page.click("#merge")
        user.page.wait_for_selector("#conflict", state="hidden")
    assert stored_tools(photos) == ["paint", "extra-box"]
