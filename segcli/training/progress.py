"""What a run of training has done so far, so that it can go on after an interruption."""

from segcli.arrays import Floats
from segcli.learning.descent import SampledGradient

NetworkState = dict[str, dict[str, Floats]]


class Progress:
    """It is held in memory. A `Journal` also keeps it on the disk."""

    def __init__(self) -> None:
        self.steps: list[SampledGradient] = []
        """The decoders' steps, in order."""
        self.network: NetworkState = {}
        """A deep classifier's state. A local one is quickly learned again, with the same result."""
        self.backbone: str | None = None
        """The digest of the pretrained classifier's backbone, if the steps were taken with one."""
        self._replayed = 0

    def go_on_with(self, backbone: str | None) -> None:
        """Drop the steps of another classifier, as when the connection has come back since."""
        if backbone != self.backbone:
            self.steps, self.backbone = [], backbone

    def replay(self, count: int) -> list[SampledGradient]:
        """Give those of the next `count` steps that were taken before an interruption."""
        self._replayed += count
        return self.steps[self._replayed - count : self._replayed]

    def add(self, step: SampledGradient) -> None:
        self.steps.append(step)

    def keep(self, network: NetworkState) -> None:
        self.network = network
