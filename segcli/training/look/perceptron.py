"""Fitting one perceptron with scikit-learn, and taking its arrays."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from segcli.arrays import ClassMap, Floats
from segcli.training.look.pixels import TURNS

_HIDDEN = (64, 32)
_BATCH, _ROUND = 256, 40_000
_NOISE = 0.5
"""Its range, in standard deviations of an input. It stops a picture being learned by heart."""


class Perceptron(NamedTuple):
    """For each layer, (outputs, inputs) and (outputs, 1). It takes responses as they come."""

    weights: list[Floats]
    biases: list[Floats]


class Exercise(NamedTuple):
    inputs: Floats
    classes: ClassMap
    outputs: int
    """One for each class, though some may not be among these pixels."""
    visits: int
    seed: int

    def __str__(self) -> str:
        return "the look"


def fit_perceptron(exercise: Exercise) -> Perceptron:
    """Its weights are averaged over the last half of the steps, which spares a falling rate."""
    from sklearn.neural_network import MLPClassifier

    inputs, rng = exercise.inputs.astype(np.float32), np.random.default_rng(exercise.seed)
    mean, spread = inputs.mean(axis=0, dtype=float), inputs[::7].std(axis=0, dtype=float)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-5)
    inputs -= mean
    inputs *= scale
    network = MLPClassifier(
        _HIDDEN,
        alpha=0.04,
        batch_size=_BATCH,
        learning_rate_init=0.003,
        shuffle=False,
        random_state=int(rng.integers(2**31)),
    )
    rounds, iterates = max(8, exercise.visits // _ROUND), []
    for _ in range(rounds):
        rows = rng.integers(len(inputs), size=max(exercise.visits // rounds, _BATCH))
        noise = _NOISE * (rng.random((len(rows), inputs.shape[1]), np.float32) - 0.5)
        _step(network, inputs[rows] + noise, exercise.classes[rows], exercise.outputs)
        iterates.append([each.copy() for each in (*network.coefs_, *network.intercepts_)])
    arrays = [np.mean(each, axis=0) for each in zip(*iterates[rounds // 2 :], strict=True)]
    return _as_perceptron(arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :], mean, scale)


def _step(network: Any, inputs: Floats, classes: ClassMap, count: int) -> None:
    """scikit-learn turns Ctrl-C into a warning, and would go on."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Training interrupted")
        try:
            network.partial_fit(inputs, classes, classes=np.arange(count))
        except UserWarning:
            raise KeyboardInterrupt from None


def _as_perceptron(
    coefs: list[Floats], intercepts: list[Floats], mean: Floats, scale: Floats
) -> Perceptron:
    """The first layer takes over the standardising, and is told that no picture is turned."""
    weights, biases = [each.T for each in coefs], [each[:, None] for each in intercepts]
    biases[0] = biases[0] - weights[0] @ (mean * scale)[:, None]
    weights[0] = (weights[0] * scale)[:, :-TURNS]
    if len(biases[-1]) == 1:  # of two classes, scikit-learn gives the second one's log-odds
        weights[-1], biases[-1] = (
            np.vstack([0 * each[-1], each[-1]]) for each in (weights, biases)
        )
    return Perceptron(*([each.astype(np.float32) for each in part] for part in (weights, biases)))
