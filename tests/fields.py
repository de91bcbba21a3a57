"""Fields of view with known masks, as a microscope or a satellite would give them."""

import numpy as np

import segcli

GDAL_NODATA = 42113
"""The number of the TIFF tag."""


def discs(seed, count=2, shape=(72, 96), radius=12):
    rng, (rows, columns) = np.random.default_rng(seed), np.indices(shape)
    mask = np.zeros(shape, bool)
    for y, x in rng.uniform(12, np.subtract(shape, 12), (count, 2)):
        mask |= np.hypot(rows - y, columns - x) < radius
    return mask


def field(seed, background=300, level=900, noise=25, count=2, radius=12):
    """A 16-bit picture of bright discs, and its mask."""
    mask = discs(seed, count, radius=radius)
    values = np.random.default_rng(seed).normal(np.where(mask, level, background), noise)
    return values.clip(0).astype(np.uint16), mask


def iou(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


def learn(examples, **config):
    """A quick look, from pairs of a picture and its mask."""
    return segcli.train(*zip(*examples, strict=True), prompt="none", quick=True, **config)
