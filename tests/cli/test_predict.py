import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from segcli.model.loading import BUNDLED
from tests.scenes import BOX, load, save, save_turned, scene

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
TYPED_BOX = ",".join(map(str, BOX))


@pytest.fixture
def predict(segcli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    return lambda line, status=0: segcli(
        "predict", "--model", "paper", "--jobs", 1, *line.split(), status=status
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(
    "prompt",
    [
        "--trimap trimaps/a.png",
        "--trimap trimaps",
        f"--box {TYPED_BOX}",
        "--box boxes.csv --scribbles scribbles/a.png",
        "--scribbles scribbles/a.png",
        "--click 36,28 --click 5,5,bg",
        "--prior masks/a.png --model local",
    ],
)
def test_each_prompt_finds_the_disc(predict, prompt):
    predict(f"images/a.png -o out/mask.png {prompt}")
    mask = load("out/mask.png")
    assert mask.dtype == np.uint8 and (mask != scene().mask).mean() < 0.01


def test_every_output_agrees_with_the_mask(predict):
    extras = "--cutout c.png --overlay o.jpg --confidence p.png --samples 2"
    predict(f"images/a.png --trimap trimaps -o m.png {extras}")
    mask = load("m.png") == 255
    assert ((load("c.png")[..., 3] >= 128) == mask).all() and ((load("p.png") >= 128) == mask).all()
    assert Image.open("o.jpg").format == "JPEG"
    assert (load("m-sample-2.png")[scene().trimap == 255] == 255).all()


def test_prompts_and_outputs_are_upright(predict):
    save_turned(Path("turned.png"), scene().picture)
    predict("turned.png --trimap trimaps/a.png -o turned-mask.png")
    predict("images/a.png --trimap trimaps/a.png -o mask.png")
    assert (load("turned-mask.png") == load("mask.png")).all()


@pytest.mark.parametrize(
    "prompt",
    [
        "--trimap stored.png",
        "--box stored.png",
        "--box bare.csv",
        "--box sized.csv",
        "--box a.json",
    ],
)
@pytest.mark.parametrize("photo", ["a.jpg", "a.tif"])
def test_marks_on_the_unrotated_photo_are_named(predict, photo, prompt):
    save_turned(Path(photo), scene().picture)
    save(Path("stored.png"), np.rot90(scene().trimap))
    Path("bare.csv").write_text("a,6,18,52,70")
    Path("sized.csv").write_text("name,width,height,x0,y0,x1,y1\na,60,80,6,18,52,50")
    shapes = [{"points": [[6, 18], [52, 50]]}]
    Path("a.json").write_text(json.dumps({"imageWidth": 60, "imageHeight": 80, "shapes": shapes}))
    assert "EXIF orientation" in predict(f"{photo} {prompt} -o m.png", status=1).stderr


def test_empty_masks_get_one_warning(predict):
    for name in "ab":
        save(Path(f"trimaps/{name}.png"), 0 * scene().trimap)
    _, warning = predict("images --trimap trimaps -o out").stderr.splitlines()
    assert "a.png, images/b.png: the mask came out empty" in warning


def test_boxes_that_miss_the_picture_cost_only_themselves(predict):
    Path("boxes.csv").write_text(f"a,{TYPED_BOX}\na,90,0,99,9\na,70,50,200,200")
    said = predict("images/a.png --box boxes.csv -o m.png").stderr
    assert "box 90,0,99,9: left out" in said and "box 70,50,200,200: lies well outside" in said
    assert load("m.png")[28, 36]


def test_the_prior_channel_is_named(predict):
    np.save("p.npy", np.dstack([scene().mask == 0, scene().mask > 0]).astype(np.float32))
    line = "images/a.png --prior p.npy -o m.png --model local"
    assert "--prior-channel" in predict(line, status=1).stderr
    predict(f"{line} --prior-channel 2")
    assert (load("m.png") != scene().mask).mean() < 0.01


def test_a_trimap_without_unknowns_is_the_answer(predict):
    predict("images/a.png --trimap masks/c.png -o m.png")
    assert (load("m.png") == scene(2).mask).all()


def test_coco_keeps_each_object_and_the_given_ids(predict):
    save(Path("two/a.png"), np.hstack([scene().picture] * 2))
    boxes = [{"image_id": 9, "category_id": 5, "bbox": [x, 6, 48, 46]} for x in (14, 94)]
    images, categories = [{"id": 9, "file_name": "a.png"}], [{"id": 5, "name": "disc"}]
    Path("in.json").write_text(
        json.dumps({"images": images, "categories": categories, "annotations": boxes})
    )
    for resume in ("", "--resume"):
        predict(f"two --box in.json -o out --coco out.json {resume}")
        coco = COCO("out.json")
        left, right = (coco.annToMask(each) for each in coco.imgToAnns[9])
        assert not left[:, 80:].any() and not right[:, :80].any() and left.any() and right.any()
        assert (255 * (left | right) == load("out/a.png")).all() and coco.cats[5]["name"] == "disc"


def test_masks_depend_on_nothing_but_their_own_files(predict):
    predict("images --trimap trimaps -o one --samples 1")
    predict("images --trimap trimaps -o two --samples 1 --jobs 2")
    predict("images/c.png --trimap trimaps -o alone --samples 1")
    assert contents("one") == contents("two") and len(contents("one")) == 6
    assert contents("alone").items() < contents("one").items()


def test_bad_files_cost_only_themselves(predict):
    Path("images/a.png").write_bytes(Path("images/a.png").read_bytes()[:999])
    Path("trimaps/b.png").rename("trimaps/z.png")
    result = predict("images --trimap trimaps -o out", status=1)
    assert list(contents("out")) == ["c.png"] and not result.stdout
    for said in ("z.png: no picture", "b.png: found no trimap", "a.png: the image is damaged"):
        assert said in result.stderr


def test_pictures_that_share_a_stem_get_a_mask_each(predict):
    save(Path("images/a.jpg"), scene().picture)
    predict("images --trimap trimaps -o out")
    assert sorted(contents("out")) == ["a.jpg.png", "a.png.png", "b.png", "c.png"]


@pytest.mark.parametrize(
    "line",
    [
        "images/a.png -o images/a.png",
        "images/a.png -o m.png --cutout link/a.png",
        "images/a.png -o m.png --overlay m.png",
        "images -o images",
        "images -o link",
        "images -o out --cutout out",
        "images -o out --coco images/b.png",
    ],
)
def test_no_output_overwrites_an_input_or_another(predict, line):
    Path("link").symlink_to("trimaps")
    before = contents("images"), contents("trimaps")
    assert predict(f"{line} --trimap trimaps", status=1).stderr.count("\n") == 1
    assert (contents("images"), contents("trimaps")) == before


def test_resume_after_a_full_disk(predict, monkeypatch):
    def line(out):
        return f"images --trimap trimaps -o {out}/m --confidence {out}/p --coco {out}/coco.json"

    def write_three(path, data, write=Path.write_bytes, room=iter(range(3))):  # noqa: B008
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    whole = predict(line("whole"))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_three)
        assert "b.png: No space left" in predict(line("cut"), status=1).stderr
    resumed = predict(line("cut") + " --resume")
    assert "2 written, 1 already there" in resumed.stderr and resumed.stdout == whole.stdout
    assert contents("cut/m") == contents("whole/m")
    assert Path("cut/coco.json").read_text() == Path("whole/coco.json").read_text()


@pytest.mark.parametrize(
    ("flags", "change", "skipped"),
    [
        ("", lambda: None, 3),
        ("--model same.json", lambda: shutil.copy(BUNDLED / "paper.json", "same.json"), 3),
        ("--model local", lambda: None, 0),
        ("--click 36,28", lambda: None, 0),
        ("--seed 1", lambda: None, 0),
        ("--cutout cutouts", lambda: None, 0),
        ("--coco c.json", lambda: None, 0),
        ("", lambda: Path("boxes.csv").write_text(f"a,9,6,62,52\nb,{TYPED_BOX}\nc,{TYPED_BOX}"), 2),
        ("", lambda: shutil.copy("images/c.png", "images/a.png"), 2),
        ("", lambda: shutil.copy("masks/a.png", "out/a.png"), 2),
        ("", lambda: shutil.copy("out/b.png", "out/a.png"), 2),
        ("", lambda: shutil.copy("out/a-sample-1.png", "out/a.png"), 2),
    ],
)
def test_resume_skips_only_what_this_model_and_prompt_made(predict, flags, change, skipped):
    line = "images --box boxes.csv -o out --samples 1"
    predict(line)
    change()
    assert f": {3 - skipped} written" in predict(f"{line} --resume {flags}").stderr


def test_the_least_sure_picture_is_listed_first(predict):
    save(Path("images/b.png"), np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8))
    listing = predict("images --trimap trimaps -o out --confidence p").stdout.splitlines()
    assert len(listing) == 3 and listing[0].split("\t")[0] == "b"


def test_beside_boxes_not_every_picture_needs_strokes(predict):
    shutil.move("scribbles/b.png", "elsewhere.png")
    predict("images --box boxes.csv --scribbles scribbles -o out")
    assert len(contents("out")) == 3


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("images/a.png -o m.png", 2, "say what to cut out"),
        ("images/a.png -o m.png --box 1,2,3", 2, "not four numbers"),
        ("images/a.png -o m.png --box 30,30,10,10", 2, "not a width and height"),
        ("images/a.png -o m.png --click 1,2,maybe", 2, "X,Y,bg"),
        ("images/a.png -o m.jpg --trimap trimaps", 2, "must end in .png"),
        ("images -o m.png --trimap trimaps", 2, "is a folder"),
        ("images/z.png -o m.png --trimap trimaps", 1, "z.png: no such file"),
        ("images/a.png -o m.png --trimap z.png", 1, "z.png: No such file"),
        ("images/a.png -o m.png --box 90,0,99,9", 1, "a.png: the box 90,0,99,9 holds no pixel"),
        ("images -o out --trimap trimaps/a.png", 1, "a.png: Not a directory"),
    ],
)
def test_mistakes(predict, line, status, said):
    assert said in predict(line, status=status).stderr
