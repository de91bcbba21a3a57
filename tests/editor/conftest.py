import io
import threading
from contextlib import contextmanager

import pytest

from segcli.editor.app import create_app
from segcli.editor.picture_list import PictureList
from segcli.editor.server import listen, server_for
from segcli.io.datasets.workspace import Workspace
from segcli.io.models.file import load_model
from tests.scenes import load, save, scene


def app_for(folder, model="local"):
    return create_app(PictureList(Workspace(folder), load_model(model)), "local")


class Window:
    """Makes the requests that the page makes, on one picture."""

    def __init__(self, client, name):
        self.client, self.name = client, name
        self.path = f"/pictures/{self.listed['key']}"
        self.opened = client.get(self.path)
        self.edits = self.opened.json.get("edits")
        self.revision = self.opened.json.get("revision")

    @property
    def listed(self):
        pictures = self.client.get("/pictures").json["pictures"]
        return next(picture for picture in pictures if picture["name"] == self.name)

    def get(self, route):
        return self.client.get(f"{self.path}/{route}")

    def post(self, route, status=200):
        body = {"edits": self.edits, "revision": self.revision}
        headers = {"Origin": "http://localhost"}
        response = self.client.post(f"{self.path}/{route}", json=body, headers=headers)
        assert response.status_code == status, response.text
        return response

    def draw(self, *edits, status=200):
        self.edits, self.revision = [*self.edits, *edits], self.revision + 1
        return self.post("draft", status)

    def mask(self, route="mask"):
        return load(io.BytesIO(self.post(route).data)) > 0


@pytest.fixture
def window():
    """Opens a picture on a newly started server."""
    return lambda folder, name, model="local": Window(app_for(folder, model).test_client(), name)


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
                yield server.port
            finally:
                server.shutdown()
                thread.join()

    return serve
