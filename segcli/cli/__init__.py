"""The command line: one module a command, each importing its job only when it runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from segcli.cli.edit import edit
from segcli.cli.eval import evaluate
from segcli.cli.export import export
from segcli.cli.infer import infer
from segcli.cli.measure import measure
from segcli.cli.predict import predict
from segcli.cli.terminal import show_warnings
from segcli.cli.train import train
from segcli.errors import InputError
from segcli.warnings import collecting, unshown
from segcli.workers.interpreter import tune


@contextmanager
def _showing_warnings() -> Iterator[None]:
    """At the end, however it comes, when the files that share a cause can be counted."""
    try:
        yield
    finally:
        show_warnings(*unshown())


class _Commands(click.Group):
    """Shows bad input and failed file access as one line, with exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with collecting(), _showing_warnings():
                return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly on this error.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="segcli")
def main() -> None:
    """Cut objects out of pictures, with a graph cut that learns from your examples."""
    tune()


main.add_command(edit)
main.add_command(evaluate)
main.add_command(export)
main.add_command(infer)
main.add_command(measure)
main.add_command(predict)
main.add_command(train)
