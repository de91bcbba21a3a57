"""Fitting one perceptron with scikit-learn, and turning it into plain arrays."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from segcli.arrays import ClassMap, Floats
from segcli.training.classifier.pixels import TURNS

_BATCH, _RATE, _DECAY = 512, 0.01, 0.08
_LEAST_ROUNDS, _MOST_BATCHES = 14, 24
"""A round is one call of `partial_fit`, which takes a while to check its batches of pixels."""
_NEGLIGIBLE = 1e-12
"""An idle unit's weights decay to numbers so small that some processors are slow on them."""


class Perceptron(NamedTuple):
    """Each layer has (outputs, inputs) weights and (outputs, 1) biases."""

    weights: list[Floats]
    biases: list[Floats]


class TrainingSet(NamedTuple):
    inputs: Floats
    classes: ClassMap
    seed: int
    visits: int
    """How many pixels to learn from, counting repeats."""

    def __str__(self) -> str:
        return "the look"


def fit_perceptron(
    class_count: int, hidden: tuple[int, ...], spread: float | Floats, pixels: TrainingSet
) -> Perceptron:
    """Learn from random pixels, and average the weights over the second half.

    Noise over a range of `spread`, in standard deviations of an input, prevents overfitting.
    Each input may have a spread of its own.
    """
    from sklearn.neural_network import MLPClassifier

    inputs, rng = pixels.inputs.astype(np.float32), np.random.default_rng(pixels.seed)
    mean, deviation = inputs.mean(axis=0, dtype=float), inputs[::7].std(axis=0, dtype=float)
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-5)
    inputs -= mean.astype(np.float32)
    inputs *= scale.astype(np.float32)
    size = _BATCH * min(pixels.visits // (_BATCH * _LEAST_ROUNDS), _MOST_BATCHES)
    # Each round adds the same noise to other pixels, which is as good as new noise and quicker.
    noise = spread * (rng.random((size, inputs.shape[1]), np.float32) - 0.5)
    network = MLPClassifier(
        hidden,
        alpha=_DECAY,
        batch_size=_BATCH,
        learning_rate_init=_RATE,
        shuffle=False,
        random_state=int(rng.integers(2**31)),
    )
    history = []
    for rows in rng.integers(len(inputs), size=(pixels.visits // size, size)):
        noisy = inputs.take(rows, axis=0)
        noisy += noise
        _partial_fit(network, noisy, pixels.classes[rows], class_count)
        layers = zip(network.coefs_, network.intercepts_, strict=True)
        history.append([np.vstack(layer).T for layer in layers])
    averages = [np.mean(each, axis=0) for each in zip(*history[len(history) // 2 :], strict=True)]
    return _as_perceptron(averages, mean, scale)


def _partial_fit(network: Any, inputs: Floats, classes: ClassMap, class_count: int) -> None:
    """scikit-learn turns Ctrl-C into a warning and goes on, so turn it back."""
    from sklearn import config_context

    with warnings.catch_warnings(), config_context(assume_finite=True):
        warnings.filterwarnings("error", "Training interrupted")
        try:
            network.partial_fit(inputs, classes, classes=np.arange(class_count))
        except UserWarning as warning:
            raise (warning.__context__ or warning) from None


def _as_perceptron(layers: list[Floats], mean: Floats, scale: Floats) -> Perceptron:
    """Each layer's last column holds its biases."""
    layers = [np.where(np.abs(each) < _NEGLIGIBLE, 0, each) for each in layers]
    if len(layers[-1]) == 1:  # With two classes, scikit-learn gives only the second one's log-odds.
        layers[-1] = np.vstack([np.zeros_like(layers[-1]), layers[-1]])
    weights, biases = [each[:, :-1] for each in layers], [each[:, -1:] for each in layers]
    # The first layer takes over the standardising, and new pictures are never turned.
    biases[0] = (biases[0] - weights[0] @ (mean * scale)[:, None]).astype(np.float32)
    weights[0] = (weights[0] * scale)[:, :-TURNS].astype(np.float32)
    return Perceptron(weights, biases)
