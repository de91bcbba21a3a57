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
from segcli.errors import InputError

_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


class Family(NamedTuple):
    title: str
    extra: str
    """The part of segcli that installs what it needs."""
    library: str
    """What it needs beside PyTorch."""
    read: Callable[[Path, Any], Any]
    """From a checkpoint's folder and a device to the network."""


@contextmanager
def _uncollected() -> Iterator[None]:
    """The libraries make half a million lasting objects. Searching them for garbage, again and
    again as they load and then at the exit, would take longer than the network does."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def find_checkpoint(family: Family, name: str) -> Checkpoint:
    """The weights that a hub name or a folder holds now. This says what to install, if anything."""
    _import_libraries(family)
    with _loading(name):
        return fetch_checkpoint(name)


@lru_cache(maxsize=4)
@_uncollected()
def load_pretrained(family: Family, checkpoint: Checkpoint) -> Any:
    """Frozen, and on a GPU if there is one."""
    device = _device()
    with _loading(checkpoint.name):
        return family.read(checkpoint.folder, device)


def _import_libraries(family: Family) -> None:
    os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")  # Apple's lacks a few operations
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # for sums in a fixed order
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():  # elsewhere PyTorch would warn
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # large pages, so far fewer faults
    try:
        for library in ("torch", family.library):
            if not sys.modules.get(library):
                with _uncollected():
                    import_module(library)
    except ImportError as error:
        raise InputError(
            f"{family.title} needs the {family.extra} extra: "
            f'run pip install ".[{family.extra}]" in the segcli checkout'
        ) from error


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub, its HTTP client and safetensors share no base class
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{name}: cannot load this checkpoint; check the name and the connection, "
            f"or pass a downloaded folder as --checkpoint ({cause})"
        ) from error


def as_tensor(colours: Floats, device: Any) -> Any:
    """(height, width, 3) from 0 to 1, standardised as both networks saw ImageNet."""
    import torch

    return torch.tensor((colours - _MEAN) / _DEVIATION, dtype=torch.float32, device=device)


def _device() -> Any:
    import torch

    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    present = [*filter(found.get, found), "cpu"]
    name = os.environ.get("SEGCLI_DEVICE") or present[0]
    if name not in present:
        raise InputError(f"SEGCLI_DEVICE is {name}, but PyTorch finds only {', '.join(present)}")
    return torch.device(name)
