"""Timing whole processes, of this checkout or of an earlier commit. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

ROOT = Path(__file__).parents[1]
_CORES = sorted(os.sched_getaffinity(0))


class Cost(NamedTuple):
    seconds: float
    megabytes: float = 0.0
    """The peak of the largest process."""


def python(*arguments, checkout=ROOT) -> Cost:
    """Python imports the segcli of the folder that it runs in."""
    command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
    with tempfile.TemporaryFile("w+") as said:
        process = subprocess.Popen(command, cwd=checkout, stdout=subprocess.DEVNULL, stderr=said)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if process.returncode:
            said.seek(0)
            raise click.ClickException(said.read())
    return Cost(seconds, usage.ru_maxrss / 1024)


def segcli(*arguments, checkout=ROOT) -> Cost:
    return python("-m", "segcli", *arguments, checkout=checkout)


def medians(runs, *rivals) -> list[Cost]:
    """They take turns, so that a slow minute falls on all of them."""
    rounds = [[rival() for rival in rivals] for _ in range(runs)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def checkout(commit, folder) -> Path:
    """Its files, compiled as `pip install` would leave them."""
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return compiled(folder)


def compiled(folder) -> Path:
    python("-m", "compileall", "segcli", checkout=folder)
    return folder


@contextmanager
def on_cores(count):
    """For this process and all that it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, _CORES[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
