"""Timing whole processes, of this checkout or of an earlier commit. Linux only."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

ROOT = Path(__file__).parents[1]
_CORES = sorted(os.sched_getaffinity(0))
# A process inherits the peak memory of the one that starts it, so a small one does that.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float = 0.0
    """The peak of the largest process."""


def python(*arguments, checkout=ROOT) -> Cost:
    """Python imports the segcli of the folder that it runs in."""
    command = [sys.executable, "-c", _STOPWATCH, *map(str, arguments)]
    run = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=False)
    if run.returncode:
        raise click.ClickException(run.stderr)
    return Cost(*map(float, run.stdout.split()))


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
