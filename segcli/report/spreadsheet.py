"""CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Sequence

BYTE_ORDER_MARK = "\ufeff"


def csv_of(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def for_excel(text: str) -> str:
    """Add a byte-order mark, without which Excel misreads names in other scripts."""
    return text if text.isascii() else BYTE_ORDER_MARK + text


def _inert(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe leads."""
    if not isinstance(cell, str):
        return cell
    is_live = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r", "\n"))
    return f"'{cell}" if is_live else cell
