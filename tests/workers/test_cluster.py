"""Against a real scheduler and worker processes, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from segcli.batch.predict import predict
from segcli.batch.predictor import Predictor
from segcli.batch.targets import Targets, Task
from segcli.io.layout.sources import Sources
from segcli.model.loading import load_model
from segcli.workers import cluster
from segcli.workers.monitor import Failure
from segcli.workers.pool import Workers
from tests.loading import to_score
from tests.scenes import load, write_folder

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


@pytest.fixture
def dask(tmp_path):
    """Starts `dask ...` in a folder of its own, and ends it with the test."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def start_scheduler(dask, tmp_path):
    card = tmp_path / "scheduler.json"
    process = dask("scheduler", "--port", "0", "--scheduler-file", str(card))
    while not (card.exists() and card.read_text().endswith("}")):
        assert process.poll() is None
        time.sleep(0.1)
    return json.loads(card.read_text())["address"]


def test_a_batch_outlives_a_killed_worker(dask, segcli, tmp_path, monkeypatch):
    folder = write_folder(tmp_path / "scenes", [f"{number:02}" for number in range(20)])
    address = start_scheduler(dask, tmp_path)
    options = ("--nthreads", "1", "--no-nanny", "--local-directory", str(tmp_path))
    victim, _ = (dask("worker", address, *options) for _ in range(2))
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)

    examples = to_score(Sources(folder)).examples
    tasks = [Task(each, Targets(tmp_path / "dask" / f"{each.name}.png")) for each in examples]
    with Workers(scheduler=address) as workers:
        outcomes = predict(Predictor(load_model("paper")), tasks, workers)
        first = next(outcomes)
        victim.kill()
        assert not any(isinstance(outcome, Failure) for outcome in [first, *outcomes])

    monkeypatch.chdir(folder)  # where the workers are not
    segcli("eval", ".", "--model", "paper", "-o", "remote", "--scheduler", address)
    for name, where in {"far": ("--scheduler", address), "near": ("--jobs", 1)}.items():
        flags = ("--prompt", "none", "--quick", "--iterations", 2, "--split", "odd", *where)
        segcli("train", ".", *flags, "-o", f"{name}.json")
        segcli("predict", "images", "--model", f"{name}.json", "-o", name, *where)
    assert (load("far/01.png") == load("near/01.png")).all() and load("far/01.png").any()
    segcli("predict", ".", "--model", "paper", "-o", "here", "--jobs", 1)
    for task in tasks:
        here, remote = (load(Path(where, task.targets.mask.name)) for where in ("here", "remote"))
        assert (load(task.targets.mask) == here).all() and (remote == here).all()


def test_a_task_that_kills_its_worker_costs_no_other(dask, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")  # fewer restarts
    address = start_scheduler(dask, tmp_path)
    dask("worker", address, "--nthreads", "1", "--local-directory", str(tmp_path))

    def square(number):
        time.sleep(0.2)  # until the next task is queued behind it
        return os._exit(1) if number == 4 else number**2

    with Workers(scheduler=address) as workers:
        results = list(workers.map(square, range(1, 9)))
    assert "4: its worker died" in results.pop(3).message
    assert results == [1, 4, 9, 25, 36, 49, 64]


def test_a_scheduler_without_workers(dask, segcli, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "IDLE_SECONDS", 0.5)
    address = start_scheduler(dask, tmp_path)
    result = segcli("eval", folder, "--model", "paper", "--scheduler", address, status=1)
    assert "has no workers" in result.stderr


def test_an_unreachable_scheduler(segcli, folder, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        result = segcli("eval", folder, "--model", "paper", "--scheduler", address, status=1)
    assert result.stderr == f"Error: {address}: cannot reach a Dask scheduler there\n"
