"""From folders to examples: which pictures, and which partner files go with each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from segcli.errors import InputError, naming
from segcli.files.box_table import read_box_table
from segcli.files.boxes import TABLE_ENDINGS, Boxes, read_box_json
from segcli.files.example import Example
from segcli.files.folders import Pictures, fold, only, visible_files, with_ending, without_partners
from segcli.files.raster import ENDINGS
from segcli.files.sources import EDITS, Sources

# For each field of an Example: its field in Sources, and the option that names it.
_PARTS = {
    "mask": ("masks", "--masks"),
    "trimap": ("trimaps", "--trimaps"),
    "box": ("boxes", "--boxes"),
    "scribbles": ("scribbles", "--scribbles"),
    "prior": ("priors", "--prior"),
}
_MORE_ENDINGS = {"box": {".json"}, "prior": {".npy"}}
_UNREAD_PICTURES = {".avif", ".cr2", ".dng", ".exr", ".heic", ".heif", ".jp2", ".jxl", ".nef",
                    ".pgm", ".ppm", ".psd", ".tga"}  # fmt: skip


@dataclass
class Dataset:
    """`examples` are sorted by name. Each line of `left_out` and `warnings` names a file."""

    kind: str | None = None  # of prompt; None where the folder has none and none was asked for
    examples: list[Example] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # pictures that lack a partner
    warnings: list[str] = field(default_factory=list)  # files that lack a picture, and the like
    inputs: list[Path] = field(default_factory=list)  # every file seen, used or not
    folders: list[Path] = field(default_factory=list)  # and those that they were listed in
    pictures: Pictures = field(default_factory=lambda: Pictures([]))  # of every split


def load_dataset(sources: Sources, kind: str | None = None, *, need_prompt: bool = True) -> Dataset:
    """Pictures with their masks, and with prompts of `kind`: by default the first that there is.

    Without `need_prompt`, a picture that has no such prompt is kept, and its `has_marks` is false.
    Strokes join a box only where their folder was named, since benchmarks hold both side by side.
    """
    located = sources.located()
    is_edited = located.data is not None and (located.data / EDITS).is_dir()
    kind = kind or first_kind(replace(sources, priors=None))
    kind = kind or (_commonest_kind(located) if is_edited else None) or first_kind(located)
    wanted = {"mask": True, "prior": kind == "prior" or located.priors is not None}
    if kind in ("trimap", "box", "scribbles"):
        wanted[kind] = need_prompt
    elif kind is None and need_prompt:
        raise InputError(f"{located.images}: found no trimaps, boxes, scribbles or priors for it")
    if kind == "box" and sources.scribbles:
        wanted["scribbles"] = False
    parts = {part: path for part in wanted if (path := _path(located, part))}
    needed = [part for part, is_needed in wanted.items() if is_needed]
    if missing := [part for part in needed if part not in parts]:
        name, option = _PARTS[missing[0]]
        raise InputError(
            f"{located.data or located.images}: found no {name}; name them with {option}"
        )
    dataset = gather(located, parts, () if is_edited else needed)
    if is_edited:
        _keep_finished(dataset, needed, lambda each: all(getattr(each, part) for part in needed))
    if not dataset.examples:
        raise InputError(f"no picture is usable: {(dataset.left_out or dataset.warnings[-1:])[0]}")
    if kind == "scribbles" and not need_prompt:  # one run trains the weights of one kind
        dataset.examples = [
            replace(each, scribbles=None) if each.kind() == "clicks" else each
            for each in dataset.examples
        ]
    dataset.kind = kind
    for path in filter(None, (_path(located, part) for part in _PARTS)):  # unused prompts too
        (dataset.folders if path.is_dir() else dataset.inputs).append(path)
    return dataset


def load_pictures(sources: Sources, *, has_prompt: bool = False) -> Dataset | None:
    """Pictures to segment, with every prompt that `sources` names; None if they have no prompt.

    Where none is named, and the caller `has_prompt` of no other sort, `sources.images` may be a
    data folder, whose first kind of prompt is used. Beside a box, strokes are corrections, which
    not every picture needs. Where the editor has been, each picture has the prompts that it showed.
    """
    images = sources.images
    assert images is not None
    prompts = [part for part in _PARTS if part != "mask" and _path(sources, part)]
    if images.is_dir():
        located = replace(sources, data=images, images=None).located()
        if not (prompts or has_prompt) and (kind := first_kind(located)):
            if (images / EDITS).is_dir():
                dataset = gather_all(located)
                _keep_finished(dataset, ["prompt"], lambda each: each.has_marks or each.prior)
                return dataset
            sources, prompts = located, [kind, "prior"] if located.priors else [kind]
        elif not with_ending(visible_files(images)):
            sources = replace(sources, images=located.images)
    if not (prompts or has_prompt):
        return None
    parts = {part: path for part in prompts if (path := _path(sources, part))}
    optional = {"scribbles"} if has_prompt or {"box", "trimap"} & set(parts) else set()
    return gather(sources, parts, [part for part in parts if part not in optional])


def gather_all(sources: Sources) -> Dataset:
    """Every picture, with whatever partners it has."""
    return gather(sources, {part: path for part in _PARTS if (path := _path(sources, part))}, ())


def _keep_finished(
    dataset: Dataset, needed: Collection[str], is_finished: Callable[[Example], object]
) -> None:
    """A folder in the editor is marked bit by bit, so a picture not yet reached is no failure."""
    waiting = [each for each in dataset.examples if not is_finished(each)]
    dataset.examples = list(filter(is_finished, dataset.examples))
    if waiting:
        others = f" and {len(waiting) - 1} more" * (len(waiting) > 1)
        dataset.warnings.append(f"{waiting[0]}{others}: no {' and '.join(needed)} saved; left out")


def _commonest_kind(sources: Sources) -> str | None:
    """The way of marking that the editor's user favours is the one worth learning."""
    kinds = Counter(filter(None, (each.kind() for each in gather_all(sources).examples)))
    return max(kinds, key=kinds.__getitem__, default=None)


