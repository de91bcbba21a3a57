"""Loading and saving models. A file of any released format opens as the same model."""

import hashlib
import json
import os
from dataclasses import replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from segcli.classifiers import dino
from segcli.classifiers.sam import Sam
from segcli.classifiers.storage import weights_digest
from segcli.errors import InputError, naming
from segcli.io.atomic import write_text
from segcli.io.text import parse_json, version_of
from segcli.model.files import format_1
from segcli.model.files.schema import FORMAT, VERSION, from_document, to_document
from segcli.model.model import Model
from segcli.training.config import BUNDLED_MODELS, DEEP, Config, bundled_for

BUNDLED = Path(__file__).with_name("bundled")


class Savable(Model):
    """A segmenter that can be saved: what `load_model` and `train` give."""

    def save(self, path: str | PathLike[str]) -> None:
        """As one JSON file, which is written whole or not at all."""
        if path in (*BUNDLED_MODELS, "equal"):
            raise InputError(f"the name {path} is taken; use {path}.json")
        write_text(_path(path), model_text(self))


def load_model(model: str | PathLike[str] = "local", *, checkpoint: str | None = None) -> Savable:
    """A bundled model by name, or a file that `segcli train` or `save` wrote.

    Prompts that the file has no weights for get the bundled ones of the same features.
    `checkpoint` replaces that of SAM, or of a deep look: a hub name or a folder.
    """
    own = _read(model)
    base = bundled_for(own.features)
    bundled = _read(base) if base in BUNDLED_MODELS and model not in BUNDLED_MODELS else own
    appearances = {**bundled.appearances, **own.appearances}
    for name, each in appearances.items():
        if checkpoint and each.checkpoint:
            appearances[name] = replace(each, checkpoint=os.fspath(checkpoint))
    return Savable(own.features, own.fits, appearances, bundled.fits)


def start_from(config: Config) -> Savable:
    """The model that training begins with. Of its fits, only the user's own are saved again."""
    name = bundled_for(config.features) if config.start in (None, "equal") else str(config.start)
    # A deep run's checkpoint is for its new look. An earlier look needs its own.
    start = load_model(name, checkpoint=None if config.features == DEEP else config.checkpoint)
    return replace(start, fits={}) if name in BUNDLED_MODELS else start


def model_text(model: Model) -> str:
    return json.dumps(to_document(model), indent=1, allow_nan=False) + "\n"


def model_digest(model: Model) -> str:
    """Changes with all that changes its results, and not with the record of its training."""
    return _digest(model, tuple(map(weights_digest, model.checkpoints)))


def start_digest(config: Config, start: Model) -> str:
    """The digest of all the weights that a training run begins with, a new look's backbone too.

    The run's networks are fetched first, so that a resumed run finds the digest that it began with.
    """
    kind = str(config.prompt)
    if kind in start.all_fits and isinstance(start.appearance_for(kind), Sam):
        start.prepare([kind])
    if config.features != DEEP:
        return model_digest(start)
    backbone = config.checkpoint or next(iter(start.checkpoints), dino.CHECKPOINT)
    dino.load_backbone(backbone)
    return f"{model_digest(start)} {weights_digest(backbone)}"


@lru_cache(maxsize=4)
def _digest(model: Model, networks: tuple[str | None, ...]) -> str:
    fits = {kind: replace(fit, record={}) for kind, fit in model.all_fits.items()}
    described = [to_document(replace(model, fits=fits)), networks]
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


def model_files(name: str, model: Model) -> list[Path]:
    """All that loading it may read."""
    networks = (file for checkpoint in model.checkpoints for file in Path(checkpoint).glob("*"))
    return [*([] if name in BUNDLED_MODELS else [Path(name)]), *BUNDLED.iterdir(), *networks]


def _read(model: str | PathLike[str]) -> Model:
    """Only what the file holds."""
    path = BUNDLED / f"{model}.json" if model in BUNDLED_MODELS else _path(model)
    if not path.is_file() and model == DEEP:
        raise InputError("a deep model must be trained: segcli train DATA --features deep")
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


def _path(given: Any) -> Path:
    if not isinstance(given, str | PathLike):
        raise InputError(f"a model's file must be given as a path, not as {type(given).__name__}")
    return Path(given)
