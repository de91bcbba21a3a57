"""Markov and Bayesian networks, and their evidence, in the UAI competitions' text format."""

import math
import re
from decimal import Decimal
from itertools import islice
from pathlib import Path

import numpy as np

from segcli.arrays import Floats
from segcli.errors import InputError, naming
from segcli.inference.network import MarkovNetwork
from segcli.io.text import read_text

_MOST_LABELS = 100_000
# Tables are as long as the file makes them, but a label in no table takes up no text.
_MOST_UNUSED_LABELS = 1_000_000
_WIDEST_SCOPE = 30
# Solvers differ. A comment is a line that starts with `c` or `%`, or follows `#` or `//`.
_COMMENT = re.compile(r"^[ \t]*(?:[cC](?!\S)|%).*|(?:#|//).*", re.MULTILINE)


def read_network(path: Path) -> MarkovNetwork:
    """A BAYES file's tables are factors like any other, so both kinds read alike."""
    words = _Words(path)
    if words.take("MARKOV or BAYES").upper() not in ("MARKOV", "BAYES"):
        raise words.unexpected("MARKOV or BAYES")
    sizes = _sizes(words)
    scopes = [_scope(words, factor, sizes) for factor in range(words.count("factors"))]
    used = {i for scope in scopes for i in scope}
    if (unused := sum(sizes) - sum(sizes[i] for i in used)) > _MOST_UNUSED_LABELS:
        cause = f"the variables in no factor have {unused:,} labels in all"
        raise words.error(f"{cause}; the limit is {_MOST_UNUSED_LABELS:,}")
    tables = [_table(words, k, [sizes[i] for i in scope]) for k, scope in enumerate(scopes)]
    words.finish("the last table")
    return MarkovNetwork(sizes, zip(scopes, tables, strict=True))


def read_evidence(path: Path, network: MarkovNetwork) -> dict[int, int]:
    """Read a count, then pairs of variable and label. An older layout first counts samples."""
    words = _Words(path)
    if words.left % 2 == 0 and words.peek() == "1":
        words.take("the number of samples")
    evidence: dict[int, int] = {}
    for _ in range(words.count("observations")):
        i = words.whole("an observed variable", 0, len(network.sizes) - 1)
        label = words.whole(f"a label of variable {i}", 0, network.sizes[i] - 1)
        if evidence.setdefault(i, label) != label:
            raise words.error(f"variable {i} is observed as both {evidence[i]} and {label}")
    words.finish("the last observation; a file may hold only one sample")
    return evidence


class _Words:
    """A file's words in order. An error names the line of the last word taken."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with naming(path):
            # Only a comment can hold letters beyond ASCII, so their encoding does not matter.
            self._text = _COMMENT.sub("", read_text(path, errors="replace"))
        self._words = self._text.split()
        self._taken = 0

    @property
    def left(self) -> int:
        return len(self._words) - self._taken

    def peek(self) -> str | None:
        return self._words[self._taken] if self.left else None

    def take(self, what: str) -> str:
        if not self.left:
            raise self.error(f"the file ends before {what}")
        self._taken += 1
        return self._words[self._taken - 1]

    def whole(self, what: str, least: int, most: int) -> int:
        word = self.take(what)
        if not (re.fullmatch("[0-9]{1,30}", word) and least <= int(word) <= most):
            raise self.unexpected(f"{what}, from {least} to {most}")
        return int(word)

    def count(self, things: str) -> int:
        """Read how many things follow, and check that against the file's length."""
        word = self.take(f"the number of {things}")
        if not re.fullmatch("[0-9]{1,30}", word):
            raise self.unexpected(f"the number of {things}")
        if int(word) > self.left:
            raise self.error(f"{word} {things} are declared, but the file ends too soon for them")
        return int(word)

    def finish(self, what: str) -> None:
        if self.left:
            self._taken += 1
            raise self.unexpected(f"the end of the file after {what}")

    def unexpected(self, what: str) -> InputError:
        return self.error(f"found {self._words[self._taken - 1][:30]!r}, expected {what}")

    def error(self, cause: str) -> InputError:
        word = next(islice(re.finditer(r"\S+", self._text), max(self._taken - 1, 0), None), None)
        line = self._text.count("\n", 0, word.start() if word else 0) + 1
        return InputError(f"{self._path}, line {line}: {cause}")


def _sizes(words: _Words) -> list[int]:
    count = words.count("variables")
    if not count:
        raise words.error("the network has no variables")
    return [words.whole(f"the size of variable {i}", 1, _MOST_LABELS) for i in range(count)]


def _scope(words: _Words, factor: int, sizes: list[int]) -> list[int]:
    arity = words.whole(f"the number of variables in factor {factor}", 0, _WIDEST_SCOPE)
    scope = [words.whole(f"a variable of factor {factor}", 0, len(sizes) - 1) for _ in range(arity)]
    if len(set(scope)) < arity:
        raise words.error(f"factor {factor} names a variable twice")
    return scope


def _table(words: _Words, factor: int, shape: list[int]) -> Floats:
    """Read a table as natural logarithms. The scope's last variable changes fastest."""
    count = words.count(f"entries of factor {factor}")
    if count != math.prod(shape):
        raise words.error(f"factor {factor} declares {count} entries, not {math.prod(shape)}")
    what = f"an entry of factor {factor}, finite and not negative"
    return np.reshape([_logarithm(words, what) for _ in range(count)], shape)


def _logarithm(words: _Words, what: str) -> float:
    word = words.take(what)
    try:
        value = float(word)
        # Decimal tells a true zero from a number beyond a float's range.
        logarithm = math.log(value) if 0 < value < math.inf else float(Decimal(word).ln())
    except (ValueError, ArithmeticError):
        raise words.unexpected(what) from None
    if not logarithm < math.inf:
        raise words.unexpected(what)
    return logarithm
