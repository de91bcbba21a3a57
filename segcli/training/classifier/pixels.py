"""Drawing labelled pixels to learn from, on turned, zoomed and relit copies of a picture."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segcli.arrays import VOID, Bools, ClassMap, Floats, Generator, Ints, Window
from segcli.imaging.classes import histogram
from segcli.imaging.pyramid import responses_at, smooth
from segcli.imaging.resize import resize, resize_labels
from segcli.imaging.sampling import crop, draw_pixels
from segcli.plan.plan import Plan
from segcli.plan.prepared import PreparedImage, places
from segcli.training.classifier.folds import Split
from segcli.training.classifier.targets import targets_of
from segcli.training.examples import rng_for

TURNS = 3
"""A row ends in whether its copy was mirrored, upended and transposed. A perceptron can then
learn from all copies alike where direction means nothing, and tell them apart where it does."""
_TURNED, _MIRRORED = (0.4, 0.4, 0.25), (0.5, 0, 0)
"""The chance of each turn, for fields of view and for photos. A framed stack has one pose."""
_CLOSE_UP_EVERY, _CLOSE_UP_PIXELS = 10, 40
_ZOOM, _LIGHT, _TINT = 0.35, 0.5, 0.12
"""The widest spread of each change, as a logarithm."""
_NOISE = 0.06
_MOST_SLICES = 8
_BAND_LIGHT = 0.3
"""Bands are measurements, so their levels are varied only by this share of what colours get."""


class Pixels(NamedTuple):
    inputs: Floats
    """Each pixel has a row of the classifier's inputs, followed by `TURNS` flags."""
    classes: ClassMap
    folds: Ints

    @classmethod
    def joined(cls, parts: Sequence["Pixels"]) -> "Pixels":
        return cls(*(np.concatenate(each) for each in zip(*parts, strict=True)))


class Copy(NamedTuple):
    colours: Floats
    classes: ClassMap
    folds: ClassMap
    turns: Bools
    pixels: int
    """How many to draw from it."""
    height: float | None
    """How far through its stack it lies."""


