"""How good a new model is, on pictures that it did not learn from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.metrics.losses import Loss
from segcli.prompts.kinds import NONE
from segcli.training.cases import cases_for
from segcli.training.catalogue import Catalogue
from segcli.training.classifier.folds import HeldOut
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.examples import Example
from segcli.training.recipe import Outcome
from segcli.training.scores import Result, Row
from segcli.training.scoring import Scorer, finds_objects
from segcli.training.tally import Tally
from segcli.training.trainer import Trained
from segcli.warnings import warn
from segcli.workers.monitor import Failure, Monitor
from segcli.workers.pool import Workers

_MOST_PICTURES, _MOST_PIXELS = 40, 12_000_000
_QUICK_PIXELS = 600_000


@dataclass
class Validator:
    outcome: Outcome
    losses: Mapping[str, Loss]
    classes: Classes
    workers: Workers
    monitor: Monitor
    has_objects: bool = False
    """Whether the labels to be scored tell objects apart."""

    def validate(
        self, examples: Sequence[Example], catalogue: Catalogue, first: str | None
    ) -> list[Row]:
        """A row for each decoder, beginning with that for the kind of prompt `first`."""
        decoders = sorted(self.outcome.decoders, key=lambda decoder: decoder.kind != first)
        tally = Tally(catalogue)
        for decoder in decoders if examples else ():
            scored = dict(self._results(self._tasks(decoder, examples), "Validating"))
            for name, results in scored.items():
                tally.add(name, results)
            examples = [each for each in examples if decoder.kind != NONE or each.name in scored]
        try:
            return tally.rows(self.classes.names, [decoder.kind for decoder in decoders])
        except InputError as error:  # The model itself is sound, and still gets its report.
            self.monitor.fail(Failure(f"--validate: {error}"))
            return []

    def _tasks(self, decoder: Trained, examples: Sequence[Example]) -> list[tuple[Scorer, Example]]:
        """Score them as `eval` would: under each picture's own prompt, or a simulated one."""
        prompted = cases_for(
            examples, replace(decoder.config, simulations=None), self.workers, self.monitor
        )
        firsts = [each for each in prompted.cases if each.variant == 0]
        is_simulated = any(each.simulated for each in firsts)
        if decoder.kind != NONE and is_simulated:
            warn("validation", f"{decoder.kind} prompts were simulated; people's may differ")
        scorer = self._scorer(decoder, is_simulated)
        return [(replace(scorer, simulated=each.simulated), each.example) for each in firsts]

    def cross_validate(self, catalogue: Catalogue) -> Row | None:
        """Score each training picture with no prompt, by a classifier that never saw it."""
        learned, decoder = self.outcome.learned, self.outcome.decoders[0]
        if learned is None or not (unseen := _scorable(learned, catalogue)):
            return None
        pixels = sum(np.prod(learned.classifier.plan.shape(each.shape)) for each in unseen)
        order = np.random.default_rng(decoder.config.seed).permutation(len(unseen))
        most = _QUICK_PIXELS if decoder.config.quick else _MOST_PIXELS
        count = min(_MOST_PICTURES, max(2, len(unseen) * most // int(pixels)))
        scorer, tasks = self._scorer(decoder, False), []
        for each in (unseen[index] for index in sorted(order[:count])):
            models = {NONE: self.outcome.model.with_classifier(each.classifier)}
            mixed = scorer.mixed if each.is_whole else "ignore"  # Its void is no side.
            tasks.append((replace(scorer, models=models, mixed=mixed), each.example))
        scored = self._results(tasks, "Cross-validating")
        results = {name: each[NONE] for name, each in scored if each[NONE].has_labels}
        return Row(NONE, self.classes.names, results) if results else None

    def _scorer(self, decoder: Trained, is_simulated: bool) -> Scorer:
        """It gives no prompt, unless its `simulated` is replaced."""
        classes = self.classes.names if decoder.kind == NONE else ()
        models = {decoder.kind: self.outcome.model}
        is_counted = self.has_objects or bool(decoder.config.separate)
        objects = is_counted and finds_objects(decoder.kind, is_simulated)
        return Scorer(models, self.losses, NONE, decoder.config.mixed, False, classes, objects)

    def _results(
        self, tasks: Sequence[tuple[Scorer, Example]], label: str
    ) -> Iterator[tuple[str, dict[str, Result]]]:
        return self.monitor.results(self.workers.map(_score, tasks), len(tasks), label)


def _scorable(learned: LearnedClassifier, catalogue: Catalogue) -> list[HeldOut]:
    """The pictures with a person's labels, and no copy that another fold may have learned from."""
    groups = catalogue.reviewed_groups(learned.names)
    for name in (name for group in groups if len(group) > 1 for name in group):
        warn(name, "not cross-validated, since the look learned from a copy with other labels")
    alone = {group[0] for group in groups if len(group) == 1}
    return [each for each in learned.held_out if each.example.name in alone]


def _score(task: tuple[Scorer, Example]) -> tuple[str, dict[str, Result]]:
    scorer, example = task
    return example.name, scorer.compare(example).results
