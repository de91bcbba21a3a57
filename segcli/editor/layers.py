"""Pictures and maps, encoded for the page."""

import base64
import io
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from segcli.arrays import VOID, ClassMap, Floats, Picture, Shape
from segcli.imaging.instances import Instance
from segcli.imaging.morphology import bounds
from segcli.imaging.resize import resize_labels, shape_within
from segcli.imaging.tiles import widened
from segcli.io.images import encoding
from segcli.prompts.clicks import lone_pixels
from segcli.prompts.drawing import Drawing
from segcli.prompts.marks import as_labels

_MOST_PIXELS = 32_000_000  # Browsers refuse much larger bitmaps.
_THUMBNAIL, _TINTS = (96, 96), 250
# style.css has the same colours.
_DOUBT = [(120, 60, 220, 0), (170, 60, 220, 170), (255, 80, 150, 230), (255, 240, 170, 255)]


def thumbnail(picture: Picture) -> bytes:
    image = ImageOps.fit(Image.fromarray(picture), _THUMBNAIL, Image.Resampling.BOX)
    return encoding.jpeg(np.asarray(image))


def class_map(labels: ClassMap, box: tuple[int, ...]) -> dict[str, Any]:
    """Encode class numbers, which the page colours and stretches over `box` of the picture."""
    shown = resize_labels(labels, shape_within(labels.shape, _MOST_PIXELS))
    data = base64.b64encode(zlib.compress(shown.tobytes(), 1)).decode()
    return {"box": box, "size": shown.shape[::-1], "data": data}


def object_map(objects: Sequence[Instance], shape: Shape, box: tuple[int, ...]) -> dict[str, Any]:
    """Give each object a tint from 1 to 250 that no neighbour has, and that seldom changes."""
    tints = np.zeros(shape, np.uint8)
    for each in objects:
        near = np.unique(tints[widened(each.window, 1, shape)])
        wanted = (1 + (each.top * 31 + each.left * 17 + step) % _TINTS for step in range(_TINTS))
        tints[each.window][each.where] = next((e for e in wanted if e not in near), 1)
    return class_map(tints, box)


def marks(drawing: Drawing) -> dict[str, Any]:
    """Describe the marks in force, so that the page has no rules of its own to get wrong."""
    boxes = [{"box": box, "label": step.edit.label} for box, step in drawing.boxes.items()]
    if not (marked := drawing.strokes != VOID).any():
        return {"boxes": boxes, "clicks": [], "strokes": None}
    rows, columns = bounds(marked)
    strokes, left, top = drawing.strokes[rows, columns], columns.start, rows.start
    clicks = [
        {"at": [left + x + 0.5, top + y + 0.5], "label": int(strokes[y, x])}
        for x, y, _ in lone_pixels(as_labels(strokes > 0, strokes == VOID))
    ]
    box = (left, top, columns.stop, rows.stop)
    return {"boxes": boxes, "clicks": clicks, "strokes": class_map(strokes, box)}


def confidence(probability: Floats) -> bytes:
    """The overlay is clear where the model is sure, and brightest at even odds or worse."""
    unsure, stops = 2 - np.linspace(0, 2, 256), np.linspace(0, 1, len(_DOUBT))
    palette = np.transpose([np.interp(unsure, stops, channel) for channel in np.transpose(_DOUBT)])
    image, buffer = Image.fromarray((255 * probability + 0.5).astype(np.uint8)), io.BytesIO()
    image.putpalette(palette.astype(np.uint8).tobytes(), "RGBA")
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
