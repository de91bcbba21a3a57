"""Workers of a Dask scheduler."""

import logging
import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from segcli.errors import InputError

CONNECT_SECONDS = 4
IDLE_SECONDS = 30
"""A run fails once its scheduler has had no worker for this long."""


class Cluster:
    """Dask itself gives a dead worker's tasks to the others."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('--scheduler needs Dask: pip install ".[dask]"') from None
        for name in ("distributed", "distributed.client"):  # We report their errors in one line.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._address = address
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:  # Its type depends on how the address is wrong.
            raise InputError(f"{address}: cannot reach a Dask scheduler there") from error
        self._executor = self._client.get_executor(pure=False)
        self._threads = 0
        self._counted = self._staffed = time.monotonic()
        self._count_threads()

    def size(self) -> int:
        return 2 * max(self._threads, 1)  # A second task in waiting hides the round trip.

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        if self._client.status != "running":
            raise self._lost()
        future: Future[Any] = self._executor.submit(function, *arguments)
        return future

    def wait(self, running: Iterable[Future[Any]]) -> set[Future[Any]]:
        while True:
            done = wait(running, timeout=1, return_when=FIRST_COMPLETED).done
            if any(future.cancelled() for future in done):
                raise self._lost()
            if time.monotonic() - self._counted > 1:
                self._count_threads()
            if done:
                return done

    def close(self) -> None:
        self._client.close()

    def _count_threads(self) -> None:
        """Workers come and go during a run."""
        if self._client.status != "running":
            raise self._lost()
        try:
            self._threads = sum(self._client.nthreads().values())
        except OSError as error:
            raise self._lost() from error
        self._counted = time.monotonic()
        if self._threads:
            self._staffed = self._counted
        elif self._counted - self._staffed > IDLE_SECONDS:
            raise InputError(f"{self._address}: the scheduler has no workers; start `dask worker`")

    def _lost(self) -> InputError:
        return InputError(f"{self._address}: lost the connection to the Dask scheduler")
