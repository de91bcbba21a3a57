"""The routes. They are private to the page, and may change with it."""

import mimetypes
import shlex
from dataclasses import asdict
from typing import Any, Literal

import msgspec
from flask import Blueprint, Flask, Response, current_app, g, request
from werkzeug.exceptions import HTTPException, UnsupportedMediaType

from segcli.editor import layers
from segcli.editor.folder.edits import parse_edits, since
from segcli.editor.folder.workspace import ConflictError
from segcli.editor.guard import Tokens, guard
from segcli.editor.learning import EFFORTS, Learning
from segcli.editor.open_picture import OpenPicture, flat_view
from segcli.editor.picture_list import PictureList
from segcli.errors import InputError, naming
from segcli.imaging.overlay import brightened
from segcli.io.text import parse_json, typed
from segcli.prompts.drawing import Edits
from segcli.prompts.kinds import NONE
from segcli.warnings import collecting, summarise

Json = dict[str, Any]
folder = Blueprint("folder", __name__)
picture = Blueprint("picture", __name__, url_prefix="/pictures/<key>")


def create_app(pictures: PictureList, learning: Learning, model_name: str, tokens: Tokens) -> Flask:
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it text/plain.
    app = Flask(__name__)
    app.config.update(PICTURES=pictures, LEARNING=learning, MODEL_NAME=model_name)
    guard(app, tokens)
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.register_blueprint(folder)
    app.register_blueprint(picture)
    for kind in (InputError, OSError, MemoryError, HTTPException):
        app.register_error_handler(kind, _explain)
    return app


@folder.get("/pictures")
def listing() -> Json:
    pictures, audit = _pictures(), _pictures().audit
    return _classes() | {
        "folder": (audit or pictures.workspace).root.resolve().name,
        "model": current_app.config["MODEL_NAME"],
        "pictures": pictures.listing(),
        "audit": audit and {"population": audit.population, "command": audit.command},
    }


@folder.post("/classes")
def change_class() -> Json:
    pictures, number = _pictures(), _field("number", int | None)
    if number is not None and not 0 <= number < pictures.classes.count:
        raise InputError(f"there is no class {number}")
    if number is not None and "colour" in _body():
        with pictures.workspace.writing:
            pictures.class_list.recolour(number, _field("colour", str))
    else:
        pictures.name_class(number, _field("name", str).strip())
    return _classes()


@folder.get("/learning")
def learning() -> Json:
    # The status is read before the model, so a finished run never comes with the old model.
    status = asdict(_learning().status)
    return status | {
        "efforts": [*EFFORTS],
        "lately": _pictures().states.lately(),
        "model": _model(),
    }


@folder.post("/learning")
def learn() -> Json:
    _learning().start(_field("effort", str))
    return learning()


@folder.post("/learning/cancel")
def cancel() -> Json:
    _learning().cancel()
    return learning()


@picture.post("/open")
def open_picture(key: str) -> Json:
    with collecting() as warnings:
        opened = _pictures().open(key, renews=True)
    edits, start = opened.history.edits, opened.full.start
    return _classes() | {
        "note": "\n".join(summarise(warnings)),
        "size": opened.history.size,
        "isLarge": opened.is_large,
        "revision": opened.draft.revision,
        "edits": msgspec.to_builtins(edits),
        "saved": msgspec.to_builtins(opened.saved_edits),
        "isSuggested": start.old_mask is not None or opened.full.prompt(start) is not None,
        "given": opened.full.given.hints,
        "conflicts": [
            {"name": name, "edits": len(since(edits, other))}
            for name, (_, other) in opened.draft.conflicts().items()
        ],
    }


@picture.get("/revision")
def revision(key: str) -> Json:
    opened = _pictures().opened(key)
    return {"revision": opened.draft.revision if opened.has_same_files() else None}


@picture.get("/photo")
def photo(key: str) -> Response:
    opened = _pictures().opened(key)
    # An object that an audit overlooks is missing from the corrected total too.
    shown = brightened(opened.view.picture) if _pictures().audit else opened.view.picture
    return _image(layers.photo(shown, lossless=not opened.is_large))


