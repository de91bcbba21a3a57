"""Pictures and maps, encoded for the page."""

import base64
import io
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from segcli.arrays import VOID, ClassMap, Floats, Picture
from segcli.imaging.instances import Instance, number_map
from segcli.imaging.morphology import bounds, contacts
from segcli.imaging.resize import resize_labels, resize_picture, shape_within
from segcli.io.images import encoding
from segcli.prompts.clicks import lone_pixels
from segcli.prompts.drawing import Drawing
from segcli.prompts.marks import as_labels

_MOST_PIXELS = 32_000_000  # Browsers refuse much larger bitmaps.
_THUMBNAIL = (96, 96)
# style.css has the same colours.
_DOUBT = [(120, 60, 220, 0), (170, 60, 220, 170), (255, 80, 150, 230), (255, 240, 170, 255)]


def photo(picture: Picture, *, lossless: bool) -> bytes:
    """Encode the pixels that the model sees, upright and in a format that every browser reads."""
    shown = resize_picture(picture, shape_within(picture.shape, _MOST_PIXELS))
    return encoding.png(shown) if lossless else encoding.jpeg(shown)


def thumbnail(picture: Picture) -> bytes:
    image = ImageOps.fit(Image.fromarray(picture), _THUMBNAIL, Image.Resampling.BOX)
    return encoding.jpeg(np.asarray(image))


def class_map(labels: ClassMap, box: tuple[int, int, int, int]) -> dict[str, Any]:
    """Encode class numbers, which the page colours and stretches over `box` of the picture."""
    shown = resize_labels(labels, shape_within(labels.shape, _MOST_PIXELS))
    data = base64.b64encode(zlib.compress(shown.tobytes(), 1)).decode()
    return {"box": box, "size": shown.shape[::-1], "data": data}


def contact_lines(objects: Sequence[Instance], labels: ClassMap) -> dict[str, Any]:
    """Encode the lines along which objects of one class touch, which their classes do not show."""
    lines = contacts(number_map(objects, labels.shape), labels)
    return class_map(lines.view(np.uint8), (0, 0, labels.shape[1], labels.shape[0]))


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
