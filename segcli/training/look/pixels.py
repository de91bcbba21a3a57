"""Drawing labelled pixels to learn from, on copies of a picture that are turned, zoomed and relit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from segcli.appearance.framing import Framing
from segcli.arrays import VOID, ClassMap, Floats, Ints, Window
from segcli.imaging.classes import histogram
from segcli.imaging.pyramid import filter_pyramid, responses_at
from segcli.imaging.resize import resize, resize_labels
from segcli.training.examples import Example, rng_for
from segcli.training.look.folds import Fold

TURNS = 3
"""A row ends in whether its copy was mirrored, upended and transposed. A perceptron can then
learn from all copies alike where direction means nothing, and tell them apart where it does."""
_CROP = 384
_ZOOM, _LIGHT, _TINT = 0.35, 0.5, 0.12  # the most for each, as a logarithm


class Pixels(NamedTuple):
    inputs: Floats
    """(pixels, inputs + TURNS)."""
    classes: ClassMap
    folds: Ints

    @classmethod
    def joined(cls, parts: Sequence["Pixels"]) -> "Pixels":
        return cls(*(np.concatenate(each) for each in zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Sampler:
    framing: Framing
    rarity: Floats
    """How eagerly each of the 256 values is drawn."""
    copies: int
    pixels: int
    """From each copy."""
    mixed: str
    seed: int

    def __call__(self, task: tuple[Example, Fold]) -> Pixels:
        example, fold = task
        view, rng = example.view(), rng_for(example, self.seed, 2)
        shape = self.framing.shape(view.shape)
        classes = resize_labels(example.class_map(view.shape, self.mixed), shape)
        down, across = (np.arange(side) / side for side in shape)
        parts = []
        for copy in range(self.copies):
            window = np.s_[:, :] if self.framing.pixels else crop(classes, self.rarity, _CROP, rng)
            folds = fold.at(down[window[0], None], across[window[1]]).astype(np.uint8)
            colours, strength = (
                self.framing.colours(view, window),
                (copy + rng.random()) / self.copies,
            )
            parts.append(self._from_copy(colours, [classes[window], folds], strength, rng))
        return Pixels.joined(parts)

    def _from_copy(
        self, colours: Floats, maps: Sequence[ClassMap], strength: float, rng: Generator
    ) -> Pixels:
        """Copies run from faithful to wild, so a level that can be trusted is still learned."""
        zoom = np.exp(rng.uniform(-_ZOOM, _ZOOM) * min(1, 2 * strength))
        shape = tuple(max(1, round(zoom * side)) for side in maps[0].shape)
        turns = rng.random(TURNS) < (0.5, *[0 if self.framing.pixels else 0.5] * 2)
        colours = _relit(
            np.array([_turned(resize(c, shape), turns) for c in colours]), strength, rng
        )
        classes, folds = (_turned(resize_labels(each, shape), turns) for each in maps)
        total = np.cumsum(self.rarity[classes])
        count = self.pixels if total[-1] else 0
        drawn = np.searchsorted(total, np.sort(rng.random(count)) * total[-1], "right")
        y, x = np.divmod(drawn, classes.shape[1])
        responses = responses_at(filter_pyramid(colours), y, x)
        inputs = [responses, self.framing.places(y, x, shape), turns[:, None].repeat(count, 1)]
        return Pixels(np.vstack(inputs).T.astype(np.float16), classes[y, x], folds[y, x])


def rarity_of(shares: Floats) -> Floats:
    """Rare classes are drawn more often, by the root of how rare they are, and void never."""
    rarity = np.zeros(VOID + 1)
    np.divide(1, np.sqrt(shares), out=rarity[: len(shares)], where=shares > 0)
    return rarity


def crop(classes: ClassMap, rarity: Floats, side: int, rng: Generator) -> Window:
    """A window round a labelled pixel."""
    odds = rarity * histogram(classes)
    if not odds.any():
        return np.s_[:side, :side]
    own = classes == rng.choice(len(odds), p=odds / odds.sum())
    by_row = np.count_nonzero(own, axis=1)
    y = rng.choice(len(own), p=by_row / by_row.sum())
    centre = np.array([y, rng.choice(np.flatnonzero(own[y]))])
    top, left = (centre - side // 2).clip(0, np.maximum(np.subtract(own.shape, side), 0))
    return np.s_[top : top + side, left : left + side]


def _turned(plane: np.ndarray, turns: np.ndarray) -> np.ndarray:
    mirrored, upended, transposed = turns
    plane = plane[:: -1 if upended else 1, :: -1 if mirrored else 1]
    return plane.T if transposed else plane


def _relit(colours: Floats, strength: float, rng: Generator) -> Floats:
    contrast, brightness, saturation = np.exp(rng.normal(0, _LIGHT * strength, 3))
    mean, grey = colours.mean(), colours.mean(axis=0)
    tint = (
        np.exp(rng.normal(0, _TINT * strength, (3, 1, 1))) if (colours != colours[0]).any() else 1
    )
    relit = (grey + saturation * (colours - grey) - mean) * contrast + mean * brightness
    return np.asarray(relit * tint, np.float32).clip(-1, 2)
