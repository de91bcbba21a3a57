"""Which files `predict` is to write for each picture."""

from dataclasses import dataclass, replace
from pathlib import Path

from segcli.io.datasets.example import FileExample
from segcli.io.overwriting import is_editors


@dataclass(frozen=True)
class Targets:
    """The files to write for one picture."""

    mask: Path
    cutout: Path | None = None
    overlay: Path | None = None
    confidence: Path | None = None
    samples: int = 0

    @property
    def sample_paths(self) -> list[Path]:
        numbers = (f"{n:0{len(str(self.samples))}}" for n in range(1, self.samples + 1))
        return [self.mask.with_name(f"{self.mask.stem}-sample-{n}.png") for n in numbers]

    @property
    def paths(self) -> list[Path]:
        named = (self.mask, self.cutout, self.overlay, self.confidence)
        return [path for path in named if path] + self.sample_paths

    def named(self, name: str, *, folders: bool) -> "Targets":
        """NAME.png in each path: in all if they are `folders`, or else in those that look so."""

        def file(path: Path) -> Path:
            is_folder = folders or path.is_dir() or not (path.suffix or path.exists())
            return path / f"{name}.png" if is_folder else path

        others = (path and file(path) for path in (self.cutout, self.overlay, self.confidence))
        cutout, overlay, confidence = others
        return Targets(file(self.mask), cutout, overlay, confidence, self.samples)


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
        kept = is_editors(targets.mask)
        return cls(replace(example, mask=targets.mask.absolute() if kept else None), targets, kept)
