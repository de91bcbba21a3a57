"""Which pictures the names in a table or a list mean, when the names have folders.

`train/1.png` is not `val/1.png`. But data gets moved, and `C:\\photos\\1.png` may now lie in
`images`, so only folders that say something count.
"""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from segcli.cautions import caution
from segcli.files.folders import Pictures, fold, path_parts

_SAYS_NOTHING = re.compile(r"\.*|\w:|(jpeg)?images?|imgs?|photos?|pictures?|pics|data(set|_gt)?")
_SPLIT = re.compile(r"(train|val|test)(ing|id|idation)?\d*")
_FROM_ELSEWHERE = re.compile(r"[/\\~]|\.\.[/\\]|\w+:[/\\]")


class Matches(NamedTuple):
    """By a picture's name: the entries that mean it, and those that mean a namesake."""

    own: dict[str, list[str]]
    namesakes: dict[str, list[str]]


def match_entries(pictures: Pictures, entries: Collection[str], source: Path) -> Matches:
    """`source` is the file that holds the entries."""
    here = {pictures.folder.absolute(), pictures.folder.resolve()}
    places = [_telling(Path(os.path.normpath(folder)).parts) for folder in here]
    folders = {text: _telling(path_parts(text)[:-1]) for text in entries}
    depths = {each: max(_shared(each, place) for place in places) for each in {*folders.values()}}
    deepest = max(depths.values(), default=0)

    def leads_here(text: str) -> bool:
        theirs = folders[text]
        if depths[theirs] == len(theirs):
            return True
        # A path from another machine cannot fit in full. Take the best, unless its split differs.
        splits = _split_of(theirs), _split_of(places[0])
        agrees = None in splits or splits[0] == splits[1]
        return bool(_FROM_ELSEWHERE.match(text)) and depths[theirs] == deepest and agrees

    matches = Matches(defaultdict(list), defaultdict(list))
    for text in entries:
        for name in pictures.called(text):
            is_own = _is_on_disk(source.parent, text, pictures.paths[name])
            if is_own is None:
                is_own = leads_here(text)
                if is_own and folders[text] and not depths[folders[text]]:
                    caution(
                        source, f"no folder in it is {pictures.folder}, so file names alone count"
                    )
            (matches.own if is_own else matches.namesakes)[name].append(text)
    return Matches(dict(matches.own), dict(matches.namesakes))


def _telling(folders: Iterable[str]) -> tuple[str, ...]:
    names = (fold(folder).strip("/\\") for folder in folders)
    return tuple(name for name in names if not _SAYS_NOTHING.fullmatch(name))


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """How many of their innermost folders are the same."""
    return len(os.path.commonprefix([list(first[::-1]), list(second[::-1])]))  # noqa: RUF071


def _split_of(folders: Sequence[str]) -> str | None:
    found = (_SPLIT.fullmatch(folder) for folder in folders[:-3:-1])
    return next((match[1] for match in found if match), None)


def _is_on_disk(base: Path, text: str, picture: Path) -> bool | None:
    """True if the entry is the picture's path, False if it is another's, and otherwise None."""
    path = base / text.replace("\\", "/")
    # Unlike a Path's own test, this one takes a name that is too long for the disk.
    if len(path_parts(text)) < 2 or not (os.path.isfile(path) and picture.exists()):  # noqa: PTH113
        return None
    if path.parent.samefile(picture.parent) or path.samefile(picture):
        return True
    return None if filecmp.cmp(path, picture, shallow=False) else False
