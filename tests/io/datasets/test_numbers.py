"""Labels that tell objects apart reach training as numbers, and no others do."""

import json
from pathlib import Path

import numpy as np
import pytest

import segcli
from segcli.batch.holding import hold
from segcli.errors import InputError
from segcli.io.labels.arrays import number_objects
from segcli.io.layout.sources import Sources
from segcli.training.cases import Case
from segcli.training.classifier.folds import Split
from segcli.training.config import Config
from segcli.training.examples import ArrayExample
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers
from tests.loading import to_score
from tests.scenes import PAIR_BOXES, SHAPE, pair, save, scene, write, write_folder, write_gardens

pytestmark = pytest.mark.usefixtures("warnings")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def squares(*values, dtype=np.uint16, rest=0):
    """A row of squares of 100 pixels, which touch."""
    mask = np.full(SHAPE, rest, dtype)
    mask[10:20, : 10 * len(values)] = np.repeat(values, 10)
    return mask


def write_masks(*masks, ending="png"):
    for name, mask in enumerate(masks):
        save(f"images/{name}.png", scene(name).picture), save(f"masks/{name}.{ending}", mask)


def examples(folder=".", **options):
    return to_score(Sources(Path(folder), **options), "none").examples


def areas(example):
    numbers = example.numbers(SHAPE)
    return None if numbers is None else np.bincount(numbers.ravel())[1:].tolist()


def voids(example):
    return int((example.class_map(SHAPE) == 255).sum())


def write_coco(*extras):
    """An annotation for each of these keys, on squares of 100 pixels that touch."""
    save("images/a.png", scene().picture)
    rings = [[x, 10, x + 10, 10, x + 10, 20, x, 20] for x in range(0, 10 * len(extras), 10)]
    annotations = [
        {"id": n, "image_id": 1, "category_id": 1, "segmentation": [ring]} | keys
        for n, (ring, keys) in enumerate(zip(rings, extras, strict=True))
    ]
    categories = [{"id": n, "name": name} for n, name in enumerate(["a", "b", "background"], 1)]
    images = [{"id": 1, "file_name": "a.png"}]
    document = {"images": images, "annotations": annotations, "categories": categories}
    write("annotations.json", json.dumps(document))


@pytest.mark.parametrize(
    ("dtype", "values"),
    [(np.uint8, (1, 2, 3, 4)), (np.uint16, (900, 255, 7, 128)), (np.int32, (70_000, 3, 10**9, 5))],
)
def test_numbered_masks(dtype, values):
    masks = [squares(*each, dtype=dtype) for each in (values, values[:2], values[:1], ())]
    write_masks(*masks, ending="tif")
    assert [*map(areas, examples())] == [[100] * 4, [100] * 2, [100], []]


def test_an_object_numbered_255_is_one_even_in_pieces():
    write_masks(squares(1, 2, 300), squares(255, 0, 255))
    assert [*map(areas, examples())] == [[100] * 3, [200]]


def test_colours_are_objects_if_there_are_many_or_the_user_says_so():
    colours = np.random.default_rng(0).integers(40, 250, (31, 3), np.uint8)
    colours[0] = 0
    write_masks(colours[squares(1, 2, 3)])
    assert areas(examples()[0]) is None
    assert areas(examples(are_numbered=True)[0]) == [100] * 3
    write_masks(
        colours[np.pad(np.arange(1, 31).reshape(5, 6), ((0, 1), (0, 2)))]
        .repeat(10, 0)
        .repeat(10, 1)
    )
    assert areas(examples()[0]) == [100] * 30


@pytest.mark.parametrize("values", [(1, 2), (85, 170, 255)])
def test_separate_settles_what_is_in_doubt(values):
    write_masks(*[squares(*values, dtype=np.uint8)] * 2)
    with pytest.raises(InputError, match="train --separate"):
        examples()
    assert areas(examples(are_numbered=True)[0]) == [100] * len(values)
    assert areas(examples(foreground=values)[0]) is None
    assert areas(examples(foreground=values, are_numbered=True)[0]) == [100] * len(values)


def test_plain_masks_tell_nothing_apart_even_with_a_box_each():
    write_folder(Path("plain"), "ab"), write_gardens(Path("classes"), [0, 1])
    boxed = to_score(Sources(Path("plain")), "box").examples
    for each in (*examples("plain"), *boxed, *examples("classes", are_numbered=True)):
        assert each.numbers(SHAPE) is None and not each.has_objects


def test_several_boxes_tell_a_masks_objects_apart_with_no_prompt():
    write_masks(*[squares(255, 255, dtype=np.uint8)] * 3)
    write("boxes.csv", "0,0,10,10,20\n0,10,10,20,20\n1,0,10,20,20\n")
    assert [*map(areas, examples())] == [[100, 100], [200], None]
    assert not examples()[0].hints


