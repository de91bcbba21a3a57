"""Where a data set's parts are. The command line builds this, so it imports nothing heavy."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from segcli.errors import InputError
from segcli.io.layout.names import EDITS, LAYOUTS, PARTS

if TYPE_CHECKING:
    from segcli.imaging.geometry import PixelSize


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
    recursive: bool = False
    partial: bool = False
    """Whether what is not labelled is void, and not background."""
    empty_slices: str | None = None
    are_numbered: bool = False
    """Whether masks that could hold either classes or objects are known to hold objects."""
    axes: str | None = None
    pixel_size: "PixelSize | None" = None
    """This and `axes` overrule what the pictures' files say."""

    @property
    def is_sample(self) -> bool:
        return self.data is None and self.images is None

    @property
    def is_edited(self) -> bool:
        return self.data is not None and (self.data / EDITS).is_dir()

    @property
    def prompts(self) -> dict[str, Path]:
        """Where each kind of prompt is, for the kinds that it has."""
        places = {part: getattr(self, name) for part, name in PARTS.items() if part != "mask"}
        return {kind: place for kind, place in places.items() if place}

    def located(self) -> "Sources":
        """Look up in the data folder each part that was not named."""
        data = sample_folder() if self.is_sample else self.data
        if data is None:
            return self
        if not data.is_dir():
            raise InputError(f"{data}: no such folder")
        found = {part: getattr(self, part) or _find(data, part) for part in LAYOUTS}
        if self.recursive and not found["images"]:  # It may hold data folders, as train/images.
            from segcli.io.layout.tree import holds_photos

            for part in (part for part in PARTS.values() if not getattr(self, part)):
                if (place := found[part]) is None or holds_photos(place):
                    found[part] = _nested(data, part)
        found["images"] = found["images"] or data  # Photos may lie beside masks/.
        return replace(self, data=data, **found)  # type: ignore[arg-type]

    def missing(self, part: str) -> InputError:
        option = "prior" if part == "prior" else PARTS[part]
        place = self.data or self.images
        return InputError(f"{place}: found no {PARTS[part]}; name them with --{option}")

    def elsewhere(self, data: Path) -> "Sources":
        """Give all of another data folder, with its values read in the same way."""
        return replace(self, data=data, split="all", **dict.fromkeys(LAYOUTS))  # type: ignore[arg-type]

    def absolute(self) -> "Sources":
        """Make the paths absolute, for workers that have another working directory."""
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


def _nested(data: Path, part: str) -> Path | None:
    """Give `data` itself if the data folders in it hold this part."""
    inner = (data.glob(f"{above}/{name}") for name in LAYOUTS[part] for above in ("*", "*/*"))
    above = (place.parent for places in inner for place in places if place.is_dir())
    # Photos of boxes may lie in a folder of that name, but hardly beside one called `images`.
    return data if any(part == "masks" or _find(each, "images") for each in above) else None
