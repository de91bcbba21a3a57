"""Teaching, objects, channels, stacks, huge rasters and classes, in headless Chromium."""

import numpy as np
import tifffile

from tests.editor.gestures import stored, stored_tools
from tests.scenes import SHAPE, discs, load, pair, save, write

SPOTS = discs(1, 1, 1, 1)
DIM = np.uint16(300 + 40 * SPOTS.astype(int) + np.random.default_rng(0).integers(0, 6, (5, *SHAPE)))


def test_strokes_colour_the_picture_with_no_button(user, serving, tmp_path):
    for name, values in zip("ab", DIM, strict=False):
        save(tmp_path / f"{name}.png", values)
    with serving(tmp_path) as address:
        user.open(address)
        assert user.colour(66, 30).min() > 200  # A dim picture is stretched.
        user.drag("f", (9, 30), (15, 30))
        user.drag("b", (21, 5), (21, 55))
        assert user.count() == 4 and "least sure in the white ring" in user.text("#hint")
        coloured = user.canvas()
        user.press("m")
        assert user.canvas() != coloured
        user.press("ArrowRight")
        user.wait("suggested", "b.png")
        assert user.count() == 4
        user.press("q")
        user.drag("b", (63, 30), (69, 30))
        assert user.count() == 3
    assert [stored_tools(tmp_path, name) for name in "ab"] == [["teach"] * 2, ["background"]]


def test_objects_are_split_merged_deleted_and_added(user, serving, tmp_path):
    picture, numbers = pair()
    save(tmp_path / "a.png", picture), save(tmp_path / "masks/a.png", np.uint8(numbers > 0) * 255)
    with serving(tmp_path) as address:
        user.open(address)
        assert (user.colour(2.5, 2.5) == picture[2, 2]).all()  # Nothing shades what is unmarked.
        user.drag("k", (38.5, 18), (38.5, 42))
        assert user.count() == 2
        user.drag("j", (24, 30), (53, 30))
        assert user.count() == 1
        user.press("z")
        user.page.mouse.move(*user.place(24, 30))
        user.press("Delete")
        assert user.count() == 1
        user.drag("i", (24, 30))
        for corner in [(70, 2), (78, 2), (78, 10), (70, 2)]:
            user.drag("u", corner)
        assert user.count() == 3
        user.save()
        user.page.reload()
        assert user.count() == 3


def test_channels_are_switched_coloured_and_adjusted(user, serving, tmp_path):
    channels = np.stack([DIM[0], DIM[1, ::-1, ::-1] * 50])
    tifffile.imwrite(tmp_path / "a.tif", channels, imagej=True, metadata={"axes": "CYX"})
    first = "#channels li:first-child"
    with serving(tmp_path) as address:
        user.open(address)
        assert user.colour(12, 30).min() > 200
        user.page.click("#view")
        user.page.uncheck("#channels li:last-child [type=checkbox]")
        assert (user.colour(12, 30) > 200).tolist() == [True, False, True]
        user.page.fill(f"{first} [type=color]", "#0000ff")
        assert (user.colour(12, 30) > 200).tolist() == [False, False, True]
        user.page.locator(f"{first} [type=range]").first.fill("990")
        assert user.colour(12, 30).max() < 200


def test_a_stack_is_labelled_on_two_slices(user, serving, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DIM, imagej=True, metadata={"axes": "ZYX"})
    with serving(tmp_path) as address:
        user.open(address)
        assert user.text("#slice-text") == "3 of 5"
        user.drag("r", (3, 21), (21, 39))
        user.press("ArrowUp"), user.wait()
        assert user.text("#objects") == ""
        user.page.fill("#slice", "0")
        user.drag("r", (21, 21), (39, 39))
        user.drag("d", (5, 5), (15, 5))
        user.press("ArrowUp"), user.press("z")
        assert user.text("#slice-text") == "1 of 5" and user.count() == 1
        user.save()
    mask = tifffile.imread(tmp_path / "masks/a.tif")
    assert mask[:, 30, [12, 30]].tolist() == [[0, 1], [255, 255], [1, 0], [255, 255], [255, 255]]


def test_a_huge_raster_pans_zooms_and_is_drawn_on_by_tiles(user, serving, tmp_path):
    raster, user.size = np.zeros((6000, 6000), np.uint8), (6000, 6000)
    raster[2900:3000, 2900:3000] = raster[:1500, :1500] = 200
    tifffile.imwrite(tmp_path / "a.tif", raster, tile=(512, 512), compression="zlib")
    tiles = []
    user.page.on(
        "request", lambda e: e.url.endswith("photo") and tiles.append(e.post_data_json["tile"])
    )
    with serving(tmp_path) as address:
        user.open(address)
        assert user.colour(700, 700).min() > 200 and {each[2] for each in tiles} == {2}
        x, y = user.place(3000, 3000)
        user.press("a"), user.wait()
        assert 0 < sum(each[2] == 0 for each in tiles) <= 9
        user.press("r")
        user.page.mouse.move(x - 120, y - 120), user.page.mouse.down()
        user.page.mouse.move(x + 20, y + 20), user.page.mouse.up()
        assert user.count() == 1
        user.save()
    assert stored(tmp_path)[0]["part"] == [0, 0, 2048, 2048]
    mask = tifffile.imread(tmp_path / "masks/a.tif")
    assert np.count_nonzero(mask == 1) == np.count_nonzero(mask[2900:3000, 2900:3000]) > 9900


def test_a_class_is_removed_and_comes_back(user, serving, photos):
    write(photos / "classes.txt", "background\ncat\ndog\nfox\n")
    with serving(photos) as address:
        user.open(address)
        for label in (1, 2, 3):
            user.press(str(label))
            user.drag("d", (5, 10 * label), (15, 10 * label))
        user.save()
        before = user.canvas()
        user.page.click("#classes li:nth-child(3) .rename"), user.page.click("#remove-class")
        user.page.wait_for_selector("#undo-classes:has-text('Removed dog')")
        assert user.count() == 2 and user.text("#classes [aria-pressed=true] span") == "fox"
        assert load(photos / "masks/a.png")[[10, 20, 30], 10].tolist() == [1, 0, 2]
        user.press("z")
        user.page.wait_for_selector("#undo-classes", state="hidden")
        assert user.canvas() == before
