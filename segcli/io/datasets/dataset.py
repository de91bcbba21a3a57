"""From a data folder to examples: which of its parts a command reads, and which it needs."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from pathlib import Path

from segcli.errors import InputError
from segcli.io.datasets.box_files import left_by_tools
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.folders import Pictures, visible_files, with_ending
from segcli.io.datasets.gathering import Dataset, gather, other_picture_folders
from segcli.io.datasets.meaning import legend_of, list_files
from segcli.io.datasets.sources import EDITS, PARTS, Sources
from segcli.io.datasets.truths import Truths, find_truths
from segcli.io.formats.boxes import Boxes
from segcli.io.labels.scribbles import read_scribbles
from segcli.io.labels.unlisted import Use
from segcli.prompts.clicks import with_strokes
from segcli.prompts.kinds import NONE, main_hint
from segcli.prompts.prompt import Prompt
from segcli.warnings import collecting, warn


def load_dataset(
    sources: Sources,
    kind: str | None = None,
    *,
    need_prompt: bool = True,
    need_mask: bool = True,
    expected: tuple[str, ...] | None = None,
) -> Dataset:
    """Pictures with their masks, and with prompts of `kind`: by default the first that there is.

    Without `need_prompt`, a picture that has no such prompt is kept, and its `has_marks` is false.
    Without `need_mask`, strokes will do for a picture that has no mask.
    `expected` are the classes of a model to score with no prompt, which are empty if it has none.
    Strokes join a box only where their folder was named, since benchmarks hold both side by side.
    """
    located = sources.located()
    is_edited = located.is_edited
    kind = kind or first_kind(replace(sources, priors=None))
    kind = kind or (_commonest_kind(located) if is_edited else None) or first_kind(located)
    wanted = {
        "mask": True,
        "prior": kind == "prior" or (kind != NONE and located.priors is not None),
    }
    if kind in ("trimap", "box", "scribbles"):
        wanted[kind] = need_prompt
    elif kind is None and need_prompt:
        raise InputError(f"{located.images}: found no trimaps, boxes, scribbles or priors for it")
    if kind == "box" and sources.scribbles:
        wanted["scribbles"] = False
    parts = {part: path for part in wanted if (path := _path(located, part))}
    needed = [part for part, is_needed in wanted.items() if is_needed]
    strokes = None if need_mask or is_edited else located.scribbles
    if strokes and "mask" not in parts:
        parts, needed = {}, []
    elif "mask" not in parts and located.images:
        parts = {"mask": located.images} | parts  # they may lie among the pictures
    if missing := [part for part in needed if part not in parts]:
        raise located.missing(missing[0])
    # What the editor lists as unmarked must not be learned from, or scored, as empty.
    dataset = _with_masks(located, parts, needed, strokes, with_backgrounds=not is_edited)
    dataset.kind = kind
    needs_classes = kind == NONE or (kind is None and not need_mask)
    _settle(dataset, located, "classes" if needs_classes else "object", expected)
    for path in filter(None, (_path(located, part) for part in PARTS)):  # unused prompts too
        (dataset.folders if path.is_dir() else dataset.inputs).append(path)
    return dataset


def load_labelled(sources: Sources) -> Dataset:
    """Pictures with their masks, drawn or predicted, and with their boxes where they have any."""
    located = sources.located()
    assert located.images is not None
    parts = {"mask": located.masks or located.images}
    if boxes := located.boxes or (located.masks and left_by_tools(located)):
        parts["box"] = boxes
    dataset = _with_masks(located, parts, ["mask"])
    _settle(dataset, located, "export")
    return dataset


def _with_masks(
    sources: Sources,
    parts: Mapping[str, Path],
    needed: Collection[str],
    strokes: Path | None = None,
    with_backgrounds: bool = True,
) -> Dataset:
    required = () if sources.is_edited else needed
    find = partial(find_truths, sources, with_backgrounds)
    dataset = gather(sources, parts, required, strokes, find_truths=find)
    if sources.is_edited:
        _keep_finished(dataset, needed, partial(_has_all, needed))
    if not dataset.examples:
        cause = dataset.left_out[0] if dataset.left_out else f"no {' and '.join(needed)} saved"
        raise InputError(f"no picture is usable: {cause}")
    return dataset


def _settle(
    dataset: Dataset, sources: Sources, use: Use, expected: tuple[str, ...] | None = None
) -> None:
    dataset.read_by(legend_of(sources, dataset.masks, dataset.shapes, use, expected))
    dataset.inputs += list_files(sources, dataset.masks)
    dataset.inputs += [Path(dataset.classes.source)] if sources.classes else []
    if dataset.classes.count > 2:
        cause = "strokes tell only two classes; give it a mask, with void"
        dataset.left_out += [f"{each}: {cause}" for each in dataset.examples if not each.has_mask]
        dataset.examples = [each for each in dataset.examples if each.has_mask]


def _has_all(parts: Collection[str], example: FileExample) -> bool:
    return all(getattr(example, "has_mask" if part == "mask" else part) for part in parts)


def load_pictures(
    sources: Sources, *, has_prompt: bool = False, has_look: bool = False
) -> Dataset | None:
    """Pictures to segment, with every prompt that `sources` names; None if they have no prompt.

    Where none is named, and the caller `has_prompt` of no other sort, `sources.images` may be a
    data folder, whose first kind of prompt is used. Beside a box, strokes are corrections, which
    not every picture needs. Where the editor has been, each picture has the prompts that it showed.
    For a model that `has_look`, a picture needs none of the folder's prompts.
    """
    images = sources.images
    assert images is not None
    prompts = [part for part in PARTS if part != "mask" and _path(sources, part)]
    may_do_without = has_look and not (prompts or has_prompt)
    if images.is_dir():
        located = replace(sources, data=images, images=None).located()
        if not (prompts or has_prompt) and (kind := first_kind(located)):
            if (images / EDITS).is_dir():
                dataset = gather_all(located)
                _keep_finished(dataset, ["prompt"], lambda each: has_look or each.hints)
                return dataset
            sources, prompts = located, [kind, "prior"] if located.priors else [kind]
        else:
            if not (prompts or has_prompt or has_look) and (boxes := left_by_tools(located)):
                sources, prompts = replace(sources, boxes=boxes), ["box"]
            has_more = not prompts and any(other_picture_folders(located))
            if not (has_more or with_ending(visible_files(images))):
                sources = replace(sources, images=located.images, data=images)
    if not (prompts or has_prompt or has_look):
        return None
    parts = {part: path for part in prompts if (path := _path(sources, part))}
    optional = {"scribbles"} if has_prompt or {"box", "trimap"} & set(parts) else set()
    needed = set() if may_do_without else parts.keys() - optional
    dataset = gather(sources, parts, needed)
    if dataset.left_out and "box" in needed and _are_yolo(dataset):
        dataset = gather(sources, parts, needed - {"box"})
        dataset.examples = [each if each.box else _blank(each) for each in dataset.examples]
    return dataset


def _are_yolo(dataset: Dataset) -> bool:
    files = [each.box for each in dataset.examples]
    return bool(files) and all(isinstance(each, Path) and each.suffix == ".txt" for each in files)


def _blank(example: FileExample) -> FileExample:
    warn(example, "has no file of labels, which in YOLO's sets means no object")
    return replace(example, box=Boxes(may_be_empty=True))


def gather_all(
    sources: Sources,
    like: Path | None = None,
    find: Callable[[Pictures], Truths] | None = None,
) -> Dataset:
    """Every picture, or those with a name `like` this one's, with whatever prompts it has.

    It has its labels too, if there is a way to `find` those.
    """
    assert sources.images is not None
    parts = {part: path for part in PARTS if part != "mask" and (path := _path(sources, part))}
    parts |= {"mask": sources.masks or sources.images} if find else {}
    return gather(sources, parts, (), like=like, find_truths=find)


def _keep_finished(
    dataset: Dataset, needed: Collection[str], is_finished: Callable[[FileExample], object]
) -> None:
    """A folder in the editor is marked bit by bit, so a picture not yet reached is no failure."""
    for waiting in filterfalse(is_finished, dataset.examples):
        warn(waiting, f"no {' and '.join(needed)} saved; left out")
    dataset.examples = list(filter(is_finished, dataset.examples))


def _commonest_kind(sources: Sources) -> str | None:
    """The way of marking that the editor's user favours is the one worth learning."""
    with collecting():  # loading the set itself will give the same warnings, where they apply
        examples = gather_all(sources).examples
    kinds = Counter(_marked_with(each) for each in examples if each.has_marks)
    return max(kinds, key=kinds.__getitem__, default=None)


def _marked_with(example: FileExample) -> str | None:
    if example.scribbles and main_hint(example.hints) == "scribbles":
        with suppress(InputError):  # which the picture's own turn will report
            return with_strokes(
                Prompt(), read_scribbles(example.scribbles, example.prompt_values)
            ).kind
    return main_hint(example.hints)


def first_kind(sources: Sources) -> str | None:
    return main_hint([part for part in PARTS if _path(sources, part)])


def lacks_prompts(sources: Sources, kind: str) -> bool:
    """Whether this kind of prompt could come from files, or be simulated, and has no files."""
    return kind in ("trimap", "box", "scribbles") and not _path(sources, kind)


def _path(sources: Sources, part: str) -> Path | None:
    path: Path | None = getattr(sources, PARTS[part])
    return path
