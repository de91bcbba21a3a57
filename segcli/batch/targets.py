"""Which files `predict` is to write for each picture."""

from dataclasses import dataclass, replace
from pathlib import Path

from segcli.io.atomic import names_folder
from segcli.io.datasets.example import FileExample
from segcli.io.overwriting import is_editors

ROLES = ("cutout", "overlay", "confidence", "matte", "instances", "mask")
"""The fields of `Targets` that are paths. The mask is written last: with it, a picture is done."""


@dataclass(frozen=True)
class Targets:
    """The files to write for one picture."""

    mask: Path | None = None
    cutout: Path | None = None
    overlay: Path | None = None
    confidence: Path | None = None
    matte: Path | None = None
    instances: Path | None = None
    samples: int = 0

    @property
    def by_role(self) -> dict[str, Path]:
        return {role: path for role in ROLES if (path := getattr(self, role))}

    @property
    def sample_paths(self) -> list[Path]:
        numbers = (f"{n:0{len(str(self.samples))}}" for n in range(1, self.samples + 1))
        mask = self.mask
        return [mask.with_name(f"{mask.stem}-sample-{n}.png") for n in numbers] if mask else []

    @property
    def paths(self) -> list[Path]:
        return [*self.sample_paths, *self.by_role.values()]

    def named(self, name: str, *, folders: bool) -> "Targets":
        """NAME.png in each path: in all if they are `folders`, or else in those that look so."""

        def file(path: Path) -> Path:
            return path / f"{name}.png" if folders or names_folder(path) else path

        files = {role: file(path) for role, path in self.by_role.items()}
        return Targets(**files, samples=self.samples)


@dataclass(frozen=True)
class Task:
    example: FileExample
    targets: Targets
    kept: bool = False
    """The editor's mask is left alone. It is then the example's, and the other outputs show it."""

    def __str__(self) -> str:
        return str(self.example)

    @classmethod
    def of(cls, example: FileExample, targets: Targets) -> "Task":
        kept = targets.mask.absolute() if targets.mask and is_editors(targets.mask) else None
        return cls(replace(example, mask=kept), targets, bool(kept))
