"""The kinds of prompt. The command line needs these, so nothing heavy is imported here."""

from collections.abc import Collection

KINDS = ("trimap", "box", "scribbles", "clicks", "prior")
NONE = "none"
"""This is the kind of the empty prompt, which only a model with a classifier can answer."""


def main_hint(hints: Collection[str]) -> str | None:
    """Return the hint that comes first in `KINDS`. The others only add to it."""
    return next((kind for kind in KINDS if kind in hints), None)


def kind_of(hints: Collection[str]) -> str | None:
    """Name the cascade that answers these hints. Only the prior's cascade can read a prior."""
    return "prior" if "prior" in hints else main_hint(hints)
