"""Finding a loss by its name: a built-in one, or a function in the user's own module."""

import sys
from collections.abc import Iterable
from functools import update_wrapper
from importlib import import_module
from pathlib import Path
from typing import Any

from segcli.errors import InputError
from segcli.metrics.losses import LOSSES, Loss, extra_parameters


def load_loss(name: str) -> Loss:
    """`package.module:function` is installed, or lies in the current folder."""
    if name in LOSSES:
        return LOSSES[name]
    module, _, function = name.partition(":")
    if not (module and function):
        raise InputError(f"no loss {name!r}: use {', '.join(LOSSES)} or package.module:function")
    if "" not in sys.path:  # An installed command does not look in the current folder.
        sys.path.append("")
    try:
        loss = _ByName(name, getattr(import_module(module), function))
        extra_parameters(loss)
    except Exception as error:  # The user's module may raise anything.
        raise InputError(f"cannot load the loss {name}: {error}") from error
    return loss


def loss_files(names: Iterable[str]) -> list[Path]:
    """The modules of these losses."""
    modules = (sys.modules.get(name.partition(":")[0]) for name in names if ":" in name)
    return [Path(file) for module in modules if (file := getattr(module, "__file__", None))]


class _ByName:
    """A loss that is pickled as its name, so that a worker finds it as the command did."""

    def __init__(self, name: str, function: Loss) -> None:
        update_wrapper(self, function)
        self._name, self._function = name, function

    def __call__(self, *masks: Any, **extras: Any) -> float:
        return self._function(*masks, **extras)

    def __reduce__(self) -> tuple[Any, ...]:
        return load_loss, (self._name,)
