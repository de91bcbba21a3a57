"""COCO's run lengths, which go down the columns of the whole picture and start with background.

pycocotools needs an array of the whole picture for each object, where this needs only its columns.
"""

from typing import Any

import numpy as np

from segcli.arrays import Shape
from segcli.errors import InputError
from segcli.imaging.instances import Instance
from segcli.io.formats.shapes import Canvas

_LONGEST = 12


def encode(instance: Instance, shape: Shape) -> dict[str, Any]:
    height, width = shape
    columns, rows = np.nonzero(np.diff(instance.pixels.T, prepend=False, append=False))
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
    left = runs[0] // height  # Only the columns that hold the object are unpacked.
    runs = [runs[0] % height, *runs[1 : len(runs) // 2 * 2]]
    canvas.count_area(sum(runs))
    flat = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    strip = np.pad(flat, (0, -len(flat) % height)).reshape(-1, height).T
    return Instance.of(strip, 0, left)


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
