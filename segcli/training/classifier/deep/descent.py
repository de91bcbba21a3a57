"""Taking the network's steps, from a state that can be saved and restored."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from segcli.arrays import VOID, Floats
from segcli.classifiers.unet import Network
from segcli.training.classifier.deep.copies import Copy

_RATE, _WARM_UP, _DECAY = 0.005, 0.03, 0.05
_AVERAGED = 0.06
"""The share of the steps over which the weights are averaged."""


class Descent:
    """AdamW, at a rate that falls to nothing over `steps`."""

    def __init__(
        self,
        copies: Sequence[Copy],
        build: Callable[[], Network],
        steps: int,
        seed: int,
        device: Any,
    ) -> None:
        with torch.random.fork_rng([]):  # The caller's own random numbers are left alone.
            torch.default_generator.manual_seed(int(np.random.default_rng(seed).integers(2**62)))
            network = build()
        _standardise(network, copies)
        self._network, self._steps = network.to(device), steps
        self._optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY, fused=True)
        self.average = copy.deepcopy(network)
        """The running average of the network, which is steadier than any one step's."""
        self.losses: list[float] = []

    def step(self, batch: Sequence[Tensor]) -> None:
        network, done = self._network, (len(self.losses) + 0.5) / self._steps
        self._optimiser.param_groups[0]["lr"] = _RATE * min(done / _WARM_UP, 1 - done)
        *inputs, classes = (each.to(network.colour_mean.device) for each in batch)
        with _repeatable(classes.is_cuda):
            loss = _loss(network.in_training(*inputs), classes)
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()
        share, latest = min(1 / (_AVERAGED * self._steps), 1), network.state_dict()
        for name, mean in self.average.state_dict().items():
            if mean.is_floating_point():
                mean.lerp_(latest[name], share)
        self.losses.append(loss.item())

    def state(self) -> dict[str, dict[str, Floats]]:
        """All that `restore` needs."""
        moments = {
            f"{index} {name}": each.cpu().numpy().copy()
            for index, own in self._optimiser.state_dict()["state"].items()
            for name, each in own.items()
        }
        weights = {"network": self._network.arrays(), "average": self.average.arrays()}
        return weights | {"moments": moments, "curve": {"losses": np.array(self.losses)}}

    def restore(self, state: Mapping[str, Mapping[str, Floats]]) -> None:
        self._network.load(state["network"])
        self.average.load(state["average"])
        saved = self._optimiser.state_dict()
        parameters = self._optimiser.param_groups[0]["params"]
        for key, each in state["moments"].items():
            index, name = key.split()
            # The fused update takes a moment to be laid out in memory as its weight is.
            like = torch.empty_like(parameters[int(index)]) if each.ndim else torch.empty(())
            saved["state"].setdefault(int(index), {})[name] = like.copy_(torch.tensor(each))
        self._optimiser.load_state_dict(saved)
        self.losses = state["curve"]["losses"].tolist()


def _loss(logits: Tensor, classes: Tensor) -> Tensor:
    """Cross-entropy, plus Dice's loss for each class that is there. Void counts for nothing."""
    logits, classes = logits.flatten(2, -2), classes.flatten(1, -2)
    truth = classes[:, None] == torch.arange(logits.shape[1], device=logits.device)[:, None, None]
    truth, pixels = truth.float(), (0, 2, 3)
    logs, areas = logits.contiguous().log_softmax(1), truth.sum(pixels)
    probabilities, is_there = logs.exp() * (classes[:, None] != VOID), areas > 0
    dice = 2 * (probabilities * truth).sum(pixels) / (probabilities.sum(pixels) + areas + 1)
    entropy = -(logs * truth).sum() / areas.sum().clamp(min=1)
    return entropy + ((1 - dice) * is_there).sum() / is_there.sum().clamp(min=1)


def _standardise(network: Network, copies: Sequence[Copy]) -> None:
    scales = len(network.colour_mean)
    found = {"colour": [each.colours[..., ::7, ::7, :].reshape(-1, scales) for each in copies]}
    if copies[0].features.size:
        found["feature"] = [np.concatenate(each.features[::5, ::5]) for each in copies]
    for name, parts in found.items():
        values = np.concatenate(parts)
        spread, mean = torch.std_mean(torch.from_numpy(values).float(), 0, correction=0)
        network.get_buffer(f"{name}_mean").copy_(mean)
        network.get_buffer(f"{name}_spread").copy_(spread.clamp(min=0.05))


@contextmanager
def _repeatable(is_cuda: bool) -> Iterator[None]:
    """Left alone, CUDA adds up gradients in any order, and one seed would give many models."""
    before = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode(before or int(is_cuda))
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before)
