"""A small model of the gardens' classes, learned once in each process."""

from functools import cache

import segcli
from tests.scenes import CLASSES, garden


@cache
def _garden_model():
    pictures, masks = zip(*map(garden, range(3)), strict=True)
    return segcli.train(pictures, masks, classes=CLASSES, prompt="none", quick=True, iterations=2)


def garden_model(path):
    _garden_model().save(path)
    return path
