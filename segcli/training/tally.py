"""From each picture's results to rows of scores, counting only the pictures that may count."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from segcli.errors import InputError
from segcli.model.model import Model
from segcli.training.catalogue import Catalogue
from segcli.training.copied_masks import are_copies
from segcli.training.scores import Result, Row
from segcli.warnings import some, warn


@dataclass
class Tally:
    """With `certify`, the rows are to be bounded, and so it is stricter."""

    catalogue: Catalogue
    certify: bool = False
    _results: dict[str, dict[str, Result]] = field(default_factory=lambda: defaultdict(dict))
    _trained_on: dict[str, set[str]] = field(default_factory=dict)
    _skipped: set[str] = field(default_factory=set)

    def exclude_training(
        self, models: Mapping[str, Model], kinds: Collection[str], names: Collection[str]
    ) -> None:
        """Leave the models' training pictures out of every row, or mark the rows if that is all."""
        for row, model in models.items():
            fits = [*model.fits.values(), *map(model.fit_for, kinds)]
            known = (each for fit in fits for each in fit.fingerprints)
            self._trained_on[row] = self.catalogue.among(known).intersection(names)
        seen = set().union(*self._trained_on.values())
        readable = {each.name for each in self.catalogue.fingerprints(names)}
        self._skipped = seen if readable - seen else set()
        for row, own in filter(lambda item: item[1], self._trained_on.items()):
            cause = f"trained on {len(own)} of these {len(names)} images ({some(sorted(own))})"
            if self.certify:
                raise InputError(
                    f"{row}: {cause}, so their losses bound nothing; certify on others"
                )
            if self._skipped:
                warn(row, f"{cause}, so those are left out of the scores")
            else:
                warn(row, f"{cause}, so its scores are no validation; score it on others")

    def add(self, name: str, results: Mapping[str, Result]) -> bool:
        """Add one picture's result for each row, and say whether it counts so far."""
        if not all(each.has_labels for each in results.values()):
            warn(name, "left out of the scores, since none of its pixels is labelled")
            self._skipped.add(name)
        for row, result in results.items():
            self._results[row][name] = result
        return name not in self._skipped

    def unscored(self, names: Collection[str]) -> int:
        """How many different pictures among these have no result."""
        scored = set().union(*self._results.values())
        return sum(map(scored.isdisjoint, self.catalogue.groups(names)))

    def rows(self, classes: tuple[str, ...], models: Collection[str]) -> list[Row]:
        """The rows that are not among `models` hold other tools' masks."""
        copied = {row: self._copied(row, row in models) for row in self._results}
        skipped, rows = self._skipped.union(*copied.values()), []
        for row, results in self._results.items():
            if kept := {name: each for name, each in results.items() if name not in skipped}:
                rows.append(self._row(row, classes, kept))
        if self._results and not rows:
            raise InputError(f"nothing to score: {_why_none(copied)}")
        for row, names in copied.items():
            for name in names:
                warn(name, f"left out of the scores, since {_why_copied(row)}")
        return rows

    def _copied(self, row: str, is_model: bool) -> list[str]:
        """The pictures whose true masks this row must have made itself."""
        results = self._results[row]
        exact = {
            name: each.exact_match
            for name, each in results.items()
            if each.exact_match and name not in self.catalogue.accepted
        }
        are_copied = are_copies([exact[first] for first, *_ in self.catalogue.groups(exact)])
        if are_copied and (is_model or self.certify):
            return [*exact]
        if are_copied:  # Comparing a set with its own export is a fair use of eval.
            warn(row, f"{len(exact)} of its masks and the true ones are copies of each other")
        elif self.certify and len(exact) == len(results):
            warn(row, "every mask is exactly right; if it made the true masks, no bound holds")
        return []

    def _row(self, name: str, classes: tuple[str, ...], results: Mapping[str, Result]) -> Row:
        groups = self.catalogue.groups(results)
        copies = {copy: first for first, *others in groups for copy in others}
        for copy in copies:
            warn(copy, "repeats another picture; copies count once")
        trained_on = sorted(self._trained_on.get(name, set()).intersection(results))
        has_classes = any(each.confusion for each in results.values())  # A prompt gives none.
        return Row(name, classes if has_classes else (), results, copies, trained_on)


def _why_copied(row: str) -> str:
    return f"the true mask is a prediction: {row} repeats it exactly, even where no edge shows"


def _why_none(copied: Mapping[str, Collection[str]]) -> str:
    for row, names in copied.items():
        if names:
            return f"in {some(names)}, {_why_copied(row)}; review the masks in segcli edit"
    return "no true mask has a labelled pixel"
