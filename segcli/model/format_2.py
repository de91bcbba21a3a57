"""Model format 2, and how it maps to the parts of a model. docs/models.md describes each key.

A key that is not known here may change a mask, so it is refused and never passed over.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta, Struct

from segcli.arrays import Floats
from segcli.classifiers.classifier import Classifier
from segcli.classifiers.registry import CLASSIFIERS
from segcli.cues.scene import Detail
from segcli.decoders.decoder import Pixels, Settings, Share, Stage
from segcli.decoders.registry import DECODERS
from segcli.errors import InputError, naming
from segcli.imaging.fingerprint import Fingerprint
from segcli.io.atomic import write_text
from segcli.io.text import typed
from segcli.learning import posteriors
from segcli.learning.posteriors import Posterior, Product
from segcli.model.fit import Fit
from segcli.model.names import BUNDLED_MODELS
from segcli.model.reviewer import Reviewer
from segcli.model.stored_arrays import decode_array, encode_array
from segcli.prompts.kinds import KINDS, NONE

FORMAT, VERSION = "segcli-model", 2

_FAMILIES: dict[str, tuple[Any, str | None]] = {
    "gamma": (posteriors.Gamma, "shape"),
    "gamma-half-normal": (posteriors.GammaUnderHalfNormal, "shape"),
    "gaussian": (posteriors.Gaussian, "spread"),
    "logistic": (posteriors.Logistic, "spread"),
    "point": (posteriors.Point, None),
}
"""A posterior's name in a file: its class, and the parameter that sets its width."""

_STORED_AS = {"plan": "framing"}
_TRAINED_ON: dict[str, Any] = {
    "images": list[str],
    "start_images": list[str],
    "fingerprints": list[Fingerprint],
}

_Number = Annotated[float, Meta(gt=-1e12, lt=1e12)]
_Positive = Annotated[float, Meta(gt=0, lt=1e12)]


class Contents(NamedTuple):
    """All that a model file holds."""

    features: str
    fits: Mapping[str, Fit]
    classifiers: Mapping[str, Classifier]


