import itertools
import os
import signal

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from segcli.errors import InputError
from segcli.warnings import collecting, summarise, warn
from segcli.workers.monitor import Failure
from segcli.workers.pool import Workers


def square(number):
    if number == "bad":
        raise InputError("bad.png: cut short")
    if number == "fatal":
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def threads(_):
    import cv2  # It imports NumPy too, which loads a BLAS.

    return {cv2.getNumThreads(), *(library["num_threads"] for library in threadpool_info())}


@pytest.fixture(scope="module", params=[1, 2])
def workers(request):
    with Workers(request.param) as workers:
        yield workers


def test_a_failure_takes_its_own_place(workers):
    first, bad, bug, last = workers.map(square, [2, "bad", "bug", 3])
    assert (first, bad, last) == (4, Failure("bad.png: cut short"), 9)
    assert bug.message.startswith("bug: TypeError: ")


def test_tasks_are_drawn_lazily_and_answered_in_order(workers):
    tasks = itertools.count()
    results = workers.map(square, tasks)
    assert list(itertools.islice(results, 100)) == [n * n for n in range(100)]
    results.close()
    assert next(tasks) < 125
    assert list(workers.map(square, [1, 2, 3])) == [1, 4, 9]


def test_a_worker_keeps_its_function_from_task_to_task(workers):
    seen = []
    assert max(workers.map(lambda task: seen.append(task) or len(seen), range(20))) >= 10


def doubtful(number):
    warn(number, "odd" if number % 2 else "even")


def test_warnings_come_back_as_a_line_for_each_cause(workers):
    with collecting() as warnings:
        list(workers.map(doubtful, [*range(1, 16, 2), 1, 2]))
    assert summarise(warnings) == ["1, 3, 5, 7, 9 and 3 more: odd", "2: even"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_inner_threads_are_capped(jobs, monkeypatch):
    import cv2

    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    cv2.setNumThreads(2)
    with threadpool_limits(2), Workers(jobs) as workers:
        assert list(workers.map(threads, range(2))) == [{1}, {1}]
    assert cv2.getNumThreads() == 2


def test_a_dead_worker_costs_only_its_task():
    with Workers(2) as workers:
        results = list(workers.map(square, [1, 2, "fatal", 4, 5, "fatal", 7]))
    assert [results[place] for place in (0, 1, 3, 4, 6)] == [1, 4, 16, 25, 49]
    assert results[2] == results[5] and "fatal: its worker died" in results[2].message
