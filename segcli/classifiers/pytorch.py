"""Importing PyTorch, on first use, and choosing its device."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from segcli.errors import InputError, needing


@contextmanager
def _uncollected() -> Iterator[None]:
    """Hide new objects from the garbage collector. PyTorch makes very many lasting ones, and
    searching those again and again would take longer than running a network."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def import_torch(extra: str, title: str) -> Any:
    """PyTorch, or an error that says which extra of segcli this part needs."""
    os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")  # Apple's lacks some operations.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # It fixes the order of sums.
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():  # Elsewhere PyTorch would warn.
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Large pages fault far less often.
    if not sys.modules.get("torch"):
        with needing(extra, title), _uncollected():
            import_module("torch")
    return sys.modules["torch"]


def torch_device() -> Any:
    """A GPU if there is one."""
    torch = import_torch("deep", "a deep model")
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    present = [*filter(found.get, found), "cpu"]
    name = os.environ.get("SEGCLI_DEVICE") or present[0]
    if name not in present:
        raise InputError(f"SEGCLI_DEVICE is {name}, but PyTorch finds only {', '.join(present)}")
    return torch.device(name)
