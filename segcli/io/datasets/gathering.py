"""Listing a folder's pictures, and pairing each with its partner files."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path

from segcli.errors import InputError, naming
from segcli.imaging.class_list import Classes
from segcli.io.datasets.entries import match_entries
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.folders import (
    Pictures,
    fold,
    is_by_product,
    is_named_as_prior,
    visible_files,
    with_ending,
    without_partners,
)
from segcli.io.datasets.partners import Partners, find_partners
from segcli.io.datasets.sources import LAYOUTS, Sources
from segcli.io.datasets.tree import holds_photos, is_part_folder, walk
from segcli.io.formats.shapes import Shapes
from segcli.io.images.decoding import UNREAD
from segcli.io.images.formats import ENDINGS, UNREAD_ENDINGS
from segcli.io.labels.legend import Legend
from segcli.io.labels.photos import is_photo
from segcli.io.origin import read_origin
from segcli.io.text import read_text
from segcli.warnings import some, warn

_SETTINGS = ("prompt_values", "prior_channel")


@dataclass
class Dataset:
    """`examples` are sorted by name. Each line of `left_out` names a file."""

    kind: str | None = None  # of prompt; None where the folder has none and none was asked for
    examples: list[FileExample] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # pictures that lack a partner
    inputs: list[Path] = field(default_factory=list)  # every file seen, used or not
    folders: list[Path] = field(default_factory=list)  # and those that they were listed in
    pictures: Pictures = field(default_factory=lambda: Pictures([]))  # of every split
    masks: list[Path] = field(default_factory=list)  # likewise, as are the next
    shapes: list[Path | Shapes] = field(default_factory=list)
    legend: Legend = field(default_factory=Legend)
    unreviewed: int = 0  # masks that are untouched predictions, used or not

    @property
    def classes(self) -> Classes:
        return self.legend.classes

    @property
    def meaning(self) -> str:
        """How its labels are read, in a line for the user."""
        if not self.shapes:
            return str(self.legend) if self.masks else "strokes on and off the object"
        names = self.classes.names[1:] or [each.name for each in self.classes.categories]
        return f"outlined objects ({some(names) or 'none'}), named by {self.classes.source}"

    def read_by(self, legend: Legend) -> None:
        self.legend = legend
        self.examples = [replace(each, legend=legend) for each in self.examples]


def gather(
    sources: Sources,
    parts: Mapping[str, Path],
    needed: Collection[str],
    strokes: Path | None = None,
    like: Path | None = None,
    find_truths: Callable[[Pictures], Mapping[str, Partners]] | None = None,
) -> Dataset:
    """Pair `sources.images`, a folder or one picture, with the `parts` of a FileExample.

    A picture that has no mask but has `strokes` gets those alone.
    `like` is a picture: those whose names have nothing to do with its own are passed over.
    `find_truths` looks for masks in more forms than pictures in the folder that `parts` names.
    """
    assert sources.images is not None
    dataset = Dataset()
    used = [*parts.values(), *filter(None, [strokes])]
    alone = not sources.images.is_dir()
    is_shared = not alone and any(each.exists() and each.samefile(sources.images) for each in used)
    needs_labels = is_shared or find_truths is not None
    pictures = dataset.pictures = _pictures(sources, used, dataset, like, needs_labels)
    found = dict(find_truths(pictures) if find_truths and "mask" in parts else {})
    for part in [part for part in parts if not (part == "mask" and found)]:
        found[part] = find_partners(pictures, parts[part], part, alone=alone, like=like)
    for part, truths in (("mask", dataset.masks), ("shapes", dataset.shapes)):
        truths += [files[0] for files in found[part].found.values()] if part in found else []
    for each in found.values():
        dataset.inputs += each.files
        dataset.folders += each.folders
        for stray in () if alone else each.strays:
            warn(*stray)
    stroked = find_partners(pictures, strokes, "scribbles") if strokes else None
    dataset.inputs += stroked.files if stroked else []
    if sources.data and sources.data != sources.images:
        _name_broken_links(visible_files(sources.data))
        for folder in other_picture_folders(sources, parts.values()):
            warn(folder, f"passed over, since the pictures are those in {sources.images}")
    if sources.split not in ("all", "odd", "even"):
        dataset.inputs.append(Path(sources.split))
    for name in _split(pictures, sources.split):
        image = pictures.paths[name]
        present = [part for part in found if name in found[part].found]
        has_mask = "mask" in present or "shapes" in present
        try:
            if stroked and not has_mask and (name in stroked.found or not parts):
                partners = {"scribbles": stroked.of(name, image, "scribbles")}
            else:
                for part in (each for each in needed if not (each == "mask" and has_mask)):
                    found[part if part in found else "shapes"].of(name, image, part)  # or it raises
                partners = {part: found[part].of(name, image, part) for part in present}
        except InputError as error:
            dataset.left_out.append(str(error))
            continue
        for part in found.keys() - partners.keys():  # those that it can do without
            for reason in found[part].why_not.get(name, []):
                warn(*reason)
        settings = {key: getattr(sources, key) for key in _SETTINGS}
        dataset.examples.append(FileExample(name, image, **settings, **partners))
    return dataset


def other_picture_folders(sources: Sources, used: Collection[Path] = ()) -> Iterator[Path]:
    """With `recursive`, those beside the data folder's `images` that hold further pictures."""
    data, images = sources.data, sources.images
    if sources.recursive and data and images and images.parent == data != images:
        for folder in walk(data, "images", [images, *used]):
            files = with_ending(visible_files(folder))
            is_a_set = any(map(is_part_folder, folder.relative_to(data).parts))  # as an export is
            is_a_set &= not (is_part_folder(folder.name) and _is_misnamed(folder))
            if folder != data and files and not (is_a_set or read_origin(files[0])):
                yield folder


