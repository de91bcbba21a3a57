"""What the columns of a table of boxes mean, judged by the whole header and the rows under it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import PurePath
from typing import NamedTuple

from segcli.errors import InputError
from segcli.io.formats.boxes import SLACK, corners_round
from segcli.io.formats.entry import is_flag
from segcli.io.images.formats import ENDINGS
from segcli.io.layout.entries import bears_on
from segcli.io.layout.folders import Pictures

Cells = Sequence[str]
Places = tuple[int, ...]

# Each list is in order of preference. A title may start with one of the prefixes.
_PREFIXES = ("bbox", "boundingbox", "box", "bb", "")
_CORNERS = ["x0 y0 x1 y1", "x1 y1 x2 y2", "xmin ymin xmax ymax", "minx miny maxx maxy"]
_CORNERS += ["left top right bottom", "xtl ytl xbr ybr"]
# ImageJ's X and Y are a centroid, beside the corner BX, BY.
_ORIGINS = ["x0 y0", "xmin ymin", "minx miny", "left top", "bx by", "x1 y1", "x y"]
_CENTRES = ["cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre"]
_CENTRES += ["centrex centrey"]
_SIZES = ["w h", "width height"]
_PICTURE_SIZES = ["imagewidth imageheight", "imgwidth imgheight", "imgw imgh", *_SIZES]
_LABELS = ["label", "class", "category", "labelname", "classname", "categoryname", "name"]
_LABELS += ["labelid", "classid", "categoryid"]
_FOLDERS = ["path", "imagepath", "filepath", "folder", "directory", "dir", "split", "subset", "set"]

_LONGEST_TITLE = 200  # The rest is ignored, since brackets are searched in quadratic time.
_PICTURE = "(image|img|picture|pic|photo|frame)"
_PICTURE_TITLE = re.compile(rf"{_PICTURE}(id|no|nr|number)?|name|path")
_FILE_TITLE = re.compile(rf"(?!name$|path$){_PICTURE}?((file|f)?(name|path|url)|file)")
_ROW_NUMBERS = re.compile(r"$|unnamed\d")  # pandas and ImageJ write these columns.
_FURTHER_BOX = re.compile(r"(w|width|xmin|left)\d")
_UNIT = re.compile(r"%|\b(percent|norm\w*|rel(ative)?|frac\w*|[mcuµμn]m|microns?|in(ch\w*)?$)")


class Layout(NamedTuple):
    """Where a box's numbers stand: as `points`, or as an `origin` or a `centre` and a size."""

    form: str
    places: Places

    def corners(self, values: Sequence[float]) -> list[float]:
        if len(values) > 4:
            return corners_round(zip(values[::2], values[1::2], strict=True))
        x, y, width, height = values
        if self.form == "centre":
            x, y = x - width / 2, y - height / 2
        return list(values) if self.form == "points" else [x, y, x + width, y + height]


class Columns(NamedTuple):
    """The place of each column that is used."""

    name: int
    box: Layout
    label: int | None = None
    folder: int | None = None  # It is used only if it says which pictures are here.
    size: Places = ()  # These hold the picture's width and height.
    flags: Places = ()
    rotation: int | None = None


def is_header(cells: Cells) -> bool:
    return len(cells) >= 4 and bool(_layouts(_keys(cells)))


def choose_columns(header: Cells, rows: Sequence[Cells], pictures: Pictures) -> Columns:
    """Decide what each column means. The `rows` are at least as wide as the header."""
    keys = _keys(header)
    box = _box(header, rows)
    if twice := [keys[place] for place in box.places if keys.count(keys[place]) > 1]:
        raise InputError(f"two columns are called {twice[0]}")
    for place in (place for place, key in enumerate(keys) if _FURTHER_BOX.fullmatch(key)):
        if any(row[place] for row in rows):
            raise InputError(f"{header[place]} suggests several boxes a row; give each its own")
    check_units([header[place] for place in box.places])
    if "originalwidth" in keys and all(max(_numbers(row, box.places)) <= 100 for row in rows):
        raise InputError("beside original_width, Label Studio's boxes are percent; export as COCO")
    name = _name(header, rows, box.places, pictures)
    labels = [keys.index(key) for key in _LABELS if key in keys and keys.index(key) != name]
    # Of a class's number and its name, the name says more.
    label = min(labels, key=lambda place: all(is_number(row[place]) for row in rows), default=None)
    angles = () if "bx" in keys else ("rotation", "angle")  # ImageJ's is a fitted ellipse's.
    return Columns(
        name,
        box,
        label,
        folder=_folder(keys, rows, name, pictures),
        size=_picture_size(keys, rows, box),
        flags=tuple(place for place, key in enumerate(keys) if is_flag(key)),
        rotation=next((keys.index(key) for key in angles if key in keys), None),
    )


def check_units(cells: Cells) -> None:
    for cell in cells:
        if _UNIT.search(cell.casefold().rstrip(")] ")):
            raise InputError(f"{cell!r} is not in pixels; give the boxes in pixels")


def is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", cell) is not None


