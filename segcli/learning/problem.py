"""One training example, as every learner sees it."""

from typing import Protocol

from segcli.arrays import Floats


class Problem(Protocol):
    """Binary variables whose score is ⟨weights, features(labels)⟩. A label of ½ is undecided."""

    @property
    def nbytes(self) -> int:
        """About how much memory it takes to keep."""

    @property
    def truth(self) -> Floats:
        """The right labels."""

    def decode(self, weights: Floats, bonus: Floats | None = None) -> Floats:
        """The labels that maximise the score plus ⟨bonus, labels⟩."""

    def features(self, labels: Floats) -> Floats:
        """What each weight is multiplied by, in the score of these labels."""

    def loss(self, labels: Floats) -> float:
        """A number in [0, 1]. It need not decompose over the variables."""