def _is_misnamed(folder: Path) -> bool:
    return fold(folder.name) not in map(fold, LAYOUTS["images"]) and holds_photos(folder)


def _pictures(
    sources: Sources,
    partner_folders: Collection[Path],
    dataset: Dataset,
    like: Path | None,
    needs_labels: bool,
) -> Pictures:
    images = sources.images
    assert images is not None
    if not images.is_dir():
        if not (images.exists() or images.is_symlink()):
            raise InputError(f"{images}: no such file or folder")
        dataset.inputs.append(images)
        return Pictures([images])
    files: list[Path] = []
    unread: list[Path] = []
    for folder in walk(images, "images", partner_folders) if sources.recursive else [images]:
        listing = visible_files(folder, like)
        own = with_ending(listing, ENDINGS | UNREAD_ENDINGS)
        own = own if folder == images else _without_results(own)
        dataset.inputs += own
        dataset.folders += [folder] if own or folder == images else []
        own = _without_labels(own, needs_labels)
        _name_unread(with_ending(own, UNREAD_ENDINGS), with_ending(own), dataset)
        _name_broken_links(set(listing) - {*own})
        files += with_ending(own)
        unread += with_ending(own, UNREAD_ENDINGS)
    if not files:
        raise InputError(f"{images}: holds {_instead_of_pictures(sources, unread)}")
    pictures = Pictures(files, images if sources.recursive else None)
    for path in (path for name, path in pictures.paths.items() if Path(name).name != path.stem):
        warn(path, "shares its stem, so its name keeps its ending")
    return pictures


def _without_labels(files: list[Path], needs_labels: bool) -> list[Path]:
    """`a_mask.png` beside `a.jpg` is its labels, unless its pixels show that it is a photo too."""
    pictures = set(without_partners(files))
    for file in with_ending(each for each in files if each not in pictures):
        is_derived = is_by_product(file) or is_named_as_prior(file)  # these look like anything
        if (looks_like_one := is_photo(file)) and not is_derived:
            pictures.add(file)
        elif looks_like_one or not needs_labels:
            warn(file, "not taken for a picture, but for labels of the one that it is named after")
    return [file for file in files if file in pictures]


def _without_results(files: list[Path]) -> list[Path]:
    """An earlier run may have written below the pictures. Its folders start with such a file."""
    if not (files and read_origin(files[0])):
        return files
    warn(files[0].parent, "holds results of segcli, which are not taken for pictures")
    return list(filterfalse(read_origin, files))


def _instead_of_pictures(sources: Sources, unread: list[Path]) -> str:
    if unread:
        return f"{some([each.name for each in unread])}: {UNREAD}"
    assert sources.images is not None
    if not sources.recursive and any(each.is_dir() for each in sources.images.glob("[!.]*")):
        return "no picture; --recursive looks in its folders, except in the editor"
    return "no picture"


def _name_unread(unread: list[Path], pictures: list[Path], dataset: Dataset) -> None:
    """A raw file beside its JPEG is no failure, and nor is what a tool made of a picture."""
    if not unread:
        return
    stems = {fold(picture.stem) for picture in pictures}
    lone = {file for file in without_partners([*pictures, *unread]) if fold(file.stem) not in stems}
    dataset.left_out += [f"{file}: {UNREAD}" for file in unread if file in lone]
    for file in (file for file in unread if file not in lone):
        warn(file, "passed over, since this format is not read")


def _name_broken_links(files: Iterable[Path]) -> None:
    for file in sorted(filterfalse(Path.exists, files)):
        warn(file, "a broken link")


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
        lines = list(filter(None, map(str.strip, read_text(path).split("\n"))))
        own = match_entries(pictures, lines, path).own
        if unknown := sorted(set(lines).difference(*own.values())):
            raise InputError(f"no picture is called {some(unknown)}")
        return sorted(own)
