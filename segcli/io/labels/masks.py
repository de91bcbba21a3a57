"""Reading the object from a mask: binary, soft, or numbered."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Bytes, Ints
from segcli.errors import InputError, naming
from segcli.imaging.classes import PALETTE, histogram
from segcli.imaging.pictures import full_scale
from segcli.io.images.raster import Raster
from segcli.io.labels import instances, levels
from segcli.prompts.marks import as_labels

_FEW, _FLAT_COLOURS = 16, 32
_VOID = 255
_VOID_COLOUR = (224, 224, 192)
_SETTLE = "name the foreground's values with --foreground"


def read_mask(path: Path, foreground: Sequence[int] = ()) -> Bytes:
    """`foreground` lists the stored values that are foreground, where the user has named them."""
    with naming(path):
        return decode_mask(levels.read_labels(path), foreground)


def read_prediction(path: Path, foreground: Sequence[int] = ()) -> Bytes:
    """Another tool's mask. `foreground` applies only where it cannot be read without."""
    with naming(path):
        raster = levels.read_labels(path)
        # ilastik numbers its classes from 1, so a picture of nothing but 1 may well be empty.
        if foreground and raster.palette is None and (raster.values == 1).all():
            return decode_mask(raster, foreground)
        try:
            return decode_mask(raster)
        except InputError:
            if not foreground:
                raise
            return decode_mask(raster, foreground)


def decode_mask(raster: Raster, foreground: Sequence[int] = (), void: Sequence[int] = ()) -> Bytes:
    """`void` lists the greys that the whole set is known to use for what is not labelled."""
    if void and not raster.lossy and raster.palette is None and raster.alpha is None:
        grey = levels.grey_of(raster)
        if grey is not None and (unknown := np.isin(grey, void)).any():
            known = decode_mask(Raster(np.where(unknown, 0, grey)), foreground)
            return np.where(unknown, np.uint8(UNKNOWN), known)
    grey = _grey(raster)
    if grey is None and raster.palette is None and raster.alpha is None:
        raster = _index_colours(raster)
        grey = _grey(raster)
    if foreground:
        return _chosen_classes(raster, grey, foreground)
    if raster.alpha is not None and _shape_is_in_alpha(raster, grey):
        return _from_alpha(levels.eight_bits(raster.alpha))
    if grey is None:
        return _from_palette(raster)
    values = levels.whole(grey if raster.alpha is None else grey * (raster.alpha > 0))
    levels.refuse_lossy_codes(raster, int(values.max()))
    return _from_lossy(levels.eight_bits(values)) if raster.lossy else _from_grey(values)


def decode_numbers(raster: Raster, void: Sequence[int] = ()) -> Bytes:
    """Of a mask in a set that numbers its objects, however few or like greys its numbers are."""
    keys, _ = stored_values(raster)
    if raster.lossy or raster.alpha is not None or raster.palette is not None:
        return decode_mask(raster)
    return as_labels(keys > 0, np.isin(keys, void))


def stored_values(raster: Raster) -> tuple[Ints, Bytes | None]:
    """One number for each pixel: its grey, its palette index or its packed colour.

    With it comes the palette, if those numbers are indices.
    """
    if (grey := _grey(raster)) is not None:
        values = levels.whole(grey)
        if values.dtype != np.uint8 and values.max() > 0x7FFF and not (values % 257).any():
            return values // 257, None  # 8-bit greys that were saved in 16 bits
        return values, None
    if raster.palette is not None:
        return raster.values, raster.palette
    packed = pack(levels.eight_bits(raster.values))
    for palette in (voc_palette(), PALETTE):  # as they come out of a conversion to RGB
        if (indices := _indices_in(palette, packed)) is not None:
            return indices, palette
    return packed, None


