"""Reading `boxes.csv`, as spreadsheets and labelling tools save it."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from segcli.errors import InputError, naming
from segcli.files.boxes import Boxes, Category, Object, box_of

_NAMES = ("filename", "imagename", "image", "file", "imagepath", "path", "picture", "photo", "name")
_LABELS = ("label", "class", "category")
_CORNERS = (
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("left", "top", "right", "bottom"),
)
_SIZES = tuple(
    (*origin, *size)
    for origin in (("x", "y"), ("x0", "y0"), ("xmin", "ymin"), ("left", "top"))
    for size in (("width", "height"), ("w", "h"))
)
_EXPECTED = "expected the columns name,x0,y0,x1,y1"

Rows = list[tuple[int, list[str]]]


class _Columns(NamedTuple):
    name: int
    box: list[int]
    is_size: bool = False  # the last two are a width and height
    label: int | None = None


def read_box_table(path: Path) -> dict[str, Boxes]:
    """By the name that the table gives each picture. Several rows are several objects."""
    with naming(path):
        try:
            columns, rows = _find_table(path.read_text("utf-8-sig"))
        except UnicodeDecodeError:
            raise InputError("not UTF-8 text; save it as 'CSV UTF-8'") from None
        except csv.Error as error:
            raise InputError(f"not a CSV table ({error})") from error
    table: dict[str, Boxes] = defaultdict(Boxes)
    for line, cells in rows:
        cells += [""] * (max(columns.name, *columns.box, columns.label or 0) + 1 - len(cells))
        if _header(cells) or not any(re.search(r"\d", cells[column]) for column in columns.box):
            continue  # the header again, units, a note, or a picture without a box
        if not cells[columns.name]:
            raise InputError(f"{path}, line {line}: the box names no picture")
        boxes = table[cells[columns.name]]
        try:
            boxes.objects.append(_object(cells, columns))
        except InputError as error:
            boxes.error = f"{path}, line {line}: {error}"
    return dict(table)


def _find_table(text: str) -> tuple[_Columns, Rows]:
    """The delimiter is the one that yields a header; what stands above that is a title."""
    readings = [_rows(text, delimiter) for delimiter in ",;\t|"]
    for rows in readings:
        for place, (_, cells) in enumerate(rows[:50]):
            if columns := _header(cells):
                return columns, _checked(rows[place + 1 :], len(cells))
    for rows in readings:
        if rows and len(rows[0][1]) == 5 and all(map(_is_number, rows[0][1][1:])):
            return _Columns(0, [1, 2, 3, 4]), _checked(rows, 5)
    raise InputError(f"found no table of boxes: {_EXPECTED}")


def _rows(text: str, delimiter: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    return [(line, cells) for line, cells in rows if cells]


def _checked(rows: Rows, width: int) -> Rows:
    """An unquoted comma in a name or a number would shift the columns after it."""
    for line, cells in rows:
        if len(cells) > width and _is_number(cells[width]):
            raise InputError(f"line {line} has more cells than the {width} columns")
    return rows


def _header(cells: list[str]) -> _Columns | None:
    keys = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.casefold()) for cell in cells]
    titles = next((titles for titles in _CORNERS + _SIZES if set(titles) <= set(keys)), None)
    if titles is None:
        return None
    if twice := [title for title in titles if keys.count(title) > 1]:
        raise InputError(f"two columns are called {twice[0]}")
    box = [keys.index(title) for title in titles]
    label = next((keys.index(key) for key in _LABELS if key in keys), None)
    names = [keys.index(key) for key in _NAMES if key in keys]
    names += [place for place, key in enumerate(keys) if key and place not in (*box, label)]
    if not names:
        raise InputError(f"no column names the picture: {_EXPECTED}")
    return _Columns(names[0], box, titles in _SIZES, label)


def _object(cells: list[str], columns: _Columns) -> Object:
    texts = [cells[column] for column in columns.box]
    # 1.234 is plainly a decimal only beside another with the same mark, such as 56.7.
    unclear = [text for text in texts if re.fullmatch(r"[1-9]\d?[.,]\d{3}", text)]
    for text in unclear:
        if not any(text[-4] in other for other in texts if other not in unclear):
            raise InputError(f"{text!r} could be thousands or a decimal; write whole pixels")
    x0, y0, x1, y1 = map(_number, texts)
    box = box_of([x0, y0, x0 + x1, y0 + y1] if columns.is_size else [x0, y0, x1, y1])
    label = "" if columns.label is None else cells[columns.label]
    return Object(box, Category(label) if label else Category())


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", cell) is not None


def _number(cell: str) -> float:
    if not _is_number(cell):
        raise InputError(f"{cell!r} is not a number of pixels" if cell else "a cell is empty")
    return float(cell.replace(",", "."))
