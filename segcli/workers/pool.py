"""Mapping a function over tasks: in this process, on worker processes, or on a Dask cluster."""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import lru_cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from segcli.errors import InputError
from segcli.warnings import InputWarning, collecting, warn
from segcli.workers.monitor import Failure

if TYPE_CHECKING:
    from concurrent.futures import Future

Task = TypeVar("Task")
Result = TypeVar("Result")

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
}


class Pool(Protocol):
    """A pool runs calls elsewhere. A future raises only if its worker failed or died."""

    def size(self) -> int: ...
    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]: ...
    def wait(self, running: Iterable[Future[Any]]) -> set[Future[Any]]: ...
    def close(self) -> None: ...


class Workers:
    """Use it in a `with` block: processes start when first needed, and serve every `map`.

    `jobs` defaults to all cores. Numerical libraries get one thread a task, so that results do
    not depend on `jobs`; `inner_threads` lifts that, for a network that runs best alone.
    """

    def __init__(
        self, jobs: int | None = None, scheduler: str | None = None, *, inner_threads: bool = False
    ) -> None:
        self._jobs = jobs or (1 if inner_threads else None)
        self._scheduler = scheduler
        self._inner_threads = inner_threads
        self._pool: Pool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.close()
            self._pool = None

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result | Failure]:
        """Yield each task's result in order. Only a few tasks and results are held at a time."""
        remaining = iter(tasks)
        first = list(islice(remaining, 2))
        tasks = chain(first, remaining)
        if first and self._pool is None and (self._scheduler or len(first) > 1):
            self._pool = self._start()
        if self._pool is not None:
            yield from _spread(self._pool, function, tasks)
            return
        with nullcontext() if self._inner_threads else _one_thread():
            for task in tasks:
                yield _attempt(function, task)

    def on_threads(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        """Map in this process, for large products on arrays that are not worth sending away."""
        from concurrent.futures import ThreadPoolExecutor

        threads = ThreadPoolExecutor(self._jobs or _cores())
        try:
            with _one_thread():
                yield from threads.map(function, tasks)
        finally:
            threads.shutdown(cancel_futures=True)

    def _start(self) -> Pool | None:
        if self._scheduler:
            from segcli.workers.cluster import Cluster

            return Cluster(self._scheduler)
        jobs = self._jobs or _cores()
        if jobs == 1:
            return None
        from segcli.workers.processes import Processes

        return Processes(jobs, ONE_THREAD)


def _attempt(function: Callable[[Task], Result], task: Task) -> Result | Failure:
    try:
        return function(task)
    except InputError as error:
        return Failure(str(error), error.__cause__)
    except MemoryError:
        return Failure(f"{task}: out of memory; try fewer --jobs")
    except Exception as error:  # A bug that one picture meets must not cost the batch.
        return Failure(f"{task}: {type(error).__name__}: {' '.join(str(error).split())}", error)


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Any:
    """A worker keeps the function from task to task, with its model and all that it has cached."""
    return pickle.loads(packed)


def _attempt_elsewhere(packed: bytes, task: object) -> tuple[Any, list[InputWarning]]:
    with collecting() as warnings:
        result = _attempt(_unpacked(packed), task)
    # Not every exception can be pickled.
    return Failure(result.message) if isinstance(result, Failure) else result, list(warnings)


def _spread(
    pool: Pool, function: Callable[[Task], Result], tasks: Iterable[Task]
) -> Iterator[Result | Failure]:
    import cloudpickle

    numbered, packed = enumerate(tasks), cloudpickle.dumps(function)
    running: dict[Future[Any], tuple[int, Task]] = {}
    finished: dict[int, tuple[Future[Any], Task]] = {}
    due = 0
    try:
        while True:
            # Run ahead of a slow task, but not so far that results pile up.
            room = pool.size() - len(running) if len(finished) < 8 * pool.size() else 0
            for number, task in islice(numbered, max(room, 0)):
                running[pool.submit(_attempt_elsewhere, packed, task)] = number, task
            if due in finished:
                future, task = finished.pop(due)
                if _is_suspect(future):
                    future = _run_alone(pool, packed, task, running)
                yield _outcome(future, task)
                due += 1
            elif running:
                for future in pool.wait(running):
                    number, task = running.pop(future)
                    finished[number] = future, task
            else:
                return
    finally:
        for future in running:
            future.cancel()


def _is_suspect(future: Future[Any]) -> bool:
    """Dask blames a worker's death on every task that it held, those in waiting too."""
    return type(future.exception()).__name__ == "KilledWorker"


def _run_alone(
    pool: Pool, packed: bytes, task: object, others: Iterable[Future[Any]]
) -> Future[Any]:
    for future in others:
        pool.wait([future])
    return pool.wait([pool.submit(_attempt_elsewhere, packed, task)]).pop()


def _outcome(
    future: Future[tuple[Result | Failure, list[InputWarning]]], task: object
) -> Result | Failure:
    error = future.exception()
    if error is None:
        result, warnings = future.result()
        for each in warnings:
            warn(*each)
        return result
    if type(error).__name__ in ("ChildDiedError", "KilledWorker"):
        return Failure(f"{task}: its worker died, perhaps out of memory; try fewer --jobs")
    if isinstance(error, InputError):
        return Failure(f"{task}: {error}")
    return Failure(f"{task}: its worker failed ({str(error).strip().splitlines()[0]})")


def _cores() -> int:
    if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) == 1:
        return 1  # This spares the time that importing loky takes.
    from loky import cpu_count

    return int(cpu_count())  # Unlike the standard library, loky minds a container's quota.


@contextmanager
def _one_thread() -> Iterator[None]:
    """Limit the libraries that are loaded and, through the environment, those still to come."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), ExitStack() as undo:
        if cv2 := sys.modules.get("cv2"):  # threadpoolctl does not know OpenCV's threads.
            undo.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
        for key in ONE_THREAD.keys() - os.environ.keys():
            os.environ[key] = ONE_THREAD[key]
            undo.callback(os.environ.pop, key, None)
        yield
