import pickle
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from segcli.errors import InputError
from segcli.io.datasets.loader import default_prompt
from segcli.io.layout.sources import Sources
from segcli.prompts.objects import ObjectPrompts
from segcli.warnings import unshown
from tests.loading import to_cut, to_score
from tests.scenes import BOX, SHAPE, load, save, scene, sides_of, write_folder

pytestmark = pytest.mark.usefixtures("warnings")


def names(dataset):
    return [example.name for example in dataset.examples]


def test_examples_read_their_files(folder):
    dataset = to_score(Sources(folder))
    example = pickle.loads(pickle.dumps(dataset.examples[1]))
    prompt = example.prompt(SHAPE)
    assert (default_prompt(Sources(folder)), names(dataset)) == ("trimap", ["a", "b", "c"])
    assert (example.view().picture == scene(1).picture).all()
    assert (sides_of(example, SHAPE) == scene(1).mask).all() and (
        prompt.trimap == scene(1).trimap
    ).all()


@pytest.mark.parametrize(
    "layout", [("data_GT", "boundary_GT", "boundary_GT_lasso"), ("data", "segmentation", "lasso")]
)
def test_grabcut_layouts(folder, layout):
    for ours, theirs in zip(("images", "masks", "trimaps"), layout, strict=True):
        (folder / ours).rename(folder / theirs)
    assert to_score(Sources(folder)).examples[0].trimap == folder / layout[2] / "a.png"


def test_photos_may_lie_in_the_data_folder_itself(folder):
    (folder / "images/a.png").rename(folder / "a.png")
    shutil.rmtree(folder / "images")
    assert names(to_score(Sources(folder))) == ["a"]


def test_strokes_join_boxes_only_when_named(folder):
    alone = to_score(Sources(folder), "box").examples[0]
    both = to_score(Sources(folder, scribbles=folder / "scribbles"), "box").examples[0]
    assert alone.prompt(SHAPE).boxes[0] == both.prompt(SHAPE).boxes[0] == BOX
    assert alone.scribbles is None and both.prompt(SHAPE).scribbles is not None


def test_each_box_keeps_its_own_strokes(folder):
    (folder / "boxes.csv").write_text("a,14,6,62,52\na.png,64,0,80,20")
    sources = Sources(folder, scribbles=folder / "scribbles")
    first, second = ObjectPrompts(to_score(sources, "box").examples[0].prompt(SHAPE))
    assert (first.scribbles == 255).any() and not (second.scribbles == 255).any()


def test_priors_are_used_when_there(folder):
    shutil.copytree(folder / "masks", folder / "priors")
    for kind, hints in (("trimap", ["trimap", "prior"]), ("prior", ["prior"])):
        example = to_score(Sources(folder), kind).examples[0]
        assert example.prompt(SHAPE).prior.max() == 1 and example.hints == hints
    assert default_prompt(Sources(folder, priors=folder / "masks")) == "trimap"


def test_masks_alone_serve_training(folder):
    sources = Sources(images=folder / "images", masks=folder / "masks")
    dataset = to_score(sources, may_simulate=True)
    assert default_prompt(sources) is None and [each.hints for each in dataset.examples] == [[]] * 3
    with pytest.raises(InputError, match="--trimaps"):
        to_score(sources, "trimap")


def test_splits(tmp_path):
    folder = write_folder(tmp_path, ["b", "B2", "10", "9", "a.1"])
    (folder / "masks/10.png").unlink()
    assert names(to_score(Sources(folder, split="odd"))) == ["B2", "b"]
    assert names(to_score(Sources(folder, split="even"))) == ["9", "a.1"]
    (tmp_path / "split.txt").write_bytes(b"\xef\xbb\xbfb.png\r\n\r\na.1 \r\n")
    assert names(to_score(Sources(folder, split=str(tmp_path / "split.txt")))) == ["a.1", "b"]
    (tmp_path / "split.txt").write_text("b\nzebra")
    with pytest.raises(InputError, match=r"split\.txt: no picture is called zebra"):
        to_score(Sources(folder, split=str(tmp_path / "split.txt")))