class _Entry(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class _Weights(_Entry):
    cues: tuple[str, ...]
    posterior: str
    mean: dict[str, _Number]
    prior_mean: dict[str, _Number] | None = None
    shape: _Positive | None = None
    spread: _Positive | None = None


class _Stage(_Entry):
    pixels: Pixels
    band: Share | None
    temperature: _Positive
    unaries: _Weights
    edges: _Weights
    detail: Detail | None = None


class _Fit(_Entry):
    appearance: str | None
    settings: Settings
    stages: Annotated[list[_Stage], Meta(min_length=1)]
    training: dict[str, Any]
    small: "_Small | None" = None
    decoder: str | None = None
    review: Any = None


class _Small(_Entry):
    pixels: Pixels
    fit: _Fit


class _Model(_Entry):
    format: str
    version: int
    features: str
    prompts: Annotated[dict[str, _Fit], Meta(min_length=1)]
    appearances: dict[str, dict[str, Any]]


def save_contents(path: str | PathLike[str], contents: Contents) -> None:
    if path in (*BUNDLED_MODELS, "equal"):
        raise InputError(f"the name {path} is taken; use {path}.json")
    write_text(as_path(path), to_text(contents))


def as_path(given: Any) -> Path:
    if not isinstance(given, str | PathLike):
        raise InputError(f"a model's file must be given as a path, not as {type(given).__name__}")
    return Path(given)


def to_text(contents: Contents) -> str:
    return json.dumps(to_document(contents), indent=1, allow_nan=False) + "\n"


def to_document(contents: Contents) -> Any:
    fits = {kind: _fit_entry(kind, fit) for kind, fit in contents.fits.items()}
    classifiers = {name: _classifier_entry(name, e) for name, e in contents.classifiers.items()}
    entry = _Model(FORMAT, VERSION, contents.features, fits, classifiers)
    return msgspec.to_builtins(entry, enc_hook=encode_array)


def from_document(document: Any) -> Contents:
    entry = typed(document, _Model)
    classifiers = {name: _classifier(name, each) for name, each in entry.appearances.items()}
    fits = {kind: _fit(kind, fit, classifiers) for kind, fit in entry.prompts.items()}
    return Contents(entry.features, fits, classifiers)


def _usual_decoder(kind: str) -> str:
    """The decoder of an entry that names none."""
    return "potts" if kind == NONE else "cascade"


def _fit_entry(kind: str, fit: Fit) -> _Fit:
    decoder, stages = fit.decoder, []
    for stage, product, heat in zip(decoder.stages, fit.posteriors, fit.temperatures, strict=True):
        unaries, edges = map(_weights_entry, (stage.unaries, stage.edges), product.parts)
        detail = None if stage.detail == Detail() else stage.detail
        stages.append(_Stage(stage.pixels, stage.band, heat, unaries, edges, detail))
    small = _Small(fit.small[0], _fit_entry(kind, fit.small[1])) if fit.small else None
    name = None if DECODERS.name_of(decoder) == _usual_decoder(kind) else DECODERS.name_of(decoder)
    record = dict(fit.record)
    return _Fit(decoder.classifier, decoder.settings, stages, record, small, name, fit.reviewer)


def _fit(kind: str, entry: _Fit, classifiers: Mapping[str, Classifier]) -> Fit:
    if kind not in (*KINDS, NONE):
        raise InputError(f"there is no kind of prompt {kind!r}")
    if entry.appearance not in (None, *classifiers):
        raise InputError(f"appearances lacks {entry.appearance!r}")
    for key, sort in _TRAINED_ON.items():
        with naming(key):
            typed(entry.training.get(key, []), sort)
    stages = tuple(
        Stage(s.unaries.cues, s.edges.cues, s.pixels, s.band, s.detail or Detail())
        for s in entry.stages
    )
    sort = DECODERS.named(entry.decoder or _usual_decoder(kind))
    decoder = sort(stages, entry.settings, entry.appearance)
    classifier: Any = classifiers.get(entry.appearance or "")
    # Only a pixel classifier has a plan. Its class is not imported, since most prompts need none.
    plan = getattr(classifier, "plan", None)
    decoder.check(plan and classifier.count)
    if decoder.separates and not (plan and plan.objects):
        raise InputError("its decoder of objects names a classifier that knows no objects")
    posteriors = tuple(Product((_posterior(s.unaries), _posterior(s.edges))) for s in entry.stages)
    temperatures = tuple(stage.temperature for stage in entry.stages)
    with naming("review"):
        reviewer = (
            None if entry.review is None else typed(entry.review, Reviewer, dec_hook=decode_array)
        )
    small = _small(kind, entry.small)
    return Fit(decoder, posteriors, temperatures, entry.training, small, reviewer)


def _small(kind: str, entry: _Small | None) -> tuple[int, Fit] | None:
    if entry is None:
        return None
    if entry.fit.appearance or entry.fit.small:
        raise InputError("a fit for small objects can have no appearance, and no smaller fit")
    return entry.pixels, _fit(kind, entry.fit, {})


def _weights_entry(cues: tuple[str, ...], posterior: Any) -> _Weights:
    def by_cue(values: Floats) -> dict[str, float]:
        return dict(zip(cues, values.tolist(), strict=True))

    family = next(name for name, (kind, _) in _FAMILIES.items() if type(posterior) is kind)
    entry = _Weights(cues, family, by_cue(posterior.mean))
    if width := _FAMILIES[family][1]:
        entry.prior_mean = by_cue(posterior.prior_mean)
        setattr(entry, width, getattr(posterior, width))
    return entry


def _posterior(entry: _Weights) -> Posterior:
    for cue in sorted(entry.mean.keys() - entry.cues):
        raise InputError(f"there is no cue {cue!r}")
    if entry.posterior not in _FAMILIES:
        raise InputError(f"there is no posterior {entry.posterior!r}")
    kind, width = _FAMILIES[entry.posterior]

    def vector(key: str) -> Floats:
        weights = getattr(entry, key) or {}
        if sorted(weights) != sorted(entry.cues):
            raise InputError(f"a {key} must hold one weight for each of {', '.join(entry.cues)}")
        for cue in (cue for cue in entry.cues if width != "spread" and weights[cue] <= 0):
            raise InputError(f"the {key} of {cue} is not positive")
        return np.array([weights[cue] for cue in entry.cues])

    if width and getattr(entry, width) is None:
        raise InputError(f"a {entry.posterior} posterior lacks its {width}")
    rest = (vector("prior_mean"), getattr(entry, width)) if width else ()
    posterior: Posterior = kind(vector("mean"), *rest)
    return posterior


def _classifier_entry(name: str, classifier: Classifier) -> dict[str, Any]:
    """The entry says which type of classifier it holds, unless its name does."""
    own = CLASSIFIERS.name_of(classifier)
    settings = {_STORED_AS.get(k, k): v for k, v in asdict(classifier).items() if v is not None}
    return ({} if own == name.partition(":")[0] else {"type": own}) | settings


def _classifier(name: str, entry: dict[str, Any]) -> Classifier:
    sort = CLASSIFIERS.named(str(entry.pop("type", name.partition(":")[0])))
    names = {_STORED_AS.get(each.name, each.name): each.name for each in fields(sort)}
    for key in entry.keys() - names.keys():
        raise InputError(f"{name} has no setting {key!r}")
    with naming(name):
        return typed({names[key]: each for key, each in entry.items()}, sort, dec_hook=decode_array)
