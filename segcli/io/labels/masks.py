"""Reading a mask of one class, the object, whose values no list names."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from segcli.arrays import VOID, Bools, Bytes, ClassMap
from segcli.errors import InputError, naming
from segcli.imaging.classes import as_classes, as_sides
from segcli.io.images.raster import Raster
from segcli.io.images.source import Reading
from segcli.io.labels import levels
from segcli.io.labels.softness import are_instances
from segcli.io.labels.values import MID_GREYS, PLAIN, VOC_PALETTE, Values, is_voc, values_of
from segcli.warnings import some

_SETTLE = "name the foreground's values with --foreground"


def read_mask(path: Path, foreground: Sequence[int] = ()) -> Bytes:
    """`foreground` lists the stored values that are foreground, where the user has named them."""
    with naming(path):
        return as_sides(decode_object(levels.read_labels(path), foreground))


def read_prediction(
    path: Path, foreground: Sequence[int] = (), reading: Reading | None = None
) -> Bytes:
    """Read another tool's mask. `foreground` applies only where it cannot be read without."""
    with naming(path):
        raster = levels.read_labels(path, reading)
        # ilastik numbers its classes from 1, so a picture of nothing but 1 may well be empty.
        if foreground and (raster.palette is not None or (raster.values != 1).any()):
            with suppress(InputError):
                return raster.unfolded(as_sides(decode_object(raster)))
        return raster.unfolded(as_sides(decode_object(raster, foreground)))


def decode_object(
    raster: Raster, foreground: Sequence[int] = (), void: Sequence[int] = (), numbered: bool = False
) -> ClassMap:
    """The object is class 1. `void` and `numbered` were settled from all the set's masks."""
    values = values_of(raster)
    void = [each >> 8 if values.are_narrowed and each > 255 else each for each in void]
    is_exact = not raster.lossy and raster.alpha is None and raster.palette is None
    if numbered and is_exact and not foreground:
        return values.look_up({0: 0} | dict.fromkeys(void, VOID), default=1)
    if void and is_exact and values.are_greys and not {*void}.isdisjoint(values.present):
        unknown = np.isin(values.keys, void)
        return _class_map(decode_object(Raster(values.keys * ~unknown), foreground), unknown)
    # Colours have no numbers to name, so there 255 stands for every colour but black.
    if foreground and not (values.are_colours and VOID in foreground):
        return _chosen(values, foreground)
    if raster.alpha is not None and values.is_cutout:
        alpha = levels.eight_bits(raster.alpha)
        # Paint of one opacity marks the object, however faint it is.
        return _class_map(alpha > (alpha.min() if len(levels.present(alpha)) == 2 else 127))
    if values.palette is not None:
        return values.look_up(_classes_of_indices(values, values.palette), default=1)
    if raster.alpha is not None:
        return decode_object(Raster(values.keys * (raster.alpha > 0), lossy=raster.lossy))
    if values.are_colours:
        is_flat = values.present[0] == 0 and not values.is_soft
        return _class_map(values.keys > 0 if is_flat else _painted(raster))
    if values.is_soft:
        return _thresholded(values)
    return values.look_up(_classes_of_greys(values.present), default=1)


def _class_map(is_object: Bools | ClassMap, is_void: Bools | bool = False) -> ClassMap:
    return is_object.astype(np.uint8) | np.uint8(VOID) * is_void


def _chosen(values: Values, foreground: Sequence[int]) -> ClassMap:
    raster = values.raster if values.palette is None else Raster(values.keys, None, values.palette)
    chosen = levels.holds(raster, foreground)
    # Beside class numbers 255 is the void label. Beside greys such as 128 it is one more class.
    if VOID in foreground or (values.are_greys and not 0 < max(foreground) <= levels.MAX_CODE):
        return _class_map(chosen)
    return _class_map(chosen, levels.holds(raster, [VOID]) & ~chosen)


def _classes_of_greys(greys: list[int]) -> dict[int, int]:
    """Return the class of each flat grey that is not the object, or ask where that is in doubt."""
    low, top, is_few = greys[0], greys[-1], len(greys) <= levels.FEW
    if greys in ([0, 127], [0, 128]):
        raise InputError(f"it has no foreground unless {top} is a class, not 'mixed'; {_SETTLE}")
    if {*greys} <= PLAIN or greys == [1]:
        return {0: 0} | dict.fromkeys(MID_GREYS, VOID)
    if len(greys) == 2 and (low == 0 or low < 128 <= top <= 255):
        return {low: 0}
    if is_few and not (low == 0 and (top <= levels.MAX_CODE or top > 255)):
        raise InputError(f"the values {some(greys)} look like classes; {_SETTLE}")
    if top in (255, 65535) and greys[-2] < 0.9 * top:
        raise InputError(f"beside its numbered objects, {top} could be void; {_SETTLE}")
    return {0: 0}


def _classes_of_indices(values: Values, palette: Bytes) -> dict[int, int]:
    """The background is found by its colour rather than its index, which optimisers change."""
    used, brightness = values.present, palette.max(axis=1)
    background = [index for index in used if brightness[index] <= levels.NEAR] or [0]
    are_many = len(used) > levels.FEW and are_instances(values.keys, np.array(used))
    if are_many:  # Some object is bound to be dark, so only the darkest entry is the background.
        background = [min(background, key=lambda index: brightness[index])]
    if background[0] not in used and not is_voc(palette):
        raise InputError(f"no class is black or numbered 0, to be the background; {_SETTLE}")
    void = [index for index in used if (palette[index] == VOC_PALETTE[VOID]).all()]
    void += [VOID] * (len(used) > 2)
    if are_many and VOID - 1 in used:  # The objects' numbers reach that far.
        void = []
    return dict.fromkeys(void, VOID) | dict.fromkeys(background, 0)


def _thresholded(values: Values) -> ClassMap:
    """The object is from half up, unless some grey fills an area and so is no soft edge."""
    is_lossy, grey = values.raster.lossy, levels.eight_bits(values.keys)
    top = int(grey.max())
    levels.refuse_lossy_codes(values.raster, top)
    has_few = is_lossy or len(values.present) <= levels.FEW
    areas = levels.plateaus(grey, 0.2 if is_lossy else 0.1) if has_few else []
    if not areas and not 0 < top < 128:
        return _class_map(grey >= 128)
    if is_lossy and len(areas) == 1 and abs(areas[0] - 128) <= 4 and not levels.is_mid(top):
        return as_classes(levels.despeckle(levels.snap(grey, {0: 0, 128: 128, 255: 255})))
    raise InputError(f"its greys ({some(areas or [top])}) look like classes; {_SETTLE}")


def _painted(raster: Raster) -> Bools:
    """Find paint on black, where compression or a soft brush has blended their colours."""
    brightest = levels.eight_bits(raster.values).max(axis=2)
    paint = int(np.median(brightest[brightest > brightest.max() // 2]))
    blended = (brightest > paint // 4) & (brightest < paint * 3 // 4)
    if brightest.min() > levels.NEAR or blended.mean() > 0.05:
        raise InputError("it looks like a picture; a mask must be grey, or flat colours on black")
    return np.asarray(brightest > paint // 2)