@dataclass(frozen=True, eq=False)
class Sampler:
    """Draws so many `pixels` from each of so many `copies` of a picture, or of its crops."""

    plan: Plan
    rarity: Floats
    copies: int
    side: int
    pixels: int
    seed: int
    first_level: int
    """Finer filters than this level's are left out."""

    def __call__(self, split: Split) -> Pixels:
        view, rng = split.example.view(), rng_for(split.example, *self._rng_seeds())
        image = self.plan.prepare(view)
        classes = targets_of(split.example, view, self.plan, split.mixed)
        folds, parts = resize_labels(split.folds(), image.shape), []
        for copy in range(self.copies):
            for own, window, labels, count in self._crops(image, classes, folds, rng):
                # Copies run from faithful to wild, so a level that can be trusted is still learned.
                strength = (copy + rng.random()) / self.copies
                # The first copy stays upright, since errors are measured on upright copies.
                odds = 0 if self.plan.frame else _MIRRORED if self.plan.pixels else _TURNED
                turns = (rng.random(TURNS) < odds) & (copy > 0)
                colours = self._varied(own.colours(window), turns, strength, rng)
                size = colours.shape[:0:-1] if turns[-1] else colours.shape[1:]
                true, held = (_turned(resize_labels(each, size), turns) for each in labels)
                parts.append(
                    self._drawn(Copy(colours, true, held, turns, count, own.height_share), rng)
                )
        return Pixels.joined(parts)

    def _crops(
        self, image: PreparedImage, classes: ClassMap, folds: ClassMap, rng: Generator
    ) -> Iterator[tuple[PreparedImage, Window, list[ClassMap], int]]:
        """A flat picture, a window of it, its classes and folds there, and the pixels to draw.

        A stack gives several of its slices, which share the pixels by what they hold.
        """
        if classes.ndim == 2:
            window = np.s_[:, :] if image.is_photo else crop(classes, self.rarity, self.side, rng)
            yield image, window, [classes[window], folds[window]], self.pixels
            return
        side = max(classes.shape) if self.plan.frame else self.side
        window = crop(classes, self.rarity, (len(classes), side, side), rng)
        odds = np.array([self.rarity @ histogram(each) for each in classes[window]])
        most = min(max(self.side**2 // classes[window][0].size, 1), _MOST_SLICES)
        drawn = rng.choice(len(odds), most, p=odds / odds.sum()) if odds.any() else [0]
        for z, times in Counter(map(int, drawn)).items():
            labels = [each[z][window[1:]] for each in (classes, folds)]
            yield (
                image.slices(range(z, z + 1))[0],
                window[1:],
                labels,
                -(-self.pixels * times // most),
            )

    def _rng_seeds(self) -> tuple[int, ...]:
        return self.seed, 2

    def _varied(self, colours: Floats, turns: Bools, strength: float, rng: Generator) -> Floats:
        """Augment a copy. An instrument's scale and levels vary less than a photographer's."""
        is_photo, is_wild = bool(self.plan.pixels), strength > 0.5
        zoom = np.exp(rng.uniform(-_ZOOM, _ZOOM) * (is_wild or is_photo))
        shape = tuple(max(1, round(zoom * side)) for side in colours.shape[1:])
        colours = np.array([_turned(resize(each, shape), turns) for each in colours])
        colours = relit(colours, strength if is_photo else 0.8 * strength**2, rng, self.plan)
        sharpening = rng.normal(0.4, strength) * is_wild  # Its mean undoes the blur of zooming.
        colours = colours + sharpening * (colours - smooth(colours))
        # Without the finest filters, noise is easily taken for texture.
        return noisy(colours, rng) if self.first_level else colours

    def _drawn(self, copy: Copy, rng: Generator) -> Pixels:
        colours, classes, folds, turns, count, height = copy
        y, x = draw_pixels(classes, self.rarity, count, rng)
        count, responses = len(y), self._responses(colours, y, x)
        if self.plan.has_places:
            responses = np.vstack([responses, places(y, x, classes.shape, height)])
        else:
            close = count // _CLOSE_UP_EVERY
            for at in range(0, close, _CLOSE_UP_PIXELS):
                own = np.s_[at : min(at + _CLOSE_UP_PIXELS, close)]
                found = self._close_up(copy, y[at], x[at], own.stop - at, rng)
                y[own], x[own], responses[:, own] = found
        inputs = np.vstack([responses, turns[:, None].repeat(count, 1)])
        return Pixels(inputs.T.astype(np.float16, "C"), classes[y, x], folds[y, x])

    def _close_up(
        self, copy: Copy, y: int, x: int, count: int, rng: Generator
    ) -> tuple[Ints, Ints, Floats]:
        """Draw labelled pixels near this one, filtered as if the picture were just that patch.

        Without these, the inside of an object larger than any in training would look like nothing.
        """
        radius = rng.integers(2, 12)
        top, left = max(y - radius, 0), max(x - radius, 0)
        patch = np.s_[top : y + radius + 1, left : x + radius + 1]
        rows, columns = rng.choice(np.argwhere(copy.classes[patch] != VOID), count).T
        return top + rows, left + columns, self._responses(copy.colours[:, *patch], rows, columns)

    def _responses(self, colours: Floats, y: Ints, x: Ints) -> Floats:
        return responses_at(self.plan.filters(colours, self.first_level), y, x, self.first_level)


def _turned(plane: np.ndarray, turns: Bools) -> np.ndarray:
    mirrored, upended, transposed = turns
    plane = plane[:: -1 if upended else 1, :: -1 if mirrored else 1]
    return plane.T if transposed else plane


def noisy(colours: Floats, rng: Generator) -> Floats:
    """Add a camera's noise to one copy in three, or noisier pictures would be full of objects."""
    if rng.random() < 2 / 3:
        return colours
    shape = colours.shape if (colours != colours[0]).any() else colours.shape[1:]
    return colours + np.float32(_NOISE * rng.random()) * rng.standard_normal(shape, np.float32)


def relit(colours: Floats, strength: float, rng: Generator, plan: Plan) -> Floats:
    """Change the contrast, brightness and saturation of colours, and their tint unless grey."""
    if plan.bands and len(plan.bands) > 1:
        gains = np.exp(
            _BAND_LIGHT * strength * (rng.normal(0, _LIGHT) + rng.normal(0, _TINT, len(plan.bands)))
        )
        return np.asarray(colours.T * gains.repeat(len(colours) // len(gains)), np.float32).T
    contrast, brightness, saturation = np.exp(rng.normal(0, _LIGHT * strength, 3))
    mean, grey = colours.mean(), colours.mean(axis=0)
    saturation = 1 if plan.bands else saturation  # A band's other planes are its other slices.
    has_colour = not plan.bands and (colours != colours[0]).any()
    tint = (
        np.exp(rng.normal(0, _TINT * strength, (len(colours), *[1] * grey.ndim)))
        if has_colour
        else 1
    )
    lit = (grey + saturation * (colours - grey) - mean) * contrast + mean * brightness
    return np.asarray(lit * tint, np.float32).clip(-1, 2)
