"""Parts that are chosen by name: label formats, classifiers and decoders."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import TypeVar, cast

from segcli.errors import InputError

Part = TypeVar("Part")


class Registry(Mapping[str, type[Part]]):
    """Each class is given as "module:Class", and is imported only when it is first needed."""

    def __init__(self, noun: str, places: dict[str, str]) -> None:
        self.noun, self.places = noun, places

    def __getitem__(self, name: str) -> type[Part]:
        return cast(type[Part], resolve_name(self.places[name]))

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)

    def named(self, name: str) -> type[Part]:
        """Look up a name that a user or a file has given."""
        if name not in self.places:
            raise InputError(f"there is no {self.noun} {name!r}; the choices are {', '.join(self)}")
        return self[name]

    def name_of(self, part: Part) -> str:
        place = f"{type(part).__module__}:{type(part).__qualname__}"
        return next(name for name in self if self.places[name] == place)
