import html

import numpy as np
import pytest

from segcli.batch import evaluate
from tests.scenes import save, scene, write_folder

WORST = "<img src=x onerror=alert(1)> $a$ 猫 \"'&"


@pytest.fixture
def report(segcli, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate, "GALLERY_SIZE", 2)
    folder = write_folder(tmp_path, ["best", "middling", WORST])
    for shift, name in enumerate(["best", "middling", WORST]):
        save(folder / "<b>" / f"{name}.png", np.roll(scene(shift).mask, 2 * shift, axis=0))
    rows = ("--predictions", folder / "<b>", "--predictions", folder / "masks")
    segcli("eval", folder, *rows, "--html", tmp_path / "report.html", "--jobs", 1)
    return tmp_path / "report.html"


def test_the_page_in_a_browser(browser, report):
    page, requests, messages = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(report.as_uri())
    assert page.locator("article h3").all_text_contents() == [WORST, "middling"]
    assert page.locator("tbody th").all_text_contents() == ["<b>", "masks"]
    assert "mixed pixels ignored" in page.inner_text("body")
    assert "worst 2 of 3" in page.inner_text("body") and page.locator("svg circle").count() == 6
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [80] * 12
    assert requests == [report.as_uri()] and not messages


def test_names_are_escaped(report):
    text = report.read_text("utf-8")
    assert "<img src=x" not in text and "<b>" not in text and "&lt;img src=x" in text


def test_a_long_name_keeps_its_end_in_the_chart(report):
    """That is where the names of a series differ."""
    assert f"{WORST[:5]}…{WORST[-8:]}" in html.unescape(report.read_text("utf-8"))


def test_simulated_boxes_are_ranked_as_drawn_ones_are(segcli, folder):
    (folder / "boxes.csv").unlink()
    page = segcli("eval", folder, "--prompt", "box", "--html", "-", "--jobs", 1).stdout
    assert "simulated box" in page and "by GrabCut % of local" in page
