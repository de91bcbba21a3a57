"""Learning to tell touching objects apart, from labels to objects."""

import json
from pathlib import Path

import numpy as np
import pytest

import segcli
from segcli import InputError
from segcli.arrays import VOID
from segcli.metrics.losses import objects
from segcli.training.classifier.sizes import Sizes, zoom_for
from segcli.training.classifier.statistics import Statistics, plan_for_objects
from segcli.training.examples import ArrayExample
from tests.networks import needs_torch
from tests.scenes import clumps, discs, load, save

PICTURES, NUMBERS = zip(*map(clumps, range(5)), strict=True)
QUICK = {"quick": True, "iterations": 3}
SAVED = Path(__file__).parents[1] / "io/objects-2"


def train(masks=NUMBERS, **config):
    return segcli.train(PICTURES[:4], masks[:4], **QUICK | config)


def config_of(model):
    return model.fits["none"].record["config"]


def write_clumps(masks=NUMBERS):
    for name, picture, mask in zip("abcd", PICTURES, masks, strict=False):
        save(f"data/images/{name}.png", picture)
        save(f"data/masks/{name}.png", mask)
    save("new.png", PICTURES[4])


def test_touching_objects_are_separated_with_no_option(command):
    write_clumps()
    said = command("train data --quick --json r.json").stdout
    assert "objects loss" in said and "It separates objects" in said
    (row,) = json.loads(Path("r.json").read_text())["cross_validation"]["rows"]
    assert row["objects"]["accuracy"] > 0.7
    command("predict new.png --model model.json --instances n.png")
    assert objects(load("n.png"), NUMBERS[4]) < 0.25


@pytest.mark.parametrize(
    ("masks", "config", "decoder"),
    [
        (NUMBERS, {"separate": False}, "potts"),
        (NUMBERS, {"decoder": "potts"}, "potts"),
        ([np.where(each > 4, 0, each) for each in NUMBERS], {}, "potts"),
        ([each > 0 for each in NUMBERS], {"separate": True}, "merge-tree"),
        ([each > 0 for each in NUMBERS], {"loss": "count"}, "merge-tree"),
    ],
    ids=["refused", "by-decoder", "none-touch", "asked", "by-loss"],
)
def test_the_labels_decide_unless_the_user_does(masks, config, decoder):
    assert config_of(train(masks, **config))["decoder"] == decoder


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"separate": True, "decoder": "potts"}, "cannot separate"),
        ({"separate": False, "decoder": "merge-tree"}, "always separates"),
        ({"separate": True, "look": False}, "needs a look"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(config, cause):
    with pytest.raises(InputError, match=cause):
        train(**config)


def test_a_users_loss_gets_numbered_objects_or_masks_as_it_needs():
    seen = {}

    def miscount(found, true):
        seen["miscount"] = (found.dtype.kind, int(true.max()))
        return min(abs(len(np.unique(found)) - len(np.unique(true))) / 8, 1)

    def wrong_pixels(mask, truth):
        seen["wrong_pixels"] = mask.dtype.kind
        return np.mean(mask != truth)

    for loss in (miscount, wrong_pixels):
        assert len(train(loss=loss).segment(PICTURES[4]).objects) == 8
    assert seen == {"miscount": ("i", 8), "wrong_pixels": "b"}


def test_one_picture_is_enough():
    model = segcli.train(PICTURES[:1], NUMBERS[:1], **QUICK)
    assert objects(model.segment(PICTURES[4]).instances, NUMBERS[4]) < 0.4


def test_a_few_outlined_objects_teach_the_rest(command):
    outlined = zip(NUMBERS, [[1, 5, 2], [3, 7, 8], [2, 6, 4], [4, 8, 5]], strict=False)
    write_clumps([np.where(np.isin(numbers, some), numbers, 0) for numbers, some in outlined])
    command("train data --quick --partial --separate")
    found = segcli.load_model("model.json").segment(PICTURES[4])
    assert len(found.objects) == 8 and objects(found.instances, NUMBERS[4]) < 0.25


def test_the_certificate_is_of_the_separated_objects():
    certificate = train(certify=True, loss="count").fits["none"].record["certificate"]
    assert certificate["risk"] < 0.2, "components would miss half of them"


@pytest.mark.parametrize(
    ("step", "classes", "touch"), [(12, (1, 1), True), (18, (1, 1), False), (12, (1, 2), False)]
)
def test_only_objects_of_one_class_count_as_touching(step, classes, touch):
    assert Sizes.of(discs(*classes, step=step), discs(1, 2, step=step)).touch == touch


def test_objects_touch_across_a_band_of_void():
    numbers, classes = discs(1, 2, step=18), discs(1, 1, step=18)
    classes[:, 19:24] = VOID
    assert Sizes.of(classes, numbers).touch


@pytest.mark.parametrize(("side", "zoom"), [(2, 2), (8, 1.25), (20, 1), (80, 0.333), (800, 0.1)])
def test_the_scale_follows_the_objects_size(side, zoom):
    squares = Sizes(np.array([side**2.0]), np.array([4.0 * side]), touch=True)
    assert zoom_for([(squares, 1)], least=0.1) == pytest.approx((zoom, (zoom * side) ** 2))


def test_a_few_pictures_of_small_objects_enlarge_the_set():
    small, usual = (Sizes(np.full(9, s**2.0), np.full(9, 4.0 * s), True) for s in (5, 20))
    empty = Sizes(np.zeros(0), np.zeros(0), False)
    assert zoom_for([(each, 1) for each in [small, usual, empty, usual] * 2], 0.1)[0] > 1.5


@pytest.mark.parametrize("is_faint_labelled", [True, False])
def test_pictures_get_their_own_levels_only_if_faint_ones_hold_objects(is_faint_labelled):
    pictures = [*PICTURES[:2], PICTURES[2] // 4 + 22]
    masks = [*NUMBERS[:2], NUMBERS[2] * is_faint_labelled]
    examples = (ArrayExample(pictures, masks, [None] * 3, n, is_numbered=True) for n in range(3))
    plan = plan_for_objects([Statistics.of(2, "ignore", each) for each in examples], photos=False)
    assert bool(plan.least_contrast) == is_faint_labelled


def test_a_saved_model_gives_the_objects_that_it_gave():
    """Its hidden layers are small, which keeps the file so."""
    found = segcli.load_model(SAVED / "model.json").segment(load(SAVED / "picture.png"))
    differs = found.instances != load(SAVED / "instances.png")
    assert differs.sum() <= 2  # Rounding differs between machines.


@needs_torch
def test_the_deep_classifier_separates_too(network_cache, one_thread, tmp_path):
    train(features="deep", steps=10).save(path := tmp_path / "deep.json")
    model = segcli.load_model(path)
    assert model.classifier.local_share, "the perceptrons must beat a network of so few steps"
    assert objects(model.segment(PICTURES[4]).instances, NUMBERS[4]) < 0.4
