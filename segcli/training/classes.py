"""The classes that a set's masks hold."""

from dataclasses import dataclass

from segcli.arrays import VOID, Floats, Ints
from segcli.cautions import caution, some
from segcli.errors import InputError

Value = int | tuple[int, int, int]


@dataclass(frozen=True)
class Classes:
    """With no names, there is just the object on its background."""

    names: tuple[str, ...] = ()
    values: tuple[Value, ...] = ()
    """The grey or colour of each in the masks, where those do not hold the classes' numbers."""
    source: str = "classes"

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
            if twice := [item for place, item in enumerate(each) if item in each[:place]]:
                raise InputError(f"{source}: {twice[0]} stands for two classes")
        return cls(tuple(names), values, source)

    @property
    def count(self) -> int:
        return len(self.names) or 2

    def report_absent(self, areas: Floats | Ints) -> None:
        if absent := [name for name, area in zip(self.names, areas, strict=False) if not area]:
            caution(self.source, f"no mask holds {some(absent)}")

    def check_model(self, name: str, own: tuple[str, ...]) -> None:
        """Refuse to score a model whose labels mean other things than the masks'."""
        if self.names and self.names != own and (own or self.count > 2):
            has = f"the classes {', '.join(own)}" if own else "no classes"
            raise InputError(f"{name}: has {has}, but {self.source} names {', '.join(self.names)}")
        if own and not self.names:
            caution(
                name, "its classes but the first are scored as one object; name them with --classes"
            )
