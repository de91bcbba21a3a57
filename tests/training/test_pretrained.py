"""The pretrained classifier, and the choice of `auto`. Only slow tests use the real DINOv2."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import segcli as api
from segcli import Box, InputError, Prompt, as_picture, load_model
from segcli.arrays import VOID
from segcli.classifiers import dino, storage
from segcli.training.classifier import local, probe
from segcli.training.recipe import Recipe
from tests.instruments import balls, lit
from tests.networks import save_backbone
from tests.scenes import BOX, CLASSES, garden, load, save, scene, write

SHAPE = (72, 96)
PICTURES, MAPS = zip(*(garden(seed, SHAPE, 8) for seed in range(5)), strict=True)
NEW, TRUE = garden(9, SHAPE, 8)

pytestmark = pytest.mark.usefixtures("network_cache")


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return save_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="module")
def train(backbone):
    def run(pictures=PICTURES, masks=MAPS, **more):
        usual = {"features": "pretrained", "quick": True, "iterations": 3, "classes": CLASSES}
        return api.train(pictures, masks, **usual | {"checkpoint": backbone} | more)

    return run


@pytest.fixture(scope="module")
def model(train):
    return train()


def alone(model):
    """Without its perceptrons, which could hide any fault of the probe."""
    return model.with_classifier(replace(model.classifier, local_share=None))


@pytest.fixture
def gardens(command, monkeypatch, backbone):
    """A data folder, a quick local classifier, and the tiny backbone as the default one."""
    for number, (picture, classes) in enumerate(zip(PICTURES, MAPS, strict=True)):
        save(Path(f"set/images/{number}.png"), picture)
        save(Path(f"set/masks/{number}.png"), classes)
    write(Path("set/classes.txt"), "\n".join(CLASSES))
    monkeypatch.setattr(local, "_FULL", local._QUICK._replace(folds=4))
    monkeypatch.setattr(dino, "CHECKPOINT", str(shutil.copytree(backbone, "backbone")))
    return lambda more="": command(f"train set --iterations 3 {more}")


@pytest.fixture
def blind_filters(monkeypatch, gardens):
    monkeypatch.setattr(local, "_FULL", local._FULL._replace(noise=1000))


def test_the_probe_alone_finds_the_classes_in_a_picture_of_any_size(model):
    for picture, true in (garden(9, shape, 8) for shape in (SHAPE, (3, 200), (60, 420))):
        assert np.mean(alone(model).segment(picture).labels == true) > 0.95
    assert model.segment(NEW[:1, :1]).labels.shape == (1, 1)


def test_perceptrons_join_it_where_they_do_better(model):
    assert model.features == "pretrained" and model.classifier.local_share > 0
    assert np.mean(model.segment(NEW).labels == TRUE) > 0.99


def test_auto_keeps_the_backbone_where_it_helps_and_says_why(gardens, blind_filters, command):
    said = gardens("--json report.json").stdout
    assert "Chose pretrained features: its backbone takes the held-out pixels' error from" in said
    report = json.loads(Path("report.json").read_text("utf-8"))
    assert report["features"] == load_model("model.json").features == "pretrained"
    assert report["choice"] in said and "Going from 1 to 4 pictures removed" in said
    save(Path("new.png"), NEW)
    command("predict new.png --model model.json -o mask.png")
    assert np.mean(load("mask.png") == TRUE) > 0.95


def test_elsewhere_it_gives_just_the_local_model(gardens):
    for file in Path("backbone").glob("*.safetensors"):
        save_file({name: 0 * each for name, each in load_file(file).items()}, file)
    assert "which is not worth its time" in gardens().stdout
    assert "Chose" not in gardens("--features local -o local.json").stdout
    assert Path("model.json").read_bytes() == Path("local.json").read_bytes()


def test_quick_and_tiny_pictures_do_not_try_it(gardens, monkeypatch):
    monkeypatch.delattr(dino, "signature")
    assert "Chose local features: --quick" in gardens("--quick").stdout
    for file in Path("set").glob("*/*.png"):
        save(file, load(file)[:40, :60])
    assert "Chose local features: the pictures are too small" in gardens().stdout


@pytest.fixture
def offline(monkeypatch, tmp_path, gardens):
    import huggingface_hub.constants

    monkeypatch.setattr(dino, "CHECKPOINT", "facebook/dinov2-small")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    storage._download.cache_clear()


def test_offline_auto_learns_from_the_filters_and_says_so(gardens, offline):
    result = gardens()
    assert "Chose local features: the pretrained backbone could not be loaded" in result.stdout
    assert "Learned from the filters alone" in result.stderr and "hf download" in result.stderr
    assert not load_model("model.json").checkpoints


def test_offline_what_needs_the_backbone_says_how_to_get_it_and_writes_nothing(
    command, model, offline
):
    model.with_classifier(replace(model.classifier, checkpoint=dino.CHECKPOINT)).save("m.json")
    for line in (
        "predict set/images --model m.json -o out",
        "train set --features pretrained -o out",
        "train set --checkpoint someone/dino -o out",
    ):
        last = command(line, status=1).stderr.splitlines()[-1]
        assert "hf download" in last and "--checkpoint" in last and not Path("out").exists()


def test_a_moved_backbone_serves_and_another_is_refused(model, backbone, tmp_path):
    def labels(checkpoint):
        return load_model(tmp_path / "m.json", checkpoint=checkpoint).segment(NEW).labels

    model.save(tmp_path / "m.json")
    assert np.array_equal(labels(str(shutil.copytree(backbone, tmp_path / "moved"))), labels(None))
    with pytest.raises(InputError, match="not the weights that the model was trained with"):
        labels(str(save_backbone(tmp_path / "other", 1)))


@pytest.mark.parametrize("field", ["weights", "biases", "signature"])
def test_damaged_layers_are_named(model, field):
    with pytest.raises(InputError, match="do not fit"):
        replace(model.classifier, **{field: getattr(model.classifier, field)[1:]})


@pytest.mark.parametrize("was_offline", [False, True])
def test_a_resumed_run_ends_with_the_model_of_an_unbroken_one(
    gardens, blind_filters, command, monkeypatch, was_offline
):
    def interrupt(*_):
        raise KeyboardInterrupt

    gardens("-o whole.json")
    with monkeypatch.context() as patch:
        patch.setattr(Recipe, "_cross_validated", interrupt)
        if was_offline:
            patch.setattr(dino, "CHECKPOINT", "set")
        command("train set --iterations 3", status=1)
    assert Path("model.json.partial").exists()
    gardens("--resume")
    assert Path("model.json").read_bytes() == Path("whole.json").read_bytes()


@pytest.mark.parametrize("features", ["auto", "local", "pretrained"])
def test_it_can_start_another_run(gardens, model, features):
    model.save("first.json")
    gardens(f"--start first.json --features {features} --quick")
    assert load_model("model.json").features == features.replace("auto", "local")


@pytest.mark.parametrize("count", [1, 5])
def test_the_cut_learns_from_labels_that_its_probe_never_saw(train, monkeypatch, count):
    seen = []
    fit, learn = probe.fit_logistic, probe.ProbeLearner._layers
    monkeypatch.setattr(probe.ProbeLearner, "_is_sided", lambda *_: False)
    monkeypatch.setattr(probe, "fit_logistic", lambda x, y: seen.append(y.any(axis=2)) or fit(x, y))
    monkeypatch.setattr(
        probe.ProbeLearner, "_layers", lambda s, e, *r: seen.append(e.folds) or learn(s, e, *r)
    )
    train(PICTURES[:count], MAPS[:count])
    folds, *members, whole = seen
    assert len(members) == 4 and whole.all()
    assert all(np.array_equal(own, folds != number) for number, own in enumerate(members))


def test_left_and_right_stay_two_classes_though_copies_are_mirrored(train):
    def lungs(seed):
        picture, classes = garden(seed, SHAPE, 0)
        down = np.random.default_rng(seed).integers(8, 24)
        classes[down : down + 40, 8:40], classes[down : down + 40, 56:88] = 1, 2
        return np.where(classes[..., None], picture // 3, picture), classes

    model = alone(train(*zip(*map(lungs, range(5)), strict=True)))
    picture, true = lungs(9)
    logits = model.classifier.training_maps(as_picture(picture, "YXC")).logits(np.s_[:, :])
    assert np.mean((logits[1] - logits[2])[true == 1] > 1) > 0.9


def test_strokes_on_one_grey_picture_of_16_bits_are_enough(train):
    picture, true = lit(numbers := balls(0, radius=12)).astype(np.uint16) * 200, numbers > 0
    strokes = np.full(true.shape, VOID, np.uint8)
    strokes[::9] = true[::9]
    model = train([picture], [strokes], classes=("dark", "bright"))
    assert np.mean(model.segment(picture).labels == true) > 0.97


def test_it_serves_many_channels(train):
    def bands(picture):
        return np.dstack([picture, picture[..., :2]]).astype(np.int16) * 20

    model = alone(train([*map(bands, PICTURES)]))
    assert np.mean(model.segment(bands(NEW)).labels == TRUE) > 0.93


def test_it_serves_stacks_that_are_labelled_on_a_few_slices(train):
    stack, labels = as_picture(np.array(PICTURES), "ZYXC"), np.array(MAPS)
    labels[1::2] = VOID
    model = alone(train([stack], [labels]))
    assert np.mean(model.segment(stack).labels == np.array(MAPS)) > 0.93


def test_it_serves_objects(train):
    numbers = [balls(seed, count=7, apart=1.6) for seed in range(5)]
    model = train([*map(lit, numbers[1:])], numbers[1:], classes=None, separate=True)
    assert model.features == "pretrained"
    assert abs(len(model.segment(lit(numbers[0])).objects) - numbers[0].max()) <= 1


def test_it_answers_a_prompt_too(train):
    scenes = [*map(scene, range(4))]
    model = train([e.picture for e in scenes], [e.mask for e in scenes], classes=None, prompt="box")
    mask = model.segment(scene(7).picture, Prompt(box=Box(*BOX))).mask
    assert {*model.fits} == {"none", "box"} and np.mean(mask != (scene(7).mask > 0)) < 0.01


def test_workers_give_the_same_model_and_masks(gardens, segcli, backbone):
    for jobs in (1, 2):
        flags = "--features", "pretrained", "--checkpoint", backbone, "--quick", "--jobs", jobs
        segcli("train", "set", *flags, "--iterations", 3, "-o", f"{jobs}.json")
        segcli("predict", "set/images", "--model", "1.json", "-o", f"masks{jobs}", "--jobs", jobs)
    assert Path("1.json").read_bytes() == Path("2.json").read_bytes()
    assert np.array_equal(load("masks1/4.png"), load("masks2/4.png"))


def test_predicting_imports_no_heavy_library(model, tmp_path):
    model.save(tmp_path / "m.json")
    script = (
        "import sys, numpy, segcli; picture = numpy.full((80, 80, 3), 110, 'u1'); "
        "segcli.load_model(sys.argv[1]).segment(picture); "
        "print({'onnxruntime', 'onnx', 'torch', 'sklearn'} & sys.modules.keys())"
    )
    said = subprocess.check_output([sys.executable, "-c", script, tmp_path / "m.json"], text=True)
    assert said.strip() == "{'onnxruntime'}"


@pytest.mark.slow
def test_the_real_backbone_learns_horses_from_five(shared, command):
    for part in ("images", "masks"):
        for number, file in enumerate(sorted((shared / "sets/horses/train" / part).iterdir())[:10]):
            folder = Path("five" if number < 5 else "others", part)
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder)
    report = json.loads(command("train five --validate others --json -").stdout)
    assert report["features"] == "pretrained" and report["validation"]["rows"][0]["pascal"] < 0.14
