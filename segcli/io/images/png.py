"""The parts of PNG that Pillow does not offer: raw chunks, and 16-bit colour."""

import struct
import zlib
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

HEADER_BYTES = 33
"""The signature and the IHDR chunk, after which any other chunk may stand."""

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_SPACE = (b"gAMA", b"cHRM", b"sRGB", b"cICP")


def is_png(data: bytes) -> bool:
    return data.startswith(_SIGNATURE)


def chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def with_chunks(png: bytes, chunks: bytes) -> bytes:
    return png[:HEADER_BYTES] + chunks + png[HEADER_BYTES:]


def find_chunk(png: bytes, kind: bytes) -> bytes | None:
    """Its body, if it stands before the pixels."""
    place = HEADER_BYTES
    while (found := png[place + 4 : place + 8]) not in (b"IDAT", b""):
        length = int.from_bytes(png[place : place + 4])
        if found == kind:
            return png[place + 8 : place + 8 + length]
        place += length + 12
    return None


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


def read_deep(file: BinaryIO) -> NDArray[Any]:
    from imagecodecs import png_decode

    file.seek(0)
    return np.asarray(png_decode(file.read()))


def deep_png(pixels: NDArray[np.uint16]) -> bytes:
    """Of (height, width, 2 or 4) values, the last channel being alpha."""
    from imagecodecs import png_encode

    return bytes(png_encode(np.ascontiguousarray(pixels), level=1))
