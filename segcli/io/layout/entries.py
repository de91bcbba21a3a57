"""Which pictures the names in a table or a list mean, when the names have folders.

`train/1.png` is not `val/1.png`. But data gets moved, and `C:\\photos\\1.png` may now lie in
`images`, so only folders that say something count.
"""

import filecmp
import os
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from segcli.io.layout.folders import Pictures, fold, path_parts
from segcli.io.layout.tree import split_of
from segcli.warnings import warn

_SAYS_NOTHING = re.compile(r"\.*|\w:|(jpeg)?images?|imgs?|photos?|pictures?|pics|data(set|_gt)?")
_FROM_ELSEWHERE = re.compile(r"[/\\~]|\.\.[/\\]|\w+:[/\\]")


class Matches(NamedTuple):
    """For each picture, the entries that mean it, and those of its name in another folder."""

    own: dict[str, list[str]]
    elsewhere: dict[str, list[str]]


def match_entries(pictures: Pictures, entries: Collection[str], source: Path) -> Matches:
    """`source` is the file that holds the entries."""
    named, matches = set(map(_folders_of, entries)), Matches({}, {})
    folder_at = cache(lambda path: _Folder(path, named))
    for text in entries:
        paths = {name: pictures.paths[name] for name in _closest(pictures, text)}
        own = [n for n, path in paths.items() if _means(text, path, folder_at(path.parent), source)]
        if len({paths[name].parent for name in own}) > 1:  # It could lie in either.
            own = []
        for name in paths:
            (matches.own if name in own else matches.elsewhere).setdefault(name, []).append(text)
    return matches


def _closest(pictures: Pictures, text: str) -> list[str]:
    """Of nested pictures with this name, give those whose place shares most of its folders."""
    folders = [f"{each}/" for each in path_parts(text)[:-1]]
    for start in range(len(folders) or 1) if pictures.is_nested else ():
        if names := pictures.at("".join(folders[start:])).called(text):
            return names
    return pictures.called(text)


def _means(text: str, picture: Path, here: "_Folder", source: Path) -> bool:
    if (is_own := _is_on_disk(source.parent, text, picture)) is not None:
        return is_own
    if here.is_named_by(text):
        return True
    if (was_moved := here.may_have_been(text)) and not here.depth(_folders_of(text)):
        warn(source, "its paths lead elsewhere, so pictures are found by file name")
    return was_moved


def bears_on(folder: Path, values: Collection[str]) -> bool:
    """Whether some of these folders or paths name this folder, or another split than its own."""
    ours = _telling(Path(os.path.normpath(folder.absolute())).parts[-2:])
    theirs = {each for value in values for each in _telling(path_parts(value))[-2:]}
    is_split = _split_of(ours) and any(map(split_of, theirs))
    return bool(is_split or (ours and ours[-1] in theirs))


class _Folder:
    """A folder of pictures, compared with the folders that a file's entries name."""

    def __init__(self, path: Path, named: Collection[tuple[str, ...]]) -> None:
        spellings = (Path(os.path.normpath(path.absolute())), path.resolve())
        self._spellings = [_telling(each.parts) for each in spellings]
        self._named = named
        # The files of one folder may have been copied into a data folder's `images`.
        self._is_copy = len(named) == 1 and not _telling([spellings[0].name])

    @cached_property
    def _deepest(self) -> int:
        return max(map(self.depth, self._named), default=0)

    def depth(self, folders: Sequence[str]) -> int:
        """Count how many of these folders are its own, from the innermost outwards."""
        return max(_shared(folders, spelling) for spelling in self._spellings)

    def is_named_by(self, text: str) -> bool:
        return self.depth(_folders_of(text)) == len(_folders_of(text))

    def may_have_been(self, text: str) -> bool:
        """A path from before a move cannot fit in full. The closest will do, if its split fits."""
        folders = _folders_of(text)
        theirs, ours = _split_of(folders), _split_of(self._spellings[0])
        if _FROM_ELSEWHERE.match(text):
            return self.depth(folders) == self._deepest and (
                not theirs or not ours or theirs == ours
            )
        return self._is_copy and not theirs and bool(_telling(path_parts(text)[-2:-1]))


def _folders_of(text: str) -> tuple[str, ...]:
    return _telling(path_parts(text)[:-1])


def _telling(folders: Iterable[str]) -> tuple[str, ...]:
    """Drop the folders whose names say nothing, such as `images`."""
    names = (fold(folder).strip("/\\") for folder in folders)
    return tuple(name for name in names if not _SAYS_NOTHING.fullmatch(name))


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """Count how many of their innermost folders are the same."""
    return len(os.path.commonprefix([list(first[::-1]), list(second[::-1])]))  # noqa: RUF071


def _split_of(folders: Sequence[str]) -> str | None:
    return next(filter(None, map(split_of, folders[:-3:-1])), None)


def _is_on_disk(base: Path, text: str, picture: Path) -> bool | None:
    """Give True if the entry is the picture's path, False if it is another's, or else None."""
    path = base / text.replace("\\", "/")
    # Unlike a Path's own test, this one takes a name that is too long for the disk.
    if len(path_parts(text)) < 2 or not (os.path.isfile(path) and picture.exists()):  # noqa: PTH113
        return None
    if path.parent.samefile(picture.parent) or path.samefile(picture):
        return True
    return None if filecmp.cmp(path, picture, shallow=False) else False
