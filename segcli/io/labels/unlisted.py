"""The meaning of masks that no list explains: one object, numbered objects, or classes.

Where the masks could mean two things and the command's result depends on which, it asks.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from segcli.arrays import VOID
from segcli.errors import InputError
from segcli.imaging.class_list import BACKGROUND_NAME, Category, Classes, Value
from segcli.imaging.instances import UNNAMED
from segcli.io.labels.class_lists import IGNORED, value_text
from segcli.io.labels.legend import Legend
from segcli.io.labels.levels import MAX_CODE, NEAR
from segcli.io.labels.summary import MID_GREYS, Summary
from segcli.warnings import some

Use = Literal["object", "classes", "export", "edit"]
"""What a command needs of the masks. A prompt needs only the object. The editor never asks: it
shows each doubtful value as a class of its own, which loses nothing whatever the value means."""

_FEW = 16


def settle_unlisted(summaries: Sequence[Summary], use: Use) -> Legend:
    flat = [each for each in summaries if each.is_marked and not each.is_soft]
    if sum(each.is_soft for each in summaries) > len(flat):
        return Legend()
    numbered = _by_colour_if_need_be([each for each in flat if not each.is_plain])
    marks = set[Value]().union(*(each.marks for each in numbered))
    has_white = any(VOID in each.values and not each.colours for each in numbered)
    if len(marks) + has_white < 2:
        return _one_object([each for each in flat if each.is_plain], use)
    kind = _classes_or_objects(numbered, marks)
    if kind == "objects":
        return _objects(numbered, marks, use)
    background = _background(numbered)
    is_clear = kind == "classes" and background is not None and not has_white
    if use == "edit" or (is_clear and not _are_greys(numbered, marks)):
        return _classes(
            flat, numbered, _without_gaps(marks) if use == "edit" else marks, background
        )
    if use == "object":
        return Legend()
    raise _ask_of_values(numbered, {*marks, *[VOID] * has_white}, kind)


def _one_object(plain: Sequence[Summary], use: Use) -> Legend:
    """Mid grey is void as a rim, or as a canvas on which only a part was labelled."""
    greys = [each for each in plain if each.values & MID_GREYS]
    if not (greys and any(VOID in each.values for each in plain)):
        return Legend()
    grey = max(MID_GREYS & greys[0].values)
    # An export writes down what the grey is, so there even a canvas might be a class, such as sky.
    areas = [e for e in greys if e.has_grey_area and (use == "export" or not e.has_grey_frame)]
    if 2 * len(areas) < len(plain if use == "object" else greys):
        return Legend(Classes(void=(grey,)))
    if use == "edit":
        return _named_by_value([0, grey, VOID])
    raise InputError(
        f"{areas[0].path}: {grey} fills whole areas, so it could be a class or unlabelled; give "
        f"--classes background,NAME={grey},NAME=255 or background,NAME=255,{IGNORED}={grey}"
    )


def _classes_or_objects(numbered: Sequence[Summary], marks: Collection[Value]) -> str | None:
    """A class lies in many places and is skipped where it is absent. Objects are counted up."""
    counts = [len(each.marks) for each in numbered]
    if len(marks) >= VOID - 1 or max(counts) > MAX_CODE:
        return "objects"
    is_deep = all(each.is_deep for each in numbered)
    is_counted = all(map(_counts_up, numbered)) and len({*counts}) > 1 and max(counts) >= 4
    if 4 * sum(each.scattered for each in numbered) >= sum(counts) and len(numbered) > is_deep:
        return None if is_deep and is_counted else "classes"
    is_fixed = len(numbered) > 2 and all(each.marks == marks for each in numbered)
    are_codes = all(isinstance(each, int) and each <= MAX_CODE for each in marks)
    if is_deep and is_fixed and are_codes and not _counts_up(numbered[0]):
        return None
    if is_deep or max(counts) > _FEW:
        return "objects"
    if any(isinstance(each, tuple) for each in marks):
        return "objects" if len(marks) > _FEW else "classes"
    if 2 * sum(map(_counts_up, numbered)) <= len(numbered):
        return "classes"
    return "objects" if max(counts) >= 4 and (len({*counts}) > 1 or max(counts) >= 8) else None


def _counts_up(summary: Summary) -> bool:
    """Whether its numbers run from 1, but for a few that were deleted."""
    top = max((each for each in summary.marks if isinstance(each, int)), default=0)
    return len(summary.marks) >= 0.7 * top


def _objects(numbered: Sequence[Summary], marks: Collection[Value], use: Use) -> Legend:
    """White is an object's number only if the numbers reach that far."""
    top = max((each for each in marks if isinstance(each, int)), default=VOID)
    whites = [each for each in numbered if VOID in each.values]
    if not whites or top >= 0.9 * VOID:
        return Legend(form="numbers")
    if use == "edit" or whites[0].colours:
        return Legend(Classes(void=(VOID,)), "numbers")
    if use == "object":
        return Legend()
    raise InputError(
        f"{whites[0].path}: beside its numbered objects, 255 could be void; if it is, give "
        f"--classes background,NAME,{IGNORED}=255"
    )


