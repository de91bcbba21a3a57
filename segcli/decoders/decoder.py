"""What every decoder offers: labels for a picture, and problems to learn its weights from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple, Self

import msgspec
from msgspec import Meta, Struct

from segcli.arrays import Bools, Bytes, Floats, Generator, Shape, Window
from segcli.classifiers.classifier import Maps
from segcli.cues.scene import Detail
from segcli.decoders.segmentation import Segmentation
from segcli.errors import InputError
from segcli.imaging.tiles import clipped, shape_of
from segcli.imaging.view import View
from segcli.learning.problem import Problem
from segcli.metrics.losses import Loss
from segcli.metrics.truth import Truth
from segcli.prompts.prompt import Prompt

Pixels = Annotated[int, Meta(ge=1, le=10**9)]
Share = Annotated[float, Meta(ge=0, le=1)]

LOOK = "look"
"""The name under which model files hold the learned pixel classifier, and weigh its logits."""


@dataclass(frozen=True)
class Stage:
    """One round of inference. It has a weight for each of its cues."""

    unaries: tuple[str, ...]
    """The names of the cues that score a pixel."""
    edges: tuple[str, ...]
    """The names of the cues that price a boundary between two pixels."""
    pixels: int = 10**9
    """A larger region is shrunk to this many pixels."""
    band: float | None = None
    """How far the last stage's boundary may move, as a share of the side. None means anywhere."""
    detail: Detail = field(default_factory=Detail)

    @property
    def cues(self) -> tuple[str, ...]:
        """The names of all its cues, in the order of the weights."""
        return self.unaries + self.edges


class Settings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """All that changes a decoder's masks but is not learned. docs/models.md explains each."""

    margin: Share
    tile: Pixels
    tile_overlap: Pixels
    tile_band: Pixels
    marked_components_only: bool = msgspec.field(name="marked_islands_only")
    stroke_pull: Annotated[float, Meta(gt=0, le=1e3)] | None = None


@dataclass(frozen=True, eq=False)
class Query:
    """What a decoder is asked to label: a window of a picture, under one object's prompt."""

    view: View
    window: Window
    """The whole picture, unless this is one box among several."""
    prompt: Prompt
    """It is in the window's coordinates, and may be empty."""
    maps: Maps | None = None
    """The maps of the classifier that the decoder names, if it names one."""
    samples: Sequence[Sequence[Floats]] = ()
    """With no prompt, draws of every stage's weights from the posterior, unless it is a point."""

    @property
    def required_maps(self) -> Maps:
        assert self.maps, "`Decoder.check` has made sure that there is a classifier"
        return self.maps

    @property
    def shape(self) -> Shape:
        return shape_of(clipped(self.window, self.view.shape))

    @cached_property
    def marks(self) -> Bytes:
        """The pixels that the prompt decides."""
        return self.prompt.marks(self.shape)


class Calibration(NamedTuple):
    """What a decoder claims about some pixels, and whether each claim is true."""

    probabilities: Callable[[Floats], Floats]
    """It gives the probability of each claim, from a temperature for each decisive stage."""
    outcomes: Bools


@dataclass(frozen=True, eq=False)
class Decoder(ABC):
    """Its fields are what a model file holds of it, beside the weights of its stages."""

    stages: tuple[Stage, ...]
    settings: Settings
    classifier: str | None = None
    """The name of the model's classifier whose maps it reads."""

    most_cases: ClassVar[int | None] = None
    """It learns from no more prompted pictures than this."""
    separates: ClassVar[bool] = False
    """Whether it tells touching objects apart, for which its classifier must have learned zones."""

    @classmethod
    @abstractmethod
    def untrained(cls, classes: int) -> tuple[Self, list[Floats]]:
        """A decoder for so many classes and no prompt, and each stage's weights to start from."""

    @abstractmethod
    def check(self, classes: int | None) -> None:
        """Refuse stages that it cannot run, as a damaged model file may hold.

        `classes` counts those of its classifier, if that is a pixel classifier.
        """

    @abstractmethod
    def decode(
        self, query: Query, weights: Sequence[Floats], temperatures: Sequence[float]
    ) -> Segmentation:
        """The best labels for the query's window, given each stage's weights and temperature."""

    @abstractmethod
    def problems(
        self,
        query: Query,
        truth: Truth,
        weights: Sequence[Floats],
        loss: Loss,
        most: int,
        rng: Generator,
    ) -> list[Problem]:
        """From one to `most` problems that teach the last stage for which there are `weights`.

        The earlier stages' weights are final, and that stage's are those that it starts from.
        """

    @abstractmethod
    def calibration(
        self, query: Query, truth: Truth, weights: Sequence[Floats], rng: Generator
    ) -> Calibration:
        """A sample of pixels on which to fit the temperatures."""

    @property
    def first_decisive(self) -> int:
        """The last stage that may change any open pixel. The stages before it only advise it."""
        return max(index for index, stage in enumerate(self.stages) if stage.band is None)

    @property
    def uses_pixel_classifier(self) -> bool:
        """One that was kept from an earlier run has a name such as `look:box`."""
        return str(self.classifier).partition(":")[0] == LOOK


def check_cues(names: Collection[str], known: Collection[str]) -> None:
    if not names:
        raise InputError("a stage lacks its unary cues or its edge cues")
    for name in sorted(set(names).difference(known)):
        raise InputError(f"there is no cue {name!r}")
