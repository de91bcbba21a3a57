"""Someone at the page, on pictures of `tests.scenes.SHAPE` unless its `size` is set."""

import io

import numpy as np
from PIL import Image

MARGIN = 28  # round a fitted picture, as in camera.js


class User:
    def __init__(self, page):
        self.page, self.press, self.text = page, page.keyboard.press, page.text_content
        self.size = 80, 60

    def open(self, address):
        self.page.goto(address)
        self.wait()

    def wait(self, state=None, name=None):
        if name:
            self.page.wait_for_selector(f"#name:text-is('{name}')")
        if state:
            self.page.wait_for_selector(f"#state[data-state={state}]")
        self.page.wait_for_selector("body[aria-busy=false]")

    def place(self, x, y):
        """Where a point of the fitted picture is on the screen."""
        left, top, width, height = self.page.locator("#canvas").bounding_box().values()
        across, down = self.size
        scale = min((width - 2 * MARGIN) / across, (height - 2 * MARGIN) / down)
        return left + width / 2 + (x - across / 2) * scale, top + height / 2 + (
            y - down / 2
        ) * scale

    def colour(self, x, y):
        """What the screen shows at a point of the fitted picture."""
        self.canvas()
        screen = np.array(Image.open(io.BytesIO(self.page.screenshot())).convert("RGB"), int)
        return screen[*np.int32(self.place(x, y))[::-1]]

    def count(self):
        self.wait()
        return int(self.text("#objects").split()[0])

    def drag(self, tool, start, end=None):
        if tool:
            self.press(tool)
        self.page.mouse.move(*self.place(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.place(*end or start), steps=2)
        self.page.mouse.up()

    def touch(self, *moments):
        """Each moment has the screen's place of every finger that is down."""
        devtools = self.page.context.new_cdp_session(self.page)
        down = 0
        for fingers in [*moments, []]:
            kind = "touchStart" if len(fingers) > down else "touchMove" if fingers else "touchEnd"
            points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(fingers)]
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            down = len(fingers)

    def type_name(self, button, name):
        self.page.click(button)
        self.page.keyboard.insert_text(name)
        self.press("Enter")
        self.page.wait_for_selector("#naming", state="hidden")

    def save(self):
        self.wait()
        self.press("Control+s")
        self.wait("reviewed")

    def canvas(self):
        self.wait()
        self.page.hover("#name")
        return self.page.evaluate(
            "new Promise(requestAnimationFrame).then(() => canvas.toDataURL())"
        )

    def names(self):
        return self.page.locator("#pictures b").all_text_contents()
