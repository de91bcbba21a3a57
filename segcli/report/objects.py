"""The tables of objects and of pictures, as CSV."""

from collections.abc import Mapping, Sequence
from itertools import islice

from segcli.imaging.measures import Row, Table, rows_of
from segcli.io.atomic import Content, content_of, spooled, utf8
from segcli.report.spreadsheet import BYTE_ORDER_MARK, csv_of, for_excel

_ROWS_AT_ONCE = 10_000


def objects_file(pictures: Mapping[str, Sequence[Table]]) -> Content:
    """It has every column that any picture has, and the others' cells are empty."""
    tables = [(name, table) for name, frames in pictures.items() for table in frames]
    columns = [*dict.fromkeys(column for _, table in tables for column in table)]
    texts = {text for name, e in tables if len(e["class"]) for text in (name, *e["class"])}
    file = spooled()
    file.write(utf8(BYTE_ORDER_MARK * (not all(map(str.isascii, texts)))))
    file.write(utf8(csv_of([("name", *columns)])))
    rows = ((name, *map(row.get, columns)) for name, table in tables for row in rows_of(table))
    while text := csv_of(islice(rows, _ROWS_AT_ONCE)):
        file.write(utf8(text))
    return content_of(file)


def rows_file(rows: Sequence[Row]) -> str:
    """The rows all have the same keys."""
    return for_excel(csv_of([[*rows[0]], *([*row.values()] for row in rows)]))
