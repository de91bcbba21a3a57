"""Results on standard output; progress, warnings and failures on standard error."""

import sys
from collections.abc import Iterable, Iterator

import click

from segcli.warnings import unshown
from segcli.workers.monitor import Failure, Item, Monitor


def show(text: str) -> None:
    """A character that the terminal's encoding lacks is spelled with an escape."""
    click.echo(text.encode(sys.stdout.encoding, "backslashreplace"), nl=False)


def note(message: str) -> None:
    # `sys.stderr` is looked up now, because a progress bar replaces it to print above itself.
    print(printable(message), file=sys.stderr, flush=True)


def show_warnings(*messages: str) -> None:
    for message in messages:
        note(f"Warning: {message}")


def printable(text: str) -> str:
    """On one line, and free of the escape codes that a file's name could hold."""
    return "".join(c if c.isprintable() or c in "\u3000\xa0" else ascii(c)[1:-1] for c in text)


class Terminal(Monitor):
    """Names each failure as it happens, and sets the exit status once the rest is done."""

    note = staticmethod(note)

    def __init__(self, left_out: Iterable[str] = ()) -> None:
        """The work is about to begin, so what is known to be amiss is said now."""
        show_warnings(*unshown())
        self.failures: list[str] = []
        for message in left_out:
            self.fail(Failure(message))

    def track(self, items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
        """With a bar and the time left, where standard error is a terminal."""
        if total < 2 or not sys.stderr.isatty():
            yield from items
            return
        from rich import progress
        from rich.console import Console

        count, time = progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
        columns = (label, progress.BarColumn(), count, time, "left")
        screen = Console(stderr=True, soft_wrap=True)
        bar = progress.Progress(*columns, console=screen, transient=True, redirect_stdout=False)
        with bar:
            yield from bar.track(items, total)

    def fail(self, failure: Failure) -> None:
        self.failures.append(failure.message)
        note(f"Error: {failure.message}")

    def exit_if_failed(self) -> None:
        if self.failures:
            raise click.exceptions.Exit(1)
