"""A quick stand-in for a decoder that tells touching objects apart."""

from dataclasses import replace
from functools import cache

import numpy as np

import segcli
from segcli.decoders.potts import Potts
from segcli.decoders.registry import DECODERS
from segcli.imaging.instances import Instance
from tests.scenes import CLASSES, garden, pair

SCORES = (0.25, 0.75)
IN_A_NEW_PROCESS = """
from segcli.decoders.registry import DECODERS
DECODERS.places["halves"] = "tests.halves:Halves"
"""


class Halves(Potts):
    """It cuts each connected component into a left and a right half, with fixed scores."""

    def decode(self, query, weights, temperatures):
        found = super().decode(query, weights, temperatures)
        halves = [half for each in found.all_objects for half in _halves(each) if half.area]
        return replace(found, known_objects=sorted(halves, key=lambda e: (e.top, e.left)))


def _halves(whole):
    is_left = np.arange(whole.pixels.shape[1]) < whole.pixels.shape[1] / 2
    for side, score in zip([is_left, ~is_left], SCORES, strict=True):
        details = {"label": whole.label, "score": score}
        yield Instance.of(whole.pixels & side, whole.top, whole.left, **details)


def register(monkeypatch):
    monkeypatch.setitem(DECODERS.places, "halves", "tests.halves:Halves")


@cache
def halving_model(with_classes=False):
    """It finds the two discs of `pair` or, with classes, the halves of a garden's objects."""
    pictures, masks = zip(*map(garden if with_classes else pair, range(3)), strict=True)
    masks, classes = (masks, CLASSES) if with_classes else ([each > 0 for each in masks], None)
    model = segcli.train(pictures, masks, classes=classes, prompt="none", quick=True, iterations=2)
    fit = model.fits["none"]
    decoder = Halves(fit.decoder.stages, fit.decoder.settings, fit.decoder.classifier)
    return model.with_fit("none", replace(fit, decoder=decoder))
