"""Drawing a step's batch: small crops of the copies, turned, zoomed, relit and mixed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from segcli.arrays import VOID, ClassMap, Floats, Generator, Ints
from segcli.classifiers.deep import CELL
from segcli.imaging.sampling import draw_pixels
from segcli.plan.plan import Plan
from segcli.training.classifier.deep.copies import Copy
from segcli.training.classifier.pixels import noisy, relit

_CROPS, _SIDE = 6, 96
_CENTRES = 2000
_ZOOM, _TILT, _LIGHT, _DROPOUT = 0.3, 0.15, 0.4, 0.2


class Batch(NamedTuple):
    """One crop or a stack of them, with the channels last."""

    colours: Tensor
    features: Tensor
    kept: Tensor
    """Which channels of the features are not dropped."""
    classes: Tensor


class Cropper:
    def __init__(self, copies: Sequence[Copy], rarity: Floats, plan: Plan, rng: Generator) -> None:
        self._copies = [each for each in copies if (each.classes != VOID).any()]
        self._centres = [draw_pixels(each.classes, rarity, _CENTRES, rng) for each in self._copies]
        self._plan = plan

    def batch(self, rng: Generator) -> Batch:
        crops = [self._crop(index, rng) for index in rng.integers(len(self._copies), size=_CROPS)]
        for first, second in zip(crops[::2], crops[1::2], strict=True):
            if rng.random() < 0.5:
                _swap_parts(first, second, rng)
        return Batch(*map(torch.stack, zip(*crops, strict=True)))

    def _crop(self, index: int, rng: Generator) -> Batch:
        copy, turn = self._copies[index], self._turn(rng)
        shape = np.array(copy.classes.shape)
        labelled = np.transpose(self._centres[index])[rng.integers(_CENTRES)]
        margin = np.minimum(shape // 2, 3 * _SIDE // 8)  # Little may be off the picture.
        centre = (labelled + rng.integers(-_SIDE // 4, _SIDE // 4, 2)).clip(margin, shape - margin)
        pixels, cells = (_grid(centre, turn, step) for step in (1, CELL))
        colours = _sampled(copy.colours, pixels / shape.astype(np.float32)[:, None, None])
        lit = relit(colours.permute(2, 0, 1).numpy(), _LIGHT, rng, self._plan)
        colours = torch.from_numpy(noisy(lit, rng) if self._plan.objects else lit)
        features = _sampled(copy.features, cells / shape.astype(np.float32)[:, None, None])
        kept = (rng.random((1, 1, features.shape[-1])) > _DROPOUT) / np.float32(1 - _DROPOUT)
        classes = _nearest(copy.classes, np.floor(pixels).astype(int))
        return Batch(colours.permute(1, 2, 0), features, *map(torch.from_numpy, (kept, classes)))

    def _turn(self, rng: Generator) -> Floats:
        """Draw a matrix from the crop's axes to the picture's. Half need no blurry resampling."""
        is_wild = rng.random() < 0.5
        if self._plan.pixels:
            angle = rng.uniform(-_TILT, _TILT) * is_wild
        else:
            angle = np.pi / 2 * (rng.integers(4) + rng.random() * is_wild)
        zoom, mirror = np.exp(rng.uniform(-_ZOOM, _ZOOM) * is_wild), rng.choice([-1, 1])
        cos, sin = zoom * np.cos(angle), zoom * np.sin(angle)
        return np.array([[cos, mirror * sin], [-sin, mirror * cos]], np.float32)


def _swap_parts(first: Batch, second: Batch, rng: Generator) -> None:
    """CutMix (Yun et al., 2019): out of its context, a thing must be known by itself."""
    cells = _SIDE // CELL
    size = rng.integers(cells // 3, 3 * cells // 4 + 1, 2)
    start = rng.integers(cells - size + 1)
    for name, step in {"colours": CELL, "features": 1, "classes": CELL}.items():
        part = tuple(map(slice, start * step, (start + size) * step))
        one, other = getattr(first, name), getattr(second, name)
        one[part], other[part] = other[part].clone(), one[part].clone()


def _grid(centre: Ints, turn: Floats, step: int) -> Floats:
    """(2, rows, columns): where the middles of the crop's cells of this size lie in the picture."""
    run = np.arange(step / 2, _SIDE, step) - _SIDE / 2
    down, across = turn.T[:, :, None, None]
    return np.asarray(centre[:, None, None] + down * run[:, None] + across * run, np.float32)


def _nearest(classes: ClassMap, places: Ints) -> ClassMap:
    y, x = (each.clip(0, side - 1) for each, side in zip(places, classes.shape, strict=True))
    return np.where((y == places[0]) & (x == places[1]), classes[y, x], np.uint8(VOID))


def _sampled(values: Floats, shares: Floats) -> Tensor:
    """Read (height, width, channels) values at these shares of its height and width, bilinearly.

    Only the part that is needed is widened from half precision.
    """
    size = np.array(values.shape[:2], np.float32)[:, None, None]
    places = (shares * size - 0.5).clip(0, size - 1)
    first, last = places.min(axis=(1, 2)).astype(int), places.max(axis=(1, 2)).astype(int) + 2
    part = torch.from_numpy(values[first[0] : last[0], first[1] : last[1]]).float()
    y, x = (2 * (places[k] - np.float32(first[k]) + 0.5) / part.shape[k] - 1 for k in (0, 1))
    grid = torch.from_numpy(np.dstack([x, y]))[None]
    found = functional.grid_sample(part.permute(2, 0, 1)[None], grid, "bilinear", "border", False)
    return found[0].permute(1, 2, 0)
