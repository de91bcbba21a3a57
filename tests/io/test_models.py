import json
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from segcli import Box, Click, InputError, Prompt, load_model
from segcli.io.datasets.dataset import load_dataset
from segcli.io.datasets.sources import Sources
from segcli.io.models.file import BUNDLED
from tests.scenes import load

SAVED = Path(__file__).parent / "models-1"


def noisy_case(kind):
    """What the saved masks were made from. The object is faint, so that every cue matters."""
    soft = gaussian_filter(load(SAVED / "truth.png") / 255, 6)
    strokes = np.full(soft.shape, 128, np.uint8)
    strokes[74:77, 85:115], strokes[10:13, 20:180] = 255, 0
    prompts = {
        "trimap": Prompt(trimap=np.uint8(np.select([soft > 0.95, soft > 0.01], [255, 128]))),
        "box": Prompt(box=Box(30, 15, 170, 135)),
        "scribbles": Prompt(scribbles=strokes),
        "clicks": Prompt(clicks=(Click(100, 75), Click(25, 30, False))),
        "prior": Prompt(prior=soft.clip(0, 1)),
    }
    return load(SAVED / "picture.png"), prompts[kind]


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_models_of_version_1_open_whole(path, tmp_path):
    save_model(read_model(path), tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(path.read_text())


@pytest.mark.parametrize("path", sorted(SAVED.glob("*-*.png")), ids=lambda path: path.stem)
def test_models_of_version_1_give_the_masks_they_gave(path):
    model, kind = path.stem.split("-")
    mask = read_model(SAVED / f"{model}.json").segment(*noisy_case(kind)).mask
    assert np.mean(mask != (load(path) > 0)) < 0.003  # rounding differs between machines


def test_prompts_that_a_file_lacks_get_the_bundled_weights():
    own, bundled = load_model(SAVED / "relaxed.json"), load_model("paper")
    assert (
        own.fits["box"].posteriors[0].mean.tolist()
        == bundled.fits["box"].posteriors[0].mean.tolist()
    )
    assert own.fits["trimap"].record["config"]["method"] == "pac-bayes-lp"


@pytest.mark.parametrize("name", FEATURES)
def test_bundled_models_serve_every_prompt_and_never_saw_even(name, shared):
    model = read_model(name)
    assert set(model.fits) == set(FEATURES[name])
    for folder in ("grabcut", "matting"):
        even = load_dataset(Sources(shared / folder, split="even")).examples
        assert not {each.name for each in even} & set().union(
            *(f.seen for f in model.fits.values())
        )


def first_unaries(document):
    return document["prompts"]["trimap"]["stages"][0]["unaries"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: d.update(version=2), "format version 2.*upgrade"),
        (lambda d: d.pop("format"), "not a segcli model"),
        (lambda d: d.update(features="other"), "'other' is missing or unknown"),
        (lambda d: d.update(prompts=[]), "damaged"),
        (lambda d: d["prompts"]["trimap"].update(stages=[]), "0 stages where 1 belong"),
        (lambda d: first_unaries(d)["mean"].pop("foreground"), "'foreground' is missing"),
        (lambda d: first_unaries(d)["mean"].update(shine=1), "'shine' is missing or unknown"),
        (lambda d: first_unaries(d)["mean"].update(foreground=-1), "not a positive number"),
        (lambda d: first_unaries(d)["mean"].update(foreground=float("nan")), "foreground is nan"),
        (lambda d: first_unaries(d).update(shape="10"), "shape is '10'"),
    ],
)
def test_a_damaged_model_names_the_file_and_the_cause(damage, cause, tmp_path):
    document = json.loads((BUNDLED / "paper.json").read_text())
    damage(document)
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"m.json: .*{cause}"):
        load_model(tmp_path / "m.json")


@pytest.mark.parametrize("content", [b"", b'{"format": "segcli', b"\x80\x04\x95", b"[]"])
def test_a_file_that_is_no_model_is_named(content, tmp_path):
    (tmp_path / "m.json").write_bytes(content)
    with pytest.raises(InputError, match=r"m\.json: "):
        load_model(tmp_path / "m.json")
