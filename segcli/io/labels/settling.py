"""Settling what a set's masks mean, once, from all of them and from any list of classes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from segcli.arrays import VOID
from segcli.errors import InputError
from segcli.imaging.class_list import Category, Classes, is_background
from segcli.io.labels.class_lists import IGNORED, colour_value
from segcli.io.labels.legend import Legend, Use
from segcli.io.labels.levels import MAX_CODE
from segcli.io.labels.summary import Summary, summary_of
from segcli.io.labels.unlisted import settle_unlisted
from segcli.io.labels.values import VOC_PALETTE


def summaries_of(masks: Iterable[Path]) -> list[Summary]:
    return [summary for path in masks if (summary := summary_of(path))]


def settle(summaries: Sequence[Summary], listed: Classes | None, use: Use) -> Legend:
    """`listed` are the classes that the user has named, or that were found to fit."""
    drawn = [each for each in summaries if each.names is None]
    listed = listed or _of_models(summaries)
    if listed is None:
        return settle_unlisted(drawn, use)
    if listed.count == 2 and (legend := _of_one_class(summaries, listed, use)):
        return legend
    # Paint on a transparent layer is all that is labelled, unless no background is painted at all.
    clear = VOID if any(listed.stored[0] in each.values for each in drawn) else 0
    classes = _with_colours_if_reordered(drawn, _with_void(drawn, listed, use))
    return Legend(classes, "classes", lines=listed.names, clear=clear)


def fits(listed: Classes, summaries: Sequence[Summary], use: Use) -> bool:
    """Decide whether a list that merely lies nearby is the masks' own, and not a YOLO tool's."""
    if listed.values or listed.void or listed.former:
        return True
    if is_background(listed.names[0]) and (listed.count == 2 or any(e.names for e in summaries)):
        return True
    if any(listed.names[:1] == (each.names or ())[:1] for each in summaries):
        return True
    if any(holds_class_numbers(each, listed.count) for each in summaries):
        return True
    # In the editor a list may come before the first mask that holds any of its classes.
    return use == "edit" and not any(each.names is None and each.is_marked for each in summaries)


def holds_class_numbers(summary: Summary, count: int) -> bool:
    are_small = (isinstance(each, int) and each < max(count, MAX_CODE) for each in summary.marks)
    is_drawn = summary.names is None and not summary.is_lossy
    return is_drawn and bool(summary.marks) and all(are_small)


def _of_models(summaries: Sequence[Summary]) -> Classes | None:
    """Predictions name their own classes, even without the list that was written beside them."""
    lists = dict.fromkeys(each.names for each in summaries if each.names)
    if not lists or any(each.names is None and each.is_marked for each in summaries):
        return None
    first, *others = lists
    names = dict.fromkeys([*first, *(name for each in others for name in each[1:])])
    return Classes.checked([*names], source="the masks themselves")


def _of_one_class(summaries: Sequence[Summary], listed: Classes, use: Use) -> Legend | None:
    """A list of two names says what the object is called, even if the masks hold other values.

    Return None where the masks are to be read by the list's values after all.
    """
    marked = [each for each in summaries if not each.names and each.is_marked]
    if is_background(listed.names[1]) or all(_is_explained(each, listed) for each in marked):
        return None
    drawn = [each for each in marked if each.names is None]
    holds_class = any(listed.stored[1] in each.values and not each.is_soft for each in drawn)
    # The list has already answered any question of void, or of what the class's value means.
    unlisted = settle_unlisted(drawn, "edit" if listed.void else "object" if holds_class else use)
    named = replace(listed, void=listed.void or unlisted.classes.void)
    if unlisted.form == "numbers":
        return Legend(named, "numbers")
    has_more_classes = unlisted.form == "classes" and not listed.void
    has_own_value = (holds_class or listed.values) and listed.stored != (0, VOID)
    return None if has_more_classes or has_own_value else Legend(named, "object")


def _is_explained(summary: Summary, listed: Classes) -> bool:
    is_flat = not summary.is_soft or holds_class_numbers(summary, listed.count)
    return is_flat and summary.values <= {*listed.stored, *(listed.void or ())}


def _with_void(drawn: Sequence[Summary], listed: Classes, use: Use) -> Classes:
    """White is void beside class numbers. With only black, it is an object of no known class."""
    whites = [each for each in drawn if VOID in each.values and not each.colours]
    if listed.void is not None or VOID in listed.values or any(each.marks for each in whites):
        return listed
    if not (alone := [each for each in whites if 0 in each.values]):
        return listed
    if use in ("classes", "export") and not any(each.marks for each in drawn):
        raise InputError(
            f"{alone[0].path.parent}: the masks hold only black and white, which {listed.source} "
            f"does not name; say which class white is, as in {listed.names[1]}=255, "
            f"or add {IGNORED}=255"
        )
    return replace(listed, void=())


def _with_colours_if_reordered(drawn: Sequence[Summary], listed: Classes) -> Classes:
    """An optimiser gives each file a palette of its own, so that indices name no class."""
    pairs = {pair for each in drawn for pair in each.colours}
    colours = {colour for _, colour in pairs}
    is_reordered = len(colours) < len(pairs) and len(dict(pairs)) < len(pairs)
    if not is_reordered or any(isinstance(each, tuple) for each in listed.values):
        return listed
    voc = [colour_value(each) for each in VOC_PALETTE.tolist()]
    if listed.values or not colours <= {*voc[: listed.count], voc[VOID]}:
        raise InputError(
            f"{drawn[0].path.parent}: the masks' palettes differ in their order; name each "
            f"class's colour in {listed.source}, as in {listed.names[1]}=#ff0000"
        )
    return replace(listed, values=tuple(voc[: listed.count]), void=(voc[VOID],))


def as_one_class(legend: Legend) -> Legend:
    """Turn a list of two names into just the object's name, so that results stay 0 and 255."""
    classes = legend.classes
    if legend.form == "classes" or not classes.names:
        return legend
    named = classes.categories or (Category(classes.names[1]),)
    return replace(legend, classes=replace(classes, names=(), values=(), categories=named))
