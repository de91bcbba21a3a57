"""The expected loss, and the naming of unfamiliar pictures."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter
from scipy.stats import spearmanr

import segcli
from segcli.io.origin import read_origin
from tests.editor.conftest import client_for
from tests.instruments import balls, column, lit, overlap, table
from tests.scenes import garden, load, save

STORED = Path(__file__).parents[1] / "io/review-2"


def field(seed):
    """The fainter its discs, the worse its mask."""
    true = balls(seed, count=5) > 0
    return lit(true, seed, level=330 + 25 * (seed % 6) ** 1.5, noise=60), true


@cache
def _model():
    return segcli.train(*zip(*map(field, range(12)), strict=True), quick=True, iterations=20)


@pytest.fixture
def model(command):
    _model().save("m.json")
    for seed in range(20, 32):
        save(f"set/{seed}.png", field(seed)[0])


def test_the_expected_loss_ranks_the_masks(command, model):
    command("predict set --model m.json -o masks --pictures p.csv")
    true = [1 - overlap(load(f"masks/{seed}.png"), field(seed)[1]) for seed in range(20, 32)]
    expected = column("p.csv", "expected_loss")
    assert spearmanr(expected, true).statistic > 0.7
    assert np.mean(expected) == pytest.approx(np.mean(true), abs=0.1)
    assert not any(column("p.csv", "unfamiliar"))


@pytest.mark.parametrize("from_masks", [False, True])
def test_predict_and_the_editor_have_one_order(command, model, from_masks):
    output = "set/masks" if from_masks else "masks"
    command(f"predict set --model m.json -o {output}")
    lines = command("predict set --model m.json --confidence maps").stdout.splitlines()
    client = client_for(Path("set"), "local" if from_masks else Path("m.json"))
    listed = client.get("/pictures").json["pictures"]
    doubts = {
        e["name"][:2]: client.get(f"/pictures/{e['key']}/doubt").json["doubt"] for e in listed
    }
    assert doubts == {name: float(loss) for name, loss in map(str.split, lines)}


def test_blurred_dark_and_foreign_pictures_are_named_even_on_resuming(command, model):
    picture = field(23)[0]
    save("set/soft.png", gaussian_filter(picture, 2)), save("set/dim.png", picture // 2)
    save("set/stripes.png", lit(np.indices((64, 80))[0] % 4 < 2, level=500, noise=60))
    line = "predict set --model m.json -o masks --resume --pictures"
    first, again = (command(f"{line} {name}.csv").stderr.splitlines()[-4:] for name in "ab")
    assert first == again and table("a.csv") == table("b.csv")
    assert first[0].startswith("Unfamiliar: 3 of 15.")
    assert [each.split()[0] + each.split()[-1] for each in first[1:]] == [
        "Moresoft",
        "Darkerdim",
        "Unlikestripes",
    ]
    assert column("a.csv", "unfamiliar") == [0] * 12 + [1] * 3
    assert "dim, soft, stripes" in command("measure set --masks masks").stdout


def test_a_picture_in_another_bit_depth_or_of_another_size_is_familiar(command):
    pictures, masks = zip(*(garden(seed, count=6) for seed in range(8)), strict=True)
    segcli.train(pictures, [e > 0 for e in masks], quick=True, iterations=2).save("m.json")
    picture = garden(20, count=6)[0]
    save("set/mosaic.png", np.tile(picture, (20, 15, 1)))
    tifffile.imwrite("set/deep.tif", picture * np.uint16(257))
    command("predict set --model m.json --pictures p.csv")
    assert column("p.csv", "unfamiliar") == [0, 0]


def test_a_model_with_no_reviewer_goes_by_its_confidence_map(command, model):
    document = json.loads(Path("m.json").read_text())
    del document["prompts"]["none"]["review"]
    Path("old.json").write_text(json.dumps(document))
    command("predict set/20.png --model old.json --pictures p.csv")
    found = segcli.load_model("old.json").segment(field(20)[0])
    assert column("p.csv", "expected_loss") == [round(found.expected_loss(), 4)]


@pytest.mark.parametrize("damage", [{"terms": {"luck": {}}}, {"usual": "much"}, {"novelty": {}}])
def test_a_damaged_reviewer_is_refused(model, damage):
    document = json.loads(Path("m.json").read_text())
    document["prompts"]["none"]["review"] |= damage
    Path("m.json").write_text(json.dumps(document))
    with pytest.raises(segcli.InputError, match=r"damaged.*review"):
        segcli.load_model("m.json")


def test_a_stored_reviewer_says_what_it_said(command):
    command(f"predict {STORED}/picture.png --model {STORED}/model.json -o mask.png")
    now, then = (read_origin(each).review for each in (Path("mask.png"), STORED / "mask.png"))
    assert np.sum(load("mask.png") != load(STORED / "mask.png")) <= 2
    assert now.expected_loss == pytest.approx(then.expected_loss, abs=0.01)
    assert now.unfamiliar == then.unfamiliar == "blurred"