def _keys(header: Cells) -> list[str]:
    titles = (cell[:_LONGEST_TITLE].casefold() for cell in header)
    return [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", title) for title in titles]


def _numbers(row: Cells, places: Places) -> list[float]:
    """What is not a number counts as 0, since these only weigh one reading against another."""
    return [float(row[at].replace(",", ".")) if is_number(row[at]) else 0 for at in places]


def _found(keys: list[str], choices: list[str], prefixes: Cells = _PREFIXES) -> list[Places]:
    """Find each choice whose titles are all there, under the first prefix that has any."""
    present = set(keys)
    for prefix in (each for each in prefixes if any(key.startswith(each) for key in present)):
        titled = ([prefix + title for title in choice.split()] for choice in choices)
        if whole := [tuple(map(keys.index, each)) for each in titled if set(each) <= present]:
            return whole
    return []


def _layouts(keys: list[str]) -> list[Layout]:
    """List the rival readings of the plainest form that the header allows."""
    numbered = _found(keys, [f"x{number} y{number}" for number in range(9)])
    if len(numbered) > 2:  # The box is the one round a quadrilateral.
        return [Layout("points", sum(numbered, ()))]
    if corners := _found(keys, _CORNERS):
        return [Layout("points", places) for places in corners]
    origins = _found(keys, _ORIGINS)
    form, anchors = ("origin", origins) if origins else ("centre", _found(keys, _CENTRES))
    return [Layout(form, anchor + size) for anchor in anchors[:1] for size in _found(keys, _SIZES)]


def _box(header: Cells, rows: Sequence[Cells]) -> Layout:
    """Of two sizes, the larger is the picture's. Two sets of corners must agree."""
    layouts = _layouts(_keys(header))
    places = [place for layout in layouts for place in layout.places]
    rows = [row for row in rows if all(is_number(row[place]) for place in places)]

    def yields_to(other: Layout, layout: Layout, row: Cells) -> bool:
        ours, theirs = _numbers(row, layout.places), _numbers(row, other.places)
        if layout.form == "points":
            return ours == theirs
        return ours[2] <= theirs[2] and ours[3] <= theirs[3]

    for layout in layouts:
        if all(yields_to(each, layout, row) for each in layouts if each != layout for row in rows):
            return layout
    first, second = (",".join(header[place] for place in each.places) for each in layouts[:2])
    raise InputError(f"both {first} and {second} could be the box; remove or rename one set")


def _name(header: Cells, rows: Sequence[Cells], taken: Places, pictures: Pictures) -> int:
    """Prefer file names, then a title that speaks of pictures, then text that fits the pictures."""
    keys, called, merits = _keys(header), cache(pictures.called), {}
    for place, key in enumerate(keys):
        if place in taken or _ROW_NUMBERS.match(key):
            continue
        cells, is_titled = {row[place] for row in rows}, bool(_PICTURE_TITLE.fullmatch(key))
        is_filed = bool(_FILE_TITLE.fullmatch(key))
        # Any count or area may happen to fit numbered pictures, so numbers need a title.
        fits = any(called(each) for each in cells if is_titled or is_filed or not is_number(each))
        has_endings = any(PurePath(each).suffix.lower() in ENDINGS for each in cells)
        if is_filed or is_titled or fits or has_endings:
            is_files = is_filed or (has_endings and (fits or is_titled))
            merits[place] = is_files, is_files or is_titled, fits, is_filed, is_titled
    if not merits:
        raise InputError("no column names the picture; call the one that does filename")
    first, *rivals = (place for place in merits if merits[place] == max(merits.values()))
    for rival in rivals:
        meant = ((called(row[first]), called(row[rival])) for row in rows)
        if any(ours != theirs and theirs for ours, theirs in meant):
            raise InputError(
                f"both {header[first]} and {header[rival]} could name the picture; "
                "call the right one filename, and the other something else"
            )
    return first


def _folder(keys: list[str], rows: Sequence[Cells], name: int, pictures: Pictures) -> int | None:
    """Find a column of folders. One that is stale, or splits a single folder, is ignored."""
    for place in (keys.index(key) for key in _FOLDERS if key in keys and key != keys[name]):
        folders = defaultdict(set)
        for row in rows:
            folders[row[name]].add(row[place])
        repeats_names = any(len(each - {""}) > 1 for each in folders.values())
        if repeats_names or bears_on(pictures.folder, {row[place] for row in rows}):
            return place
    return None


def _picture_size(keys: list[str], rows: Sequence[Cells], box: Layout) -> Places:
    """Find a width and height that are not the box's own, and that hold every box."""
    corners = [box.corners(_numbers(row, box.places)) for row in rows]
    for places in _found(keys, _PICTURE_SIZES, [""]):
        pairs = list(zip(corners, (_numbers(row, places) for row in rows), strict=True))
        holds = all(x1 <= w + SLACK and y1 <= h + SLACK for (_, _, x1, y1), (w, h) in pairs)
        if holds and any(w > x1 - x0 + SLACK for (x0, _, x1, _), (w, _) in pairs):
            return places
    return ()
