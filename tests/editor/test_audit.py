"""`edit --audit`: the draw, correcting it in the editor, and what `measure` makes of it."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from segcli import InputError
from segcli.batch.measuring.audit import drawn
from segcli.editor.folder.workspace import Workspace
from segcli.workers.monitor import Monitor
from tests import halves
from tests.editor.conftest import Window, client_for
from tests.instruments import balls, lit, save_imagej, save_map
from tests.models import garden_model
from tests.scenes import CLASSES, SHAPE, garden, load, pair, save, snapshot

ROOT = Path("set")
SQUARE = {"tool": "polygon", "points": [[0, 0], [3, 0], [3, 3], [0, 3]], "label": 1}


def audit(size):
    return drawn(ROOT, size, Monitor(), Workspace(ROOT).inside)


def check(own, names, *edits):
    client = client_for(own.folder, audit=own)
    files = {Path(e["name"]).stem: e["name"] for e in client.get("/pictures").json["pictures"]}
    assert [*files] == own.names
    for name in names:
        Window(client, files[name]).save(*edits)


@pytest.fixture(autouse=True)
def seeded_draws(monkeypatch):
    rng = np.random.default_rng(0)
    seeds = SimpleNamespace(token_hex=lambda size: rng.bytes(size).hex())
    monkeypatch.setattr("segcli.batch.measuring.audit.secrets", seeds)


@pytest.fixture
def batch(command):
    """Thirty predicted pictures of two discs, in a folder where two others were labelled."""
    for seed in range(32):
        save(f"set/images/{seed}.png", pair(100 + seed)[0])
    for seed in range(2):
        save(f"set/masks/{seed}.png", np.uint16(pair()[1]))
    Path("set/edits").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        halves.register(patch)
        halves.halving_model().save("m.json")
        command("predict set --model m.json -o set/masks")


def test_an_audit_corrects_the_totals_and_changes_no_mask(batch, measure):
    before, own = snapshot(ROOT / "masks"), audit(12)
    assert len({*own.names} - {"0", "1"}) == 12 and own.population == 30
    check(own, own.names, SQUARE)
    found = measure("set")
    assert (found["checked"], found["known"], found["drawn"]) == (12, 2, "pictures")
    count = found["quantities"]["count"]
    assert (count["predicted"], count["estimate"]) == (64, 94) and count["low"] < 94 < count["high"]
    assert snapshot(ROOT / "masks") == before


def test_a_draw_goes_on_and_is_never_drawn_anew(batch):
    first = audit(5)
    check(first, first.names[:2], SQUARE)
    checked = snapshot(first.folder / "masks")
    assert audit(3).names == first.names == audit(9).names[:5]
    assert checked.items() <= snapshot(first.folder / "masks").items()
    shutil.rmtree(ROOT / "edits/audit")
    assert audit(9).names[:5] != first.names


def test_the_sample_ends_where_one_was_skipped(batch, measure):
    own = audit(14)
    check(own, own.names[:4] + own.names[5:])
    found = measure("set")
    assert (found["checked"], found["known"], found["needed"]) == (4, 11, 6)
    assert f"has yet to check {own.names[4]}; until then, 9 later" in found["warnings"][0]


def test_a_review_outside_the_audit_is_known_and_no_sample(batch, measure, window):
    own = audit(11)
    check(own, own.names)
    for name in (own.names[0], next(e for e in map(str, range(2, 32)) if e not in own.names)):
        window(ROOT, f"{name}.png").save(SQUARE)
    found = measure("set")
    assert (found["checked"], found["known"]) == (10, 4)
    assert found["quantities"]["count"]["estimate"] == 66
    assert measure("set --checked set/masks")["checked"] == 0


def test_a_draft_on_another_tools_mask_is_no_review(wells, measure, window):
    window(ROOT, "w00.png").draw(SQUARE), window(ROOT, "w01.png").save(SQUARE)
    assert measure("set")["known"] == 1


def test_new_pictures_take_their_place_in_the_draw(wells, measure):
    first = audit(10)
    check(first, first.names)
    for number in range(200):
        for part in ("images", "masks"):
            shutil.copy(f"set/{part}/w00.png", f"set/{part}/new{number}.png")
    assert measure("set")["quantities"]["count"]["low"] is None
    second = audit(10)
    check(second, {*second.names} - {*first.names})
    assert measure("set --recursive")["checked"] >= 10 and measure("set")["pictures"] == 240


def test_a_picture_that_was_replaced_is_noticed(wells, command):
    own = audit(3)
    check(own, own.names)
    save(f"set/images/{own.names[0]}.png", lit(wells["w00"], seed=9))
    assert "has changed since the audit drew it" in command("measure set", status=1).stderr


def test_another_tools_touching_objects_stay_apart(command, measure):
    for seed in range(3):
        numbers = balls(seed, count=7, apart=1.6)
        save(f"set/images/{seed}.png", lit(numbers)), save(f"set/masks/{seed}.png", numbers)
    check(own := audit(30), own.names)
    assert [*measure("set")["quantities"]["count"].values()] == [21] * 4


def test_classes_are_kept(command, measure):
    for seed in range(10, 13):
        save(f"set/images/{seed}.png", garden(seed)[0])
    command(f"predict set --model {garden_model(Path('m.json'))} -o set/masks")
    check(own := audit(3), own.names, SQUARE | {"label": 2})
    berries, leaves = (measure("set")["classes"][name]["area"] for name in CLASSES[1:])
    assert berries["estimate"] <= berries["predicted"] and leaves["estimate"] > leaves["predicted"]


def test_what_the_model_learned_from_is_not_drawn(command, grey_model):
    for seed in range(6):
        save(f"set/images/{seed}.png", lit(balls(seed, count=7), seed))
    command("predict set --model m.json -o set/masks")
    assert sorted(audit(6).names) == ["4", "5"]


def test_one_large_map_is_sampled_by_tiles(command, measure, make_all_large):
    true = np.tile(balls(0, (160, 200), 24, radius=6), (4, 4)) > 0
    true[300:310] = True  # No tile holds this river whole.
    save_map("set/images/a.tif", [lit(true)] * 2), save_map("set/masks/a.tif", np.uint8(255) * true)
    make_all_large()
    own = audit(12)
    assert own.population == 35 and all(name.startswith("a@") for name in own.names)
    check(own, own.names)
    found = measure("set --html page.html")
    assert (found["drawn"], found["checked"], found["unit"]) == ("tiles", 12, "m")
    for predicted, estimate, low, high in (e.values() for e in found["quantities"].values()):
        assert estimate == pytest.approx(predicted, rel=0.01) and low <= predicted <= high
    check(own := audit(35), own.names, {"tool": "empty"})
    assert measure("set")["quantities"]["area"]["high"] == 0


def test_what_cannot_be_audited_says_what_to_do(command):
    save("set/a.png", pair()[0])
    with pytest.raises(InputError, match="segcli predict set --model MODEL -o set/masks"):
        audit(5)
    numbers = balls(0, (9, 30, 30), 2, 3)
    save_imagej("set/b.tif", lit(numbers), "ZYX"), save_imagej("set/masks/b.tif", numbers, "ZYX")
    with pytest.raises(InputError, match="measure --checked"):
        audit(5)
    assert not Path("set/edits").exists()


def test_no_link_out_of_the_folder_is_followed(wells):
    Path("set/images/w00.png").rename("private.png")
    Path("set/images/w00.png").symlink_to(Path("private.png").absolute())
    with pytest.raises(InputError, match="leads outside"):
        audit(40)


def test_the_page_shows_where_objects_touch_and_counts_them(batch):
    own = audit(1)
    shown = Window(client_for(own.folder, audit=own), f"{own.names[0]}.png")
    assert shown.count() == len(np.unique(shown.labels(layer="objects"))) - 1 == 2
    shown.draw({"tool": "extra-box", "box": [4, 10, 74, 50], "label": 1})
    assert shown.count() == 1


def test_a_stored_audit_gives_the_totals_that_it_gave(measure):
    shutil.copytree(Path(__file__).with_name("audit-1"), "set")
    found, stored = measure("set"), json.loads(Path("set/edits/totals.txt").read_text())
    assert (found["checked"], found["drawn"]) == (10, "pictures")
    for name, each in stored["quantities"].items():
        assert found["quantities"][name] == pytest.approx(each, rel=0.01)


def test_from_predict_through_an_audit_to_the_page(user, running, command):
    """The user paints one more object into the corner of each mask."""
    for seed in range(20):
        picture = np.pad(
            garden(seed + 10, (56, 76))[0], ((4, 0), (4, 0), (0, 0)), constant_values=112
        )
        save(f"set/{seed}.png", picture)
    command(f"predict set --model {garden_model(Path('m.json'))} -o set/masks")
    predictions = snapshot(ROOT / "masks")
    with running(ROOT, "0", "--audit", "10") as address:
        user.open(address)
        assert "10 of 20 were drawn at random" in user.text("#audit")
        assert user.page.is_hidden("#learn") and user.page.is_hidden("#audit-done")
        for done in range(10):
            user.page.wait_for_selector(f"#count:text-is('{done} of 10 reviewed')")
            user.wait("suggested")
            user.drag("d", (0.5, 1.5), (2.5, 1.5))
            user.wait("draft")
            user.press("Enter")
        user.page.wait_for_selector("#audit-done")
        line = user.text("#audit-command")
    assert snapshot(ROOT / "masks") == predictions and load(ROOT / "0.png").shape[:2] == SHAPE
    count = json.loads(command(f"{line.removeprefix('segcli ')} --json -").stdout)["quantities"][
        "count"
    ]
    assert count["estimate"] == count["predicted"] + 20
    user.page.goto(Path("report.html").absolute().as_uri())
    assert user.page.locator("tr:has-text('Count') th").first.text_content() == str(
        count["estimate"]
    )
    assert "10 of the 20 pictures, drawn at random by segcli" in user.text("#method")
    assert user.page.evaluate("[...document.images].every((each) => each.naturalWidth > 0)")
