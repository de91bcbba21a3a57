"""The list of an export's unreviewed predictions, for formats whose files have no room for that."""

import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from segcli.errors import naming
from segcli.io.atomic import stamp
from segcli.io.origin import Origin, origin_by, record_of
from segcli.io.text import read_json, typed

FILE_NAME = "segcli-predictions.json"
Record = dict[str, str]


def record(origin: Origin, data: bytes) -> Record:
    return record_of(origin, _content(data))


def list_file(pictures: Iterable[tuple[str, Record | None]]) -> bytes:
    """List records by their pictures' names without folders, so that a split may be moved."""
    records: dict[str, list[Record]] = {}
    for name, each in pictures:
        if each:
            records.setdefault(Path(name).name, []).append(each)
    return json.dumps(records).encode()


def listed_origin(path: Path) -> Origin | None:
    """Give a file's origin if the nearest list above it has a record of just these contents."""
    for file in (folder / FILE_NAME for folder in path.absolute().parents):
        if changed := stamp(file):
            records = _records_in(file, changed).get(path.stem, [])
            origins = (origin_by(each, _content(path.read_bytes())) for each in records)
            return next(filter(None, origins), None)
    return None


@lru_cache(4)
def _records_in(file: Path, _changed: object) -> dict[str, list[Any]]:
    with naming(file):
        return typed(read_json(file), dict[str, list[Any]])


def _content(data: bytes) -> bytes:
    """A checkout on Windows changes the line endings, and that is no review."""
    return data.replace(b"\r\n", b"\n")
