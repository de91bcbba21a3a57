"""Fitting one perceptron by the steps of scikit-learn's, which is slower to run and to import."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from segcli.arrays import ClassMap, Floats
from segcli.imaging.filters import sigmoid, softmax
from segcli.training.classifier.pixels import TURNS

_HIDDEN = (64, 32)
_BATCH, _ROUND = 256, 40_000
_RATE, _DECAY = 0.003, 0.04
_NOISE = 0.5
"""Its range, in standard deviations of an input. It stops a picture being learned by heart."""
_NEGLIGIBLE = 1e-12
"""An idle unit's weights decay to numbers so small that some processors are slow on them."""

Layer = tuple[Floats, Floats]
"""(outputs, inputs) weights and (outputs, 1) biases."""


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


class Network:
    """Rectified layers and a softmax. All its numbers lie in one array, to be moved at once."""

    def __init__(self, sizes: Sequence[int], seed: int) -> None:
        """From Glorot and Bengio's random weights. One output is the second class's log-odds."""
        self._shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
        draw = np.random.RandomState(seed).uniform
        drawn = [draw(-1, 1, (n, m)).ravel() * (6 / (n - 1 + m)) ** 0.5 for n, m in self._shapes]
        self.numbers = np.concatenate(drawn, dtype=np.float32)
        self._gradient, self._decay, self._mean, self._square = np.zeros(
            (4, len(self.numbers)), np.float32
        )
        self._layers, self._slopes = self.layers(self.numbers), self.layers(self._gradient)
        self._steps = 0
        for weight, _ in self.layers(self._decay):
            weight[:] = _DECAY

    def layers(self, numbers: Floats) -> list[Layer]:
        """Views of an array that is laid out like its own numbers."""
        parts = np.split(numbers, np.cumsum([rows * columns for rows, columns in self._shapes]))
        return [(each[:-1].T, each[-1:].T) for each in map(np.reshape, parts, self._shapes)]

    def step(self, inputs: Floats, classes: ClassMap) -> None:
        """One of Adam's, on (inputs, pixels)."""
        gradient = self._gradient_on(inputs, classes)
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient * gradient - self._square)
        rate = _RATE * (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        self.numbers -= rate * self._mean / (np.sqrt(self._square) + 1e-8)

    def _gradient_on(self, inputs: Floats, classes: ClassMap) -> Floats:
        """Of the cross-entropy plus `_DECAY` × ½ the squared weights, for each pixel."""
        values, gates = [inputs], []
        for weight, bias in self._layers[:-1]:
            sums = weight @ values[-1]
            sums += bias
            gates.append((sums > 0).astype(np.float32))
            sums *= gates[-1]
            values.append(sums)
        weight, bias = self._layers[-1]
        errors, ones = _errors(weight @ values[-1] + bias, classes), np.ones_like(inputs[:1])
        for n in reversed(range(len(values))):
            by_weight, by_bias = self._slopes[n]
            np.matmul(values[n], errors.T, out=by_weight.T)
            np.matmul(ones, errors.T, out=by_bias.T)
            if n:
                errors = np.dot(self._layers[n][0].T, errors)  # `@` is slow for one output
                errors *= gates[n - 1]
        gradient: Floats = (self._gradient + self._decay * self.numbers) / len(classes)
        return gradient


def _errors(logits: Floats, classes: ClassMap) -> Floats:
    """The chances less the truth, which is the cross-entropy's slope."""
    if len(logits) == 1:
        return sigmoid(logits) - classes.astype(np.float32)
    chances = softmax(logits, axis=0)
    chances[classes, np.arange(len(classes))] -= 1
    return chances


def fit_perceptron(exercise: Exercise) -> Perceptron:
    """Its weights are averaged over the last half of the steps, which spares a falling rate."""
    inputs, rng = exercise.inputs.astype(np.float32, "C"), np.random.default_rng(exercise.seed)
    mean, spread = inputs.mean(axis=0, dtype=float), inputs[::7].std(axis=0, dtype=float)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-5)
    inputs -= mean.astype(np.float32)
    inputs *= scale.astype(np.float32)
    outputs = exercise.outputs if exercise.outputs > 2 else 1
    network = Network((inputs.shape[1], *_HIDDEN, outputs), int(rng.integers(2**31)))
    rounds, iterates = max(8, exercise.visits // _ROUND), []
    for _ in range(rounds):
        drawn = rng.integers(len(inputs), size=max(exercise.visits // rounds, _BATCH))
        for rows in np.split(drawn, range(_BATCH, len(drawn), _BATCH)):
            network.step(_noisy(inputs.take(rows, axis=0), rng).T, exercise.classes.take(rows))
        iterates.append(network.numbers.copy())
    numbers = np.mean(iterates[rounds // 2 :], axis=0)
    numbers[np.abs(numbers) < _NEGLIGIBLE] = 0
    return _as_perceptron(network.layers(numbers), mean, scale)


def _noisy(inputs: Floats, rng: Generator) -> Floats:
    noise = rng.random(inputs.shape, np.float32)
    noise -= 0.5
    noise *= _NOISE
    noise += inputs
    return noise


def _as_perceptron(layers: list[Layer], mean: Floats, scale: Floats) -> Perceptron:
    """The first layer takes over the standardising, and is told that no picture is turned."""
    weights, biases = map(list, zip(*layers, strict=True))
    biases[0] = biases[0] - weights[0] @ (mean * scale)[:, None]
    weights[0] = (weights[0] * scale)[:, :-TURNS]
    if len(biases[-1]) == 1:
        weights[-1], biases[-1] = (
            np.vstack([0 * each[-1], each[-1]]) for each in (weights, biases)
        )
    return Perceptron(*([each.astype(np.float32) for each in part] for part in (weights, biases)))