@pytest.mark.parametrize(
    ("picture", "paired"),
    [
        ("a.JPG", "a.bmp"),
        ("a.jpg", "a-anno.png"),
        ("a.jpg", "A_Mask.PNG"),
        ("a.jpg", "a.jpg.png"),
        ("my cat [1].v2.jpg", "my cat [1].v2_trimap.png"),
        ("caf\u00e9 猫.jpg", "cafe\u0301 猫.png"),
        ("a.tif", "a_cp_masks.png"),
        ("a.tif", "a_masks.tif"),
        ("well_img.tif", "well_masks.tif"),
        ("a.tif", "a_Simple Segmentation.tiff"),
        ("a.tif", "a_Simple Segmentation Stage 2.png"),
        ("a.tif", "a_Object Identities.tif"),
        ("gas_mask.jpg", "gas_mask_mask.png"),
    ],
)
def test_pairing(tmp_path, picture, paired):
    save(tmp_path / "images" / picture, scene().picture)
    mask = save(tmp_path / "masks" / paired, scene().mask)
    for junk in (".DS_Store", "._a.jpg", "Thumbs.db", "notes.txt"):
        (tmp_path / "images" / junk).touch()
        (tmp_path / "masks" / junk).touch()
    dataset = to_score(Sources(tmp_path), may_simulate=True)
    assert [each.mask for each in dataset.examples] == [mask]
    assert not unshown() and not dataset.left_out


def test_unpaired_and_doubly_paired_files_are_named(folder):
    (folder / "masks/a.png").rename(folder / "masks/z.png")
    shutil.copy(folder / "masks/b.png", folder / "masks/b.bmp")
    (folder / "images/d.heic").touch()
    dataset = to_score(Sources(folder))
    heic, unmasked, twice = dataset.left_out
    assert names(dataset) == ["c"] and "z.png: no picture" in unshown()[0]
    assert "d.heic" in heic and "a.png: found no mask" in unmasked and "b.bmp and" in twice


def test_pictures_that_share_a_stem_keep_their_endings(folder):
    save(folder / "images/a.jpg", scene().picture)
    own = save(folder / "masks/a.jpg.png", scene().mask)
    dataset = to_score(Sources(folder))
    assert names(dataset) == ["a.jpg", "a.png", "b", "c"] and dataset.examples[0].mask == own


def test_what_cellpose_and_ilastik_leave_among_the_pictures(tmp_path):
    made = ["cp_masks", "cp_output", "flows", "outlines", "dP", "Probabilities", "Uncertainty"]
    for name in ["a", *(f"a_{each}" for each in made)]:
        save(tmp_path / f"{name}.tif", scene().mask)
    dataset = to_score(Sources(images=tmp_path, masks=tmp_path, priors=tmp_path), "prior")
    (example,) = dataset.examples
    assert (example.mask.stem, example.prior.stem) == ("a_cp_masks", "a_Probabilities")
    assert not unshown() and not dataset.left_out


@pytest.mark.parametrize("name", ["a_seg.npy", "a_Simple Segmentation.h5"])
def test_a_paired_file_that_cannot_be_read_is_named(folder, name):
    (folder / "masks/a.png").rename(folder / "masks" / name)
    assert f"{name}: this format is not read" in to_score(Sources(folder)).left_out[0]


def test_the_same_name_in_a_rarer_format_changes_nothing(folder):
    save(folder / "images/a.tga", scene().picture)
    save(folder / "masks/b.pgm", scene().mask)
    a, _, b, _ = to_score(Sources(folder)).examples
    assert (a.name, a.image.name, b.mask.name) == ("a", "a.png", "b.png")


def test_no_photo_is_passed_over_in_silence(folder):
    for name in ("a.ARW", "d.cr3", "e.czi"):
        (folder / "images" / name).touch()
    for name, target in {"f.jpg": "gone.jpg", "more": "gone", "loop": "loop"}.items():
        (folder / "images" / name).symlink_to(target)
    dataset = to_cut(Sources(images=folder / "images"), has_typed_prompt=True)
    raw, links = unshown()
    assert "a.ARW: passed over" in raw and "loop, " in links and "more: a broken link" in links
    assert "d.cr3: this format" in dataset.left_out[0] and "e.czi" in dataset.left_out[1]
    with pytest.raises(InputError, match=r"f\.jpg: a broken link, to gone\.jpg"):
        dataset.examples[-1].view()


