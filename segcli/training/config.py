"""How to train: the settings, with their defaults and limits. `--help` imports this."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from segcli.errors import InputError
from segcli.model.names import AUTO, BACKBONE_FEATURES, BUNDLED_MODELS, DEEP, PRETRAINED
from segcli.prompts.kinds import KINDS, NONE

_POSTERIORS = ("gamma", "gaussian", "logistic")
CHOICES = {
    "prompt": (*KINDS, NONE),
    "features": (*BACKBONE_FEATURES, *BUNDLED_MODELS),
    "method": (
        "pac-bayes", "ssvm-hamming", "ssvm-zero", "perturb-and-map", "fixed", "pac-bayes-lp",
    ),
    "mixed": ("ignore", "background", "foreground"),
    "unary_posterior": _POSTERIORS,
    "edge_posterior": _POSTERIORS,
    "gamma_prior": ("gamma", "half-normal"),
    "update": ("adam", "paper"),
}  # fmt: skip


@dataclass(frozen=True)
class Config:
    """docs/train.md explains each key. None means that the other settings decide."""

    prompt: str | None = None
    features: str = AUTO
    checkpoint: str | None = None
    look: bool | None = None
    photos: bool | None = None
    separate: bool | None = None
    channels: tuple[Annotated[int, Meta(ge=1, le=10**4)], ...] = ()
    quick: bool = False
    extra_cues: tuple[str, ...] = ()
    decoder: str | None = None
    method: str = "pac-bayes"
    loss: str | None = None
    mixed: str = "ignore"
    iterations: Annotated[int, Meta(ge=0, le=10**6)] = 250
    steps: Annotated[int, Meta(ge=1, le=10**7)] | None = None
    seed: Annotated[int, Meta(ge=0)] = 0
    start: str | None = None
    simulations: Annotated[int, Meta(ge=0, le=100)] | None = None
    unary_posterior: str = "gamma"
    edge_posterior: str | None = None
    gamma_prior: str = "gamma"
    shape: Annotated[float, Meta(ge=0.1, le=1e6)] | None = None
    spread: Annotated[float, Meta(ge=1e-6, le=1e6)] = 0.3
    update: str = "adam"
    draws: Annotated[int, Meta(ge=1, le=1000)] | None = None
    rate: Annotated[float, Meta(ge=1e-9, le=1e3)] | None = None
    delay: Annotated[float, Meta(ge=1, le=1e9)] | None = None
    kl_weight: Annotated[float, Meta(ge=0, le=1e6)] | None = None
    certify: bool = False

    def __post_init__(self) -> None:
        for key, choices in CHOICES.items():
            if (value := getattr(self, key)) not in (None, *choices):
                raise InputError(f"{key} must be one of {', '.join(choices)}, not {value!r}")
        if self.edge_posterior not in (None, "gamma") and self.method != "pac-bayes-lp":
            raise InputError(
                f"a {self.edge_posterior} edge_posterior draws negative edge weights, which a "
                "graph cut cannot take; use gamma, or the method pac-bayes-lp"
            )
        if self.certify and not self.method.startswith("pac-bayes"):
            raise InputError(
                f"{self.method} has no posterior to certify; use pac-bayes, or eval --certify"
            )
        if self.method == "fixed" and (self.features != "paper" or self.extra_cues):
            raise InputError("the method fixed has weights for the paper's features alone")
        if self.features == "paper" and (self.look or self.prompt == NONE):
            raise InputError("the paper's features have no look, so they need a prompt; use local")
        if self.prompt == NONE and (self.look is False or self.extra_cues):
            raise InputError("with no prompt, a model needs its look and takes no extra_cues")
        if self.features in (PRETRAINED, DEEP) and self.look is False:
            raise InputError(
                f"the {self.features} features are a look; to do without one, use local"
            )
        if self.separate and (self.look is False or self.features == "paper"):
            raise InputError(
                "separating objects needs a look; use the auto, local, pretrained or deep features"
            )
        if len({*self.channels}) < len(self.channels):
            raise InputError("channels names one twice")
        if self.steps and self.features != DEEP:
            raise InputError("steps are those of --features deep; a cut's are called iterations")
