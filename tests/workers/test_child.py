import os
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from segcli.errors import InputError
from segcli.workers.child import Child
from segcli.workers.pool import Workers
from tests.processes import running


@pytest.fixture
def child():
    with closing(Child("the child")) as child:
        yield child


class Unloadable:
    def __reduce__(self):
        return int, ("no number",)


def refuse(_):
    raise InputError("a.png: cut short")


def test_a_child_outlasts_jobs_that_fail(child):
    with pytest.raises(InputError, match=r"^a\.png: cut short$"):
        list(child.run(refuse))
    with pytest.raises(InputError, match=r"the child failed \(ValueError: invalid literal"):
        list(child.run(Unloadable()))
    with pytest.raises(InputError, match=r"the child failed \(TypeError: cannot pickle"):
        list(child.run(lambda send: send(threading.Lock())))
    assert list(child.run(lambda send: [send(None), send(b"x" * 10**6)])) == [None, b"x" * 10**6]


def test_a_death_is_reported_and_a_stop_is_not(child):
    with closing(Child("the other")) as other, pytest.raises(InputError, match="the other died"):
        list(other.run(lambda _: os._exit(1)))
    for _ in child.run(lambda send: [send("begun"), time.sleep(600)]):
        child.stop()
    assert not child.is_alive


def test_printing_does_not_disturb_the_messages(tmp_path, capfd):
    (tmp_path / "sitecustomize.py").write_text("print('welcome', end='', flush=True)")
    with closing(Child("the child", {"PYTHONPATH": str(tmp_path)})) as child:
        assert list(child.run(lambda send: send(os.write(1, b"from a job")))) == [10]
    assert "from a job" in capfd.readouterr().err


def test_a_child_may_have_workers(child):
    def job(send):
        with Workers(2) as workers:
            send(list(workers.map(abs, [-1, -2])))

    assert list(child.run(job)) == [[1, 2]]


SCRIPT = """
import time
from segcli.workers.child import Child

def nest(send):
    for message in Child("b").run(lambda send: [send("begun"), time.sleep(600)]):
        send(message)

for message in Child("a").run(nest):
    print(message, flush=True)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_no_descendant_outlives_a_killed_parent():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with running([sys.executable, "-c", SCRIPT], **pipes) as parent:
        assert parent.stdout.readline() == b"begun\n"
        parent.kill()
        assert parent.communicate(timeout=60) == (b"", b"")  # They all hold its standard error.
