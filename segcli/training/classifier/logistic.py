"""Fitting a linear probe: logistic regression from a patch's features to each of its quarters.

A quarter may hold several classes and some void, so its target is a weight for each class.
scikit-learn takes only one class for each row.
"""

from typing import NamedTuple

import numpy as np

from segcli.arrays import Floats
from segcli.imaging.filters import softmax

_PENALTY, _ITERATIONS = 0.06, 15
_FLOOR = 0.1
"""Whitening adds this share of the mean variance to each direction's, lest it enlarge noise."""
_ROWS_TO_WHITEN = 10_000


class Layer(NamedTuple):
    weights: Floats
    """They have the shape (features, quarters, outputs)."""
    biases: Floats


def cross_entropy(features: Floats, targets: Floats, layer: Layer) -> float:
    logits = np.tensordot(features, layer.weights, 1) + layer.biases
    return float(-np.sum(targets * np.log(softmax(logits, axis=2))))


def mistakes(features: Floats, targets: Floats, layer: Layer) -> int:
    """How many labelled quarters get a class that they do not hold."""
    found = (np.tensordot(features, layer.weights, 1) + layer.biases).argmax(axis=2, keepdims=True)
    is_wrong = np.take_along_axis(targets, found, axis=2) == 0
    return int(np.count_nonzero(is_wrong[..., 0] & targets.any(axis=2)))


def fit_logistic(features: Floats, targets: Floats) -> Layer:
    """Fit (patches, features) to (patches, quarters, outputs). Rows with no target do not count.

    The features are whitened, so that a few steps are enough, and so that the penalty treats the
    faint directions much like the strong ones. They are never copied, since all folds share them.
    """
    from scipy.optimize import minimize

    rows = np.flatnonzero(targets.any(axis=(1, 2)))
    mean, whitening = _whitening(features[rows[:: 1 + len(rows) // _ROWS_TO_WHITEN]])
    targets = np.moveaxis(targets / targets.sum(), 0, 2).copy()
    totals, penalty = targets.sum(axis=1, keepdims=True), _PENALTY / len(targets)

    def loss(numbers: Floats) -> tuple[float, Floats]:
        table = numbers.astype(np.float32).reshape(-1, len(mean) + 1)
        weights, biases = table[:, :-1], table[:, -1:]
        plain = weights @ whitening.T
        logits = plain @ features.T + (biases - plain @ mean[:, None])
        found = softmax(logits.reshape(targets.shape), axis=1)
        value = penalty / 2 * np.sum(weights**2) - np.sum(targets * np.log(found))
        errors = (found * totals - targets).reshape(len(weights), -1)
        sums = errors.sum(axis=1, keepdims=True)
        slopes = (errors @ features - sums * mean) @ whitening + penalty * weights
        return float(value), np.hstack([slopes, sums]).ravel().astype(float)

    # Beginning at the classes' shares spares the steps that a rare or absent one would need.
    first = np.zeros((*targets.shape[:2], len(mean) + 1))
    first[..., -1] = np.log(targets.sum(axis=(0, 2)) + 1e-9)
    options = {"maxiter": _ITERATIONS}
    best = minimize(loss, first.ravel(), jac=True, method="L-BFGS-B", options=options).x
    table = np.moveaxis(best.reshape(first.shape), 2, 0).astype(np.float32)
    weights = np.tensordot(whitening, table[:-1], 1)
    return Layer(weights, table[-1] - np.tensordot(mean, weights, 1))


def _whitening(rows: Floats) -> tuple[Floats, Floats]:
    """Their mean, and a matrix. Were folds to share these, a held-out picture would come out
    unlike those of training, and be classified worse than a new one."""
    from scipy.linalg import lapack

    centred = rows - (mean := rows.mean(axis=0, dtype=float).astype(np.float32))
    covariance = (centred.T @ centred / len(centred)).astype(float)
    floor = _FLOOR * covariance.diagonal().mean() + 1e-6
    root = np.linalg.cholesky(covariance + floor * np.eye(len(covariance)))
    return mean, np.asarray(lapack.dtrtri(root, lower=True)[0].T, np.float32)
