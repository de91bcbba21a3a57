"""The parts of PNG that Pillow does not offer: raw chunks, and writing 16-bit colour."""

import struct
import zlib
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

HEADER_BYTES = 33
"""The signature and the IHDR chunk, after which any other chunk may stand."""

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_SPACE = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
_COLOUR_TYPES = {2: 4, 4: 6}  # by the number of channels: grey or RGB, with alpha


def is_png(data: bytes) -> bool:
    return data.startswith(_SIGNATURE)


def chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def with_chunks(png: bytes, chunks: bytes) -> bytes:
    return png[:HEADER_BYTES] + chunks + png[HEADER_BYTES:]


def profile_chunk(profile: bytes) -> bytes:
    return chunk(b"iCCP", b"ICC Profile\0\0" + zlib.compress(profile))


def colour_space_chunks(file: BinaryIO) -> bytes:
    """The chunks by which a PNG names its colours without an ICC profile."""
    file.seek(HEADER_BYTES)
    found = b""
    while (head := file.read(8))[4:] not in (b"IDAT", b""):
        rest = file.read(int.from_bytes(head[:4]) + 4)
        found += head + rest if head[4:] in _COLOUR_SPACE else b""
    return found


def bit_depth(file: BinaryIO) -> int:
    file.seek(24)
    return file.read(1)[0]


def deep_png(pixels: NDArray[np.uint16]) -> bytes:
    """Of (height, width, 2 or 4) values, the last channel being alpha."""
    height, width, channels = pixels.shape
    header = struct.pack(">IIBBBBB", width, height, 16, _COLOUR_TYPES[channels], 0, 0, 0)
    rows = pixels.astype(">u2", order="C").reshape(height, -1).view(np.uint8)
    unfiltered = np.insert(rows, 0, 0, axis=1)  # each row starts with the number of its filter
    body = chunk(b"IDAT", zlib.compress(unfiltered.data, 1))
    return _SIGNATURE + chunk(b"IHDR", header) + body + chunk(b"IEND", b"")
