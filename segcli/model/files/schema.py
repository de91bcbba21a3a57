"""Model format 2, and how it maps to a `Model`. docs/models.md describes each key.

A key that is not known here may change a mask, so it is refused and never passed over.
"""

from collections.abc import Collection
from dataclasses import asdict, fields
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from segcli.arrays import Floats
from segcli.classifiers import CLASSIFIERS, Classifier
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.cues.registry import EDGE_CUES, UNARY_CUES
from segcli.cues.scene import Detail
from segcli.errors import InputError, naming
from segcli.imaging.fingerprint import Fingerprint
from segcli.io.text import typed
from segcli.learning import posteriors
from segcli.learning.posteriors import Posterior, Product
from segcli.model.cascade import Cascade, Fit, Pixels, Settings, Share, Stage
from segcli.model.files.arrays import decode_array, encode_array
from segcli.model.model import Model
from segcli.model.potts import class_cues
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


class _Entry(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class _Weights(_Entry):
    cues: Annotated[tuple[str, ...], Meta(min_length=1)]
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


class _Small(_Entry):
    pixels: Pixels
    fit: _Fit


class _Model(_Entry):
    format: str
    version: int
    features: str
    prompts: Annotated[dict[str, _Fit], Meta(min_length=1)]
    appearances: dict[str, dict[str, Any]]


def to_document(model: Model) -> dict[str, Any]:
    fits = {kind: _fit_entry(fit) for kind, fit in model.fits.items()}
    appearances = {name: _appearance_entry(name, each) for name, each in model.appearances.items()}
    entry = _Model(FORMAT, VERSION, model.features, fits, appearances)
    return dict(msgspec.to_builtins(entry, enc_hook=encode_array))


def from_document(document: Any) -> Model:
    entry = typed(document, _Model)
    appearances = {name: _appearance(name, each) for name, each in entry.appearances.items()}
    for kind, fit in entry.prompts.items():
        if kind not in (*KINDS, NONE):
            raise InputError(f"there is no kind of prompt {kind!r}")
        if fit.appearance not in (None, *appearances):
            raise InputError(f"appearances lacks {fit.appearance!r}")
    fits = {kind: _fit(fit, UNARY_CUES) for kind, fit in entry.prompts.items() if kind != NONE}
    if unprompted := entry.prompts.get(NONE):
        fits[NONE] = _unprompted_fit(unprompted, appearances.get(str(unprompted.appearance)))
    return Model(entry.features, {kind: fits[kind] for kind in entry.prompts}, appearances)


def _unprompted_fit(entry: _Fit, look: Classifier | None) -> Fit:
    if not isinstance(look, PixelClassifier):
        raise InputError("its cut for no prompt has no look")
    cues = class_cues(look.count)
    if [stage.unaries.cues for stage in entry.stages] != [cues]:
        raise InputError(f"its cut for no prompt must be one stage that weighs {', '.join(cues)}")
    return _fit(entry, cues)


def _fit_entry(fit: Fit) -> _Fit:
    cascade, stages = fit.cascade, []
    for stage, product, heat in zip(cascade.stages, fit.posteriors, fit.temperatures, strict=True):
        unaries, edges = map(_weights_entry, (stage.unaries, stage.edges), product.parts)
        detail = None if stage.detail == Detail() else stage.detail
        stages.append(_Stage(stage.pixels, stage.band, heat, unaries, edges, detail))
    small = _Small(fit.small[0], _fit_entry(fit.small[1])) if fit.small else None
    return _Fit(cascade.appearance, cascade.settings, stages, dict(fit.record), small)


def _fit(entry: _Fit, unary_cues: Collection[str]) -> Fit:
    if entry.stages[0].band is not None:
        raise InputError("its first stage has a band, but no earlier cut for it to follow")
    for key, sort in _TRAINED_ON.items():
        with naming(key):
            typed(entry.training.get(key, []), sort)
    stages = (
        Stage(s.unaries.cues, s.edges.cues, s.pixels, s.band, s.detail or Detail())
        for s in entry.stages
    )
    products = (
        Product((_posterior(each.unaries, unary_cues), _posterior(each.edges, EDGE_CUES)))
        for each in entry.stages
    )
    cascade = Cascade(tuple(stages), entry.settings, entry.appearance)
    temperatures = tuple(stage.temperature for stage in entry.stages)
    return Fit(cascade, tuple(products), temperatures, entry.training, _small(entry, unary_cues))


def _small(entry: _Fit, unary_cues: Collection[str]) -> tuple[int, Fit] | None:
    if entry.small is None:
        return None
    if entry.small.fit.appearance or entry.small.fit.small:
        raise InputError("a fit for small objects can have no appearance, and no smaller fit")
    return entry.small.pixels, _fit(entry.small.fit, unary_cues)


def _weights_entry(cues: tuple[str, ...], posterior: Any) -> _Weights:
    def by_cue(values: Floats) -> dict[str, float]:
        return dict(zip(cues, values.tolist(), strict=True))

    family = next(name for name, (kind, _) in _FAMILIES.items() if type(posterior) is kind)
    entry = _Weights(cues, family, by_cue(posterior.mean))
    if width := _FAMILIES[family][1]:
        entry.prior_mean = by_cue(posterior.prior_mean)
        setattr(entry, width, getattr(posterior, width))
    return entry


def _posterior(entry: _Weights, registry: Collection[str]) -> Posterior:
    for cue in sorted({*entry.cues, *entry.mean}.difference(registry)):
        raise InputError(f"there is no cue {cue!r}")
    if entry.posterior not in _FAMILIES:
        raise InputError(f"there is no posterior {entry.posterior!r}")
    kind, width = _FAMILIES[entry.posterior]

    def vector(key: str) -> Floats:
        weights = getattr(entry, key) or {}
        if sorted(weights) != sorted(entry.cues):
            raise InputError(f"a {key} must hold one weight for each of {', '.join(entry.cues)}")
        if width != "spread" and weights[lowest := min(weights, key=weights.__getitem__)] <= 0:
            raise InputError(f"the {key} of {lowest} is not positive")
        return np.array([weights[cue] for cue in entry.cues])

    if width and getattr(entry, width) is None:
        raise InputError(f"a {entry.posterior} posterior lacks its {width}")
    rest = (vector("prior_mean"), getattr(entry, width)) if width else ()
    posterior: Posterior = kind(vector("mean"), *rest)
    return posterior


def _appearance_entry(name: str, appearance: Classifier) -> dict[str, Any]:
    """It says what type it is, unless its name does."""
    own = next(key for key, sort in CLASSIFIERS.items() if isinstance(appearance, sort))
    settings = {_STORED_AS.get(k, k): v for k, v in asdict(appearance).items() if v is not None}
    return ({} if own == name.partition(":")[0] else {"type": own}) | settings


def _appearance(name: str, entry: dict[str, Any]) -> Classifier:
    own = str(entry.pop("type", name.partition(":")[0]))
    if (sort := CLASSIFIERS.get(own)) is None:
        raise InputError(f"there is no appearance model {own!r}")
    names = {_STORED_AS.get(each.name, each.name): each.name for each in fields(sort)}
    for key in entry.keys() - names.keys():
        raise InputError(f"{name} has no setting {key!r}")
    with naming(name):
        return typed({names[key]: each for key, each in entry.items()}, sort, dec_hook=decode_array)
