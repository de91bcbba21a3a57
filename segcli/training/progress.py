"""What a run of training has done so far, so that it can go on after an interruption."""

from segcli.arrays import Floats
from segcli.learning.descent import SampledGradient

NetworkState = dict[str, dict[str, Floats]]


class Progress:
    """This one holds it in memory alone."""

    def __init__(self) -> None:
        self.steps: list[SampledGradient] = []
        """Of the cuts, in order."""
        self.network: NetworkState = {}
        """Of a deep look. A local one is quickly learned again, and comes out the same."""
        self._replayed = 0

    def replay(self, count: int) -> list[SampledGradient]:
        """Of the next `count` steps, those that were taken before an interruption."""
        self._replayed += count
        return self.steps[self._replayed - count : self._replayed]

    def add(self, step: SampledGradient) -> None:
        self.steps.append(step)

    def keep(self, network: NetworkState) -> None:
        self.network = network
