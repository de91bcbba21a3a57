"""How good a new model is, on pictures that it did not learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from segcli.arrays import Ints
from segcli.errors import InputError
from segcli.prompts.kinds import NONE
from segcli.training.classes import Classes
from segcli.training.examples import Example
from segcli.training.losses import Loss
from segcli.training.planning import plan
from segcli.training.recipe import Outcome
from segcli.training.scores import Row, Scores
from segcli.training.scoring import Scorer
from segcli.training.trainer import Trained
from segcli.workers.monitor import Item, Monitor
from segcli.workers.pool import Workers

_MOST_PICTURES, _MOST_PIXELS = 40, 12_000_000
_QUICK_PIXELS = 600_000


def split(items: Sequence[Item], share: float, seed: int) -> tuple[list[Item], list[Item]]:
    """Those to learn from, and those to hold out: of any share at least one, and never all."""
    if share and len(items) < 2:
        raise InputError("one picture cannot be both learned from and held out; label another")
    count = np.clip(round(share * len(items)), 1, len(items) - 1) if share else 0
    is_held = np.random.default_rng([seed, 4]).permutation(len(items)) < count
    return [*compress(items, ~is_held)], [*compress(items, is_held)]


@dataclass
class Validator:
    outcome: Outcome
    losses: Mapping[str, Loss]
    classes: Classes
    workers: Workers
    monitor: Monitor

    def validate(self, examples: Sequence[Example], first: str | None) -> list[Row]:
        """A row for each cut, beginning with that for the kind of prompt `first`."""
        cuts = sorted(self.outcome.cuts, key=lambda cut: cut.kind != first)
        rows = []
        for cut in cuts if examples else ():
            rows.append(self._row(cut, self._tasks(cut, examples), "Validating"))
            examples = [e for e in examples if cut.kind != NONE or e.name in rows[-1].per_image]
        return [row for row in rows if row.per_image]

    def _tasks(self, cut: Trained, examples: Sequence[Example]) -> list[tuple[Scorer, Example]]:
        """As `eval` would score them: under each picture's own prompt, or a simulated one."""
        if cut.kind == NONE:
            return [(self._scorer(cut, NONE), each) for each in examples]
        planned = plan(examples, replace(cut.config, simulations=None), self.workers, self.monitor)
        firsts = (each for each in planned.examples if each.variant == 0)
        return [(self._scorer(cut, each.simulated), each.example) for each in firsts]

    def cross_validate(self) -> Row | None:
        """With no prompt, on the training pictures: each by a look that never saw it."""
        learned, cut = self.outcome.look, self.outcome.cuts[0]
        if learned is None:
            return None
        unseen = learned.unseen
        pixels = sum(np.prod(learned.look.framing.shape(each.shape)) for each in unseen)
        order = np.random.default_rng(cut.config.seed).permutation(len(unseen))
        most = _QUICK_PIXELS if cut.config.quick else _MOST_PIXELS
        count = min(_MOST_PICTURES, max(2, len(unseen) * most // int(pixels)))
        scorer, tasks = self._scorer(cut, NONE), []
        for each in (unseen[index] for index in sorted(order[:count])):
            models = {NONE: self.outcome.model.with_look(each.look)}
            mixed = scorer.mixed if each.is_whole else "ignore"  # or its void would count as a side
            tasks.append((replace(scorer, models=models, mixed=mixed), each.example))
        return self._row(cut, tasks, "Cross-validating")

    def _scorer(self, cut: Trained, simulated: str | None) -> Scorer:
        classes = self.classes.names if cut.kind == NONE else ()
        models = {cut.kind: self.outcome.model}
        return Scorer(models, self.losses, simulated, cut.config.mixed, classes=classes)

    def _row(self, cut: Trained, tasks: Sequence[tuple[Scorer, Example]], label: str) -> Row:
        row = Row(cut.kind, self.classes.names if cut.kind == NONE else ())
        outcomes = self.workers.map(_score, tasks)
        for scored in self.monitor.results(outcomes, len(tasks), label):
            row.add(*scored)
        return row


def _score(task: tuple[Scorer, Example]) -> tuple[str, Scores, Ints | None]:
    scorer, example = task
    comparison, (row,) = scorer.compare(example), scorer.models
    return example.name, comparison.scores[row], comparison.confusions.get(row)
