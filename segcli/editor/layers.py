"""Pictures and maps, encoded so that the page can draw them without touching a pixel."""

import io

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from segcli.arrays import BACKGROUND, FOREGROUND, Bools, Floats, Labels, Picture
from segcli.imaging.resize import resize_mask, resize_picture, shape_within
from segcli.io.images import encoding
from segcli.prompts.marks import shrink_marks

_MOST_PIXELS = 32_000_000  # browsers refuse much larger bitmaps
_THUMBNAIL = (96, 96)
# As in style.css.
_FOREGROUND, _BACKGROUND, _CLEAR = (47, 211, 154, 255), (255, 112, 67, 255), (0, 0, 0, 0)
_DOUBT = [(120, 60, 220, 0), (170, 60, 220, 170), (255, 80, 150, 230), (255, 240, 170, 255)]


def photo(picture: Picture, *, lossless: bool) -> bytes:
    """The pixels that the model sees: upright, and in a format that every browser reads."""
    shown = resize_picture(picture, shape_within(picture.shape, _MOST_PIXELS))
    return encoding.png(shown) if lossless else encoding.jpeg(shown)


def thumbnail(picture: Picture) -> bytes:
    image = ImageOps.fit(Image.fromarray(picture), _THUMBNAIL, Image.Resampling.BOX)
    return encoding.jpeg(np.asarray(image))


def mask(foreground: Bools) -> bytes:
    """Opaque on the object."""
    shown = resize_mask(foreground, shape_within(foreground.shape, _MOST_PIXELS))
    return _indexed(shown.view(np.uint8), [_CLEAR, (255, 255, 255, 255)])


def strokes(scribbles: Labels) -> bytes:
    palette = np.zeros((256, 4))
    palette[FOREGROUND], palette[BACKGROUND] = _FOREGROUND, _BACKGROUND
    shape = shape_within(scribbles.shape, _MOST_PIXELS)
    return _indexed(shrink_marks(scribbles, shape), palette)


def confidence(chances: Floats) -> bytes:
    """Clear where the model is sure of either side, and brightest at even odds."""
    unsure = 1 - np.abs(np.linspace(-1, 1, 256))
    stops = np.linspace(0, 1, len(_DOUBT))
    palette = np.transpose([np.interp(unsure, stops, channel) for channel in np.transpose(_DOUBT)])
    return _indexed(encoding.confidence_levels(chances, chances > 0.5), palette)


def _indexed(indices: Labels, palette: ArrayLike) -> bytes:
    image, buffer = Image.fromarray(indices), io.BytesIO()
    image.putpalette(np.asarray(palette, np.uint8).tobytes(), "RGBA")
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
