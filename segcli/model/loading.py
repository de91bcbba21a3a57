"""Loading and saving models. A file of any released format opens as the same model."""

import hashlib
import json
import os
from dataclasses import replace
from functools import lru_cache
from os import PathLike
from pathlib import Path

from segcli.classifiers.storage import weights_digest
from segcli.errors import InputError, naming
from segcli.io.text import parse_json, version_of
from segcli.model import format_1
from segcli.model.format_2 import (
    FORMAT,
    VERSION,
    Contents,
    as_path,
    from_document,
    to_document,
    to_text,
)
from segcli.model.model import Model
from segcli.model.names import BUNDLED_MODELS, DEEP, PRETRAINED, bundled_for

BUNDLED = Path(__file__).with_name("bundled")


def load_model(model: str | PathLike[str] = "local", *, checkpoint: str | None = None) -> Model:
    """A bundled model by name, or a file that `segcli train` or `save` wrote.

    Prompts that the file has no weights for get the bundled ones of the same features.
    `checkpoint` replaces that of SAM, or of a classifier's backbone: a hub name or a folder.
    """
    own = _read(model)
    base = bundled_for(own.features)
    bundled = _read(base) if base in BUNDLED_MODELS and model not in BUNDLED_MODELS else own
    classifiers = {**bundled.classifiers, **own.classifiers}
    for name, each in classifiers.items():
        if checkpoint and each.checkpoint:
            classifiers[name] = replace(each, checkpoint=os.fspath(checkpoint))
    return Model(own.features, own.fits, classifiers, bundled.fits)


def model_text(model: Model) -> str:
    return to_text(model.contents)


def model_digest(model: Model) -> str:
    """A digest that changes with all that changes the model's results, and with nothing else."""
    return _digest(model, tuple(map(weights_digest, model.checkpoints)))


@lru_cache(maxsize=4)
def _digest(model: Model, networks: tuple[str | None, ...]) -> str:
    fits = {kind: replace(fit, record={}) for kind, fit in model.all_fits.items()}
    described = [to_document(replace(model, fits=fits).contents), networks]
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


def model_files(name: str, model: Model) -> list[Path]:
    """All that loading it may read."""
    networks = (file for checkpoint in model.checkpoints for file in Path(checkpoint).glob("*"))
    return [*([] if name in BUNDLED_MODELS else [Path(name)]), *BUNDLED.iterdir(), *networks]


def _read(model: str | PathLike[str]) -> Contents:
    path = BUNDLED / f"{model}.json" if model in BUNDLED_MODELS else as_path(model)
    if not path.is_file() and model in (PRETRAINED, DEEP):
        raise InputError(f"a {model} model must be trained: segcli train DATA --features {model}")
    if not path.is_file():
        raise InputError(
            f"{model}: no such model file; the bundled ones are {', '.join(BUNDLED_MODELS)}"
        )
    with naming(path):
        with naming("damaged, or not a segcli model"):
            document = parse_json(path.read_bytes())
        version = version_of(document, FORMAT, VERSION)
        with naming("damaged" if version == 1 else "damaged, or it needs a newer segcli"):
            return from_document(format_1.upgraded(document) if version == 1 else document)
