"""Which files `predict` is to write for each picture."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from segcli.errors import InputError
from segcli.io.atomic import names_folder
from segcli.io.datasets.example import FileExample
from segcli.io.overwriting import editors_folder, is_editors
from segcli.warnings import collecting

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


def tasks_for(examples: Iterable[FileExample], targets: Targets, is_batch: bool) -> list[Task]:
    tasks, reviewed_in = [], cache(_reviewed_in)
    for example in examples:
        own = targets.named(example.name, folders=is_batch)
        root = own.mask and editors_folder(own.mask)
        kept = root and own.mask and _kept(example, own.mask.absolute(), reviewed_in(root))
        if kept:
            example = replace(example, mask=kept.mask, shapes=kept.shapes, legend=kept.legend)
        tasks.append(Task(example, own, bool(kept)))
    return tasks


def _reviewed_in(root: Path) -> dict[Path, FileExample]:
    """The pictures that have a person's labels there, each by its own path and by its mask's."""
    from segcli.editor.folder.workspace import Workspace  # which most runs need not load

    with suppress(InputError), collecting():  # as when its pictures lie elsewhere
        examples = (e for e in Workspace(root).scan().examples if e.has_mask and not e.is_predicted)
        return {path.resolve(): e for e in examples for path in (e.image, e.mask) if path}
    return {}


def _kept(
    example: FileExample, mask: Path, reviewed: dict[Path, FileExample]
) -> FileExample | None:
    """A person's labels may have another name or format than the prediction would."""
    if is_editors(mask):
        return reviewed.get(mask.resolve(), replace(example, mask=mask))
    return reviewed.get(example.image.resolve()) if mask.stem == example.name else None
