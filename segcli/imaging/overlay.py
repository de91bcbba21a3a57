"""Masks, prompts and errors drawn on the picture, for a person to look at."""

import numpy as np
from PIL import Image, ImageOps

from segcli.arrays import BACKGROUND, FOREGROUND, VOID, Bools, Bytes, Picture
from segcli.imaging.classes import PALETTE, histogram
from segcli.imaging.excerpts import montage
from segcli.imaging.instances import instances_in
from segcli.imaging.labels import Labels
from segcli.imaging.morphology import contacts, dilate, outline

Colour = tuple[int, int, int]

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
OUTLINE: Colour = (240, 228, 66)
MARKED: Colour = (0, 158, 115)
MISSED: Colour = (0, 114, 178)
SURPLUS: Colour = (213, 94, 0)
_SHADE: Colour = (16, 20, 40)
_CLIPPED = 0.1  # This percentage of the pixels may become black, and as many white.
_CONTACT: Colour = (255, 255, 255)


def overlay(picture: Picture, labels: Labels) -> Picture:
    """The objects as they are, outlined, on a dimmed background; or each class in its colour.

    Of a stack, some slices are shown side by side.
    """
    if labels.class_map.ndim == 3:
        objects = labels.known_objects and [e for _, e in instances_in(montage(labels.instances))]
        return overlay(montage(picture), Labels(montage(labels.class_map), objects, labels.classes))
    result, width = picture.copy(), _line_width(labels)
    numbers = labels.instances if labels.known_objects else None
    if not labels.classes:
        _tint(result, ~labels.mask, _SHADE, 0.6)
        result[dilate(outline(labels.mask if numbers is None else numbers), width)] = OUTLINE
        return result
    for number in np.flatnonzero(histogram(labels.class_map)[1:VOID]) + 1:
        own, colour = labels.class_map == number, tuple(PALETTE[number].tolist())
        _tint(result, own, colour, 0.4)
        result[own & dilate(outline(own), width)] = colour
    if numbers is not None:  # A line in the class's own colour would be lost in its tint.
        result[dilate(contacts(numbers, labels.class_map), width)] = _CONTACT
    return result


def brightened(picture: Picture) -> Picture:
    """Stretch its levels, so that the faint objects of a dim picture can be seen."""
    return np.array(ImageOps.autocontrast(Image.fromarray(picture), _CLIPPED, preserve_tone=True))


def show_marks(picture: Picture, marks: Bytes) -> Picture:
    """What the prompt decided, tinted by side. What it left open is as it was."""
    result = picture.copy()
    _tint(result, marks == BACKGROUND, SURPLUS, 0.6)
    _tint(result, marks == FOREGROUND, MARKED, 0.6)
    return result


def show_errors(picture: Picture, missed: Bools, surplus: Bools) -> Picture:
    result = picture.copy()
    _tint(result, np.ones(missed.shape, bool), (255, 255, 255), 0.75)
    result[missed], result[surplus] = MISSED, SURPLUS
    return result


def _line_width(labels: Labels) -> int:
    """Lines thicken in a large picture, but not so far that they would hide its small objects."""
    width = int(max(labels.class_map.shape)) // 1000
    if not labels.known_objects:
        return width
    side = np.sqrt(np.median([each.area for each in labels.known_objects]))
    return min(width, int(side) // 50)


def _tint(picture: Picture, where: Bools, colour: Colour, strength: float) -> None:
    """In place, through a table for each channel, so that a large photo is never held as floats."""
    for channel, level in enumerate(colour):
        table = (np.arange(256) * (1 - strength) + level * strength).astype(np.uint8)
        np.copyto(picture[..., channel], table[picture[..., channel]], where=where)
