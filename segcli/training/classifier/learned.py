"""What learning a classifier gives, for the decoders to learn from and for the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.training.classifier.folds import HeldOut


class Gain(NamedTuple):
    """Tripling this number of pictures removed this share of the classifier's errors."""

    share: float
    pictures: float


@dataclass(frozen=True, eq=False)
class LearnedClassifier:
    classifier: PixelClassifier
    names: Sequence[str]
    """The names of the pictures that it learned from."""
    held_out: Sequence[HeldOut]
    in_blocks: bool
    """Whether the pictures were so few that each was held out only in blocks."""
    has_strokes: bool
    """Whether some picture was labelled only by strokes."""
    gain: Gain | None = None
    curve: Sequence[float] = ()
    """A deep network's loss at each step."""
