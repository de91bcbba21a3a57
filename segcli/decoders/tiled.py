"""The common ground of decoders that give each pixel a class from the maps around it.

Such a decoder supplies only its first weights and its energy, as `potts.py` does. Tiling, resizing,
the confidence map, learning and calibration are all here.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Self

import numpy as np

from segcli.arrays import VOID, ClassMap, Floats, Generator, Picture, Shape, Window
from segcli.classifiers.classifier import Maps
from segcli.decoders.decoder import LOOK, Calibration, Decoder, Query, Settings, Stage
from segcli.decoders.segmentation import Segmentation, on_side
from segcli.decoders.signals import Signals, signals_of, some_rows
from segcli.errors import InputError
from segcli.imaging.classes import resize_classes
from segcli.imaging.filters import softmax
from segcli.imaging.lazy import kept, mapped, zeros
from segcli.imaging.resize import doubled, resize
from segcli.imaging.tiles import over, tile_side, tiles, under, within
from segcli.inference.expansion import first_match
from segcli.learning.problem import Problem
from segcli.metrics.losses import Loss
from segcli.metrics.truth import Truth

_OVERLAP = 32
_CUBE, _CUBE_OVERLAP = 64, 8
"""These take the place of a tile's side and overlap in a stack."""
_WINDOW_PIXELS = 24_000
"""A step of learning labels a window of about this size, which is quick for any picture."""
_SAMPLES, _SAMPLED_PIXELS = 8, 5000
_LEAD = np.float32(1e-3)
"""Where edges overrule a cell's best class, the chosen one is raised this far above that."""
_CALIBRATION_SIDE, _CALIBRATION_STEP = 200, 23


@dataclass(frozen=True, eq=False)
class ClassEnergy(ABC):
    """A score for each way of giving a window's pixels classes. It is linear in the weights.

    Pixels are in reading order, and the weights are in the order of the stage's cues.
    """

    stage: Stage
    picture: Picture
    """(height, width, 3), or a stack of those."""
    logits: Floats
    """(classes, pixels): the classifier's log-probabilities."""
    thickness: float = math.inf
    """How many pixels apart a stack's slices lie. It is infinite if they are thought unrelated."""

    @abstractmethod
    def scores(self, weights: Floats) -> Floats:
        """(classes, pixels): what each pixel by itself earns for each class."""

    @abstractmethod
    def decode(self, weights: Floats, bonus: Floats | None = None) -> ClassMap:
        """(pixels,): the best classes, once a (classes, pixels) `bonus` is added to the scores."""

    @abstractmethod
    def features(self, chosen: Floats) -> Floats:
        """What each weight is multiplied by, in the score of the `chosen` classes.

        `chosen` is (classes, pixels), with a 1 at each pixel's class. A void pixel has only 0.
        """


