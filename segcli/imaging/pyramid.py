"""Colour and texture filters at six scales, each worked out on a picture half the last one's size.

Saved classifiers rely on what these compute, so better filters must make a new classifier. That
also rules out OpenCV's smoothing, which rounds differently.
"""

from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np

from segcli.arrays import Floats, Ints
from segcli.imaging.tiles import tiles

LEVELS, FILTERS, FINEST_FILTERS = 6, 135, 14
_GRAIN_LEVELS, _ENERGIES, _OWN = 3, 6, 11
"""A level's first `_OWN` responses are its colours and their `_Shapes`."""
_STRIP_PIXELS = 50_000
"""A strip of this size stays in the processor's cache, which halves the time of a large picture."""
STRIDE = 2 ** (LEVELS - 1)
REACH = 5 * STRIDE
"""A crop that starts at a multiple of `STRIDE` gives the whole picture's responses this far in."""


def filter_pyramid(rgb: Floats, first: int = 0) -> list[Floats]:
    """Turn (3, height, width) colours into (filters, height, width) responses for each level.

    The levels before the `first` are left out, though their textures still reach the others.
    """
    colours = _opponents(rgb)
    levels: list[Floats] = []
    energies: list[Floats] = []  # These come from all finer levels, averaged down to this one.
    grain: list[Floats] = []  # This comes from the level before.
    for level in range(LEVELS):
        responses = None
        if level >= first:
            textures = (_at_least(_ENERGIES, np.sqrt(each)) for each in energies[::-2])
            others, plain = [*chain(*textures, *grain)], 3 * (level == 0)
            responses = np.empty((_OWN + len(others) + plain, *colours.shape[1:]), colours.dtype)
            for out, each in zip(responses[_OWN:], others, strict=False):
                out[:] = each
            levels.append(responses)
        colours, energy, tensor = _filtered(colours, responses, level < _GRAIN_LEVELS)
        if level == LEVELS - 1:
            break
        grain = [_grain(tensor)] if len(tensor) else []
        energies = [smooth(each) for each in (*map(halve, energies), energy)]
    # The finest colours are also kept as they are, for the inside of an object that is larger than
    # any seen in training.
    if first == 0:
        levels[0][-3:] = levels[0][:3]
    # Colours as differences from their surroundings depend less on the lighting.
    for fine, coarse in pairwise(each[: len(colours)] for each in levels):
        fine -= enlarged(coarse, 2, *map(np.arange, fine.shape[1:]))
    return levels


def _opponents(rgb: Floats) -> Floats:
    """The light and two differences of colour. In a grey picture those are 0, and are left out."""
    red, green, blue = rgb
    light = (red + green + blue) / 3
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return np.asarray(light[None])
    return np.array([light, red - green, (red + green) / 2 - blue])


