"""A feature set with its learned weights: pictures and prompts in, masks out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from segcli.appearance.sam import sam_prior
from segcli.appearance.sam_network import CHECKPOINT, load_network
from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Floats, Labels, Picture, Window
from segcli.errors import InputError
from segcli.imaging.morphology import islands_holding
from segcli.imaging.resize import resize
from segcli.learning.posteriors import Point, Product
from segcli.model import confidence
from segcli.model.cascade import Cut, Region, Stage, first_decisive
from segcli.model.doubt import confidence_in
from segcli.model.features import FEATURES
from segcli.prompts.prompt import Prompt


@dataclass(frozen=True, eq=False)
class Fit:
    """What was learned for one kind of prompt: a posterior and a temperature for each stage."""

    posteriors: tuple[Product, ...]
    temperatures: tuple[float, ...]
    record: Mapping[str, Any] = field(default_factory=dict)
    """How: the config, the images and the certificate, as plain data."""

    @property
    def is_random(self) -> bool:
        return not isinstance(self.posteriors[0].parts[0], Point)

    @property
    def seen(self) -> frozenset[str]:
        """The names of the images behind these weights, or behind those they started from."""
        return frozenset([*self.record.get("images", ()), *self.record.get("start_images", ())])


@dataclass(frozen=True, eq=False)
class Segmentation:
    mask: Bools
    """(height, width): True on the object."""
    _marks: Labels = field(repr=False)
    _window: Window = field(default=np.s_[:, :], repr=False)
    _cuts: Sequence[Cut] = field(default=(), repr=False)
    _temperatures: Sequence[float] = field(default=(), repr=False)

    @property
    def undecided(self) -> int:
        """How many pixels the last cut left with both labels. Only relaxed models leave any."""
        return int(np.count_nonzero(self._cuts[-1].labels == 0.5)) if self._cuts else 0

    def confidence(self) -> Floats:
        """P(foreground) for each pixel. It is above ½ exactly on the mask."""
        result = self.mask.astype(np.float32)
        if self._cuts:
            pooled = confidence.probability(self._cuts, self._temperatures)
            soft = resize(pooled, result[self._window].shape)
            sided = confidence_in(self.mask[self._window], soft)
            np.copyto(result[self._window], sided, where=self._marks[self._window] == UNKNOWN)
        return result


@dataclass(frozen=True, eq=False)
class Segmenter:
    features: str
    fits: Mapping[str, Fit]
    checkpoint: str = CHECKPOINT
    borrowed: frozenset[str] = frozenset()
    """The kinds of prompt that it was not trained for, and answers with the bundled weights."""

    def segment(self, picture: Picture, prompt: Prompt) -> Segmentation:
        """Cut at the posterior's mean. `picture` is (height, width, 3) RGB in uint8."""
        weights = [posterior.mean for posterior in self.fit(prompt.kind).posteriors]
        return self._segment(picture, prompt, weights)

    def sample(self, picture: Picture, prompt: Prompt, rng: Generator) -> Bools:
        """The mask of one draw from the posterior."""
        weights = [posterior.sample(rng) for posterior in self.fit(prompt.kind).posteriors]
        return self._segment(picture, prompt, weights).mask

    def prepare(self) -> None:
        """Load the network now, if there is one, so that a batch fails once and not each time."""
        if self.features == "sam":
            load_network(self.checkpoint)

    def stages(self, kind: str) -> tuple[Stage, ...]:
        if kind not in FEATURES[self.features]:
            raise InputError(f"the {self.features} features take no {kind}; use local")
        return FEATURES[self.features][kind]

    def region(self, picture: Picture, prompt: Prompt, marks: Labels) -> Region:
        prior = None
        if prompt.prior is not None:
            chance = prompt.prior.astype(np.float32).clip(0.01, 0.99)
            prior = np.log(chance / (1 - chance))
        elif self.features == "sam":
            prior = sam_prior(picture, prompt, marks, self.checkpoint)
        return Region.of(picture, marks, prior, prompt.box is not None and prompt.trimap is None)

    def fit(self, kind: str) -> Fit:
        self.stages(kind)
        return self.fits[kind]

    def _segment(self, picture: Picture, prompt: Prompt, weights: Sequence[Floats]) -> Segmentation:
        if picture.ndim != 3 or picture.shape[2] != 3 or picture.dtype != np.uint8:
            found = f"{picture.shape} {picture.dtype}"
            raise InputError(f"a picture must be (height, width, 3) uint8, not {found}")
        marks = prompt.marks(picture.shape)
        mask: Bools = marks == FOREGROUND
        if not (marks == UNKNOWN).any():
            return Segmentation(mask, marks)
        stages, region = self.stages(prompt.kind), self.region(picture, prompt, marks)
        cuts = list(region.cuts(stages, weights))
        mask[region.window] = region.enlarge(cuts[-1].mask, stages[-1], weights[-1])
        if prompt.kind == "clicks" and self.features != "sam":  # colour alone finds look-alikes
            mask = islands_holding(mask, marks == FOREGROUND)
        first, temperatures = first_decisive(stages), self.fit(prompt.kind).temperatures
        return Segmentation(mask, marks, region.window, cuts[first:], temperatures[first:])
