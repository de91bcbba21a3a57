"""The routes. They are private to the page, and may change with it."""

import mimetypes
import shlex
from dataclasses import asdict
from typing import Annotated, Any, Literal

import msgspec
from flask import Blueprint, Flask, Response, current_app, g, request
from werkzeug.exceptions import HTTPException, UnsupportedMediaType

from segcli.editor import layers
from segcli.editor.display import Channel
from segcli.editor.folder.workspace import ConflictError
from segcli.editor.guard import Tokens, guard
from segcli.editor.learning import EFFORTS, Learning
from segcli.editor.objects import every
from segcli.editor.open_picture import OpenPicture
from segcli.editor.parted_picture import PartedPicture
from segcli.editor.picture_list import PictureList
from segcli.editor.sheet import Sheet
from segcli.errors import InputError, naming
from segcli.io.edits import parse_edits, since
from segcli.io.images import encoding
from segcli.io.text import parse_json, typed
from segcli.prompts.drawing import OLD_MASK, WHOLE, Edits, Part, by_part
from segcli.prompts.kinds import NONE
from segcli.warnings import collecting, some, summarise

Json = dict[str, Any]
_Tile = Annotated[
    list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(min_length=5, max_length=5)
]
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


@folder.post("/classes/<any(move, remove, undo):change>")
def rearrange_classes(change: str) -> Json:
    changes, note = _pictures().class_changes, None
    with _pictures().workspace.writing:
        if change == "move":
            changes.move(_field("number", int), _field("place", int))
        elif change == "remove":
            changes.remove(_field("number", int), _field("heir", int | None))
        elif stay := changes.undo():
            note = f"The labels in {some(stay)} stay as they are, since they were saved afterwards."
    return _classes() | {"note": note}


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
        edits, layout = opened.history.edits, opened.layout
        part = edits[-1].part if edits else layout.middle
        sheet = opened.sheet(part)
    start = sheet.full.start
    return _classes() | {
        "note": "\n".join(summarise(warnings)),
        "size": opened.history.size,
        "layout": {"frames": layout.frames, "slices": layout.slices, "tile": layout.tile},
        "part": part,
        "levels": opened.display.levels,
        "channels": opened.display.channels,
        "isLarge": sheet.is_large,
        "revision": opened.draft.revision,
        "edits": msgspec.to_builtins(edits),
        "saved": msgspec.to_builtins(opened.saved_edits),
        "isPredicted": isinstance(opened, PartedPicture) and opened.is_on_prediction,
        "isSuggested": start.old_mask is not None or sheet.full.prompt(start) is not None,
        "given": sheet.full.given.hints,
        "conflicts": [
            {"name": name, "edits": len(since(edits, other))}
            for name, (_, other) in opened.draft.conflicts().items()
        ],
    }


@picture.get("/revision")
def revision(key: str) -> Json:
    opened = _pictures().opened(key)
    return {"revision": opened.draft.revision if opened.has_same_files() else None}


@picture.post("/photo")
def photo(key: str) -> Response:
    opened = _pictures().opened(key)
    with naming(opened.example):
        tile = opened.display.photo(_field("tile", _Tile), _field("channels", list[Channel]))
    return _image(encoding.png(tile))


@picture.post("/stored")
def stored(key: str) -> Json:
    """A tile of the labels in the picture's files."""
    tile = _pictures().opened(key).display.labels(_field("tile", _Tile))
    return layers.class_map(tile, ())


@picture.get("/thumbnail")
def thumbnail(key: str) -> Response:
    return _image(layers.thumbnail(_pictures().thumbnail(key)))


@picture.get("/doubt")
def doubt(key: str) -> Json:
    return {"doubt": _pictures().doubt(key)}


@picture.post("/marks")
def marks(key: str) -> Json:
    sheet, edits = _posted(key)
    drawing, is_accepted = sheet.drawing(edits), sheet.is_accepted(edits)
    return layers.marks(drawing) | {
        "isPrompt": sheet.full.prompt(drawing) is not None,
        "isAccepted": is_accepted,
        "isOnSuggestion": drawing.has(OLD_MASK) and not is_accepted,
        "teaches": sheet.teaches(drawing),
    }


@picture.post("/<any(mask, preview):size>")
def mask(key: str, size: str) -> Json:
    (sheet, edits), preview = _posted(key), size == "preview"
    found, is_idle = sheet.labels(edits, preview=preview), sheet.is_idle(edits, preview=preview)
    if found is None:
        return {"mask": None, "isIdle": is_idle}
    box, objects = (0, 0, *sheet.full.start.shape[::-1]), every(found)
    kept, empty = sheet.boxes(edits, found)
    return {
        "mask": layers.class_map(found.class_map, box),
        "objects": layers.object_map(objects, found.class_map.shape, box),
        "count": len(objects),
        "emptyBoxes": empty,
        "deletedBoxes": [*sheet.drawing(edits).boxes.keys() - kept.keys()],
        "leastSure": sheet.least_sure(edits),
        "isIdle": is_idle,
    }


@picture.post("/confidence")
def confidence(key: str) -> Response:
    sheet, edits = _posted(key)
    judged = sheet.judged(edits)
    return _image(layers.confidence(judged[1])) if judged else Response(status=204)


@picture.post("/draft")
def draft(key: str) -> Json:
    opened = _pictures().opened(key)
    return {"revision": opened.draft.store(_field("revision", str), _edits(opened))}


@picture.post("/save")
def save(key: str) -> Json:
    opened = _pictures().opened(key)
    notes = opened.save(_field("revision", str))
    _pictures().states.of(_pictures().example(key, afresh=True))
    return {"revision": opened.draft.revision, "note": " ".join(notes) or None}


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
    return {
        "classes": [{"name": name, "colour": colour} for name, colour in pairs],
        "undoable": _pictures().class_changes.undoable,
    }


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


def _posted(key: str) -> tuple[Sheet, Edits]:
    opened = _pictures().opened(key)
    return opened.sheet(_field("part", Part | None) or WHOLE), _edits(opened)


def _edits(opened: OpenPicture) -> Edits:
    edits = parse_edits(_body().get("edits"), opened.history, opened.example.classes.count)
    with naming("an edit is malformed"):
        for part in by_part(edits):
            opened.layout.check(part)
    return edits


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
