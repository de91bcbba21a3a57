"""The measures of objects: the tables of `predict` and `measure`, and `result.objects` in Python.

Shapes are measured as scikit-image's `regionprops` does, but one block at a time.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats, Ints, Shape
from segcli.estimation.objects import diameters
from segcli.imaging.geometry import Geometry
from segcli.imaging.image import Image
from segcli.imaging.lazy import blocks, padded
from segcli.imaging.numbered import Numbered
from segcli.imaging.runs import Runs

Row = dict[str, Any]
Table = dict[str, NDArray[Any]]
"""Each column by its name. A million objects take far less room like this than as rows."""

_SIDES, _CORNERS = ((-1, 0), (1, 0), (0, -1), (0, 1)), ((-1, -1), (-1, 1), (1, -1), (1, 1))
_LENGTHS = np.zeros((5, 5))
"""A border pixel's share of the perimeter, by how many others it has at its sides and corners."""
_LENGTHS[2:4, :3] = 1
_LENGTHS[0, 2] = _LENGTHS[1, 3] = math.sqrt(2)
_LENGTHS[1, 1:3] = (1 + math.sqrt(2)) / 2
_ROWS_AT_ONCE = 10_000


def table_of(objects: Numbered, image: Image | None = None) -> Table:
    """An empty object has no row but keeps its number, so that each box's number is its place."""
    means = None if image is None else objects.means(image.values)
    if image and image.geometry.turn:  # Coordinates are those of the file.
        stored = image.geometry.as_stored(objects.numbers)
        objects = Numbered.of(stored, [*objects.labels], objects.scores)
    shape, (low, high) = objects.numbers.shape, objects.bounds
    axes, centres, variances = "xyz"[: len(shape)], *_moments(objects)
    lengths = np.sqrt((4 * len(shape) + 8) * variances.clip(0))
    table: Table = {"object": np.arange(1, len(objects) + 1), "class": objects.labels}
    table["area" if len(shape) == 2 else "volume"] = objects.areas
    for axis, places in zip(axes, centres[::-1].tolist(), strict=True):
        table[axis] = np.array([round(each, 2) for each in places])
    for suffix, corner in ("0", low), ("1", high):
        table |= {axis + suffix: each for axis, each in zip(axes, corner[::-1], strict=True)}
    table["score"] = np.where(np.isnan(objects.scores), None, objects.scores)  # type: ignore[call-overload]
    table["diameter"] = diameters(objects.areas, len(shape)).round(3)
    if len(shape) == 2:
        table["perimeter"] = _perimeters(objects.numbers, len(objects)).round(3)
    table |= {"major_axis": lengths[:, -1].round(3), "minor_axis": lengths[:, 0].round(3)}
    table["touches_edge"] = ((low == 0) | (shape == high.T).T).any(axis=0).astype(int)
    if image and means is not None:
        table |= {f"mean_{n + 1}": _digits(means[:, n]) for n in range(image.stored_channels)}
        table |= _in_units(objects.areas, centres, image)
    return {name: column[objects.areas > 0] for name, column in table.items()}


def of_frame(table: Table, frame: int | None) -> tuple[Table, Row]:
    """A picture's table and its totals, each with the frame's number if it is one of a series."""
    if frame is None:
        return table, _totals(table)
    return table | {"t": np.full(len(table["object"]), frame)}, _totals(table) | {"t": frame}


def _totals(table: Table) -> Row:
    """A picture's count and total sizes, and then those of each class, as in `area:NAME`."""
    sizes = [name for name in table if name.partition("_")[0] in ("area", "volume")]
    labels, totals = table["class"], dict[str, Any]()
    parts = {f":{label}": labels == label for label in dict.fromkeys(labels.tolist())}
    for suffix, own in ({"": np.ones(len(labels), bool)} | parts).items():
        totals[f"count{suffix}"] = int(own.sum())
        sums = {name + suffix: table[name][own].sum().item() for name in sizes}
        totals |= {key: e if isinstance(e, int) else float(f"{e:.7g}") for key, e in sums.items()}
    return totals


def unit_of(geometry: Geometry, axes: int) -> str | None:
    """A stack whose slices lie an unknown distance apart has none."""
    return geometry.size.unit if geometry.size and len(geometry.size.spacing) >= axes else None


def pixel_sizes(objects: Numbered, geometry: Geometry, corner: Shape) -> Floats:
    """The size of each object's pixels in the picture's unit. Their map begins at `corner`."""
    if not geometry.ground:
        return np.full(len(objects), geometry.pixel_area(np.zeros(0), np.zeros(0)))
    *_, y, x = _moments(objects)[0] + np.c_[[*corner]]
    return np.asarray(geometry.pixel_area(x, y))


def rows_of(table: Table) -> Iterator[Row]:
    for start in range(0, len(table["object"]), _ROWS_AT_ONCE):
        columns = (each[start : start + _ROWS_AT_ONCE].tolist() for each in table.values())
        yield from (dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True))


def _in_units(areas: Ints, centres: Floats, image: Image) -> Table:
    axes = len(centres)
    if not (unit := unit_of(image.geometry, axes)):
        return {}
    sizes = areas * image.geometry.pixel_area(centres[-1], centres[-2])
    return {
        f"{'area' if axes == 2 else 'volume'}_{unit}{axes}": _digits(sizes),
        f"diameter_{unit}": _digits(diameters(sizes, axes)),
    }


def _digits(values: Floats) -> Floats:
    """Seven significant digits, since values and units may have any magnitude."""
    return np.array([float(f"{each:.7g}") for each in values.tolist()])


def _moments(objects: Numbered) -> tuple[Floats, Floats]:
    """The (axes, objects) centroids, and the (objects, axes) variances along the main axes."""
    low, axes = objects.bounds[0], objects.numbers.ndim
    sums, products = np.zeros(low.shape), np.zeros((axes, *low.shape))
    for runs in Runs.of(objects.numbers):
        own, lengths = runs.numbers - 1, runs.lengths.astype(float)
        # Places count from each object's corner, as large ones would lose their last digits.
        middles = (runs.starts - low[:, own]).astype(float)
        middles[-1] += (lengths - 1) / 2
        for axis, middle in enumerate(middles):
            np.add.at(sums[axis], own, lengths * middle)
        for one, other in combinations_with_replacement(range(axes), 2):
            np.add.at(products[other, one], own, lengths * middles[one] * middles[other])
        np.add.at(products[-1, -1], own, lengths * (lengths**2 - 1) / 12)
    areas = np.maximum(objects.areas, 1)
    means = sums / areas
    covariances = products / areas - means * means[:, None]
    return low + means, np.linalg.eigvalsh(np.moveaxis(covariances, 2, 0), "L")


def _perimeters(numbers: Ints, count: int) -> Floats:
    """The length of a line through the middles of each object's border pixels."""
    lengths = np.zeros(count + 1)
    for window in blocks(numbers.shape):
        around = padded(numbers, window, 2)
        inner = around[1:-1, 1:-1]
        sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
        border = inner * np.logical_or.reduce([each != inner for each in sides])
        y, x = np.nonzero(border[1:-1, 1:-1])
        own = border[y + 1, x + 1]
        beside, diagonal = (
            sum((border[y + 1 + down, x + 1 + across] == own) for down, across in steps)
            for steps in (_SIDES, _CORNERS)
        )
        np.add.at(lengths, own, _LENGTHS[beside, diagonal])
    return lengths[1:]
