"""What learning a look gives, for the cuts to learn from and for the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from segcli.arrays import Shape
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.training.classifier.survey import Survey
from segcli.training.examples import Example


class Unseen(NamedTuple):
    """An example, and the look as it would be had it not learned from those labels."""

    example: Example
    shape: Shape
    look: PixelClassifier
    is_whole: bool = True
    """Or else the example is void in part, and no prompt can be made up for it."""


class Gain(NamedTuple):
    share: float
    """Of a look's errors, those that went when its pictures were tripled."""
    pictures: float
    """Before that."""


@dataclass(frozen=True, eq=False)
class LearnedClassifier:
    look: PixelClassifier
    surveys: Sequence[Survey]
    """Of the pictures that it learned from."""
    unseen: Sequence[Unseen]
    in_blocks: bool
    """Whether pictures were so few that only parts of each were held out."""
    gain: Gain | None = None
    curve: Sequence[float] = ()
    """A network's loss at each step."""
