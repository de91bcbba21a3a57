"""Reading another model's probability maps."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats
from segcli.errors import InputError, naming
from segcli.io.images import tiff
from segcli.io.images.decoding import opened, read_raster
from segcli.io.images.raster import Raster, StackError, opaque
from segcli.io.images.source import Reading
from segcli.io.labels import levels
from segcli.prompts.checks import check_probabilities

_SETTLE = "name the object's with --prior-channel, counting from 1"


def read_prior(path: Path, channel: int | None = None) -> Floats:
    """Read P(foreground). `channel` counts from 1, where the user has named one."""
    with naming(path):
        if path.suffix.lower() == ".npy":
            values = _chosen(_array_channels(path), channel)
        else:
            values = _chosen(_image_channels(path), channel) if channel else _only_map(path)
        if values.dtype.kind != "f" and values.min() >= 0:
            top = int(values.max())
            values = values / np.float32(1 if top <= 1 else 255 if top <= 255 else 65535)
        check_probabilities(values)
        return np.asarray(np.clip(values, 0, 1), np.float32)


def _only_map(path: Path) -> NDArray[Any]:
    """Return a grey image's values, or a cutout's alpha."""
    try:
        raster = levels.as_map(read_raster(path, Reading(is_labels=True)), path)
        if raster.depth or raster.has_bands:
            raise StackError
    except StackError:
        raise InputError(f"it has several channels; {_SETTLE}") from None
    values = levels.grey_of(raster) if raster.alpha is None else raster.alpha
    if values is None or raster.other_channels or _alpha_is_a_class(raster):
        raise InputError(f"it is not grey, but has several channels; {_SETTLE}")
    return values


def _alpha_is_a_class(raster: Raster) -> bool:
    """ilastik and tifffile save the last of two or four classes as if it were alpha."""
    if raster.alpha is None or raster.palette is not None or raster.keyed:
        return False
    if raster.alpha.dtype.kind == "f":
        return True
    channels = np.dstack([raster.values, raster.alpha])
    return bool(np.allclose(channels.sum(axis=2, dtype=np.float32), opaque(channels), rtol=0.02))


def _chosen(channels: NDArray[Any], channel: int | None) -> NDArray[Any]:
    count = channels.shape[2]
    if channel is None and count > 1:
        raise InputError(f"it has {count} channels; {_SETTLE}")
    if channel is not None and channel > count:
        raise InputError(f"it has no channel {channel}, only {count}; {_SETTLE}")
    return channels[..., (channel or 1) - 1]


def _image_channels(path: Path) -> NDArray[Any]:
    with opened(path) as file:
        if tiff.is_tiff(file):
            return tiff.read_channels(file)
    raster = read_raster(path)
    return np.dstack([raster.colours] if raster.alpha is None else [raster.colours, raster.alpha])


def _array_channels(path: Path) -> NDArray[Any]:
    """The channels lie along the shorter of the first and last axes."""
    try:
        values = np.asarray(np.lib.format.open_memmap(path, "r"))
    except OSError:
        raise
    except Exception as error:  # Its header is Python, which fails to parse in many ways.
        raise InputError("not a NumPy array of numbers") from error
    while values.ndim > 2 and 1 in values.shape:  # A network adds batch and channel axes.
        values = values.squeeze(values.shape.index(1))
    if values.ndim not in (2, 3) or not values.size or values.dtype.kind not in "biuf":
        raise InputError(f"expected numbers of shape (height, width), found {values.shape}")
    channels_first = values.ndim == 3 and values.shape[0] < values.shape[2]
    return np.moveaxis(values, 0, 2) if channels_first else np.atleast_3d(values)
