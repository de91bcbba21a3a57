"""The record that a prediction carries in its own file: which model and prompt made it.

The record ends with a digest of the rest of the file. A prediction that someone has painted on
therefore counts as theirs, even if their program kept the record.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from segcli.io.atomic import stamp
from segcli.io.images import png
from segcli.io.text import parse_json

_RECORD = re.compile(rb'\{"segcli": 1, .{0,4000}?"sha256": "[0-9a-f]{64}"\}')
_OPENING = b'{"segcli": 1, '
_JPEG_START, _JPEG_COMMENT, _JFIF_BYTES = b"\xff\xd8", b"\xff\xfe", 20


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
    )


def record_of(origin: Origin, content: bytes) -> dict[str, str]:
    """The record is valid only for as long as the content stays as it is."""
    return asdict(origin) | {"sha256": hashlib.sha256(content).hexdigest()}


def origin_by(record: object, content: bytes) -> Origin | None:
    """Return None unless the record is of just this content."""
    if not isinstance(record, dict) or record.get("sha256") != hashlib.sha256(content).hexdigest():
        return None
    return Origin(*(str(record.get(key, "")) for key in Origin.__match_args__))


def stamped(data: bytes, origin: Origin) -> bytes:
    """Put the record into a PNG, JPEG, TIFF or JSON file."""
    record = json.dumps({"segcli": 1, **record_of(origin, data)})
    place, wrapped = _wrapped(data, record.encode())
    return data[:place] + wrapped + data[place:]


def read_origin(path: Path) -> Origin | None:
    """Return None unless the file is a prediction, and just as it was written."""
    try:
        return origin_in(path.read_bytes()) if path.is_file() else None
    except OSError:
        return None


def shared_origin(path: Path) -> Origin | None:
    """Read an origin through a cache, for a file that holds the labels of many pictures."""
    return _remembered_origin(path.absolute(), stamp(path))


@lru_cache(8)
def _remembered_origin(path: Path, _changed: object) -> Origin | None:
    return read_origin(path)


def origin_in(data: bytes) -> Origin | None:
    found = unstamped(data)
    return found[1] if found else None


def unstamped(data: bytes) -> tuple[bytes, Origin] | None:
    """Return a prediction's file as it was before `stamped`, and its origin."""
    if (start := data.find(_OPENING)) < 0 or not (found := _RECORD.match(data, start)):
        return None
    bare = data.replace(_wrapped(data, found[0])[1], b"", 1)
    try:
        origin = origin_by(parse_json(found[0]), bare)
    except ValueError:
        return None
    return (bare, origin) if origin else None


def _wrapped(data: bytes, record: bytes) -> tuple[int, bytes]:
    """Return where the record goes in a file of this format, and its bytes there."""
    if png.is_png(data):
        return png.HEADER_BYTES, png.chunk(b"tEXt", b"segcli\0" + record)
    if data.startswith(_JPEG_START):
        return _JFIF_BYTES, _JPEG_COMMENT + (len(record) + 2).to_bytes(2) + record
    if data.startswith(b"{"):  # It goes into COCO's `info`, or first in other JSON.
        opening = b'{"info": {' if data.startswith(b'{"info": {') else b"{"
        return len(opening), b'"origin": ' + record + b", "
    return len(data), record  # A TIFF's readers follow its offsets, and never read past its end.
