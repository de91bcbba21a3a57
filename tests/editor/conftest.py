import base64
import subprocess
import sys
import threading
import zlib
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

from segcli.editor.app import create_app
from segcli.editor.folder.workspace import Workspace
from segcli.editor.guard import Tokens
from segcli.editor.learning import Learning
from segcli.editor.picture_list import PictureList
from segcli.editor.server import listen, server_for
from segcli.editor.suggester import latest_suggester
from segcli.model.loading import load_model
from tests.editor.user import User
from tests.scenes import save, scene

TOKEN = "secret"


def app_for(folder, model="local", audit=None):
    pictures = PictureList(Workspace(folder), load_model(model), audit)
    learning = Learning(pictures)
    pictures.suggester = latest_suggester(pictures.model, model, learning.path)
    return create_app(pictures, learning, "local", Tokens(TOKEN))


def client_for(folder, model="local", audit=None):
    client = app_for(folder, model, audit).test_client()
    client.get(f"/?token={TOKEN}")
    return client


class Window:
    """Makes the requests that the page makes, on one picture."""

    def __init__(self, client, name):
        self.client, self.name = client, name
        self.path = f"/pictures/{self.listed['key']}"
        self.opened = self.send(f"{self.path}/open", None)
        self.edits = self.opened.json.get("edits")
        self.revision, self.part = map(self.opened.json.get, ("revision", "part"))

    @property
    def listed(self):
        pictures = self.client.get("/pictures").json["pictures"]
        return next(picture for picture in pictures if picture["name"] == self.name)

    def beside(self, name=None):
        """Another window on the same server."""
        return Window(self.client, name or self.name)

    def get(self, route):
        return self.client.get(f"{self.path}/{route}")

    def send(self, path, status=200, /, **body):
        response = self.client.post(path, json=body, headers={"Origin": "http://localhost"})
        assert status in (None, response.status_code), response.text
        return response

    def post(self, route, status=200, **more):
        path = f"{self.path}/{route}"
        body = {"edits": self.edits, "revision": self.revision, "part": self.part} | more
        response = self.send(path, status, **body)
        self.revision = (response.json or {}).get("revision", self.revision)
        return response

    def draw(self, *edits, status=200):
        self.edits = [*self.edits, *edits]
        return self.post("draft", status)

    def save(self, *edits):
        self.draw(*edits)
        return self.post("save")

    def labels(self, route="mask", layer="mask"):
        if found := self.post(route).json.get(layer):
            data = zlib.decompress(base64.b64decode(found["data"]))
            return np.frombuffer(data, np.uint8).reshape(found["size"][::-1])
        return None

    def photo(self, tile=(0, 0, 0, 0, 0), status=200):
        channels = [each for each in self.opened.json["channels"] if each["isShown"]]
        return self.post("photo", status, tile=tile, channels=channels)

    def count(self):
        return self.post("mask").json["count"]

    def mask(self, route="mask"):
        return self.labels(route) > 0


@pytest.fixture
def window():
    """Opens a picture on a newly started server."""
    return lambda folder, name, model="local": Window(client_for(folder, model), name)


@pytest.fixture
def photos(tmp_path):
    """A bare folder of three photos."""
    for seed, name in enumerate("abc"):
        save(tmp_path / "photos" / f"{name}.png", scene(seed).picture)
    return tmp_path / "photos"


@pytest.fixture
def serving():
    @contextmanager
    def serve(folder, port=0):
        with listen(port) as listener:
            server = server_for(app_for(folder), listener)
            thread = threading.Thread(target=server.serve_forever, args=[0.02])
            thread.start()
            try:
                yield f"http://127.0.0.1:{server.port}/?token={TOKEN}"
            finally:
                server.shutdown()
                thread.join()

    return serve


@pytest.fixture
def running():
    """As `serving`, but the command itself, which is killed without warning."""

    @contextmanager
    def run(folder, port=0, *options):
        command = ["-m", "segcli", "edit", folder, "--port", str(port), "--no-browser", *options]
        with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as server:
            try:
                yield server.stdout.readline().decode().strip()
            finally:
                server.kill()

    return run


@pytest.fixture
def users(browser):
    """Makes a user at a browser of their own, or with `context` in another tab of that one."""
    errors = []
    with ExitStack() as contexts:

        def make(context=None, width=1280, height=720, **options):
            viewport = {"width": width, "height": height}
            context = context or contexts.enter_context(
                browser.new_context(viewport=viewport, **options)
            )
            page = context.new_page()
            page.on("pageerror", lambda error: errors.append(error))
            return User(page)

        yield make
    assert not errors


@pytest.fixture
def user(users):
    return users()
