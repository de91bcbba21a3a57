"""What masks that are given as arrays mean. The rules are those for files."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segcli.arrays import numbers
from segcli.errors import InputError
from segcli.imaging.excerpts import as_sheet
from segcli.io.images.raster import Raster
from segcli.io.labels.summary import Summary, summarise
from segcli.io.labels.unlisted import settle_unlisted
from segcli.prompts.checks import whole_numbers
from segcli.warnings import some


def number_objects(masks: Iterable[Any], separate: bool, has_classes: bool) -> bool:
    """Whether they number objects. If that is in doubt and `separate` does not say so, it asks."""
    summaries = [each for each in map(_summary, masks) if each]
    numbered = [each for each in summaries if not each.is_plain and each.marks != {1}]
    if separate or not numbered:
        return bool(numbered)
    with suppress(InputError):
        if settle_unlisted(summaries, "classes").form == "numbers":
            return True
    marks = set().union(*(each.marks for each in summaries))
    if has_classes or len(marks) < 2 or any(each.is_soft for each in numbered):
        return False  # Reading each mask will say what is wrong with it.
    raise InputError(
        f"the masks' values {some(sorted(marks))} could be classes or objects; name the classes, "
        "or give separate=True if each value is one object"
    )


def _summary(mask: Any) -> Summary | None:
    """Give None for a mask that holds no numbers, or that its picture will refuse."""
    with suppress(InputError):
        values = numbers(mask, "")
        is_map = values.ndim in (2, 3) and values.size and values.dtype != bool
        if is_map and (whole := whole_numbers(values)) is not None and whole.max() < 2**32:
            whole = whole.clip(0)
            sheet = as_sheet(whole.astype(np.min_scalar_type(whole.max())))
            summary = summarise(Path(), Raster(sheet, depth=len(whole) * (whole.ndim == 3)))
            # NumPy's own integers are wide whatever they hold, so only this type was chosen.
            return replace(summary, is_deep=values.dtype == np.uint16)
    return None
