"""Decoding each example once, and holding it in memory for the passes that follow."""

import os
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from segcli.arrays import ClassMap, Ints, Shape
from segcli.errors import InputError
from segcli.imaging.view import View
from segcli.io.datasets.example import FileExample
from segcli.prompts.prompt import Prompt
from segcli.warnings import InputWarning, collecting, warn
from segcli.workers.monitor import Failure, Monitor
from segcli.workers.pool import Workers

_MEMORY = 100_000_000
_MOST_TO_SEND = 4_000_000
"""A worker process decodes a larger JPEG about as fast as it is sent its pixels."""

Part = TypeVar("Part")


class _Held(NamedTuple):
    pickled: bytes
    """Each use unpickles its own copy, so no caller's cache or change stays behind."""
    warnings: list[InputWarning]


@dataclass(frozen=True)
class HeldExample(FileExample):
    """What could not be read is not held, so it fails where it is needed, as it would otherwise."""

    parts: Mapping[str, _Held] = field(default_factory=dict, repr=False, compare=False)

    def view(self) -> View:
        return self._recall("view", super().view)

    def labels(self, shape: Shape) -> ClassMap:
        return self._recall("labels", partial(super().labels, shape))

    def numbers(self, shape: Shape) -> Ints | None:
        numbers = self._recall("numbers", partial(super().numbers, shape))
        return None if numbers is None else numbers.astype(np.int32, copy=False)

    def prompt(self, shape: Shape) -> Prompt:
        return self._recall("prompt", partial(super().prompt, shape))

    def _recall(self, part: str, read: Callable[[], Part]) -> Part:
        if part not in self.parts:
            return read()
        for warning in self.parts[part].warnings:
            warn(*warning)
        return cast(Part, pickle.loads(self.parts[part].pickled))


def memory_for(scheduler: str | None) -> int:
    """Give the bytes to spend. A cluster's workers read the disk, which spares its network."""
    return 0 if scheduler else _MEMORY


def hold(
    examples: Sequence[FileExample], workers: Workers, monitor: Monitor, memory: int
) -> list[FileExample]:
    """Give the same examples: held, until one is too large or `memory` is full, and then not."""
    held, room = [*examples], memory
    tasks = takewhile(lambda _: room > 0, examples)
    outcomes = workers.map(partial(_decoded, memory, os.getpid()), tasks)
    for index, outcome in enumerate(monitor.track(outcomes, len(examples), "Decoding")):
        if isinstance(outcome, Failure):  # The first pass that needs it will report it.
            continue
        room -= memory if outcome is None else _size(outcome)
        if outcome and room >= 0:
            held[index] = _holding(held[index], outcome)
    return held


def _holding(example: FileExample, parts: Mapping[str, _Held]) -> HeldExample:
    own = {each.name: getattr(example, each.name) for each in fields(FileExample)}
    return HeldExample(**own, parts=parts)


def _decoded(memory: int, holder: int, example: FileExample) -> dict[str, _Held] | None:
    """Give None for an example that is too large to hold, or to send to the process `holder`."""
    most = memory if os.getpid() == holder else min(memory, _MOST_TO_SEND)
    parts: dict[str, _Held] = {}

    def keep(part: str, read: Callable[..., Any], *arguments: Shape) -> Any:
        with collecting() as warnings:
            value = read(*arguments)
        parts[part] = _Held(pickle.dumps(value, protocol=5), [*warnings])
        return value

    shape = keep("view", example.view).shape
    numbers = partial(_narrow_numbers, _holding(example, parts))  # It reuses the held labels.
    for part, read in ("labels", example.labels), ("numbers", numbers), ("prompt", example.prompt):
        if _size(parts) <= most:
            with suppress(InputError):
                keep(part, read, shape)
    return parts if _size(parts) <= most else None


def _narrow_numbers(example: FileExample, shape: Shape) -> Ints | None:
    numbers = example.numbers(shape)
    return None if numbers is None else numbers.astype(np.min_scalar_type(numbers.max()))


def _size(parts: Mapping[str, _Held]) -> int:
    return sum(len(each.pickled) for each in parts.values())
