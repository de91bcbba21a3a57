"""Small flat pictures that stand for a stack, or for a picture that is too large to read whole."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Shape

_SIDE, _PATCHES = 160, {2: 12, 3: 3}
_PIXELS, _SHOWN_SLICES = 3_000_000, 16


def excerpt(values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """Patches from all over the first axes, which have this shape, put side by side."""
    rows, columns = (_spans(side, _PATCHES[len(shape)]) for side in shape[-2:])
    area = math.prod(sum(each.stop - each.start for each in spans) for spans in (rows, columns))
    slices: list[tuple[slice, ...]] = [()]
    if len(shape) == 3:
        slices = [(slice(z, z + 1),) for z in _spread(shape[0], _PIXELS // area)]
    bands = [[values[*z, y, x] for x in columns] for z in slices for y in rows]
    joined = np.concatenate([np.concatenate(e, len(shape) - 1) for e in bands], len(shape) - 2)
    return joined[0] if len(shape) == 3 else joined


def montage(stack: NDArray[Any]) -> NDArray[Any]:
    """Some of a stack's slices in rows, for a person to look at."""
    chosen = _spread(len(stack), _SHOWN_SLICES)
    across = math.ceil(math.sqrt(len(chosen)))
    slices = [*stack[chosen], *[np.zeros_like(stack[0])] * (-len(chosen) % across)]
    return np.vstack([np.hstack(slices[n : n + across]) for n in range(0, len(slices), across)])


def as_sheet(values: NDArray[Any]) -> NDArray[Any]:
    """A map with its slices one below the other, for work that does not mind their order."""
    return values.reshape(math.prod(values.shape[:-1]), values.shape[-1])


def _spans(side: int, count: int) -> list[slice]:
    if side <= count * _SIDE:
        return [slice(0, side)]
    starts = np.linspace(0, side - _SIDE, count).astype(int).tolist()
    return [slice(start, start + _SIDE) for start in starts]


def _spread(depth: int, most: int) -> list[int]:
    count = min(depth, most)
    return [(2 * number + 1) * depth // (2 * count) for number in range(count)]
