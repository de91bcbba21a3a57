"""Any window of a large file holds what the same window of the whole does."""

import sys

import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
import zarr

from segcli.errors import InputError
from segcli.imaging import lazy
from segcli.io.images.decoding import source_of
from segcli.io.images.pictures import lazy_view, read_with_raster
from segcli.io.images.source import Reading
from tests.instruments import save_map, save_scan

VALUES = np.random.default_rng(0).integers(1, 999, (4, 3, 70, 90), np.uint16)
FLAT, STACK = np.moveaxis(VALUES[0], 0, -1), np.moveaxis(VALUES, 1, -1)
TILED = {"tiled": True, "blockxsize": 32, "blockysize": 16}


def hyperstack(**options):
    told = {"metadata": {"axes": "ZCYX"}, "photometric": "minisblack"}
    return lambda path: tifffile.imwrite(path, VALUES, **told, **options)


def pyramid(path):
    with tifffile.TiffWriter(path, ome=True) as writer:
        options = {"tile": (32, 32), "photometric": "minisblack", "compression": "zlib"}
        writer.write(VALUES[0], subifds=1, metadata={"axes": "CYX"}, **options)
        writer.write(VALUES[0, :, ::2, ::2], subfiletype=1, **options)


def ome_zarr(path, version="0.4"):
    group = zarr.create_group(path, zarr_format=2 if version == "0.4" else 3)
    group.create_array("0", data=VALUES.swapaxes(0, 1)[None], chunks=(1, 1, 2, 32, 32))
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": each, "type": "space", "unit": "micrometer"} for each in "zyx"]
    level = {
        "path": "0",
        "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 4, 1, 1]}],
    }
    halved = [{"type": "scale", "scale": [1, 1, 0.5, 0.5, 0.5]}]
    said = {
        "multiscales": [{"axes": axes, "datasets": [level], "coordinateTransformations": halved}]
    }
    group.attrs.update(said if version == "0.4" else {"ome": said | {"version": version}})


FILES = {
    "strips.tif": (FLAT, lambda path: save_map(path, VALUES[0], compress="lzw", blockysize=3)),
    "tiles.tif": (
        FLAT,
        lambda path: save_map(path, VALUES[0], compress="deflate", predictor=2, **TILED),
    ),
    "bands.tif": (FLAT, lambda path: save_map(path, VALUES[0], interleave="band", **TILED)),
    "plain.tif": (FLAT, lambda path: save_map(path, VALUES[0])),
    "pyramid.ome.tif": (FLAT, pyramid),
    "big-endian.tif": (STACK, hyperstack(imagej=True, byteorder=">", truncate=True)),
    "packed.ome.tif": (STACK, hyperstack(compression="zlib", rowsperstrip=9)),
    "scan.nii.gz": (STACK[..., :1], lambda path: save_scan(path, VALUES[:, 0].T, np.eye(4))),
    "flipped.nii": (
        STACK[..., ::-1, :1],
        lambda path: save_scan(path, VALUES[:, 0].T, np.diag([-1, 1, 1, 1])),
    ),
    "old.ome.zarr": (STACK, ome_zarr),
    "new.zarr": (STACK, lambda path: ome_zarr(path, "0.5")),
}


@pytest.mark.parametrize("name", FILES)
def test_it_is_the_same_whole_and_by_window(tmp_path, monkeypatch, name):
    (expected, write), path = FILES[name], tmp_path / name
    write(path)
    assert np.array_equal(read_with_raster(path)[0].image.values, expected)
    monkeypatch.setattr(lazy, "LARGE", 100)
    values = lazy_view(source_of(path), None).image.values
    for window in np.s_[1:4, 17:50, 31:66], np.s_[3:, 69:, :1], np.s_[:, :, :]:
        own = window[4 - expected.ndim :]
        assert np.array_equal(values[own], expected[own])


def test_tiles_that_gdal_left_out_hold_no_data(tmp_path):
    band = VALUES[0, 0].astype(np.int16)
    band[:32, :64] = -9999
    save_map(tmp_path / "a.tif", band, nodata=-9999, sparse_ok=True, **TILED)
    valid = lazy_view(source_of(tmp_path / "a.tif"), None).image.valid
    assert np.array_equal(valid[10:50, 20:80], band[10:50, 20:80] != -9999)


def test_gdals_jpeg_with_a_mask_and_overviews_is_one_picture(tmp_path):
    bands = np.linspace(0, 250, 3 * 70 * 90).reshape(3, 70, 90).astype(np.uint8)
    save_map(path := tmp_path / "a.tif", bands, compress="jpeg", photometric="ycbcr", **TILED)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "r+") as file:
        file.write_mask(VALUES[0, 0] > 100), file.build_overviews([2])
    view = read_with_raster(path)[0]
    assert np.abs(view.picture - np.moveaxis(bands, 0, -1).astype(int)).mean() < 2
    assert np.array_equal(view.valid, VALUES[0, 0] > 100)


def test_ome_zarr_has_its_pixel_size_and_names_its_extra(tmp_path, monkeypatch):
    ome_zarr(tmp_path / "a.zarr")
    assert source_of(tmp_path / "a.zarr").geometry.size == ((2, 0.5, 0.5), "um")
    monkeypatch.setitem(sys.modules, "zarr", None)
    with pytest.raises(InputError, match=r'pip install "\.\[zarr\]"'):
        read_with_raster(tmp_path / "a.zarr")


def test_a_picture_past_the_limit_is_refused_by_its_header(tmp_path):
    zarr.create_array(
        tmp_path / "a.zarr", shape=(300_000, 300_000), chunks=(4096, 4096), dtype="u1"
    )
    with pytest.raises(InputError, match="over the limit of 50 gigapixels"):
        source_of(tmp_path / "a.zarr")


def test_a_scans_fourth_axis_is_time_only_if_it_says_so(tmp_path):
    scan = nibabel.Nifti2Image(STACK.transpose(2, 1, 0, 3), np.eye(4))
    nibabel.save(scan, path := tmp_path / "a.nii.gz")
    with pytest.raises(InputError, match="--axes CZYX"):
        read_with_raster(path)
    assert np.array_equal(read_with_raster(path, Reading("CZYX"))[0].image.values, STACK)
    scan.header.set_xyzt_units("mm", "sec"), nibabel.save(scan, path)
    assert np.array_equal(read_with_raster(path, Reading(frame=1))[0].image.values, STACK[..., 1:2])
