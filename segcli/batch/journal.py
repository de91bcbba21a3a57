"""The steps of an unfinished training run, kept beside its model so that it can resume."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from time import monotonic

import msgspec
import numpy as np

from segcli.batch.losses import loss_files
from segcli.errors import InputError
from segcli.io.atomic import write_text
from segcli.io.datasets.example import FileExample
from segcli.io.overwriting import move_aside
from segcli.io.text import parse_json, typed
from segcli.learning.descent import SampledGradient
from segcli.model.model import Model
from segcli.model.stored_arrays import decode_array, encode_array
from segcli.training.config import Config
from segcli.training.progress import NetworkState, Progress
from segcli.training.start import start_digest

_SECONDS_BETWEEN_SAVES = 2.0


class _Saved(msgspec.Struct, array_like=True):
    run: str
    steps: list[tuple[float, list[float]]]
    network: NetworkState = {}
    backbone: str | None = None


class Journal(Progress):
    """`run` identifies the settings and data: steps of any other run are refused."""

    def __init__(self, model: Path, run: str) -> None:
        super().__init__()
        self.path = model.parent / f"{model.name}.partial"
        self._run, self._saved = run, monotonic()
        self._is_ours = False  # A file that lies at `path` already is another run's.

    def load(self) -> None:
        """Without a journal there is nothing to replay, and training starts afresh."""
        if not self.path.exists():
            return
        try:
            saved = typed(parse_json(self.path.read_bytes()), _Saved, dec_hook=decode_array)
        except InputError as error:
            raise InputError(f"{self.path}: damaged; train without --resume") from error
        if saved.run != self._run:
            raise InputError(f"{self.path}: other settings or data made it; train without --resume")
        self.steps = [SampledGradient(loss, np.array(gradient)) for loss, gradient in saved.steps]
        self.network, self.backbone, self._is_ours = saved.network, saved.backbone, True

    def add(self, step: SampledGradient) -> None:
        super().add(step)
        self._save_if_due()

    def keep(self, network: NetworkState) -> None:
        super().keep(network)
        self._save_if_due()

    def _save_if_due(self) -> None:
        if monotonic() - self._saved > _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        if not (self.steps or self.network):
            return
        if not self._is_ours and self.path.is_file():
            move_aside(self.path)
        self._is_ours = True
        steps = [(float(loss), gradient.tolist()) for loss, gradient in self.steps]
        saved = _Saved(self._run, steps, self.network, self.backbone)
        write_text(self.path, msgspec.json.encode(saved, enc_hook=encode_array).decode())
        self._saved = monotonic()

    def discard(self) -> None:
        if self._is_ours:
            self.path.unlink(missing_ok=True)


def run_digest(
    examples: Sequence[FileExample], config: Config, start: Model, held_out: float
) -> str:
    """It changes with the settings, the starting model, the files and the share held out."""
    files = [
        *(file for example in examples for file in example.files),
        *loss_files(filter(None, [config.loss])),
    ]
    times = [file.stat().st_mtime_ns if file.exists() else None for file in files]
    return hashlib.sha256(
        ascii((examples, config, held_out, times, start_digest(config, start))).encode()
    ).hexdigest()
