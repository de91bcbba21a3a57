"""Reading `boxes.csv`, as spreadsheets and labelling tools save it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from segcli.errors import InputError, naming
from segcli.imaging.class_list import Category
from segcli.io.formats.boxes import Boxes, Object
from segcli.io.formats.columns import Columns, check_units, choose_columns, is_header, is_number
from segcli.io.formats.entry import class_name, raised_flag
from segcli.io.layout.folders import Pictures, path_parts
from segcli.io.text import read_text
from segcli.prompts.boxes import box_of

Rows = list[tuple[int, list[str]]]
"""Each row comes with the number of its line."""

ENDINGS = (".csv", ".tsv", ".txt", ".prn")

_BARE_HEADER = ["name", "x0", "y0", "x1", "y1"]
_TITLE_ROWS = 50
_LONGEST_LINE = 131_072  # This is the csv module's limit for the characters in a cell.
_MOST_CELLS = 20_000_000
_THOUSANDS_SPACE = re.compile(r"^(\d{1,3})\s(?=\d{3}\b)")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")


def has_bare_numbers(path: Path) -> bool:
    """Tell one picture's file of numbers from a table, which has a header or pixels after tabs."""
    with naming(path):
        first = read_text(path).strip().partition("\n")[0]
    if not all(is_number(word) and "," not in word for word in first.split()):
        return False
    return "\t" not in first or all(float(word) <= 1 for word in first.split()[1:5])


def read_box_table(path: Path, pictures: Pictures) -> dict[str, Boxes]:
    """Read a box from each row, by the name that the table gives its picture."""
    with naming(path):
        header, rows, columns = _parse(pictures, path.suffix.lower() == ".prn", read_text(path))
    decimal_marks = _decimal_marks(cells[at] for _, cells in rows for at in columns.box.places)
    table: dict[str, Boxes] = {}
    for line, cells in rows:
        name, place = _name(cells, columns), f"line {line}"
        texts = [cells[column] for column in columns.box.places]
        if not re.search(r"\d", "".join(texts)):  # It holds units, a note or no object.
            with naming(f"{path}, {place}"):
                check_units(texts)
            table.setdefault(name, Boxes(source=path)).leave_out(place, "it has no numbers")
            continue
        if not cells[columns.name]:
            raise InputError(f"{path}, {place}: the box names no picture")
        boxes = table.setdefault(name, Boxes(source=path))
        try:
            _check_marks(texts, decimal_marks)
            _add(boxes, place, header, cells, columns)
        except InputError as error:
            boxes.error = f"{path}, {place}: {error}"
    return table


def _parse(pictures: Pictures, fixed_width: bool, text: str) -> tuple[list[str], Rows, Columns]:
    text = text.replace("\0", "")  # Some databases pad their text with it.
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > _LONGEST_LINE:
            raise InputError(f"line {number} is longer than {_LONGEST_LINE:,} characters")
    try:
        header, rows = _find_table(text, fixed_width)
    except csv.Error as error:
        raise InputError(f"not a CSV table ({error})") from error
    _check_size(len(rows), len(header))
    rows = list(_checked(rows, header))
    with_numbers = [cells for _, cells in rows if _has_four_numbers(cells)]
    return header, rows, choose_columns(header, with_numbers, pictures)


def _check_size(rows: int, columns: int) -> None:
    """Short rows are filled to the header's width, so a small file can make a vast table."""
    if rows * columns > _MOST_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns are more than {_MOST_CELLS:,} cells; "
            "remove the columns that say nothing of boxes"
        )


def _has_four_numbers(cells: list[str]) -> bool:
    return sum(map(is_number, filter(None, cells))) >= 4


def _find_table(text: str, fixed_width: bool) -> tuple[list[str], Rows]:
    """The delimiter is the one that yields a header; what stands above that is a title."""
    marks = [mark for mark in ",;\t|" if mark in text]
    readings = [_fixed_rows(text)] if fixed_width else [_rows(text, mark) for mark in marks]
    for rows in readings:
        for place, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
            if is_header(cells):
                for line, _ in filter(lambda row: _is_bare(row[1]), rows[:place]):
                    raise InputError(f"line {line} has a box above the header")
                return cells, rows[place + 1 :]
    for rows in readings:
        if rows and _is_bare(rows[0][1]):
            return _BARE_HEADER, rows
    raise InputError("found no table of boxes: expected the columns name,x0,y0,x1,y1")


