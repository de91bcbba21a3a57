"""Drawing a random sample of a folder's masks, and laying it out as a data folder to correct."""

import io
import math
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import Any

import numpy as np
from msgspec import structs

from segcli.arrays import Shape, Window
from segcli.batch.in_space import mask_file
from segcli.batch.measuring.draw import (
    FORMAT,
    RECORD,
    SAMPLE,
    VERSION,
    Draw,
    Unit,
    read_draw,
    unreviewed,
)
from segcli.batch.measuring.masks import MaskObjects, class_names, image_of, objects_of
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.imaging.geometry import NOWHERE
from segcli.imaging.image import Image
from segcli.imaging.tiles import whole
from segcli.io.atomic import from_start, write_bytes, write_text
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.loader import EDITING, EXPORTING, load
from segcli.io.images.formats import ending_of
from segcli.io.labels.class_lists import FILE_NAME, classes_text
from segcli.io.layout.names import EDITS
from segcli.io.layout.sources import Sources
from segcli.io.object_record import with_separated
from segcli.io.origin import Origin, stamped
from segcli.io.overwriting import is_editors
from segcli.prompts.kinds import NONE
from segcli.warnings import collecting
from segcli.workers.monitor import Monitor

_WORTH_TILING = 1_000_000
"""Where the pictures are too few to sample, those of this many pixels are cut into tiles."""
_OBJECTS_A_TILE, _TILES_A_DRAW = 30, 4
_LEAST_TILE, _MOST_TILE, _LEAST_MARGIN = 128, 768, 16


@dataclass(frozen=True)
class Audit:
    root: Path
    """The data folder that was sampled."""
    names: Sequence[str]
    """The pictures or tiles to check, in the order of the draw."""
    population: int

    @property
    def folder(self) -> Path:
        return self.root / SAMPLE

    @property
    def command(self) -> str:
        return f"segcli measure {quote(str(self.root))} --html report.html"


def drawn(root: Path, size: int, monitor: Monitor, inside: Callable[[Path], Path]) -> Audit:
    """Go on with the folder's draw if it has one, so that nobody can draw until they like it.

    `inside` refuses a path that links lead out of the folder.
    """
    everything = _pictures(root)
    parts = (root / SAMPLE / part for part in ("images", "masks", EDITS))
    for path in (root / RECORD, *parts, *(file for each in everything for file in each.files)):
        inside(path)
    dataset = load(Sources(root), EXPORTING)
    examples = {each.name: each for each in unreviewed(dataset.examples)}
    for each in examples.values():
        if (source := each.source()) and source.own_axes != "YX":
            raise InputError(
                f"{each}: an audit takes no stack or time series; correct a random "
                "sample of the masks in a folder of their own, and give that to measure --checked"
            )
    draw = read_draw(root) or _new_draw([*examples.values()], size)
    known = tuple(each.name for each in everything if each.name not in examples)
    draw = structs.replace(draw, size=max(size, draw.size), known=known)
    if not (order := draw.order(examples.values())):
        raise InputError(f"{root}: has no mask to audit, as all were reviewed or learned from")
    units, classes = order[: draw.size], class_names(dataset)
    digests = {name: examples[name].picture_digest() for name in {e.picture for e in units}}
    for unit in units:
        draw.check(root, unit, digests[unit.picture])
    recorded = draw.drawn | {each.name: digests[each.picture] for each in units}
    structs.replace(draw, drawn=recorded).write(root)
    _prepare(folder := root / SAMPLE, classes)
    for name in monitor.track(digests, len(digests), "Drawing the sample"):
        own = [e for e in units if e.picture == name and not is_editors(_mask_of(folder, e))]
        _lay_out(folder, own, examples[name], classes, digests[name])
    return Audit(root, [each.name for each in units], len(order))


