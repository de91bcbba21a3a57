"""What decides whether a picture may count in a score: its copies, and who made its mask."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from segcli.imaging.copies import among, originals
from segcli.imaging.fingerprint import Fingerprint
from segcli.training.examples import Example
from segcli.workers.monitor import Failure, Monitor
from segcli.workers.pool import Workers


@dataclass
class Catalogue:
    """It describes the pictures of one data set, which it knows by their names."""

    predicted: frozenset[str] = frozenset()
    """The pictures whose masks are predictions that nobody has reviewed."""
    accepted: frozenset[str] = frozenset()
    """The pictures whose masks a person saved in the editor, perhaps as a model made them."""
    _fingerprints: dict[str, Fingerprint] = field(default_factory=dict)
    _originals: dict[str, str] = field(default_factory=dict)

    def read(self, examples: Iterable[Example], workers: Workers, monitor: Monitor) -> None:
        """Fingerprint the new pictures. An unreadable one is reported later, by what needs it."""
        new = {each.name: each for each in examples if each.name not in self._originals}
        if not new:
            return
        for each in monitor.track(workers.map(_fingerprint, new.values()), len(new), "Reading"):
            if not isinstance(each, Failure):
                self._fingerprints[each.name] = each
        self._originals |= {name: name for name in new} | originals([*self._fingerprints.values()])

    def fingerprints(self, names: Iterable[str]) -> list[Fingerprint]:
        return [self._fingerprints[n] for n in dict.fromkeys(names) if n in self._fingerprints]

    def original(self, name: str) -> str:
        """The first of this picture's copies, which may be itself."""
        return self._originals[name]

    def groups(self, names: Iterable[str]) -> list[list[str]]:
        """These pictures, with each one's copies together. Predicted ones come last in a group."""
        groups = defaultdict(list)
        for name in dict.fromkeys(names):
            groups[self.original(name)].append(name)
        return [sorted(each, key=self.predicted.__contains__) for each in groups.values()]

    def reviewed_groups(self, names: Iterable[str]) -> list[list[str]]:
        """The groups whose first picture has a person's labels."""
        return [each for each in self.groups(names) if each[0] not in self.predicted]

    def among(self, known: Iterable[Fingerprint]) -> set[str]:
        """The pictures that are among the known ones, with all their copies."""
        found = {self.original(each.name) for each in among([*self._fingerprints.values()], known)}
        return {name for name, original in self._originals.items() if original in found}


def _fingerprint(example: Example) -> Fingerprint:
    return Fingerprint.of(example.name, example.view())
