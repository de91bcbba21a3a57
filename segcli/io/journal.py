"""The steps of an unfinished training run, kept beside its model so that it can resume."""

import json
import time
from pathlib import Path

import numpy as np

from segcli.errors import InputError
from segcli.io.atomic import write_text
from segcli.io.overwriting import move_aside
from segcli.io.text import parse_json
from segcli.learning.descent import Estimate

_SECONDS_BETWEEN_SAVES = 2.0


class Journal:
    """`run` identifies the settings and data: steps of any other run are refused."""

    def __init__(self, model: Path, run: str) -> None:
        self.path = model.parent / f"{model.name}.partial"
        self.estimates: list[Estimate] = []
        self._run, self._saved = run, time.monotonic()
        self._is_ours = False  # whatever lies at `path`

    def load(self) -> None:
        """Without a journal there is nothing to replay, and training starts afresh."""
        if not self.path.exists():
            return
        try:
            document = parse_json(self.path.read_bytes())
            run, steps = document["run"], document["steps"]
            estimates = [Estimate(float(loss), np.array(slope, float)) for loss, slope in steps]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.path}: damaged; train without --resume") from error
        if run != self._run:
            raise InputError(f"{self.path}: other settings or data made it; train without --resume")
        self.estimates, self._is_ours = estimates, True

    def add(self, estimate: Estimate) -> None:
        self.estimates.append(estimate)
        if time.monotonic() - self._saved > _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        if not self.estimates:
            return
        if not self._is_ours and self.path.is_file():
            move_aside(self.path)
        self._is_ours = True
        steps = [[loss, gradient.tolist()] for loss, gradient in self.estimates]
        write_text(self.path, json.dumps({"run": self._run, "steps": steps}))
        self._saved = time.monotonic()

    def discard(self) -> None:
        if self._is_ours:
            self.path.unlink(missing_ok=True)
