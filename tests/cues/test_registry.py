"""A new cue is one function, and one entry in the registry."""

from pathlib import Path

import numpy as np
import pytest

import segcli
from segcli import InputError, Prompt
from segcli.cues.registry import EDGE_CUES, UNARY_CUES
from tests.io.test_models import noisy_case
from tests.scenes import load

SAVED = Path(__file__).parents[1] / "io"


def leftness(scene):
    return scene.at_nodes(np.tile(np.linspace(4, -4, scene.shape[1]), (scene.shape[0], 1)))


@pytest.fixture
def new_cue():
    UNARY_CUES["leftness"] = leftness
    yield
    UNARY_CUES.pop("leftness", None)


@pytest.mark.slow
def test_a_new_cue_is_learned_saved_and_loaded(new_cue, tmp_path):
    """The pictures are noise, so only the new cue can tell that the object is the left half."""
    pictures = np.random.default_rng(0).integers(0, 256, (4, 40, 40, 3), np.uint8)
    masks = [np.tile(np.arange(40) < 20, (40, 1))] * 4
    trimap = np.tile(np.uint8([255] * 2 + [128] * 36 + [0] * 2), (40, 1))
    data = pictures, masks, [Prompt(trimap=trimap)] * 4
    config = {"features": "paper", "iterations": 60}
    segcli.train(*data, extra_cues=["leftness"], **config).save(tmp_path / "mine.json")
    mine, plain = segcli.load_model(tmp_path / "mine.json"), segcli.train(*data, **config)
    assert mine.fits["trimap"].weights_by_cue(0)["leftness"] > 1
    assert segcli.evaluate(mine, *data)["grabcut"] < segcli.evaluate(plain, *data)["grabcut"] / 3

    del UNARY_CUES["leftness"]
    with pytest.raises(InputError, match=r"mine\.json: .*no cue 'leftness'"):
        segcli.load_model(tmp_path / "mine.json")


@pytest.mark.parametrize("saved", ["models-1/local-box", "models-2/mine-box", "models-2/look-none"])
def test_saved_models_are_blind_to_it(new_cue, saved):
    name, kind = saved.rsplit("-", 1)
    mask = segcli.load_model(SAVED / f"{name}.json").segment(*noisy_case(kind)).mask
    assert np.mean(mask != (load(SAVED / f"{saved}.png") > 0)) < 0.0005


def test_no_name_is_that_of_two_cues():
    assert not UNARY_CUES.keys() & EDGE_CUES.keys()
