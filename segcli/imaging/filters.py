"""Smoothing and squashing maps of numbers."""

import numpy as np

from segcli.arrays import Floats


def blur(values: Floats, size: int) -> Floats:
    """The mean over a square, along the last two axes."""
    from scipy.ndimage import uniform_filter

    blurred: Floats = uniform_filter(values, size, axes=(-2, -1))
    return blurred


def sigmoid(values: Floats) -> Floats:
    chances: Floats = (1 + np.tanh(values / 2)) / 2
    return chances


def softmax(logits: Floats, axis: int) -> Floats:
    """SciPy's takes longer to import than a picture takes to cut."""
    chances: Floats = np.exp(np.maximum(logits - logits.max(axis, keepdims=True), -60))
    chances /= chances.sum(axis, keepdims=True)
    return chances
