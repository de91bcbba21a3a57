"""The one exception that means "the input is wrong", as opposed to "segcli is wrong"."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message is one line that names the file or value, and the cause."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the file's name before the cause of any bad input found inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    except OSError as error:
        raise InputError(f"{source}: {error.strerror or error}") from error


@contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    """Say how to install a library that is imported inside."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'{what} needs the {extra} extra: run pip install ".[{extra}]" in the segcli checkout'
        ) from error
