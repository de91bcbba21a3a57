"""The objects that a predicted mask carries in its file, so that two which touch stay two."""

import zlib
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from segcli.imaging.instances import Instance
from segcli.io.images import png
from segcli.io.origin import read_origin

_CHUNK = b"sgOB"  # A capital last letter tells a paint program to drop it when the pixels change.


class ObjectRecord(NamedTuple):
    objects: list[Instance]
    """Each box gives one, and they may overlap. With no boxes, they are connected components."""
    are_boxed: bool = False
    listed: tuple[str, ...] = ()
    """These are all the classes of the boxes' data set, in its order."""


class _Object(msgspec.Struct, array_like=True):
    top: int
    left: int
    height: int
    width: int
    bits: bytes
    label: str
    score: float | None


class _Record(msgspec.Struct):
    objects: list[_Object]
    are_boxed: bool
    listed: tuple[str, ...]


def with_record(mask_png: bytes, record: ObjectRecord) -> bytes:
    stored = _Record([*map(_packed, record.objects)], record.are_boxed, record.listed)
    body = zlib.compress(msgspec.msgpack.encode(stored))
    return png.with_chunks(mask_png, png.chunk(_CHUNK, body))


def read_record(path: Path) -> ObjectRecord | None:
    """Return None unless the file is an untouched prediction that records its objects."""
    if not (read_origin(path) and (body := png.find_chunk(path.read_bytes(), _CHUNK))):
        return None
    record = msgspec.msgpack.decode(zlib.decompress(body), type=_Record)
    return ObjectRecord([*map(_unpacked, record.objects)], record.are_boxed, record.listed)


def _packed(each: Instance) -> _Object:
    (height, width), bits = each.pixels.shape, np.packbits(each.pixels).tobytes()
    return _Object(each.top, each.left, height, width, bits, each.label, each.score)


def _unpacked(each: _Object) -> Instance:
    bits = np.unpackbits(np.frombuffer(each.bits, np.uint8), count=each.height * each.width)
    pixels = bits.view(bool).reshape(each.height, each.width)
    return Instance(pixels, each.top, each.left, each.label, each.score)
