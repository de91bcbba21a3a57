"""How a long job tells its caller of progress and of failures, without printing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from segcli.errors import InputError

Item = TypeVar("Item")


@dataclass(frozen=True)
class Failure:
    """A failure takes the place of a task's result. Its one-line message names the input."""

    message: str
    cause: BaseException | None = field(default=None, compare=False)


class Monitor:
    """The base monitor shows nothing, and stops the job at its first failure."""

    def track(self, items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
        """Pass on the items of a long loop. A subclass shows its progress."""
        return items

    def note(self, message: str) -> None:
        """Tell the user something that is no cause for worry."""

    def fail(self, failure: Failure) -> None:
        raise InputError(failure.message) from failure.cause

    def results(self, outcomes: Iterable[Item | Failure], total: int, label: str) -> Iterator[Item]:
        """Track the outcomes, and pass on those that are no failure."""
        for outcome in self.track(outcomes, total, label):
            if isinstance(outcome, Failure):
                self.fail(outcome)
            else:
                yield outcome

    def all(self, outcomes: Iterable[Item | Failure], total: int, label: str) -> Iterator[Item]:
        """Track the outcomes and raise at the first failure, for a job that needs every result."""
        return Monitor().results(self.track(outcomes, total, label), total, label)
