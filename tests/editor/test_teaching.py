"""Strokes as labels: for the live classifier, for Learn and for `train`."""

import numpy as np
import pytest
import tifffile

from segcli.arrays import VOID
from segcli.batch.guesses import with_guesses
from segcli.io.layout.names import LEARNED
from segcli.io.layout.sources import Sources
from segcli.model.loading import load_model
from tests.editor.gestures import LESSONS, RECUT, contents, lesson, line, stroke
from tests.loading import to_teach
from tests.scenes import SHAPE, discs, load, save, scene, write

SPOTS = discs(1, 1, 1, 1)
ON_A_SPOT = lesson(1, (9, 30), (15, 30)), lesson(0, (21, 5), (21, 55))


def spotted(seed, mask=SPOTS):
    noise = np.random.default_rng(seed).normal(0, 5, SHAPE)
    return np.uint8(np.array([40, 200, 120])[mask] + noise)


@pytest.fixture
def spots(tmp_path):
    for seed, name in enumerate("abc"):
        save(tmp_path / f"set/{name}.png", spotted(seed))
    return tmp_path / "set"


def test_strokes_on_one_spot_colour_every_spot_in_every_picture(window, spots):
    page = window(spots, "a.png")
    page.draw(*ON_A_SPOT)
    for each in (page, page.beside("b.png"), window(spots, "c.png")):
        assert each.count() == 4 and np.mean(each.labels() != SPOTS) < 0.04
        assert each.post("marks").json["teaches"] and each.post("mask").json["leastSure"]
    assert page.beside("b.png").listed["state"] == "suggested"


def test_the_classes_may_be_taught_on_different_pictures(window, spots):
    window(spots, "a.png").draw(ON_A_SPOT[0])
    page = window(spots, "b.png")
    page.draw(ON_A_SPOT[1])
    assert page.count() == 4


def test_what_was_accepted_never_changes(window, spots):
    page = window(spots, "a.png")
    page.save(*ON_A_SPOT)
    accepted, saved = page.labels(), contents(spots / "masks")
    other = page.beside("b.png")
    other.draw(*[lesson(1, (21, 5), (21, 55)), lesson(0, (9, 30), (15, 30))] * 3)
    assert other.mask().mean() > 0.5
    assert np.array_equal(window(spots, "a.png").labels(), accepted)
    assert contents(spots / "masks") == saved and not (spots / "scribbles").exists()


def test_other_edits_outlast_a_later_lesson_and_an_erased_one_is_forgotten(window, spots):
    page = window(spots, "a.png")
    page.draw(
        *ON_A_SPOT, {"tool": "delete", "points": [[66, 30]]}, line("split", (30, 20), (30, 40))
    )
    before = page.labels()
    page.draw(lesson(0, (60, 50), (70, 50)))
    assert page.count() == 4 and not page.mask()[30, 66]
    page.draw(stroke("rub", (60, 51), (70, 51)))
    assert np.array_equal(page.labels(), before)


def test_cutting_afresh_makes_a_prompt_of_the_lessons(window, photos):
    page = window(photos, "a.png")
    page.save(*LESSONS, RECUT)
    assert np.mean(load(photos / "masks/a.png") != scene().mask) < 0.01
    assert (photos / "scribbles/a.png").exists() and page.beside("b.png").labels() is None


def test_a_picture_with_other_channels_is_taught_by_its_own_strokes(window, spots):
    bands = np.stack([spotted(seed) for seed in range(5)]).astype(np.uint16)
    tifffile.imwrite(spots / "d.tif", bands, imagej=True, metadata={"axes": "CYX"})
    window(spots, "a.png").draw(*ON_A_SPOT)
    page = window(spots, "d.tif")
    assert page.labels() is None
    page.draw(*ON_A_SPOT)
    assert page.count() == 4


def test_train_takes_a_drafts_strokes_as_labels_and_the_rest_as_unknown(window, spots):
    write(spots / "classes.txt", "background\nbright\ndim\n")
    window(spots, "a.png").draw(*ON_A_SPOT, lesson(2, (66, 30)))
    window(spots, "b.png").draw(stroke("paint", (5, 5)))
    dataset = to_teach(Sources(spots))
    (labels,) = (each.class_map(SHAPE) for each in dataset.examples)
    assert labels[30, [21, 12, 66, 48]].tolist() == [0, 1, 2, VOID] and dataset.classes.count == 3


def test_guesses_fill_in_round_strokes_unless_most_pictures_have_masks(window, spots):
    window(spots, "a.png").draw(*ON_A_SPOT)
    (plain,) = examples = to_teach(Sources(spots)).examples
    (guessed,), names = with_guesses(examples)
    strokes, labels = plain.class_map(SHAPE), guessed.class_map(SHAPE)
    assert names == {"a"} and (labels == strokes)[strokes != VOID].all()
    assert np.mean(labels != VOID) > 2 * np.mean(strokes != VOID)
    assert np.mean((labels != SPOTS)[labels != VOID]) < 0.03
    save(spots / "masks/b.png", SPOTS * 255), save(spots / "masks/c.png", SPOTS * 255)
    assert not with_guesses(to_teach(Sources(spots)).examples)[1]


@pytest.mark.slow
def test_learn_gives_what_train_gives_and_then_colours_the_strokes(window, spots, segcli, tmp_path):
    page = window(spots, "a.png")
    page.draw(*ON_A_SPOT)
    page.beside("b.png").save()
    page.send("/learning", effort="quick")
    page.client.application.config["LEARNING"].wait()
    segcli("train", spots, "--quick", "-o", tmp_path / "m.json", "--jobs", 1)
    assert (tmp_path / "m.json").read_bytes() == (spots / LEARNED).read_bytes()
    learned = load_model(spots / LEARNED).segment(spotted(0)).mask
    assert np.array_equal(window(spots, "a.png").mask(), learned)


def test_predict_names_a_draft_and_leaves_it_alone(window, spots, segcli):
    window(spots, "b.png").draw(*ON_A_SPOT)
    said = segcli("predict", spots, "--box", "2,20,22,40", "-o", spots / "masks", "--jobs", 1)
    assert "b.png: has a draft in the editor; left alone" in said.stderr
    assert {*contents(spots / "masks")} == {"a.png", "c.png"}
    segcli("predict", spots / "b.png", "--box", "2,20,22,40", "-o", spots / "masks/b.png")
    assert not (spots / "masks/b.png").exists()
