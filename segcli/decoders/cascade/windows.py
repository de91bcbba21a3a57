"""The part of a picture that a cascade's cues look at."""

import numpy as np

from segcli.arrays import BACKGROUND, Bools, Bytes, Picture, Window
from segcli.imaging.image import nearest_pixels
from segcli.imaging.view import View

_ENOUGH_BACKGROUND = 0.2
"""If less of the marked background is valid, the picture is a cutout and that may be its object."""


def cropped(view: View, window: Window, marks: Bytes) -> View:
    """Strokes seldom move the window, so the last crop is kept, with all that its cache holds."""
    if view.valid is not None and not view.valid[window].all():  # Its colours depend on the marks.
        return View(_with_background_colours(view.picture[window], view.valid[window], marks))
    last: tuple[Window, View] | None = view.cache.get(cropped)
    if last is None or last[0] != window:
        last = view.cache[cropped] = window, View(view.picture[window])
    return last[1]


def _with_background_colours(picture: Picture, valid: Bools, marks: Bytes) -> Picture:
    """Each invalid pixel takes the nearest colour of the background, so it teaches no new one."""
    marked = marks == BACKGROUND
    sources = marked & valid
    if np.count_nonzero(sources) <= _ENOUGH_BACKGROUND * np.count_nonzero(marked):
        return picture
    filled = picture.copy()
    filled[~valid] = picture[*nearest_pixels(sources, ~valid)]
    return filled
