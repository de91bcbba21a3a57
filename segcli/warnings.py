"""What a user should hear of, though the work goes on: a shape left out, a file moved aside.

Any code may call `warn`. A command collects them, from its workers too, and shows one line for
each cause, however many files share it. Python's own warnings cannot be collected by thread.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import NamedTuple

_NAMED = 5


class InputWarning(NamedTuple):
    place: str
    cause: str


_collected: ContextVar[dict[InputWarning, bool] | None] = ContextVar("warnings", default=None)


def warn(place: object, cause: str) -> None:
    """Record a warning. Its `cause` should read well after one place or several."""
    if (collected := _collected.get()) is not None:
        collected.setdefault(InputWarning(str(place), cause), False)


@contextmanager
def collecting() -> Iterator[Collection[InputWarning]]:
    """The warnings raised inside, in order and without repeats."""
    collected: dict[InputWarning, bool] = {}
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def unshown() -> list[str]:
    """Summarise the warnings since the last call. Any that recur are not given again."""
    collected = _collected.get() or {}
    fresh = [each for each, is_shown in collected.items() if not is_shown]
    collected.update(dict.fromkeys(fresh, True))
    return summarise(fresh)


def so_far() -> list[str]:
    """Summarise all the warnings, shown or not, for a report to carry."""
    return summarise(_collected.get() or ())


def summarise(warnings: Iterable[InputWarning]) -> list[str]:
    places = defaultdict(list)
    for place, cause in warnings:
        places[cause].append(place)
    return [f"{some(where)}: {cause}" for cause, where in places.items()]


def how_many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some(items: Collection[object], most: int = _NAMED) -> str:
    """Name the first few items, and say how many more there are."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, islice(items, most))) + more
