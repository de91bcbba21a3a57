import io
import os
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest

from segcli.editor.guard import MAX_REQUEST_BYTES, Tokens
from segcli.editor.server import listen
from tests.editor.gestures import box, contents, stroke
from tests.scenes import load, save, scene

OWN = {"Origin": "http://localhost"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:81"}, 403),
        ({"Origin": "http://other.test", "Host": "other.test"}, 400),
    ],
)
def test_only_its_own_page_may_write(window, photos, headers, status):
    page, before = window(photos, "a.png"), contents(photos)
    body = {"edits": [box()], "revision": 1}
    for route in ("draft", "save", "open", "resolve"):
        response = page.client.post(f"{page.path}/{route}", json=body, headers=headers)
        assert response.status_code == status
    assert contents(photos) == before


@pytest.mark.parametrize(
    "headers",
    [{"Host": "other.test"}, {"Origin": "http://other.test"}, {"Sec-Fetch-Site": "cross-site"}],
)
def test_only_its_own_page_may_read(window, photos, headers):
    page = window(photos, "a.png")
    assert page.client.get(f"{page.path}/thumbnail", headers=headers).status_code in (400, 403)
    assert np.array_equal(load(io.BytesIO(page.photo().data)), scene().picture)


@pytest.mark.parametrize("token", ["", "?token=", "?token=guess", "?token=é"])
def test_nothing_is_served_without_the_secret(window, photos, token):
    page, before = window(photos, "a.png"), contents(photos)
    stranger = page.client.application.test_client()
    for path in ("/", "/static/main.js", "/pictures", f"{page.path}/thumbnail"):
        assert stranger.get(path + token).status_code == 403
    body = {"edits": [box()], "revision": page.revision}
    assert stranger.post(f"{page.path}/draft{token}", json=body, headers=OWN).status_code == 403
    assert contents(photos) == before


def test_the_token_on_the_browsers_command_line_works_once():
    tokens = Tokens()
    token = tokens.single_use()
    assert [tokens.admit(each) for each in (token, token, tokens.printed)] == [True, False, True]
    assert tokens.printed != Tokens().printed


def test_a_link_out_of_the_folder_is_neither_read_nor_written(window, photos, tmp_path):
    (photos / "link.png").symlink_to(save(tmp_path / "outside/a.png", scene().picture))
    page = window(photos, "link.png")
    for response in (page.opened, page.post("photo", 422), page.get("thumbnail")):
        assert "leads outside" in response.json["error"]
    (tmp_path / "empty").mkdir()
    (photos / "masks").symlink_to(tmp_path / "empty")
    page = window(photos, "b.png")
    page.draw(box())
    assert "leads outside" in page.post("save", 422).json["error"]
    assert not contents(tmp_path / "empty")


def test_a_large_request_is_refused(window, photos):
    page, body = window(photos, "a.png"), {"edits": "x" * MAX_REQUEST_BYTES}
    assert page.client.post(f"{page.path}/draft", json=body, headers=OWN).status_code == 413


@pytest.mark.parametrize(
    "edit",
    [
        7,
        {"tool": "lasso"},
        box((90, 0, 99, 9)),
        box((1, 2, 3)),
        stroke("foreground"),
        stroke("polygon", (1, 1), (9, 9)),
        stroke("paint", (1, 1), label=2),
        box(label=0),
        {"tool": "old-mask"},
        stroke("foreground", (1e9, 1)),
        stroke("foreground", (float("nan"), 1)),
        stroke("foreground", (1, 1), radius=1e9),
    ],
)
def test_a_malformed_edit_is_refused(window, photos, edit):
    assert "malformed" in window(photos, "a.png").draw(edit, status=422).json["error"]


def test_an_unreadable_picture_costs_only_itself(window, photos):
    (photos / "broken.jpg").write_text("not a picture")
    assert "broken.jpg: not a readable" in window(photos, "broken.jpg").opened.json["error"]
    assert window(photos, "c.png").opened.status_code == 200


@pytest.mark.parametrize("name", ["50% #1?, é 猫", "a.b.c", os.fsdecode(b"caf\xe9")])
def test_any_name_can_be_saved(window, tmp_path, name):
    save(tmp_path / f"{name}.png", scene().picture)
    page = window(tmp_path, f"{name}.png")
    page.draw(box())
    page.post("save")
    assert (tmp_path / "masks" / f"{name}.png").is_file()
    assert page.listed["state"] == "reviewed"


def test_a_wrong_mask_is_doubted_more_than_a_right_one(window, photos):
    save(photos / "masks/a.png", scene(0).mask)
    save(photos / "masks/b.png", np.roll(scene(1).mask, 3, axis=0))
    right, wrong, unmarked = (window(photos, f"{n}.png").get("doubt").json["doubt"] for n in "abc")
    assert right < wrong
    assert unmarked is None


def test_a_mask_that_misses_what_its_prompt_finds_is_doubted(window, folder):
    save(folder / "masks/b.png", scene(1).mask * (np.arange(80) < 36))
    right, half = (window(folder, f"{name}.png").get("doubt").json["doubt"] for name in "ab")
    assert right < 0.1 < 0.25 < half


def test_a_port_in_use_is_named(segcli, photos):
    with listen(0) as taken:
        port = taken.getsockname()[1]
        result = segcli("edit", photos, "--port", port, status=1)
    assert f"port {port} is in use" in result.stderr


def test_the_usual_port_gives_way_to_a_free_one(monkeypatch):
    with listen(0) as taken:
        monkeypatch.setattr("segcli.editor.server.USUAL_PORT", taken.getsockname()[1])
        with listen(None) as other:
            assert other.getsockname()[0] == "127.0.0.1"
            assert other.getsockname() != taken.getsockname()


@pytest.mark.parametrize(
    ("name", "cause"), [("missing", "no such folder"), ("a.png", "is a file"), ("..", "holds no")]
)
def test_a_folder_without_pictures_is_refused(segcli, photos, name, cause):
    assert cause in segcli("edit", photos / name, status=1).stderr


def test_the_command_prints_its_address_and_stops_quietly(photos):
    command = [sys.executable, "-m", "segcli", "edit", photos, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with build_opener(ProxyHandler({})).open(server.stdout.readline().strip()) as page:
                assert b"<canvas" in page.read()
            server.send_signal(signal.SIGINT)
            assert server.wait(20) == 0
        finally:
            server.kill()
