"""A set's meaning is settled once, from all its masks, or else asked for."""

import json
from pathlib import Path

import numpy as np
import pytest

from segcli.errors import InputError
from segcli.io.datasets.objects import labels_of
from segcli.io.labels.values import VOC_PALETTE
from segcli.io.layout.sources import Sources
from segcli.warnings import unshown
from tests.loading import to_cut, to_export, to_score
from tests.scenes import SHAPE, discs, save, scene, sides_of, write

pytestmark = pytest.mark.usefixtures("warnings")
WHITE = np.uint8(255)
PALETTE = [(0, 0, 0), (250, 50, 83), (61, 245, 61), (9, 9, 200)]


@pytest.fixture
def masks(tmp_path, monkeypatch):
    """Writes a data folder with these masks."""
    monkeypatch.chdir(tmp_path)

    def write_masks(*each, palette=None, ending="png"):
        for number, mask in enumerate(each):
            save(f"images/{number}.png", scene().picture)
            save(f"masks/{number}.{ending}", mask, palette)

    return write_masks


def exported(**options):
    """The class and area of each object, picture by picture."""
    examples = to_export(Sources(Path(), **options)).examples
    return [[(o.label, o.area) for o in labels_of(each, SHAPE).all_objects] for each in examples]


def names_in(pictures):
    return [[name for name, _ in objects] for objects in pictures]


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([(1, 2, 1, 2)] * 2, {}),
        ([(1,), (2,)], {}),
        ([(1, 2, 1, 2)] * 2, {"palette": PALETTE}),
        ([(15,), (2, 7)], {"palette": VOC_PALETTE}),
    ],
    ids=["scattered", "one a picture", "palette", "voc"],
)
def test_numbers_that_recur_or_skip_are_classes(masks, values, options):
    masks(*(discs(*each) for each in values), **options)
    assert names_in(exported()) == [sorted(map(str, each), key=int) for each in values]


def test_classes_in_16_bits_are_classes(masks):
    masks(*[discs(1, 2, 1, 2).astype(np.uint16)] * 2)
    assert names_in(exported()) == [["1", "1", "2", "2"]] * 2


def test_flat_colours_are_classes(masks):
    masks(np.array(PALETTE, np.uint8)[discs(1, 2)])
    assert names_in(exported()) == [["#3df53d", "#fa3253"]]


def test_palettes_that_differ_are_read_by_colour(masks):
    masks(discs(1, 2, 1, 2), palette=PALETTE)
    save("images/1.png", scene().picture)
    save("masks/1.png", discs(1), [PALETTE[0], PALETTE[2]])
    assert names_in(exported())[1] == ["#3df53d"]


@pytest.mark.parametrize(
    "each",
    [
        [discs(1, 2, step=10).astype(np.uint16)],
        [discs(1, 2, 3, 4, step=10), discs(1, 2, step=10)],
        [discs(300, 7, step=10, dtype=np.uint16), discs(60, 128, 255, step=10, dtype=np.uint16)],
    ],
    ids=["16 bits", "counted up", "numbers like greys"],
)
def test_numbered_objects_stay_apart(masks, each):
    masks(*each)
    assert names_in(exported()) == [["object"] * (len(np.unique(mask)) - 1) for mask in each]
    assert "numbered objects" in to_export(Sources(Path())).meaning


def test_numbers_that_could_be_either_are_asked_about(masks):
    masks(*[discs(1, 2, step=10)] * 3)
    for load in (exported, lambda: to_score(Sources(Path()), "none")):
        with pytest.raises(
            InputError, match=r"could be classes or objects.*--classes.*--foreground"
        ):
            load()
    assert names_in(exported(classes="background,a=1,b=2"))[0] == ["a", "b"]
    assert names_in(exported(foreground=(1, 2)))[0] == ["object"] * 2
    under_a_prompt = to_score(Sources(Path()), "box", may_simulate=True).examples[0]
    assert np.array_equal(sides_of(under_a_prompt, SHAPE) > 0, discs(1, 2, step=10) > 0)


def test_every_split_is_read_alike(masks):
    masks(discs(1), discs(2, 3))
    assert names_in(exported(split="odd")) == [["1"]]


@pytest.mark.parametrize("mask", [discs(128, 255), np.maximum(discs(128), discs(255, radius=2))])
def test_an_area_of_128_is_asked_about(masks, mask):
    masks(mask)
    with pytest.raises(InputError, match="128 fills whole areas"):
        exported()
    assert sum(area for _, area in exported(classes="no,a=128,b=255")[0]) == (mask > 0).sum()
    assert exported(classes="no,a=255,__ignore__=128") == [[("a", (mask == 255).sum())]]


def test_a_grey_canvas_is_unlabelled_to_training_alone(masks):
    partly, nothing = discs(255), discs()
    partly[40:] = nothing[40:] = 128
    masks(partly, nothing)
    examples = to_score(Sources(Path()), "none").examples
    assert all((each.class_map(SHAPE)[40:] == 255).all() for each in examples)
    with pytest.raises(InputError, match="could be a class or unlabelled"):
        exported()


@pytest.mark.parametrize("white", [WHITE, np.uint16(65535), np.uint8(1), np.uint8(38)])
@pytest.mark.parametrize("listed", [False, True])
def test_the_second_of_two_names_is_the_object(masks, white, listed):
    masks(discs(1) * white)
    if listed:
        write("classes.txt", "background\ncrack\n")
    assert exported(classes=None if listed else "sound,crack") == [[("crack", discs(1).sum())]]


