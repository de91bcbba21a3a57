"""Which pictures were checked, and whether each is of the random sample or is merely known."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from segcli.batch.measuring.draw import (
    SAMPLE,
    Draw,
    Unit,
    learned_from,
    read_draw,
    unreviewed,
)
from segcli.batch.measuring.masks import load_masks
from segcli.batch.reviewed import was_saved_in_editor
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.loader import EDITING, Dataset, Needs, load
from segcli.io.layout.sources import Sources
from segcli.io.overwriting import editors_folder
from segcli.warnings import collecting, some, warn

_BY_CHANCE = 1e-4
"""A sample whose masks look worse than chance would give this seldom was not drawn at random."""


class Check(NamedTuple):
    unit: Unit
    truth: FileExample
    is_sample: bool


@dataclass
class Checks:
    reviewed: set[str]
    """The pictures whose masks are themselves a person's."""
    found: list[Check] = field(default_factory=list)
    draw: Draw | None = None
    """The audit, if segcli drew the sample."""
    inputs: list[Path] = field(default_factory=list)

    def units(self, name: str) -> int:
        return len([*self.draw.units(name)]) if self.draw and name not in self.reviewed else 1


def checks_for(dataset: Dataset, sources: Sources, folder: Path | None) -> Checks:
    """Those in `folder` if the user has named one, and otherwise those of any audit."""
    pending = {each.name: each for each in unreviewed(dataset.examples)}
    checks = Checks({each.name for each in dataset.examples} - pending.keys())
    root = sources.data or sources.images
    if folder:
        _add_given(checks, _load_checked(dataset, sources, folder), dataset, pending)
    elif root and root.is_dir() and (draw := read_draw(root)):
        _add_audit(checks, draw, root, pending)
    checked = {each.unit.picture for each in checks.found}
    for name, each in pending.items() if checks.found else ():
        is_whole = checks.units(name) == 1
        if is_whole and name not in checked and name in learned_from(each):
            warn(name, "taught the model, but its true mask is not here, so it is estimated too")
    return checks


def _load_checked(dataset: Dataset, sources: Sources, folder: Path) -> Dataset:
    """It is a folder of masks, a file of shapes, or a data folder that holds either."""
    there = replace(sources.located(), masks=folder)
    own = Sources(folder).located() if folder.is_dir() else Sources()
    if own.masks:
        there = replace(there, data=folder, masks=own.masks, boxes=own.boxes)
    names = dataset.classes.names or None
    needs = Needs("export", optional=["box"] * bool(own.boxes), model_classes=names, is_sparse=True)
    checked = load_masks(there, needs)
    dataset.left_out += (each for each in checked.left_out if each not in dataset.left_out)
    predictions = [each for each in checked.examples if each.is_predicted]
    checked.skip(predictions, "does not count as checked, since its mask there is a prediction")
    return checked


def _add_given(
    checks: Checks, checked: Dataset, dataset: Dataset, pending: Mapping[str, FileExample]
) -> None:
    checks.inputs += checked.inputs
    measured = {each.name for each in dataset.examples}
    truths = [each for each in checked.examples if each.name in measured]
    sample = [each.name for each in truths if _may_be_random(each, pending.get(each.name))]
    if _look_worse(sample, pending):
        warn(
            "--checked",
            "these are the masks that looked worst, and no random sample; they count as known",
        )
        sample = []
    checks.found = [Check(Unit(e.name, e.name), e, e.name in sample) for e in truths]
    checks.reviewed -= {each.name for each in truths}


def _may_be_random(truth: FileExample, predicted: FileExample | None) -> bool:
    if predicted is None:
        return False
    if learned_from(predicted):
        warn(truth.name, "counts as known and not as part of the sample, since it taught the model")
        return False
    root = truth.mask and was_saved_in_editor(truth) and editors_folder(truth.mask)
    if root and truth.image.resolve().is_relative_to(root.resolve()):
        warn(truth.name, "counts as known, since it was chosen in the editor and not by an audit")
        return False
    return True


def _look_worse(sample: Sequence[str], pending: Mapping[str, FileExample]) -> bool:
    """Whether they were picked by their expected loss, as a review in that order would."""
    from scipy.stats import mannwhitneyu

    origins = ((name, each.origin) for name, each in pending.items())
    losses = {name: each.review.expected_loss for name, each in origins if each}
    groups = [[losses.get(name) for name in names] for names in (sample, losses.keys() - {*sample})]
    own, others = ([each for each in group if each is not None] for group in groups)
    return bool(own and others and mannwhitneyu(own, others, alternative="greater")[1] < _BY_CHANCE)


def _add_audit(checks: Checks, draw: Draw, root: Path, pending: Mapping[str, FileExample]) -> None:
    """The sample ends at the first unchecked unit, so that skipping hard ones cannot bias it."""
    with collecting():
        sample = load(Sources(root / SAMPLE), EDITING)
    truths = {e.name: e for e in sample.examples if e.has_mask and not e.is_predicted}
    order = [each.name for each in draw.order(pending.values())]
    count = next((place for place, name in enumerate(order) if name not in truths), len(order))
    digest: Callable[[str], str] = cache(lambda name: pending[name].picture_digest())
    for unit in (unit for name in pending for unit in draw.units(name) if unit.name in truths):
        draw.check(root, unit, digest(unit.picture))
        checks.found.append(Check(unit, truths[unit.name], unit.name in order[:count]))
    checks.draw, checks.inputs = draw, sample.inputs
    if waiting := [name for name in order[: draw.size] if name not in truths]:
        later = sum(name in truths for name in order[count : draw.size])
        ahead = f"; until then, {later} later checks count only as known" * bool(later)
        warn(root, f"the audit has yet to check {some(waiting)}{ahead}")