def is_soft(raster: Raster) -> bool:
    """Whether its levels say how much of a pixel is the object, and not which object or class."""
    grey = _grey(raster)
    if raster.lossy or raster.is_layer:
        return raster.lossy or _shape_is_in_alpha(raster, grey)
    values = stored_values(raster)[0]
    numbers = instances.distinct(values)
    top = numbers[numbers != _VOID].max(initial=0)
    if len(numbers) <= 2 or top <= levels.MAX_CODE or {*numbers} <= {0, 127, 128, 255}:
        return False
    if grey is None:
        is_few = raster.palette is not None or len(numbers) <= _FLAT_COLOURS
        return not (is_few or instances.are_instances(values, numbers))
    if len(numbers) > _FEW or numbers[-1] > 255:
        return not instances.are_instances(values, numbers)
    greys = levels.eight_bits(values)
    return numbers[-1] >= 128 and not _has_classes(greys, levels.present(greys))


def _grey(raster: Raster) -> Ints | None:
    """VOC's palette holds classes even where, as for a car, their colour is grey."""
    return None if is_voc(raster.palette) else levels.grey_of(raster)


def _chosen_classes(raster: Raster, grey: Ints | None, foreground: Sequence[int]) -> Bytes:
    chosen = levels.holds(raster, foreground)
    # Beside class numbers 255 is the void label; beside greys such as 128 it is one more class.
    if _VOID in foreground or not (grey is None or 0 < max(foreground) <= levels.MAX_CODE):
        return as_labels(chosen)
    return as_labels(chosen, levels.holds(raster, [_VOID]) & ~chosen)


def _shape_is_in_alpha(raster: Raster, grey: Ints | None) -> bool:
    """True of a cutout or a painted layer; not of a finished mask with some transparency."""
    if grey is None:
        return not is_voc(raster.palette)
    visible = levels.eight_bits(grey)[np.asarray(raster.alpha) > 0]
    return not {0, 255} <= set(levels.present(visible)) <= {0, 128, 255}


def _from_alpha(alpha: Bytes) -> Bytes:
    # Paint of one opacity marks the object, however faint it is.
    return as_labels(alpha > (alpha.min() if len(levels.present(alpha)) == 2 else 127))


def _from_grey(values: Ints) -> Bytes:
    top = int(values.max())
    grey = levels.eight_bits(values)
    found = levels.present(grey)
    # Scaling to 8 bits must not have lost any small numbers.
    is_exact = values.dtype == np.uint8 or np.count_nonzero(grey) == np.count_nonzero(values)
    if is_exact and full_scale(top) in (255, 65535):
        if found in ([0, 127], [0, 128]):
            raise InputError(
                f"it has no foreground unless {top} is a class, not 'mixed'; {_SETTLE}"
            )
        if set(found) <= {0, 127, 128, 255}:
            return levels.snap(grey, {0: BACKGROUND, 128: UNKNOWN, 255: FOREGROUND})
    if _numbers_objects(values, top):
        return as_labels(values > 0)
    if found[-1] < 128 or (len(found) <= _FEW and _has_classes(grey, found)):
        raise InputError(f"the values {levels.listed(found)} look like classes; {_SETTLE}")
    return as_labels(grey >= 128)


def _numbers_objects(values: Ints, top: int) -> bool:
    """Whether 0 is background and every other number a class or an object."""
    numbers = instances.distinct(values)
    if numbers[0] == 0 and (top <= levels.MAX_CODE or len(numbers) == 2):
        return True
    if len(numbers) <= _FEW:  # in 8 bits a few objects cannot be told from flat greys
        is_deep = top > 255 and numbers[0] == 0 and (numbers % 257).any()
        return top == 1 or bool(is_deep and instances.are_instances(values, numbers))
    are_instances = instances.are_instances(values, numbers)
    if are_instances and top in (_VOID, 65535) and numbers[-2] < 0.9 * top:
        raise InputError(f"beside its numbered objects, {top} could be void; {_SETTLE}")
    return are_instances


