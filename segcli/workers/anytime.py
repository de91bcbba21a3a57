"""Running a solver whose answers improve with time, and stopping it at any moment.

HiGHS and PyMaxflow do not return to Python for a signal, so the solver gets a process of its own.
"""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import TypeVar

from segcli.workers.child import Child, Send

Answer = TypeVar("Answer")


def answers_within(
    seconds: float, solver: Callable[[], Iterator[Answer]]
) -> Generator[Answer, None, None]:
    """Yield the solver's answers until `seconds` after its first."""

    def solve(send: Send) -> None:
        for answer in solver():
            send(answer)

    with closing(Child("the solver's process")) as child:
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), child.stop)
        try:
            for number, answer in enumerate(child.run(solve)):
                if number == 0:
                    timer.start()
                yield answer
        finally:
            timer.cancel()
