"""Small operations on maps of pixels."""

import math
from typing import TypeAlias

import numpy as np
from PIL import Image

from segcli.arrays import Bools, Floats, Labels, Picture
from segcli.vision.prompt import BACKGROUND, FOREGROUND, UNKNOWN, Box, Click, Prompt

Shape: TypeAlias = tuple[int, ...]
Window: TypeAlias = tuple[slice, slice]


def shape_within(shape: Shape, pixels: int) -> Shape:
    """The height and width, shrunk if need be to about this many pixels."""
    factor = min(1.0, math.sqrt(pixels / (shape[0] * shape[1])))
    return tuple(max(1, round(side * factor)) for side in shape[:2])


def resize_picture(picture: Picture, shape: Shape) -> Picture:
    if picture.shape[:2] == shape:
        return picture
    return np.asarray(Image.fromarray(picture).resize((shape[1], shape[0]), Image.Resampling.BOX))


def resize(values: Floats | Bools, shape: Shape) -> Floats:
    """Bilinear, and averaging where it shrinks."""
    floats = values.astype(np.float32, copy=False)
    if values.shape == shape:
        return floats
    image = Image.fromarray(floats)
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def resize_mask(mask: Bools, shape: Shape) -> Bools:
    if mask.shape == shape:
        return mask
    image = Image.fromarray(mask * np.uint8(255))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR)) > 127


def resize_labels(labels: Labels, shape: Shape) -> Labels:
    image = Image.fromarray(labels)
    return np.array(image.resize((shape[1], shape[0]), Image.Resampling.NEAREST))


def shrink_marks(marks: Labels, shape: Shape) -> Labels:
    """A cell takes the mark at its centre, and a stroke too thin to hit one survives as well."""
    if marks.shape == shape:
        return marks
    small = resize_labels(marks, shape)
    for label in (BACKGROUND, FOREGROUND):
        image = Image.fromarray((marks == label).astype(np.float32))
        touched = np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BOX)) > 0
        small[touched & ~dilate(small == label, 1)] = label
    return small


def resize_prompt(prompt: Prompt, old: Shape, new: Shape) -> Prompt:
    """The same hints, for the picture at another size."""
    if old[:2] == new[:2]:
        return prompt
    down, across = new[0] / old[0], new[1] / old[1]
    box = prompt.box
    if box is not None:
        low, high = np.reshape(box, (2, 2)) * [across, down]
        box = Box(*map(int, np.floor(low)), *map(int, np.ceil(high)))
    return Prompt(
        trimap=None if prompt.trimap is None else resize_labels(prompt.trimap, new),
        box=box,
        scribbles=None if prompt.scribbles is None else shrink_marks(prompt.scribbles, new[:2]),
        clicks=tuple(
            Click(int((x + 0.5) * across), int((y + 0.5) * down), side)
            for x, y, side in prompt.clicks
        ),
        prior=None if prompt.prior is None else resize(prompt.prior, new[:2]).clip(0, 1),
    )


def blur(values: Floats, size: int) -> Floats:
    """The mean over a square, along the last two axes."""
    from scipy.ndimage import uniform_filter

    blurred: Floats = uniform_filter(values, size, axes=(-2, -1))
    return blurred


def sigmoid(values: Floats) -> Floats:
    chances: Floats = (1 + np.tanh(values / 2)) / 2
    return chances


def as_labels(foreground: Bools, unknown: Bools) -> Labels:
    labels: Labels = foreground * np.uint8(FOREGROUND)
    labels[unknown] = UNKNOWN
    return labels


def obey(marks: Labels, mask: Bools) -> Bools:
    """The mask wherever the marks leave it a choice."""
    obedient: Bools = (marks == FOREGROUND) | (mask & (marks == UNKNOWN))
    return obedient


def outline(mask: Bools) -> Bools:
    """The pixels that have a 4-neighbour of the other label."""
    edge = np.zeros_like(mask)
    for view, source in ((edge, mask), (edge.T, mask.T)):
        differs = source[1:] != source[:-1]
        view[1:] |= differs
        view[:-1] |= differs
    return edge


def dilate(mask: Bools, radius: int) -> Bools:
    """By a square. Shifts that double take log(radius) passes over the picture."""
    grown = mask.copy()
    for view in (grown, grown.T):
        reached = 0
        while reached < radius:
            shift = min(reached + 1, radius - reached)
            view[shift:] |= view[:-shift].copy(order="K")
            view[:-shift] |= view[shift:].copy(order="K")
            reached += shift
    return grown


def islands_holding(mask: Bools, seeds: Bools) -> Bools:
    """The 8-connected parts of a mask that hold a seed."""
    from scipy.ndimage import label

    islands, count = label(mask, np.ones((3, 3)))
    held = np.zeros(count + 1, bool)
    held[islands[seeds & mask]] = True
    kept: Bools = held[islands]
    return kept


def window_of(box: Box) -> Window:
    x0, y0, x1, y1 = (max(side, 0) for side in box)
    return np.s_[y0:y1, x0:x1]


def bounds(mask: Bools, margin: float = 0.0) -> Window:
    """The smallest window that holds a mask, widened by a share of its longer side."""
    spans = [np.flatnonzero(mask.any(axis))[[0, -1]] for axis in (1, 0)]
    pad = math.ceil(margin * max(last - first + 1 for first, last in spans))
    rows, columns = (
        slice(max(int(first) - pad, 0), min(int(last) + 1 + pad, side))
        for (first, last), side in zip(spans, mask.shape, strict=True)
    )
    return rows, columns
