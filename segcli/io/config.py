"""How to train: the settings, their defaults and limits, and reading them from TOML."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args

from segcli.errors import InputError, naming
from segcli.io.datasets.sources import PROMPT_KINDS
from segcli.io.text import read_toml

_POSTERIORS = ("gamma", "gaussian", "logistic")
CHOICES = {
    "prompt": PROMPT_KINDS,
    "features": ("paper", "local", "sam"),
    "method": (
        "pac-bayes", "ssvm-hamming", "ssvm-zero", "perturb-and-map", "fixed", "pac-bayes-lp",
    ),
    "mixed": ("ignore", "background", "foreground"),
    "unary_posterior": _POSTERIORS,
    "edge_posterior": _POSTERIORS,
    "gamma_prior": ("gamma", "half-normal"),
    "update": ("adam", "paper"),
}  # fmt: skip
_RANGES = {
    "iterations": (0, 10**6),
    "seed": (0, math.inf),
    "shape": (0.1, 1e6),
    "spread": (1e-6, 1e6),
    "draws": (1, 1000),
    "rate": (1e-9, 1e3),
    "delay": (1, 1e9),
    "kl_weight": (0, 1e6),
    "simulations": (0, 100),
}
_TYPE_NAMES = {int: "a whole number", float: "a number", str: "text in quotes"}


@dataclass(frozen=True)
class Config:
    """docs/train.md explains each key. None means that the other settings decide."""

    prompt: str | None = None
    features: str = "local"
    method: str = "pac-bayes"
    loss: str = "grabcut"
    mixed: str = "ignore"
    iterations: int = 250
    seed: int = 0
    start: str | None = None
    simulations: int | None = None
    unary_posterior: str = "gamma"
    edge_posterior: str | None = None
    gamma_prior: str = "gamma"
    shape: float = 10.0
    spread: float = 0.3
    update: str = "adam"
    draws: int | None = None
    rate: float | None = None
    delay: float | None = None
    kl_weight: float = 1e-5

    def __post_init__(self) -> None:
        for field in fields(self):
            if (value := getattr(self, field.name)) is not None:
                _check(field.name, value, (*get_args(field.type), field.type)[0])
        if self.edge_posterior not in (None, "gamma") and self.method != "pac-bayes-lp":
            raise InputError(
                f"a {self.edge_posterior} edge_posterior draws negative edge weights, which a "
                "graph cut cannot take; use gamma, or the method pac-bayes-lp"
            )
        if self.method == "fixed" and self.features != "paper":
            raise InputError("the method fixed has weights for the paper's features alone")


def _check(key: str, value: Any, kind: Any) -> None:
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise InputError(f"{key} must be {_TYPE_NAMES[kind]}, not {value!r}")
    if key in CHOICES and value not in CHOICES[key]:
        raise InputError(f"{key} must be one of {', '.join(CHOICES[key])}, not {value!r}")
    if key in _RANGES:
        low, high = _RANGES[key]
        if not low <= value <= high:
            raise InputError(f"{key} must be from {low:g} to {high:g}, not {value!r}")


def _config(settings: Mapping[str, Any]) -> Config:
    implied = {"features": "paper"} if settings.get("method") == "fixed" else {}
    return Config(**{**implied, **settings})


def read_config(path: Path | None, flags: Mapping[str, Any]) -> Config:
    """A flag that is not None overrides the file, which overrides the default."""
    given = {key: value for key, value in flags.items() if value is not None}
    if path is None:
        return _config(given)
    with naming(path):
        table = read_toml(path)
        known = [field.name for field in fields(Config)]
        for key in table.keys() - known:
            close = difflib.get_close_matches(key, known, n=1, cutoff=0.75)
            hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
            raise InputError(f"unknown key {key!r}; {hint}")
        return _config(table | given)
