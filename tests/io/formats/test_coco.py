import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as reference
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from segcli.imaging.instances import Instance
from segcli.io.formats import run_lengths
from segcli.io.formats.coco_document import annotation
from segcli.io.formats.shapes import Canvas
from tests.scenes import SHAPE, save, scene


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)), st.sampled_from([1, 40]))
def test_encoding_is_that_of_pycocotools(cells, zoom):
    mask = cells.repeat(zoom, 0).repeat(zoom, 1)
    ours = annotation(Instance.of(mask), mask.shape)
    theirs = reference.encode(np.asfortranarray(mask, np.uint8))
    assert ours["segmentation"] == {"size": theirs["size"], "counts": theirs["counts"].decode()}
    assert ours["area"] == reference.area(theirs)
    assert ours["bbox"] == reference.toBbox(theirs).tolist()
    back = run_lengths.decode(theirs["counts"].decode(), Canvas(mask.shape))
    assert back.area == mask.sum() and (back.pixels == mask[back.window]).all()


def discs(tmp_path, image_ids):
    """Two pictures with a true mask each, and a COCO file of them."""
    images, annotations = [], []
    for seed, image_id in enumerate(image_ids):
        save(tmp_path / "images" / f"{seed}.png", scene(seed).picture)
        images.append(
            {"id": image_id, "file_name": f"images/{seed}.png", "width": 80, "height": 60}
        )
        truth = annotation(Instance.of(scene(seed).mask > 0), SHAPE) | {"bbox": [14, 6, 48, 46]}
        annotations.append(truth | {"id": 90 - seed, "image_id": image_id, "category_id": 0})
    categories = [{"id": 4, "name": "leaf"}, {"id": 0, "name": "disc", "supercategory": "shape"}]
    return {"info": {}, "images": images, "categories": categories, "annotations": annotations}


@pytest.fixture
def predict(segcli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(boxes):
        segcli(
            *f"predict images --box {boxes} -o out --coco out.json --model paper --jobs 1".split()
        )
        return json.loads((tmp_path / "out.json").read_text())

    return run


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("image_ids", [(7, 0), ("shelf-7", "007")])
def test_the_result_can_be_scored_against_the_input(predict, tmp_path, image_ids):
    given = discs(tmp_path, image_ids)
    (tmp_path / "in.json").write_text(json.dumps(given))
    result = predict("in.json")
    assert (result["images"], result["categories"]) == (given["images"], given["categories"])
    assert [(each["id"], each["score"] > 0.9) for each in result["annotations"]] == [
        (90, True),
        (89, True),
    ]
    truth = COCO("in.json")
    for found in (COCO("out.json"), truth.loadRes(result["annotations"])):
        scoring = COCOeval(truth, found, "segm")
        scoring.evaluate(), scoring.accumulate(), scoring.summarize()
        assert scoring.stats[0] > 0.9


def test_files_whose_ids_clash_are_renumbered(predict, tmp_path):
    given = discs(tmp_path, (1, 1))
    (tmp_path / "boxes").mkdir()
    for place, name in enumerate(["cat", "dog"]):
        part = {"images": [given["images"][place]], "categories": [{"id": 0, "name": name}]}
        part["annotations"] = [given["annotations"][0]]
        (tmp_path / "boxes" / f"{place}.json").write_text(json.dumps(part))
    result = predict("boxes")
    assert result["categories"] == [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]
    for key in ("id", "image_id", "category_id"):
        assert [each[key] for each in result["annotations"]] == [1, 2]


def test_run_lengths_are_unpacked_only_within_the_objects_bounds():
    small, canvas = Instance(np.ones((3, 4), bool), 500, 700), Canvas((10_000, 10_000))
    found = run_lengths.decode(run_lengths.encode(small, canvas.shape)["counts"], canvas)
    assert (found.corners, found.area, canvas.covered) == (small.corners, 12, 12)
