"""Notes that segcli keeps inside its own masks, where no other program minds them.

A PNG has chunks for that. A packed NIfTI file has gzip's comment, and a TIFF the room after its
end, since its readers follow offsets and never look there.
"""

import base64
from typing import BinaryIO, cast

from segcli.io.atomic import Content, Encoded, from_start, inserted
from segcli.io.images import png

GZIP_HEADER = b"\x1f\x8b\x08\x10\0\0\0\0\0\xff\0"
"""It has no time, and ends in an empty comment."""
_GZIP_COMMENT = len(GZIP_HEADER) - 1
_START = b"<segcli "


def with_note(mask: Encoded, kind: bytes, body: bytes) -> Encoded:
    if isinstance(mask, bytes) and png.is_png(mask):
        return cast(Encoded, png.with_chunks(mask, png.chunk(kind, body)))
    return cast(Encoded, with_text(mask, _opening(kind) + base64.b64encode(body) + b">"))


def find_note(mask: bytes, kind: bytes) -> bytes | None:
    if png.is_png(mask):
        return png.find_chunk(mask, kind)
    _, found, rest = mask.partition(_opening(kind))
    return base64.b64decode(rest.partition(b">")[0]) if found else None


def without_note(mask: bytes, kind: bytes) -> bytes:
    """The bytes of a file that is no PNG, as they were before this note was added."""
    before, _, rest = mask.partition(_opening(kind))
    return before + rest.partition(b">")[2]


def may_have_note(file: BinaryIO) -> bool:
    """Look only at the two places where a file that is no PNG can have one."""
    is_in_comment = file.read(_GZIP_COMMENT + len(_START)).endswith(_START)
    file.seek(max(file.seek(0, 2) - 1, 0))
    return is_in_comment or file.read(1) == b">"


def with_text(content: Content, text: bytes) -> Content:
    """Put text into a packed file's comment, or after the end of any other."""
    is_packed = from_start(content).read(2) == GZIP_HEADER[:2]
    return inserted(content, _GZIP_COMMENT if is_packed else None, text)


def _opening(kind: bytes) -> bytes:
    return _START + kind + b" "
