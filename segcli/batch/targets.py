"""Which pictures `predict` is to cut, with which prompts, and which files it writes for each."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from segcli.batch.reviewed import was_saved_in_part
from segcli.errors import InputError
from segcli.io.atomic import names_folder
from segcli.io.datasets.box_files import left_by_tools
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.finding import other_picture_folders
from segcli.io.datasets.loader import EDITING, Dataset, Needs, load
from segcli.io.edits import history_of
from segcli.io.images.formats import ending_of, is_folder, stem_of
from segcli.io.images.maps import ending_for
from segcli.io.layout.folders import visible_files, with_ending
from segcli.io.layout.sources import Sources
from segcli.io.overwriting import editors_folder, is_editors
from segcli.prompts.kinds import KINDS, main_hint
from segcli.warnings import collecting, warn

ROLES = ("cutout", "overlay", "confidence", "matte", "instances", "geojson", "rois", "mask")
"""The fields of `Targets` that are paths. The mask is written last: with it, a picture is done."""
OWN_ENDINGS = {"geojson": ".geojson", "rois": ".zip"}
MAPS = ("confidence", "instances", "mask")
"""These have their picture's axes and place, and the format that can hold those."""


@dataclass(frozen=True)
class Targets:
    """The files to write for one picture."""

    mask: Path | None = None
    cutout: Path | None = None
    overlay: Path | None = None
    confidence: Path | None = None
    matte: Path | None = None
    instances: Path | None = None
    geojson: Path | None = None
    rois: Path | None = None
    samples: int = 0

    @property
    def by_role(self) -> dict[str, Path]:
        return {role: path for role in ROLES if (path := getattr(self, role))}

    @property
    def sample_paths(self) -> list[Path]:
        numbers = (f"{n:0{len(str(self.samples))}}" for n in range(1, self.samples + 1))
        mask = self.mask
        if not mask:
            return []
        return [
            mask.with_name(f"{stem_of(mask)}-sample-{n}{ending_of(mask) or '.png'}")
            for n in numbers
        ]

    @property
    def paths(self) -> list[Path]:
        return [*self.sample_paths, *self.by_role.values()]

    def named(self, name: str, ending: str, *, folders: bool) -> "Targets":
        """Add a file's name to each path if all are `folders`, or else to those that name one."""
        endings = OWN_ENDINGS | dict.fromkeys(MAPS, ending)

        def file(role: str, path: Path) -> Path:
            own = name + endings.get(role, ".png")
            return path / own if folders or names_folder(path) else path

        files = {role: file(role, path) for role, path in self.by_role.items()}
        return Targets(**files, samples=self.samples)


@dataclass(frozen=True)
class Task:
    example: FileExample
    targets: Targets
    kept: bool = False
    """Whether a person's mask is left alone. The example has it, and the other outputs show it."""
    tiff: Path | None = None
    """The objects' numbers go here if they are too many for the PNG that `targets` names."""
    is_named_by_us: bool = False
    """Whether segcli chose its files' endings."""

    def __str__(self) -> str:
        return str(self.example)

    def with_tiff(self) -> "Task":
        instances = self.tiff or self.targets.instances
        return replace(self, targets=replace(self.targets, instances=instances))


def pictures_to_cut(sources: Sources, has_typed_prompt: bool, needs_prompt: bool) -> Dataset | None:
    """Load the pictures with every prompt that is named, or else with their data folder's.

    This gives None if the model `needs_prompt` and there is none.
    """
    folder = sources.images if sources.images and is_folder(sources.images) else None
    located = replace(sources, data=folder, images=None).located() if folder else sources
    is_given = bool(sources.prompts) or has_typed_prompt
    if not is_given and located.prompts:
        return _with_own_prompts(located, needs_prompt)
    if not is_given and needs_prompt:
        if not (folder and (boxes := left_by_tools(located))):
            return None
        sources = replace(sources, boxes=boxes)
    has_more = not sources.prompts and any(other_picture_folders(located))
    if folder and not (has_more or with_ending(visible_files(folder))):
        # It is a data folder, whose pictures lie in its `images`.
        sources = replace(sources, data=folder, images=located.images)
    kinds = [*sources.prompts]
    # Beside another prompt, strokes are corrections, which not every picture needs.
    corrections = {"scribbles"} if has_typed_prompt or {"box", "trimap"} & {*kinds} else set()
    return load(sources, Needs(None, [each for each in kinds if each not in corrections], kinds))


def _with_own_prompts(data: Sources, needs_prompt: bool) -> Dataset:
    """Use a data folder's first kind of prompt, or all that the editor showed for each picture."""
    if data.is_edited:
        dataset = load(data, Needs(optional=KINDS))
        waiting = (each for each in dataset.examples if needs_prompt and not each.hints)
        dataset.skip(waiting, "no prompt saved; left out")
        return dataset
    kinds = [kind for kind in data.prompts if kind in (main_hint(data.prompts), "prior")]
    return load(data, Needs(None, kinds if needs_prompt else (), kinds))


def tasks_for(examples: Iterable[FileExample], targets: Targets, is_batch: bool) -> list[Task]:
    tasks, reviewed_in = [], cache(_reviewed_in)
    for example in examples:
        own = targets.named(example.name, map_ending(example), folders=is_batch)
        root = own.mask and editors_folder(own.mask)
        kept = root and own.mask and _kept(example, own.mask.absolute(), reviewed_in(root))
        if kept:
            example = replace(example, mask=kept.mask, shapes=kept.shapes, legend=kept.legend)
        if cause := root and _unfinished(example, root):
            warn(example, f"{cause}; left alone")
        if not cause or (kept and not was_saved_in_part(example)):
            tasks.append(Task(example, own, bool(kept), _tiff_for(example, own), is_batch))
    return tasks


def _unfinished(example: FileExample, root: Path) -> str | None:
    """Say how a person's work on the picture is still under way."""
    history = history_of(root, example.name)
    if history and history.is_draft:
        return "has a draft in the editor"
    return "is labelled only in part" if was_saved_in_part(example) else None


def map_ending(example: FileExample) -> str:
    with suppress(InputError):  # Reading the picture will report it.
        return ending_for(example.source())
    return ".png"


def _tiff_for(example: FileExample, targets: Targets) -> Path | None:
    """There is none if that name belongs to one of the picture's inputs or other outputs."""
    if not (targets.instances and targets.instances.suffix.lower() == ".png"):
        return None
    tiff = targets.instances.with_suffix(".tif")
    is_input = tiff.exists() and any(e.exists() and e.samefile(tiff) for e in example.files)
    return None if is_input or tiff in targets.paths else tiff


def _reviewed_in(root: Path) -> dict[Path, FileExample]:
    """Find the pictures that have a person's labels there, by their paths and their masks'."""
    with suppress(InputError), collecting():  # Its pictures may lie elsewhere.
        found = load(Sources(root), EDITING).examples
        examples = (e for e in found if e.has_mask and not e.is_predicted)
        return {path.resolve(): e for e in examples for path in (e.image, e.mask) if path}
    return {}


def _kept(
    example: FileExample, mask: Path, reviewed: dict[Path, FileExample]
) -> FileExample | None:
    """A person's labels may have another name or format than the prediction would."""
    if is_editors(mask):
        return reviewed.get(mask.resolve(), replace(example, mask=mask))
    return reviewed.get(example.image.resolve()) if stem_of(mask) == example.name else None
