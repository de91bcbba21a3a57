"""How good a new model is, on pictures that it did not learn from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.imaging.fingerprint import Fingerprint
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.training.catalogue import Catalogue
from segcli.training.classifier.folds import HeldOut
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.config import Config
from segcli.training.examples import Example
from segcli.training.losses import Loss
from segcli.training.methods import settled
from segcli.training.planning import cases_for
from segcli.training.recipe import Outcome
from segcli.training.scores import Result, Row
from segcli.training.scoring import Scorer
from segcli.training.tally import Tally, results_of
from segcli.training.trainer import Trained
from segcli.warnings import warn
from segcli.workers.monitor import Failure, Monitor
from segcli.workers.pool import Workers

_MOST_PICTURES, _MOST_PIXELS = 40, 12_000_000
_QUICK_PIXELS = 600_000


def behind_start(start: Model, config: Config) -> list[Fingerprint]:
    """The pictures that taught the weights which this run goes on from. A look starts afresh."""
    goes_on = config.prompt != NONE and settled(config).start != "equal"
    return start.fit_for(str(config.prompt)).fingerprints if goes_on else []


def split(
    names: Sequence[str],
    catalogue: Catalogue,
    known: Sequence[Fingerprint],
    share: float,
    seed: int,
) -> set[str]:
    """The pictures to hold out, with their copies: of any share at least one, and never all.

    Each has a person's labels, and none is among the `known` ones.
    """
    groups, seen = catalogue.reviewed_groups(names), catalogue.among(known)
    if not groups:
        raise InputError("every mask is an unreviewed prediction; review some to validate on")
    if (most := len(catalogue.groups(names)) - 1) == 0:
        raise InputError("one picture cannot be both learned from and held out; label another")
    ranks = np.random.default_rng([seed, 4]).permutation(len(groups))
    fresh = [groups[n] for n in np.argsort(ranks) if seen.isdisjoint(groups[n])]
    if not fresh:
        raise InputError(
            "the starting weights were trained on all these pictures, so none is left to validate "
            "on; add new ones, or use --start equal"
        )
    count = np.clip(round(share * len(groups)), 1, most)
    return {name for group in fresh[:count] for name in group}


def unseen_of(names: Sequence[str], catalogue: Catalogue, known: Sequence[Fingerprint]) -> set[str]:
    """Of another data set's pictures, those that are not among the `known` ones."""
    seen = catalogue.among(known)
    if seen.issuperset(names):
        raise InputError(
            "the model or its starting weights learn from every one of these pictures, so they "
            "cannot validate it; give others, or hold out a share such as 0.2"
        )
    for name in sorted(seen):
        warn(name, "left out of the validation, since the model learns from it or a copy")
    return set(names) - seen


@dataclass
class Validator:
    outcome: Outcome
    losses: Mapping[str, Loss]
    classes: Classes
    workers: Workers
    monitor: Monitor

    def validate(
        self, examples: Sequence[Example], catalogue: Catalogue, first: str | None
    ) -> list[Row]:
        """A row for each cut, beginning with that for the kind of prompt `first`."""
        cuts, tally = sorted(self.outcome.cuts, key=lambda cut: cut.kind != first), Tally(catalogue)
        for cut in cuts if examples else ():
            scored = dict(self._results(self._tasks(cut, examples), "Validating"))
            for name, results in scored.items():
                tally.add(name, results)
            examples = [each for each in examples if cut.kind != NONE or each.name in scored]
        try:
            return tally.rows(self.classes.names, [cut.kind for cut in cuts])
        except InputError as error:  # the model itself is sound, and still gets its report
            self.monitor.fail(Failure(f"--validate: {error}"))
            return []

    def _tasks(self, cut: Trained, examples: Sequence[Example]) -> list[tuple[Scorer, Example]]:
        """As `eval` would score them: under each picture's own prompt, or a simulated one."""
        if cut.kind == NONE:
            return [(self._scorer(cut, NONE), each) for each in examples]
        planned = cases_for(
            examples, replace(cut.config, simulations=None), self.workers, self.monitor
        )
        firsts = [each for each in planned.examples if each.variant == 0]
        if any(each.simulated for each in firsts):
            warn("validation", f"{cut.kind} prompts were simulated; people's may differ")
        return [(self._scorer(cut, each.simulated), each.example) for each in firsts]

    def cross_validate(self, catalogue: Catalogue) -> Row | None:
        """With no prompt, on the training pictures: each by a look that never saw it."""
        learned, cut = self.outcome.look, self.outcome.cuts[0]
        if learned is None or not (unseen := _scorable(learned, catalogue)):
            return None
        pixels = sum(np.prod(learned.classifier.plan.shape(each.shape)) for each in unseen)
        order = np.random.default_rng(cut.config.seed).permutation(len(unseen))
        most = _QUICK_PIXELS if cut.config.quick else _MOST_PIXELS
        count = min(_MOST_PICTURES, max(2, len(unseen) * most // int(pixels)))
        scorer, tasks = self._scorer(cut, NONE), []
        for each in (unseen[index] for index in sorted(order[:count])):
            models = {NONE: self.outcome.model.with_look(each.classifier)}
            mixed = scorer.mixed if each.is_whole else "ignore"  # or its void would count as a side
            tasks.append((replace(scorer, models=models, mixed=mixed), each.example))
        scored = self._results(tasks, "Cross-validating")
        results = {name: each[NONE] for name, each in scored if each[NONE].has_labels}
        return Row(NONE, self.classes.names, results) if results else None

    def _scorer(self, cut: Trained, simulated: str | None) -> Scorer:
        classes = self.classes.names if cut.kind == NONE else ()
        models = {cut.kind: self.outcome.model}
        return Scorer(models, self.losses, simulated, cut.config.mixed, classes=classes)

    def _results(
        self, tasks: Sequence[tuple[Scorer, Example]], label: str
    ) -> Iterator[tuple[str, dict[str, Result]]]:
        return self.monitor.results(self.workers.map(_score, tasks), len(tasks), label)


def _scorable(learned: LearnedClassifier, catalogue: Catalogue) -> list[HeldOut]:
    """Those with a person's labels, and with no copy that another fold may have learned from."""
    groups = catalogue.reviewed_groups(learned.names)
    for name in (name for group in groups if len(group) > 1 for name in group):
        warn(name, "not cross-validated, since the look learned from a copy with other labels")
    alone = {group[0] for group in groups if len(group) == 1}
    return [each for each in learned.held_out if each.example.name in alone]


def _score(task: tuple[Scorer, Example]) -> tuple[str, dict[str, Result]]:
    scorer, example = task
    return example.name, results_of(scorer.compare(example))
