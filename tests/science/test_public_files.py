"""Files that other programs wrote, against what their own libraries make of them."""

import json

import numpy as np
import pytest
import rasterio
import shapely
import tifffile

from segcli.errors import InputError
from segcli.imaging.instances import number_map
from segcli.io.formats.readers import read_shapes
from segcli.io.formats.shapes import Canvas
from segcli.io.images.pictures import read_with_raster
from segcli.io.images.source import Reading
from tests.scenes import load

MAPS = "landsat.gtif landsat-classes.gtif rgb-byte-tenth.tif rotated.tif goes.tif"
MAPS += " float_raster_with_nodata.tif"


@pytest.mark.parametrize("name", MAPS.split())
def test_a_map_is_read_as_gdal_reads_it(shared, name):
    view, raster = read_with_raster(shared / "formats" / name)
    with rasterio.open(shared / "formats" / name) as file:
        bands, valid, transform = (
            np.moveaxis(file.read(), 0, -1),
            file.dataset_mask() > 0,
            file.transform,
        )
    # Two builds of the JPEG library may enlarge the colours differently.
    assert np.abs(np.atleast_3d(raster.values) - bands.astype(float)).mean() <= raster.lossy
    assert np.array_equal(np.ones_like(valid) if view.valid is None else view.valid, valid)
    assert np.allclose(raster.geometry.affine.ravel(), [*transform])


def test_a_microscopes_files_are_read_as_tifffile_reads_them(shared):
    def values(name, **told):
        return read_with_raster(shared / "formats" / name, Reading(**told))[0].image.values[..., 0]

    def theirs(name):
        return tifffile.imread(shared / "formats" / name)

    assert np.array_equal(values("neutrophils.ome.tif"), theirs("neutrophils.ome.tif"))
    assert np.array_equal(values("4D-series.ome.tif", frame=6), theirs("4D-series.ome.tif")[6])
    assert np.array_equal(values("mri.tif", axes="ZYX"), theirs("mri.tif"))
    with pytest.raises(InputError, match="--axes"):
        values("mri.tif")


def test_qupaths_polygons_cover_what_shapely_says(shared):
    path = shared / "formats/qupath.geojson"
    features = [
        e for e in json.loads(path.read_text())["features"] if e["geometry"]["type"] == "Polygon"
    ]
    for drawn, feature in zip(read_shapes(path).draw(Canvas((3000, 3000))), features, strict=True):
        assert drawn.label == feature["properties"]["classification"]["name"]
        assert drawn.area == pytest.approx(
            shapely.geometry.shape(feature["geometry"]).area, rel=0.01
        )


def test_imagejs_outlines_are_its_numbered_cells(shared):
    cells = load(shared / "formats/RoiSet-objects.png")
    drawn = read_shapes(shared / "formats/RoiSet.zip").draw(Canvas(cells.shape))
    found = number_map(drawn, cells.shape) > 0
    assert len(drawn) == 52 and (found & (cells > 0)).sum() > 0.97 * (found | (cells > 0)).sum()
