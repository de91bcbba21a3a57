"""Learning the cut for no prompt: how far to trust the look, each class's bias, and the edges."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np

from segcli.arrays import VOID, ClassMap, Floats, Picture, Window
from segcli.imaging.classes import histogram
from segcli.imaging.filters import softmax
from segcli.imaging.resize import resize_labels
from segcli.imaging.tiles import tile_side
from segcli.learning.posteriors import Point, Product
from segcli.model.cascade import LOOK, Cascade, Fit, Settings, Stage
from segcli.model.potts import PottsEnergy, class_cues
from segcli.prompts.kinds import NONE
from segcli.training.classifier.pixels import crop, rarity_of
from segcli.training.examples import rng_for, valid_classes
from segcli.training.losses import Loss
from segcli.training.planning import Cases, PromptedExample
from segcli.training.problem import Problems
from segcli.training.trainer import Trainer
from segcli.training.truth import ClassTruth, Truth, truth_of

_EDGES = {"length": 0.1, "faint_step": 0.5, "strong_step": 0.3}
"""With the weights to start from, which are too light to erase a line that the look sees."""
_PICTURES, _WINDOWS, _WINDOW_PIXELS = 32, 128, 24_000
_QUICK_PICTURES = 4


def first_fit(count: int) -> Fit:
    """For this many classes, before any learning."""
    stage = Stage(class_cues(count), tuple(_EDGES), pixels=10**9)
    settings = Settings(0, tile_side(count), 32, 1, marked_islands_only=False)
    weights = Product((Point(np.ones(1 + count)), Point(np.array([*_EDGES.values()]))))
    return Fit(Cascade((stage,), settings, LOOK), (weights,), (1.0,))


@dataclass(frozen=True, eq=False)
class Part:
    """A window to cut again, while the other labels stay as the first weights left them."""

    picture: Picture
    logits: Floats
    window: Window
    labels: ClassMap
    classes: ClassMap
    """The true ones. Like `labels`, they cover the whole picture."""
    answer: Truth | ClassTruth


@dataclass(frozen=True, eq=False)
class PartProblem:
    """Its variables say, for each class and pixel, whether that is the pixel's class."""

    stage: Stage
    measure: Loss
    part: Part

    @cached_property
    def energy(self) -> PottsEnergy:
        return PottsEnergy.of(self.stage, self.part.picture, self.part.logits)

    @cached_property
    def classes(self) -> ClassMap:
        return self.part.classes[self.part.window].ravel()

    @property
    def truth(self) -> Floats:
        """Void is ½ for every class, so it earns no margin."""
        truth: Floats = np.maximum(
            self._indicators(self.classes), np.tile(self.classes == VOID, len(self.part.logits)) / 2
        )
        return truth

    def decode(self, weights: Floats, bonus: Floats | None = None) -> Floats:
        """A wrong pixel has two wrong variables, so each gets half the bonus."""
        halves = None if bonus is None else bonus.reshape(len(self.part.logits), -1) / 2
        return self._indicators(self.energy.decode(weights, halves))

    def features(self, labels: Floats) -> Floats:
        return self.energy.features(labels.reshape(-1, len(self.classes)) * (self.classes != VOID))

    def loss(self, labels: Floats) -> float:
        whole, window = self.part.labels.copy(), self.part.window
        whole[window] = labels.reshape(self.part.logits.shape).argmax(axis=0)
        return self.part.answer.score(self.measure, whole)

    def _indicators(self, classes: np.ndarray) -> Floats:
        return np.array(classes == np.arange(len(self.part.logits))[:, None], np.float32).ravel()


@dataclass
class UnpromptedTrainer(Trainer):
    """A step cuts one window, which is quick however large the picture, and scores the whole."""

    _parts: list[Part] = field(default_factory=list, init=False)

    def _problems(self, fit: Fit, planned: Cases, label: str, is_replayed: bool) -> Sequence[Any]:
        chosen = self._some(planned, _QUICK_PICTURES if self.config.quick else _PICTURES)
        work = partial(_parts, self.start.fit_for(NONE), -(-_WINDOWS // len(chosen)))
        self._parts = [part for parts in self._map(work, chosen, label) for part in parts]
        return Problems(self._parts, partial(PartProblem, fit.cascade.stages[0], self.loss))

    def _temperatures(self, fit: Fit, planned: Cases) -> tuple[float, ...]:
        """The least Brier score for "this pixel's class is right"."""
        (weights,), temperatures = fit.weights(), np.geomspace(0.01, 100, 41)
        brier = np.zeros(len(temperatures))
        for part in self._parts[:: 1 + len(self._parts) // _PICTURES]:
            problem = PartProblem(fit.cascade.stages[0], self.loss, part)
            known = np.flatnonzero(problem.classes != VOID)[::23]
            labels = problem.energy.decode(weights)[known]
            chances = softmax(
                problem.energy.scores(weights)[:, known] / temperatures[:, None, None], 1
            )
            sureness = chances[:, labels, np.arange(len(known))]
            brier += np.sum((sureness - (labels == problem.classes[known])) ** 2, axis=1)
        return (float(f"{temperatures[brier.argmin()]:.3g}"),)


def _parts(first: Fit, most: int, prompted: PromptedExample) -> list[Part]:
    """Windows of one tile of a picture. Those that hold a border or an error come first."""
    example, look, config = prompted.example, prompted.look, prompted.config
    assert look is not None
    view, rng = example.view(), rng_for(example, config.seed, 3)
    classes = resize_labels(valid_classes(example, view, config.mixed), look.plan.shape(view.shape))
    rarity = rarity_of(histogram(classes)[:VOID].astype(float))
    tile = crop(classes, rarity, first.cascade.settings.tile, rng)
    maps = look.maps(view)
    classes, picture, logits = classes[tile].copy(), maps.colours(tile), maps.logits(tile)
    found = PottsEnergy.of(first.cascade.stages[0], picture, logits).decode(first.weights()[0])
    labels, answer = found.reshape(classes.shape).astype(np.uint8), truth_of(classes, look.classes)

    def dullness(window: Window) -> tuple[bool, bool, float]:
        known = classes[window] != VOID
        seen = np.union1d(classes[window][known], labels[window][known])
        return len(seen) < 1, len(seen) < 2, rng.random()

    windows = sorted(_windows(classes.shape, look.count), key=dullness)[:most]
    return [
        Part(picture[each].copy(), logits[:, *each].copy(), each, labels, classes, answer)
        for each in windows
        if each is windows[0] or (classes[each] != VOID).any()
    ]


def _windows(shape: tuple[int, ...], count: int) -> list[Window]:
    """Even ones, and smaller where more classes make a cut slower."""
    side = math.sqrt(_WINDOW_PIXELS / math.sqrt(count - 1))
    ends = [np.linspace(0, each, 1 + max(1, round(each / side))).astype(int) for each in shape]
    rows, columns = ([*map(slice, each, each[1:])] for each in ends)
    return [*product(rows, columns)]
