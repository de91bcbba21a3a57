"""A cascade and its weights for each kind of prompt: pictures and prompts in, masks out."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

from numpy.random import Generator

from segcli.arrays import Bools, ClassMap
from segcli.classifiers import Classifier
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.errors import InputError
from segcli.model.cascade import LOOK, Fit
from segcli.model.segmentation import Segmentation
from segcli.model.session import Session
from segcli.prompts.kinds import NONE
from segcli.prompts.prompt import Prompt
from segcli.warnings import warn

NO_LOOK = (
    "or do without, by a model that has learned the object's look from your masks: "
    "segcli train DATA -o mine.json"
)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    features: str
    """The bundled model whose cues it began with."""
    fits: Mapping[str, Fit]
    """By the kind of prompt."""
    appearances: Mapping[str, Classifier] = field(default_factory=dict)
    borrowed: Mapping[str, Fit] = field(default_factory=dict)
    """The bundled model's fits, which answer the kinds that it was not trained for."""

    def __repr__(self) -> str:
        return f"<segcli model with {self.features} features, trained for {', '.join(self.fits)}>"

    def open(self, picture: Any) -> Session:
        """For several prompts on one picture, which is a PIL image or an array."""
        return Session(self, picture)

    def segment(self, picture: Any, prompt: Prompt | None = None) -> Segmentation:
        """Cut at the posterior's mean."""
        return self.open(picture).segment(prompt)

    def sample(self, picture: Any, prompt: Prompt | None, rng: Generator) -> Bools | ClassMap:
        """The mask of one draw from the posterior."""
        return self.open(picture).sample(prompt, rng)

    def fit_for(self, kind: str) -> Fit:
        if fit := self.fits.get(kind) or self.borrowed.get(kind):
            return fit
        if kind == NONE:
            raise InputError(
                f"no prompt: give a trimap, a box, scribbles, a click or a prior; {NO_LOOK}"
            )
        raise InputError(f"the {self.features} features take no {kind}; use local")

    def appearance_for(self, kind: str) -> Classifier | None:
        name = self.fit_for(kind).cascade.appearance
        return None if name is None else self.appearances[name]

    @property
    def look(self) -> PixelClassifier:
        """What answers when there is no prompt."""
        return cast(PixelClassifier, self.appearance_for(NONE))

    @property
    def classes(self) -> tuple[str, ...]:
        """The names for a result's labels; none unless it was trained with classes."""
        return self.look.classes if NONE in self.fits else ()

    @property
    def all_fits(self) -> dict[str, Fit]:
        return dict(sorted({**self.borrowed, **self.fits}.items()))

    @property
    def checkpoints(self) -> list[str]:
        """Of the networks that it can run."""
        return [each.checkpoint for each in self.appearances.values() if each.checkpoint]

    def with_fit(self, kind: str, fit: Fit) -> Self:
        return replace(self, fits={**self.fits, kind: fit})

    def with_look(self, look: PixelClassifier) -> Self:
        return replace(self, appearances={**self.appearances, LOOK: cast(Classifier, look)})

    def prepare(self, kinds: Collection[str], name: str | None = None) -> None:
        """Fail now if it cannot answer these kinds of prompt, and not once for each picture."""
        for appearance in filter(None, map(self.appearance_for, kinds)):
            appearance.prepare()
        for kind in sorted(set(kinds) - self.fits.keys()) if name else ():
            warn(name, f"not trained for {kind} prompts, so the bundled weights are used")
