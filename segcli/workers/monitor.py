"""How a long job tells its caller of progress and of failures, without printing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from segcli.errors import InputError

Item = TypeVar("Item")


@dataclass(frozen=True)
class Failure:
    """What stands in for a task's result. The message is one line, and names the input."""

    message: str
    cause: BaseException | None = field(default=None, compare=False)


class Monitor:
    """This one shows nothing, and stops the job at its first failure."""

    def track(self, items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
        """Sees a long loop go by."""
        return items

    def note(self, message: str) -> None:
        """Something that is worth telling, and no cause for worry."""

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
        """For inputs that were checked: a failure would change the result, so it ends the job."""
        return Monitor().results(self.track(outcomes, total, label), total, label)
