"""Other tools, each as a function from a picture and its marks to a mask."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN
from segcli.prompts.marks import impose_marks


def opencv(picture, marks, strokes=False):
    """Five iterations. Open pixels start as probable foreground or, among strokes, background."""
    import cv2

    cv2.setNumThreads(1)
    cv2.setRNGSeed(0)
    guess = cv2.GC_PR_BGD if strokes else cv2.GC_PR_FGD
    labels = np.select([marks == FOREGROUND, marks == UNKNOWN], [cv2.GC_FGD, guess])
    labels = labels.astype(np.uint8)
    cv2.grabCut(picture, labels, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    return labels % 2 == 1


def random_walker(picture, marks):
    from skimage.segmentation import random_walker

    seeds = np.select([marks == FOREGROUND, marks == BACKGROUND], [1, 2])
    return impose_marks(marks, random_walker(picture / 255, seeds, mode="bf", channel_axis=-1) == 1)


def closed_form(picture, marks):
    """pymatting's closed-form matte, cut at a half."""
    from pymatting import estimate_alpha_cf

    return impose_marks(marks, estimate_alpha_cf(picture / 255, marks / 255) > 0.5)


def midline(picture, marks):
    """The closer mark wins. It never looks at the picture."""
    return distance_transform_edt(marks != FOREGROUND) < distance_transform_edt(marks != BACKGROUND)
