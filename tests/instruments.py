"""Pictures with known labels, saved as microscopes, satellites and scanners save theirs."""

import csv
from pathlib import Path

import nibabel
import numpy as np
import rasterio
import tifffile
from rasterio.transform import Affine

UTM = {"crs": "EPSG:32633", "transform": Affine(10, 0, 500_000, 0, -10, 5_000_000)}


def balls(seed, shape=(64, 80), count=4, radius=7, thickness=1, apart=2.6):
    """Numbered discs or balls, whose centres lie at least `apart` radii from each other."""
    rng, spacing = np.random.default_rng(seed), np.array([thickness, 1, 1][-len(shape) :])
    places, centres = np.moveaxis(np.indices(shape), 0, -1) * spacing, []
    for centre in rng.uniform(
        radius + 1, np.multiply(shape, spacing) - radius - 2, (999, len(shape))
    ):
        if len(centres) < count and all(
            np.linalg.norm(centre - e) > apart * radius for e in centres
        ):
            centres.append(centre)
    distances = np.array([np.linalg.norm(places - each, axis=-1) for each in centres])
    return np.where(distances.min(axis=0) < radius, 1 + distances.argmin(axis=0), 0).astype(
        np.uint16
    )


def lit(mask, seed=0, level=900, background=300, noise=30):
    values = np.random.default_rng(seed).normal(np.where(mask, level, background), noise)
    return values.clip(0).astype(np.uint16)


def banded(seed, channels, **options):
    """Only the last channel shows the objects. The others show discs that are none."""
    numbers = balls(seed, **options)
    others = [lit(balls(seed + 100 * n, **options), seed + n) for n in range(1, channels)]
    return np.array([*others, lit(numbers, seed)]), numbers


def new(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return path


def save_imagej(path, values, axes, spacing=None):
    told, options = {"axes": axes}, {}
    if spacing:
        told |= {"unit": "um", "spacing": spacing[0]}
        options = {"resolution": (1 / spacing[-1], 1 / spacing[-2])}
    tifffile.imwrite(new(path), values, imagej=True, metadata=told, **options)


def save_map(path, bands, **profile):
    bands = np.reshape(bands, (-1, *np.shape(bands)[-2:]))
    count, height, width = bands.shape
    sizes = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(new(path), "w", "GTiff", **sizes, **UTM | profile) as file:
        file.write(bands)


def save_scan(path, values, affine):
    """`values` are indexed as nibabel indexes them."""
    scan = nibabel.Nifti1Image(values, affine)
    scan.header.set_xyzt_units("mm")
    nibabel.save(scan, new(path))


def table(path):
    with Path(path).open(encoding="utf-8-sig") as file:
        return [*csv.DictReader(file)]


def column(path, name):
    return [float(row[name]) for row in table(path)]


def overlap(found, true):
    found, true = np.asarray(found) > 0, np.asarray(true) > 0
    return (found & true).sum() / (found | true).sum()
