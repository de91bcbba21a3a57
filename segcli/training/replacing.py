"""Giving a model a new look, without changing the masks of the cuts that it keeps."""

from dataclasses import replace

from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.model.cascade import LOOK
from segcli.model.model import Model


def with_new_look(model: Model, look: PixelClassifier) -> Model:
    """A cut that was learned with an earlier look keeps that one."""
    for kind, fit in model.fits.items():
        if fit.cascade.appearance == LOOK:
            name = f"{LOOK}:{kind}"
            model = model.with_fit(
                kind, replace(fit, cascade=replace(fit.cascade, appearance=name))
            )
            model = replace(model, appearances={**model.appearances, name: model.appearances[LOOK]})
    return model.with_look(look)


def without_unused_looks(model: Model) -> Model:
    used = {fit.cascade.appearance for fit in model.fits.values()}
    kept = {
        k: v
        for k, v in model.appearances.items()
        if k in used or not isinstance(v, PixelClassifier)
    }
    return replace(model, appearances=kept)