@picture.get("/thumbnail")
def thumbnail(key: str) -> Response:
    example = _pictures().example(key)
    _pictures().workspace.inside(example.image)
    return _image(layers.thumbnail(flat_view(example).picture))


@picture.get("/doubt")
def doubt(key: str) -> Json:
    return {"doubt": _pictures().doubt(key)}


@picture.post("/marks")
def marks(key: str) -> Json:
    opened, edits = _posted(key)
    drawing = opened.full.drawing(edits)
    return layers.marks(drawing) | {"isPrompt": opened.full.prompt(drawing) is not None}


@picture.post("/<any(mask, preview):size>")
def mask(key: str, size: str) -> Json:
    opened, edits = _posted(key)
    found = opened.labels(edits, preview=size == "preview")
    if found is None:
        return {"mask": None}
    answer: Json = {"mask": layers.class_map(found, (0, 0, *opened.history.size))}
    if (objects := opened.objects(edits, found)) is not None:
        answer |= {"contacts": layers.contact_lines(objects, found), "count": len(objects)}
    return answer


@picture.post("/confidence")
def confidence(key: str) -> Response:
    opened, edits = _posted(key)
    judged = opened.judged(edits)
    return _image(layers.confidence(judged[1])) if judged else Response(status=204)


@picture.post("/draft")
def draft(key: str) -> Json:
    opened, edits = _posted(key)
    return {"revision": opened.draft.store(_field("revision", str), edits)}


@picture.post("/save")
def save(key: str) -> Json:
    opened = _pictures().opened(key)
    note = opened.save(_field("revision", str))
    _pictures().states.of(_pictures().example(key, afresh=True))
    return {"revision": opened.draft.revision, "note": note}


@picture.post("/resolve")
def resolve(key: str) -> Json:
    choice = _field("choice", Literal["merge", "swap", "discard"])
    _pictures().opened(key).draft.resolve(_field("revision", str), _field("other", str), choice)
    return {}


def _pictures() -> PictureList:
    pictures: PictureList = current_app.config["PICTURES"]
    return pictures


def _learning() -> Learning:
    learning: Learning = current_app.config["LEARNING"]
    return learning


def _classes() -> Json:
    classes = _pictures().classes
    pairs = zip(classes.titles, _pictures().class_list.colours(classes), strict=True)
    return {"classes": [{"name": name, "colour": colour} for name, colour in pairs]}


def _model() -> Json | None:
    """Describe the model that suggests, with the command that masks the rest of the folder."""
    suggester, workspace = _pictures().suggester, _pictures().workspace
    if suggester is None:
        return None
    paths = workspace.root, suggester.path, workspace.folder("mask")
    root, model, masks = (str(path.absolute()) for path in paths)
    # Only beside a model learned here does `predict` leave alone the masks that the user brought.
    words = ["segcli", "predict", root, "--model", model, "-o", masks]
    return {
        "time": suggester.time,
        "features": suggester.model.features,
        "pictures": len(suggester.model.fits[NONE].seen),
        "command": shlex.join(words) if suggester.is_learned_here else None,
    }


def _posted(key: str) -> tuple[OpenPicture, Edits]:
    edits, opened = _body().get("edits"), _pictures().opened(key)
    return opened, parse_edits(edits, opened.history.size, opened.example.classes.count)


def _field(name: str, kind: Any) -> Any:
    with naming(f"the request's {name}"):
        return typed(_body().get(name), kind)


def _body() -> Json:
    """The body holds every stroke so far, so it is parsed only once a request."""
    if not request.is_json:
        raise UnsupportedMediaType
    if "body" not in g:
        g.body = parse_json(request.get_data())
    return g.body if isinstance(g.body, dict) else {}


def _image(data: bytes) -> Response:
    return Response(data, mimetype="image/png" if data.startswith(b"\x89PNG") else "image/jpeg")


def _explain(error: Exception) -> tuple[Json, int]:
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or 500
    if isinstance(error, OSError):
        return {"error": f"{error.filename}: {error.strerror or error}"}, 500
    if isinstance(error, MemoryError):
        return {"error": "there is not enough memory for this picture"}, 500
    return {"error": str(error)}, 409 if isinstance(error, ConflictError) else 422
