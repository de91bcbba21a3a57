"""Worker processes on this machine."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from typing import Any

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

# loky replaces a worker whose memory has grown, as after a large photo, and warns of doing so.
warnings.filterwarnings("ignore", "A worker stopped while some jobs")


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
            1, initializer=_follow, initargs=(os.getpid(),), env=self._environment
        )
        with _deaf_to_ctrl_c():
            self._latest[executor] = executor.submit(function, *arguments)
        return self._latest[executor]

    def wait(self, running: Iterable[Future[Any]]) -> set[Future[Any]]:
        return wait(running, return_when=FIRST_COMPLETED).done

    def close(self) -> None:
        for executor, last in self._latest.items():
            executor.shutdown(kill_workers=not last.done())


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A process started inside inherits the deafness, so only the parent answers Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _follow(parent: int) -> None:
    """End this worker when its parent is killed, or it would wait for tasks for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
