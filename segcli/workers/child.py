"""The one way to start a child process, for the pool, for solvers and for the editor's learning.

A child leaves Ctrl-C to its parent, does not outlive it, and may start children of its own.

It is a plain subprocess with pickles on its standard streams. multiprocessing would run the user's
script again in the child, and loky's helper processes made a small `infer` a fifth slower.
"""

import io
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from subprocess import PIPE, Popen
from typing import IO, Any

import cloudpickle

from segcli.errors import InputError
from segcli.workers.interpreter import tune

Send = Callable[[Any], None]
Job = Callable[[Send], object]
"""A job runs in the child, and is given a function that sends a message to the parent."""

_START = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as c; c.serve(sys.argv[1])"
_READY = b"segcli is ready\n"
"""A child's replies follow this line. Python's start-up scripts may print before it."""


class ChildDiedError(InputError):
    """The process ended in the middle of a job."""


class Child:
    """A process that runs one job at a time. Errors call it by `name`, such as "the solver"."""

    def __init__(self, name: str, environment: Mapping[str, str] | None = None) -> None:
        self._name = name
        self._is_ready = self._is_busy = self._is_stopped = False
        command = [sys.executable, "-c", _START, str(os.getpid()), *map(str, sys.path)]
        environment = {**os.environ, **(environment or {})}
        with _ignoring_ctrl_c():
            self._process: Any = Popen(command, stdin=PIPE, stdout=PIPE, env=environment)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: Job) -> Iterator[Any]:
        """Yield the job's messages until it ends or is stopped. A failure is an `InputError`."""
        self._is_busy = True
        try:
            _write(self._process.stdin, job)
            while not self._is_ready and (line := self._process.stdout.readline()):
                self._is_ready = line.endswith(_READY)
            while (reply := pickle.loads(_read(self._process.stdout)))[0] == "message":
                yield reply[1]
        except (EOFError, OSError, pickle.UnpicklingError):
            if self._is_stopped:
                return
            raise ChildDiedError(f"{self._name} died, perhaps out of memory") from None
        else:
            self._is_busy = False
        finally:
            if self._is_busy:  # The rest of its replies would be taken for the next job's.
                self.stop()
        match reply:
            case "refused", message:
                raise InputError(message)
            case "failed", cause:
                raise InputError(f"{self._name} failed ({cause})")

    def stop(self) -> None:
        """End the process at once, whatever it is doing. Any thread may call this."""
        self._is_stopped = True
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        """An idle child exits in good order when its input ends, and a busy one is stopped."""
        if self._is_busy:
            self.stop()
        with suppress(OSError):  # A job may still be buffered for a child that has died.
            self._process.stdin.close()
        self._process.stdout.close()
        self._process.wait()


def serve(parent: str) -> None:
    """Run the parent's jobs. This is the child's main function."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=_exit_with, args=[int(parent)], daemon=True).start()
    tune()
    # Jobs must not touch the pipes, so they read nothing and print to standard error.
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    sys.stdin = io.StringIO()
    os.dup2(2, 1)
    with suppress(EOFError, OSError, pickle.UnpicklingError), jobs, replies:
        replies.write(_READY)
        while True:
            _write(replies, _outcome(_read(jobs), lambda each: _write(replies, ("message", each))))


def _outcome(packed_job: bytes, send: Send) -> tuple[str, str]:
    try:
        pickle.loads(packed_job)(send)
    except InputError as error:
        return "refused", str(error)
    except Exception as error:
        return "failed", f"{type(error).__name__}: {' '.join(str(error).split())}"
    return "done", ""


def _write(pipe: IO[bytes], content: object) -> None:
    """Content is pickled twice, so that the pipe stays in step even if it cannot be unpickled."""
    pickle.dump(cloudpickle.dumps(content), pipe)
    pipe.flush()


def _read(pipe: IO[bytes]) -> bytes:
    packed: bytes = pickle.load(pipe)
    return packed


def _exit_with(parent: int) -> None:
    """A parent that is killed cannot stop its children, so each watches for that itself."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """A process that is started inside ignores Ctrl-C even while it is still importing."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
