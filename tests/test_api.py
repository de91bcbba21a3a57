"""The public Python calls, as a user makes them."""

import json
import re
import weakref
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import segcli as api
from segcli import Click, InputError, Prompt
from tests.scenes import BOX, SHAPE, load, scene

SCENES = [scene(seed) for seed in range(3)]
PICTURES, MASKS = [each.picture for each in SCENES], [each.mask for each in SCENES]
TRIMAPS = [Prompt(trimap=each.trimap) for each in SCENES]
PICTURE, TRUTH = PICTURES[0], MASKS[0] > 0
QUICKLY = {"features": "paper", "iterations": 5}


@pytest.mark.slow
def test_the_manuals_examples_run(tmp_path, monkeypatch):
    root = Path(__file__).parents[1]
    (tmp_path / "data").symlink_to(root / "data")
    monkeypatch.chdir(tmp_path)
    manual, names = (root / "docs/python.md").read_text("utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", manual, re.S):
        exec(code, names)
    assert np.mean(load("mask.png") != load("data/masks/synthetic01.png")) < 0.03
    assert (
        json.loads(Path("mine.json").read_text())["prompts"]["box"]["training"]["config"]["loss"]
        == "cautious"
    )
    assert names["unprompted"]["pascal"] < 0.25 and names["labels"].max() == 1
    assert 0 < names["row"]["loss"] < 0.9 * names["before"]["loss"]


@pytest.mark.slow
def test_python_and_the_command_line_agree(segcli, folder, tmp_path):
    for path in folder.glob("*/?.png"):  # arrays are named by their numbers
        path.rename(path.with_stem(str("abc".index(path.stem))))
    segcli(
        "train", folder, "--quick", "--iterations", 5, "--jobs", 1, "-o", tmp_path / "local.json"
    )
    model = api.train(PICTURES, MASKS, TRIMAPS, quick=True, iterations=5)
    model.save(tmp_path / "python.json")
    assert (tmp_path / "python.json").read_text() == (tmp_path / "local.json").read_text()
    printed = segcli("eval", folder, "--model", tmp_path / "local.json", "--jobs", 1, "--json", "-")
    assert [api.evaluate(model, PICTURES, MASKS, TRIMAPS)] == json.loads(printed.stdout)["rows"]


@pytest.mark.parametrize(
    "picture",
    [
        Image.fromarray(PICTURE),
        Image.fromarray(PICTURE).quantize(),
        Image.fromarray(PICTURE).convert("RGBA"),
        Image.fromarray(PICTURE).convert("CMYK"),
        Image.fromarray(PICTURE).convert("L"),
        Image.fromarray(PICTURE[..., 0] * np.uint16(257)),
        PICTURE[..., 0],
        PICTURE[..., :1],
        PICTURE * np.uint16(16),
        np.asfortranarray(PICTURE),
    ],
)
def test_pictures_come_in_many_forms(picture):
    assert np.mean(api.load_model().segment(picture, Prompt(box=BOX)).mask != TRUTH) < 0.005


@pytest.mark.parametrize("box", [(13.6, 6.2, 62.4, 51.5), np.float32(BOX), [BOX], np.array([BOX])])
def test_boxes_come_in_many_forms(box):
    assert Prompt(box=box).boxes == (BOX,)
    assert np.array_equal(api.load_model().segment(PICTURE, Prompt(box=box)).mask, TRUTH)


