"""The meaning of masks that no list explains: one object, numbered objects, or classes.

Where the masks could mean two things and the command's result depends on which, it asks.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from segcli.arrays import VOID
from segcli.errors import InputError
from segcli.imaging.class_list import BACKGROUND_NAME, BY_VALUES, Category, Classes, Value
from segcli.imaging.instances import UNNAMED
from segcli.io.labels.class_lists import IGNORED, value_text
from segcli.io.labels.legend import Form, Legend, Use
from segcli.io.labels.levels import FEW, MAX_CODE, NEAR
from segcli.io.labels.summary import Summary
from segcli.io.labels.values import MID_GREYS, deep_void
from segcli.warnings import some

_TO_SEPARATE = "; if each value is one object, give train --separate, or eval --loss objects"


def settle_unlisted(summaries: Sequence[Summary], use: Use) -> Legend:
    flat = [each for each in summaries if each.is_marked and not each.is_soft]
    if sum(each.is_soft for each in summaries) > len(flat):
        return Legend()
    plain = [each for each in flat if each.is_plain]
    numbered = _by_colour_if_reordered([each for each in flat if not each.is_plain])
    marks = set[Value]().union(*(each.marks for each in numbered))
    has_white = any(VOID in each.values and not each.colours for each in numbered)
    if len(marks) + has_white < 2:
        return _one_object(plain, use)
    if highest := _void_beside_numbers(numbered, marks):
        return Legend(Classes(void=(highest,)), "numbers")
    form = _likely_form(numbered, marks)
    is_certain = form and _hold(numbered, 0) and not has_white and not _are_greys(numbered, marks)
    is_said = _hold(numbered, 0) and all(each.is_numbered for each in numbered)
    if form == "numbers" or (is_said and not is_certain):
        return _objects(numbered, marks, use)
    if is_certain or use == "edit":
        return _classes(plain, numbered, marks, use)
    if use == "object":
        return Legend()
    texts = sorted(map(value_text, [*marks, *[VOID] * has_white]), key=lambda e: (len(e), e))
    names = [BACKGROUND_NAME] * _hold(numbered, 0) + [f"NAME={text}" for text in texts]
    void = f" ({IGNORED}=255 if that is void)" * has_white
    doubt = "look like classes that no list names" if form else "could be classes or objects"
    raise InputError(
        f"{numbered[0].path.parent}: the masks' values {some(texts)} {doubt}; name the classes "
        f"with --classes {','.join(names[:6])}{',...' * (len(names) > 6)}{void}, or the values "
        f"of one class's objects with --foreground{_TO_SEPARATE * (use == 'classes')}"
    )


def _void_beside_numbers(numbered: Sequence[Summary], marks: set[Value]) -> int | None:
    void = deep_void([each for each in marks if isinstance(each, int)])
    if void is None:
        return None
    rest = [replace(each, values=each.values - {void}) for each in numbered]
    form = _likely_form(rest, marks - {void})
    return void if form == "numbers" or (form is None and numbered[0].is_numbered) else None


def _one_object(plain: Sequence[Summary], use: Use) -> Legend:
    """Mid grey is void as a rim, or as a canvas on which only a part was labelled."""
    greys = [each for each in plain if each.values & MID_GREYS]
    if not (greys and _hold(plain, VOID)):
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


def _likely_form(numbered: Sequence[Summary], marks: set[Value]) -> Form | None:
    """A class lies in many places and is skipped where it is absent. Objects are counted up."""
    counts = [len(each.marks) for each in numbered]
    most, varies = max(counts), len({*counts}) > 1
    # Numbers are counted up if they run from 1, but for a few that were deleted.
    counted = [len(each.marks) >= 0.7 * _top(each.marks) for each in numbered]
    is_deep = all(each.is_deep for each in numbered)
    if len(marks) >= VOID - 1 or most > MAX_CODE:
        return "numbers"
    if 4 * sum(each.scattered for each in numbered) >= sum(counts) and len(numbered) > is_deep:
        return None if is_deep and all(counted) and varies and most >= 4 else "classes"
    is_fixed = len(numbered) > 2 and all(each.marks == marks for each in numbered)
    if is_deep and is_fixed and _are_codes(marks) and not counted[0]:
        return None
    if is_deep or most > FEW:
        return "numbers"
    if any(isinstance(each, tuple) for each in marks):
        return "numbers" if len(marks) > FEW or numbered[0].is_numbered else "classes"
    if 2 * sum(counted) <= len(numbered):
        return "classes"
    return "numbers" if most >= (4 if varies else 8) else None


def _objects(numbered: Sequence[Summary], marks: set[Value], use: Use) -> Legend:
    """White is an object's number only if the numbers reach that far, or were spread to be seen."""
    whites = [each for each in numbered if VOID in each.values]
    are_spread = numbered[0].is_numbered and _are_greys(numbered, marks)
    if not whites or are_spread or (_top(marks) or VOID) >= 0.9 * VOID:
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
    plain: Sequence[Summary], numbered: Sequence[Summary], marks: set[Value], use: Use
) -> Legend:
    """White is void beside class numbers. Else it is a class or, with no black, the background."""
    # Drafts hold class numbers, which must not shift when the last pixel of a class is erased.
    if use == "edit" and _are_codes(marks):
        marks = {*range(1, _top(marks) + 1)}
    values = sorted(marks, key=lambda each: (isinstance(each, tuple), each))
    are_numbers = not (_are_greys(numbered, marks) or any(isinstance(e, tuple) for e in marks))
    white = [VOID] * (not are_numbers if _hold(numbered, VOID) else _hold(plain, VOID))
    return _named_by_value([0, *values, *white] if _hold(numbered, 0) else [*white, *values])


def _named_by_value(values: Sequence[Value]) -> Legend:
    names = [UNNAMED if each == VOID else value_text(each) for each in values[1:]]
    classes = Classes.checked([BACKGROUND_NAME, *names], tuple(values), BY_VALUES)
    ids = (each if isinstance(each, int) and each <= MAX_CODE else None for each in values[1:])
    return Legend(replace(classes, categories=tuple(map(Category, names, ids))), "classes")


def _by_colour_if_reordered(numbered: list[Summary]) -> list[Summary]:
    """An optimiser gives each file a palette of its own, so that only the colours still agree."""
    pairs = {pair for each in numbered for pair in each.colours}
    is_in_order = len(pairs) == len(dict(pairs)) and _is_black(dict(pairs).get(0, 0))
    if is_in_order or not any(_is_black(colour) for _, colour in pairs):
        return numbered
    return [replace(e, values=frozenset(dict(e.colours).values()) or e.values) for e in numbered]


def _hold(summaries: Sequence[Summary], value: Value) -> bool:
    return any(value in each.values for each in summaries)


def _top(marks: Iterable[Value]) -> int:
    return max((each for each in marks if isinstance(each, int)), default=0)


def _is_black(colour: Value) -> bool:
    return (colour if isinstance(colour, int) else max(colour)) <= NEAR


def _are_codes(marks: set[Value]) -> bool:
    return all(isinstance(each, int) and each <= MAX_CODE for each in marks)


def _are_greys(numbered: Sequence[Summary], marks: set[Value]) -> bool:
    """Bright greys were chosen to be seen, so any of them may be the background."""
    is_grey = not any(each.colours for each in numbered)
    return is_grey and all(isinstance(each, int) and each > MAX_CODE for each in marks)