def _is_bare(cells: list[str]) -> bool:
    return len(cells) == len(_BARE_HEADER) and all(map(is_number, cells[1:]))


def _rows(text: str, delimiter: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return _trimmed([(reader.line_num, row) for row in reader])


def _fixed_rows(text: str) -> Rows:
    """In Excel's "Formatted Text", each column starts where its title does."""
    lines = text.split("\n")
    header = next((line for line in lines[:_TITLE_ROWS] if is_header(line.split())), "")
    spans = list(pairwise([*(word.start() for word in re.finditer(r"\S+", header)), None]))
    _check_size(len(lines), len(spans))
    rows = [[line[start:end] for start, end in spans] for line in lines]
    return _trimmed(list(enumerate(rows, 1)))


def _trimmed(rows: Rows) -> Rows:
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in rows]
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    return [(line, cells) for line, cells in rows if cells]


def _checked(rows: Rows, header: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Fill the rows to the header's width. Refuse what would shift columns or swallow rows."""
    width = len(header)
    for line, cells in rows:
        if len(cells) > width and is_number(cells[width]):
            raise InputError(f"line {line} has more cells than the {width} columns")
        if any(re.search(r"\n.*([,;\t|] *[\d.]+){4}", cell) for cell in cells):
            raise InputError(f"a quotation mark before line {line} is not closed")
        if _has_four_numbers(cells) or not is_header(cells):
            yield line, cells + [""] * (width - len(cells))
        elif [cell.casefold() for cell in cells] != [cell.casefold() for cell in header]:
            raise InputError(f"line {line} starts a second table, with other columns")


def _name(cells: list[str], columns: Columns) -> str:
    name, folder = cells[columns.name], "" if columns.folder is None else cells[columns.folder]
    if not folder:
        return name
    return folder if path_parts(folder)[-1] == name else f"{folder}/{name}"


def _add(boxes: Boxes, place: str, header: list[str], cells: list[str], columns: Columns) -> None:
    if flag := raised_flag({header[column]: cells[column] for column in columns.flags}):
        boxes.leave_out(place, f"it is marked {flag}")
        return
    corners = columns.box.corners([_number(cells[at]) for at in columns.box.places])
    if corners[2] < corners[0] or corners[3] < corners[1]:
        box_of(corners)  # This raises, since the picture's other rows may be wrong too.
    label = "" if columns.label is None else cells[columns.label].replace("\xa0", " ")
    boxes.add(place, corners, Object(None, Category(class_name(label))))
    if columns.size and all(re.fullmatch(r"\d{1,9}", cells[column]) for column in columns.size):
        boxes.size = int(cells[columns.size[0]]), int(cells[columns.size[1]])
    if columns.rotation is not None and re.search("[1-9]", cells[columns.rotation]):
        turn = header[columns.rotation]  # Tools differ in its unit and in its pivot.
        raise InputError(f"its {turn} cannot be applied; give the upright box round the object")


def _decimal_marks(texts: Iterable[str]) -> set[str]:
    """1.234 is plainly a decimal only in a table that has another with that mark, such as 56.7."""
    plain = (text for text in texts if is_number(text) and not _MAYBE_THOUSANDS.fullmatch(text))
    return {mark for text in plain for mark in ".," if mark in text}


def _check_marks(texts: list[str], decimal_marks: set[str]) -> None:
    for text in filter(_MAYBE_THOUSANDS.fullmatch, texts):
        if text[-4] not in decimal_marks:
            raise InputError(f"{text!r} could be thousands or a decimal; write whole pixels")


def _number(cell: str) -> float:
    cell = _THOUSANDS_SPACE.sub(r"\1", cell)
    if not is_number(cell):
        raise InputError(f"{cell[:30]!r} is not a number of pixels" if cell else "a cell is empty")
    return float(cell.replace(",", "."))
