"""What learning a classifier gives, for the decoders to learn from and for the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from segcli.arrays import Window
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
    windows: Mapping[str, Window] = field(default_factory=dict)
    """If it is slow, these parts of some pictures are quick to classify, at the working size."""
    choice: str | None = None
    """If the features were left to validation, this says why these were chosen."""
