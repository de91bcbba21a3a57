import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from segcli.io.layout.names import LEARNED
from segcli.io.layout.sources import Sources
from segcli.model.loading import load_model
from tests.editor.gestures import QUICKLY, box, contents, stroke
from tests.loading import to_score
from tests.scenes import PAIR_BOXES, SHAPE, load, pair, save, scene

MODELS = Path(__file__).parents[1] / "io/models-2"
DOT = stroke("paint", (2.5, 2.5), radius=0.5)


def finished(page):
    page.client.application.config["LEARNING"].wait()
    return page.client.get("/learning").json


@pytest.fixture
def predicted(photos, segcli):
    """Its masks are those of `predict`, but for a person's own of `a`."""
    segcli("predict", photos, "--box", "14,6,62,52", "-o", photos / "masks", "--jobs", 1)
    save(photos / "masks/a.png", scene().mask)
    return photos


@pytest.mark.slow
def test_learning_uses_a_persons_work_alone_as_train_does(window, predicted, segcli, tmp_path):
    page = window(predicted, "b.png")
    states = [page.beside(f"{name}.png").listed["state"] for name in "ab"]
    assert (states, page.opened.json["saved"]) == (["reviewed", "suggested"], None)
    page.draw(DOT)
    drawn_on, masks = page.labels(), contents(predicted / "masks")
    page.send("/learning", effort="quick")
    assert finished(page)["model"]["pictures"] == 1
    assert contents(predicted / "masks") == masks
    assert np.array_equal(window(predicted, "b.png").labels(), drawn_on)

    line = ["train", predicted, "--prompt", "none", "--quick", "-o", tmp_path / "m.json"]
    assert "2 of 3 masks; left out" in segcli(*line, "--reviewed-only", "--jobs", 1).stderr
    assert (tmp_path / "m.json").read_bytes() == (predicted / LEARNED).read_bytes()
    segcli("predict", predicted, "--model", predicted / LEARNED, "-o", predicted / "masks")
    assert contents(predicted / "masks")["a.png"] == masks["a.png"]


def test_train_counts_the_predictions_that_it_takes_for_true(predicted, segcli, tmp_path):
    line = ["train", predicted, "--features", "paper", "-o", tmp_path / "m.json", *QUICKLY]
    assert "2 of 3 masks; --reviewed-only" in segcli(*line).stderr
    (predicted / "masks/a.png").unlink()
    assert "every mask is an unreviewed" in segcli(*line, "--reviewed-only", status=1).stderr


def test_cancelling_leaves_no_model(window, predicted):
    page = window(predicted, "a.png")
    assert page.send("/learning", effort="thorough").json["running"]
    status = page.send("/learning/cancel").json
    assert (status["running"], status["model"], status["problems"]) == (False, None, [])
    assert not (predicted / LEARNED).exists()


def test_what_stops_learning_is_said(window, photos):
    page = window(photos, "a.png")
    assert "save a mask, or" in page.send("/learning", 422, effort="quick").json["error"]
    page.save({"tool": "empty"})
    page.send("/learning", effort="quick")
    assert "only one class" in finished(page)["problems"][0]


def test_a_draft_keeps_its_base_when_predict_runs_again(window, predicted, segcli):
    page = window(predicted, "b.png")
    page.draw(DOT)
    drawn = page.mask()
    segcli("predict", predicted, "--box", "1,1,20,20", "-o", predicted / "masks", "--jobs", 1)
    page.post("save")
    assert np.array_equal(load(predicted / "masks/b.png") > 0, drawn)
    [changed] = window(predicted, "a.png").client.get("/learning").json["lately"]
    assert changed == pytest.approx(1 / drawn.sum(), abs=1e-4)


def test_the_suggestion_that_was_shown_is_the_one_saved(window, photos, tmp_path):
    model = Path(shutil.copy(MODELS / "look.json", tmp_path))
    page = window(photos, "a.png", model)
    shown = page.mask()
    assert np.array_equal(shown, load_model(model).segment(scene().picture).mask)
    page.client = window(photos, "b.png").client  # the server starts again without that model
    page.post("save")
    assert np.array_equal(load(photos / "masks/a.png") > 0, shown)


def test_the_later_of_a_prediction_and_a_model_suggests(window, predicted, tmp_path):
    model = Path(shutil.copy(MODELS / "look.json", tmp_path))
    own = load_model(model).segment(scene(1).picture).mask
    assert np.array_equal(window(predicted, "b.png", model).mask(), own)
    os.utime(model, (0, 0))
    assert np.array_equal(
        window(predicted, "b.png", model).mask(), load(predicted / "masks/b.png") > 0
    )


def test_a_damaged_model_costs_only_the_suggestions(window, photos):
    (photos / LEARNED).parent.mkdir(parents=True)
    (photos / LEARNED).write_text("{")
    page = window(photos, "a.png")
    page.save(box())
    assert page.client.get("/learning").json["model"] is None


def test_each_saved_box_is_an_object_to_learn_from(window, photos, tmp_path_factory):
    save(photos / "a.png", pair()[0])
    page = window(photos, "a.png")
    page.save(*({"tool": "extra-box", "box": each} for each in PAIR_BOXES))
    learning = page.client.application.config["LEARNING"]
    (copy,) = learning._reviewed(tmp_path_factory.mktemp("copies"))
    (trained,) = to_score(Sources(photos), "none").examples
    assert copy.numbers(SHAPE)[30, [24, 53]].tolist() == [1, 2]
    assert np.array_equal(copy.numbers(SHAPE), trained.numbers(SHAPE))