def _pictures(root: Path) -> list[FileExample]:
    with collecting():
        examples = load(Sources(root), EDITING).examples
    if not any(each.has_mask for each in examples):
        predict = f"segcli predict {quote(str(root))} --model MODEL -o {quote(str(root / 'masks'))}"
        raise InputError(f"{root}: has no masks to audit; make them with: {predict}")
    return examples


def _new_draw(examples: Sequence[FileExample], size: int) -> Draw:
    shapes = ((each, _shape_to_tile(each, are_few=len(examples) <= size)) for each in examples)
    large = [(each, shape) for each, shape in shapes if shape]
    tiled: dict[str, Any] = {each.name: shape for each, shape in large}
    side, margin = _LEAST_TILE, _LEAST_MARGIN
    if large:
        first = large[0][0]
        side, margin = _tile_for(objects_of(first, image_of(first)), [*tiled.values()], size)
    return Draw(FORMAT, VERSION, secrets.token_hex(8), size, side, margin, tiled)


def _shape_to_tile(example: FileExample, are_few: bool) -> Shape | None:
    """Give None for a picture that is sampled whole."""
    if (source := example.source()) and source.is_windowed:
        return source.shape
    shape = image_of(example).shape if are_few else None
    return shape if shape and math.prod(shape) >= _WORTH_TILING else None


def _tile_for(found: MaskObjects, shapes: Sequence[Shape], size: int) -> tuple[int, int]:
    """A tile should be quick to check and be one of many. Its margin should hold most objects."""
    objects, pixels = found.objects, sum(map(math.prod, shapes))
    by_objects = _OBJECTS_A_TILE * objects.numbers.size / max(len(objects), 1)
    side = round(math.sqrt(min(by_objects, pixels / (_TILES_A_DRAW * size))))
    side = min(max(side, _LEAST_TILE), _MOST_TILE)
    lengths = np.append(np.ptp(objects.bounds, axis=0).max(axis=0, initial=0), _LEAST_MARGIN)
    return side, int(np.clip(np.percentile(lengths, 95), _LEAST_MARGIN, side // 2))


def _prepare(folder: Path, classes: tuple[str, ...]) -> None:
    (folder / EDITS).mkdir(parents=True, exist_ok=True)
    if classes and not (folder / FILE_NAME).exists():
        write_text(folder / FILE_NAME, classes_text(Classes(classes)))


def _mask_of(folder: Path, unit: Unit) -> Path:
    return folder / "masks" / f"{unit.name}.png"


def _lay_out(
    folder: Path, units: Sequence[Unit], example: FileExample, classes: tuple[str, ...], digest: str
) -> None:
    """Write each unit's picture, and its mask as a prediction for the editor to suggest."""
    if not units:
        return
    found = objects_of(example, image := image_of(example))
    for unit in units:
        window, path = unit.window or whole(image.shape), folder / "images" / unit.name
        if unit.window or not example.image.is_file():
            write_bytes(Path(f"{path}.tif"), _tiff_of(image, window))
        else:
            write_bytes(Path(f"{path}{ending_of(example.image)}"), example.image.read_bytes())
        labels, mask = found.within(window, classes), _mask_of(folder, unit)
        data = from_start(mask_file(mask, labels, NOWHERE)).read()
        origin = Origin("audit", "", NONE, digest, picture=digest)
        write_bytes(mask, stamped(with_separated(data, labels.known_objects or ()), origin))


def _tiff_of(image: Image, window: Window) -> bytes:
    """It keeps the values and the channels, so that a model can later learn from it."""
    import tifffile

    values, file = image.values[window][..., : image.stored_channels], io.BytesIO()
    if image.valid is not None and not (valid := image.valid[window]).all():
        values = np.where(valid[..., None], values, np.nan).astype(np.float32)
    if values.shape[2] == 3:
        tifffile.imwrite(file, values, photometric="rgb", compression="zlib")
    else:
        planes, axes = np.moveaxis(values, 2, 0), {"axes": "CYX"}
        tifffile.imwrite(file, planes, ome=True, photometric="minisblack", metadata=axes)
    return file.getvalue()
