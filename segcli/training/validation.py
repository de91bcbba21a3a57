"""How good a new model is, on pictures that it did not learn from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.metrics.losses import Loss
from segcli.prompts.kinds import NONE
from segcli.training.cases import cases_for
from segcli.training.catalogue import Catalogue
from segcli.training.examples import Example
from segcli.training.recipe import Outcome
from segcli.training.scores import Result, Row
from segcli.training.scoring import Scorer, finds_objects
from segcli.training.tally import Tally
from segcli.training.trainer import Trained
from segcli.warnings import warn
from segcli.workers.monitor import Failure, Monitor
from segcli.workers.pool import Workers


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


def _score(task: tuple[Scorer, Example]) -> tuple[str, dict[str, Result]]:
    scorer, example = task
    return example.name, scorer.compare(example).results
