"""The score of a picture's objects, and the problem of learning its weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from segcli.arrays import Bools, ClassMap, Floats, Ints, Window
from segcli.classifiers.classifier import Maps
from segcli.decoders.decoder import LOOK
from segcli.decoders.objects.candidates import Candidates
from segcli.decoders.objects.fragments import Fragments
from segcli.metrics.losses import Loss, objects, takes_objects
from segcli.metrics.matching import THRESHOLDS
from segcli.metrics.truth import Truth

PIXEL_CUES = {LOOK: 1.0, "grow": 0.6, "shrink": 0.4}
_SAME = 0.85
"""Two objects are the same if their IoU exceeds this."""
_ANCHOR = 0.25
"""The share of `objects` in any other loss. A count cannot see an outline, nor can a loss of pixels
see a merge, and the weights that a loss cannot see would wander."""


class Choice(NamedTuple):
    """An object is the pixels that are `inside`, of a candidate that is `chosen`."""

    inside: Bools
    chosen: Bools


@dataclass(frozen=True, eq=False)
class ObjectEnergy:
    """Σ (trust·logit + grow − shrink) of the pixels inside + Σ ⟨weights, cues⟩ of the chosen.

    No chosen candidate may hold another. The sums share no variable, so each is solved exactly.
    """

    fragments: Fragments
    candidates: Candidates

    @classmethod
    def of(cls, maps: Maps, window: Window) -> Self:
        fragments = Fragments.of(maps, window)
        usual = maps.object_area
        if len(maps.shape) == 3:  # This is the volume of a ball whose usual section has that area.
            usual = max(usual**1.5 / (maps.thickness or 1), usual)
        return cls(fragments, Candidates.of(fragments, usual))

    @cached_property
    def logits(self) -> Floats:
        return _logit(self.fragments.chances)

    def decode(self, weights: Floats, bonus: Floats | None = None) -> Choice:
        """The `bonus` has a value for each pixel of the fragments, and then for each candidate."""
        pixels = _pixel_scores(weights, self.logits)
        regions = self.candidates.cues @ weights[len(PIXEL_CUES) :]
        if bonus is not None:
            pixels, regions = pixels + bonus[: len(pixels)], regions + bonus[len(pixels) :]
        return Choice(pixels > 0, self.candidates.hierarchy.best_cut(regions))

    def score_map(self, weights: Floats) -> Floats:
        """A map of what each pixel earns by being inside."""
        return _pixel_scores(weights, _logit(self.fragments.foreground))

    def owners(self, choice: Choice) -> Ints:
        """For each fragment, the chosen candidate's index plus 1, or 0 if it is dropped."""
        owners = self.candidates.hierarchy.owners(choice.chosen)[: self.fragments.count]
        return (owners + 1).astype(np.int32)

    def numbers(self, choice: Choice) -> Ints:
        """A map of the owner of each pixel that is inside."""
        return self.fragments.painted(self.owners(choice)[self.fragments.numbers] * choice.inside)

    def class_map(self, numbers: Ints) -> ClassMap:
        return np.append(0, self.candidates.classes).astype(np.uint8).take(numbers)

    def stability(self, choice: Choice, samples: Sequence[Floats]) -> Floats:
        """By owner, the share of the sampled weights under which the object comes out the same."""
        owners, areas = self.owners(choice), self.fragments.sums(choice.inside)
        size = len(self.candidates.hierarchy) + 1
        own_areas, same = np.bincount(owners, areas, size), np.zeros(size)
        for other in map(self.decode, samples):
            rivals, rival_areas = self.owners(other), self.fragments.sums(other.inside)
            codes, pair = np.unique(owners.astype(np.int64) * size + rivals, return_inverse=True)
            # Each is a threshold on one map, so within a fragment the smaller lies in the larger.
            shared = np.bincount(pair, np.minimum(areas, rival_areas))
            own, rival = np.divmod(codes, size)
            either = own_areas[own] + np.bincount(rivals, rival_areas, size)[rival] - shared
            same[own[(shared > _SAME * either) & (rival > 0)]] += 1
        return same / len(samples)


@dataclass(frozen=True, eq=False)
class ObjectProblem:
    """There is a binary variable for each pixel of the fragments, and then for each candidate."""

    energy: ObjectEnergy
    answer: Truth
    measure: Loss

    @property
    def nbytes(self) -> int:
        return 5 * self.energy.fragments.foreground.nbytes + 8 * self.energy.logits.nbytes

    @cached_property
    def truth(self) -> Floats:
        """The true pixels, and the candidates that match the true objects best."""
        pixels = self.answer.soft(np.s_[:, :]).take(self.energy.fragments.pixels)
        matches = np.mean(self._best_ious()[:, None] > THRESHOLDS, axis=1)
        return np.append(pixels, self.energy.candidates.hierarchy.best_cut(matches))

    def decode(self, weights: Floats, bonus: Floats | None = None) -> Floats:
        return np.concatenate(self.energy.decode(weights, bonus), dtype=np.float32)

    def features(self, labels: Floats) -> Floats:
        inside, chosen = np.split(labels, [len(self.energy.logits)])
        inside = inside * ~self.answer.ignored.take(self.energy.fragments.pixels)
        pixels = inside @ self.energy.logits, inside.sum(), -inside.sum()
        return np.append(pixels, chosen @ self.energy.candidates.cues)

    def loss(self, labels: Floats) -> float:
        numbers = self.energy.numbers(Choice(*np.split(labels > 0.5, [len(self.energy.logits)])))
        usual = self.answer.score_objects(objects, numbers)
        if self.measure is objects:
            return usual
        if takes_objects(self.measure):
            own = self.answer.score_objects(self.measure, numbers)
        else:
            own = self.answer.score(self.measure, self.energy.class_map(numbers))
        return (1 - _ANCHOR) * own + _ANCHOR * usual

    def _best_ious(self) -> Floats:
        """Each candidate's IoU with the true object that it overlaps most."""
        fragments, hierarchy = self.energy.fragments, self.energy.candidates.hierarchy
        true, inside = self.answer.objects, fragments.is_likely
        areas = np.bincount(true.ravel())
        shared = np.zeros((len(hierarchy), len(areas)), np.float32)
        np.add.at(shared, (fragments.numbers[inside], true.take(fragments.pixels[inside])), 1)
        shared = hierarchy.totals(shared)
        either = shared.sum(axis=1, keepdims=True) + areas - shared
        return np.asarray((shared[:, 1:] / either[:, 1:]).max(axis=1, initial=0))


def _logit(chances: Floats) -> Floats:
    chances = chances.clip(1e-4, 1 - 1e-4)
    return np.asarray(np.log(chances / (1 - chances)))


def _pixel_scores(weights: Floats, logits: Floats) -> Floats:
    trust, grow, shrink = weights[: len(PIXEL_CUES)].astype(np.float32)
    return np.asarray(trust * logits + (grow - shrink))
