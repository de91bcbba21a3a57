"""Reading and adding the chunks of a PNG file, which Pillow does not offer."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

HEADER_BYTES = 33
"""The signature and the IHDR chunk take this many bytes. Any other chunk may follow them."""

_COLOUR_SPACE = (b"gAMA", b"cHRM", b"sRGB", b"cICP")


def is_png(data: bytes) -> bool:
    return data.startswith(b"\x89PNG\r\n\x1a\n")


def chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def with_chunks(png: bytes, chunks: bytes) -> bytes:
    return png[:HEADER_BYTES] + chunks + png[HEADER_BYTES:]


def find_chunk(png: bytes, kind: bytes) -> bytes | None:
    """Return the body of the first such chunk, if it stands before the pixels."""
    return next((body for found, body in _chunks(io.BytesIO(png)) if found == kind), None)


def pixel_chunks(png: bytes) -> bytes:
    """Return the file from its pixels on, which adding or changing other chunks leaves as it is."""
    return png[HEADER_BYTES + sum(len(body) + 12 for _, body in _chunks(io.BytesIO(png))) :]


def colour_space_chunks(file: BinaryIO) -> bytes:
    """Return the chunks by which a PNG names its colours without an ICC profile."""
    return b"".join(chunk(kind, body) for kind, body in _chunks(file) if kind in _COLOUR_SPACE)


def bit_depth(file: BinaryIO) -> int:
    file.seek(24)
    return file.read(1)[0]


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Yield the kind and the body of each chunk between the header and the pixels."""
    file.seek(HEADER_BYTES)
    while (head := file.read(8))[4:] not in (b"IDAT", b""):
        yield head[4:], file.read(int.from_bytes(head[:4]))
        file.read(4)  # This is the checksum.
