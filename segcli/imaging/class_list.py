"""The classes that a set's labels hold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from segcli.arrays import VOID, Floats, Ints
from segcli.errors import InputError
from segcli.imaging.instances import UNNAMED
from segcli.warnings import some, warn

Value = int | tuple[int, int, int]
"""A mask stores a pixel as a grey, a palette index or a colour."""

BY_VALUES = "their values"
"""The source of classes that nobody has named."""
BACKGROUND_NAME = "background"


class Category(NamedTuple):
    """Another tool's files know a class by this name and id."""

    name: str = UNNAMED
    id: int | float | str | None = None


@dataclass(frozen=True)
class Classes:
    """A list with no names stands for two classes: the background and the object."""

    names: tuple[str, ...] = ()
    values: tuple[Value, ...] = ()
    """The masks store each class as one of these. If there are none, they store its number."""
    source: str = "classes"
    void: tuple[Value, ...] | None = None
    """These values mean "not labelled". If they are not given, white does."""
    categories: tuple[Category, ...] = ()
    """The set's own files give these names and ids to the classes that make objects."""
    former: tuple[tuple[str, int], ...] = ()
    """The editor has replaced these names, but older files and models still use them."""

    @classmethod
    def checked(
        cls, names: object, values: tuple[Value, ...] = (), source: str = "classes"
    ) -> "Classes":
        if not isinstance(names, list | tuple) or not all(isinstance(n, str) for n in names):
            raise InputError(f"{source}: must be a list of names, not {names!r}")
        if not 2 <= len(names) < VOID:
            raise InputError(
                f"{source}: must name 2 to 254 classes, the background too, not {len(names)}"
            )
        for name in names:
            if not name or name.splitlines() != [name.strip()] or "=" in name:
                raise InputError(f"{source}: {name!r} cannot name a class; use one line, without =")
        for each in (names, values):
            if twice := [item for item, count in Counter(each).items() if count > 1]:
                raise InputError(f"{source}: {twice[0]} stands for two classes")
        return cls(tuple(names), values, source)

    @property
    def count(self) -> int:
        return len(self.names) or 2

    @property
    def titles(self) -> tuple[str, ...]:
        """The classes' names, with defaults if the list has none."""
        is_known = len(self.categories) == 1
        return self.names or (BACKGROUND_NAME, self.categories[0].name if is_known else UNNAMED)

    @property
    def stored(self) -> tuple[Value, ...]:
        """The value of each class in the masks."""
        return self.values or tuple(range(self.count))

    def number_of(self, name: str) -> int | None:
        """Return the number of the class that has this name, or once had it."""
        return self.titles.index(name) if name in self.titles else dict(self.former).get(name)

    def is_removed(self, name: str) -> bool:
        """Tell whether the editor has removed the class that had this name."""
        return name not in self.titles and self.number_of(name) == 0

    def current(self, name: str) -> str:
        """Return the present name of the class that once had this name."""
        number = self.number_of(name)
        return name if number is None else self.titles[number]

    def matching(self, names: Sequence[str]) -> list[int | None]:
        """Return our number for each class of a model or of its masks, or None if we lack it."""
        theirs, former = names or (BACKGROUND_NAME, UNNAMED), dict(self.former)
        if len(theirs) == self.count == 2 and UNNAMED in (theirs[1], self.titles[1]):
            return [0, 1]
        # A former name at its own place is certain, even if another class has taken it since.
        numbers = [
            own if former.get(name) == own < self.count else self.number_of(name)
            for own, name in enumerate(theirs)
        ]
        return [numbers[0] or 0, *numbers[1:]]

    def in_order(self, names: Sequence[str]) -> "Classes":
        """Renumber the classes in the order of `names`. Each keeps its value in the masks."""
        if tuple(names) == self.names:
            return self
        places = [self.names.index(name) for name in names]
        former = tuple((name, places.index(number)) for name, number in self.former)
        values = tuple(self.stored[place] for place in places)
        return replace(self, names=tuple(names), values=values, former=former)

    def report_absent(self, areas: Floats | Ints) -> None:
        if absent := [name for name, area in zip(self.names, areas, strict=False) if not area]:
            warn(self.source, f"no mask holds {some(absent)}")

    def check_model(self, name: str, own: tuple[str, ...]) -> None:
        """Refuse to score a model whose labels mean other things than the masks'."""
        is_same = self.matching(own) == [*range(self.count)]
        if self.names and not is_same:
            has = f"the classes {', '.join(own)}" if own else "no classes"
            raise InputError(f"{name}: has {has}, but {self.source} names {', '.join(self.names)}")
        if own and not is_same:
            warn(name, "scored as one object, since the true masks do not tell its classes apart")


def is_background(name: str) -> bool:
    return name.casefold().strip("_") == BACKGROUND_NAME


def background_first(names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: not is_background(name))
