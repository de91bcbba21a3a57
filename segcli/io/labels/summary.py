"""What one mask holds. A set's meaning is settled from the summaries of all its masks."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from segcli.arrays import VOID, Bools, Ints
from segcli.errors import InputError
from segcli.imaging.class_list import Value
from segcli.imaging.components import components
from segcli.imaging.morphology import outline
from segcli.imaging.tiles import tiles
from segcli.io.atomic import stamp
from segcli.io.images.decoding import source_of
from segcli.io.images.raster import Raster
from segcli.io.images.source import Reading
from segcli.io.labels import levels
from segcli.io.labels.class_lists import colour_value
from segcli.io.labels.own_names import own_names
from segcli.io.labels.values import PLAIN, deep_void, values_of
from segcli.warnings import collecting

_MOST_VALUES = 300  # So many can only number objects, and listing more would only take room.
_LEAST_THICKNESS, _THICKER_THAN_A_RIM = 2, 0.45
_SIDES = {2: 4096, 3: 256}


@dataclass(frozen=True)
class Summary:
    path: Path
    values: frozenset[Value]
    """Values that occur only under transparency are left out."""
    names: tuple[str, ...] | None = None
    """A mask that a model made names its classes. A mask that a person drew has None."""
    is_soft: bool = False
    is_lossy: bool = False
    is_deep: bool = False
    """It has more than 8 bits, which tools use to number objects."""
    is_numbered: bool = False
    """The user has said that its values number objects, unless they are clearly classes."""
    colours: tuple[tuple[int, Value], ...] = ()
    """Where the values are a palette's indices, each is paired with its colour."""
    scattered: int = 0
    """So many of its marks lie in several connected components."""
    has_grey_area: bool = False
    """Mid grey fills more than a rim round the object."""
    has_grey_frame: bool = False
    """Mid grey runs along the picture's edge, as on a canvas that was labelled only in part."""

    @property
    def is_plain(self) -> bool:
        return not self.colours and self.values <= PLAIN

    @property
    def is_marked(self) -> bool:
        return self.is_soft or bool(self.values - {0})

    @property
    def marks(self) -> frozenset[Value]:
        """The marks are the values other than black and white."""
        return self.values - {0, VOID}


def summary_of(path: Path) -> Summary | None:
    """Return None for a file that cannot be read. Reading it for its picture will say why."""
    return _cached_summary(path, path.absolute(), stamp(path))


@lru_cache(2**16)
def _cached_summary(path: Path, *_changes_with: object) -> Summary | None:
    try:
        with collecting():
            first, *others = _readings(path)
            raster = levels.read_labels(path, first)
            names = own_names(path, raster)
            parts = [summarise(path, raster, names)]
            parts += (summarise(path, levels.read_labels(path, each), names) for each in others)
    except (InputError, OSError):
        return None
    values = frozenset[Value]().union(*(each.values for each in parts))
    is_deep = any(each.is_deep for each in parts)
    return replace(max(parts, key=lambda each: len(each.values)), values=values, is_deep=is_deep)


def _readings(path: Path) -> list[Reading]:
    """A time series or a large mask is summed up from its parts."""
    source = source_of(path, reading := Reading(is_labels=True))
    if source is None:
        return [reading]
    if source.channels > 1 and "C" in source.axes:  # tifffile calls an ImageJ file's pages so.
        reading = replace(reading, axes="ZYX")
        source = source_of(path, reading) or source
    sides = _SIDES[len(source.shape)]
    windows = (
        [tile for tile, _, _ in tiles(source.shape, sides, 0)] if source.is_windowed else [None]
    )
    return [
        replace(reading, frame=frame, window=each)
        for frame in source.each_frame
        for each in windows
    ]


def summarise(path: Path, raster: Raster, names: tuple[str, ...] | None = None) -> Summary:
    values = values_of(raster)
    keys, present = values.keys, values.present
    if raster.is_layer:
        present = np.unique(keys[np.asarray(raster.alpha) > 0]).tolist()
    held = frozenset(map(values.value, present[:_MOST_VALUES] + present[-1:]))
    summary = Summary(path, held, names, values.is_soft, raster.lossy)
    if summary.is_soft:
        return summary
    summary = replace(summary, is_deep=raster.values.itemsize > 1)
    if (palette := values.palette) is not None:
        colours = ((key, colour_value(palette[key].tolist())) for key in present)
        summary = replace(summary, colours=tuple(colours))
    marks = [key for key in present if key not in (0, VOID, deep_void(present))]
    if not marks or summary.names is not None:
        return summary
    if not summary.is_plain:
        return replace(summary, scattered=_count_scattered(raster.unfolded(keys), marks))
    grey = np.isin(keys, marks)
    rim = max(_LEAST_THICKNESS, _THICKER_THAN_A_RIM * _thickness(keys == VOID))
    frame = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    return replace(summary, has_grey_area=_thickness(grey) > rim, has_grey_frame=frame.mean() > 0.1)


def _count_scattered(keys: Ints, marks: list[int]) -> int:
    """An object that another hides in part may be in pieces too, but one of those is most of it."""
    if len(marks) > levels.MAX_CODE:
        return 0
    step = max(round((keys.shape[-1] * keys.shape[-2] / 10**6) ** 0.5), 1)
    areas = (
        np.bincount(components(keys[..., ::step, ::step] == key)[0].ravel())[1:] for key in marks
    )
    return sum(bool(each.max(initial=0) < 0.7 * each.sum()) for each in areas)


def _thickness(region: Bools) -> float:
    """Area over perimeter is half of a band's width, or half of a disc's radius."""
    return int(region.sum()) / max(int((outline(region) & region).sum()), 1)
