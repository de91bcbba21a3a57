"""Objects that are kept as one map of their numbers, which may be larger than memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bools, ClassMap, Floats, Ints, Shape, Window
from segcli.imaging.components import numbered_components
from segcli.imaging.instances import UNNAMED, Instance, number_map, separated
from segcli.imaging.lazy import blocks, is_lazy, mapped, zeros
from segcli.imaging.tiles import corner_of, widened, within


class Runs(NamedTuple):
    """The stretches of one number along the rows of a block. Sums over them are quick."""

    window: Window
    numbers: Ints
    starts: Ints
    """(axes, runs): where each begins in the whole picture."""
    lengths: Ints
    inside: Bools
    """Which pixels of the block they cover."""

    @classmethod
    def of(cls, numbers: Ints) -> Iterator[Self]:
        for window in blocks(numbers.shape):
            block = np.ascontiguousarray(numbers[window])
            is_start = np.ones(block.shape, bool)
            np.not_equal(block[..., 1:], block[..., :-1], out=is_start[..., 1:])
            places = np.flatnonzero(is_start)
            lengths, own = np.diff(places, append=block.size), block.take(places)
            if (kept := own > 0).any():
                starts = np.array(np.unravel_index(places[kept], block.shape))
                starts += np.array(corner_of(window))[:, None]
                yield cls(window, own[kept].astype(np.intp), starts, lengths[kept], block > 0)

    def sums(self, values: NDArray[Any]) -> Floats:
        """Add up a block's values along each run."""
        firsts = np.cumsum(self.lengths) - self.lengths
        return np.asarray(np.add.reduceat(values[self.inside], firsts, dtype=float))


@dataclass(frozen=True, eq=False)
class Numbered(Sequence[Instance]):
    """Object n of the map is item n − 1. Each is cut out of the map when it is asked for."""

    numbers: Ints
    areas: Ints
    firsts: Ints
    """The flat index of each one's first pixel."""
    bounds: Ints
    """(2, axes, objects): their least coordinates, and those just beyond their greatest."""
    labels: NDArray[Any]
    scores: Floats
    """An object with no score has NaN."""

    @classmethod
    def of(cls, numbers: Ints, labels: Sequence[str], scores: Any = np.nan) -> Self:
        count, shape = len(labels) + 1, numbers.shape
        areas, firsts = np.zeros(count, int), np.full(count, numbers.size)
        low, high = np.full((len(shape), count), max(shape)), np.zeros((len(shape), count), int)
        for runs in Runs.of(numbers):
            np.add.at(areas, runs.numbers, runs.lengths)
            np.minimum.at(firsts, runs.numbers, np.ravel_multi_index([*runs.starts], shape))
            stops = [*(runs.starts[:-1] + 1), runs.starts[-1] + runs.lengths]
            for axis, stop in enumerate(stops):
                np.minimum.at(low[axis], runs.numbers, runs.starts[axis])
                np.maximum.at(high[axis], runs.numbers, stop)
        bounds = (np.array([low, high]) * (areas > 0))[..., 1:]
        known = np.broadcast_to(np.array(scores, float), count - 1)
        return cls(numbers, areas[1:], firsts[1:], bounds, np.array(labels, object), known)

    def __len__(self) -> int:
        return len(self.areas)

    def __getitem__(self, index: Any) -> Any:
        window, score = self.window(index), float(self.scores[index])
        pixels = self.numbers[window] == index % len(self) + 1 if self.areas[index] else None
        return Instance.at(
            np.zeros([0] * len(window), bool) if pixels is None else pixels,
            corner_of(window),
            label=self.labels[index],
            score=None if np.isnan(score) else score,
        )

    def window(self, index: int) -> Window:
        return tuple(map(slice, *self.bounds[..., index].tolist()))

    def only(self, indices: Ints) -> Self:
        """These objects alone, numbered in this order."""
        table = np.zeros(len(self) + 1, np.int32)
        table[indices + 1] = np.arange(1, len(indices) + 1)
        fields: tuple[Any, ...] = self.areas, self.firsts, self.bounds, self.labels, self.scores
        numbers = mapped(table.take, np.int32, self.numbers)
        return type(self)(numbers, *(each[..., indices] for each in fields))

    def in_reading_order(self) -> Self:
        """Empty ones are dropped."""
        return self.only(np.argsort(self.firsts, kind="stable")[: np.count_nonzero(self.areas)])

    def cut_to(self, kept: Bools) -> "Numbered":
        numbers = mapped(np.multiply, np.int32, self.numbers, kept)
        cut = Numbered.of(numbers, [*self.labels], self.scores)
        return cut.only(np.flatnonzero(cut.areas))

    def means(self, values: NDArray[Any]) -> Floats:
        """(objects, ...): the mean of each one's values, which may have channels."""
        sums = np.zeros((len(self) + 1, *values.shape[self.numbers.ndim :]))
        for runs in Runs.of(self.numbers):
            np.add.at(sums, runs.numbers, runs.sums(values[runs.window]))
        return np.asarray((sums[1:].T / np.maximum(self.areas, 1)).T)


def connected(class_map: ClassMap, classes: Sequence[str], at_corners: bool = True) -> Numbered:
    """The connected components of each class but the first, in the order of `numbered_components`.

    Each block is numbered with a rim of one pixel, in which it meets the blocks before it.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    shape = class_map.shape
    pieces, kinds, count = zeros(shape, np.int32, is_lazy(class_map)), [np.zeros(1, np.uint8)], 0
    links = [np.zeros((2, 1), int)]
    for window in blocks(shape):
        around = widened(window, 1, shape)
        block = np.ascontiguousarray(class_map[around])
        own = numbered_components(block, at_corners)
        if more := int(own.max()):
            kinds.append(np.zeros(more, np.uint8))
            kinds[-1][own[own > 0] - 1] = block[own > 0]
            np.add(own, count, out=own, where=own > 0)
            earlier, count = pieces[around], count + more
            links.append(np.unique([own[earlier > 0], earlier[earlier > 0]], axis=1))
            pieces[window] = own[within(window, around)]
    first, second = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(first), bool), (first, second)), (count + 1,) * 2)
    total, wholes = connected_components(graph, directed=False)
    kind = np.zeros(total, np.uint8)
    kind[wholes] = np.concatenate(kinds)
    labels = [classes[each] if classes else UNNAMED for each in kind[1:].tolist()]
    found = Numbered.of(mapped(wholes.take, np.int32, pieces), labels)
    order = np.lexsort([found.firsts, kind[1:]])
    return found.only(order[found.areas[order] > 0])  # A piece may lie in a rim alone.


def numbered(objects: Sequence[Instance], shape: Shape) -> Numbered:
    """The same objects in the same order, with no pixel in two of them."""
    if isinstance(objects, Numbered):
        return objects
    numbers = number_map(separated(objects, shape), shape)
    return Numbered.of(numbers, [each.label for each in objects], [each.score for each in objects])
