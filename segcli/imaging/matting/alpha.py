"""From a mask to a matte."""

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Floats, Labels, Picture
from segcli.imaging.matting.evidence import local_gaussians, posterior
from segcli.imaging.matting.laplacian import Laplacian
from segcli.imaging.morphology import dilate, outline
from segcli.imaging.resize import resize, resize_labels, resize_picture, shape_within


def matte(
    picture: Picture, mask: Bools, confidence: Floats, marks: Labels, *, is_trimap: bool
) -> Labels:
    """255 × alpha, which is 0 or 255 on the marked pixels."""
    trimap = marks
    if not is_trimap:
        band = dilate(outline(mask), 2 + max(mask.shape) // 200) & (marks == UNKNOWN)
        trimap = np.where(band, marks, mask * np.uint8(FOREGROUND))
    shape = shape_within(mask.shape, 600_000)
    small = resize_picture(picture, shape), resize_labels(trimap, shape), resize(confidence, shape)
    alpha = resize(_solve(*small), mask.shape)
    return np.where(trimap == UNKNOWN, (255 * alpha + 0.5).astype(np.uint8), trimap)


def _solve(picture: Picture, trimap: Labels, confidence: Floats) -> Floats:
    colours = np.moveaxis(picture, 2, 0) / np.float32(255)
    unknown = trimap == UNKNOWN
    alpha = np.where(unknown, np.float32(0.5), trimap == FOREGROUND)
    if not unknown.any():
        return alpha
    laplacian = Laplacian(colours, unknown, alpha)
    for _ in range(2):
        sides = (local_gaussians(colours, side, unknown) for side in (alpha > 0.95, alpha < 0.05))
        front, back = sides
        mean, variance = posterior(colours[:, unknown], front, back, confidence[unknown])
        solved = laplacian.solve(mean, 1e-4 / (variance + 0.003))
        alpha[unknown] = ((solved - 0.02) / 0.96).clip(0, 1)
    return alpha
