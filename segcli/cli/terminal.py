"""Results on standard output; progress, warnings and failures on standard error."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import click

from segcli.io.datasets.example import Example
from segcli.model.segmenter import Segmenter
from segcli.workers.pool import Failure

Item = TypeVar("Item")


def show(text: str) -> None:
    """A character that the terminal's encoding lacks is spelled with an escape."""
    click.echo(text.encode(sys.stdout.encoding, "backslashreplace"), nl=False)


def note(message: str) -> None:
    # `sys.stderr` is looked up now, because a progress bar replaces it to print above itself.
    print(printable(message), file=sys.stderr, flush=True)


def warn(*messages: str) -> None:
    for message in messages:
        note(f"Warning: {message}")


def prepare(name: str, segmenter: Segmenter, examples: Sequence[Example]) -> None:
    """Before a batch: fail once if the model cannot serve it, and say where it was not trained."""
    for kind in sorted({example.hint for example in examples}):
        segmenter.fit(kind)
        if kind in segmenter.borrowed:
            warn(f"{name} was not trained for {kind} prompts, so the bundled weights are used")
    segmenter.prepare()


def printable(text: str) -> str:
    """On one line, and free of the escape codes that a file's name could hold."""
    return "".join(c if c.isprintable() or c in "\u3000\xa0" else ascii(c)[1:-1] for c in text)


def progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Pass `items` through, with a bar and the time left where standard error is a terminal."""
    if total < 2 or not sys.stderr.isatty():
        yield from items
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        label,
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        "left",
    )
    console = Console(stderr=True, soft_wrap=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total)


class Failures:
    """Names each failure as it happens, and sets the exit status once the rest is done."""

    def __init__(self, messages: Sequence[str] = ()) -> None:
        self.messages: list[str] = []
        for message in messages:
            self.add(message)

    def add(self, message: str) -> None:
        self.messages.append(message)
        note(f"Error: {message}")

    def sift(self, outcomes: Iterable[Item | Failure]) -> Iterator[Item]:
        """The results among `outcomes`."""
        for outcome in outcomes:
            if isinstance(outcome, Failure):
                self.add(outcome.message)
            else:
                yield outcome

    def exit_if_any(self) -> None:
        if self.messages:
            raise click.exceptions.Exit(1)