def _classes(
    flat: Sequence[Summary],
    numbered: Sequence[Summary],
    marks: set[Value],
    background: Value | None,
) -> Legend:
    """White is void beside class numbers. Else it is a class or, with no black, the background."""
    values = sorted(marks - {background}, key=lambda each: (isinstance(each, tuple), each))
    are_numbers = not (_are_greys(numbered, marks) or any(isinstance(e, tuple) for e in marks))
    is_void = are_numbers and any(VOID in each.values for each in numbered)
    if not is_void and any(VOID in each.values for each in flat):
        values.insert(0 if background is None else len(values), VOID)
    return _named_by_value(values if background is None else [background, *values])


def _without_gaps(marks: set[Value]) -> set[Value]:
    """Drafts hold class numbers, which must not shift when the last pixel of a class is erased."""
    small = [each for each in marks if isinstance(each, int) and each <= MAX_CODE]
    return {*range(1, max(small) + 1)} if len(small) == len(marks) else marks


def _named_by_value(values: Sequence[Value]) -> Legend:
    names = [UNNAMED if each == VOID else value_text(each) for each in values[1:]]
    classes = Classes.checked([BACKGROUND_NAME, *names], tuple(values), "their values")
    ids = (each if isinstance(each, int) and each <= MAX_CODE else None for each in values[1:])
    return Legend(replace(classes, categories=tuple(map(Category, names, ids))), "classes")


def _by_colour_if_need_be(numbered: Sequence[Summary]) -> list[Summary]:
    """An optimiser gives each file a palette of its own, so that only the colours still agree."""
    pairs = {pair for each in numbered for pair in each.colours}
    if len(pairs) == len(dict(pairs)) and _is_black(dict(pairs).get(0, 0)):
        return list(numbered)
    if not any(_is_black(colour) for _, colour in pairs):
        return list(numbered)
    return [
        replace(each, values=frozenset(dict(each.colours).values())) if each.colours else each
        for each in numbered
    ]


def _is_black(colour: Value) -> bool:
    return (colour if isinstance(colour, int) else max(colour)) <= NEAR


def _background(numbered: Sequence[Summary]) -> Value | None:
    return 0 if any(0 in each.values for each in numbered) else None


def _are_greys(numbered: Sequence[Summary], marks: Collection[Value]) -> bool:
    """Whether the values were chosen to be seen, so that any of them may be the background."""
    is_grey = not any(each.colours for each in numbered)
    return is_grey and all(isinstance(each, int) and each > MAX_CODE for each in marks)


def _ask_of_values(numbered: Sequence[Summary], marks: set[Value], kind: str | None) -> InputError:
    texts = sorted(map(value_text, marks), key=lambda text: (len(text), text))
    names = ["background"] * (_background(numbered) == 0) + [f"NAME={text}" for text in texts]
    void = f" ({IGNORED}=255 if that is void)" * (VOID in marks)
    doubt = "look like classes that no list names" if kind else "could be classes or objects"
    return InputError(
        f"{numbered[0].path.parent}: the masks' values {some(texts)} {doubt}; name the classes "
        f"with --classes {','.join(names[:6])}{',...' * (len(names) > 6)}{void}, or the values "
        "of one class's objects with --foreground"
    )
