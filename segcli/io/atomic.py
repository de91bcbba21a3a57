"""Writing a file whole or not at all, and telling whether one has changed."""

import errno
import hashlib
import io
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO, TypeVar

Content = bytes | IO[bytes]
"""Content that is too large for memory comes as an open file."""
Encoded = TypeVar("Encoded", bound=Content)
_MOST_HELD = 2**25


def write_bytes(path: Path, data: Content) -> None:
    """Write a hidden draft beside `path`, then rename it. Missing folders are created."""
    try:
        if is_stream(path):
            with path.open("ab") as stream:
                shutil.copyfileobj(from_start(data), stream)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def from_start(data: Content) -> IO[bytes]:
    file = io.BytesIO(data) if isinstance(data, bytes) else data
    file.seek(0)
    return file


def spooled() -> IO[bytes]:
    """A nameless file for an encoder to write in, which moves to the disk once it is large."""
    return tempfile.SpooledTemporaryFile(_MOST_HELD)


def content_of(file: IO[bytes]) -> Content:
    """The bytes of a small file, which is then closed, or else the file itself."""
    if file.seek(0, os.SEEK_END) > _MOST_HELD:
        return file
    with file:
        return from_start(file).read()


def inserted(content: Content, place: int | None, more: bytes) -> Content:
    """With more bytes at a place, or else at the end. A file is used up."""
    if isinstance(content, bytes):
        return content + more if place is None else content[:place] + more + content[place:]
    if place is None:
        content.seek(0, os.SEEK_END)
        content.write(more)
        return content
    with content:
        (copy := spooled()).write(from_start(content).read(place) + more)
        shutil.copyfileobj(content, copy)
    return copy


def write_text(path: Path, text: str) -> None:
    write_bytes(path, utf8(text))


def utf8(text: str) -> bytes:
    """A file name that is not valid Unicode is spelled with escapes, not refused."""
    return text.encode("utf-8", "backslashreplace")


def is_stream(path: Path) -> bool:
    """Pipes and devices are streams. So is /dev/stdout, even if the shell sends it to a file."""
    is_descriptor = re.fullmatch(r"/dev/std\w+|/(dev|proc/self)/fd/\d+", str(path)) is not None
    return is_descriptor or (path.exists() and not path.is_file())


def names_folder(path: Path) -> bool:
    """An output is a folder if it is one already, or is new and has no ending."""
    return path.is_dir() or not (path.suffix or path.exists())


def check_writable(path: Path) -> None:
    """Raise the error that writing would, but touch no file."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if not path.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise OSError(errno.EACCES, f"cannot write in {folder}", str(path))


def stamp(path: Path) -> tuple[int, int, int] | None:
    """The stamp changes whenever the file is written."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def content_digest(path: Path) -> bytes:
    """The SHA-256 of a file or, for a picture that is a folder, that of its files' own."""
    if path.is_dir():
        files = sorted(each for each in path.rglob("*") if each.is_file())
        return hashlib.sha256(b"".join(map(content_digest, files))).digest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def remove_drafts(paths: Iterable[Path]) -> None:
    """Remove what a killed process left of these files. Other files' drafts may be in use."""
    stems = {_draft_stem(path) for path in paths}
    for folder in {stem.parent for stem in stems}:
        for draft in folder.glob(".segcli-*"):
            if draft.with_suffix("") in stems:
                draft.unlink(missing_ok=True)


def _replace(target: Path, data: Content) -> None:
    if not target.parent.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_stem(target).with_suffix(f".{os.urandom(4).hex()}")
    try:
        if isinstance(data, bytes):
            draft.write_bytes(data)
        else:
            with draft.open("wb") as file:
                shutil.copyfileobj(from_start(data), file)
        draft.replace(target)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def _draft_stem(target: Path) -> Path:
    """The stem has a fixed length, since the target's name may be as long as names can be."""
    return target.with_name(f".segcli-{zlib.crc32(os.fsencode(target.name)):08x}")
