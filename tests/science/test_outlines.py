"""GeoJSON and ImageJ's ROI sets, written and read."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import roifile
import shapely
import tifffile
from rasterio.features import rasterize, shapes
from rasterio.warp import transform_geom

from segcli.errors import InputError
from segcli.io.datasets.loader import Needs
from segcli.io.datasets.loader import load as load_set
from segcli.io.datasets.objects import labels_of
from segcli.io.layout.sources import Sources
from tests.instruments import UTM, balls, lit, new, overlap, save_imagej, save_map
from tests.loading import to_export
from tests.scenes import load, save, write

NUMBERS = balls(9)
Y, X = np.indices(NUMBERS.shape) + 0.5
HOLED = (np.abs(np.hypot(Y - 32, X - 30) - 17) < 6) | (np.hypot(Y - 12, X - 68) < 7)


def labels_in(root, shape=NUMBERS.shape):
    return labels_of(to_export(Sources(Path(root))).examples[0], shape)


def features(path):
    return json.loads(Path(path).read_text())["features"]


def test_a_maps_outlines_are_in_degrees_and_lie_on_its_objects(command, grey_model):
    save_map("new/images/a.tif", lit(HOLED))
    command("predict new/images --model m.json --geojson new/masks --instances numbers")
    found, numbers = features("new/masks/a.geojson"), tifffile.imread("numbers/a.tif")
    on_map = [
        (transform_geom("OGC:CRS84", UTM["crs"], e["geometry"]), e["properties"]["object"])
        for e in found
    ]
    assert np.array_equal(rasterize(on_map, numbers.shape, transform=UTM["transform"]), numbers)
    polygons = [shapely.geometry.shape(each["geometry"]) for each in found]
    assert all(each.is_valid and each.exterior.is_ccw for each in polygons)
    assert [hole.is_ccw for each in polygons for hole in each.interiors] == [False]
    assert np.array_equal(labels_in("new").instances, numbers)
    assert to_export(Sources(Path("new"))).examples[0].is_predicted


def test_other_pictures_outlines_are_in_pixels_for_qupath_and_imagej(command, grey_model):
    save("new/a.png", lit(HOLED))
    command("predict new --model m.json --geojson lines --rois rois --instances numbers")
    numbers = load("numbers/a.png")
    pairs = zip(features("lines/a.geojson"), roifile.roiread("rois/a.zip"), strict=True)
    for number, (feature, roi) in enumerate(pairs, 1):
        assert feature["properties"]["classification"] == {"name": "object"}
        assert np.array_equal(
            shapely.contains_xy(shapely.geometry.shape(feature["geometry"]), X, Y),
            numbers == number,
        )
        rings = [shapely.contains_xy(shapely.Polygon(e), X, Y) for e in roi.coordinates(multi=True)]
        assert np.array_equal(np.logical_xor.reduce(rings), numbers == number)


@pytest.mark.parametrize("crs", [None, "EPSG:32633", "EPSG:3857"])
def test_what_qgis_saves_is_read_in_place(command, crs):
    save_map("set/images/a.tif", lit(NUMBERS))
    drawn = [
        {
            "type": "Feature",
            "geometry": transform_geom(UTM["crs"], crs or "OGC:CRS84", e),
            "properties": {"Class": "lake"},
        }
        for e, _ in shapes(NUMBERS, NUMBERS > 0, transform=UTM["transform"])
    ]
    named = (
        {"crs": {"properties": {"name": f"urn:ogc:def:crs:{crs.replace(':', '::')}"}}}
        if crs
        else {}
    )
    write("set/masks/a.geojson", json.dumps({"features": drawn} | named))
    labels = labels_in("set")
    assert np.array_equal(labels.mask, NUMBERS > 0) and {e.label for e in labels.all_objects} == {
        "lake"
    }


@pytest.mark.parametrize(
    ("corner", "cause"), [(500_000, "EPSG:4326"), (14, "none of its outlines")]
)
def test_outlines_that_cannot_be_its_own_are_refused(command, corner, cause):
    save_map("set/images/a.tif", lit(NUMBERS))
    box = shapely.geometry.mapping(shapely.box(corner, 40, corner + 0.1, 41))
    write("set/masks/a.geojson", json.dumps({"type": "Feature", "geometry": box}))
    with pytest.raises(InputError, match=cause):
        labels_in("set")


def test_imagejs_own_shapes_are_read(command):
    save("set/images/a.png", lit(NUMBERS))
    kinds = roifile.ROI_TYPE
    rois = [
        roifile.ImagejRoi(roitype=kinds.RECT, name="a", left=2, top=3, right=12, bottom=8),
        roifile.ImagejRoi(roitype=kinds.OVAL, name="b", left=30, top=20, right=50, bottom=40),
        roifile.ImagejRoi(roitype=kinds.LINE, name="c", x1=1, y1=1, x2=9, y2=9),
    ]
    roifile.roiwrite(new("set/masks/a.zip"), rois)
    box = (np.abs(X - 7) < 5) & (np.abs(Y - 5.5) < 2.5)
    assert np.array_equal(labels_in("set").mask, box | (np.hypot(X - 40, Y - 30) < 10))


@pytest.mark.parametrize("to", ["geojson", "imagej"])
def test_a_stacks_touching_objects_come_back_whole(command, to):
    numbers = balls(0, (18, 30, 30), 5, 6, apart=1.5)
    (
        save_imagej("set/images/a.tif", lit(numbers), "ZYX"),
        save_imagej("set/masks/a.tif", numbers, "ZYX"),
    )
    command(f"export set --to {to} -o out")
    assert np.array_equal(labels_in("out", numbers.shape).instances, numbers)
    assert "cannot hold a stack" in command("export set --to coco -o a.json", status=1).stderr


def test_rois_on_single_slices_are_objects_and_the_other_slices_may_be_void(command):
    save_imagej("set/images/a.tif", lit(np.zeros((9, 40, 40))), "ZYX")
    squares = [np.add([(0, 0), (9, 0), (9, 9), (0, 9)], (x, 5)) for x in (5, 14)]
    rois = [roifile.ImagejRoi.frompoints(each, position=z) for each in squares for z in (2, 6)]
    roifile.roiwrite(new("set/masks/a.zip"), rois)
    (example,) = load_set(Sources(Path("set"), empty_slices="void"), Needs("classes")).examples
    assert np.bincount(example.numbers((9, 40, 40)).ravel())[1:].tolist() == [81] * 4
    is_void = (example.class_map((9, 40, 40)) == 255).all(axis=(1, 2))
    assert np.flatnonzero(~is_void).tolist() == [2, 6]


@pytest.mark.parametrize("values", [["lake", "wood"], [3, 7]])
def test_a_field_that_could_be_the_class_is_asked_about(command, values):
    save_imagej("set/images/a.tif", lit(np.zeros((40, 60))), "YX")
    features = [
        {
            "type": "Feature",
            "properties": {"fid": place, "landcover": values[place % 2]},
            "geometry": {"type": "Polygon", "coordinates": [[[x, 5], [x + 9, 5], [x + 9, 15]]]},
        }
        for place, x in enumerate(range(0, 60, 15))
    ]
    text = json.dumps({"type": "FeatureCollection", "features": features})
    new(Path("set/masks/a.geojson")).write_text(text)
    assert "field landcover could be the class" in command("measure set", status=1).stderr
    Path("set/masks/a.geojson").write_text(text.replace("landcover", "class"))
    classes = json.loads(command("measure set --json -").stdout)["classes"]
    assert {name: e["count"]["predicted"] for name, e in classes.items()} == {
        str(e): 2 for e in values
    }


def test_a_large_scene_is_learned_from_its_outlines(command, make_all_large, monkeypatch):
    mask = np.zeros((300, 300), np.uint8)
    mask[110:174, 210:290] = NUMBERS > 0
    save_map("set/images/a.tif", lit(mask)), save_map("set/masks/a.tif", mask)
    command("export set --to geojson -o out"), make_all_large()
    monkeypatch.setattr("segcli.io.datasets.parts._SIDES", {2: (100, 100)})
    assert "only 1 of its 9 tiles" in command("train out --quick --iterations 5").stderr
    command("predict set/images --model model.json -o found")
    assert overlap(tifffile.imread("found/a.tif"), mask) > 0.9


def test_without_rasterio_a_map_is_masked_and_its_outlines_name_the_extra(
    command, grey_model, monkeypatch
):
    save_map("a.tif", lit(NUMBERS))
    monkeypatch.setitem(sys.modules, "rasterio", None)
    command("predict a.tif --model m.json -o out")
    said = command("predict a.tif --model m.json --geojson out", status=1).stderr
    assert 'pip install ".[geo]"' in said