def first_kind(sources: Sources) -> str | None:
    kinds = ("trimap", "box", "scribbles", "prior")
    return next((kind for kind in kinds if _path(sources, kind)), None)


def lacks_prompts(sources: Sources, kind: str) -> bool:
    """Whether this kind of prompt could come from files, or be simulated, and has no files."""
    return kind in ("trimap", "box", "scribbles") and not _path(sources, kind)


def gather(sources: Sources, parts: Mapping[str, Path], needed: Collection[str]) -> Dataset:
    """Pair `sources.images`, a folder or one picture, with the `parts` of an Example."""
    assert sources.images is not None
    dataset = Dataset()
    pictures = dataset.pictures = _pictures(sources.images, parts.values(), dataset)
    found = {
        part: find_partners(dataset, path, part, alone=not sources.images.is_dir())
        for part, path in parts.items()
    }
    if sources.split not in ("all", "odd", "even"):
        dataset.inputs.append(Path(sources.split))
    for name in _split(pictures, sources.split):
        image = pictures.paths[name]
        try:
            for part in needed:
                if name not in found[part]:
                    raise InputError(f"{image}: found no {part} for it in {parts[part]}")
            partners: dict[str, Any] = {
                part: only(found[part][name], image) for part in parts if name in found[part]
            }
        except InputError as error:
            dataset.left_out.append(str(error))
            continue
        example = Example(name, image, foreground=sources.foreground, **partners)
        dataset.examples.append(replace(example, prompt_values=sources.prompt_values))
    return dataset


