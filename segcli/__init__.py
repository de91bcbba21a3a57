"""Cut objects out of pictures with a graph cut that learns from examples.

The public names are those below, and those of `segcli.inference` that docs/inference.md lists.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segcli.api import evaluate, measure, train
    from segcli.errors import InputError
    from segcli.io.images.arrays import as_picture
    from segcli.model.loading import load_model
    from segcli.prompts.boxes import Box
    from segcli.prompts.prompt import Click, Prompt

__all__ = [
    "Box",
    "Click",
    "InputError",
    "Prompt",
    "as_picture",
    "evaluate",
    "load_model",
    "measure",
    "train",
]

_HOMES = {"Box": "prompts.boxes", "Click": "prompts.prompt", "Prompt": "prompts.prompt"}
_HOMES |= {"InputError": "errors", "load_model": "model.loading", "as_picture": "io.images.arrays"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `segcli --help` does not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'segcli' has no attribute {name!r}")
    return getattr(import_module(f"segcli.{_HOMES.get(name, 'api')}"), name)
