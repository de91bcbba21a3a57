"""What only a real process shows: signals, the terminal, and what gets imported."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.processes import running
from tests.scenes import load, write_folder

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def command(folder, output, jobs):
    arguments = ["predict", folder, "-o", output, "--model", "paper", "--jobs", jobs]
    return [sys.executable, "-m", "segcli", *map(str, arguments)]


@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_an_interrupted_batch_resumes(segcli, tmp_path, how):
    folder, output = write_folder(tmp_path / "scenes", "abcde"), tmp_path / "out"
    # A pipe that nobody reads holds the run up at its third mask.
    output.mkdir()
    os.mkfifo(output / "c.png")
    options = {"stderr": subprocess.PIPE, "text": True}
    with running(command(folder, output, 2), **options) as process:
        while not (output / "b.png").exists():
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT) if how == "ctrl-c" else process.kill()
        _, said = process.communicate(timeout=60)  # ends only once the workers have ended too
    assert process.returncode != 0 and "Traceback" not in said

    (output / "c.png").unlink()
    result = segcli(*command(folder, output, 1)[3:], "--resume")
    assert "3 written, 2 already there" in result.stderr
    assert [load(path).shape for path in output.iterdir()] == [(60, 80)] * 5


def test_the_progress_bar_needs_a_terminal(folder, tmp_path):
    reader, terminal = os.openpty()
    line, environment = command(folder, tmp_path / "out", 1), os.environ | {"TERM": "xterm"}
    shown = b""
    with subprocess.Popen(line, stderr=terminal, env=environment), contextlib.suppress(OSError):
        os.close(terminal)
        while chunk := os.read(reader, 4096):
            shown += chunk
    os.close(reader)
    assert b"3/3" in shown and b"left" in shown
    assert subprocess.run(line, capture_output=True, env=environment).stderr.count(b"\n") == 1


def test_imports_wait_until_needed(folder, tmp_path):
    def imported(line):
        log = subprocess.run(
            [line[0], "-X", "importtime", *line[1:]], capture_output=True, text=True
        )
        assert log.returncode == 0
        return {entry.split("|")[-1].strip() for entry in log.stderr.splitlines()}

    assert not {"numpy", "PIL", "rich"} & imported([sys.executable, "-m", "segcli", "--help"])
    assert not {"matplotlib", "distributed", "rich"} & imported(command(folder, tmp_path / "o", 1))