def _filtered(colours: Floats, responses: Floats | None, with_tensor: bool) -> list[Floats]:
    """Write a level's own responses, if they are wanted, one strip at a time.

    Give what the next level needs, at its size: the colours, the energies and the structure tensor.
    """
    (_, height, width), parts = colours.shape, []
    for (strip,), (around,), (core,) in tiles((height,), 16 + _STRIP_PIXELS // width // 2 * 2, 2):
        smoothed = smooth(colours[:, around])
        shapes = _Shapes.of(smoothed, colours[0, around] - smoothed[0])
        if responses is not None:
            for number, each in enumerate([*_at_least(3, smoothed), *shapes.responses()]):
                responses[number, strip] = each[core]
        tensor = shapes.tensor() if with_tensor else smoothed[:0]
        parts.append([halve(each[:, core]) for each in (smoothed, shapes.energies(), tensor)])
    return [np.concatenate(each, axis=1) for each in zip(*parts, strict=True)]


def _at_least(count: int, maps: Floats) -> list[Floats]:
    """Add the zeros that stand for a grey picture's colours."""
    return [*maps, *np.zeros((count - len(maps), *maps.shape[1:]), maps.dtype)]


def responses_at(levels: list[Floats], rows: Ints, columns: Ints, first: int = 0) -> Floats:
    """Return (filters, pixels) at scattered pixels, enlarging the levels from the `first` on."""
    found = []
    for n, level in enumerate(levels, first):
        if n == 0:
            found.append(level[:, rows, columns])
            continue
        count, height, width = level.shape
        top, bottom, down = _neighbours(rows, 2**n, height)
        left, right, across = _neighbours(columns, 2**n, width)
        cells = level.reshape(count, -1)
        upper, lower = (
            _mix(cells.take(y + left, axis=1), cells.take(y + right, axis=1), across)
            for y in (top * width, bottom * width)
        )
        found.append(_mix(upper, lower, down))
    return np.concatenate(found)


class _Shapes(NamedTuple):
    """The edges, ridges and blobs of one level. All but `hue_edges` are those of the light."""

    hue_edges: Floats
    """It has one map, or none in a grey picture."""
    valley: Floats
    ridge: Floats
    across: Floats
    down: Floats
    saddle: Floats
    detail: Floats

    @classmethod
    def of(cls, smoothed: Floats, detail: Floats) -> Self:
        framed = _framed(smoothed)
        across = framed[:, 1:-1, 2:] - framed[:, 1:-1, :-2]
        down = framed[:, 2:, 1:-1] - framed[:, :-2, 1:-1]
        hues, light, twice = across[1:] ** 2 + down[1:] ** 2, framed[0], 2 * smoothed[0]
        xx = light[1:-1, 2:] + light[1:-1, :-2] - twice
        yy = light[2:, 1:-1] + light[:-2, 1:-1] - twice
        xy = (light[2:, 2:] + light[:-2, :-2] - light[2:, :-2] - light[:-2, 2:]) / 4
        saddle = xx - yy
        # The Hessian's eigenvalues are mean ± spread.
        mean, spread = (xx + yy) / 2, np.sqrt(saddle**2 / 4 + xy**2)
        hue_edges = np.sqrt(np.sqrt(hues[:1] + hues[1:]))
        return cls(hue_edges, mean + spread, mean - spread, across[0], down[0], saddle, detail)

    def responses(self) -> list[Floats]:
        edges = np.sqrt(np.sqrt(self.across**2 + self.down**2))
        return [edges, *_at_least(1, self.hue_edges), *self[1:]]

    def energies(self) -> Floats:
        """How strong each kind of texture is."""
        curved = self.valley.clip(0, np.inf), self.ridge.clip(-np.inf, 0)
        energies = np.array([self.across, self.down, self.detail, *curved, *self.hue_edges**2])
        return np.asarray(np.abs(energies, out=energies))

    def tensor(self) -> Floats:
        xx, yy = self.across**2, self.down**2
        return np.array([xx - yy, 2 * self.across * self.down, xx + yy])


def _grain(tensor: Floats) -> Floats:
    """Measure how far nearby slopes run one way, by the structure tensor of the level before."""
    straight, diagonal, total = smooth(tensor)
    aligned = np.sqrt(straight**2 + diagonal**2)
    sizes = np.sqrt(np.sqrt([aligned, np.maximum(total - aligned, 0)]))
    return np.array([*sizes, aligned / (total + 1e-5), diagonal / (total + 1e-5)])


def curves(maps: Floats) -> list[Floats]:
    """The steepness of each map, and the two eigenvalues of its Hessian."""
    framed, twice = padded(maps, 1, maps.shape[1] + 2, maps.shape[2] + 2), 2 * maps
    left, right = framed[:, 1:-1, :-2], framed[:, 1:-1, 2:]
    above, below = framed[:, :-2, 1:-1], framed[:, 2:, 1:-1]
    xx, yy = left + right - twice, above + below - twice
    xy = framed[:, 2:, 2:] + framed[:, :-2, :-2] - framed[:, 2:, :-2] - framed[:, :-2, 2:]
    mean, spread = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy**2 / 16)
    return [np.sqrt((right - left) ** 2 + (below - above) ** 2), mean + spread, mean - spread]


def padded(maps: Floats, before: int, height: int, width: int) -> Floats:
    """Pad to this size by repeating the edges. `np.pad` is much slower on small maps."""
    bottom, right = before + maps.shape[1], before + maps.shape[2]
    larger = np.empty((len(maps), height, width), maps.dtype)
    larger[:, before:bottom, before:right] = maps
    larger[:, before:bottom, :before] = maps[..., :1]
    larger[:, before:bottom, right:] = maps[..., -1:]
    larger[:, :before] = larger[:, before : before + 1]
    larger[:, bottom:] = larger[:, bottom - 1 : bottom]
    return larger


def _framed(maps: Floats) -> Floats:
    return padded(maps, 1, maps.shape[1] + 2, maps.shape[2] + 2)


def smooth(maps: Floats) -> Floats:
    framed = _framed(maps)
    rows = _one_two_one(framed[:, :-2], framed[:, 1:-1], framed[:, 2:])
    total = _one_two_one(rows[..., :-2], rows[..., 1:-1], rows[..., 2:])
    total *= 1 / 16
    return total


def _one_two_one(before: Floats, middle: Floats, after: Floats) -> Floats:
    total = 2 * middle
    total += before
    total += after
    return total


def halve(maps: Floats) -> Floats:
    _, height, width = maps.shape
    if height % 2 or width % 2:
        maps = padded(maps, 0, height + height % 2, width + width % 2)
    rows = maps[:, ::2] + maps[:, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def enlarged(maps: Floats, stride: int, rows: Floats | Ints, columns: Floats | Ints) -> Floats:
    """Interpolate at rising rows and columns that are `stride` times as fine as the maps'."""
    top, bottom, down = _neighbours(rows, stride, maps.shape[1])
    left, right, across = _neighbours(columns, stride, maps.shape[2])
    needed = maps[:, top[0] : bottom[-1] + 1]
    wide = _mix(needed.take(left, axis=2), needed.take(right, axis=2), across)
    return _mix(wide.take(top - top[0], axis=1), wide.take(bottom - top[0], axis=1), down[:, None])


def _neighbours(pixels: Floats | Ints, stride: int, cells: int) -> tuple[Ints, Ints, Floats]:
    """Return the cells on either side of each pixel, and the second one's share."""
    places = ((pixels + 0.5) / stride - 0.5).clip(0, cells - 1)
    first = places.astype(int)
    return first, np.minimum(first + 1, cells - 1), (places - first).astype(np.float32)


def _mix(first: Floats, second: Floats, share: Floats) -> Floats:
    """Interpolate linearly. This is most of the work, so it overwrites `second`."""
    second -= first
    second *= share
    second += first
    return second