def find_partners(
    dataset: Dataset, source: Path, part: str, *, alone: bool = False
) -> dict[str, list[Any]]:
    """The candidates in `source` for each name. A picture given `alone` takes a file as it is."""
    pictures = dataset.pictures
    if part == "box" and source.suffix.lower() in TABLE_ENDINGS and not source.is_dir():
        dataset.inputs.append(source)
        return _table_partners(pictures, source, [] if alone else dataset.warnings, alone)
    if alone and not source.is_dir():
        dataset.inputs.append(source)
        return {name: [source] for name in pictures.paths}
    files = with_ending(visible_files(source), ENDINGS | _MORE_ENDINGS.get(part, set()))
    dataset.inputs += files
    dataset.folders.append(source)
    own = {path.absolute() for path in pictures.paths.values()}
    paired, unpaired = pictures.pair(file for file in files if file.absolute() not in own)
    if not alone:
        dataset.warnings += [f"{file}: no picture has this name" for file in unpaired]
    return paired


def _path(sources: Sources, part: str) -> Path | None:
    path: Path | None = getattr(sources, _PARTS[part][0])
    return path


def _pictures(images: Path, partner_folders: Collection[Path], dataset: Dataset) -> Pictures:
    if not images.is_dir():
        if not images.exists():
            raise InputError(f"{images}: no such file or folder")
        dataset.inputs.append(images)
        return Pictures([images])
    listing = visible_files(images)
    dataset.inputs += with_ending(listing)
    dataset.folders.append(images)
    files = with_ending(listing)
    if any(folder.exists() and folder.samefile(images) for folder in partner_folders):
        files = without_partners(files)
    if not files:
        raise InputError(f"{images}: holds no JPEG, PNG, BMP, TIFF or WebP picture")
    for file in with_ending(listing, _UNREAD_PICTURES):
        dataset.left_out.append(f"{file}: this format is not read; save it as PNG or JPEG")
    pictures = Pictures(files)
    for name, path in pictures.paths.items():
        if name != path.stem:
            dataset.warnings.append(f"{path}: shares its stem with another, so its name is {name}")
    return pictures


def _table_partners(
    pictures: Pictures, table: Path, warnings: list[str], alone: bool
) -> dict[str, list[Any]]:
    is_json = table.suffix.lower() == ".json"
    entries = read_box_json(table) if is_json else read_box_table(table)
    found: dict[str, dict[str, Boxes]] = defaultdict(dict)
    for text, boxes in entries.items():
        names = pictures.called(text)
        if alone and is_json and len(entries) == 1:
            names = list(pictures.paths)  # the picture may have been renamed since
        if not names:
            warnings.append(f"{table}: no picture is called {text}")
        for name in names:
            found[name][text] = boxes
    merged = {name: _merged(spellings, table) for name, spellings in found.items()}
    return {name: [boxes] for name, boxes in merged.items() if boxes.objects or boxes.error}


def _merged(spellings: Mapping[str, Boxes], table: Path) -> Boxes:
    """`a` and `A.jpg` are one picture, but `left/a.jpg` and `right/a.jpg` are two."""
    longest = max(spellings, key=len)
    if others := [text for text in spellings if fold(text) not in fold(longest)]:
        return Boxes(error=f"{table}: {longest} and {others[0]} both match one picture")
    objects = [each for boxes in spellings.values() for each in boxes.objects]
    error = next((boxes.error for boxes in spellings.values() if boxes.error), None)
    return replace(spellings[longest], objects=objects, error=error)


def _split(pictures: Pictures, split: str) -> list[str]:
    names = list(pictures.paths)
    halves = {"all": names, "odd": names[::2], "even": names[1::2]}
    chosen = halves[split] if split in halves else _listed(pictures, Path(split))
    if not chosen:
        raise InputError(f"the split {split} holds no picture")
    return chosen


def _listed(pictures: Pictures, path: Path) -> list[str]:
    with naming(path):
        if not path.exists():
            raise InputError("a split is all, odd, even or a file of names")
        try:
            lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
        except UnicodeDecodeError:
            raise InputError("not UTF-8 text") from None
        for line in lines:
            if line and not pictures.called(line):
                raise InputError(f"no picture is called {line}")
        return sorted({name for line in lines if line for name in pictures.called(line)})
