from functools import cache

import pytest

import segcli
from segcli.imaging import lazy
from tests.instruments import balls, lit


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