def test_the_cuts_that_predict_recorded_tell_objects_apart(command):
    save("images/a.png", pair()[0])
    boxes = " ".join(f"--box {','.join(map(str, each))}" for each in PAIR_BOXES)
    command(f"predict images/a.png {boxes} -o masks/a.png")
    assert len(areas(examples()[0])) == 2


@pytest.mark.parametrize("format", ["coco", "yolo", "labelme", "voc"])
def test_every_format_of_shapes_keeps_objects(command, format):
    write_masks(squares(1, 2, 3))
    command(f"export . --to {format} -o out")
    place = Sources(images=Path("images"), masks=Path("out"))
    (example,) = to_score(place, "none").examples
    assert areas(example) == [100] * 3
    if format == "voc":
        Path("out/SegmentationObject/0.png").unlink()
        assert areas(to_score(place, "none").examples[0]) is None


def test_a_crowd_keeps_its_class_but_is_void_for_objects():
    brushed = {"iscrowd": 1, "attributes": {"occluded": False}}
    write_coco({}, {"iscrowd": 1}, {"category_id": 2}, {"ignore": 1}, brushed)
    (example,) = examples()
    assert example.class_map(SHAPE)[15, 5:60:10].tolist() == [1, 1, 2, 255, 1, 0]
    truth = Case(example, Config(), "none").read().truth
    assert truth.objects[15, 5:60:10].tolist() == [1, 0, 2, 0, 3, 0]
    assert truth.scored(squares(1, 2, 3, 4, 5, 6))[15, 5:60:10].tolist() == [1, 0, 2, 0, 3, 4]


def test_partial_shapes_leave_the_rest_void_but_for_drawn_background():
    write_coco({}, {}, {"category_id": 3})
    (example,) = examples(partial=True)
    assert example.class_map(SHAPE)[15, 5:40:10].tolist() == [1, 1, 0, 255]
    assert areas(example) == [100, 100]


def test_partial_masks_leave_black_void():
    write_masks(squares(1, 2, 3))
    (example,) = examples(partial=True)
    assert (voids(example), areas(example)) == (4800 - 300, [100] * 3)
    assert np.array_equal(example.class_map(SHAPE, "background"), example.class_map(SHAPE))
    (example,) = examples(partial=True, classes="background=1,a=2,b=3")
    assert example.class_map(SHAPE)[15, 5:40:10].tolist() == [0, 1, 2, 255]


@pytest.mark.parametrize("dtype", [np.uint16, np.int32])
def test_the_highest_value_of_a_deep_type_is_void(dtype):
    top = np.iinfo(dtype).max
    masks = [squares(*each, dtype=dtype, rest=top) for each in [(1, 2, 0), (1,), (0,)]]
    write_masks(*masks, ending="tif")
    assert [*map(voids, examples())] == [4500, 4700, 4700]
    assert [*map(areas, examples())] == [[100, 100], [100], []]


def test_the_highest_value_is_a_number_if_others_come_near():
    write_masks(squares(21_000, 44_000, 65_535))
    assert areas(examples()[0]) == [100] * 3


def test_a_held_example_keeps_its_numbers():
    write_masks(squares(4, 9))
    with Workers(1) as workers:
        (held,) = hold(examples(), workers, Monitor(), 10**7)
    Path("masks/0.png").unlink()
    assert np.array_equal(held.numbers(SHAPE), squares(1, 2))


def test_held_blocks_keep_only_objects_that_lie_mostly_in_them():
    write_masks(np.arange(1, 49, dtype=np.uint16).reshape(6, 8).repeat(10, 0).repeat(10, 1))
    blocks = Split(examples()[0], SHAPE, "ignore", 0, 4).held_out(None).example
    assert areas(blocks) and min(areas(blocks)) >= 50
    assert not blocks.numbers(SHAPE)[blocks.class_map(SHAPE) == 255].any()


def test_arrays_are_numbers_by_the_rules_for_files():
    counted = [squares(*range(1, count), dtype=int) for count in (6, 3, 1)]
    assert number_objects(counted, False, False) and number_objects([squares(1, 2)], False, False)
    for plain in (squares(1, 0, 1), squares(255, 128), squares(1) > 0):
        assert not number_objects([plain], True, False)
    doubtful = [squares(1, 2, dtype=int)] * 2
    assert number_objects(doubtful, True, False) and not number_objects(doubtful, False, True)
    with pytest.raises(InputError, match=r"1, 2 could be classes or objects.*separate=True"):
        segcli.train([scene().picture] * 2, doubtful)


@pytest.mark.parametrize(("dtype", "void"), [(int, -1), (np.uint16, 65535), (float, -1)])
def test_an_arrays_void_is_negative_or_its_types_highest(dtype, void):
    mask = squares(255, 7, void, dtype=dtype)
    example = ArrayExample([scene().picture], [mask], [None], 0, is_numbered=True)
    assert example.class_map(SHAPE)[15, 5:40:10].tolist() == [1, 1, 255, 0]
    assert example.numbers(SHAPE)[15, 5:40:10].tolist() == [2, 1, 0, 0]
