"""The model that a run of training begins with."""

from dataclasses import replace

from segcli.classifiers import dino
from segcli.classifiers.sam import Sam
from segcli.classifiers.storage import weights_digest
from segcli.model.loading import load_model, model_digest
from segcli.model.model import Model
from segcli.model.names import BUNDLED_MODELS, DEEP, bundled_for
from segcli.training.config import Config


def start_from(config: Config) -> Model:
    """The model that training begins with. Of its fits, only the user's own are saved again."""
    name = bundled_for(config.features) if config.start in (None, "equal") else str(config.start)
    # A deep run's checkpoint is for its new classifier. An earlier one needs its own.
    start = load_model(name, checkpoint=None if config.features == DEEP else config.checkpoint)
    return replace(start, fits={}) if name in BUNDLED_MODELS else start


def start_digest(config: Config, start: Model) -> str:
    """The digest of all the weights that a training run begins with, a new backbone's too.

    The run's networks are fetched first, so that a resumed run finds the digest that it began with.
    """
    kind = str(config.prompt)
    if kind in start.all_fits and isinstance(start.classifier_for(kind), Sam):
        start.prepare([kind])
    if config.features != DEEP:
        return model_digest(start)
    backbone = config.checkpoint or next(iter(start.checkpoints), dino.CHECKPOINT)
    dino.load_backbone(backbone)
    return f"{model_digest(start)} {weights_digest(backbone)}"
