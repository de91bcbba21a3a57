"""Reading NIfTI scans with nibabel, and writing maps that lie exactly on them.

A scan is turned upright as it is read, so that no result depends on how the scanner stored it.
"""

import gzip
import io
import weakref
import zlib
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Shape, Window
from segcli.errors import InputError
from segcli.imaging.geometry import Geometry, PixelSize
from segcli.imaging.lazy import is_large, lazy, remembered, turned
from segcli.imaging.tiles import shape_of
from segcli.io.images.notes import GZIP_HEADER
from segcli.io.images.source import UNKNOWN_AXIS, Source

_THICK = 1.5
"""An axis whose spacing is this many times the finest is that of the slices."""
_SLAB_PIXELS = 2**22


def read(file: BinaryIO) -> Source | None:
    is_packed = file.read(2) == GZIP_HEADER[:2]
    file.seek(0)
    start = (gzip.GzipFile(fileobj=file) if is_packed else file).read(348)
    if start[344:] != b"n+1\0" and start[4:8] != b"n+2\0":
        return None
    import nibabel

    stream = gzip.open(file.name) if is_packed else Path(file.name).open("rb")  # noqa: SIM115
    kind: Any = nibabel.Nifti1Image if start[344:] == b"n+1\0" else nibabel.Nifti2Image
    try:
        scan = kind.from_stream(stream)
        values = _values(scan.dataobj, is_packed)
    except BaseException:
        stream.close()
        raise
    weakref.finalize(scan.dataobj, stream.close)
    order, flips = _upright(scan.affine, scan.header.get_zooms(), values.shape[:3])
    has_times = scan.header.get_xyzt_units()[1] in ("sec", "msec", "usec")
    axes = f"ZYX{'T' if has_times else UNKNOWN_AXIS}C"
    upright = turned(values, (*order, 3, 4), (*flips, False, False))
    return Source(upright, axes, _geometry(scan, values.shape, order, flips))


def _values(proxy: Any, is_packed: bool) -> NDArray[Any]:
    """The axes are the file's third, second, first, fourth and fifth."""
    is_scaled = (proxy.slope, proxy.inter) != (1, 0)
    if proxy.dtype.kind not in "iuf" or not 2 <= proxy.ndim <= 5:
        raise InputError("only scans of real numbers, with two to five axes, are read")
    dtype = np.dtype(np.float32) if is_scaled else proxy.dtype.newbyteorder("=")
    i, j, k, *others = (*proxy.shape, 1, 1, 1)[:5]

    def read(window: Window) -> NDArray[Any]:
        own = (*window[2::-1], *window[3:])
        block = np.asarray(proxy[own[: proxy.ndim]], dtype).reshape(shape_of(own))
        return block.transpose(2, 1, 0, 3, 4)

    values = lazy((k, j, i, *others), dtype, read)
    # A packed file can only be read from its start, and a plain one only quickly by slabs.
    slab = max(_SLAB_PIXELS // (i * j), 1), j, i, 1, 1
    return remembered(values, slab) if is_large((k, j, i, others[1])) else values


def _upright(affine: Any, zooms: Any, shape: Shape) -> tuple[Shape, tuple[bool, ...]]:
    """The order and flips that make Z, Y and X run up, forward and right, or else put thick slices
    first."""
    from nibabel.orientations import io_orientation

    if shape[0] == 1:
        return (0, 1, 2), (False,) * 3
    directions, signs = np.nan_to_num(io_orientation(affine)[::-1]).T  # type: ignore[no-untyped-call]
    spacing = np.array(zooms[2::-1])
    is_thick = (spacing == spacing.max()) & (spacing > _THICK * np.median(spacing))
    order = tuple(np.lexsort([-directions, ~is_thick, np.array(shape) > 1]).tolist())
    return order, tuple(bool(signs[axis] < 0) for axis in order)


def _geometry(scan: Any, shape: Shape, order: Shape, flips: tuple[bool, ...]) -> Geometry:
    header, steps = scan.header, np.zeros((4, 4))
    steps[3, 3] = 1
    for place, (axis, flip) in enumerate(zip(order, flips, strict=True)):
        steps[2 - axis, [2 - place, 3]] = (-1, shape[axis] - 1) if flip else (1, 0)
    zooms, unit = (*header.get_zooms(), 1)[2::-1], header.get_xyzt_units()[0]
    # Viewers take a missing unit for millimetres, but a script's identity matrix means nothing.
    unit = "mm" if unit == "unknown" and {*zooms} != {1} else unit
    size = PixelSize.of(tuple(float(str(zooms[axis])) for axis in order), unit)
    back = tuple(np.argsort(order).tolist())
    turn = back, tuple(flips[place] for place in back)
    is_flat = shape[order[0]] == 1
    if is_flat and order[0]:
        raise InputError("its only slice lies along its first or second axis, which is not read")
    affine = scan.affine @ steps
    return Geometry(size, affine, format="nifti", header=header, turn=None if is_flat else turn)


def write(file: IO[bytes], values: NDArray[Any], axes: str, geometry: Geometry) -> None:
    """Write a map in its scan's own order and with its header, packed one slab at a time."""
    header, shape = geometry.header.copy(), values.shape[::-1]
    if "Z" not in axes and (len(header.get_data_shape()) > 2):
        shape = (*shape[:2], 1, *shape[2:])
    header.extensions.clear()
    header.set_data_shape(shape)
    header.set_data_dtype(values.dtype)
    header.set_slope_inter(1, 0)
    header.set_intent("none")
    header["cal_min"] = header["cal_max"] = 0
    header.set_data_offset(header.single_vox_offset)
    header.write_to(start := io.BytesIO())
    packer = zlib.compressobj(3, wbits=16 + zlib.MAX_WBITS)
    packed = packer.compress(start.getvalue().ljust(header.single_vox_offset, b"\0"))
    file.write(GZIP_HEADER + (packed + packer.flush(zlib.Z_SYNC_FLUSH))[len(GZIP_HEADER) - 1 :])
    for place in np.ndindex(values.shape[:-2]):
        plane = values[*(slice(each, each + 1) for each in place)]
        file.write(packer.compress(plane.astype(header.get_data_dtype()).tobytes()))
    file.write(packer.flush())
