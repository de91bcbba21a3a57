"""Results lie where their picture does, as other libraries see it."""

import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from rasterio.transform import Affine
from scipy.ndimage import zoom

from segcli.io.images.decoding import source_of
from tests.instruments import (
    UTM,
    balls,
    column,
    lit,
    new,
    overlap,
    save_imagej,
    save_map,
    save_scan,
    table,
)
from tests.scenes import load, save, write

NUMBERS = balls(9)
TRAIN = "train set --quick --iterations 5 -o m.json"
PLACES = {
    "utm": UTM,
    "rotated": {"transform": UTM["transform"] @ Affine.rotation(30)},
    "no code": {"crs": "+proj=laea +lat_0=52 +lon_0=10 +ellps=GRS80 +units=m"},
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("prompt", ["--model m.json", "--box 5,5,40,40"])
def test_maps_keep_their_place_for_gdal(command, grey_model, place, prompt):
    save_map("new/a.tif", lit(NUMBERS), **PLACES[place])
    command(f"predict new {prompt} -o masks --instances numbers --confidence sure --objects o.csv")
    for folder in "masks", "numbers", "sure":
        with rasterio.open("new/a.tif") as picture, rasterio.open(f"{folder}/a.tif") as found:
            assert (found.crs, found.transform) == (picture.crs, picture.transform)
            assert found.profile["tiled"] and found.read(1).any()
    assert column("o.csv", "area_m2") == pytest.approx([100 * e for e in column("o.csv", "area")])
    assert "1 already there" in command(f"predict new {prompt} -o masks --resume").stderr


@pytest.mark.parametrize(
    "place",
    [
        {"crs": "EPSG:4326", "transform": Affine(2e-4, 0, 15, 0, -1e-4, 60)},
        {"crs": "EPSG:3857", "transform": Affine(20, 0, 1_670_000, 0, -20, 8_400_000)},
    ],
)
def test_areas_are_those_on_the_ground(command, grey_model, place):
    import shapely
    from rasterio.warp import transform_geom

    save_map("a.tif", lit(NUMBERS), **place)
    command("predict a.tif --model m.json --objects o.csv --geojson a.geojson")
    outlines = (e["geometry"] for e in json.loads(Path("a.geojson").read_text())["features"])
    areas = [
        shapely.geometry.shape(transform_geom("OGC:CRS84", "EPSG:6933", e)).area for e in outlines
    ]
    assert column("o.csv", "area_m2") == pytest.approx(areas, rel=1e-3)


def test_a_map_whose_tie_point_is_a_pixels_middle_lies_where_gdal_says(command):
    save_map("a.tif", lit(NUMBERS))
    with rasterio.open("a.tif", "r+") as file:
        file.update_tags(AREA_OR_POINT="Point")
    with rasterio.open("a.tif") as file:
        assert np.allclose(source_of(Path("a.tif")).geometry.affine.ravel(), [*file.transform])


def test_a_map_replaces_the_png_of_an_earlier_run(command, grey_model):
    save_map("new/a.tif", lit(NUMBERS))
    assert "end the name in .tif" in command("predict new/a.tif --model m.json -o out/a.png").stderr
    command("predict new --model m.json -o out")
    assert [each.name for each in Path("out").iterdir()] == ["a.tif"]


@pytest.mark.parametrize(
    "other", [{"transform": UTM["transform"] @ Affine.translation(0.5, 0)}, {"crs": "EPSG:32634"}]
)
def test_labels_on_another_grid_are_refused(command, other):
    (
        save_map("set/images/a.tif", lit(NUMBERS)),
        save_map("set/masks/a.tif", NUMBERS.clip(0, 1), **other),
    )
    assert "another grid" in command(TRAIN, status=1).stderr


def test_no_data_in_labels_is_void_unless_it_is_the_only_background(command):
    sparse = np.zeros(NUMBERS.shape, np.uint8)
    sparse[::6, ::2] = 1 + (NUMBERS > 0)[::6, ::2] * 2
    for name in "ab":
        save_map(f"set/images/{name}.tif", lit(NUMBERS, ord(name)))
        save_map(f"set/masks/{name}.tif", sparse, nodata=0)
    command(TRAIN), command("predict set/images/a.tif --model m.json -o a.tif")
    found = tifffile.imread("a.tif")
    assert found.all() and overlap(found > 1, NUMBERS) > 0.7
    for name in "ab":
        save_map(f"set/masks/{name}.tif", NUMBERS.clip(0, 1).astype(np.uint8), nodata=0)
    command(TRAIN), command("predict set/images/a.tif --model m.json -o a.tif")
    assert overlap(tifffile.imread("a.tif"), NUMBERS) > 0.9


def test_another_pixel_size_is_resampled(command):
    """Only their size tells the objects from the larger discs."""

    def field(seed):
        small, large = (balls(seed + r, (96, 96), 5, r) > 0 for r in (5, 10))
        return lit(small | large, seed), small & ~large

    for seed in range(5):
        save_imagej(f"set/images/{seed}.tif", field(seed)[0], "YX", (0.5, 0.5))
        save(f"set/masks/{seed}.png", field(seed)[1])
    command(TRAIN)
    values, mask = field(20)
    told = {
        "PhysicalSizeX": 250,
        "PhysicalSizeY": 250,
        "PhysicalSizeXUnit": "nm",
        "PhysicalSizeYUnit": "nm",
    }
    tifffile.imwrite(new("new/fine.ome.tif"), zoom(values, 2, order=0), metadata=told)
    save_imagej("new/usual.tif", values, "YX", (0.5, 0.5))
    command("predict new --model m.json -o out")
    assert overlap(load("out/fine.png")[::2, ::2], load("out/usual.png")) > 0.85
    assert overlap(load("out/usual.png"), mask) > 0.6
    said = command("predict new --model m.json -o out --pixel-size 1mm", status=1).stderr
    assert "--pixel-size" in said


def test_a_tiff_has_its_pixel_size_for_fiji_and_a_printers_is_none(command, grey_model):
    tifffile.imwrite("a.tif", lit(NUMBERS), resolution=(300, 300), resolutionunit="INCH")
    command("predict a.tif --model m.json --objects o.csv")
    assert [*table("o.csv")[0]][-1] == "mean_1"
    command("predict a.tif --model m.json -o mask.tif --objects o.csv --pixel-size 0.25µm")
    with tifffile.TiffFile("mask.tif") as file:
        assert file.imagej_metadata["unit"] == "um" and file.pages.first.resolution == (4, 4)
    assert column("o.csv", "diameter_um") == pytest.approx([3.5] * 4, abs=0.15)
    assert "no pixel size" in command("predict a.tif -o b.tif --pixel-size 3", status=2).stderr


def test_fijis_axes_may_each_have_a_unit(tmp_path):
    told = {"axes": "ZYX", "unit": "um", "yunit": "nm", "zunit": "mm", "spacing": 0.002}
    stack = np.zeros((5, 8, 8), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(2, 0.004), metadata=told)
    size = source_of(tmp_path / "a.tif").geometry.size
    assert size.unit == "um" and size.spacing == pytest.approx((2, 0.25, 0.5))


def head(seed):
    """Balls on the left are one class, and those on the right another."""
    numbers = balls(seed, (30, 26, 22), 4, 4)
    classes = (numbers > 0) * (1 + (np.arange(30) >= 15))[:, None, None]
    ramp = np.arange(30)[:, None, None] * 10
    return (lit(numbers, seed) + ramp).astype(np.int16), classes.astype(np.uint8)


def test_a_scan_gives_the_same_result_however_it_is_stored(command):
    affine = nibabel.affines.from_matvec(np.diag([0.8, 0.8, 1.0]), [5, 6, 7])
    for seed in range(4):
        for part, values in zip(("images", "masks"), head(seed), strict=True):
            save_scan(f"set/{part}/{seed}.nii.gz", values, affine)
    write("set/classes.txt", "background\nleft\nright")
    command(TRAIN)
    values, classes = head(9)
    save_scan("new/a.nii.gz", values, affine)
    turn = np.array([[2, -1], [0, 1], [1, -1]])
    nibabel.save(nibabel.load("new/a.nii.gz").as_reoriented(turn), "new/b.nii")
    command("predict new --model m.json -o new/masks --instances numbers --objects o.csv")
    first, second = (nibabel.load(f"new/masks/{name}.nii.gz") for name in "ab")
    assert np.array_equal(second.affine, nibabel.load("new/b.nii").affine)
    assert np.array_equal(nibabel.as_closest_canonical(second).dataobj, first.dataobj)
    assert all(overlap(first.get_fdata() == n, classes == n) > 0.7 for n in (1, 2))
    row, numbers = table("o.csv")[-1], nibabel.load("numbers/b.nii.gz").get_fdata()
    voxels = np.argwhere(numbers == int(row["object"]))
    assert [float(row[axis]) for axis in "xyz"] == pytest.approx(voxels.mean(axis=0), abs=0.01)
    assert float(row["volume_mm3"]) == pytest.approx(0.64 * len(voxels))

    assert "unreviewed prediction" in command("eval new --model m.json", status=1).stderr
    (
        save_scan("truth/b.nii.gz", classes, affine),
        save_scan("truth/a.nii.gz", classes, affine + np.eye(4, k=3)),
    )
    said = command(
        "eval --images new --masks truth --classes set/classes.txt --predictions new/masks "
        "--json - --html r.html",
        status=1,
    )
    assert "a.nii.gz lies on another grid" in said.stderr
    assert json.loads(said.stdout)["rows"][0]["iou"]["right"] > 0.7
