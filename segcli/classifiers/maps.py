"""What a pixel classifier makes of one picture. It is all that a decoder sees of either."""

from collections.abc import Callable
from dataclasses import dataclass

from segcli.arrays import Floats, Picture, Shape, Window


@dataclass(frozen=True, eq=False)
class Maps:
    """Maps at the plan's working size. They are computed by window, so that tiles bound memory."""

    shape: Shape
    colours: Callable[[Window], Picture]
    """The picture, in the levels of the whole training set."""
    logits: Callable[[Window], Floats]
    """(classes, height, width) log-probabilities."""
    is_substitute: bool = False
    """Whether a rougher classifier answered, as for a wide field when the plan is for photos."""
