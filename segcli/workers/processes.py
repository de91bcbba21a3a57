"""Worker processes on this machine."""

import os
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from loky import BrokenProcessPool, ProcessPoolExecutor

from segcli.workers.children import deaf_to_ctrl_c, follow
from segcli.workers.interpreter import tune

# loky replaces a worker whose memory has grown, as after a large photo, and warns of doing so.
warnings.filterwarnings("ignore", "A worker stopped while some jobs")


def _begin(parent: int) -> None:
    follow(parent)
    tune()


class Processes:
    """An executor for each worker: one death breaks a shared executor, with all its tasks."""

    def __init__(self, jobs: int, environment: dict[str, str]) -> None:
        self._jobs = jobs
        self._environment = environment
        self._latest: dict[Any, Future[Any]] = {}  # of each executor

    def size(self) -> int:
        return self._jobs

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        for executor in [executor for executor, last in self._latest.items() if last.done()]:
            try:
                self._latest[executor] = executor.submit(function, *arguments)
                return self._latest[executor]
            except BrokenProcessPool:
                del self._latest[executor]
        executor = ProcessPoolExecutor(
            1, initializer=_begin, initargs=(os.getpid(),), env=self._environment
        )
        with deaf_to_ctrl_c():
            self._latest[executor] = executor.submit(function, *arguments)
        return self._latest[executor]

    def wait(self, running: Iterable[Future[Any]]) -> set[Future[Any]]:
        return wait(running, return_when=FIRST_COMPLETED).done

    def close(self) -> None:
        for executor, last in self._latest.items():
            executor.shutdown(kill_workers=not last.done())
