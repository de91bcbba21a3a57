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

    def add(self, step: SampledGradient) -> None:
        self.steps.append(step)

    def keep(self, network: NetworkState) -> None:
        self.network = network