def _has_classes(grey: Bytes, found: list[int]) -> bool:
    """Whether a few levels fill areas of their own, which those of a soft edge do not."""
    if len(found) <= 2:
        return found[0] >= 128
    counts = histogram(grey)
    void_border = counts[1 : levels.MAX_CODE + 1].sum() > counts[_VOID] / 100 and found[-1] == _VOID
    codes_only = found[-2] <= levels.MAX_CODE and found[0] == 0
    return bool(void_border and codes_only) or bool(levels.plateaus(grey, 0.1))


def _from_lossy(grey: Bytes) -> Bytes:
    mids = levels.plateaus(grey, 0.2)
    if not mids and grey.max() >= 128:
        return as_labels(grey >= 128)
    if not grey.any():
        return grey.copy()
    if len(mids) == 1 and abs(mids[0] - 128) <= 4 and not levels.is_mid(int(grey.max())):
        return levels.despeckle(levels.snap(grey, {0: BACKGROUND, 128: UNKNOWN, 255: FOREGROUND}))
    raise InputError(
        f"its greys ({levels.listed(mids or [grey.max()])}) look like classes; {_SETTLE}"
    )


def _from_palette(raster: Raster) -> Bytes:
    """Every class is foreground. Colours come before indices, which optimisers reorder."""
    assert raster.palette is not None
    used = levels.present(raster.values)
    colours = {index: tuple(raster.palette[index]) for index in used}
    background = [index for index in used if max(colours[index]) <= levels.NEAR] or [0]
    are_many = len(used) > _FEW and instances.are_instances(raster.values, np.array(used))
    if are_many:  # some object is bound to be dark
        background = [min(background, key=lambda index: max(colours.get(index, [0])))]
    if background[0] not in used and not is_voc(raster.palette):
        raise InputError(f"no class is black or numbered 0, to be the background; {_SETTLE}")
    meanings = dict.fromkeys(used, FOREGROUND) | dict.fromkeys(background, BACKGROUND)
    for index in set(used) - set(background):
        is_void = colours[index] == _VOID_COLOUR or (index == _VOID and len(used) > 2)
        if is_void and not (are_many and _VOID - 1 in used):
            meanings[index] = UNKNOWN
    return levels.snap(raster.values, meanings)


def _index_colours(raster: Raster) -> Raster:
    """A class map saved as RGB gets a palette back, with VOC's numbers for VOC's colours."""
    rgb = levels.eight_bits(raster.values)
    packed = pack(rgb)
    if (indices := _indices_in(voc_palette(), packed)) is not None:
        return Raster(indices, palette=voc_palette())
    colours, brightest = instances.distinct(packed), rgb.max(axis=2)
    is_flat = not raster.lossy and colours[0] == 0
    if is_flat and (len(colours) <= _FLAT_COLOURS or instances.are_instances(packed, colours)):
        return Raster(as_labels(brightest > 0))
    paint = int(np.median(brightest[brightest > brightest.max() // 2]))
    blended = (brightest > paint // 4) & (brightest < paint * 3 // 4)
    if brightest.min() > levels.NEAR or blended.mean() > 0.05:
        raise InputError("a mask is grey, or flat colours on black; this looks like a picture")
    return Raster(as_labels(brightest > paint // 2))


def _indices_in(palette: Bytes, packed: Ints) -> Bytes | None:
    """None unless the palette has every one of these colours."""
    colours = instances.distinct(packed)
    numbers = {colour: number for number, colour in reversed([*enumerate(pack(palette))])}
    if not all(colour in numbers for colour in colours):
        return None
    indices = np.array([numbers[colour] for colour in colours], np.uint8)
    return indices[np.searchsorted(colours, packed)]


def pack(rgb: Bytes) -> Ints:
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue


def voc_palette() -> Bytes:
    """PASCAL VOC deals the bits of a class number out to red, green and blue, high bits first."""
    numbers = np.arange(256)[:, None]
    bits = [(numbers >> 3 * place + np.arange(3) & 1) << 7 - place for place in range(3)]
    return np.asarray(sum(bits), np.uint8)


def is_voc(palette: Bytes | None) -> bool:
    return palette is not None and np.array_equal(palette[:3], voc_palette()[:3])