class TiledDecoder(Decoder):
    """It has one stage, works at the plan's scale, and ignores any prompt."""

    most_cases = 32

    @classmethod
    @abstractmethod
    def first_weights(cls, classes: int) -> tuple[Mapping[str, float], Mapping[str, float]]:
        """The unary cues and the edge cues by name, each with a positive weight to start from.

        It may have no edge cues. Scaling all the weights by one factor must change no label.
        """

    @abstractmethod
    def energy(self, picture: Picture, logits: Floats) -> ClassEnergy:
        """The energy of a window, given the fields of a `ClassEnergy`."""

    @classmethod
    def untrained(cls, classes: int) -> tuple[Self, list[Floats]]:
        unaries, edges = cls.first_weights(classes)
        settings = Settings(0, tile_side(classes), _OVERLAP, 1, marked_components_only=False)
        decoder = cls((Stage(tuple(unaries), tuple(edges)),), settings, LOOK)
        return decoder, [np.array([*unaries.values(), *edges.values()], float)]

    def check(self, classes: int | None) -> None:
        if classes is None:
            raise InputError("its decoder for no prompt names no pixel classifier")
        cues = tuple(self.first_weights(classes)[0])
        if [stage.unaries for stage in self.stages] != [cues]:
            raise InputError(
                f"its decoder for no prompt must be one stage that weighs {', '.join(cues)}"
            )

    def decode(
        self, query: Query, weights: Sequence[Floats], temperatures: Sequence[float]
    ) -> Segmentation:
        maps, on_disk = query.required_maps, query.view.image.is_lazy
        labels, confidence = (zeros(maps.shape, each, on_disk) for each in (np.uint8, np.float32))
        own, heat = maps.halved or maps, np.array(temperatures, np.float32)
        step = math.ceil((math.prod(own.shape) / _SAMPLED_PIXELS) ** (1 / len(own.shape)))
        sparse = []  # Every `step`th pixel is kept, on which to try the posterior's samples.
        for tile, padded, core in tiles(own.shape, *self._tile_and_overlap(maps)):
            energy = self._energy_in(own, padded)
            sparse.append(
                self._part(energy, tuple(slice(each.start, each.stop, step) for each in core))
            )
            found, scores = _solved(energy, weights[0], maps)
            if maps.halved:
                tile, padded = (under(each, maps.shape) for each in (tile, padded))
                core = within(tile, padded)
            labels[tile], confidence[tile] = found[core], _confidence_in(found, scores, heat)[core]
        whole = kept(resize_classes(labels, query.shape))
        enlarged = partial(_enlarged_confidence, confidence, labels, whole, bool(maps.classes))

        def signals() -> Signals:
            rows, sure = (some_rows(each, maps.shape) for each in (labels, confidence))
            return signals_of(maps, rows, rows, sure, _unstable(sparse, weights, query.samples))

        return Segmentation(
            whole, classes=maps.classes, find_confidence=enlarged, find_signals=signals
        )

    def problems(
        self,
        query: Query,
        truth: Truth,
        weights: Sequence[Floats],
        loss: Loss,
        most: int,
        rng: Generator,
    ) -> list[Problem]:
        """Windows of one tile, with no margin. Those with a border or an error come first."""
        maps, side = query.required_maps, self.settings.tile
        if maps.halved:
            maps, side = maps.halved, self._tile_and_overlap(maps)[0]
        truth = truth.resized(maps.shape)
        square = truth.random_square(side, rng)
        energy, truth = self._energy_in(maps, square), truth.cropped(square)
        classes = truth.class_map
        labels = energy.decode(weights[0]).reshape(classes.shape).astype(np.uint8)

        def dullness(window: Window) -> tuple[bool, bool, float]:
            known = classes[window] != VOID
            seen = np.union1d(classes[window][known], labels[window][known])
            return len(seen) < 1, len(seen) < 2, rng.random()

        def problem(window: Window) -> Problem:
            return WindowProblem(self._part(energy, window), window, labels, truth, loss)

        first, *others = sorted(_windows(classes.shape, len(energy.logits)), key=dullness)[:most]
        return [*map(problem, [first, *(each for each in others if (classes[each] != VOID).any())])]

    def calibration(
        self, query: Query, truth: Truth, weights: Sequence[Floats], rng: Generator
    ) -> Calibration:
        """The claim about each pixel is that its class is right."""
        maps = query.required_maps
        truth = truth.resized(maps.shape)
        own = window = truth.random_square(_CALIBRATION_SIDE, rng)
        if maps.halved:
            own, window = over(window), under(over(window), maps.shape)
        found, scores = _solved(self._energy_in(maps.halved or maps, own), weights[0], maps)
        classes = truth.class_map[window]
        known = tuple(each[::_CALIBRATION_STEP] for each in np.nonzero(classes != VOID))
        chances = partial(_confidence_in, found[known], np.array([e[known] for e in scores]))
        return Calibration(chances, found[known] == classes[known])

    def _tile_and_overlap(self, maps: Maps) -> tuple[int, int]:
        """A tile of halved maps covers no more of the picture, so its filters need no more room."""
        if len(maps.shape) == 3:
            return _CUBE, _CUBE_OVERLAP
        tile, overlap = self.settings.tile, self.settings.tile_overlap
        return (-(-tile // 2), overlap // 2) if maps.halved else (tile, overlap)

    def _energy_in(self, maps: Maps, window: Window) -> ClassEnergy:
        logits = maps.logits(window)
        energy = self.energy(maps.colours(window), logits.reshape(len(logits), -1))
        return replace(energy, thickness=max(maps.thickness, 1)) if maps.thickness else energy

    def _part(self, energy: ClassEnergy, window: Window) -> ClassEnergy:
        """The energy of some of its pixels, which keeps none of the others in memory."""
        logits = energy.logits.reshape(-1, *energy.picture.shape[:-1])[:, *window].copy()
        part = self.energy(energy.picture[window].copy(), logits.reshape(len(logits), -1))
        return replace(part, thickness=energy.thickness)


@dataclass(frozen=True, eq=False)
class WindowProblem:
    """One window is labelled again, and the loss is that of the whole tile.

    There is a binary variable for each class and pixel, which says whether the pixel has the class.
    """

    energy: ClassEnergy
    window: Window
    tile: ClassMap
    """The labels that the first weights gave. They stay outside the window."""
    answer: Truth
    measure: Loss

    @property
    def nbytes(self) -> int:
        return self.energy.logits.nbytes + self.energy.picture.nbytes

    @cached_property
    def _classes(self) -> ClassMap:
        return self.answer.class_map[self.window].ravel()

    @property
    def truth(self) -> Floats:
        """Void is ½ for every class, so it earns no margin."""
        void = np.tile(self._classes == VOID, len(self.energy.logits))
        truth: Floats = np.maximum(self._variables(self._classes), void / 2)
        return truth

    def decode(self, weights: Floats, bonus: Floats | None = None) -> Floats:
        """A wrong pixel has two wrong variables, so each gets half the bonus."""
        halves = None if bonus is None else bonus.reshape(self.energy.logits.shape) / 2
        return self._variables(self.energy.decode(weights, halves))

    def features(self, labels: Floats) -> Floats:
        chosen = labels.reshape(self.energy.logits.shape)
        return self.energy.features(chosen * (self._classes != VOID))

    def loss(self, labels: Floats) -> float:
        tile = self.tile.copy()
        tile[self.window] = labels.reshape(-1, *self.energy.picture.shape[:-1]).argmax(axis=0)
        return self.answer.score(self.measure, tile)

    def _variables(self, classes: ClassMap) -> Floats:
        return np.array(classes == np.arange(len(self.energy.logits))[:, None], np.float32).ravel()


def _unstable(
    energies: Sequence[ClassEnergy], weights: Sequence[Floats], samples: Sequence[Sequence[Floats]]
) -> float:
    """The share of the objects' pixels whose best class changes under the sampled weights.

    The edges are left out, since each sample would otherwise cost another cut.
    """
    own, *others = (
        np.concatenate([energy.scores(each[0]).argmax(axis=0) for energy in energies])
        for each in (weights, *samples[:_SAMPLES])
    )
    changed = sum(np.count_nonzero(each != own) for each in others)
    return changed / max(sum(np.count_nonzero(each | own) for each in others), 1)


def _solved(energy: ClassEnergy, weights: Floats, maps: Maps) -> tuple[ClassMap, Floats]:
    """A window's labels and its (classes, ...) scores, at the working size.

    Halved ones are enlarged, so that a border lies where the two classes' scores cross.
    """
    labels = energy.decode(weights).reshape(energy.picture.shape[:-1])
    scores = energy.scores(weights).reshape(-1, *labels.shape)
    if not maps.halved:
        return labels, scores
    is_chosen = labels == np.arange(len(scores))[:, None, None]
    claims = doubled(np.where(is_chosen, scores.max(axis=0) + _LEAD, scores))
    by_pixel = claims.reshape(len(claims), -1)
    return first_match(by_pixel, by_pixel.max(axis=0)).reshape(claims.shape[1:]), doubled(scores)


def _confidence_in(labels: ClassMap, scores: Floats, temperatures: Floats) -> Floats:
    places = np.arange(labels.size).reshape(labels.shape) + labels.size * labels.astype(np.intp)
    return np.asarray(softmax(scores / temperatures[0], axis=0).take(places))


def _enlarged_confidence(
    confidence: Floats, labels: ClassMap, whole: ClassMap, has_classes: bool
) -> Floats:
    """With two sides, interpolating P(foreground) lets the confidence dip at the boundary."""
    if has_classes:
        return resize(confidence, whole.shape)
    chance = resize(mapped(on_side, np.float32, confidence, labels), whole.shape)
    return mapped(on_side, np.float32, chance, whole)


def _windows(shape: Shape, classes: int) -> list[Window]:
    """Windows of even size that cover a tile. They are smaller where more classes slow a cut."""
    side = (_WINDOW_PIXELS / math.sqrt(classes - 1)) ** (1 / len(shape))
    ends = [np.linspace(0, each, 1 + max(1, round(each / side))).astype(int) for each in shape]
    return [*product(*(map(slice, each, each[1:]) for each in ends))]
