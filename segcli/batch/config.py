"""A training config, from a TOML file, from flags or from Python's keywords."""

import difflib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from segcli.errors import InputError, naming
from segcli.io.text import read_toml, typed
from segcli.training.config import Config
from segcli.warnings import warn

_MOST_DIGITS = 100


def read_config(path: Path | None, flags: Mapping[str, Any]) -> Config:
    """A flag that is not None overrides the file, which overrides the default."""
    given = {key: value for key, value in flags.items() if value is not None}
    if path is None:
        return _config(given)
    with naming(path):
        return _config(read_toml(path) | given)


def _config(settings: dict[str, Any]) -> Config:
    if settings.pop("warm_start", False):  # Configs of earlier releases may hold this key.
        warn("warm_start", "has no effect, since learning now starts from the given weights")
    known = [field.name for field in fields(Config)]
    for key in settings.keys() - known:
        close = difflib.get_close_matches(key, known, n=1, cutoff=0.75)
        hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
        raise InputError(f"unknown key {key[:50]!r}; {hint}")
    for key, value in settings.items():
        if isinstance(value, int) and abs(value) >= 10**_MOST_DIGITS:
            raise InputError(f"{key} has more than {_MOST_DIGITS} digits")
    implied = {"features": "paper"} if settings.get("method") == "fixed" else {}
    return typed(implied | settings, Config)
