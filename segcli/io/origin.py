"""The record that a prediction carries in its own file: which model and prompt made it.

The record ends with a digest of the rest of the file. A prediction that someone has painted on
therefore counts as theirs, even if their program kept the record.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, cast

from segcli.errors import InputError
from segcli.io.atomic import Content, Encoded, from_start, inserted, stamp
from segcli.io.images import png
from segcli.io.images.notes import with_text
from segcli.io.text import parse_json, typed

_RECORD = re.compile(rb'\{"segcli": 1, .{0,4000}?"sha256": "[0-9a-f]{64}"\}')
_REACH = 2**13
"""The record lies within this many bytes of the file's start or end."""
_MOST_REVIEW = 2000
_JPEG_START, _JPEG_COMMENT, _JFIF_BYTES = b"\xff\xd8", b"\xff\xfe", 20


@dataclass(frozen=True)
class Review:
    """What is known of a prediction's quality before anyone has looked at it."""

    expected_loss: float | None = None
    unfamiliar: str = ""
    """If its picture is not like the training pictures, this says how."""
    learned: tuple[str, ...] = ()
    """The name of its picture, or those of that picture's parts, if they taught the model."""
    separated: bool = False
    """Whether touching objects were told apart, which the pixels of a mask do not show."""

    @classmethod
    def of_frames(cls, frames: Sequence[Self]) -> Self:
        losses = [each.expected_loss for each in frames if each.expected_loss is not None]
        return cls(
            round(sum(losses) / len(losses), 4) if losses else None,
            next((each.unfamiliar for each in frames if each.unfamiliar), ""),
            frames[0].learned,
            any(each.separated for each in frames),
        )


@dataclass(frozen=True)
class Origin:
    """Two origins are equal if the same work would give both files.

    `model` is the name that the user gave, and `prompt` is the prompt's kind. The rest are digests:
    `inputs` covers the picture and its prompt, and `picture` only the picture. Old records lack it.
    """

    model: str = field(compare=False)
    weights: str
    prompt: str
    inputs: str
    output: str = "mask"
    picture: str = field(default="", compare=False)
    review: Review = field(default=Review(), compare=False)

    def shares_picture(self, other: "Origin") -> bool:
        return self.inputs == other.inputs or (self.picture or self.inputs) == other.picture


def joined(origins: Sequence[Origin], output: str) -> Origin:
    """Return the origin of one file that holds the predictions for many pictures."""

    def digest(digests: Iterable[str]) -> str:
        return hashlib.sha256("".join(digests).encode()).hexdigest()

    return replace(
        origins[0],
        prompt=", ".join(sorted({each.prompt for each in origins})),
        inputs=digest(each.inputs for each in origins),
        picture=digest(each.picture for each in origins),
        output=output,
        review=Review(),
    )


def record_of(origin: Origin, content: bytes) -> dict[str, Any]:
    """The record is valid only for as long as the content stays as it is."""
    return _fields(origin) | {"sha256": hashlib.sha256(content).hexdigest()}


def _fields(origin: Origin) -> dict[str, Any]:
    """Defaults are left out, and so are the names that would make the record too long to find."""
    fields, usual = asdict(origin), asdict(Review())
    review = {key: each for key, each in fields.pop("review").items() if each != usual[key]}
    while len(json.dumps(review)) > _MOST_REVIEW:
        review["learned"] = review["learned"][:-1]
    return fields | ({"review": review} if review else {})


def origin_by(record: object, content: bytes) -> Origin | None:
    """Return None unless the record is of just this content."""
    return _origin(record, hashlib.sha256(content).hexdigest())


def _origin(record: object, digest: str) -> Origin | None:
    if not isinstance(record, dict) or record.get("sha256") != digest:
        return None
    origin = Origin(*(str(record.get(key, "")) for key in Origin.__match_args__[:-1]))  # type: ignore[arg-type]
    with suppress(InputError):
        return replace(origin, review=typed(record.get("review", {}), Review))
    return origin


def stamped(data: Encoded, origin: Origin) -> Encoded:
    """Put the record into a PNG, JPEG, TIFF, NIfTI, zip or JSON file."""
    digest = hashlib.file_digest(cast(Any, from_start(data)), "sha256").hexdigest()
    record = json.dumps({"segcli": 1, **_fields(origin), "sha256": digest}).encode()
    place, wrapped = _wrapped(from_start(data).read(_REACH), record)
    return cast(
        Encoded, with_text(data, record) if place is None else inserted(data, place, wrapped)
    )


def read_origin(path: Path) -> Origin | None:
    """Return None unless the file is a prediction, and just as it was written."""
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            return origin_in(file)
    except OSError:
        return None


def noted_bytes(path: Path) -> bytes:
    """A mask's bytes if it may hold segcli's notes. Only a PNG keeps them through a change."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return from_start(file).read() if png.is_png(file.read(8)) or origin_in(file) else b""


def shared_origin(path: Path) -> Origin | None:
    """Read an origin through a cache, for a file that holds the labels of many pictures."""
    return _remembered_origin(path.absolute(), stamp(path))


@lru_cache(8)
def _remembered_origin(path: Path, _changed: object) -> Origin | None:
    return read_origin(path)


def origin_in(data: Content) -> Origin | None:
    """Only a file that has a record near one of its ends is read through."""
    file, digest = from_start(data), hashlib.sha256()
    start = file.read(_REACH)
    for offset in 0, max(file.seek(0, 2) - _REACH, 0):
        file.seek(offset)
        if found := _RECORD.search(near := file.read(_REACH)):
            break
    if not found or (place := near.find(wrapped := _wrapped(start, found[0])[1])) < 0:
        return None
    from_start(file)
    for position in range(0, offset + place, 2**20):
        digest.update(file.read(min(2**20, offset + place - position)))
    file.seek(len(wrapped), 1)
    while block := file.read(2**20):
        digest.update(block)
    try:
        return _origin(parse_json(found[0]), digest.hexdigest())
    except ValueError:
        return None


def unstamped(data: bytes) -> tuple[bytes, Origin] | None:
    """Return a prediction's file as it was before `stamped`, and its origin."""
    origin, found = origin_in(data), _RECORD.search(data)
    return (data.replace(_wrapped(data, found[0])[1], b"", 1), origin) if origin and found else None


def _wrapped(data: bytes, record: bytes) -> tuple[int | None, bytes]:
    """Return where the record goes in a file of this format, and its bytes there."""
    if png.is_png(data):
        return png.HEADER_BYTES, png.chunk(b"tEXt", b"segcli\0" + record)
    if data.startswith(_JPEG_START):
        return _JFIF_BYTES, _JPEG_COMMENT + (len(record) + 2).to_bytes(2) + record
    if data.startswith(b"{"):  # It goes into COCO's `info`, or first in other JSON.
        opening = b'{"info": {' if data.startswith(b'{"info": {') else b"{"
        return len(opening), b'"origin": ' + record + b", "
    return None, record  # `with_text` knows the place.
