"""Loading a pretrained network through transformers. PyTorch is imported on first use."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from segcli.appearance.storage import is_downloaded
from segcli.arrays import Floats
from segcli.errors import InputError

_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


class Family(NamedTuple):
    title: str
    extra: str
    """The part of segcli that installs what it needs."""
    architecture: str
    """Its class in transformers."""
    model_type: str
    """How the type in its config begins."""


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


@cache
@_uncollected()
def load_pretrained(family: Family, checkpoint: str) -> Any:
    """Frozen, and on a GPU if there is one."""
    os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")  # Apple's lacks a few operations
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # for sums in a fixed order
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError as error:
        raise InputError(
            f"{family.title} needs the {family.extra} extra: "
            f'run pip install ".[{family.extra}]" in the segcli checkout'
        ) from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        is_here = is_downloaded(checkpoint)
        network, report = getattr(transformers, family.architecture).from_pretrained(
            checkpoint, output_loading_info=True, local_files_only=is_here, trust_remote_code=False
        )
        if report["missing_keys"] or not network.config.model_type.startswith(family.model_type):
            raise ValueError(f"it is not a {family.title} model")
    except Exception as error:  # the hub, its HTTP client and safetensors share no base class
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{checkpoint}: cannot load this checkpoint; check the name and the connection, "
            f"or pass a downloaded folder as --checkpoint ({cause})"
        ) from error
    return network.float().to(_device()).eval().requires_grad_(False)


def as_batch(colours: Floats, network: Any) -> Any:
    """(height, width, 3) from 0 to 1, standardised as both networks saw ImageNet."""
    import torch

    pixels = ((colours - _MEAN) / _DEVIATION).transpose(2, 0, 1)
    return torch.tensor(pixels[None], dtype=torch.float32, device=network.device)


def _device() -> Any:
    import torch

    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    present = [*filter(found.get, found), "cpu"]
    name = os.environ.get("SEGCLI_DEVICE") or present[0]
    if name not in present:
        raise InputError(f"SEGCLI_DEVICE is {name}, but PyTorch finds only {', '.join(present)}")
    return torch.device(name)
