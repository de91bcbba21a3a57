import numpy as np
import pytest

from segcli import InputError
from segcli.imaging.class_list import Classes
from segcli.imaging.classes import PALETTE, as_sides
from segcli.io.images.encoding import classes_png
from segcli.io.labels.class_lists import named_classes, read_classes
from segcli.io.labels.legend import Legend, match_classes
from segcli.io.labels.masks import read_mask
from segcli.io.labels.values import VOC_PALETTE
from segcli.io.layout.sources import Sources
from segcli.warnings import unshown
from tests.loading import to_score
from tests.scenes import CLASSES, SHAPE, garden, save, scene, write_gardens

NUMBERS = garden(0)[1]
NUMBERS[:3] = 255
GREYS, COLOURS = "a=0,b=128,c=200", "a,b=#ff0000,c=#00FF00"


def read_class_map(path, classes):
    return Legend(classes, "classes", lines=classes.names).class_map(path)


def looked_up(*values):
    return np.array(values, np.uint8)[np.minimum(NUMBERS, 3)]


@pytest.mark.parametrize(
    ("classes", "pixels", "palette"),
    [
        ("a,b,c", NUMBERS, None),
        ("a,b,c", NUMBERS.astype(np.uint16), None),
        ("a,b,c", np.dstack([NUMBERS] * 3), None),
        ("a,b,c", NUMBERS, VOC_PALETTE),
        ("a,b,c", VOC_PALETTE[NUMBERS], None),
        ("a,b,c", PALETTE[NUMBERS], None),
        ("a,b,c", np.dstack([NUMBERS % 255, np.uint8(255) * (NUMBERS < 255)]), None),
        ("a,b,c", looked_up(3, 0, 1, 2), [(1, 1, 1), (2, 2, 2), (255,) * 3, (0, 0, 0)]),
        (GREYS, looked_up(0, 128, 200, 255), None),
        (GREYS, looked_up(0, 128, 200, 255) * np.uint16(257), None),
        (GREYS, NUMBERS, PALETTE),
        (COLOURS, looked_up((0, 0, 0), (255, 0, 0), (0, 255, 0), (255,) * 3), None),
        (COLOURS, looked_up(2, 1, 0, 3), [(0, 255, 0), (255, 0, 0), (0, 0, 0), (255,) * 3]),
    ],
)
def test_every_form_gives_the_same_classes(classes, pixels, palette, tmp_path):
    path = save(tmp_path / "a.png", pixels, palette)
    assert np.array_equal(read_class_map(path, named_classes(classes)), NUMBERS)


def test_classes_are_matched_by_present_or_former_names_in_both_directions():
    model = Classes(("ground", "berry", "leaf", "snail"))
    folder = Classes(("soil", "leaf", "stone", "fruit"), former=(("berry", 3),))
    every = np.array([[0, 1, 2, 3, 255]], np.uint8)
    class_map, lost = match_classes(every, model, folder)
    assert (class_map.tolist(), lost) == ([[0, 3, 1, 0, 255]], ["snail"])
    class_map, lost = match_classes(every, folder, model)
    assert (class_map.tolist(), lost) == ([[0, 2, 0, 1, 255]], ["stone"])


def test_a_named_255_is_not_void(tmp_path):
    path = save(tmp_path / "a.png", looked_up(0, 128, 255, 0))
    assert np.array_equal(read_class_map(path, named_classes("a,b=128,c=255")), NUMBERS % 255)


def test_a_written_mask_of_254_classes_reads_back(tmp_path):
    labels = np.arange(254, dtype=np.uint8).reshape(2, -1)
    (tmp_path / "a.png").write_bytes(classes_png(labels))
    classes = named_classes(",".join(f"c{number}" for number in range(254)))
    assert np.array_equal(read_class_map(tmp_path / "a.png", classes), labels)
    assert len({*map(tuple, PALETTE)}) == 256


def test_a_written_mask_is_an_object_to_a_reader_that_knows_no_classes(tmp_path):
    (tmp_path / "a.png").write_bytes(classes_png(NUMBERS % 255))
    assert np.array_equal(read_mask(tmp_path / "a.png") > 0, NUMBERS % 255 > 0)


@pytest.mark.parametrize(
    ("name", "classes", "pixels", "cause"),
    [
        ("a.png", "a,b", NUMBERS, "holds 2, which no class"),
        ("a.png", COLOURS, looked_up((0, 0, 0), (255, 0, 0), (0, 0, 255), (0, 0, 0)), "#0000ff"),
        ("a.jpg", GREYS, looked_up(0, 128, 200, 255), "save it as PNG"),
    ],
)
def test_what_no_class_names_is_reported_with_its_file(name, classes, pixels, cause, tmp_path):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_class_map(save(tmp_path / name, pixels), named_classes(classes))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_list_as_editors_save_it(encoding, tmp_path):
    (tmp_path / "a.txt").write_bytes("fond\r\n cœur, gros = 128 \r\n\r\n".encode(encoding))
    classes = read_classes(tmp_path / "a.txt")
    assert (classes.names, classes.values) == (("fond", "cœur, gros"), (0, 128))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("a,a", "a stands for two"),
        ("a,b=0", "0 stands for two"),
        ("a,,b", "cannot name a class"),
        ("a,b=red", "cannot read"),
        ("nowhere.txt", "No such file"),
        (",".join(f"c{number}" for number in range(255)), "2 to 254"),
    ],
    ids=lambda each: each[:12],
)
def test_a_bad_list_says_why(given, cause):
    with pytest.raises(InputError, match=cause):
        named_classes(given)


@pytest.mark.parametrize("names", ["cat", "cat\ndog\nbird", "cat\ncat\n\n"])
def test_another_tools_list_beside_plain_masks_changes_nothing(folder, names, warnings):
    (folder / "classes.txt").write_text(names)
    dataset = to_score(Sources(folder))
    assert not dataset.classes.names and not unshown()
    assert np.array_equal(as_sides(dataset.examples[0].class_map(SHAPE)), scene().mask)


def test_a_list_that_lacks_the_masks_greys_is_pointed_out(folder, warnings):
    (folder / "classes.txt").write_text("a\nb\nc")
    save(folder / "masks/a.png", scene().trimap)
    assert not to_score(Sources(folder)).classes.names
    assert "cytoplasm=128" in unshown()[0]


def test_under_a_prompt_every_class_but_the_first_is_the_object(tmp_path, warnings):
    root = write_gardens(tmp_path, [0, 1])
    save(root / "masks/0.png", NUMBERS)
    save(root / "masks/1.png", garden(1)[1] * 3)
    dataset = to_score(Sources(root), "box", may_simulate=True)
    first, second = (as_sides(each.class_map(NUMBERS.shape)) for each in dataset.examples)
    assert dataset.classes.names == CLASSES
    assert np.array_equal(first, looked_up(0, 255, 255, 128))
    assert np.array_equal(second > 0, garden(1)[1] > 0)
    assert "1.png: it holds 3, 6" in unshown()[0]
    assert not to_score(Sources(root, foreground=(1,)), may_simulate=True).classes.names
