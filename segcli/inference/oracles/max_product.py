"""Approximate MAP on any network, by loopy belief propagation."""

from collections.abc import Callable

import numpy as np

from segcli.arrays import Floats, Ints
from segcli.inference.network import MarkovNetwork, decode
from segcli.inference.oracles.base import Oracle, finite

_DAMPING = 0.5
_SETTLED = 1e-8


def max_product(network: MarkovNetwork, sweeps: int = 200) -> Oracle:
    """A heuristic: the labelling need not be the best, so it certifies no bound."""

    def maximise(scores: Floats) -> Floats:
        beliefs = propagate(network, finite(scores), np.max, sweeps)
        return network.vertex(decode(network, beliefs))

    return Oracle(maximise, exact=False)


def propagate(
    network: MarkovNetwork, scores: Floats, reduce: Callable[..., Floats], sweeps: int
) -> Floats:
    """Log beliefs, flat. `reduce` is max for max-product and log-sum-exp for sum-product."""
    beliefs = scores.astype(float)
    slots = [_slots(network, *batch) for batch in network.batches]
    messages = [[np.zeros(slot.shape) for slot in batch] for batch in slots]
    for _ in range(sweeps):
        largest_change = 0.0
        for (_, entries), places, sent in zip(network.batches, slots, messages, strict=True):
            received = [beliefs[slot] - old for slot, old in zip(places, sent, strict=True)]
            beliefs[entries] = joint = sum(received, scores[entries])
            for k, slot in enumerate(places):
                others = tuple(axis for axis in range(1, joint.ndim) if axis != k + 1)
                message = reduce(joint, axis=others, keepdims=True) - received[k]
                message -= message.max(axis=k + 1, keepdims=True)
                change = (1 - _DAMPING) * (message - sent[k])
                sent[k] += change
                np.add.at(beliefs, slot, change)
                largest_change = max(largest_change, np.abs(change).max())
        if largest_change < _SETTLED:
            break
    return beliefs


def _slots(network: MarkovNetwork, variables: Ints, entries: Ints) -> list[Ints]:
    """For each axis of a batch, its variables' entries, shaped to broadcast over the tables."""
    labels: tuple[Ints, ...] = np.indices(entries.shape[1:], sparse=True)
    return [np.add.outer(network.offsets[i], k) for i, k in zip(variables.T, labels, strict=True)]
