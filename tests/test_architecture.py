"""The path that docs/architecture.md describes."""

import inspect
import sys
import tomllib
from itertools import groupby
from pathlib import Path

import pytest

from tests.models import garden_model
from tests.scenes import garden, save

ROOT = Path(__file__).parents[1]
STEPS = {
    "io.images.decoding.read_raster": "file",
    "imaging.image.of": "image",
    "plan.plan.resized": "plan",
    "classifiers.perceptrons.probabilities": "classifier",
    "decoders.potts.scores": "decoder",
    "batch.in_space.file": "labels",
    "io.atomic.write_bytes": "written",
}


def ranks():
    """Each package's layer, counted from the top."""
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    layers = contracts["contracts"][0]["layers"]
    return {name.strip(): rank for rank, each in enumerate(layers) for name in each.split("|")}


@pytest.fixture
def calls(command, tmp_path):
    """Each call within segcli that `predict` makes for one picture: its caller's and own names."""
    garden_model(tmp_path / "m.json"), save(tmp_path / "a.png", garden(5)[0])
    found = []

    def note(frame, event, _):
        module = frame.f_globals["__name__"]
        # A loop that takes the next item of a generator hands nothing to the generator's module.
        is_resumed = frame.f_code.co_flags & inspect.CO_GENERATOR
        if event == "call" and module.startswith("segcli.") and not is_resumed:
            caller = frame.f_back.f_globals["__name__"].removeprefix("segcli.")
            found.append((caller, f"{module.removeprefix('segcli.')}.{frame.f_code.co_name}"))

    sys.setprofile(note)
    try:
        command("predict a.png --model m.json -o mask.png")
    finally:
        sys.setprofile(None)
    start = [name for _, name in found].index("batch.predictor.__call__")
    return found[start:]


def test_a_picture_takes_each_step_once_and_in_order(calls):
    steps = [STEPS[name] for _, name in calls if name in STEPS]
    assert [step for step, _ in groupby(steps)] == [*STEPS.values()]
    assert steps.count("file") == steps.count("classifier") == 1


def test_a_picture_never_climbs_back_to_a_higher_package(calls):
    """`cached` and the workers only run what they are given."""
    rank, runners = ranks(), ("imaging.view", "workers.pool", "workers.monitor")
    pairs = ((caller, name) for caller, name in calls if caller not in runners)
    climbs = [
        (caller, name)
        for caller, name in pairs
        if rank.get(caller.partition(".")[0], 0) > rank[name.partition(".")[0]]
    ]
    assert not climbs
