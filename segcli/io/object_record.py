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

from segcli.arrays import Shape
from segcli.imaging.covers import Cover, Sparse
from segcli.imaging.instances import UNNAMED, Instance
from segcli.io.atomic import Encoded
from segcli.io.images import png
from segcli.io.images.notes import find_note, may_have_note, with_note, without_note
from segcli.io.origin import noted_bytes, origin_in

_CHUNK = b"sgOB"  # A capital last letter tells a paint program to drop it when the pixels change.
FRAME = "frame"
"""In a time series, an object's `source` has its frame under this key."""


class ObjectRecord(NamedTuple):
    objects: Sequence[Instance]
    """Unless they are boxed or separated, they are the mask's connected components."""
    are_boxed: bool = False
    """Each box gave one, and they may overlap."""
    listed: tuple[str, ...] = ()
    """These are all the classes of the boxes' data set, in its order."""
    are_separated: bool = False
    """A decoder told them apart with no prompt, or a person did in the editor."""


class _Object(msgspec.Struct, array_like=True, omit_defaults=True):
    top: int
    left: int
    height: int
    width: int
    bits: bytes | list[int]
    """A bit for each pixel of its bounds or, if it fills little of those, the steps from each of
    its own pixels to the next, in reading order."""
    label: str
    score: float | None
    slices: tuple[int, int] | None = None
    """In a stack, its first slice and how many it spans."""
    frame: int | None = None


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
        data = noted_bytes(path) or _bytes_if_noted(path)
        if not (body := find_note(data, _CHUNK)):
            return None
        record = msgspec.msgpack.decode(zlib.decompress(body), type=_Record)
        if not (record.digest == _digest(data) or origin_in(data)):
            return None
        objects = [*map(_unpacked, record.objects)]
    except (OSError, ValueError, zlib.error, msgspec.DecodeError):
        return None
    return ObjectRecord(objects, record.are_boxed, record.listed, record.are_separated)


def with_separated(mask: bytes, objects: Sequence[Instance]) -> bytes:
    """Record objects for `separated_objects`, if there are any."""
    record = ObjectRecord([replace(each, score=None) for each in objects], are_separated=True)
    return with_record(mask, record) if objects else mask


def separated_objects(path: Path, frame: int | None = None) -> list[Instance]:
    """Give the objects that a decoder or a person told apart. The pixels say each one's class."""
    record = read_record(path)
    objects = record.objects if record and record.are_separated else []
    return [replace(each, label=UNNAMED, source={}) for each in in_frame(objects, frame)]


def in_frame(objects: Sequence[Instance], frame: int | None) -> list[Instance]:
    return [each for each in objects if each.source.get(FRAME) == frame]


def _bytes_if_noted(path: Path) -> bytes:
    """Most masks have no note, and are not read through."""
    with path.open("rb") as file:
        return path.read_bytes() if may_have_note(file) else b""


def _digest(mask: bytes) -> bytes:
    pixels = png.pixel_chunks(mask) if png.is_png(mask) else without_note(mask, _CHUNK)
    return hashlib.sha256(pixels).digest()


def _packed(each: Instance) -> _Object:
    *depth, height, width = each.cover.shape
    if isinstance(each.cover, Sparse):
        bits = np.diff(np.ravel_multi_index(each.where, each.cover.shape), prepend=0).tolist()
    else:
        bits = np.packbits(each.cover).tobytes()
    slices = (each.front, depth[0]) if depth else None
    place = slices, each.source.get(FRAME)
    return _Object(each.top, each.left, height, width, bits, each.label, each.score, *place)


def _unpacked(each: _Object) -> Instance:
    front, *depth = each.slices or (0,)
    cover = _cover(each.bits, (*depth, each.height, each.width))
    source = {} if each.frame is None else {FRAME: each.frame}
    return Instance(cover, each.top, each.left, each.label, each.score, source, front)


def _cover(bits: bytes | list[int], shape: Shape) -> Cover:
    if isinstance(bits, list):
        return Sparse(shape, np.array(np.unravel_index(np.cumsum(bits), shape), np.int32))
    flat = np.unpackbits(np.frombuffer(bits, np.uint8), count=math.prod(shape))
    return flat.view(bool).reshape(shape)
