"""The deep classifier. One model learns on the real DINOv2, and the others on a tiny stand-in."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import segcli as api
from segcli import Box, InputError, Prompt, load_model
from segcli.arrays import VOID
from segcli.classifiers import patches
from segcli.imaging.view import as_view
from segcli.plan.plan import Plan
from segcli.training.classifier.deep import learner
from segcli.training.recipe import Recipe
from tests.networks import needs_torch, save_backbone
from tests.scenes import BOX, CLASSES, garden, load, scene, write_gardens

PICTURES, MAPS = zip(*map(garden, range(6)), strict=True)
TINY = ["--features", "deep", "--prompt", "none", "--quick", "--iterations", 3]

pytestmark = [needs_torch, pytest.mark.usefixtures("network_cache", "one_thread")]


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return save_backbone(tmp_path_factory.mktemp("backbone"), 0)


@pytest.fixture(scope="module")
def train(backbone):
    config = {"features": "deep", "prompt": "none", "quick": True, "iterations": 3, "steps": 4}

    def run(pictures=PICTURES, masks=MAPS, **more):
        with pytest.MonkeyPatch.context() as patch:
            small_crops(patch)
            usual = config | {"checkpoint": backbone, "classes": CLASSES}
            return api.train(pictures, masks, **usual | more)

    return run


def small_crops(patch):
    patch.setattr("segcli.training.classifier.deep.crops._SIDE", 32)


@pytest.fixture(scope="module")
def model(train):
    return train(steps=60)


@pytest.fixture
def gardens(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    small_crops(monkeypatch)
    return write_gardens(Path("gardens"), range(6))


def test_the_real_checkpoint_does_the_job_in_two_commands(segcli, gardens):
    said = segcli("train", gardens, *TINY, "--steps", 60, "--plot", "curve.svg").stdout
    write_gardens(Path("new"), [9])
    segcli("predict", "new/images", "--model", "model.json", "-o", "out", "--confidence", "sure")
    assert np.mean(load("out/9.png") == garden(9)[1]) > 0.95 and load("sure/9.png").mean() > 200
    assert "on 3 training pictures" in said and "The network's loss" in svg_text("curve.svg")
    look = json.loads(Path("model.json").read_text())["appearances"]["look"]
    assert (look["type"], look["checkpoint"]) == ("deep", "facebook/dinov2-small")
    assert Path("model.json").stat().st_size < 1e6  # the backbone has 88 MB


def svg_text(path):
    return Path(path).read_text("utf-8").replace("&apos;", "'")


@pytest.mark.parametrize("shape", [(48, 64), (151, 93), (3, 200)])
def test_classes_are_found_in_a_picture_of_any_size(model, shape):
    picture, classes = garden(9, shape)
    assert np.mean(model.segment(picture).labels == classes) > 0.93
    assert model.segment(picture[:1, :1]).labels.shape == (1, 1)


def test_a_window_has_the_logits_of_the_whole_picture(model):
    view = as_view(garden(3, (150, 700), 60)[0])
    assert len(patches.tiles_of((150, 700), model.classifier.patch)) > 2
    whole = model.classifier.training_maps(view).logits(np.s_[:, :])
    for window in (np.s_[70:101, 203:333], np.s_[:9, :5], np.s_[140:, 691:]):
        assert np.allclose(
            model.classifier.training_maps(view).logits(window), whole[:, *window], atol=1e-3
        )


def test_a_saved_model_gives_the_same_logits(model, tmp_path):
    model.save(tmp_path / "m.json")
    looks = model.classifier, load_model(tmp_path / "m.json").classifier
    first, second = (each.training_maps(as_view(PICTURES[0])).logits(np.s_[:, :]) for each in looks)
    assert np.array_equal(first, second)


def test_a_resumed_run_ends_with_the_same_model(segcli, gardens, backbone, monkeypatch):
    from segcli.training.classifier.deep.descent import Descent

    monkeypatch.setattr(learner, "_STEPS_BETWEEN_SAVES", 2)
    command = ["train", gardens, *TINY, "--steps", 12, "--checkpoint", backbone]
    segcli(*command, "-o", "whole.json")
    segcli(*command, "--seed", 1, "-o", "other.json")
    step, calls = Descent.step, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) in (4, 11):  # before and after the held-out labels join
            raise KeyboardInterrupt
        step(*arguments)

    monkeypatch.setattr(Descent, "step", interrupted)
    for status in (1, 1, 0):
        segcli(*command, "--resume", status=status)
    whole, other, resumed = (
        json.loads(Path(f"{name}.json").read_text()) for name in ("whole", "other", "model")
    )
    assert resumed == whole and whole["appearances"] != other["appearances"]
    assert len(calls) == 12 + 2 + 1 and not Path("model.json.partial").exists()


@pytest.mark.parametrize("count", [2, 6])
def test_the_cut_learns_from_labels_that_its_network_never_saw(train, monkeypatch, count):
    from segcli.training.classifier.deep.crops import Cropper

    shown, outcomes, run = [], [], Recipe.train
    monkeypatch.setattr(Recipe, "train", lambda *given: outcomes.append(run(*given)) or outcomes[0])
    batch = Cropper.batch
    monkeypatch.setattr(Cropper, "batch", lambda own, rng: shown.append(own) or batch(own, rng))
    train(PICTURES[:count], MAPS[:count])
    learned, (early, *_, late) = outcomes[0].learned, shown
    for unseen in learned.held_out:
        scored = unseen.example.class_map(unseen.shape) != VOID
        colours = learned.classifier.plan.prepare(unseen.example.view()).colours(np.s_[:, :])

        def seen(cropper, scored=scored, colours=colours):
            own = (c for c in cropper._copies if np.allclose(c.colours.T.mT, colours, atol=0.01))
            return any((copy.classes[scored] == 0).any() for copy in own)

        assert seen(late) and not seen(early) and unseen.classifier is not learned.classifier
    assert len(learned.held_out) == min(count, 3)


@pytest.mark.parametrize("is_photos", [True, False])
def test_a_crops_colours_features_and_classes_stay_together(is_photos):
    from segcli.training.classifier.deep.copies import Copy
    from segcli.training.classifier.deep.crops import Cropper

    halves = np.uint8(np.arange(128) >= 64)[None].repeat(128, 0)
    copies = [
        Copy(np.float16(np.dstack([own] * 3)) / 2, np.float16(own[::8, ::8, None]), own, own)
        for own in (halves, 1 - halves.T)
    ]
    rng = np.random.default_rng(0)
    cropper = Cropper(copies, np.ones(256), Plan(0, 1, pixels=9 if is_photos else None), rng)
    for _ in range(5):
        colours, features, _, classes = (each.numpy() for each in cropper.batch(rng))
        middles, grey = classes[:, 4::8, 4::8], colours.mean(axis=3)
        assert np.abs(features[..., 0] - middles)[middles != VOID].max() < 0.7  # ½ on a border
        assert grey[classes == 1].mean() > grey[classes == 0].mean() + 0.3


def test_strokes_on_one_grey_picture_of_16_bits_are_enough(train):
    def grey(seed):
        return scene(seed).picture[..., 0].astype(np.uint16) * 9

    strokes = np.uint8([128, 255, 0])[scene().strokes]
    strokes[5:50, 6:9] = 0
    found = train([grey(0)], [strokes], classes=None, steps=60).segment(grey(1)).mask
    assert np.mean(found != (scene(1).mask > 0)) < 0.1


def test_it_answers_a_prompt_too(train):
    scenes = [scene(seed) for seed in range(6)]
    pictures, masks = [each.picture for each in scenes], [each.mask for each in scenes]
    boxed = train(pictures, masks, classes=None, prompt="box", simulations=1)
    mask = boxed.segment(scene(7).picture, Prompt(box=Box(*BOX))).mask
    assert {*boxed.fits} == {"none", "box"} and np.mean(mask != (scene(7).mask > 0)) < 0.01


def test_a_moved_backbone_serves_and_another_is_refused(model, backbone, tmp_path):
    def labels(checkpoint):
        return load_model(tmp_path / "m.json", checkpoint=checkpoint).segment(PICTURES[0]).labels

    model.save(tmp_path / "m.json")
    assert np.array_equal(labels(str(shutil.copytree(backbone, tmp_path / "moved"))), labels(None))
    with pytest.raises(InputError, match="not the weights that the model was trained with"):
        labels(str(save_backbone(tmp_path / "other", 1)))


@pytest.mark.parametrize(
    "damage",
    [lambda weights: dict([*weights.items()][1:]), lambda w: w | {"fine.bias": np.ones(2)}],
)
def test_damaged_layers_are_named(model, damage):
    broken = model.with_classifier(
        replace(model.classifier, weights=damage(model.classifier.weights))
    )
    with pytest.raises(InputError, match="damaged"):
        broken.segment(PICTURES[0])


def test_a_device_that_is_not_there_is_named(train, monkeypatch):
    monkeypatch.setenv("SEGCLI_DEVICE", "abacus")
    with pytest.raises(InputError, match=r"SEGCLI_DEVICE is abacus.*cpu"):
        train()


def test_without_the_extra_one_line_says_what_to_install(segcli, gardens, model, monkeypatch):
    model.save("deep.json")
    monkeypatch.setitem(sys.modules, "torch", None)
    predict = ["predict", gardens / "images", "--model", "deep.json", "-o", "out"]
    for command in (["train", gardens, "--features", "deep", "--prompt", "none"], predict):
        said = segcli(*command, status=1).stderr
        assert said.count("\n") == 1 and 'pip install ".[deep]"' in said


def test_nothing_else_imports_pytorch(gardens, model):
    model.save("deep.json")
    script = (
        "import sys, segcli; from segcli.cli import main; segcli.load_model('deep.json'); "
        "main('train gardens --prompt none --quick --iterations 1 --jobs 1'.split(), "
        "standalone_mode=False); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
