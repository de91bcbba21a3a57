"""Reading a picture of boxes."""

from pathlib import Path

from segcli.arrays import Bools
from segcli.errors import InputError, naming
from segcli.imaging.components import components
from segcli.imaging.instances import Instance, instances_in
from segcli.io.formats.boxes import Boxes, Object
from segcli.io.images.raster import Raster
from segcli.io.labels import levels
from segcli.prompts.boxes import Box
from segcli.prompts.marks import as_labels
from segcli.warnings import warn

_MANY, _MOST = 100, 1000


def read_box_picture(path: Path) -> Boxes:
    """Put one box round each bright shape, whether it is filled or outlined."""
    with naming(path):
        inside = _inside(levels.read_labels(path))
        height, width = inside.shape
        if not inside.any():
            raise InputError("it shows no box; draw it white on black")
        boxes = _bounding_boxes(inside)
        if Box(0, 0, width, height) in boxes and not inside.all():
            raise InputError("it is bright all round a dark shape; draw the box white on black")
    if len(boxes) >= _MANY:
        cause = f"gives {len(boxes)} boxes, one for each bright shape; is it a picture of boxes?"
        warn(path, cause)
    return Boxes([Object(box) for box in boxes], (width, height), source=path)


def _inside(raster: Raster) -> Bools:
    values = levels.grey_of(raster) if raster.alpha is None else raster.alpha
    if values is None:
        values = raster.colours.max(axis=2)
    grey = levels.eight_bits(values)
    top = int(grey.max())
    levels.refuse_lossy_codes(raster, top)
    if top <= levels.MAX_CODE:
        return grey > 0
    # GrabCut's boxes are 128, inside a strip of 64.
    inside = grey > (96 if 120 <= top <= 180 else top // 2)
    if len(levels.present(grey)) > 4:
        inside = levels.despeckle(as_labels(inside)) > 0
    return inside


def _bounding_boxes(inside: Bools) -> list[Box]:
    if (whole := Instance.of(inside)).pixels.all():
        return [Box(*whole.corners)]  # The usual case need not wait for SciPy's import.
    numbers, count = components(inside)
    if count > _MOST:
        cause = f"it has more than {_MOST:,} bright shapes"
        raise InputError(f"{cause}, so it looks like a photo, not a picture of boxes")
    return [Box(*each.corners) for _, each in instances_in(numbers)]
