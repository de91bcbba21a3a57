"""Finding a data set's pictures among the other files in its folders, and choosing a split."""

from collections.abc import Collection, Iterable, Iterator
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from segcli.errors import InputError, naming
from segcli.io.images.decoding import UNREAD
from segcli.io.images.formats import ENDINGS, UNREAD_ENDINGS, is_folder, stem_of
from segcli.io.labels.photos import is_photo
from segcli.io.layout.entries import match_entries
from segcli.io.layout.folders import (
    Pictures,
    fold,
    is_tool_output,
    named_after_others,
    visible_files,
    with_ending,
)
from segcli.io.layout.sources import Sources
from segcli.io.layout.tree import holds_photos, is_part_folder, is_picture_folder, walk
from segcli.io.origin import read_origin
from segcli.io.text import read_text
from segcli.warnings import some, warn

_SPLITS = {"all": slice(None), "odd": slice(0, None, 2), "even": slice(1, None, 2)}


class Listing(NamedTuple):
    pictures: Pictures
    files: list[Path]
    """Every file that was seen, with the file of the split."""
    folders: list[Path]
    unread: list[str]
    """A line for each photo in a format that is not read."""


def find_pictures(
    sources: Sources, used: Collection[Path], expects_labels: bool, like: Path | None
) -> Listing:
    """List `sources.images`, a folder or one picture. Folders that are `used` hold other parts."""
    images = sources.images
    assert images is not None
    if not (images.exists() or images.is_symlink()):
        raise InputError(f"{images}: no such file or folder")
    if not is_folder(images):
        return Listing(Pictures([images], is_single=True), [images], [], [])
    expects_labels |= any(each.exists() and each.samefile(images) for each in used)
    seen = [] if sources.split in _SPLITS else [Path(sources.split)]
    folders, photos, unread = list[Path](), list[Path](), list[Path]()
    for folder in walk(images, "images", used) if sources.recursive else [images]:
        listing = visible_files(folder, like)
        files = with_ending(listing, ENDINGS | UNREAD_ENDINGS)
        files = files if folder == images else _without_results(files)
        seen += files
        folders += [folder] if files or folder == images else []
        files = _without_labels(files, expects_labels)
        photos += with_ending(files)
        unread += _unread(files)
        _warn_of_broken_links({*listing} - {*files})
    if not photos:
        raise InputError(f"{images}: holds {_instead_of_pictures(images, unread, sources)}")
    pictures = Pictures(photos, images if sources.recursive else None, like)
    for path in (path for name, path in pictures.paths.items() if Path(name).name != stem_of(path)):
        warn(path, "shares its stem, so its name keeps its ending")
    if sources.data and sources.data != images:
        _warn_of_broken_links(visible_files(sources.data))
        for folder in other_picture_folders(sources, used):
            warn(folder, f"passed over, since the pictures are those in {images}")
    return Listing(pictures, seen, folders, [f"{file}: {UNREAD}" for file in unread])


def other_picture_folders(sources: Sources, used: Collection[Path] = ()) -> Iterator[Path]:
    """With `recursive`, give the folders beside the data folder's `images` that hold photos too."""
    data, images = sources.data, sources.images
    if not (sources.recursive and data and images and images.parent == data != images):
        return
    for folder in walk(data, "images", [images, *used]):
        files = with_ending(visible_files(folder))
        if folder == data or not files or read_origin(files[0]):
            continue
        if is_part_folder(folder.name):
            if not is_picture_folder(folder.name) and holds_photos(folder):
                yield folder
        # A folder inside a part's folder, as in an export, holds no further pictures.
        elif not any(map(is_part_folder, folder.relative_to(data).parts)):
            yield folder


def names_in_split(pictures: Pictures, split: str) -> list[str]:
    names = (
        [*pictures.paths][_SPLITS[split]] if split in _SPLITS else _listed(pictures, Path(split))
    )
    if not names:
        raise InputError(f"the split {split} holds no picture")
    return names


def _listed(pictures: Pictures, path: Path) -> list[str]:
    with naming(path):
        if not path.exists():
            raise InputError("a split is all, odd, even or a file of names")
        lines = list(filter(None, map(str.strip, read_text(path).split("\n"))))
        own = match_entries(pictures, lines, path).own
        if unknown := sorted(set(lines).difference(*own.values())):
            raise InputError(f"no picture is called {some(unknown)}")
        return sorted(own)


def _without_labels(files: list[Path], expects_labels: bool) -> list[Path]:
    """`a_mask.png` beside `a.jpg` is its labels, unless its pixels show that it is a photo too."""
    labels = named_after_others(files)
    for file in with_ending(sorted(labels)):
        if is_photo(file) and not is_tool_output(file):
            labels.remove(file)
        elif is_photo(file) or not expects_labels:
            warn(file, "not taken for a picture, but for labels of the one that it is named after")
    return [file for file in files if file not in labels]


def _without_results(files: list[Path]) -> list[Path]:
    """An earlier run may have written below the pictures. Its folders start with such a file."""
    if not (files and read_origin(files[0])):
        return files
    warn(files[0].parent, "holds results of segcli, which are not taken for pictures")
    return list(filterfalse(read_origin, files))


def _unread(files: list[Path]) -> Iterator[Path]:
    """Give the photos whose format is not read. A raw file beside its JPEG is only a warning."""
    if unread := with_ending(files, UNREAD_ENDINGS):
        stems = {fold(stem_of(each)) for each in with_ending(files)}
        for file in unread:
            if fold(file.stem) in stems:
                warn(file, "passed over, since this format is not read")
            else:
                yield file


def _instead_of_pictures(folder: Path, unread: list[Path], sources: Sources) -> str:
    if unread:
        return f"{some([each.name for each in unread])}: {UNREAD}"
    if not sources.recursive and any(each.is_dir() for each in folder.glob("[!.]*")):
        return "no picture; --recursive looks in its folders, except in the editor"
    return "no picture"


def _warn_of_broken_links(files: Iterable[Path]) -> None:
    for file in sorted(filterfalse(Path.exists, files)):
        warn(file, "a broken link")
