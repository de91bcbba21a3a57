"""Fixtures for the tests of scientific pictures, of `measure` and of audits."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import segcli
from segcli.imaging import lazy
from tests.instruments import balls, lit
from tests.scenes import save


@cache
def _grey_model(separate):
    numbers = [balls(seed, count=7, apart=1.6 if separate else 2.6) for seed in range(4)]
    masks = numbers if separate else [each > 0 for each in numbers]
    return segcli.train(
        [lit(e, n) for n, e in enumerate(numbers)], masks, quick=True, iterations=20
    )


@pytest.fixture
def grey_model(command):
    """Saves `m.json`, which finds bright discs, and gives a function that saves one of objects."""
    _grey_model(False).save("m.json")
    return lambda: _grey_model(True).save("m.json")


@pytest.fixture
def make_all_large(monkeypatch):
    """After this is called, small pictures go the way of large ones, and none may be held whole."""

    def patch():
        monkeypatch.setattr(lazy, "LARGE", 5000)
        for axes, side in {2: 100, 3: 24}.items():
            monkeypatch.setitem(lazy.BLOCK_SIDES, axes, side)
        monkeypatch.setattr("segcli.decoders.objects.blocks._SIDES", {2: 90, 3: 20})
        monkeypatch.setattr("segcli.io.atomic._MOST_HELD", 100)

    return patch


@pytest.fixture
def measure(command):
    return lambda line: json.loads(command(f"measure {line} --json -").stdout)


@pytest.fixture
def wells(command):
    """Forty pictures in `set`, whose masks each miss one object, and all their true masks."""
    truths = {f"w{seed:02}": balls(seed, count=2 + seed % 6, radius=5) for seed in range(40)}
    for name, true in truths.items():
        save(Path(f"set/images/{name}.png"), lit(true))
        save(Path(f"set/masks/{name}.png"), np.where(true == 2, 0, true))
    return truths
