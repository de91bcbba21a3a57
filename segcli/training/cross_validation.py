"""Scoring the training pictures out of fold, and learning from that which masks to doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from segcli.arrays import Floats
from segcli.decoders.signals import Signals
from segcli.model.model import Model
from segcli.model.novelty import Novelty
from segcli.model.reviewer import Reviewer
from segcli.plan.descriptor import describe_spoiled
from segcli.plan.plan import Plan
from segcli.prompts.kinds import NONE
from segcli.training.catalogue import Catalogue
from segcli.training.classifier.folds import HeldOut
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.config import Config
from segcli.training.examples import Example
from segcli.training.scores import Result, Row
from segcli.training.scoring import Scorer
from segcli.warnings import warn
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_MOST_PICTURES, _MOST_PIXELS = 40, 12_000_000
_QUICK_PIXELS = 600_000
_MOST_DESCRIBED, _DESCRIBING = 100, "Describing the pictures"


@dataclass
class CrossValidator:
    config: Config
    scorer: Scorer
    """It has no models yet."""
    catalogue: Catalogue
    workers: Workers
    monitor: Monitor

    def reviewed(
        self, model: Model, learned: LearnedClassifier, examples: Sequence[Example]
    ) -> tuple[Model, Row | None]:
        """The model with a reviewer for no prompt, and its scores on the training pictures."""
        results, signals = self._score(model, self._chosen(learned))
        fit, taught = model.fits[NONE], {*learned.names}
        others = [each for each in examples if each.name in taught - results.keys()]
        shown = [each for each in examples if each.name in results]
        shown += others[:: 1 + len(others) // _MOST_DESCRIBED]
        described = self.workers.map(partial(_describe, learned.classifier.plan), shown)
        novelty, distances = Novelty.of(
            np.array([*self.monitor.all(described, len(shown), _DESCRIBING)])
        )
        loss = "objects" if fit.decoder.separates else "pascal"
        lessons = [
            (own, distance, results[each.name].scores[loss])
            for each, distance in zip(shown, distances, strict=True)
            if each.name in results and (own := signals[each.name])
        ]
        model = model.with_fit(NONE, replace(fit, reviewer=Reviewer.of(novelty, lessons)))
        return model, Row(NONE, self.scorer.classes, results) if results else None

    def _chosen(self, learned: LearnedClassifier) -> list[HeldOut]:
        if not (unseen := _scorable(learned, self.catalogue)):
            return []
        pixels = sum(np.prod(learned.classifier.plan.shape(each.shape)) for each in unseen)
        order = np.random.default_rng(self.config.seed).permutation(len(unseen))
        most = _QUICK_PIXELS if self.config.quick else _MOST_PIXELS
        count = min(_MOST_PICTURES, max(2, len(unseen) * most // int(pixels)))
        return [unseen[index] for index in sorted(order[:count])]

    def _score(
        self, model: Model, unseen: Sequence[HeldOut]
    ) -> tuple[dict[str, Result], Mapping[str, Signals | None]]:
        """Score each picture with no prompt, by a classifier that never saw it."""
        tasks = []
        for each in unseen:
            models = {NONE: model.with_classifier(each.classifier)}
            mixed = self.scorer.mixed if each.is_whole else "ignore"  # Its void is no side.
            tasks.append((replace(self.scorer, models=models, mixed=mixed), each.example))
        outcomes = self.workers.map(_score, tasks)
        scored = [*self.monitor.results(outcomes, len(tasks), "Cross-validating")]
        results = {name: result for name, result, _ in scored if result.has_labels}
        return results, {name: signals for name, _, signals in scored}


def _scorable(learned: LearnedClassifier, catalogue: Catalogue) -> list[HeldOut]:
    """The pictures with a person's labels, and no copy that another fold may have learned from."""
    groups = catalogue.reviewed_groups(learned.names)
    for name in (name for group in groups if len(group) > 1 for name in group):
        warn(name, "not cross-validated, since the look learned from a copy with other labels")
    alone = {group[0] for group in groups if len(group) == 1}
    return [each for each in learned.held_out if each.example.name in alone]


def _score(task: tuple[Scorer, Example]) -> tuple[str, Result, Signals | None]:
    scorer, example = task
    comparison = scorer.compare(example)
    return example.name, comparison.results[NONE], comparison.signals[NONE]()


def _describe(plan: Plan, example: Example) -> Floats:
    view = example.view()
    return describe_spoiled(plan.prepare(view), plan, view)
