"""The model that a run of training begins with."""

from dataclasses import replace

from segcli.classifiers.dino import CHECKPOINT
from segcli.classifiers.pytorch import torch_device
from segcli.classifiers.sam import Sam
from segcli.classifiers.storage import fetch_checkpoint
from segcli.model.loading import load_model, model_digest
from segcli.model.model import Model
from segcli.model.names import BACKBONE_FEATURES, BUNDLED_MODELS, DEEP, bundled_for
from segcli.training.config import Config


def start_from(config: Config) -> Model:
    """The model that training begins with. Of its fits, only the user's own are saved again."""
    name = bundled_for(config.features) if config.start in (None, "equal") else str(config.start)
    # A backbone's checkpoint is for the new classifier. An earlier one needs its own.
    is_for_start = config.features not in BACKBONE_FEATURES
    start = load_model(name, checkpoint=config.checkpoint if is_for_start else None)
    return replace(start, fits={}) if name in BUNDLED_MODELS else start


def start_digest(config: Config, start: Model) -> str:
    """The digest of all the weights that a training run begins with, a deep backbone's too.

    The run's networks are fetched first, so that a resumed run finds the digest that it began with.
    """
    kind = str(config.prompt)
    if kind in start.all_fits and isinstance(start.classifier_for(kind), Sam):
        start.prepare([kind])
    if config.features != DEEP:
        return model_digest(start)
    torch_device()  # Nothing is downloaded that could not be used.
    backbone = config.checkpoint or next(iter(start.checkpoints), CHECKPOINT)
    return f"{model_digest(start)} {fetch_checkpoint(backbone).digest}"
