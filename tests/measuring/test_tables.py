"""What `measure` reads in masks of every kind, with no checked sample."""

import json
from pathlib import Path

import numpy as np
import pytest
from skimage.measure import regionprops

import segcli
from tests.instruments import balls, column, lit, save_imagej, save_map, table
from tests.models import garden_model
from tests.scenes import CLASSES, garden, save, write, write_gardens

TOUCHING = balls(7, count=7, apart=1.6)


def test_another_tools_objects_keep_their_numbers_and_agree_with_regionprops(measure):
    numbers = np.roll(TOUCHING, 12, axis=1) * 3
    save("set/images/a.png", lit(numbers)), save("set/masks/a.png", numbers)
    save("set/images/b.png", lit(0 * numbers)), save("set/masks/b.png", 0 * numbers)
    found = measure("set --objects o.csv --pictures p.csv")
    regions = regionprops(numbers, lit(numbers))
    names = {"object": "label", "area": "area", "diameter": "equivalent_diameter_area"}
    names |= {
        "perimeter": "perimeter",
        "major_axis": "axis_major_length",
        "mean_1": "intensity_mean",
    }
    for ours, theirs in names.items():
        assert column("o.csv", ours) == pytest.approx([e[theirs] for e in regions], abs=1e-3)
    area = np.count_nonzero(numbers)
    assert Path("p.csv").read_text().split() == ["name,count,area", f"a,7,{area}", "b,0,0"]
    assert (found["pictures"], found["checked"], found["unit"]) == (2, 0, "px")
    assert found["quantities"]["area"] == {
        "predicted": area,
        **dict.fromkeys(["estimate", "low", "high"]),
    }
    d90 = np.percentile([each.equivalent_diameter_area for each in regions], 90)
    assert found["quantities"]["d90"]["predicted"] == pytest.approx(d90)
    assert found["touch_edge"] == sum(column("o.csv", "touches_edge")) > 0


@pytest.mark.parametrize("masks", ["masks", "numbers"])
def test_its_tables_are_those_of_predict(command, grey_model, masks):
    grey_model()
    for seed in (7, 8):
        save(f"in/{seed}.png", lit(balls(seed, count=7, apart=1.6)))
    tables = "--pixel-size 0.5um --objects o{0}.csv --pictures p{0}.csv"
    command(f"predict in --model m.json -o masks --instances numbers {tables.format(1)}")
    command(f"measure --images in --masks {masks} {tables.format(2)}")
    assert table("p1.csv") == table("p2.csv") and column("p2.csv", "count") == [7, 7]
    assert [*table("p2.csv")[0]] == [
        "name",
        "count",
        "area",
        "area_um2",
        "expected_loss",
        "unfamiliar",
    ]
    scored = [row | {"score": ""} for row in table("o1.csv")] if masks == "numbers" else None
    assert table("o2.csv") == (scored or table("o1.csv"))


def test_each_class_has_its_totals_even_where_it_is_absent(command, measure):
    write_gardens(Path("set"), range(3))
    save("set/masks/0.png", (classes := garden(0)[1]) * (classes == 1))
    found = measure("set --pictures p.csv")["classes"]
    leaves = [0, *(np.count_nonzero(garden(seed)[1] == 2) for seed in (1, 2))]
    assert [*found] == [*CLASSES[1:]] and found[CLASSES[2]]["area"]["predicted"] == sum(leaves)
    assert column("p.csv", f"area:{CLASSES[2]}") == leaves
    command(f"predict set/images --model {garden_model(Path('m.json'))} --pictures q.csv")
    assert table("p.csv")[0].keys() < table("q.csv")[0].keys()


def test_totals_are_in_one_unit_or_else_in_pixels(command, measure):
    area = np.count_nonzero(TOUCHING)
    save_imagej("set/images/a.tif", lit(TOUCHING), "YX", (0.5, 0.5))
    save_map("set/images/b.tif", lit(TOUCHING))
    for name in "abc":
        save(f"set/masks/{name}.png", TOUCHING)
    found = measure("set")
    assert found["unit"] == "um"
    assert found["quantities"]["area"]["predicted"] == pytest.approx(area * (0.25 + 1e14))
    save("set/images/c.png", lit(TOUCHING))
    assert "c: has no pixel size, so all totals are in pixels" in command("measure set").stderr
    assert measure("set")["quantities"]["area"]["predicted"] == 3 * area
    assert measure("set --pixel-size 2mm")["quantities"]["area"]["predicted"] == 12 * area


