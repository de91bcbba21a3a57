"""Objects that a model told apart stay apart once a person has accepted or corrected them."""

import numpy as np
import pytest
from PIL import Image

from segcli.io.datasets.loader import EXPORTING, load
from segcli.io.datasets.objects import labels_of
from segcli.io.layout.sources import Sources
from tests import halves, scenes
from tests.scenes import SHAPE, pair, save

DISCS = pair()[1]
PATCH = {"tool": "polygon", "points": [[68, 26], [76, 26], [76, 34], [68, 34]], "label": 1}


@pytest.fixture
def model(tmp_path, monkeypatch):
    halves.register(monkeypatch)
    halves.halving_model().save(tmp_path / "m.json")
    save(tmp_path / "set/images/a.png", pair(5)[0])
    return tmp_path / "m.json"


def saved(model):
    example = load(Sources(model.with_name("set")), EXPORTING).examples[0]
    assert not example.is_predicted
    return labels_of(example, SHAPE).instances


@pytest.mark.parametrize("sibling", [None, 255 * np.uint8(DISCS > 0), np.uint16(DISCS)])
def test_an_accepted_suggestion_keeps_its_objects(model, window, sibling):
    folder = model.with_name("set")
    if sibling is not None:
        save(folder / "images/b.png", pair()[0]), save(folder / "masks/b.png", sibling)
    window(folder, "a.png", model).save()
    assert (saved(model) == DISCS).all()
    if sibling is not None:
        assert np.array_equal(scenes.load(folder / "masks/a.png"), sibling)


def test_a_corrected_prediction_keeps_them_through_a_restart(model, window, segcli):
    folder = model.with_name("set")
    segcli("predict", folder / "images", "--model", model, "-o", folder / "masks", "--jobs", 1)
    window(folder, "a.png").save()
    window(folder, "a.png").save(PATCH)
    numbers = saved(model)
    assert (numbers == DISCS)[DISCS > 0].all() and numbers[30, 74] == numbers.max() == 2


def test_a_box_round_two_objects_joins_them(model, window):
    box = {"tool": "extra-box", "box": [4, 10, 74, 50], "label": 1}
    window(model.with_name("set"), "a.png", model).save(box)
    assert saved(model).max() == 1


def test_two_boxes_split_an_object(model, window):
    boxes = [[6, 12, 38, 30], [6, 30, 38, 48]]
    edits = [{"tool": "extra-box", "box": box, "label": 1} for box in boxes]
    window(model.with_name("set"), "a.png", model).save(*edits)
    numbers = saved(model)
    assert {numbers[22, 24], numbers[38, 24], numbers[30, 53]} == {1, 2, numbers.max()} == {1, 2, 3}


def test_another_programs_change_ends_the_record(model, window):
    window(model.with_name("set"), "a.png", model).save()
    path = model.with_name("set") / "masks/a.png"
    Image.fromarray(scenes.load(path)).save(path)
    assert saved(model).max() == 1
