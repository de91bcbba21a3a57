"""COCO's run lengths, which go down the columns of the whole picture and start with background.

pycocotools needs an array of the whole picture for each object, where this needs only its bounds.
"""

from typing import Any

import numpy as np

from segcli.arrays import Shape
from segcli.errors import InputError
from segcli.imaging.covers import SPARSENESS, Sparse, cover_of, is_sparse, spelled_out
from segcli.imaging.instances import Instance, merged
from segcli.io.formats.shapes import Canvas

_LONGEST = 12


def encode(instance: Instance, shape: Shape) -> dict[str, Any]:
    height, width = shape
    if isinstance(instance.cover, Sparse):  # Each pixel is taken for a run of its own.
        rows, columns = instance.places
        places = np.add.outer(columns * height + rows, [0, 1])
    else:
        columns, rows = np.nonzero(np.diff(instance.cover.T, prepend=False, append=False))
        places = (columns + instance.left) * height + rows + instance.top
    # A run that ends at the foot of one column may go on at the head of the next.
    changes, times = np.unique(places, return_counts=True)
    changes = changes[(times == 1) & (changes < height * width)]
    runs = np.diff(changes, prepend=0, append=height * width).tolist()
    return {"size": [height, width], "counts": _compress(runs)}


def decode(counts: Any, canvas: Canvas) -> Instance:
    """`counts` is a list, or COCO's text."""
    shape = canvas.shape
    if isinstance(counts, str | list) and len(counts) > 2 * shape[0] * shape[1] + _LONGEST:
        raise InputError(f"it has far more run lengths than a {shape[1]}×{shape[0]} picture can")
    runs, height = _expand(counts) if isinstance(counts, str) else counts, shape[0]
    are_numbers = isinstance(runs, list) and all(isinstance(run, int | float) for run in runs)
    runs = [int(run) for run in runs if 0 <= run < 2**40] if are_numbers else []
    if sum(runs) != height * shape[1]:
        raise InputError(f"its run lengths do not add up to {shape[1]}×{height} pixels")
    return _unpacked(runs, canvas)


def _unpacked(runs: list[int], canvas: Canvas) -> Instance:
    """Only the object's bounds are unpacked, so its cost does not grow with the picture."""
    height, pairs = canvas.shape[0], len(runs) // 2
    starts, lengths = np.cumsum(runs)[::2][:pairs], np.array(runs[1::2], int)
    columns, rows = np.divmod(starts[lengths > 0], height)
    if not len(lengths := lengths[lengths > 0]):
        return merged([])
    top, bottom, left = int(rows.min()), int((rows + lengths).max()), int(columns[0])
    if bottom > height:  # A run goes on at the head of the next column.
        top, bottom = 0, height
    tall = bottom - top
    if is_sparse(area := lengths.sum(), tall * (columns[-1] + 1 - left)):
        canvas.count_area(SPARSENESS * area)
        x, y = np.divmod(spelled_out(columns * height + rows, lengths), height)
        return Instance.at(*cover_of(np.array([y, x])))
    firsts = (columns - left) * tall + rows - top
    changes = np.column_stack([firsts, firsts + lengths]).ravel()
    canvas.count_area(changes[-1])
    flat = np.repeat(np.arange(len(changes)) % 2 == 1, np.diff(changes, prepend=0))
    return Instance.of(np.pad(flat, (0, -len(flat) % tall)).reshape(-1, tall).T, top, left)


def _compress(runs: list[int]) -> str:
    """Write each run less the one two before it, in signed groups of 5 bits counted from '0'."""
    characters = []
    for place, run in enumerate(runs):
        rest = run - runs[place - 2] if place > 2 else run
        more = True
        while more:
            group, rest = rest & 31, rest >> 5
            more = rest != (-1 if group & 16 else 0)
            characters.append(chr(48 + group + 32 * more))
    return "".join(characters)


def _expand(text: str) -> list[int]:
    runs: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        value, shift = value | (code & 31) << shift, shift + 5
        if shift > 5 * _LONGEST:
            raise InputError(f"a run length of over {_LONGEST} characters fits no picture")
        if not code & 32:
            value -= (1 << shift) if code & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
