"""Every cue, by the name that models know it by.

A saved model relies on what its cues compute. So a released cue never changes, and a better one
gets a new name.
"""

from collections.abc import Callable
from typing import TypeAlias

from segcli.arrays import Floats
from segcli.cues.scene import Scene

Cue: TypeAlias = Callable[[Scene], Floats]

UNARY_CUES: dict[str, Cue] = {}
EDGE_CUES: dict[str, Cue] = {}


def unary_cue(cue: Cue) -> Cue:
    """Register a function that scores each open pixel: the higher, the more like foreground."""
    return _register(UNARY_CUES, cue)


def edge_cue(cue: Cue) -> Cue:
    """Register a function that gives each edge a price for being cut, which is never negative."""
    return _register(EDGE_CUES, cue)


def _register(cues: dict[str, Cue], cue: Cue) -> Cue:
    if cue.__name__ in UNARY_CUES | EDGE_CUES:
        raise ValueError(f"there is already a cue called {cue.__name__}")
    cues[cue.__name__] = cue
    return cue
