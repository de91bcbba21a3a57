"""Other tools, each as a function from a picture, and any marks, to a mask."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, VOID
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


class Forest:
    """A random forest on scikit-image's filters, pixel by pixel, as ilastik works."""

    def __init__(self, pictures, class_maps):
        from sklearn.ensemble import RandomForestClassifier

        # A grey set is filtered once, not three times.
        self._channels = 3 if any(np.ptp(each, axis=2).any() for each in pictures) else 1
        rng, inputs, classes = np.random.default_rng(0), [], []
        for picture, class_map in zip(pictures, class_maps, strict=True):
            known = np.flatnonzero(class_map != VOID)
            chosen = rng.choice(known, min(4000, len(known)), replace=False)
            inputs.append(self._filters(picture)[chosen])
            classes.append(class_map.take(chosen))
        self._forest = RandomForestClassifier(50, max_depth=14, max_samples=0.3, random_state=0)
        self._forest.fit(np.vstack(inputs), np.concatenate(classes))

    def __call__(self, picture):
        return self._forest.predict(self._filters(picture)).reshape(picture.shape[:2])

    def probabilities(self, picture):
        found = self._forest.predict_proba(self._filters(picture))
        return found.T.reshape(-1, *picture.shape[:2])

    def _filters(self, picture):
        from skimage.feature import multiscale_basic_features

        channels = picture[..., : self._channels]
        found = multiscale_basic_features(
            channels, sigma_min=1, sigma_max=16, channel_axis=-1, workers=1
        )
        return found.reshape(-1, found.shape[-1])


class ForestAndWatershed:
    """A forest for background, inside and border, and then a watershed that grows the insides."""

    def __init__(self, pictures, numbers):
        from skimage.segmentation import find_boundaries

        rims = (find_boundaries(each, connectivity=2, mode="thick") for each in numbers)
        maps = [(each > 0) * (1 + rim) for each, rim in zip(numbers, rims, strict=True)]
        self._forest = Forest(pictures, maps)
        areas = np.concatenate([np.bincount(each.ravel())[1:] for each in numbers])
        self._least = np.median(areas[areas > 0]) / 10

    def __call__(self, picture):
        background, inside, _ = self._forest.probabilities(picture)
        return watershed(inside, background < 0.5, inside > 0.5, self._least)


def watershed(height, mask, seeds, least_area):
    """Number the basins that grow from the seeds within a mask, and drop the small ones."""
    from skimage import measure, segmentation

    numbers = segmentation.watershed(-height, measure.label(seeds & mask), mask=mask)
    return numbers * (np.bincount(numbers.ravel()) >= least_area)[numbers]
