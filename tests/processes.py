"""Child processes that cannot outlive a failing test."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress


@contextmanager
def running(command, **options):
    """In a process group of its own, as in a terminal."""
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
