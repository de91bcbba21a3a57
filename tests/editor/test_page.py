"""The page in headless Chromium, used with the mouse and the keyboard."""

import json

import numpy as np
import pytest

from segcli.io.labels.scribbles import read_scribbles
from segcli.io.models.file import load_model
from tests.editor.gestures import QUICKLY, contents
from tests.scenes import BOX, load, save, scene

MARGIN = 28  # round a fitted picture, as in camera.js


class User:
    def __init__(self, page):
        self.page, self.press = page, page.keyboard.press

    def open(self, port):
        self.page.goto(f"http://127.0.0.1:{port}/")
        self.wait()

    def wait(self, state=None):
        if state:
            self.page.wait_for_selector(f"#state[data-state={state}]")
        self.page.wait_for_selector("body[aria-busy=false]")

    def place(self, x, y):
        """Where a point of the fitted 80×60 picture is on the screen."""
        left, top, width, height = self.page.locator("#canvas").bounding_box().values()
        scale = min((width - 2 * MARGIN) / 80, (height - 2 * MARGIN) / 60)
        return left + width / 2 + (x - 40) * scale, top + height / 2 + (y - 30) * scale

    def drag(self, tool, start, end):
        self.press(tool)
        self.page.mouse.move(*self.place(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.place(*end), steps=2)
        self.page.mouse.up()

    def save(self):
        self.press("Control+s")
        self.wait("saved")

    def canvas(self):
        self.wait()
        self.page.hover("#name")
        return self.page.evaluate(
            "new Promise(requestAnimationFrame).then(() => canvas.toDataURL())"
        )


@pytest.fixture
def user(browser):
    page, errors = browser.new_page(viewport={"width": 960, "height": 480}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield User(page)
    page.close()
    assert not errors


def stored_tools(folder):
    return [edit["tool"] for edit in json.loads((folder / "edits/a.json").read_text())["edits"]]


def test_draw_correct_undo_save_reload_and_train(user, serving, photos, segcli, tmp_path):
    originals = contents(photos)
    with serving(photos) as port:
        user.open(port)
        user.drag("r", BOX[:2], BOX[2:])
        user.drag("b", (36.5, 13), (36.5, 17))
        corrected = user.canvas()
        user.drag("f", (16, 48), (22, 48))
        assert user.canvas() != corrected
        user.press("Control+z")
        assert user.canvas() == corrected
        user.save()
        user.page.reload()
        user.wait("saved")
        assert user.canvas() == corrected
    mask = load(photos / "masks/a.png")
    assert mask[[28, 15, 48], [36, 36, 19]].tolist() == [255, 0, 0]
    assert np.mean(mask != scene().mask) < 0.03
    assert originals.items() <= contents(photos).items()
    segcli("train", photos, "-o", tmp_path / "mine.json", *QUICKLY)
    assert load_model(tmp_path / "mine.json").fits["box"].record["images"] == ["a"]


def test_a_zoomed_click_lands_on_its_pixel(user, serving, photos):
    with serving(photos) as port:
        user.open(port)
        user.page.mouse.move(*user.place(30.5, 20.5))
        fitted = user.page.text_content("#zoom")
        user.page.mouse.wheel(0, -500)
        user.page.wait_for_selector(f"#zoom:not(:text-is('{fitted}'))")
        user.drag("h", (10, 10), (20, 15))
        user.drag("c", (40.5, 25.5), (40.5, 25.5))
        user.save()
    assert np.argwhere(read_scribbles(photos / "scribbles/a.png") == 255).tolist() == [[20, 30]]


def test_strokes_made_while_a_mask_is_awaited_all_count(user, serving, photos):
    with serving(photos) as port:
        user.open(port)
        held = []
        user.page.route("**/preview", lambda route: held.append(route), times=1)
        for row in (4, 50, 56):
            user.drag("f", (5, row), (15, row))
        [request] = held
        request.continue_()
        shown = user.canvas()
        user.page.reload()
        assert user.canvas() == shown
    assert stored_tools(photos) == ["foreground"] * 3


def test_a_stroke_made_while_the_server_is_down_is_not_lost(user, serving, photos):
    with serving(photos) as port:
        user.open(port)
    user.drag("r", BOX[:2], BOX[2:])
    user.wait("unsent")
    assert "does not answer" in user.page.text_content("#toast")
    user.page.goto("about:blank")
    with serving(photos, port):
        user.open(port)
        user.save()
    assert stored_tools(photos) == ["box"]


def test_pictures_are_ranked_and_their_names_stay_text(user, serving, photos):
    (photos / "<img src=x>.jpg").write_text("not a picture")
    save(photos / "masks/a.png", scene(0).mask)
    save(photos / "masks/b.png", np.roll(scene(1).mask, 3, axis=0))
    with serving(photos) as port:
        user.open(port)
        assert "<img src=x>.jpg: not a readable" in user.page.text_content("#problem")
        user.press("o")
        user.page.wait_for_selector("#name:text-is('b.png')")
        names = user.page.locator("#pictures b").all_text_contents()
        assert names == ["b.png", "a.png", "<img src=x>.jpg", "c.png"]
        plain = user.canvas()
        user.press("m")
        assert user.canvas() != plain
        user.press("Enter")
        user.page.wait_for_selector("#name:text-is('a.png')")