def test_many_unpaired_files_get_one_warning(folder):
    for number in range(9):
        shutil.copy(folder / "masks/a.png", folder / f"masks/z{number}.png")
    with (folder / "boxes.csv").open("a") as table:
        table.writelines(f"\nz{number},1,1,9,9" for number in range(300))
    to_score(Sources(folder), "box")
    masks, rows = unshown()
    assert "and 4 more: no picture" in masks and "z4 and 295 more" in rows


def test_a_bad_row_for_an_absent_picture_is_named(folder):
    (folder / "boxes.csv").write_text("a,14,6,62,52\nz,14,6,62,")
    to_score(Sources(folder), "box")
    assert "no picture here is called z" in unshown()[0]
    with pytest.raises(InputError, match="save the sheet as CSV"):
        to_score(Sources(folder, boxes=folder / "boxes.xlsx"), "box")


def test_boxes_that_training_could_do_without_are_not_dropped_in_silence(folder):
    (folder / "boxes.csv").write_text("a,.1,.1,.5,.5\nb,.2,.2,.9,.9")
    to_score(Sources(folder), "box", may_simulate=True)
    (warning,) = unshown()
    assert "line 1" in warning and "line 2" in warning and "fractions" in warning


def test_a_prompt_is_made_only_when_it_is_asked_for(folder):
    (folder / "boxes.csv").write_text("\n".join(f"a,{x % 50},6,62,52" for x in range(500)))
    example = to_score(Sources(folder, scribbles=folder / "scribbles"), "box").examples[0]
    example.prompt(SHAPE)  # so that what it imports is not counted
    tracemalloc.start()
    prompts = ObjectPrompts(example.prompt(SHAPE))
    assert sum(prompt.scribbles.size for prompt in prompts) > 5 * tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def test_prompts_may_lie_among_the_pictures(folder):
    images = folder / "images"
    for name in "abc":
        (folder / f"trimaps/{name}.png").rename(images / f"{name}_trimap.png")
    dataset = to_cut(Sources(images=images, trimaps=images))
    assert names(dataset) == ["a", "b", "c"] and not dataset.left_out


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda trimap: trimap[:50], "is 80×50, but .* is 80×60"),
        (lambda trimap: trimap.T, "is 60×80, but .* is 80×60$"),
        (lambda trimap: np.minimum(trimap, 128), "no sure foreground"),
        (lambda trimap: np.maximum(trimap, 128), "no sure background"),
    ],
)
def test_trimaps_that_do_not_fit(folder, change, cause):
    save(folder / "trimaps/a.png", change(scene().trimap))
    with pytest.raises(InputError, match=rf"trimaps.a\.png.*{cause}"):
        to_score(Sources(folder)).examples[0].prompt(SHAPE)


@pytest.mark.parametrize("part", ["lasso", "rect", "scribbles", "scribbles-dense"])
def test_the_grabcut_benchmark_is_read_exactly(shared, part):
    option = {"lasso": "trimaps", "rect": "boxes"}.get(part, "scribbles")
    sources = replace(Sources(shared / "grabcut"), **{option: shared / "grabcut" / part})
    examples = to_score(sources, default_prompt(sources)).examples
    assert len(examples) == 50
    for example in examples:
        truth, stored = load(example.mask), load(example.files[-1])
        wanted = np.array([128, 255, 0])[stored] if example.scribbles else stored * (stored != 64)
        assert (sides_of(example, truth.shape) == truth).all()
        assert (example.prompt(truth.shape).marks(truth.shape) == wanted).all()


def test_matting_alphas_are_cut_at_half(shared):
    for example in to_score(Sources(shared / "matting")).examples:
        alpha = load(example.mask)[..., 1]
        assert (sides_of(example, alpha.shape) == 255 * (alpha >= 128)).all()
