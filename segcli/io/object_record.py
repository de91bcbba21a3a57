"""The objects that a mask of segcli's carries in its file, so that two which touch stay two."""

import hashlib
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from segcli.imaging.instances import UNNAMED, Instance
from segcli.io.atomic import Encoded
from segcli.io.images import png
from segcli.io.images.notes import find_note, with_note
from segcli.io.origin import noted_bytes, origin_in

_CHUNK = b"sgOB"  # A capital last letter tells a paint program to drop it when the pixels change.


class ObjectRecord(NamedTuple):
    objects: Sequence[Instance]
    """Unless they are boxed or separated, they are the mask's connected components."""
    are_boxed: bool = False
    """Each box gave one, and they may overlap."""
    listed: tuple[str, ...] = ()
    """These are all the classes of the boxes' data set, in its order."""
    are_separated: bool = False
    """A decoder told them apart, with no prompt."""


class _Object(msgspec.Struct, array_like=True, omit_defaults=True):
    top: int
    left: int
    height: int
    width: int
    bits: bytes
    label: str
    score: float | None
    slices: tuple[int, int] | None = None
    """In a stack, its first slice and how many it spans."""


class _Record(msgspec.Struct):
    objects: list[_Object]
    are_boxed: bool
    listed: tuple[str, ...]
    are_separated: bool = False
    digest: bytes = b""
    """It is of the pixels, and vouches for a mask that has no origin, as the editor's have none."""


def with_record(mask: Encoded, record: ObjectRecord) -> Encoded:
    stored = _Record(
        [*map(_packed, record.objects)],
        record.are_boxed,
        record.listed,
        record.are_separated,
        _digest(mask) if isinstance(mask, bytes) else b"",
    )
    body = zlib.compress(msgspec.msgpack.encode(stored))
    return with_note(mask, _CHUNK, body)


def read_record(path: Path) -> ObjectRecord | None:
    """Return None unless the file records its objects, and its pixels have not changed since."""
    try:
        data = noted_bytes(path)
        if not (body := find_note(data, _CHUNK)):
            return None
        record = msgspec.msgpack.decode(zlib.decompress(body), type=_Record)
    except (OSError, zlib.error, msgspec.DecodeError):
        return None
    if png.is_png(data) and not (record.digest == _digest(data) or origin_in(data)):
        return None
    objects = [*map(_unpacked, record.objects)]
    return ObjectRecord(objects, record.are_boxed, record.listed, record.are_separated)


def with_separated(mask: bytes, objects: Sequence[Instance]) -> bytes:
    """Record objects for `separated_objects`, if there are any and the mask is a PNG."""
    record = ObjectRecord([replace(each, score=None) for each in objects], are_separated=True)
    return with_record(mask, record) if objects and png.is_png(mask) else mask


def separated_objects(path: Path) -> list[Instance]:
    """Give the objects that a decoder told apart in a mask. Its pixels say which class each has."""
    record = read_record(path)
    objects = record.objects if record and record.are_separated else []
    return [replace(each, label=UNNAMED) for each in objects]


def _digest(mask: bytes) -> bytes:
    return hashlib.sha256(png.pixel_chunks(mask)).digest() if png.is_png(mask) else b""


def _packed(each: Instance) -> _Object:
    (*depth, height, width), bits = each.pixels.shape, np.packbits(each.pixels).tobytes()
    slices = (each.front, depth[0]) if depth else None
    return _Object(each.top, each.left, height, width, bits, each.label, each.score, slices)


def _unpacked(each: _Object) -> Instance:
    front, *depth = each.slices or (0,)
    shape = *depth, each.height, each.width
    bits = np.unpackbits(np.frombuffer(each.bits, np.uint8), count=math.prod(shape))
    return Instance(
        bits.view(bool).reshape(shape), each.top, each.left, each.label, each.score, front=front
    )
