"""What one mask holds. A set's meaning is settled from the summaries of all its masks."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from segcli.arrays import VOID, Bools, Ints
from segcli.errors import InputError
from segcli.imaging.class_list import Value
from segcli.imaging.components import components
from segcli.imaging.morphology import outline
from segcli.io.atomic import stamp
from segcli.io.images.raster import Raster
from segcli.io.labels import levels
from segcli.io.labels.class_lists import colour_value
from segcli.io.labels.instances import distinct
from segcli.io.labels.masks import is_soft, stored_values
from segcli.io.labels.own_names import own_names
from segcli.warnings import collecting

MID_GREYS = frozenset({127, 128})
_PLAIN = MID_GREYS | {0, VOID}
_MOST_VALUES = 300  # so many can only number objects, and the rest would only take room
_LEAST_THICKNESS, _THICKER_THAN_A_RIM = 2, 0.45


@dataclass(frozen=True)
class Summary:
    path: Path
    values: frozenset[Value]
    """Those that are not transparent."""
    is_soft: bool = False
    """Its levels blend into each other, as in a matte or a JPEG, so they name nothing."""
    is_lossy: bool = False
    is_deep: bool = False
    """It has more than 8 bits, which tools use to number objects."""
    colours: tuple[tuple[int, Value], ...] = ()
    """The colour of each value, where those are a palette's indices."""
    scattered: int = 0
    """How many of its values, but 0 and white, lie in several connected components."""
    has_grey_area: bool = False
    """Whether mid grey fills more than a rim round the object."""
    has_grey_frame: bool = False
    names: tuple[str, ...] | None = None
    """Of its classes, if a model made it."""

    @property
    def is_plain(self) -> bool:
        """Whether it holds only black, white and the grey of mixed pixels."""
        return not self.colours and self.values <= _PLAIN

    @property
    def is_marked(self) -> bool:
        return self.is_soft or bool(self.values - {0})

    @property
    def marks(self) -> frozenset[Value]:
        """Its values but the background's and white."""
        return self.values - {0, VOID}


def summary_of(path: Path) -> Summary | None:
    """None for a file that cannot be read, which its picture's own turn will report."""
    return _summary(path, path.absolute(), stamp(path))


@lru_cache(2**16)
def _summary(path: Path, *_changes_with: object) -> Summary | None:
    try:
        with collecting():
            raster = levels.read_labels(path)
            names = own_names(path, raster)
            return _count(path, raster, names)
    except (InputError, OSError):
        return None


def _count(path: Path, raster: Raster, names: tuple[str, ...] | None) -> Summary:
    keys, palette = stored_values(raster)
    seen = np.unique(keys[np.asarray(raster.alpha) > 0]) if raster.is_layer else distinct(keys)
    present = seen.tolist()
    are_colours = raster.values.ndim == 3 and palette is None and levels.grey_of(raster) is None
    values = frozenset(_unpacked(key) if are_colours else key for key in present[:_MOST_VALUES])
    if is_soft(raster):
        return Summary(path, values, is_soft=True, is_lossy=raster.lossy, names=names)
    colours = (
        () if palette is None else [(key, colour_value(palette[key].tolist())) for key in present]
    )
    marks = [key for key in present if key not in (0, VOID)]
    is_plain = palette is None and bool(marks) and values <= _PLAIN
    grey = np.isin(keys, marks) if is_plain else None
    return Summary(
        path,
        values,
        is_deep=raster.values.itemsize > 1,
        colours=tuple(colours),
        scattered=_scattered(keys, marks) if names is None and not is_plain else 0,
        has_grey_area=grey is not None and _is_area(grey, keys == VOID),
        has_grey_frame=grey is not None and _share_of_frame(grey) > 0.1,
        names=names,
    )


def _scattered(keys: Ints, marks: list[int]) -> int:
    """An object that another hides in part may be in pieces too, but one of those is most of it."""
    if len(marks) > levels.MAX_CODE:
        return 0
    step = max(round((keys.size / 10**6) ** 0.5), 1)
    areas = (np.bincount(components(keys[::step, ::step] == key)[0].ravel())[1:] for key in marks)
    return sum(bool(each.max(initial=0) < 0.7 * each.sum()) for each in areas)


def _is_area(grey: Bools, white: Bools) -> bool:
    return _thickness(grey) > max(_LEAST_THICKNESS, _THICKER_THAN_A_RIM * _thickness(white))


def _thickness(region: Bools) -> float:
    """Its area over its perimeter: half of a band's width, or of a disc's radius."""
    return int(region.sum()) / max(int((outline(region) & region).sum()), 1)


def _share_of_frame(region: Bools) -> float:
    return float(np.concatenate([region[0], region[-1], region[:, 0], region[:, -1]]).mean())


def _unpacked(key: int) -> Value:
    return colour_value(key.to_bytes(3))
