"""Fixtures for all tests. Scenes with known answers are in `tests/scenes.py`."""

import os
import shlex
import shutil
import signal
from importlib.util import find_spec
from pathlib import Path

# The tests' processes already fill the cores. NumPy and PyTorch read this when they are imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from click.testing import CliRunner
from hypothesis import settings

from segcli.cli import main
from segcli.warnings import collecting
from tests.scenes import write_folder

pytest_plugins = ["tests.batches"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")

# A background job inherits an ignored SIGINT, and would pass it on to the processes under test.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED = Path(__file__).parents[2] / "shared"


def pytest_configure(config):
    """The quick tests run as on a machine that has no connection and has downloaded nothing."""
    if config.option.markexpr == "not slow":
        os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(Path(__file__).parent / "no-hub"))


@pytest.hookimpl(tryfirst=True)  # before -m selects by the marks
def pytest_collection_modifyitems(items):
    has_extras = find_spec("torch") and find_spec("transformers")
    for item in items:
        needs_torch = item.get_closest_marker("needs_torch")
        if needs_torch or "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
        if needs_torch and not has_extras:
            item.add_marker(pytest.mark.skip("PyTorch and transformers are not installed"))


@pytest.fixture(scope="session")
def shared():
    """The public benchmarks, which cannot ship with the project."""
    if not (SHARED / "grabcut").is_dir():
        pytest.skip("the benchmark data is not in ../shared")
    return SHARED


@pytest.fixture
def segcli():
    """Runs the command line in this process, and checks its exit status."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def command(segcli, tmp_path, monkeypatch):
    """Runs a line in an empty folder, in this process alone."""
    monkeypatch.chdir(tmp_path)
    return lambda line, status=0: segcli(*shlex.split(line), "--jobs", 1, status=status)


@pytest.fixture
def warnings():
    """Collects them, as a command does."""
    with collecting():
        yield


@pytest.fixture
def folder(tmp_path):
    """A data folder of three easy scenes, a, b and c, with every kind of prompt."""
    return write_folder(tmp_path / "scenes", "abc")


@pytest.fixture(scope="module")
def network_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEGCLI_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="module")
def one_thread():
    """PyTorch's threads crawl while another test's process has one of their cores."""
    torch = pytest.importorskip("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)
