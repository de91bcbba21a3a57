"""Where a data set's parts are. The command line builds this, so it imports nothing heavy."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

from segcli.errors import InputError

EDITS = "edits"
"""The editor's own folder in a data folder."""
LEARNED = Path(EDITS, "model", "learned.json")
"""The model that the editor has learned there."""

# Ours, then GrabCut as published, then GrabCut as mirrored.
LAYOUTS = {
    "images": ("images", "data_GT", "data"),
    "masks": ("masks", "boundary_GT", "segmentation"),
    "trimaps": ("trimaps", "boundary_GT_lasso", "lasso"),
    "boxes": ("boxes", "boxes.csv", "boxes.json", "boundary_GT_rect", "rect"),
    "scribbles": ("scribbles",),
    "priors": ("priors",),
}


@dataclass(frozen=True)
class Sources:
    """A data folder, parts named one by one (which win), and how to read their values."""

    data: Path | None = None
    images: Path | None = None
    masks: Path | None = None
    trimaps: Path | None = None
    boxes: Path | None = None
    scribbles: Path | None = None
    priors: Path | None = None
    split: str = "all"
    classes: str | None = None
    foreground: tuple[int, ...] = ()
    prompt_values: tuple[int, int] | None = None
    prior_channel: int | None = None

    @property
    def is_sample(self) -> bool:
        return self.data is None and self.images is None

    def located(self) -> "Sources":
        """With each part that was not named looked up in the data folder."""
        data = sample_folder() if self.is_sample else self.data
        if data is None:
            return self
        if not data.is_dir():
            raise InputError(f"{data}: no such folder")
        found = {part: getattr(self, part) or _find(data, part) for part in LAYOUTS}
        found["images"] = found["images"] or data  # photos, with masks/ among them
        return replace(self, data=data, **found)  # type: ignore[arg-type]

    def elsewhere(self, data: Path) -> "Sources":
        """All of another data folder, whose values are read in the same way."""
        return replace(self, data=data, split="all", **dict.fromkeys(LAYOUTS))  # type: ignore[arg-type]

    def absolute(self) -> "Sources":
        """For workers that have another working directory."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        paths = {key: value.absolute() for key, value in values.items() if isinstance(value, Path)}
        return replace(self, **paths)  # type: ignore[arg-type]


def sample_folder() -> Path:
    package = Path(__file__).parents[2]
    return package / "sample" if (package / "sample").is_dir() else package.parent / "data"


def _find(data: Path, part: str) -> Path | None:
    places = [data / name for name in LAYOUTS[part]]
    filled = (place for place in places if place.is_file() or any(place.glob("[!.]*")))
    return next(filled, None)
