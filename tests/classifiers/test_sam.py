"""These run the real checkpoint where the sam extra is installed."""

import sys
from itertools import product

import numpy as np
import pytest
from PIL import Image

from segcli import Box, Click, InputError, Prompt, load_model
from segcli.classifiers import dino, sam, sam_network, storage
from segcli.classifiers.storage import fetch_checkpoint, through_disk_cache
from segcli.imaging.resize import resize
from segcli.imaging.view import View
from tests.networks import needs_torch
from tests.scenes import BOX, scene

SCENE, SAM = scene(), load_model("sam").classifiers["sam"]

pytestmark = pytest.mark.usefixtures("network_cache")


@needs_torch
def test_every_prompt_finds_the_disc_from_one_embedding(network_cache):
    prompts = [
        Prompt(trimap=SCENE.trimap),
        Prompt(box=Box(*BOX)),
        Prompt(scribbles=np.uint8([128, 255, 0])[SCENE.strokes]),
        Prompt(clicks=(Click(36, 28), Click(3, 3, False))),
    ]
    for prompt in prompts:
        alone = SAM.maps(View(SCENE.picture), prompt).object_logits(np.s_[:, :]) > 0
        ours = load_model("sam").segment(SCENE.picture, prompt).mask
        assert np.mean(alone != (SCENE.mask > 0)) < 0.02
        assert np.mean(ours != (SCENE.mask > 0)) < 0.005
    assert len(list(network_cache.rglob("_encode/*/output.pkl"))) == 1


@needs_torch
@pytest.mark.parametrize("box", [Box(0, 0, 80, 60), Box(1, 1, 79, 59), Box(-9, -9, 999, 999)])
def test_a_box_round_the_whole_picture_finds_the_disc(box):
    mask = load_model("sam").segment(SCENE.picture, Prompt(box=box)).mask
    assert np.mean(mask != (SCENE.mask > 0)) < 0.005


@needs_torch
def test_the_network_answers_as_that_of_transformers_does():
    import torch
    from transformers import Sam2Model

    folder = fetch_checkpoint(SAM.checkpoint).folder
    reference = Sam2Model.from_pretrained(folder).eval().requires_grad_(False)
    square = np.asarray(Image.fromarray(SCENE.picture).resize((1024, 1024), Image.BILINEAR))
    batch = torch.tensor(dino.standardised(square / 255)).permute(2, 0, 1)[None]
    theirs = [each.half().float() for each in reference.get_image_embeddings(batch)]
    ours = sam_network.embed(View(SCENE.picture), SAM.checkpoint)
    for own, other in zip(ours, theirs, strict=True):
        assert np.allclose(own, other[0].permute(1, 2, 0), rtol=2e-3, atol=1e-3)

    clicks, hint = [Click(460, 480), Click(40, 50, False)], resize(SCENE.mask / 20 - 6, (256, 256))
    boxes = [None, Box(180, 100, 800, 890)]
    for box, points, earlier, several in product(boxes, [[], clicks], [None, hint], [False, True]):
        given = {"input_boxes": box, "input_masks": earlier}
        if points:
            given |= {"input_points": [each[:2] for each in points], "input_labels": [1, 0]}
        tensors = {key: torch.tensor(np.array([[v]])) for key, v in given.items() if v is not None}
        expected = reference(image_embeddings=theirs, multimask_output=several, **tensors)
        prompt = (1024, 1024), box, points, earlier, several
        maps, ious = sam_network.decode(ours, SAM.checkpoint, *prompt)
        assert np.allclose(maps, expected.pred_masks[0, 0], atol=0.02)
        assert np.allclose(ious, expected.iou_scores[0, 0], atol=1e-3)


@needs_torch
def test_another_kind_of_network_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "dinov2"}')
    with pytest.raises(InputError, match="not a SAM 2 model"):
        load_model("sam", checkpoint=str(tmp_path)).prepare(["box"])


def noise(seed):
    return np.random.default_rng(seed).bytes(100_000)


@needs_torch
def test_the_cache_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setenv("SEGCLI_CACHE", str(tmp_path))
    monkeypatch.setattr(storage, "_MISSES_A_SWEEP", 1)
    for seed in range(6):
        through_disk_cache(noise, seed, limit="250K")
    assert len(list(tmp_path.rglob("output.pkl"))) == 3


@needs_torch
def test_a_folder_with_no_checkpoint_says_what_to_do(tmp_path):
    with pytest.raises(InputError, match="--checkpoint"):
        load_model("sam", checkpoint=str(tmp_path)).prepare(["box"])


def test_without_the_extra_one_line_says_what_to_do(segcli, folder, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = segcli("predict", folder, "--model", "sam", "-o", tmp_path / "out", status=1)
    assert result.stderr.count("\n") == 1
    assert 'pip install ".[sam]"' in result.stderr


def test_an_answer_that_contradicts_the_marks_is_all_but_ignored(monkeypatch):
    inverted = resize(np.where(SCENE.mask > 0, -8.0, 8.0), (256, 256))
    monkeypatch.setattr(sam, "sam_logits", lambda *_: inverted)
    mask = load_model("sam").segment(SCENE.picture, Prompt(trimap=SCENE.trimap)).mask
    assert np.mean(mask != (SCENE.mask > 0)) < 0.005
