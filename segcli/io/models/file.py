"""Model files: small, versioned JSON. The format is described in docs/models.md."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from segcli.appearance.sam_network import checkpoint_version
from segcli.arrays import Floats
from segcli.cues.scene import Cue
from segcli.errors import InputError
from segcli.io.atomic import write_text
from segcli.io.text import parse_json
from segcli.learning import posteriors
from segcli.learning.posteriors import Posterior, Product
from segcli.model.cascade import Stage
from segcli.model.features import FEATURES
from segcli.model.segmenter import Fit, Segmenter

FORMAT, VERSION = "segcli-model", 1
BUNDLED = Path(__file__).with_name("bundled")

_FAMILIES: dict[str, tuple[Any, str | None]] = {
    "gamma": (posteriors.Gamma, "shape"),
    "gamma-half-normal": (posteriors.GammaUnderHalfNormal, "shape"),
    "gaussian": (posteriors.Gaussian, "spread"),
    "logistic": (posteriors.Logistic, "spread"),
    "point": (posteriors.Point, None),
}
"""A posterior's name in a file: its class, and the parameter that sets its width."""
_LARGEST = 1e12


def load_model(model: str | PathLike[str] = "local", *, checkpoint: str | None = None) -> Segmenter:
    """A bundled model by name, or a file that `segcli train` wrote.

    Prompts that the file has no weights for get the bundled ones of the same features.
    `checkpoint` replaces the SAM checkpoint: a hub name or a folder.
    """
    own = read_model(model)
    fits = {**read_model(own.features).fits, **own.fits}
    borrowed = frozenset(fits.keys() - own.fits.keys())
    return Segmenter(own.features, fits, checkpoint or own.checkpoint, borrowed)


def read_model(model: str | PathLike[str]) -> Segmenter:
    """Only what the file holds."""
    path = BUNDLED / f"{model}.json" if model in FEATURES else Path(model)
    if not path.is_file():
        raise InputError(f"{model}: no such model file; the bundled ones are {', '.join(FEATURES)}")
    try:
        document = parse_json(path.read_bytes())
    except InputError as error:
        raise InputError(f"{path}: damaged, or not a segcli model: {error}") from error
    try:
        return _segmenter(document)
    except KeyError as error:
        raise InputError(f"{path}: damaged model: {error} is missing or unknown") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}: damaged model: {error}") from error


def save_model(segmenter: Segmenter, path: Path) -> None:
    write_text(path, model_text(segmenter))


def model_text(segmenter: Segmenter) -> str:
    return json.dumps(_document(segmenter), indent=1, allow_nan=False) + "\n"


@lru_cache(maxsize=4)
def model_digest(segmenter: Segmenter) -> str:
    """Changes with all that changes its results, and not with the record of its training."""
    document = _document(segmenter)
    for fit in document["prompts"].values():
        del fit["training"]
    saved = checkpoint_version(segmenter.checkpoint) if "checkpoint" in document else None
    return hashlib.sha256(json.dumps([document, saved], sort_keys=True).encode()).hexdigest()


def model_files(model: str, checkpoint: str | None = None) -> list[Path]:
    """All that loading it may read."""
    weights = Path(checkpoint).glob("*") if checkpoint else ()
    return [*([] if model in FEATURES else [Path(model)]), *BUNDLED.iterdir(), *weights]


def _document(segmenter: Segmenter) -> dict[str, Any]:
    document: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    document["features"] = segmenter.features
    if segmenter.features == "sam":
        document["checkpoint"] = segmenter.checkpoint
    document["prompts"] = {
        kind: _fit_document(fit, segmenter.stages(kind)) for kind, fit in segmenter.fits.items()
    }
    return document


def _fit_document(fit: Fit, stages: Sequence[Stage]) -> dict[str, Any]:
    documents = [
        {
            "unaries": _posterior_document(posterior.parts[0], stage.unaries),
            "edges": _posterior_document(posterior.parts[1], stage.edges),
            "temperature": temperature,
        }
        for stage, posterior, temperature in zip(
            stages, fit.posteriors, fit.temperatures, strict=True
        )
    ]
    return {"stages": documents, "training": dict(fit.record)}


def _posterior_document(posterior: Any, cues: Sequence[Cue]) -> dict[str, Any]:
    def named(values: Floats) -> dict[str, float]:
        return {cue.__name__: float(value) for cue, value in zip(cues, values, strict=True)}

    family = next(name for name, (kind, _) in _FAMILIES.items() if type(posterior) is kind)
    document = {"posterior": family, "mean": named(posterior.mean)}
    if width := _FAMILIES[family][1]:
        document |= {width: getattr(posterior, width), "prior_mean": named(posterior.prior_mean)}
    return document


def _segmenter(document: Any) -> Segmenter:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("not a segcli model")
    if _number(document["version"], "version") != VERSION:
        raise InputError(
            f"the model has format version {document['version']}, and this segcli reads "
            f"version {VERSION}; upgrade segcli"
        )
    cascades = FEATURES[document["features"]]
    fits = {kind: _fit(fit, cascades[kind]) for kind, fit in document["prompts"].items()}
    if not fits:
        raise ValueError("it holds no weights")
    checkpoint = str(document.get("checkpoint", Segmenter.checkpoint))
    return Segmenter(document["features"], fits, checkpoint)


def _fit(document: Mapping[str, Any], stages: Sequence[Stage]) -> Fit:
    if len(document["stages"]) != len(stages):
        raise ValueError(f"{len(document['stages'])} stages where {len(stages)} belong")
    products = [
        Product((_posterior(cut["unaries"], stage.unaries), _posterior(cut["edges"], stage.edges)))
        for cut, stage in zip(document["stages"], stages, strict=True)
    ]
    temperatures = [_number(cut["temperature"], "temperature") for cut in document["stages"]]
    fit = Fit(tuple(products), tuple(temperatures), dict(document["training"]))
    if not all(isinstance(name, str) for name in fit.seen):
        raise ValueError("the names of its training images are not text")
    return fit


def _posterior(document: Mapping[str, Any], cues: Sequence[Cue]) -> Posterior:
    kind, width = _FAMILIES[document["posterior"]]
    names = [cue.__name__ for cue in cues]

    def vector(key: str) -> Floats:
        if strangers := set(document[key]) - set(names):
            raise KeyError(min(strangers))
        return np.array([_number(document[key][n], n, signed=width == "spread") for n in names])

    rest = (vector("prior_mean"), _number(document[width], width)) if width else ()
    posterior: Posterior = kind(vector("mean"), *rest)
    return posterior


def _number(value: Any, name: str, signed: bool = False) -> float:
    is_number = isinstance(value, int | float) and math.isfinite(value) and abs(value) < _LARGEST
    if not is_number or not (signed or value > 0):
        raise ValueError(f"{name} is {value!r}, not a {'' if signed else 'positive '}number")
    return float(value)
