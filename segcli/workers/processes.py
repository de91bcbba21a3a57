"""Worker processes on this machine."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from segcli.workers.child import Child


class Processes:
    """Each worker has one task at a time and a pipe of its own, so its death costs only that task.

    A thread waits for each task, so that large tasks and results travel while the caller works.
    """

    def __init__(self, jobs: int, environment: dict[str, str]) -> None:
        self._jobs, self._environment = jobs, environment
        self._threads = ThreadPoolExecutor(jobs)
        self._latest_task: dict[Child, Future[Any]] = {}

    def size(self) -> int:
        return self._jobs

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        idle = (child for child, task in self._latest_task.items() if task.done())
        alive = (child for child in idle if child.is_alive)
        child = next(alive, None) or Child("its worker", self._environment)
        self._latest_task[child] = self._threads.submit(_call, child, function, arguments)
        return self._latest_task[child]

    def wait(self, running: Iterable[Future[Any]]) -> set[Future[Any]]:
        return wait(running, return_when=FIRST_COMPLETED).done

    def close(self) -> None:
        for child, task in self._latest_task.items():
            if not task.done():
                child.stop()
        self._threads.shutdown(cancel_futures=True)
        for child in self._latest_task:
            child.close()


def _call(child: Child, function: Callable[..., Any], arguments: Iterable[Any]) -> Any:
    (result,) = child.run(lambda send: send(function(*arguments)))
    return result