def test_white_among_three_names_is_asked_about(masks):
    masks(discs(255))
    with pytest.raises(InputError, match="say which class white is, as in crack=255"):
        exported(classes="background,crack,rust")


def test_a_white_mask_among_class_numbers_is_not_taken_for_void(masks):
    masks(discs(1, 2), discs(255))
    first, second = to_score(Sources(Path(), classes="a,b,c"), "none").examples
    assert first.class_map(SHAPE).max() == 2
    with pytest.raises(InputError, match="holds 255, which no class"):
        second.class_map(SHAPE)


@pytest.mark.parametrize("count", [3, 150])
def test_a_list_serves_masks_that_are_mostly_void(masks, count):
    mask = np.full(SHAPE, 255, np.uint8)
    mask[:2].flat[:count] = np.arange(count)
    masks(mask), write("classes.txt", "\n".join(f"c{number}" for number in range(count)))
    (example,) = to_score(Sources(Path()), "none").examples
    assert np.array_equal(example.class_map(SHAPE), mask)


def test_the_background_need_not_be_listed_first(masks):
    masks(np.array([2, 0, 1], np.uint8)[discs(1, 2)])
    write("classes.txt", "crack\nrust\nbackground\n")
    assert exported() == [[("crack", discs(1).sum()), ("rust", discs(1).sum())]]


def test_a_transparent_first_entry_is_still_the_background(masks):
    save("images/a.png", scene().picture)
    save("masks/a.png", discs(1, 2), PALETTE, transparency=0)
    (example,) = to_score(Sources(Path(), classes="a,b,c"), "none").examples
    assert np.array_equal(example.class_map(SHAPE), discs(1, 2))


def test_two_lists_that_differ_are_asked_about(masks):
    masks(discs(1, 2))
    (
        write("classes.txt", "background\nlime\norange"),
        write("masks/classes.txt", "background\norange\nlime"),
    )
    with pytest.raises(InputError, match="differ; name the masks' own with --classes"):
        exported()
    assert names_in(exported(classes="masks/classes.txt")) == [["orange", "lime"]]


def test_nnunets_names_and_list(masks):
    (
        save("imagesTr/case_000_0000.png", scene().picture),
        save("labelsTr/case_000.png", discs(1, 2, 3)),
    )
    write("dataset.json", json.dumps({"labels": {"background": 0, "b": 2, "a": 1, "ignore": 3}}))
    assert names_in(exported()) == [["a", "b"]]


def test_a_line_of_spaces_and_a_long_list_are_refused(masks):
    masks(discs(1, 2))
    write("list", "a\nb" + " " * 10**6 + "c=d")
    with pytest.raises(InputError, match="cannot read"):
        exported(classes="list")
    write("list", "\n".join(map(str, range(50_000))))
    with pytest.raises(InputError, match="2 to 254"):
        exported(classes="list")


def pictures_in(folder, **options):
    dataset = to_cut(Sources(images=Path(folder), **options), needs_prompt=False)
    return [each.name for each in dataset.examples]


def test_a_photo_that_is_named_like_a_label_is_a_picture(masks):
    for name in ("face", "face_mask", "car", "car_box"):
        save(f"photos/{name}.jpg", scene().picture)
    save("photos/car_mask.png", scene().mask), save("photos/face_labels.jpg", scene().trimap)
    assert pictures_in("photos") == ["car", "car_box", "face", "face_mask"]
    assert "car_mask.png, photos/face_labels.jpg: not taken for a picture" in unshown()[0]


@pytest.mark.parametrize("folder", ["masks", "boxes", "labels", "edits", "annotations"])
def test_photos_in_a_folder_that_is_named_like_labels_are_pictures(masks, folder):
    save("photos/cups/a.jpg", scene().picture), save(f"photos/{folder}/b.jpg", scene().picture)
    assert pictures_in("photos", recursive=True) == sorted(["cups/a", f"{folder}/b"])


def test_optimised_palettes_beside_a_list_are_read_by_colour_or_asked_about(masks):
    write("classes.txt", "background\norange\nlime")
    for palette in (VOC_PALETTE, np.array(PALETTE)):
        masks(discs(1, 2), discs(1), palette=palette[:3])
        save("masks/1.png", discs(1), palette[[0, 2]])
        if len(palette) == 256:
            assert names_in(exported()) == [["orange", "lime"], ["lime"]]
    with pytest.raises(InputError, match="palettes differ in their order"):
        exported()


def test_fijis_inverted_lut_is_read_by_its_values(masks):
    masks(discs(255), palette=np.arange(255, -1, -1).repeat(3))
    assert exported() == [[("object", discs(1).sum())]]


def test_a_transparent_layer_is_the_background_where_none_is_painted(masks):
    masks(np.array([(0, 0, 0, 0), (255, 0, 0, 255), (0, 0, 255, 255)], np.uint8)[discs(1, 2)])
    (example,) = to_score(Sources(Path(), classes="no,a=#ff0000,b=#0000ff"), "none").examples
    assert np.array_equal(example.class_map(SHAPE), discs(1, 2))


def test_16_bit_masks_that_all_hold_the_same_few_codes_are_asked_about(masks):
    masks(*[discs(3, 7, dtype=np.uint16)] * 3)
    with pytest.raises(InputError, match="could be classes or objects"):
        exported()
