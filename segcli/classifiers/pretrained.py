"""Loading a pretrained network. PyTorch is imported on first use."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segcli.arrays import Floats
from segcli.classifiers.storage import Checkpoint, fetch_checkpoint
from segcli.errors import InputError, needing

_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


class Family(NamedTuple):
    """A kind of pretrained network, and how to read its checkpoints."""

    title: str
    extra: str
    """This extra of segcli installs PyTorch and the `library`."""
    library: str
    read: Callable[[Path, Any], Any]
    """It loads the network in a checkpoint's folder onto a device."""


@contextmanager
def _uncollected() -> Iterator[None]:
    """Hide new objects from the garbage collector. The libraries make half a million lasting ones,
    and searching those again and again would take longer than running the network."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def find_checkpoint(family: Family, name: str) -> Checkpoint:
    """Find the weights of a hub name or a folder, or say what must be installed first."""
    _import_libraries(family.extra, family.title, "torch", family.library)
    with _loading(name):
        return fetch_checkpoint(name)


@lru_cache(maxsize=4)
@_uncollected()
def load_pretrained(family: Family, checkpoint: Checkpoint) -> Any:
    """Load the frozen network, onto a GPU if there is one."""
    device = torch_device()
    with _loading(checkpoint.name):
        return family.read(checkpoint.folder, device)


def _import_libraries(extra: str, title: str, *libraries: str) -> None:
    os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")  # Apple's lacks some operations.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # It fixes the order of sums.
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():  # Elsewhere PyTorch would warn.
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Large pages fault far less often.
    with needing(extra, title):
        for library in libraries:
            if not sys.modules.get(library):
                with _uncollected():
                    import_module(library)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub, its HTTP client and safetensors share no base class.
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{name}: cannot load this checkpoint; check the name and the connection, "
            f"or pass a downloaded folder as --checkpoint ({cause})"
        ) from error


def as_tensor(colours: Floats, device: Any) -> Any:
    """Standardise (height, width, 3) colours from 0 to 1, as both networks were trained."""
    import torch

    return torch.tensor((colours - _MEAN) / _DEVIATION, dtype=torch.float32, device=device)


def torch_device() -> Any:
    """A GPU if there is one."""
    _import_libraries("deep", "a deep model", "torch")
    import torch

    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    present = [*filter(found.get, found), "cpu"]
    name = os.environ.get("SEGCLI_DEVICE") or present[0]
    if name not in present:
        raise InputError(f"SEGCLI_DEVICE is {name}, but PyTorch finds only {', '.join(present)}")
    return torch.device(name)