@pytest.mark.parametrize(
    "form", [lambda m: m > 0, lambda m: m // 255, lambda m: m / 255, Image.fromarray]
)
def test_masks_come_in_many_forms(form):
    model = api.load_model("paper")
    row = api.evaluate(model, np.array(PICTURES), [*map(form, MASKS)], TRIMAPS)
    assert row == api.evaluate(model, PICTURES, MASKS, TRIMAPS)


def test_several_boxes_give_the_union_of_their_objects():
    session, other = api.load_model().open(np.tile(PICTURE, (1, 3, 1))), np.add(BOX, [160, 0] * 2)
    both, *apart = (session.segment(Prompt(box=box)) for box in ([BOX, other], BOX, other))
    assert np.array_equal(both.mask, np.hstack([TRUTH, np.zeros(SHAPE), TRUTH]))
    assert np.array_equal(both.confidence(), np.maximum(*(each.confidence() for each in apart)))


@pytest.mark.slow
def test_a_session_answers_as_if_each_prompt_were_its_first():
    rng, model = np.random.default_rng(0), api.load_model()
    picture = (PICTURE / 4 + rng.integers(0, 190, PICTURE.shape)).astype(np.uint8)
    prompts = [Prompt(box=BOX, clicks=[Click(30, y, side)]) for y in (20, 30) for side in (0, 1)]
    prompts += [*TRIMAPS, Prompt(clicks=[Click(36, 28)]), Prompt(prior=TRUTH * 0.8), prompts[0]]
    alone = [model.segment(picture, prompt).confidence() for prompt in prompts]
    session = model.open(picture)
    picture[:] = 0  # as a video reader reuses its buffer
    for prompt, expected in zip(prompts, alone, strict=True):
        assert np.array_equal(session.segment(prompt).confidence(), expected)


@pytest.mark.slow
def test_training_reads_pictures_one_at_a_time():
    class Lazy:
        def __len__(self):
            return 12

        def __getitem__(self, index):
            picture = PICTURES[index % 3].copy()
            picture.flags.writeable = False  # so that it is used, and not a copy
            given.append(weakref.ref(picture))
            held.append(sum(each() is not None for each in given))
            return picture

    given, held = [], []
    api.train(Lazy(), MASKS * 4, **QUICKLY)
    assert len(held) > 12 and max(held) <= 3


@pytest.mark.slow
def test_a_model_goes_on_from_another():
    first = api.train(PICTURES, MASKS, TRIMAPS, **QUICKLY)
    second = api.train(PICTURES, MASKS, prompt="box", start=first, iterations=np.int64(2))
    assert repr(second) == "<segcli model with paper features, trained for trimap, box>"
    assert set(first.fits) == {"trimap"}


def test_prompts_are_simulated_of_the_kind_asked_for():
    model = api.load_model("paper")
    assert api.evaluate(model, PICTURES, MASKS, prompt="clicks")["clicks_90"] == 1
    assert "clicks_90" not in api.evaluate(model, PICTURES, MASKS)


def test_a_picture_that_teaches_nothing_is_a_warning():
    with pytest.warns(UserWarning, match="picture 2: left out") as caught:
        api.train(PICTURES, MASKS, [*TRIMAPS[:2], Prompt(trimap=MASKS[2])], **QUICKLY)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.segment("photo.jpg", TRIMAPS[0]), "must be a PIL image, or"),
        (lambda m: m.segment(PICTURE.transpose(2, 0, 1), TRIMAPS[0]), "height, width, channels"),
        (lambda m: m.segment(PICTURE, BOX), "must be a segcli.Prompt, not tuple"),
        (lambda m: m.segment(PICTURE, Prompt(box=(1, 2, 3))), "must be x0, y0, x1, y1"),
        (lambda m: m.segment(PICTURE, Prompt(box=[])), "one or more"),
        (lambda m: m.segment(PICTURE, Prompt(box="1,2,3,4")), "must be x0, y0, x1, y1"),
        (lambda m: m.segment(PICTURE, Prompt(box=(0.1, 0.1, 0.9, 0.9))), "give it in pixels"),
        (lambda m: m.segment(PICTURE, Prompt(box=(30, 30, 20, 20))), "not a width and height"),
        (lambda m: m.segment(PICTURE, Prompt(box=(0, 0, 9, np.nan))), "finite"),
        (lambda m: m.segment(PICTURE, Prompt(clicks=Click(3, 4))), "must be a list of Click"),
        (lambda m: m.segment(PICTURE, Prompt(trimap=PICTURE)), r"shape \(height, width\)"),
        (lambda m: m.sample(PICTURE, TRIMAPS[0], 7), "NumPy generator"),
        (lambda m: m.save(None), "as a path"),
        (lambda m: m.save("local"), "use local.json"),
        (lambda m: api.load_model(m), "as a path"),
        (lambda m: api.evaluate("local", PICTURES, MASKS), "from load_model or train"),
        (lambda m: api.evaluate(m, PICTURES, MASKS, mixed="half"), "mixed must be one of"),
        (lambda m: api.evaluate(m, PICTURES, MASKS, TRIMAPS[0]), "prompts must be a list"),
        (lambda m: api.train([], []), "at least one"),
        (lambda m: api.train(iter(PICTURES), MASKS), "pictures must be a list"),
        (lambda m: api.train(PICTURES, MASKS[:2]), "3 pictures and 2 masks"),
        (lambda m: api.train(PICTURES, [*MASKS[:2], MASKS[2].T]), "picture 2: a mask of 60×80"),
        (lambda m: api.train(PICTURES, [each // 50 for each in MASKS]), "must hold booleans"),
        (lambda m: api.train(PICTURES, MASKS, iteration=5), "did you mean iterations"),
        (lambda m: api.train(PICTURES, MASKS, seed="7"), "seed: expected int"),
        (lambda m: api.train(PICTURES, MASKS, extra_cues=["shine"]), "no cue 'shine'"),
        (
            lambda m: api.train(PICTURES, MASKS, quick=True, loss=lambda mask, truth: 2),
            r"in \[0, 1\]",
        ),
        (lambda m: api.train(PICTURES, MASKS, start=m, features="local"), "has paper features"),
    ],
)
def test_wrong_input_says_what_was_expected(call, cause):
    with pytest.raises(InputError, match=cause):
        call(api.load_model("paper"))
