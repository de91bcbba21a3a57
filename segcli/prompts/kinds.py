"""The kinds of prompt. The command line needs these, so nothing heavy is imported here."""

from collections.abc import Collection

KINDS = ("trimap", "box", "scribbles", "clicks", "prior")
NONE = "none"
"""The kind of a prompt that says nothing, which only a model with a look can answer."""


def main_hint(hints: Collection[str]) -> str | None:
    """Of several hints, the one that the others only add to."""
    return next((kind for kind in KINDS if kind in hints), None)


def kind_of(hints: Collection[str]) -> str | None:
    """Which of a model's cascades answers these hints. Only the prior's can read a prior."""
    return "prior" if "prior" in hints else main_hint(hints)