def test_a_stack_has_volumes_and_cannot_be_added_to_a_flat_picture(command, measure):
    numbers = balls(0, (12, 40, 40), 3, 5, thickness=2)
    save_imagej("set/images/a.tif", lit(numbers), "ZYX", (1, 0.5, 0.5))
    save_imagej("set/masks/a.tif", numbers, "ZYX")
    found = measure("set --html page.html")["quantities"]
    assert found["volume"]["predicted"] == np.count_nonzero(numbers) / 4
    assert found["d50"]["predicted"] == pytest.approx(5, rel=0.05)
    save("set/images/b.png", lit(TOUCHING)), save("set/masks/b.png", TOUCHING)
    assert "measure them separately" in command("measure set", status=1).stderr


def test_a_time_series_has_a_row_for_each_frame_and_its_objects_are_never_merged(
    command, grey_model
):
    grey_model()
    save_imagej("set/images/a.tif", lit(np.array([TOUCHING, 0 * TOUCHING])), "TYX")
    command("predict set --model m.json -o set/masks --instances numbers")
    assert "measure the folder that predict --instances" in command("measure set", status=1).stderr
    command("measure set --masks numbers --pictures p.csv")
    assert (column("p.csv", "t"), column("p.csv", "count")) == ([0, 1], [7, 0])


@pytest.mark.parametrize("kind", ["numbers.tif", "plain.tif", "numbers.png", "predicted"])
def test_a_large_picture_gives_what_a_small_one_does(command, grey_model, make_all_large, kind):
    numbers = 2 * balls(3, (150, 220), 40, apart=1.6)
    save_map("set/images/a.tif", lit(numbers))
    if kind == "predicted":
        grey_model(), command("predict set --model m.json -o set/masks")
    else:
        mask = numbers if "numbers" in kind else np.uint8(255) * (numbers > 0)
        (save if "png" in kind else save_map)(f"set/masks/a{Path(kind).suffix}", mask)
    command("measure set --objects small.csv"), make_all_large()
    command("measure set --objects large.csv --html page.html")
    assert table("small.csv") == table("large.csv") and len(table("small.csv")) > 15


def test_shapes_of_background_or_void_make_no_object_at_any_size(measure, make_all_large):
    save_imagej("set/images/a.tif", lit(np.zeros((150, 220))), "YX")
    features = [
        {
            "type": "Feature",
            "properties": {"class": name},
            "geometry": {"type": "Polygon", "coordinates": [[[x, 5], [x + 20, 5], [x + 20, 25]]]},
        }
        for name, x in {"cell": 0, "background": 50, "__ignore__": 100}.items()
    ]
    write("set/masks/a.geojson", json.dumps({"type": "FeatureCollection", "features": features}))
    small = measure("set")["quantities"]
    make_all_large()
    assert measure("set")["quantities"] == small and small["count"]["predicted"] == 1


def test_a_bad_mask_costs_its_picture_and_the_totals_say_so(command, wells):
    Path("set/masks/w03.png").write_text("broken")
    Path("set/masks/w04.png").unlink()
    result = command("measure set --json totals.json", status=1)
    assert "38 pictures." in result.stdout and "leave out 2 pictures that failed" in result.stdout
    assert len(json.loads(Path("totals.json").read_text())["failures"]) == 2


def test_one_picture_takes_a_mask_of_any_name(measure):
    save("scene.png", lit(TOUCHING)), save("labels.png", TOUCHING)
    found = measure("scene.png --masks labels.png --checked labels.png")
    assert [*found["quantities"]["count"].values()] == [7] * 4


def test_wrong_usage_is_refused(command):
    assert "say what to measure" in command("measure", status=2).stderr
    assert "only --json can be -" in command("measure set --objects -", status=2).stderr


def test_python_gives_the_same_tables(measure, wells):
    checked = {place: wells[f"w{place:02}"] for place in range(0, 40, 3)}
    for place, true in checked.items():
        save(f"checked/w{place:02}.png", true)
    summary = measure("set --checked checked --objects o.csv --pixel-size 2um")
    pictures = [segcli.as_picture(lit(each), "YX", "2um") for each in wells.values()]
    found = segcli.measure(pictures, [np.where(e == 2, 0, e) for e in wells.values()], checked)
    assert found.summary["quantities"] == summary["quantities"]
    for name in ("object", "area_um2", "mean_1"):
        assert [row[name] for row in found.objects] == column("o.csv", name)
    assert [row["count"] for row in found.pictures[:3]] == [1, 2, 3]
    with pytest.raises(segcli.InputError, match="places from 0 to 39"):
        segcli.measure(pictures, [*wells.values()], {40: wells["w00"]})


def test_python_takes_a_models_results(grey_model):
    grey_model()
    pictures = [lit(TOUCHING)]
    found = segcli.measure(pictures, [segcli.load_model("m.json").segment(pictures[0])])
    assert found.pictures[0]["count"] == len(found.objects) == 7
