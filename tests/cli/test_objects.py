"""Objects, clean-ups, and the finished cutout."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from pycocotools.coco import COCO

from tests.scenes import BOX, PAIR_BOXES, SHAPE, load, pair, save, scene, write

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
SPECK, HOLE = np.s_[48:54, 66:72], np.s_[25:31, 33:39]
EASY = "predict a.png --model paper --box " + ",".join(map(str, BOX))


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def flawed(command):
    """A disc with a hole, and a speck, which a prior says are so."""
    picture, mask = scene().picture.copy(), scene().mask.copy()
    picture[SPECK], picture[HOLE] = picture[25:31, 26:32].copy(), picture[:6, :6]
    mask[SPECK], mask[HOLE] = 255, 0
    save("a.png", picture), save("prior.png", mask.clip(5, 250))
    return lambda line, status=0: command(f"predict a.png --prior prior.png {line}", status)


def test_the_table_measures_the_numbered_objects(flawed):
    flawed("--objects o.csv --instances n.png")
    numbers, table = load("n.png"), rows("o.csv")
    assert ",".join(table[0]) == (
        "name,object,class,area,x,y,x0,y0,x1,y1,score,"
        "diameter,perimeter,major_axis,minor_axis,touches_edge,mean_1,mean_2,mean_3"
    )
    assert numbers.dtype == np.uint16 and len(table) == numbers.max() == 2
    for row in table:
        ys, xs = np.nonzero(numbers == int(row["object"]))
        right = [len(xs), xs.mean(), ys.mean(), xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
        assert np.allclose([float(cell) for cell in [*row.values()][3:10]], right, atol=0.005)
        assert (row["name"], row["class"]) == ("a", "object") and 0.5 < float(row["score"]) <= 1


def test_all_outputs_agree_with_the_cleaned_mask(flawed):
    flawed("-o raw.png")
    assert load("raw.png")[SPECK].any() and not load("raw.png")[HOLE].all()
    outputs = "--cutout c.png --confidence p.png --matte t.png --instances n.png --samples 1"
    flawed(f"-o m.png --min-area 50 --fill-holes 50 {outputs} --objects o.csv --coco c.json")
    mask, coco = load("m.png") > 0, COCO("c.json")
    assert (mask != (scene().mask > 0)).sum() < 10
    others = [
        load("c.png")[..., 3],
        load("p.png") > 127,
        load("n.png"),
        coco.annToMask(coco.anns[1]),
    ]
    assert all(((each > 0) == mask).all() for each in others)
    assert [int(row["area"]) for row in rows("o.csv")] == [mask.sum()]
    for each in (load("t.png"), load("m-sample-1.png")):
        assert not each[46:56, 64:74].any() and (each[HOLE] == 255).all()


def test_no_clean_up_overrules_a_click(flawed):
    flawed("-o m.png --largest --fill-holes 999 --click 68,50 --click 36,28,bg --click 26,28")
    assert load("m.png")[50, 68] and not load("m.png")[28, 36]


def test_resume_notices_other_options_and_recalls_objects(flawed, monkeypatch):
    flawed("-o m.png --objects raw.csv"), flawed("-o m.png --objects o.csv --largest --resume")
    assert (len(rows("raw.csv")), len(rows("o.csv"))) == (2, 1)
    monkeypatch.setattr("segcli.batch.predictor.CutPicture", None)
    flawed("-o m.png --objects again.csv --largest --resume")
    assert rows("again.csv") == rows("o.csv")


def test_boxes_that_touch_are_two_objects_with_inert_names(command):
    save("images/=1+1.png", pair()[0])
    lines = (
        f"=1+1.png,{label},{str(box)[1:-1]}"
        for label, box in zip(["@pêche", "fig"], PAIR_BOXES, strict=True)
    )
    write("boxes.csv", "\n".join(["image,label,x0,y0,x1,y1", *lines]))
    command(
        "predict images --box boxes.csv -o m --largest --objects o.csv --instances n --coco c.json"
    )
    table, numbers = rows("o.csv"), load("n/=1+1.png")
    assert [(row["name"], row["class"]) for row in table] == [
        ("'=1+1", "'@pêche"),
        ("'=1+1", "fig"),
    ]
    assert Path("o.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert ((numbers > 0) == (load("m/=1+1.png") > 0)).all() and (numbers != pair()[1]).sum() < 30
    assert [int(row["area"]) for row in table] == np.bincount(numbers.ravel())[1:].tolist()
    scores = [each["score"] for each in json.loads(Path("c.json").read_text())["annotations"]]
    assert [float(row["score"]) for row in table] == scores


def test_what_a_person_painted_beyond_the_boxes_is_measured_too(command):
    mask = (pair()[1] > 0) * np.uint8(255)
    mask[55:58, :4] = mask[29:31, :10] = 255
    save("images/a.png", pair()[0]), save("masks/a.png", mask), write("edits/a.json", "{}")
    boxes = " ".join(f"--box {','.join(map(str, box))}" for box in PAIR_BOXES)
    command(f"predict images {boxes} -o masks --objects o.csv --coco c.json")
    areas = [int(row["area"]) for row in rows("o.csv")]
    assert (len(areas), areas[-1], sum(areas)) == (3, 12, np.count_nonzero(mask))


@pytest.mark.parametrize(("name", "kind"), [("c.jpg", "JPEG"), ("c.png", "PNG"), ("c.tif", "TIFF")])
@pytest.mark.parametrize("colour", ["red", "'#f00'", "ff0000", "255,0,0"])
def test_a_finished_picture(command, name, kind, colour):
    save("a.png", scene().picture)
    command(f"{EASY} --cutout {name} --background {colour} --crop")
    image = Image.open(name)
    assert (image.format, image.mode, image.size) == (kind, "RGB", (31, 31))
    assert np.allclose(
        np.asarray(image)[[0, 15], [0, 15]], [(255, 0, 0), scene().picture[28, 36]], atol=12
    )


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_a_soft_cutout_has_the_matte_and_none_of_the_old_background(command, depth):
    alpha = np.clip((20 - np.hypot(*(np.indices(SHAPE) - [[[30]], [[40]]]))) / 8, 0, 1)
    unit = np.iinfo(depth).max / 255
    colours = alpha[..., None] * (240, 160, 40) + (1 - alpha[..., None]) * (10, 40, 200)
    tifffile.imwrite("a.tif", (unit * colours).round().astype(depth), photometric="rgb")
    save("t.png", np.select([alpha == 1, alpha > 0], [255, 128], 0).astype(np.uint8))
    command("predict a.tif --trimap t.png --matte m.png --cutout c.tif --soft")
    rgba = tifffile.imread("c.tif") / unit
    assert (
        np.allclose(rgba[..., 3], load("m.png")) and abs(load("m.png") / 255 - alpha).mean() < 0.02
    )
    assert abs(rgba[(alpha > 0.3) & (alpha < 1), :3] - (240, 160, 40)).mean() < 15


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "say what to write"),
        ("--cutout c.png --samples 1", "they need -o"),
        ("-o m.png --soft", "--soft changes the cutout"),
        ("-o m.png --crop", "--crop changes the cutout"),
        ("--cutout c.jpg", "a JPEG needs --background"),
        ("--matte m.jpg", "must end in .png"),
        ("--cutout c.png --background whiteish", "no opaque colour"),
        ("--cutout c.png --background 300,0,0", "no opaque colour"),
    ],
)
def test_wrong_usage(command, options, cause):
    assert cause in command(f"{EASY} {options}", status=2).stderr
