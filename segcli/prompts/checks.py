"""Checking a prompt or a mask against its picture, and bringing it into the one form used here."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import (
    BACKGROUND,
    FOREGROUND,
    UNKNOWN,
    VOID,
    Bytes,
    ClassMap,
    Floats,
    Ints,
    Shape,
    numbers,
    size_text,
)
from segcli.errors import InputError
from segcli.prompts.boxes import overlaps
from segcli.prompts.marks import as_labels
from segcli.prompts.prompt import Click, Prompt


def checked_prompt(prompt: Any, shape: Shape) -> Prompt:
    if prompt is None:
        return Prompt()
    if not isinstance(prompt, Prompt):
        raise InputError(f"a prompt must be a segcli.Prompt, not {type(prompt).__name__}")
    if len(shape) == 3 and prompt.hints:
        raise InputError("a stack takes no prompt; train a model on a few labelled slices")
    for box in prompt.boxes:
        if not overlaps(box, shape[1], shape[0]):
            raise InputError(f"the box {','.join(map(str, box))} holds no pixel of {_named(shape)}")
    trimap, scribbles, prior = prompt.trimap, prompt.scribbles, prompt.prior
    if trimap is not None:
        trimap = _labels(_map(trimap, "a trimap", shape), "a trimap must hold only 0, 128 and 255")
    if scribbles is not None:
        expected = "scribbles must hold only 0, 128 and 255"
        scribbles = _labels(_map(scribbles, "a map of scribbles", shape), expected)
    if prior is not None:
        check_probabilities(prior := _map(prior, "a prior", shape))
    clicks = _clicks(prompt.clicks, shape)
    return replace(prompt, trimap=trimap, scribbles=scribbles, clicks=clicks, prior=prior)


def checked_mask(mask: Any, shape: Shape) -> Bytes:
    values = _map(mask, "a mask", shape)
    if np.isin(values, (0, 1)).all():
        return as_labels(values > 0)
    return _labels(values, "a mask must hold booleans, 0 and 1, or 0, 128 (mixed) and 255")


def checked_classes(mask: Any, count: int, shape: Shape) -> ClassMap:
    values = _map(mask, "a mask", shape)
    known = np.isin(values, [*range(count), VOID])
    if not known.all():
        found = values.flat[known.argmin()]
        raise InputError(
            f"its mask holds {found}, but the classes are 0 to {count - 1}, and 255 is void"
        )
    return values.astype(np.uint8)


def checked_numbers(mask: Any, shape: Shape) -> Ints:
    """Number a mask's objects from 1, and its void -1."""
    values = _map(mask, "a mask", shape)
    if (whole := whole_numbers(values)) is None:
        raise InputError("a mask of numbered objects must hold whole numbers")
    present = np.union1d(whole[whole > 0], [0])
    return np.where(whole < 0, -1, np.searchsorted(present, whole)).astype(np.int32)


def whole_numbers(values: NDArray[Any]) -> Ints | None:
    """The values as integers, if they are. Void is negative, as a deep type's highest becomes."""
    if values.dtype.kind == "f" and not (np.isfinite(values) & (values == values.round())).all():
        return None
    whole = values.astype(np.int64)
    if values.dtype.kind in "iu" and values.itemsize > 1:
        whole[values == np.iinfo(values.dtype).max] = -1
    return whole


def check_probabilities(prior: Floats) -> None:
    """A blur or a sum can round to just outside [0, 1]. Logits lie far outside."""
    low, top = float(prior.min()), float(prior.max())
    if not -1e-3 <= low <= top <= 1 + 1e-3:
        raise InputError(f"a prior's values must lie in [0, 1], but run from {low:g} to {top:g}")


def _map(given: Any, what: str, shape: Shape) -> NDArray[Any]:
    values = numbers(given, f"{what} must be an array of numbers")
    if values.ndim != len(shape):
        axes = "slices, " * (len(shape) == 3) + "height, width"
        raise InputError(f"{what} must have the shape ({axes}), not {values.shape}")
    if values.shape != shape:
        raise InputError(f"{what} of {size_text(values.shape)} does not fit {_named(shape)}")
    return values


def _labels(values: NDArray[Any], expected: str) -> Bytes:
    labels = BACKGROUND, UNKNOWN, FOREGROUND
    if sum(np.count_nonzero(values == label) for label in labels) < values.size:
        raise InputError(f"{expected}, not {values.flat[np.isin(values, labels).argmin()]}")
    return values.astype(np.uint8, copy=False)


def _clicks(given: Any, shape: Shape) -> tuple[Click, ...]:
    try:
        typed = [Click(*click) for click in (() if given is None else given)]
        clicks = tuple(Click(math.floor(x), math.floor(y), bool(side)) for x, y, side in typed)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"clicks must be a list of Click(x, y), not {given!r}") from None
    for x, y, _ in clicks:
        if not (0 <= x < shape[1] and 0 <= y < shape[0]):
            raise InputError(f"the click {x},{y} lies outside {_named(shape)}")
    return clicks


def _named(shape: Shape) -> str:
    return f"the {size_text(shape)} picture"
