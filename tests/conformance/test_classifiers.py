"""What every classifier must do. A new entry of `CLASSIFIERS` is tested by being registered.

Only one that has fields without defaults, beyond `classes` and `plan`, needs a line in `SETTINGS`.
"""

import os
import pickle
from dataclasses import fields, replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from segcli import Box, Prompt, as_picture, load_model
from segcli.classifiers import dino
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.classifiers.registry import CLASSIFIERS
from segcli.imaging.context import CONTEXT_FILTERS
from segcli.imaging.pyramid import FILTERS, FINEST_FILTERS
from segcli.imaging.view import as_view
from segcli.plan.plan import Plan
from tests.networks import needs_torch, save_backbone
from tests.scenes import CLASSES, garden

PICTURE = garden(0, (90, 410), 30)[0]
WHOLE = np.s_[:, :]
WINDOWS = [np.s_[:9, :5], np.s_[31:70, 203:333], np.s_[89:, 400:]]
PROMPT = Prompt(box=Box(20, 10, 380, 80), prior=PICTURE[..., 0] / 255)
NEED_TORCH = {"deep", "deep-stack", "sam"}

pytestmark = pytest.mark.usefixtures("network_cache")


def layers(inputs, outputs):
    rng, sizes = np.random.default_rng(0), [*pairwise((inputs, 8, outputs))]
    weights = tuple(np.float32(rng.normal(0, 0.3, (2, m, n))) for n, m in sizes)
    return weights, tuple(np.float32(rng.normal(0, 0.3, (2, m, 1))) for _, m in sizes)


def perceptrons():
    return dict(zip(["weights", "biases"], layers(FILTERS, len(CLASSES)), strict=True))


def auto_context():
    plan, coarse = Plan(0, 1, objects=200), FILTERS - FINEST_FILTERS
    counts = coarse, coarse + CONTEXT_FILTERS, FILTERS + CONTEXT_FILTERS
    *early, last = (layers(count, plan.outputs(len(CLASSES))) for count in counts)
    return {"plan": plan, "early": tuple(early), "last": last}


@cache
def tiny_backbone():
    return save_backbone(Path(os.environ["SEGCLI_CACHE"], "backbone"))


def pretrained():
    rng, checkpoint = np.random.default_rng(0), str(tiny_backbone())
    signature, shape = dino.signature(checkpoint), (2, 2, len(CLASSES))
    layer = {"weights": (len(signature) // 2 * (len(dino.DEPTHS) + 1), *shape), "biases": shape}
    layer = {name: np.float32(rng.normal(0, 0.2, each)) for name, each in layer.items()}
    return {"checkpoint": checkpoint, "signature": signature, "patch": 8.0, **layer}


def deep():
    from segcli.classifiers.unet import UNet

    signature = dino.signature(dino.CHECKPOINT)
    weights = UNet(len(signature), len(CLASSES)).arrays()
    return {"checkpoint": dino.CHECKPOINT, "signature": signature, "patch": 8.0, "weights": weights}


def deep_stack():
    from segcli.classifiers.unet import StackUNet

    return {"flat_levels": 1, "weights": StackUNet(3, len(CLASSES), 1).arrays()}


SETTINGS = {
    "look": perceptrons,
    "auto-context": auto_context,
    "pretrained": pretrained,
    "deep": deep,
    "deep-stack": deep_stack,
    "sam": lambda: {"checkpoint": load_model("sam").checkpoints[0]},
}


def build(name):
    sort, own = CLASSIFIERS[name], SETTINGS.get(name, dict)()
    given = {"classes": CLASSES, "plan": Plan(0, 1)} | own
    classifier = sort(
        **{each.name: given[each.name] for each in fields(sort) if each.name in given}
    )
    classifier.prepare()
    return classifier


def registered(base=object):
    return [
        pytest.param(name, marks=[needs_torch] if name in NEED_TORCH else [])
        for name, sort in CLASSIFIERS.items()
        if issubclass(sort, base)
    ]


def logits(classifier, window=WHOLE):
    return classifier.maps(as_view(PICTURE), PROMPT).object_logits(window)


@pytest.mark.parametrize("name", registered())
def test_any_window_has_the_finite_logits_of_the_whole_picture(name):
    classifier = build(name)
    whole = logits(classifier)
    assert whole.shape == PICTURE.shape[:2] and np.isfinite(whole).all() and whole.std() > 0
    for window in WINDOWS:
        assert np.allclose(logits(classifier, window), whole[window], atol=1e-3)


@pytest.mark.parametrize("name", registered())
def test_a_saved_or_pickled_classifier_gives_the_same_logits(name, tmp_path):
    classifier, model = build(name), load_model()
    replace(model, classifiers=model.classifiers | {name: classifier}).save(tmp_path / "m.json")
    loaded = load_model(tmp_path / "m.json").classifiers[name]
    for copy in (loaded, pickle.loads(pickle.dumps(classifier))):
        assert copy.checkpoint == classifier.checkpoint
        assert np.array_equal(logits(copy), logits(classifier))


@pytest.mark.parametrize("name", registered(PixelClassifier))
@pytest.mark.parametrize("shape", [(1, 1), (3, 200), PICTURE.shape[:2]])
def test_maps_hold_a_probability_for_each_class_and_pixel(name, shape):
    maps = build(name).maps(as_view(PICTURE[: shape[0], : shape[1]]), PROMPT)
    assert maps.shape == shape == maps.colours(WHOLE).shape[:2]
    assert maps.logits(WHOLE).shape == (len(CLASSES), *shape)
    assert np.allclose(np.exp(maps.logits(WHOLE)).sum(axis=0), 1, atol=1e-3)


@pytest.mark.parametrize("name", registered(PixelClassifier))
def test_tiles_of_the_maps_leave_no_seams(name):
    maps = build(name).training_maps(as_view(PICTURE))
    whole = maps.logits(WHOLE)
    for window in WINDOWS:
        assert np.allclose(maps.logits(window), whole[:, *window], atol=1e-3)


@pytest.mark.parametrize("name", registered(PixelClassifier))
def test_a_stack_has_maps_too_and_its_blocks_leave_no_seams(name, monkeypatch):
    classifier, stack = build(name), as_picture(PICTURE[None, :40, :150].repeat(3, 0), "ZYXC")
    whole = classifier.training_maps(stack).logits(WHOLE)
    assert whole.shape == (len(CLASSES), 3, 40, 150)
    monkeypatch.setattr(type(classifier), "block_of_stack", lambda *_: (2, 24, 56))
    again = replace(classifier).training_maps(stack).logits(WHOLE)
    assert np.allclose(np.exp(again), np.exp(whole), atol=2e-3)
