"""The routes. They are private to the page, and may change with it."""

import mimetypes
from typing import Any

import msgspec
from flask import Blueprint, Flask, Response, current_app, g, request
from werkzeug.exceptions import HTTPException, UnsupportedMediaType

from segcli.cautions import collecting, summarise
from segcli.editor import layers
from segcli.editor.guard import guard
from segcli.editor.open_picture import ConflictError, OpenPicture
from segcli.editor.picture_list import PictureList
from segcli.errors import InputError
from segcli.io.datasets.edits import Edits, parse_edits
from segcli.io.text import parse_json
from segcli.prompts.clicks import lone_pixels

Json = dict[str, Any]
pictures = Blueprint("pictures", __name__, url_prefix="/pictures")


def create_app(picture_list: PictureList, model_name: str) -> Flask:
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it text/plain
    app = Flask(__name__)
    app.config.update(PICTURES=picture_list, MODEL_NAME=model_name)
    guard(app)
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.register_blueprint(pictures)
    for kind in (InputError, OSError, MemoryError, HTTPException):
        app.register_error_handler(kind, _explain)
    return app


@pictures.get("")
def listing() -> Json:
    folder, model = _pictures().workspace.root.resolve().name, current_app.config["MODEL_NAME"]
    return {"folder": folder, "model": model, "pictures": _pictures().listing()}


@pictures.get("/<key>")
def open_picture(key: str) -> Json:
    _pictures().scan()
    with collecting() as cautions:
        opened = _pictures().open(key)
    history, start, given = opened.history, opened.full.start, opened.full.given
    return {
        "note": "\n".join(summarise(cautions)),
        "size": history.size,
        "isLarge": opened.is_large,
        "revision": history.revision,
        "edits": msgspec.to_builtins(history.edits),
        "saved": msgspec.to_builtins(opened.saved_edits),
        "start": {
            "boxes": [*start.boxes],
            "clicks": [] if start.scribbles is None else lone_pixels(start.scribbles),
            "hasMask": start.mask is not None,
            "given": given.hints,
        },
    }


@pictures.get("/<key>/photo")
def photo(key: str) -> Response:
    opened = _pictures().opened(key)
    return _image(layers.photo(opened.full.session.view.picture, lossless=not opened.is_large))


@pictures.get("/<key>/strokes")
def strokes(key: str) -> Response:
    scribbles = _pictures().opened(key).full.start.scribbles
    return _image(None if scribbles is None else layers.strokes(scribbles))


@pictures.get("/<key>/thumbnail")
def thumbnail(key: str) -> Response:
    example = _pictures().example(key)
    _pictures().workspace.inside(example.image)
    return _image(layers.thumbnail(example.picture()))


@pictures.get("/<key>/doubt")
def doubt(key: str) -> Json:
    return {"doubt": _pictures().doubt(key)}


@pictures.post("/<key>/<any(mask, preview):size>")
def mask(key: str, size: str) -> Response:
    opened, edits = _posted(key)
    found = opened.mask(edits, preview=size == "preview")
    return _image(None if found is None else layers.mask(found))


@pictures.post("/<key>/confidence")
def confidence(key: str) -> Response:
    opened, edits = _posted(key)
    found = opened.confidence(edits)
    return _image(None if found is None else layers.confidence(found))


@pictures.post("/<key>/draft")
def draft(key: str) -> Json:
    opened, edits = _posted(key)
    if not isinstance(revision := _body().get("revision"), int):
        raise InputError("the request has no revision")
    opened.store(revision, edits)
    return {}


@pictures.post("/<key>/save")
def save(key: str) -> Json:
    opened, edits = _posted(key)
    return {"note": opened.save(edits)}


def _pictures() -> PictureList:
    picture_list: PictureList = current_app.config["PICTURES"]
    return picture_list


def _posted(key: str) -> tuple[OpenPicture, Edits]:
    edits, opened = _body().get("edits"), _pictures().opened(key)
    return opened, parse_edits(edits, opened.history.size)


def _body() -> Json:
    """Parsed once a request, since it holds every stroke so far."""
    if not request.is_json:
        raise UnsupportedMediaType
    if "body" not in g:
        g.body = parse_json(request.get_data())
    return g.body if isinstance(g.body, dict) else {}


def _image(data: bytes | None) -> Response:
    if data is None:
        return Response(status=204)
    return Response(data, mimetype="image/png" if data.startswith(b"\x89PNG") else "image/jpeg")


def _explain(error: Exception) -> tuple[Json, int]:
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or 500
    if isinstance(error, OSError):
        return {"error": f"{error.filename}: {error.strerror or error}"}, 500
    if isinstance(error, MemoryError):
        return {"error": "there is not enough memory for this picture"}, 500
    return {"error": str(error)}, 409 if isinstance(error, ConflictError) else 422
