"""Smoothing and squashing maps of numbers."""

import cv2
import numpy as np

from segcli.arrays import Floats


def blur(values: Floats, size: int) -> Floats:
    """Average over a square of odd size along the last two axes, mirroring at the edges."""
    planes = values.reshape(-1, *values.shape[-2:])
    blurred = np.empty(planes.shape, values.dtype)
    for plane, out in zip(planes, blurred, strict=True):
        # Saved models rely on the rounding between one axis and the other.
        down = cv2.blur(plane, (1, size), borderType=cv2.BORDER_REFLECT)
        cv2.blur(down, (size, 1), out, borderType=cv2.BORDER_REFLECT)
    return blurred.reshape(values.shape)


def gaussian(values: Floats, sigma: float, thickness: float = 1.0) -> Floats:
    """A stack's slices lie `thickness` pixels apart."""
    if values.ndim == 3:
        from scipy.ndimage import gaussian_filter

        return np.asarray(gaussian_filter(values, (sigma / thickness, sigma, sigma), truncate=3))
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma), values.dtype)


def square_sums(values: Floats, size: int) -> Floats:
    return blur(values, size) * np.float32(size**2)


def sigmoid(values: Floats) -> Floats:
    chances: Floats = (1 + np.tanh(values / 2)) / 2
    return chances


def softmax(logits: Floats, axis: int) -> Floats:
    """Unlike SciPy's, this gives no numbers so small that some processors are slow on them."""
    chances: Floats = logits - logits.max(axis, keepdims=True)
    np.exp(chances.clip(-60, 0, out=chances), out=chances)
    chances /= chances.sum(axis, keepdims=True)
    return chances
