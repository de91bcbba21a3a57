"""Running a solver whose answers improve with time, and stopping it at any moment.

HiGHS and PyMaxflow do not return to Python for a signal, so the solver gets a process of its own.
"""

import math
import multiprocessing
import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any, TypeVar

from segcli.errors import InputError
from segcli.workers.children import deaf_to_ctrl_c, follow

Answer = TypeVar("Answer")


def answers_within(
    seconds: float, solver: Callable[[], Iterator[Answer]]
) -> Generator[Answer, None, None]:
    """What a picklable `solver` yields, until `seconds` after its first answer."""
    context = multiprocessing.get_context("spawn")  # a fork would inherit HiGHS's dead threads
    ours, theirs = context.Pipe()
    child = context.Process(target=_serve, args=(theirs, os.getpid()), daemon=True)
    with closing(theirs), deaf_to_ctrl_c():
        child.start()
    deadline = math.inf
    try:
        ours.send(solver)
        while (left := deadline - time.monotonic()) > 0:
            if ours.poll(min(left, 1)):
                if (message := ours.recv()) is None:
                    return
                if isinstance(message, InputError):
                    raise message
                deadline = min(deadline, time.monotonic() + seconds)
                yield message
    except (EOFError, ConnectionError):
        raise InputError("the solver's process died, perhaps out of memory") from None
    finally:
        child.kill()
        child.join()
        ours.close()


def _serve(pipe: Any, parent: int) -> None:
    follow(parent)
    try:
        for answer in pipe.recv()():
            pipe.send(answer)
    except InputError as error:
        pipe.send(error)
    else:
        pipe.send(None)
