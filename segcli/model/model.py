"""A model, and the one path from a picture to its labels: plan, classifier, maps, decoder."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, cast

from segcli.arrays import Bools, ClassMap, Generator
from segcli.classifiers.classifier import Classifier
from segcli.classifiers.registry import CLASSIFIERS
from segcli.decoders.decoder import LOOK, Query
from segcli.decoders.segmentation import Part, Segmentation, union
from segcli.errors import InputError
from segcli.imaging.view import View, as_view
from segcli.io.origin import Review
from segcli.model.fit import Fit
from segcli.model.format_2 import Contents, save_contents
from segcli.model.names import PRETRAINED
from segcli.prompts.checks import checked_prompt
from segcli.prompts.kinds import NONE
from segcli.prompts.objects import ObjectPrompts
from segcli.prompts.prompt import Prompt
from segcli.warnings import warn

if TYPE_CHECKING:
    from segcli.classifiers.pixel_classifier import PixelClassifier

NO_LOOK = (
    "or do without, by a model that has learned the object's look from your masks: "
    "segcli train DATA -o mine.json"
)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `load_model` and `train` give. A picture is a PIL image or an array."""

    features: str
    """The bundled model whose cues it began with."""
    fits: Mapping[str, Fit]
    """A trained decoder for each kind of prompt. The empty prompt's kind is "none"."""
    classifiers: Mapping[str, Classifier] = field(default_factory=dict)
    """The classifiers that those decoders name. A pixel classifier carries its plan."""
    borrowed: Mapping[str, Fit] = field(default_factory=dict)
    """The bundled model's fits, which answer the kinds of prompt that it was not trained for."""

    def __repr__(self) -> str:
        return f"<segcli model with {self.features} features, trained for {', '.join(self.fits)}>"

    def open(self, picture: Any) -> "Session":
        """Keep a picture ready for several prompts."""
        return Session(self, as_view(picture))

    def segment(self, picture: Any, prompt: Prompt | None = None) -> Segmentation:
        """Decode at the posterior's mean. Each box gives one object of the mask."""
        view = as_view(picture)
        if len(checked_prompt(prompt, view.shape).boxes) < 2:
            part = next(self.parts(view, prompt))
            return replace(part.alone() if part.prompt.boxes else part.found, image=view.image)

        @cache
        def repeated() -> Segmentation:
            """A thousand objects' cuts would fill the memory, so a confidence map repeats them."""
            return union(self.parts(view, prompt), view.shape, confidence=True)

        return replace(
            union(self.parts(view, prompt), view.shape),
            find_confidence=lambda: repeated().label_confidence,
            find_scored=lambda: repeated().all_objects,
            image=view.image,
        )

    def sample(self, picture: Any, prompt: Prompt | None, rng: Generator) -> Bools | ClassMap:
        """The mask, or the map of classes, for weights that are drawn from the posterior."""
        if not hasattr(rng, "gamma"):
            raise InputError(f"rng must be a NumPy generator, such as default_rng(0), not {rng!r}")
        view = as_view(picture)
        found = union(self.parts(view, prompt, rng), view.shape)
        return found.labels if found.classes else found.mask

    def parts(
        self, view: View, prompt: Prompt | None, rng: Generator | None = None
    ) -> Iterator[Part]:
        """The labels for each box in turn, or else those of the whole picture."""
        prompts = ObjectPrompts(checked_prompt(prompt, view.shape))
        for index in range(len(prompts)):
            query = Query(view, *prompts.nearby(index, view.shape))
            fit = self.fit_for(query.prompt.kind).for_query(query)
            if name := fit.decoder.classifier:
                query = replace(query, maps=self.classifiers[name].maps(view, prompts[index]))
            valid = (
                view.valid if view.valid is None or len(prompts) == 1 else view.valid[query.window]
            )
            yield Part(query.window, query.prompt, fit.decode(query, rng).within(valid))

    def review(self, view: View, found: Segmentation) -> Review | None:
        """How far to trust what it `found` with no prompt. Older models cannot say."""
        reviewer = self.fits[NONE].reviewer if NONE in self.fits else None
        if not (reviewer and (signals := found.find_signals())):
            return None
        scores = reviewer.novelty.scores(self.classifier.describe(view))
        loss = round(reviewer.expected_loss(signals, scores[0]), 4)
        return Review(loss, reviewer.novelty.cause(scores))

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as one JSON file, whole or not at all."""
        save_contents(path, self.contents)

    def prepare(self, kinds: Collection[str], name: str | None = None) -> None:
        """Fail now if it cannot answer these kinds of prompt, and not once for each picture.

        Given the model's `name`, also warn of the kinds that it was not trained for.
        """
        for classifier in filter(None, map(self.classifier_for, kinds)):
            classifier.prepare()
        for kind in sorted(set(kinds) - self.fits.keys()) if name else ():
            warn(name, f"not trained for {kind} prompts, so the bundled weights are used")

    def fit_for(self, kind: str) -> Fit:
        if fit := self.fits.get(kind) or self.borrowed.get(kind):
            return fit
        if kind == NONE:
            raise InputError(
                f"no prompt: give a trimap, a box, scribbles, a click or a prior; {NO_LOOK}"
            )
        raise InputError(f"the {self.features} features take no {kind}; use local")

    def classifier_for(self, kind: str) -> Classifier | None:
        name = self.fit_for(kind).decoder.classifier
        return None if name is None else self.classifiers[name]

    @property
    def classifier(self) -> "PixelClassifier":
        """The classifier that answers the empty prompt."""
        return cast("PixelClassifier", self.classifier_for(NONE))

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of a result's labels. There are none unless it was trained with classes."""
        return self.classifier.classes if NONE in self.fits else ()

    @property
    def all_fits(self) -> dict[str, Fit]:
        return dict(sorted({**self.borrowed, **self.fits}.items()))

    @property
    def checkpoints(self) -> list[str]:
        """The checkpoints of the networks that it can run."""
        return [each.checkpoint for each in self.classifiers.values() if each.checkpoint]

    @property
    def runs_pytorch(self) -> bool:
        """Such a network does best in one process, with all the cores."""
        networks = (each for each in self.classifiers.values() if each.checkpoint)
        return any(CLASSIFIERS.name_of(each) != PRETRAINED for each in networks)

    @property
    def contents(self) -> Contents:
        return Contents(self.features, self.fits, self.classifiers)

    def with_fit(self, kind: str, fit: Fit) -> Self:
        return replace(self, fits={**self.fits, kind: fit})

    def with_classifier(self, classifier: "PixelClassifier") -> Self:
        return replace(self, classifiers={**self.classifiers, LOOK: cast(Classifier, classifier)})


@dataclass(frozen=True, eq=False)
class Session:
    """One open picture. Its view keeps what no prompt changes, such as SAM's embedding."""

    model: Model
    view: View

    def segment(self, prompt: Prompt | None = None) -> Segmentation:
        return self.model.segment(self.view, prompt)

    def sample(self, prompt: Prompt | None, rng: Generator) -> Bools | ClassMap:
        return self.model.sample(self.view, prompt, rng)
