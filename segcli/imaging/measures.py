"""The measures of objects: the rows of `predict --objects`, and of `result.objects` in Python."""

from collections.abc import Sequence
from typing import Any

from segcli.imaging.instances import Instance

COLUMNS = ("object", "class", "area", "x", "y", "x0", "y0", "x1", "y1", "score")
Row = dict[str, Any]


def rows_of(objects: Sequence[Instance]) -> list[Row]:
    """An empty object has no row but keeps its number, so that each box's number is its place."""
    return [_row(number, each) for number, each in enumerate(objects, 1) if each.area]


def _row(number: int, each: Instance) -> Row:
    centroid = (round(place, 2) for place in each.centroid)
    values = number, each.label, each.area, *centroid, *map(int, each.corners), each.score
    return dict(zip(COLUMNS, values, strict=True))
